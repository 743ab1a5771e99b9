"""Gymnasium's spaces as plain records, so that a saved policy acts without Gymnasium."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array


@dataclass(frozen=True, eq=False)
class SpacePart:
    """An array of a space. Its bounds, both included, have its shape and type.

    The numbers of a choice name options and have no order.
    """

    low: Array
    high: Array
    is_choice: bool

    @cached_property
    def counts(self) -> Array:
        """How many values each number can take, if they are whole."""
        return self.high.ravel().astype(np.int64) - self.low.ravel() + 1

    @cached_property
    def n_values(self) -> int:
        bounds = zip(self.low.ravel().tolist(), self.high.ravel().tolist(), strict=True)
        return math.prod(high - low + 1 for low, high in bounds)

    @cached_property
    def _plain_options(self) -> range:
        """The values of a single choice, the commonest part, which need no arrays; else none."""
        return range(self.low, self.high + 1) if self.is_choice and not self.low.ndim else range(0)

    @cached_property
    def _first_options(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    @property
    def width(self) -> int:
        """The length of the part in a vector, where every option has a place of its own."""
        return int(self.counts.sum()) if self.is_choice else self.low.size

    def _offsets(self, value: Any) -> Array:
        """How far each whole number lies above its lower bound."""
        offsets = np.ravel(value) - self.low.ravel().astype(np.float64)
        if not ((offsets >= 0) & (offsets < self.counts) & (offsets % 1 == 0)).all():
            raise InputError(
                f"{np.asarray(value).tolist()} is not among the whole numbers from "
                f"{self.low.tolist()} to {self.high.tolist()}"
            )
        return offsets.astype(np.int64)

    def _at_offsets(self, offsets: Any) -> Any:
        return (self.low + np.reshape(offsets, self.low.shape)).astype(self.low.dtype)[()]

    def to_index(self, value: Any) -> int:
        if isinstance(value, int | np.integer) and int(value) in self._plain_options:
            return int(value) - self._plain_options.start
        return int(np.ravel_multi_index(tuple(self._offsets(value)), self.counts))

    def from_index(self, index: int) -> Any:
        if self._plain_options:
            return np.int64(self._plain_options[index])
        return self._at_offsets(np.unravel_index(index, self.counts))

    def to_vector(self, value: Any) -> Array:
        if not self.is_choice:
            return np.array(value, np.float64).ravel()
        vector = np.zeros(self.width)
        vector[self._first_options + self._offsets(value)] = 1
        return vector

    def from_vector(self, vector: Array) -> Any:
        if not self.is_choice:
            numbers = vector if self.low.dtype.kind == "f" else vector.round()
            return numbers.astype(self.low.dtype).reshape(self.low.shape)
        if self._plain_options:
            return self.from_index(int(vector.argmax()))
        scores = np.split(vector, self._first_options[1:])
        return self._at_offsets([options.argmax() for options in scores])


@dataclass(frozen=True, eq=False)
class SpaceLayout:
    """Observations or actions: a part, or tuples and dictionaries with parts as their leaves."""

    tree: Any

    @cached_property
    def parts(self) -> list[SpacePart]:
        return list(_leaves(self.tree, self.tree))

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @cached_property
    def is_finite(self) -> bool:
        """Whether the values can be numbered."""
        return all(part.low.dtype.kind != "f" for part in self.parts)

    @property
    def n_values(self) -> int:
        return math.prod(part.n_values for part in self.parts)

    def holds(self, value: Any) -> bool:
        """Whether `value` has the form of one element and is made of finite numbers."""
        try:
            leaves = [np.asarray(leaf, np.float64) for leaf in _leaves(self.tree, value)]
        except (TypeError, ValueError, LookupError):
            return False
        return all(
            leaf.shape == part.low.shape and np.isfinite(leaf).all()
            for leaf, part in zip(leaves, self.parts, strict=True)
        )

    def to_vector(self, value: Any) -> Array:
        """The value as float64 numbers, with choices one-hot."""
        if isinstance(self.tree, SpacePart):
            return self.tree.to_vector(value)
        leaves = _leaves(self.tree, value)
        return np.concatenate([part.to_vector(next(leaves)) for part in self.parts])

    def from_vector(self, vector: Array) -> Any:
        """The inverse of `to_vector`; a choice falls on the option with the highest number."""
        if isinstance(self.tree, SpacePart):
            return self.tree.from_vector(vector)
        pieces = np.split(vector, np.cumsum([part.width for part in self.parts[:-1]], dtype=int))
        return _filled(self.tree, map(SpacePart.from_vector, self.parts, pieces))

    def vector_bounds(self) -> tuple[Array, Array]:
        """The limits of the vectors that `from_vector` takes."""
        bounds = [
            np.tile([[-np.inf], [np.inf]], part.width)
            if part.is_choice
            else np.array([part.low.ravel(), part.high.ravel()], np.float64)
            for part in self.parts
        ]
        low, high = np.concatenate(bounds, axis=1)
        return low, high

    def to_index(self, value: Any) -> int:
        """The number of a value of a finite space."""
        index = 0
        for part, leaf in zip(self.parts, _leaves(self.tree, value), strict=True):
            index = index * part.n_values + part.to_index(leaf)
        return index

    def from_index(self, index: int) -> Any:
        """The inverse of `to_index`."""
        leaves = []
        for part in reversed(self.parts):
            index, own = divmod(index, part.n_values)
            leaves.append(part.from_index(own))
        return _filled(self.tree, reversed(leaves))


def choice(count: Any, start: Any = 0) -> SpacePart:
    """One of `count` options, or an array of such choices."""
    low = np.array(np.broadcast_to(start, np.shape(count)), np.int64)
    return SpacePart(low, np.array(low + count - 1), is_choice=True)


def spaces_of(env: Any) -> tuple[SpaceLayout, SpaceLayout]:
    """The observations and the actions of a Gymnasium environment."""
    return _layout(env.observation_space, "observation"), _layout(env.action_space, "action")


def _layout(space: Any, role: str) -> SpaceLayout:
    from gymnasium import spaces

    def tree(node: Any) -> Any:
        match node:
            case spaces.Box():
                return SpacePart(node.low.copy(), node.high.copy(), is_choice=False)
            case spaces.Discrete():
                return choice(node.n, node.start)
            case spaces.MultiDiscrete():
                return choice(node.nvec, node.start)
            case spaces.MultiBinary():
                return SpacePart(np.zeros(node.shape, np.int8), np.ones(node.shape, np.int8), True)
            case spaces.Tuple() if len(node):
                return tuple(map(tree, node.spaces))
            case spaces.Dict() if len(node):
                return {key: tree(inner) for key, inner in node.spaces.items()}
        raise InputError(
            f"The {role} space {type(node).__name__} is not supported; use Box, Discrete, "
            "MultiDiscrete, MultiBinary, or a Tuple or Dict of these"
        )

    return SpaceLayout(tree(space))


def _leaves(tree: Any, value: Any) -> Iterator[Any]:
    if isinstance(tree, SpacePart):
        yield value
    elif isinstance(tree, Mapping):
        for key, branch in tree.items():
            yield from _leaves(branch, value[key])
    else:
        for branch, inner in zip(tree, value, strict=True):
            yield from _leaves(branch, inner)


def _filled(tree: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(tree, SpacePart):
        return next(leaves)
    if isinstance(tree, Mapping):
        return {key: _filled(branch, leaves) for key, branch in tree.items()}
    return tuple(_filled(branch, leaves) for branch in tree)
