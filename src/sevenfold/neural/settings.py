"""The parameters of training. An estimator that lacks one of them gets the default here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sevenfold.core.errors import InputError
from sevenfold.core.validation import check_choice, check_number
from sevenfold.optim.descent import SCIPY_METHODS
from sevenfold.optim.rules import RULES

SEARCHES = ("genetic", "memetic", "random")
SOLVERS = (*RULES, *SCIPY_METHODS, "lm", *SEARCHES)
SCHEDULES = ("constant", "invscaling", "adaptive", "success")

_USUAL_BATCH = 200
_SMALLEST_BATCH = 16
_STEPS_AN_EPOCH = 16


@dataclass
class Settings:
    """See `MLPClassifier` for the meanings. `usual_step` is what "auto" means for Adam."""

    usual_step: float
    solver: str = "adam"
    alpha: float = 0.0
    batch_size: Any = "auto"
    learning_rate: str = "constant"
    learning_rate_init: Any = "auto"
    power_t: float = 0.5
    momentum: float = 0.9
    nesterovs_momentum: bool | None = None
    beta_1: float = 0.9
    beta_2: float | None = None
    epsilon: float | None = None
    shuffle: bool = True
    tol: float = 1e-4
    n_iter_no_change: Any = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    dropout: float = 0.0
    noise: float = 0.0
    steepness: float = 1.0
    n_init: int = 1
    search_options: Mapping[str, Any] | None = None
    verbose: bool = False
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        check_choice("learning_rate", self.learning_rate, SCHEDULES)
        check_number("alpha", self.alpha, at_least=-1e30, at_most=1e30)
        if self.batch_size not in ("auto", None):
            check_number("batch_size", self.batch_size, at_least=1, whole=True)
        if self.learning_rate_init != "auto":
            check_number("learning_rate_init", self.learning_rate_init, above=0)
        check_number("power_t", self.power_t, at_least=0)
        check_number("tol", self.tol, at_least=0)
        check_number("n_iter_no_change", self.n_iter_no_change, at_least=1)
        check_number("dropout", self.dropout, at_least=0, at_most=0.99)
        check_number("noise", self.noise, at_least=0, at_most=1e6)
        check_number("steepness", self.steepness, above=0)
        check_number("n_init", self.n_init, at_least=1, whole=True)
        if self.early_stopping:
            check_number("validation_fraction", self.validation_fraction, above=0, at_most=0.99)
        if (self.dropout or self.noise) and self.solver not in RULES:
            raise InputError(
                f"dropout and noise make the cost random, which solver={self.solver!r} cannot "
                "follow; use an update rule such as 'adam'"
            )
        if self.solver == "sgd" and self.nesterovs_momentum is not None:
            self.solver = "nesterov" if self.nesterovs_momentum else "momentum"

    def batch_rows(self, n_rows: int) -> int:
        """Small tables get small batches, or their epochs would have too few steps."""
        if self.batch_size == "auto":
            return min(n_rows, _USUAL_BATCH, max(_SMALLEST_BATCH, n_rows // _STEPS_AN_EPOCH))
        return min(n_rows, int(self.batch_size or n_rows))

    def decay(self, n_rows: int) -> float:
        """As in scikit-learn, `alpha` is set against the summed loss of one of its batches."""
        if self.solver not in RULES:
            return self.alpha / n_rows
        usual = self.batch_size == "auto"
        return self.alpha / (min(n_rows, _USUAL_BATCH) if usual else self.batch_rows(n_rows))
