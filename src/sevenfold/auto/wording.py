"""Pieces of the sentences that tell the user what was decided."""


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 row, or 1,200 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
