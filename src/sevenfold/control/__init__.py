"""Learning from rewards: a table of values for discrete tasks, a linear policy for any."""

from sevenfold.control.ars import ARS
from sevenfold.control.policy import LinearPolicy
from sevenfold.control.qlearning import QLearning
from sevenfold.control.search import PolicySearch
from sevenfold.control.settings import SearchSettings
from sevenfold.control.spaces import SpaceLayout, SpacePart
from sevenfold.control.worlds import Maze, RewardMatrix, StateGrid

RECORDS = (StateGrid, LinearPolicy, SpacePart, PolicySearch, SearchSettings, SpaceLayout)
__all__ = ["ARS", "Maze", "QLearning", "RewardMatrix"]
