"""`sevenfold cluster`: the groups in a table, or that there are none."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from sevenfold.cli import options
from sevenfold.cli.results import MODEL_FILE, ResultFolder, to_json
from sevenfold.core.errors import InputError

REPORT_FILE, RESULT_FILE, ROWS_FILE = "report.html", "result.json", "clusters.csv"

_MOST_CLUSTERS = 1_000
_MOST_LISTED = 12

Method = Annotated[
    Literal["kmeans", "mixture", "hierarchical", "spectral"] | None,
    Option(metavar="NAME", help="kmeans, mixture, hierarchical or spectral. [default: kmeans]"),
]
Clusters = Annotated[
    int | None,
    Option(
        "--k",
        "-k",
        "--clusters",
        metavar="N",
        min=1,
        max=_MOST_CLUSTERS,
        help="The number of clusters. [default: as many as are real]",
    ),
]
Linkage = Annotated[
    Literal["ward", "centroid", "average", "single", "complete"],
    Option(metavar="NAME", help="For the dendrogram: ward, centroid, average, single or complete."),
]
Level = Annotated[
    float | None,
    Option(metavar="HEIGHT", min=0, help="Cut the dendrogram at this height instead of by --k."),
]


def cluster(
    table: options.Table,
    out: options.OutFolder = None,
    method: Method = None,
    clusters: Clusters = None,
    linkage: Linkage = "ward",
    level: Level = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Find groups of similar rows, and what sets each apart.

    Says so if there are no real clusters. Writes model.sevenfold, report.html, result.json and
    clusters.csv.
    """
    if level is not None and (clusters or method not in (None, "hierarchical")):
        raise InputError(
            "--level cuts the dendrogram, so it cannot go with --k or another --method"
        )
    folder = ResultFolder(
        table,
        out,
        (MODEL_FILE, REPORT_FILE, RESULT_FILE, ROWS_FILE),
        force=force,
        command="cluster",
    )

    from sevenfold.cli import terminal

    with terminal.working("Reading the table") as advance:
        from sevenfold.auto.structure.clustering import find_clusters
        from sevenfold.cli.rows import InputTable
        from sevenfold.report.clusters import clusters_report, clusters_result
        from sevenfold.store.model_file import to_bytes

        source = InputTable(
            table, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, dates=dates
        )
        frame = source.typed()
        advance("Clustering", 0, None)
        found = find_clusters(
            frame,
            method=method or ("kmeans" if level is None else "hierarchical"),
            n_clusters=clusters,
            level=level,
            linkage=linkage,
            ignore=ignore or (),
            keep=keep or (),
            random_state=seed,
            n_jobs=jobs,
        )
        advance("Writing the results", 0, None)
        result, answers = clusters_result(found), dict(found.answers)
        folder.write(
            {
                MODEL_FILE: to_bytes(found.model.set_params(n_jobs=None)),
                REPORT_FILE: clusters_report(found, source.name),
                ROWS_FILE: source.with_columns({"cluster": answers.pop("prediction"), **answers}),
                RESULT_FILE: to_json(result),
            }
        )
    if as_json:
        print(to_json(result), end="")
    else:
        _print(result, folder.path)


def _print(result: dict[str, Any], folder: Path) -> None:
    from sevenfold.cli.rows import say_files
    from sevenfold.cli.terminal import say, say_rows, say_warnings

    say(result["verdict"], "bold")
    say_warnings(result["warnings"])
    say()
    if result["n_clusters"] > 1:
        lines = [
            (each["cluster"], f"{each['rows']:,}", each["summary"])
            for each in result["clusters"][:_MOST_LISTED]
        ]
        say_rows(lines, ("Cluster", "Rows", "What sets it apart"), numeric=(0, 1))
        if hidden := len(result["clusters"][_MOST_LISTED:]):
            say(f"  and {hidden:,} more")
        say()
    say_files(result, folder / REPORT_FILE, folder / ROWS_FILE)
