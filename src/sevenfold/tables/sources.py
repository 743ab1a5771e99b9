"""Whatever the user names, as an unpacked binary file that can be read more than once."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import chardet

from sevenfold.core.errors import InputError
from sevenfold.tables import limits
from sevenfold.tables.cells import quoted

BLOCK_BYTES = 2**18
DAMAGE = (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, RuntimeError)
_UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_IN_MEMORY_BYTES = 8 * 2**20
_DETECTED_BYTES = 4 * 2**20


def blocks(file: IO[Any]) -> Iterator[Any]:
    """The rest of a file, piece by piece."""
    while block := file.read(BLOCK_BYTES):
        yield block


def size_of(file: IO[bytes]) -> int:
    """The length of a file, which is left at its start."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def _starts_with(file: IO[bytes], magic: bytes) -> bool:
    file.seek(0)
    found = file.read(len(magic))
    file.seek(0)
    return found == magic


def _spool(pieces: Iterable[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
    for piece in pieces:
        copy.write(piece)
    copy.seek(0)
    return copy


def open_source(source: Any, stack: ExitStack) -> tuple[IO[bytes], str | None]:
    """A path, "-" or an open file as bytes, and their encoding if that is known."""
    if isinstance(source, str) and source == "-":
        source = getattr(sys.stdin, "buffer", sys.stdin)
    elif isinstance(source, str | os.PathLike):
        try:
            source = stack.enter_context(Path(os.path.expanduser(source)).open("rb"))  # noqa: PTH111, SIM115
        except OSError as error:
            raise InputError(f"Cannot open {os.fspath(source)!r}: {error.strerror}") from None
        if source.seekable():
            return source, None
    elif not hasattr(source, "read"):
        raise InputError(f"Expected a path or an open file, not {type(source).__name__}")
    if isinstance(source.read(0), str):
        return _spool((text.encode(errors="replace") for text in blocks(source)), stack), "utf-8"
    return _spool(blocks(source), stack), None


def _unpacked_blocks(stream: IO[bytes], packed: IO[bytes], start: int = 0) -> Iterator[bytes]:
    total = 0
    for block in blocks(stream):
        total += len(block)
        limits.check_unpacked(total, packed.tell() - start)
        yield block


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [m for m in archive.infolist() if not (m.is_dir() or m.filename.startswith("__MACOSX"))]
    if len(files) != 1:
        raise InputError(f"The zip archive holds {len(files)} files; unpack the one with the table")
    return files[0]


def unpack(file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """The content of a gzip, bzip2, xz or zip file; any other file as it is."""
    try:
        for magic, unpacker in _UNPACKERS.items():
            if _starts_with(file, magic):
                return _spool(_unpacked_blocks(unpacker(file), file), stack)
        if _starts_with(file, b"PK\x03\x04"):
            archive = zipfile.ZipFile(file)
            if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                member = _only_table(archive)
                stream = archive.open(member)
                return _spool(_unpacked_blocks(stream, file, member.header_offset), stack)
    except DAMAGE as error:
        raise InputError(f"The file cannot be unpacked; it may be cut short ({error})") from None
    return file


def file_format(file: IO[bytes]) -> str:
    """workbook, parquet or text, by the content, since names are often wrong."""
    if _starts_with(file, b"PK\x03\x04") or _starts_with(file, b"\xd0\xcf\x11\xe0"):
        return "workbook"
    return "parquet" if _starts_with(file, b"PAR1\x15") else "text"


def wrong_encoding(encoding: str) -> InputError:
    """The error for bytes that are not text in `encoding`."""
    return InputError(
        f"The file is not all in the encoding {encoding}; name the right one with --encoding"
    )


def as_utf8(file: IO[bytes], encoding: str | None, stack: ExitStack) -> tuple[IO[bytes], str]:
    """A text file in UTF-8, and the encoding that it came in."""
    file.seek(0)
    if not encoding:
        # A few accents among numbers fit DOS and mainframe code pages too well to allow those.
        era, head = chardet.EncodingEra.MODERN_WEB, file.read(_DETECTED_BYTES + 1)
        encoding = chardet.detect(head, encoding_era=era, max_bytes=_DETECTED_BYTES)["encoding"]
    if encoding is None:
        raise InputError(
            "The file is not text, a workbook or Parquet; if it is text, name its --encoding"
        )
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise InputError(f"There is no text encoding called {quoted(encoding)}") from None
    name = codecs.lookup(encoding).name
    file.seek(0)
    if name in ("ascii", "utf-8", "utf-8-sig"):
        return file, "utf-8"
    try:
        return _spool(
            (text.encode() for text in codecs.iterdecode(blocks(file), name)), stack
        ), name
    except UnicodeError:
        raise wrong_encoding(encoding) from None
