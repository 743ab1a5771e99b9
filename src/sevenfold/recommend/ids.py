"""Users' and items' ids, of any type, and the positions that stand for them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.tables.categories import LevelIndex
from sevenfold.tables.cells import Cells, as_objects

UNKNOWN = -1


def _as_index(ids: Any) -> pd.Index:
    # Going through objects keeps tuples whole, and 7 apart from "7".
    return pd.Index(ids if hasattr(ids, "dtype") else as_objects(ids), copy=False)


def _is_text(ids: pd.Index) -> bool:
    return len(ids) > 0 and isinstance(ids[0], str)


@dataclass(frozen=True)
class Identifiers:
    """Distinct ids, each standing for its position in `values`."""

    values: Array

    @classmethod
    def learn(cls, column: Any, role: str) -> tuple["Identifiers", Array]:
        """The ids in order of appearance, and each row's position among them."""
        codes, distinct = pd.factorize(_as_index(column))
        if codes.min() < 0:
            raise InputError(f"The {role} is missing in row {codes.argmin()}, counting from 0")
        values = np.asarray(pd.Index(np.asarray(distinct)).infer_objects())
        return cls(values), codes.astype(np.int32)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _index(self) -> pd.Index:
        return _as_index(self.values)

    @cached_property
    def _spellings(self) -> LevelIndex:
        return LevelIndex(Cells(self.values).texts)

    def find(self, ids: Any) -> Array:
        """The position of each id, or UNKNOWN. Text finds the number that it spells, and back."""
        wanted = _as_index(ids)
        if wanted.dtype == object:
            wanted = wanted.infer_objects()
        found = self._index.get_indexer(wanted)
        missing = found == UNKNOWN
        if missing.any() and _is_text(wanted) != _is_text(self._index):
            found[missing] = self.find_typed(wanted[missing])
        return found

    def find_typed(self, ids: Any) -> Array:
        """Like `find`, for ids from a file, where 007 may have become 7 or changed its case."""
        cells = Cells(_as_index(ids).array)
        return np.maximum(cells.spread(self._spellings.find(cells), UNKNOWN), UNKNOWN)

    def extended(self, ids: "Identifiers") -> "Identifiers":
        """These ids, followed by those of `ids` that are new."""
        new = ids.values[self.find(ids.values) == UNKNOWN]
        if not len(new):
            return self
        common = None if new.dtype == self.values.dtype else object
        return Identifiers(np.concatenate([self.values, new], dtype=common))

    def check_state(self) -> None:
        """Refuse ids from a damaged model file."""
        require(isinstance(self.values, np.ndarray) and self.values.ndim == 1, "the list of ids")
