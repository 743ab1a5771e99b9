"""`fit`, `predict` and `evaluate` on a folder of images."""

import os
import shlex
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sevenfold.auto import AutoClassifier
from sevenfold.auto.images import FILE_COLUMN, AutoImageClassifier
from sevenfold.cli import terminal
from sevenfold.cli.fit import OUT_OF_FOLD_FILE, REPORT_FILE, RESULT_FILE
from sevenfold.cli.outcome import out_of_fold_csv, print_summary, result_of
from sevenfold.cli.results import MODEL_FILE, ResultFolder, to_json
from sevenfold.core.errors import InputError
from sevenfold.core.wording import counted
from sevenfold.deep.backbone import DEFAULT_MODEL
from sevenfold.deep.pictures import SUFFIXES
from sevenfold.report.text import listing
from sevenfold.store.model_file import to_bytes
from sevenfold.tables.parts import parquet_parts

CLASS_COLUMN = "class"

_PARTS_OF_A_DATA_SET = {"train", "training", "val", "valid", "validation", "test", "testing"}
_HIDDEN = ".", "__MACOSX", "Thumbs.db", "desktop.ini"


def read_folder(source: str, *, labelled: bool) -> pd.DataFrame:
    """A row for each image at any depth; `labelled` ones get the name of their top subfolder."""
    # Pillow's remarks on odd metadata name no file, and the pixels are read all the same.
    warnings.filterwarnings("ignore", module="PIL")
    root = Path(source)
    files = list(_files_in(root, ())) if root.is_dir() else [root]
    images = [file for file in files if file.suffix.lower() in SUFFIXES]
    notes = _left_out(sorted({*files} - {*images}), "of no known image type")
    if not images:
        lack = f"There are no images in {source} (such as .jpg or .png files)"
        raise InputError(". ".join([lack, *notes]))
    for file in images:
        if (legible := _legible(file)) != str(file):
            raise InputError(f"The name {legible} is not in UTF-8; rename it")
    if labelled:
        loose = {file for file in images if root in (file, file.parent)}
        images = [file for file in images if file not in loose]
        if not images:
            raise InputError(f"{source} must hold one subfolder of images for each class")
        notes += _left_out(sorted(loose), "in no subfolder")
    rows = pd.DataFrame({FILE_COLUMN: [str(file) for file in images]}, dtype=object)
    if labelled:
        rows[CLASS_COLUMN] = [file.relative_to(root).parts[0] for file in images]
        if {name.lower() for name in rows[CLASS_COLUMN]} <= _PARTS_OF_A_DATA_SET:
            parts = listing(rows[CLASS_COLUMN].unique().tolist())
            raise InputError(f"{source} holds {parts} rather than classes; give one of those")
    rows.attrs["notes"] = notes
    return rows


def holds_images(source: str) -> bool:
    """Whether this argument is a folder of images or an image, rather than a table."""
    if Path(source).is_dir():
        return not parquet_parts(source)
    return Path(source).suffix.lower() in SUFFIXES


def image_rows(model: Any, source: str, *, labelled: bool) -> pd.DataFrame:
    """The rows for a saved model to answer."""
    if not isinstance(model, AutoImageClassifier):
        raise InputError(f"{source} is not a table, and this model was not fitted on a folder")
    return read_folder(source, labelled=labelled)


def fit_folder(
    source: str,
    rows: pd.DataFrame,
    pretrained: str | None,
    classifier: AutoClassifier,
    folder: ResultFolder,
    *,
    as_json: bool,
) -> None:
    """Run the main job on the labelled images in `rows`, write its files and print the outcome."""
    model = AutoImageClassifier(
        pretrained or DEFAULT_MODEL, classifier=classifier, n_jobs=classifier.n_jobs
    )
    with terminal.working("Reading the images") as advance:
        model.fit(rows, rows[CLASS_COLUMN], lambda done, of, step: advance(step, done, of))
        notes = [*rows.attrs["notes"], *model.summary_.notes]
        model.classifier_.summary_ = replace(model.summary_, notes=notes)

        advance("Writing the report", 0, None)
        from sevenfold.report.images import images_report

        diagnostics, files = model.classifier_.diagnose(), rows[FILE_COLUMN].to_numpy()
        held_out = diagnostics.out_of_fold
        tested = files[held_out.rows]
        # --jobs is about this machine, and the file may go to another.
        model.n_jobs = classifier.n_jobs = model.classifier_.n_jobs = None
        result = to_json(result_of(model) | {"pretrained": model.backbone_.name})
        folder.write(
            {
                MODEL_FILE: to_bytes(model),
                REPORT_FILE: images_report(model, diagnostics, files, Path(source)),
                OUT_OF_FOLD_FILE: out_of_fold_csv(model, held_out, FILE_COLUMN, tested),
                RESULT_FILE: result,
            }
        )
    if as_json:
        print(result, end="")
        return
    print_summary(model.summary_, *model.describe().items())
    for line in ["", *notes, ""] if notes else [""]:
        terminal.say(line)
    saved = shlex.quote(str(folder.path / MODEL_FILE))
    terminal.say(f"Report: {folder.path / REPORT_FILE}", unbroken=True)
    terminal.say(f"Next:   sevenfold predict {saved} NEW_IMAGES", unbroken=True)


def refuse_table_options(source: str, given: dict[str, Any]) -> None:
    for option, value in given.items():
        if value:
            raise InputError(f"{option} is for tables; the classes of {source} are its subfolders")


def _files_in(folder: Path, above: tuple[str, ...]) -> Iterator[Path]:
    """In the order of their names, through links but never in a circle, and none that is hidden."""
    if (real := os.path.realpath(folder)) in above:
        return
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(_HIDDEN):
            yield from _files_in(path, (*above, real)) if path.is_dir() else [path]


def _legible(name: str | Path) -> str:
    return os.fsencode(name).decode(errors="replace")


def _left_out(files: list[Path], why: str) -> list[str]:
    """A note with an example of each ending, the commonest first."""
    example = {file.suffix.lower(): file for file in reversed(files)}
    endings = Counter(file.suffix.lower() for file in files).most_common()
    names = [_legible(example[ending].name) for ending, _ in endings]
    which = f"{', such as' if len(names) < len(files) else ':'} {listing(names, most=4)}"
    return [f"Left out {counted(len(files), 'file')} {why}{which}."] if files else []
