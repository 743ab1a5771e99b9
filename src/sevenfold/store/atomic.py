"""Writing files so that a failure half way leaves the earlier ones whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO


def is_stream(path: Path) -> bool:
    """Whether this is a pipe or a device, which can be written to but not replaced."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def replacing(*paths: Path) -> Iterator[list[BinaryIO]]:
    """Open a draft for each path. None takes its place before all are complete on the disk."""
    with ExitStack() as cleanup:
        files: list[BinaryIO] = []
        drafts: list[tuple[BinaryIO, Path, Path]] = []
        for path in paths:
            if is_stream(path):
                files.append(cleanup.enter_context(path.open("wb")))
                continue
            final = Path(os.path.realpath(path))
            draft = final.with_name(f".{final.name[:40]}.{secrets.token_hex(4)}.draft")
            try:
                file = draft.open("xb")
            except OSError as error:  # the user knows nothing of the draft's name
                raise OSError(error.errno, error.strerror, str(path)) from None
            cleanup.callback(draft.unlink, missing_ok=True)
            files.append(cleanup.enter_context(file))
            if final.is_file():
                shutil.copymode(final, draft)
            drafts.append((file, draft, final))
        yield files
        for written, _, _ in drafts:
            written.flush()
            os.fsync(written.fileno())
            written.close()
        try:
            _rename(drafts)
        except (KeyboardInterrupt, SystemExit):  # stopping now would mix old files with new
            _rename(drafts)
            raise


def _rename(drafts: list[tuple[BinaryIO, Path, Path]]) -> None:
    """Put the drafts in place so that at no instant does an old file stand beside a new one."""
    pending = [(draft, final) for _, draft, final in drafts if draft.exists()]
    with ExitStack() as undo:
        for draft, final in pending[1:]:
            if final.exists():
                earlier = draft.with_suffix(".old")
                undo.callback(_put_back, earlier, final)
                final.replace(earlier)
        for draft, final in pending[:1]:
            draft.replace(final)
        undo.pop_all()
    for draft, final in pending[1:]:
        draft.replace(final)
    for _, draft, _ in drafts:
        draft.with_suffix(".old").unlink(missing_ok=True)


def _put_back(earlier: Path, final: Path) -> None:
    if earlier.exists():
        earlier.replace(final)
