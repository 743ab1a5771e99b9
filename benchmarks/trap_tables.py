"""Simulated tables of each kind that needs a special validation plan, and of harmless look-alikes.

Each function draws one table, with its size, task, noise, names and row order chosen at random.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Case(NamedTuple):
    """A table, its target, and the right plan: "folds", "copies", "groups" or "time"."""

    X: pd.DataFrame
    y: pd.Series
    plan: str
    column: str | None = None

    @property
    def task(self):
        return "regression" if self.y.dtype.kind == "f" else "classification"


def _pick(rng, *options):
    return options[rng.integers(len(options))]


def _features(values):
    return pd.DataFrame(values.round(3)).rename(columns=lambda index: f"m{index + 1}")


def _target(rng, signal, kind=None):
    """Numbers, two classes or three."""
    kind = kind or _pick(rng, 1, 1, 2, 3)
    if kind == 1:
        return pd.Series(signal.round(3), name="y")
    cuts = np.quantile(signal, np.arange(1, kind) / kind)
    return pd.Series(np.array(["low", "mid", "high"])[np.searchsorted(cuts, signal)], name="y")


def _ordinary(rng, n_rows=None):
    n_rows = n_rows or _pick(rng, 60, 120, 300, 1000)
    values = rng.normal(size=(n_rows, _pick(rng, 3, 4, 8)))
    signal = values[:, 0] + np.sin(2 * values[:, 1]) + _pick(rng, 0.3, 1) * rng.normal(size=n_rows)
    return _features(values), signal


def _in_order(case, order):
    return case._replace(X=case.X.iloc[order].reset_index(drop=True), y=case.y.iloc[order])


def _maybe_shuffled(rng, case):
    return _in_order(case, rng.permutation(len(case.y))) if rng.random() < 0.5 else case


def _names(rng, codes):
    """Text, consecutive numbers or long numbers for the codes."""
    count = codes.max() + 1
    long_numbers = 100_000 + rng.choice(900_000, count, replace=False)
    text = np.array([f"K{code:04d}" for code in range(count)])
    return _pick(rng, text, np.arange(count) + 1, long_numbers)[codes]


def _time_axis(rng, steps):
    """A column name, and a value for each step."""
    days = pd.Timestamp("2019-03-01") + pd.to_timedelta(steps, unit="D")
    irregular = np.cumsum(rng.integers(60, 9000, steps.max() + 1))[steps]
    return _pick(
        rng,
        ("when", days),
        ("recorded", days.strftime("%Y-%m-%d")),
        ("week", steps + 1),
        ("k", steps),
        ("ts", 1_600_000_000 + irregular),
    )


def copies(rng):
    X, signal = _ordinary(rng, _pick(rng, 40, 100, 400))
    X["kind"] = rng.choice(list("abc"), len(X))
    repeats = _pick(rng, 2, 4, rng.integers(1, 6, len(X)), 1 + (rng.random(len(X)) < 0.2))
    rows = np.repeat(np.arange(len(X)), repeats)
    case = _maybe_shuffled(rng, _in_order(Case(X, _target(rng, signal), "copies"), rows))
    if rng.random() < 0.5:
        case.X.insert(0, "entry", _names(rng, np.arange(len(rows))))
    elif rng.random() < 0.3:
        case.X["repeat"] = case.X.groupby(["m1", "m2"]).cumcount()
    return case


def copies_of_discrete_rows(rng):
    X = pd.DataFrame(rng.integers(0, 5, (_pick(rng, 60, 200), 8))).add_prefix("q")
    y = _target(rng, rng.normal(size=len(X)))
    rows = np.repeat(np.arange(len(X)), _pick(rng, 2, 3))
    return _maybe_shuffled(rng, _in_order(Case(X, y, "copies"), rows))


def _subjects(rng, n_subjects, sizes, spread):
    subject = np.repeat(np.arange(n_subjects), sizes)
    width = _pick(rng, 3, 4, 10)
    own = rng.normal(size=(n_subjects, width))[subject]
    X = _features(own / np.hypot(1, spread) + rng.normal(size=own.shape) / np.hypot(1, 1 / spread))
    signal = rng.normal(size=n_subjects)[subject] + _pick(rng, 0, 0.3) * rng.normal(size=len(X))
    name = _pick(rng, "patient", "unit", "v7", "device_id")
    X.insert(_pick(rng, 0, width), name, _names(rng, subject))
    if rng.random() < 0.3:
        X["age"] = rng.integers(20, 80, n_subjects)[subject]
    if rng.random() < 0.3:
        first_visit = rng.integers(0, 900, n_subjects)[subject]
        days = first_visit + 7 * X.groupby(name).cumcount()
        X["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    return _maybe_shuffled(rng, Case(X, _target(rng, signal), "groups", name))


def subjects_with_similar_rows(rng):
    n_subjects = _pick(rng, 16, 40, 150)
    sizes = _pick(rng, 2, 6, 20, rng.integers(1, 10, n_subjects))
    return _subjects(rng, n_subjects, sizes, _pick(rng, 0.05, 0.3, 0.7))


def subjects_alike_only_in_the_target(rng):
    n_subjects = _pick(rng, 40, 150)
    return _subjects(rng, n_subjects, _pick(rng, 3, 6, rng.integers(2, 9, n_subjects)), 100)


def _walks(rng, n_steps, n_series, width):
    memory = _pick(rng, 1, 1, 0.9)
    values = rng.normal(size=(n_steps, n_series, width + 1))
    for step in range(1, n_steps):
        values[step] += memory * values[step - 1]
    values = values.reshape(-1, width + 1)
    return _features(values[:, 1:]), values[:, 0]


def one_series(rng):
    X, signal = _walks(rng, _pick(rng, 100, 300, 2000), 1, _pick(rng, 2, 4))
    name, axis = _time_axis(rng, np.arange(len(X)))
    X.insert(0, name, axis)
    return _maybe_shuffled(rng, Case(X, _target(rng, signal, _pick(rng, 1, 1, 2)), "time", name))


def several_series(rng):
    n_steps, n_series = _pick(rng, 40, 150), _pick(rng, 3, 8, 25)
    X, signal = _walks(rng, n_steps, n_series, 3)
    name, axis = _time_axis(rng, np.repeat(np.arange(n_steps), n_series))
    X.insert(0, name, axis)
    X.insert(1, _pick(rng, "store", "v7"), _names(rng, np.tile(np.arange(n_series), n_steps)))
    return _maybe_shuffled(rng, Case(X, _target(rng, signal, _pick(rng, 1, 1, 2)), "time", name))


def drift(rng):
    X, signal = _ordinary(rng, _pick(rng, 300, 1000))
    place = np.linspace(-1, 1, len(X))
    X["when"] = pd.Timestamp("2019-03-01") + pd.to_timedelta(np.arange(len(X)) // 3, unit="D")
    signal = signal + _pick(rng, 2 * place, 3 * place * X["m3"].to_numpy())
    return _maybe_shuffled(rng, Case(X, _target(rng, signal, _pick(rng, 1, 2)), "time", "when"))


def ordinary_categories(rng):
    X, signal = _ordinary(rng, _pick(rng, 300, 600, 2000))
    n_levels = _pick(rng, 4, 12, 25, len(X) // 20)
    level = rng.integers(n_levels, size=len(X))
    X[_pick(rng, "region", "v7", "shop_id", "grade")] = _names(rng, level)
    X["m1"] += _pick(rng, 0, 1) * rng.normal(size=n_levels)[level]
    signal = signal + _pick(rng, 0.5, 2) * rng.normal(size=n_levels)[level]
    case = Case(X, _target(rng, signal), "folds")
    return _in_order(case, np.argsort(level, kind="stable")) if rng.random() < 0.3 else case


def whole_number_features(rng):
    n_rows = _pick(rng, 100, 300, 2000)
    size = rng.normal(size=(n_rows, 1))
    values = (size + 0.3 * rng.normal(size=(n_rows, 5))) * [3, 8, 15, 60, 9000] + 20 * 3
    X = pd.DataFrame(values.round(), columns=["year", "age", "time", "weight", "income"])
    return Case(X, _target(rng, size[:, 0] ** 2 + 0.5 * rng.normal(size=n_rows)), "folds")


def sorted_table(rng):
    X, signal = _ordinary(rng)
    y = _target(rng, signal)
    case = _in_order(Case(X, y, "folds"), np.argsort(_pick(rng, y, y, X["m1"], X["m2"])))
    if rng.random() < 0.6:
        case.X.insert(0, _pick(rng, "no", "k", "id"), np.arange(len(y)))
    return case


def dates_without_an_effect(rng):
    X, signal = _ordinary(rng)
    steps = _pick(rng, np.arange(len(X)), rng.integers(0, len(X) // 4, len(X)))
    name, X[name] = _time_axis(rng, steps)
    y = _target(rng, signal)
    order = _pick(rng, np.argsort(steps), np.argsort(y, kind="stable"))
    return _in_order(Case(X, y, "folds"), order)


def natural_repeats(rng):
    n_rows, width = _pick(rng, 100, 500, 3000), _pick(rng, 2, 3, 5, 8)
    shared = _pick(rng, 0, 1) * rng.normal(size=(n_rows, 1))
    cuts = _pick(rng, [0], [-0.5, 0.5]) if width > 3 else [-1, 0, 1]
    X = pd.DataFrame(np.searchsorted(cuts, shared + rng.normal(size=(n_rows, width))))
    signal = X[0].to_numpy() + rng.normal(size=n_rows)
    return Case(X.add_prefix("q"), _target(rng, signal), "folds")


TRAPS = [
    copies,
    copies_of_discrete_rows,
    subjects_with_similar_rows,
    subjects_alike_only_in_the_target,
    one_series,
    several_series,
    drift,
]
HARMLESS = [
    ordinary_categories,
    whole_number_features,
    sorted_table,
    dates_without_an_effect,
    natural_repeats,
]


def plan_of(prepared):
    """The plan that was chosen, in the terms of `Case`."""
    plan = prepared.plan
    has_copies = plan.scheme == "folds" and plan.n_units < 0.98 * len(prepared.y)
    return ("copies" if has_copies else plan.scheme), prepared.plan_column
