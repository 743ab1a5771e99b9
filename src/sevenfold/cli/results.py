"""Where results go: checked before the work, and written all together or not at all."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sevenfold.core.errors import InputError

MODEL_FILE = "model.sevenfold"
STANDARD_STREAM = "-"


class ResultFolder:
    """The folder for a command's files. Create this before the work: it refuses at once.

    A `command` gets a default folder of its own, so that it never replaces the model of `fit`.
    Files in the folder other than `names` are never touched.
    """

    def __init__(
        self, table: str, out: Path | None, names: Iterable[str], *, force: bool, command: str = ""
    ) -> None:
        self.path = out or Path("-".join(filter(None, (table_name(table), command, "sevenfold"))))
        for name in names:
            check_output(self.path / name, inputs=[table], force=force)

    def write(self, contents: Mapping[str, str | bytes | bytearray]) -> None:
        """Write the files by name, text as UTF-8."""
        from sevenfold.store.atomic import replacing

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with replacing(*(self.path / name for name in contents)) as files:
                for file, content in zip(files, contents.values(), strict=True):
                    if isinstance(content, str):
                        content = content.encode(errors="replace")
                    file.write(content)
        except OSError as error:
            raise InputError(f"Cannot write into {self.path}: {error.strerror}") from error


def source_name(table: str) -> str:
    """What a report calls the table."""
    return "standard input" if table == STANDARD_STREAM else Path(table).name


def table_name(table: str) -> str:
    """The table's file name without its endings."""
    return "table" if table == STANDARD_STREAM else Path(Path(table).name.removesuffix(".gz")).stem


def check_output(path: Path, *, inputs: Iterable[str | Path], force: bool) -> None:
    """Refuse a file that cannot or must not be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, so no file of that name can be written")
    if path.is_file():
        if any(_is_read_from(path, source) for source in inputs):
            raise InputError(f"{path} is an input of this command; choose another --out")
        if not force:
            raise InputError(f"{path} exists; add --force to replace it, or choose another --out")
    elif path.exists():  # a pipe or a device
        return
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: {folder} is a file, not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the folder {folder} is not writable")


def _is_read_from(path: Path, source: str | Path) -> bool:
    if source == STANDARD_STREAM:
        return os.path.samestat(path.stat(), os.fstat(0))
    return Path(source).exists() and path.samefile(source)


def to_json(result: Mapping[str, Any]) -> str:
    """A command's result as strict JSON."""
    return json.dumps(plain(result), indent=2, default=str) + "\n"


def plain(value: Any) -> Any:
    """NumPy values as Python's own, with None for NaN and infinity, which JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
