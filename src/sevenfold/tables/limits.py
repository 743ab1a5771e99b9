"""The largest input that is accepted. Each limit lies well above real use."""

from sevenfold.core.errors import InputError

MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_BYTES = 16 * 2**20
FREE_CELLS = 10_000_000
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


def long_line() -> InputError:
    """The error for a line that is too long."""
    return InputError(
        f"A line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB; a cell may have "
        f"{MAX_CELL_CHARACTERS:,} characters"
    )


def check_cells(cells: int, file_bytes: int) -> None:
    """Refuse a table that is nearly all empty cells, which the file omits but memory holds."""
    if cells > max(FREE_CELLS, 2 * file_bytes):
        raise InputError(
            f"The table spans {cells:,} cells, nearly all empty, and the limit for those is "
            f"{FREE_CELLS:,}; look for a stray value far from the table"
        )


def check_unpacked(unpacked_bytes: int, packed_bytes: int) -> None:
    """Refuse a small file that unpacks to something huge."""
    if unpacked_bytes > max(FREE_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_bytes):
        raise InputError(
            f"The file unpacks to more than the limit of {FREE_UNPACKED_BYTES // 2**20} MB and "
            f"{MAX_UNPACKED_RATIO} times its own size; if it is genuine, save it as plain CSV"
        )
