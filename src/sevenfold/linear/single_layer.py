"""The single-layer perceptron, whose training passes through seven statistical classifiers."""

import math
from numbers import Integral
from typing import Any, Self

import numpy as np

from sevenfold.assess.resampling import splits_for
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan
from sevenfold.core.paths import PathEstimator
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import (
    check_choice,
    check_number,
    generator,
    predict_features,
    row_weights,
)
from sevenfold.linear.base import LinearClassifier, output_classes
from sevenfold.linear.neuron import SAFE_RATE, Controls, Neuron, Schedule
from sevenfold.linear.prediction import linear_scores
from sevenfold.linear.trajectory import (
    STAGES,
    Inputs,
    PerceptronStage,
    PerceptronTrajectory,
    find_landmarks,
    point_errors,
)
from sevenfold.optim.rules import make_rule
from sevenfold.optim.steps import GROWTH, usual_rate

_MOST_STEPS, _FEWEST_STEPS = 3000, 120
_WORK_A_PHASE = 3e8  # steps times rows times outputs times the cost of a row
_ENOUGH_VALIDATED_ROWS = 2000
# Of each pair the data allows only one, so either name finds it.
_TWINS = {"fisher": "pseudo_inverse", "minimum_error": "maximum_margin"}
_TWINS |= {second: first for first, second in _TWINS.items()}


class SingleLayerPerceptron(LinearClassifier, PathEstimator):
    """One sigmoid neuron, trained from the simplest linear classifier to the freest.

    From zero weights and with targets close together, batch descent gives the Euclidean-distance
    rule after one step, then regularised rules, then Fisher's (or, with more columns than rows,
    its pseudo-inverse form). Targets of 0 and 1 then make it robust, and at last it minimises
    the count of errors or, if it makes none, maximises the margin. With more than two classes,
    each has a neuron against the rest.

    Parameters
    ----------
    stop : "best", "last", a stage's name or int, default="best"
        The point to predict with. "best" has the lowest cross-validated error, and a number means
        the last recorded point within that many steps. `predict_path` gives all from one run.
    cv : int, splitter, list of (train, test) or None, default=5
        The folds that judge each point; of a number, only enough to test 2,000 rows.
    center, scale, whiten : bool, default=True, True, False
        Subtract the means; divide by the standard deviations; decorrelate the columns, which
        makes the first step Fisher's rule.
    targets : (float, float), optional
        Train with these outputs for the other and the own class instead of the whole schedule.
    max_iter : int, optional
        Steps in the first and in the last phase; the middle one makes a third as many. By
        default 3000, and on a large table as few as 120.
    learning_rate : float, optional
        The first step. By default a quarter of the one at which descent diverges.
    step_growth : float, default=1.07
        Once the targets are far apart, the step grows by this factor whenever the cost falls.
    weight_decay : float, default=0.0
        Adds this times |coef|^2 to the cost once the targets are far apart, and ends training
        before the last phase. A negative value rewards long weights, and so fewer errors.
    solver : str, default="sgd"
        The update rule, from `sevenfold.optim.RULES`.
    batch_size : int, optional
        Rows an update; by default all. Otherwise a step is one pass over the shuffled rows.
    class_weight : dict, "balanced" or None, default=None
    random_state : int, Generator or None
        Seeds the folds and the order of the rows.
    n_jobs : int, optional
        Threads; None is all cores.

    Attributes
    ----------
    stages_ : dict of str to PerceptronStage
        The stages that this data allows, each with `coef` and `intercept` in the original units.
        They are exactly the named classifiers for two classes of equal weight, centred data and
        plain batch steps.
    trajectory_ : PerceptronTrajectory
        About 50 points of training, with their weights and errors.
    point_ : int
        The point of the trajectory that predicts.
    stage_ : str
        The stage that this point belongs to.
    classes_, coef_, intercept_ : ndarray
    max_iter_, n_iter_ : int
        The value of `max_iter` that was used, and the steps in the whole schedule.

    Examples
    --------
    >>> X = [[0, 0], [1, 2], [2, 1], [1, 0], [4, 5], [5, 3], [6, 6], [4, 4]]
    >>> model = SingleLayerPerceptron(random_state=0).fit(X, [0, 0, 0, 0, 1, 1, 1, 1])
    >>> list(model.stages_)
    ['euclidean', 'regularized', 'fisher', 'robust', 'maximum_margin']
    """

    path_params = ("stop",)

    def __init__(
        self,
        *,
        stop: str | int = "best",
        cv: Any = 5,
        center: bool = True,
        scale: bool = True,
        whiten: bool = False,
        targets: tuple[float, float] | None = None,
        max_iter: int | None = None,
        learning_rate: float | None = None,
        step_growth: float = GROWTH,
        weight_decay: float = 0.0,
        solver: str = "sgd",
        batch_size: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.stop = stop
        self.cv = cv
        self.center = center
        self.scale = scale
        self.whiten = whiten
        self.targets = targets
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.step_growth = step_growth
        self.weight_decay = weight_decay
        self.solver = solver
        self.batch_size = batch_size
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Train through all stages, and choose the point to predict with."""
        self._check_settings([self.stop])
        ranking = self._train(X, y, validate=self.cv is not None)
        self.point_ = self._point(self.stop, ranking)
        self.stage_ = self.trajectory_.stage_name(self.point_)
        self.coef_ = self.trajectory_.coefs[self.point_].copy()
        self.intercept_ = self.trajectory_.intercepts[self.point_].copy()
        self.n_iter_ = int(self.trajectory_.steps[-1])
        return self

    @property
    def stages_(self) -> dict[str, PerceptronStage]:
        trajectory = self.trajectory_
        return {name: trajectory.stage(point) for name, point in trajectory.landmarks.items()}

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        stops = [step["stop"] for step in steps]
        self._check_settings(stops)
        last_step = max(math.inf if isinstance(stop, str) else stop for stop in stops)
        ranking = self._train(X, y, validate="best" in stops, last_step=last_step)
        X_test, trajectory = predict_features(self, X_test), self.trajectory_
        points = [self._point(stop, ranking) for stop in stops]
        return [
            linear_scores(X_test, trajectory.coefs[i], trajectory.intercepts[i]) for i in points
        ]

    def _check_settings(self, stops: list[Any]) -> None:
        for stop in stops:
            if isinstance(stop, Integral):
                check_number("stop", stop, at_least=1)
            else:
                check_choice("stop", stop, ("best", "last", *STAGES))
        if "best" in stops and self.cv is None:
            raise InputError("stop='best' needs cv; give folds, or name a stage to stop at")
        for name in ("max_iter", "batch_size"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), at_least=1, whole=True)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, above=0, at_most=1e100)
        check_number("step_growth", self.step_growth, at_least=1, at_most=2)
        check_number("weight_decay", self.weight_decay, at_least=-1e100, at_most=1e100)
        pair = self.targets
        if pair is not None and not (np.shape(pair) == (2,) and 0 <= pair[0] < pair[1] <= 1):
            raise InputError(f"targets must be a rising pair between 0 and 1, not {pair!r}")

    def _point(self, stop: str | int, ranking: Array) -> int:
        trajectory = self.trajectory_
        if stop == "best":
            return int(ranking[0])
        if stop == "last":
            return len(trajectory.steps) - 1
        if not isinstance(stop, str):
            return int(np.searchsorted(trajectory.steps, stop, "right")) - 1
        point = trajectory.landmarks.get(stop, trajectory.landmarks.get(_TWINS.get(stop, "")))
        if point is None:
            reached = ", ".join(trajectory.landmarks)
            raise InputError(f"These settings do not reach the stage {stop!r}, only: {reached}")
        return point

    def _train(self, X: Any, y: Any, validate: bool, last_step: float = math.inf) -> Array:
        """Set `trajectory_`, and return its points from the best to the worst."""
        X, codes, given = self._training_set(X, y, None)
        weights = row_weights(given, len(X))
        rng, outputs = generator(self.random_state), output_classes(len(self.classes_))
        # Drawn before the folds, so that the trajectory is the same with and without them.
        order = np.arange(len(X)) if self.batch_size is None else rng.permutation(len(X))
        splits = self._splits(X, codes, weights, rng) if validate else []
        self.max_iter_ = self._n_steps(X, len(outputs))
        schedule = Schedule.of(self.max_iter_, self._targets, self.weight_decay)
        schedule = schedule.as_far_as(last_step)

        def train_on(rows: Array) -> tuple[Inputs, Array]:
            shares = weights[rows] / weights[rows].sum()
            inputs = Inputs.prepare(
                X[rows],
                shares,
                center=self.center,
                scale=self.scale,
                whiten=self.whiten,
                to_unit=self.learning_rate is None,
            )
            controls = self._controls(schedule, inputs)

            def of_class(code: int) -> Array:
                neuron = Neuron(inputs.values, codes[rows] == code, shares, controls)
                return neuron.run(inputs.inverse_moments)

            points = map_threads(of_class, outputs, self.n_jobs)
            return inputs._replace(values=inputs.values[:, :0].copy()), np.stack(points, axis=1)

        samples = [order, *(order[np.isin(order, train)] for train, _ in splits)]
        (inputs, points), *folds = map_threads(train_on, samples, self.n_jobs)
        coefs, intercepts = inputs.in_original_units(points)
        trained = point_errors(coefs, intercepts, X, codes, weights)[0] / weights.sum()
        landmarks = find_landmarks(schedule, points, trained, inputs.is_wide, self.weight_decay)
        held_out, tested = np.zeros((2, len(points))), 0.0
        for (seen, learnt), (_, test) in zip(folds, splits, strict=True):
            model = seen.in_original_units(learnt)
            held_out += point_errors(*model, X[test], codes[test], weights[test])
            tested += weights[test].sum()
        validated = held_out[0] / tested if tested else None
        self.trajectory_ = PerceptronTrajectory(
            schedule.steps, coefs, intercepts, trained, validated, landmarks
        )
        return np.lexsort((held_out[1], held_out[0].round(9)))

    @property
    def _targets(self) -> tuple[float, float] | None:
        return None if self.targets is None else (float(self.targets[0]), float(self.targets[1]))

    def _n_steps(self, X: Array, n_outputs: int) -> int:
        if self.max_iter is not None:
            return int(self.max_iter)
        affordable = _WORK_A_PHASE / (len(X) * n_outputs * (min(X.shape) + 15))
        return int(np.clip(affordable, _FEWEST_STEPS, _MOST_STEPS))

    def _splits(
        self, X: Array, codes: Array, weights: Array, rng: np.random.Generator
    ) -> list[tuple[Array, Array]]:
        splits = splits_for(self.cv, Plan.independent(len(codes), codes), X, codes, rng)
        if isinstance(self.cv, Integral):
            splits = splits[: math.ceil(_ENOUGH_VALIDATED_ROWS / len(splits[0].test))]
        return [(train, test) for train, test in splits if weights[train].any()]

    def _controls(self, schedule: Schedule, inputs: Inputs) -> Controls:
        rule, n_rows = make_rule(self.solver), inputs.values.shape[1]
        batch_size = min(int(self.batch_size or n_rows), n_rows)
        safe = SAFE_RATE / inputs.steepest * math.sqrt(batch_size / n_rows)
        rate = float(self.learning_rate or usual_rate(rule, safe))
        growth, decay = float(self.step_growth), float(self.weight_decay)
        return Controls(schedule, self._targets, rule, rate, safe, growth, decay, batch_size)
