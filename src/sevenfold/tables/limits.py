"""The largest input that is accepted. Each limit lies well above real use."""

from sevenfold.core.errors import InputError

MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_BYTES = 32 * 2**20
# A packed file may unpack to this size, or to this multiple of its own size if that is more.
FREE_UNPACKED_BYTES = 256 * 2**20
MAX_UNPACKED_RATIO = 100


def check_columns(count: int) -> None:
    """Refuse a table that is too wide."""
    if count > MAX_COLUMNS:
        raise InputError(f"The table has {count:,} columns; the limit is {MAX_COLUMNS:,}")


def long_cell(where: str) -> InputError:
    """The error for a cell that is too long."""
    return InputError(
        f"A cell in {where} is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
    )


def check_unpacked(unpacked_bytes: int, packed_bytes: int) -> None:
    """Refuse a small file that unpacks to something huge."""
    if unpacked_bytes > max(FREE_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_bytes):
        raise InputError(
            f"The file unpacks to more than the limit of {FREE_UNPACKED_BYTES // 2**20} MB and "
            f"{MAX_UNPACKED_RATIO} times its own size; if it is genuine, save it as plain CSV"
        )
