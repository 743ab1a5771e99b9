"""Optimisers: gradient descent in its variants, and searches that need no gradient."""

from sevenfold.optim.descent import Minimum, minimize
from sevenfold.optim.rules import RULES, Rule, make_rule, new_state, update
from sevenfold.optim.steps import DivergenceError, largest_eigenvalue, safe_step, success_rule

__all__ = [
    "RULES",
    "DivergenceError",
    "Minimum",
    "Rule",
    "largest_eigenvalue",
    "make_rule",
    "minimize",
    "new_state",
    "safe_step",
    "success_rule",
    "update",
]
