"""Optimisers: gradient descent in its variants, and searches that need no gradient."""

from sevenfold.optim.descent import Minimum, minimize
from sevenfold.optim.genetic import genetic_search
from sevenfold.optim.levenberg import levenberg_marquardt
from sevenfold.optim.random_searches import random_search
from sevenfold.optim.rules import RULES, Rule, make_rule, new_state, update
from sevenfold.optim.search import SearchResult
from sevenfold.optim.steps import DivergenceError, largest_eigenvalue, safe_step, success_rule

__all__ = [
    "RULES",
    "DivergenceError",
    "Minimum",
    "Rule",
    "SearchResult",
    "genetic_search",
    "largest_eigenvalue",
    "levenberg_marquardt",
    "make_rule",
    "minimize",
    "new_state",
    "random_search",
    "safe_step",
    "success_rule",
    "update",
]
