"""Environments given as a table: a reward matrix or a maze. Neither needs Gymnasium."""

import textwrap
from typing import Any, NamedTuple

import numpy as np

from sevenfold.control.spaces import SpaceLayout, choice
from sevenfold.control.transitions import Transitions
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array

WALL, START, GOAL, TRAP, FLOOR = "#", "S", "G", "X", "."
_OTHER_SPELLINGS = str.maketrans({" ": FLOOR, "F": FLOOR, "H": TRAP})
_PRIZE = 100.0
# Up, right, down and left, as changes of row and column.
CLOCKWISE = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])


class StateGrid(NamedTuple):
    """States laid out row by row: each cell's symbol, and where each action heads."""

    cells: Array
    headings: Array


class World:
    """States with one outcome for each allowed move, played as a Gymnasium environment is."""

    grid: StateGrid | None = None

    def __init__(
        self,
        name: str,
        observations: SpaceLayout,
        allowed: Array,
        table: Transitions,
        is_final: Array,
    ) -> None:
        self.name, self.observations, self.table = name, observations, table
        self.actions = SpaceLayout(choice(allowed.shape[1]))
        self.live_states = np.flatnonzero(allowed.any(axis=1) & ~is_final)
        self.starts = self.live_states
        if not len(self.starts):
            raise InputError(f"No move can be made in this {name}")
        self._state = 0

    def reset(self, seed: int | None = None, start: Any = None) -> tuple[Any, dict[str, Any]]:
        if start is None:
            self._state = np.random.default_rng(seed).choice(self.starts)
        elif self.observations.holds(start):
            self._state = self.observations.to_index(start)
        else:
            raise InputError(f"start must be a state of the {self.name}, not {start!r}")
        if self._state not in self.live_states:
            raise InputError(f"No episode can start in {start!r}: it is a wall or an end")
        return self.observations.from_index(self._state), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        move = self._state * self.actions.width + action
        outcome, after = self.table.first[move : move + 2]
        if outcome == after:
            raise InputError(f"The policy makes a move that this {self.name} forbids")
        self._state = self.table.successor[outcome]
        observation = self.observations.from_index(self._state)
        return observation, self.table.reward[outcome], self.table.ends[outcome], False, {}


class RewardMatrix(World):
    """A world in which action `j` leads from state `i` to state `j` and pays `rewards[i][j]`.

    Parameters
    ----------
    rewards : array-like of shape (n_states, n_states)
        NaN marks a forbidden move.
    goals : list of int, optional
        Entering one ends the episode. By default the states whose entry pays the highest reward;
        an empty list makes the task continuing.
    forbidden : float or None, default=-1
        Another mark for a forbidden move; None if -1 is a reward like any other.

    Examples
    --------
    >>> RewardMatrix([[-1, 0, -1], [0, -1, 100], [-1, 0, -1]]).goals.tolist()
    [2]
    """

    def __init__(self, rewards: Any, goals: Any = None, forbidden: float | None = -1) -> None:
        try:
            rewards = np.array(rewards, np.float64)
        except (TypeError, ValueError):
            raise InputError("A reward matrix must be a square table of numbers") from None
        if rewards.ndim != 2 or rewards.shape[0] != rewards.shape[1] or not rewards.size:
            raise InputError(f"A reward matrix must be square, not of shape {rewards.shape}")
        if np.isposinf(rewards).any():
            raise InputError("A reward matrix cannot pay an infinite reward")
        allowed, states = np.isfinite(rewards) & (rewards != forbidden), np.arange(len(rewards))
        successor, paid = np.nonzero(allowed)[1], rewards[allowed]
        if goals is None:
            if len(paid) > 1 and paid.min() == paid.max():
                raise InputError(
                    "All moves pay alike; name the goals: RewardMatrix(R, goals=[...])"
                )
            goals = np.unique(successor[paid == paid.max(initial=-np.inf)])
        self.goals = np.ravel(goals)
        if not np.isin(self.goals, states).all():
            raise InputError(f"goals must be states from 0 to {states[-1]}, not {goals!r}")
        is_final = np.isin(states, self.goals)
        table = Transitions.certain(allowed, successor, paid, is_final)
        super().__init__(
            "reward matrix", SpaceLayout(choice(len(states))), allowed, table, is_final
        )


class Maze(World):
    """A maze typed as text. A state is (row, column); actions 0 to 3 go up, right, down, left.

    Parameters
    ----------
    text : str
        Lines of `#` wall, `.` or space or `F` floor, `S` start, `G` goal and `X` or `H` trap.
        Entering a goal pays 100 and entering a trap -100. Without `S`, episodes start anywhere.
    episodic : bool, default=True
        Whether goals and traps end the episode.

    Examples
    --------
    >>> Maze("S.#\\n..G").reset()[0].tolist()
    [0, 0]
    """

    def __init__(self, text: str, episodic: bool = True) -> None:
        cells = _read_cells(text)
        _check_way_out(cells, [WALL, TRAP] if episodic else [WALL])
        # Each cell's neighbours; beyond the edge is wall.
        places = np.argwhere(np.ones(cells.shape, bool))[:, None] + CLOCKWISE
        rows, columns = places[..., 0], places[..., 1]
        entered = np.pad(cells, 1, constant_values=WALL)[rows + 1, columns + 1]
        allowed = (entered != WALL) & (cells.reshape(-1, 1) != WALL)
        successor = (rows * cells.shape[1] + columns)[allowed]
        paid = _PRIZE * (entered[allowed] == GOAL) - _PRIZE * (entered[allowed] == TRAP)
        is_final = np.isin(cells.ravel(), [GOAL, TRAP]) & episodic
        table = Transitions.certain(allowed, successor, paid, is_final)
        super().__init__(
            "maze", SpaceLayout(choice(np.array(cells.shape))), allowed, table, is_final
        )
        self.grid = StateGrid(cells, CLOCKWISE)
        if START in cells:
            self.starts = np.flatnonzero(cells == START)


def _read_cells(text: str) -> Array:
    lines = textwrap.dedent("\n".join(text.splitlines())).strip("\n").splitlines()
    lines = [line.rstrip().translate(_OTHER_SPELLINGS) for line in lines]
    for number, line in enumerate(lines, 1):
        if unknown := line.lstrip(WALL + START + GOAL + TRAP + FLOOR):
            raise InputError(
                f"Line {number} of the maze has {unknown[0]!r}; use # for a wall, . for floor, "
                "S for the start, G for the goal and X for a trap"
            )
    if not any(GOAL in line for line in lines):
        raise InputError("The maze has no goal; mark it with G")
    width = max(map(len, lines))
    return np.array([list(line.ljust(width, FLOOR)) for line in lines])


def _check_way_out(cells: Array, obstacles: list[str]) -> None:
    from scipy.ndimage import label

    rooms, _ = label(~np.isin(cells, obstacles))
    for row, column in np.argwhere((cells == START) & ~np.isin(rooms, rooms[cells == GOAL])):
        raise InputError(f"No way leads from the start in line {row + 1}, column {column + 1} to G")


def as_world(env: Any) -> World | None:
    """The world that `env` spells out, or None if it is for Gymnasium."""
    if isinstance(env, World):
        return env
    if isinstance(env, str):
        is_maze = "\n" in env.strip() or set(env.strip()) <= set("#SGX. ")
        return Maze(env) if is_maze else None
    is_matrix = isinstance(env, list | tuple) or hasattr(env, "__array__")
    return RewardMatrix(env) if is_matrix else None
