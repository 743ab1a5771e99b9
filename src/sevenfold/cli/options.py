"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def _column_or_none(typed: str) -> str | None:
    return None if typed.lower() == "none" else typed


Table = Annotated[
    str,
    Argument(metavar="TABLE", help="CSV (also gzipped), xlsx or Parquet; - is standard input."),
]
Model = Annotated[
    Path, Argument(metavar="MODEL", help="A model file, or the folder that fit wrote.")
]
Target = Annotated[str, Option("--target", "-t", metavar="COL", help="The column to predict.")]
Ignore = Annotated[
    list[str] | None, Option("--ignore", metavar="COL", help="Leave a column out. Repeatable.")
]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="COL", help="Use a column that would be left out. Repeatable."),
]
Task = Annotated[
    Literal["classification", "regression"] | None,
    Option(metavar="NAME", help="classification or regression. [default: from the target]"),
]
Group = Annotated[
    str | None,
    Option(
        metavar="COL|none",
        callback=_column_or_none,
        help="Keep rows with the same value, such as a patient, together.",
    ),
]
Time = Annotated[
    str | None,
    Option(
        metavar="COL|none",
        callback=_column_or_none,
        help="Test only on rows later than the training.",
    ),
]
Sheet = Annotated[
    str | None, Option("--sheet", metavar="NAME", help="The sheet to read from a workbook.")
]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="The text encoding, if it is detected wrongly."),
]
Separator = Annotated[
    str | None,
    Option(
        "--separator", metavar="CHAR", help="What divides the cells, if it is detected wrongly."
    ),
]
Decimal = Annotated[
    Literal[".", ","] | None,
    Option("--decimal", metavar=".|,", help="The decimal mark, where the table leaves it open."),
]
Dates = Annotated[
    Literal["dmy", "mdy"] | None,
    Option(
        "--dates", metavar="dmy|mdy", help="Day or month first, where the table leaves it open."
    ),
]
OutFolder = Annotated[
    Path | None,
    Option(
        "--out",
        "-o",
        metavar="DIR",
        help="The folder for the results. "
        "[default: TABLE-sevenfold for fit, else TABLE-COMMAND-sevenfold]",
    ),
]
Force = Annotated[bool, Option("--force", help="Replace earlier results.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON and nothing else.")]
Seed = Annotated[
    int, Option("--seed", metavar="N", min=0, max=2**32 - 1, help="One seed gives one result.")
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster."),
]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Cores to use. [default: all]")
]
