"""Cells that can be read in two ways, as 1,234 and 03/04/2020 can."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sevenfold.core.types import Array


@dataclass
class Readings:
    """Each distinct value under both conventions; NaN where it makes no sense under one."""

    first: Array
    second: Array

    #: The option that chooses between the conventions, and its two values.
    option: ClassVar[str]
    choices: ClassVar[tuple[str, str]]

    @property
    def readable(self) -> Array:
        """Which values have at least one reading."""
        return ~(np.isnan(self.first) & np.isnan(self.second))

    @property
    def ambiguous(self) -> Array:
        """Which values have two different readings."""
        return (self.first < self.second) | (self.first > self.second)

    def evidence(self) -> set[str]:
        """The conventions that some value cannot do without."""
        no_first, no_second = np.isnan(self.first), np.isnan(self.second)
        needed = (no_second & ~no_first).any(), (no_first & ~no_second).any()
        return {choice for choice, need in zip(self.choices, needed, strict=True) if need}

    def under(self, choice: str | None) -> Array:
        """The values, with `choice` deciding those that have two readings."""
        chosen, other = self.first, self.second
        if choice == self.choices[1]:
            chosen, other = other, chosen
        return np.where(np.isnan(chosen), other, chosen)

    def both(self, index: int) -> str:
        """The two readings of one value, and how to choose."""
        raise NotImplementedError


def agreed(evidence: Iterable[str]) -> str | None:
    """The convention that all the evidence points to, if there is one."""
    conventions = set(evidence)
    return conventions.pop() if len(conventions) == 1 else None
