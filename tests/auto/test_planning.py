"""The validation plan finds the traps that are there, and none that are not."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.trap_tables import HARMLESS, TRAPS, plan_of
from sevenfold.auto.checks.preparation import prepare


def visits(n_subjects=40, each=6, seed=0):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(n_subjects), each)
    values = rng.normal(size=(n_subjects, 4))[subject] + 0.1 * rng.normal(size=(len(subject), 4))
    X = pd.DataFrame(values).add_prefix("m").assign(who=[f"P{code}" for code in subject])
    return X, rng.integers(2, size=n_subjects)[subject]


def walk(n_rows=200, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, 4)).cumsum(axis=0)
    X = pd.DataFrame(values[:, 1:]).add_prefix("m")
    return X.assign(day=pd.date_range("2021-01-01", periods=n_rows)), values[:, 0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", TRAPS + HARMLESS)
def test_simulated_tables_get_the_right_plan(kind):
    cases = [kind(np.random.default_rng(seed)) for seed in range(1000, 1025)]
    plans = [plan_of(prepare(case.X, case.y, task=case.task)) for case in cases]
    wrong = sum(plan != (case.plan, case.column) for plan, case in zip(plans, cases, strict=True))
    assert wrong <= (1 if kind in TRAPS else 0)


def test_real_tables_raise_no_alarm(shared):
    folder = shared / "data" / "tables"
    for entry in pd.read_csv(folder / "index.csv").itertuples():
        table = pd.read_csv(folder / f"{entry.name}.csv.gz", keep_default_na=False, na_values=[""])
        result = prepare(table.drop(columns=entry.target), table[entry.target], task=entry.task)
        assert plan_of(result) == ("folds", None), entry.name
        assert {use.reason for use in result.columns} <= {"", "constant"}, entry.name
        assert not result.warnings, entry.name


def test_copies_share_a_unit_whatever_their_ids_gaps_and_labels():
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(200) % 50)
    values = np.where(rng.random((50, 4)) < 0.1, np.nan, rng.normal(size=(50, 4)))
    X = pd.DataFrame(values[original]).assign(ticket=rng.choice(10**4, 200, replace=False))
    result = prepare(X, rng.integers(2, size=200), task="classification")
    np.testing.assert_array_equal(result.plan.units, pd.factorize(original)[0])
    assert "150 duplicate rows" in result.notes[-1]


def test_many_copies_make_no_column_look_perfect():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 3)).repeat(20, axis=0), rng.integers(2, size=30).repeat(20)
    assert not prepare(X, y, task="classification").warnings


def test_a_common_default_row_is_no_copy():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[::3] = 0
    assert prepare(X, np.arange(200) % 2, task="classification").plan.n_units == 200


@pytest.mark.parametrize("options", [{}, {"ignore": "who"}, {"group": "WHO"}])
def test_a_subjects_rows_stay_together_and_its_name_is_not_used(options):
    X, y = visits()
    result = prepare(X, y, task="classification", **options)
    assert (result.plan.scheme, result.plan_column) == ("groups", "who")
    assert "who" not in result.schema.names
    assert not result.warnings
    for train, test in result.plan.splits(5, np.random.default_rng(0)):
        assert not set(X["who"][train]) & set(X["who"][test])


@pytest.mark.parametrize("form", ["{}_visit{}", "scans/{}-{}.png", "{} {}"])
def test_subjects_are_found_at_the_start_of_row_names(form):
    X, y = visits()
    X[["m0", "m1"]] += np.random.default_rng(1).normal(size=(len(X), 2))
    subject = X.pop("who")
    X["file"] = [form.format(name, row % 6) for row, name in enumerate(subject)]
    result = prepare(X, y, task="classification")
    assert plan_of(result) == ("groups", "file")
    assert pd.Series(result.plan.units).groupby(subject).nunique().max() == 1
    assert result.plan.n_units == 40


@pytest.mark.parametrize("numbered", [False, True])
def test_the_subjects_that_are_to_be_recognised_are_no_groups(numbered):
    X, _ = visits()
    X[["m0", "m1", "m2"]] += np.random.default_rng(1).normal(size=(len(X), 3))
    y = X["who"].str.lower()
    X["who"] += [f"_{row % 6}" * numbered for row in range(len(X))]
    assert plan_of(prepare(X, y, task="classification")) == ("folds", None)


def test_subjects_with_identical_rows_are_still_named():
    X, y = visits(each=1)
    result = prepare(X.loc[X.index.repeat(4)], y.repeat(4), task="classification")
    assert (result.plan_column, result.plan.n_units) == ("who", 40)


def test_a_subject_entered_under_two_names_is_one_unit():
    X, y = visits()
    X.iloc[6, :4] = X.iloc[0, :4]
    X.loc[239, "who"] = None
    units = prepare(X, y, task="classification", group="who").plan.units
    assert units[1] == units[7]
    assert len(set(units)) == 40


def test_detection_can_be_switched_off():
    assert prepare(*visits(), task="classification", group="none").plan.n_units == 240
    X, y = visits()
    X = X.assign(who=X.index // 6, day=pd.date_range("2021-01-01", periods=len(X)))
    assert prepare(X, y, task="classification", group=None).plan.scheme == "folds"
    assert prepare(*walk(), task="regression", time=None).plan.scheme == "folds"


def test_a_doubtful_category_is_named_but_used():
    rng = np.random.default_rng(0)
    level = rng.integers(30, size=600)
    X = pd.DataFrame(rng.normal(size=(600, 3))).assign(city=[f"c{code}" for code in level])
    result = prepare(X, rng.normal(size=30)[level] + rng.normal(size=600), task="regression")
    assert result.plan.scheme == "folds"
    assert "'city'" in result.notes[0]


def test_time_is_validated_forward_against_the_last_value_in_any_row_order():
    X, y = walk()
    order = np.random.default_rng(0).permutation(len(y))
    result = prepare(X.iloc[order], y[order], task="regression")
    np.testing.assert_array_equal(result.last_value, y[np.maximum(order - 1, 0)])
    for train, test in result.plan.splits(5, np.random.default_rng(0)):
        assert order[train].max() < order[test].min()


def test_the_last_value_is_that_of_the_same_series():
    parts = [walk(60, seed) for seed in range(4)]
    X = pd.concat(
        part.assign(shop="ab"[index // 2], item=index % 2) for index, (part, _) in enumerate(parts)
    )
    y = np.concatenate([target for _, target in parts])
    later = np.flatnonzero(np.arange(240) % 60)
    np.testing.assert_array_equal(prepare(X, y, task="regression").last_value[later], y[later - 1])


def test_a_random_walk_without_a_time_column_follows_the_rows():
    X, y = walk(500)
    result = prepare(X.drop(columns="day"), y, task="regression")
    assert (result.plan.scheme, result.plan_column) == ("time", None)


def test_classes_along_a_recording_follow_the_rows_unless_they_are_sorted():
    X, level = walk(600, seed=3)
    X, y = X.drop(columns="day"), np.sin(level / 2) > 0
    assert plan_of(prepare(X, y, task="classification")) == ("time", None)
    for order in np.argsort(y, kind="stable"), np.argsort(X["m0"]):
        assert plan_of(prepare(X.iloc[order], y[order], task="classification"))[0] == "folds"


@pytest.mark.parametrize(
    ("name", "times"), [("time_s", np.arange(200) / 50), ("x", 1990 + np.arange(200) / 12)]
)
def test_a_time_may_have_decimals(name, times):
    X, y = walk()
    result = prepare(X.drop(columns="day").assign(**{name: times}), y, task="regression")
    assert plan_of(result) == ("time", name)


def test_blocks_of_one_series_are_not_subjects():
    X, y = walk(420)
    result = prepare(X.assign(lot=[f"L{row // 7}" for row in range(420)]), y, task="regression")
    assert (result.plan.scheme, result.plan_column) == ("time", "day")


def test_a_date_of_birth_is_an_attribute():
    rng = np.random.default_rng(0)
    days = rng.integers(20_000, size=300)
    born = pd.Timestamp("1950") + pd.to_timedelta(days, unit="D")
    X = pd.DataFrame({"date_of_birth": born, "m": rng.normal(size=300)})
    assert prepare(X, days / 3000 + rng.normal(size=300), task="regression").plan.scheme == "folds"


def test_rows_without_a_time_are_never_tested():
    X, y = walk()
    X.loc[[50, 199], "day"] = None
    folds = prepare(X, y, task="regression").plan.fold_of_rows(5, np.random.default_rng(0))
    assert folds[[50, 199]].tolist() == [-1, -1]


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    ("width", "change"), [(3, "noise"), (8, "noise"), (60, "noise"), (6, "cell"), (60, "cell")]
)
def test_near_copies_share_a_unit(width, change, task):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.arange(240) % 60)
    X = rng.normal(size=(60, width))[original]
    if change == "noise":
        X += 0.01 * rng.normal(size=X.shape)
    else:
        later = np.flatnonzero(pd.Series(original).duplicated())
        X[later, rng.integers(width, size=len(later))] = rng.normal(size=len(later))
    y = (rng.normal(size=60) if task == "regression" else rng.integers(2, size=60))[original]
    result = prepare(X, y, task=task)
    assert (pd.Series(result.plan.units).groupby(original).nunique() == 1).all()
    assert result.plan.n_units >= 57
    assert "nearly duplicate rows" in result.notes[-1]
    assert prepare(X, y, task=task, group=None).plan.n_units == 240


@pytest.mark.parametrize("seed", range(10))
def test_close_rows_of_a_smooth_relation_are_no_near_copies(seed):
    rng = np.random.default_rng(seed)
    size = rng.lognormal(size=300)
    X = np.column_stack([size, size**2, np.log(size) + 1e-3 * rng.normal(size=300)])
    assert prepare(X, size > 1, task="classification").plan.n_units == 300


def test_subjects_with_small_scattered_numbers_are_found():
    rng = np.random.default_rng(0)
    subject = rng.permutation(np.repeat(np.arange(40), 5))
    X = pd.DataFrame(rng.normal(size=(200, 4))).assign(
        q=rng.choice(900, 40, replace=False)[subject]
    )
    result = prepare(X, rng.integers(2, size=40)[subject], task="classification")
    assert plan_of(result) == ("groups", "q")


def growth(n_subjects=30, n_times=12):
    """Numbered subjects on one growth curve, each at its own distance from it."""
    rng = np.random.default_rng(0)
    subject, time = np.divmod(np.arange(n_subjects * n_times), n_times)
    y = time + rng.normal(size=n_subjects)[subject] + 0.3 * rng.normal(size=len(time))
    return pd.DataFrame({"v": subject + 1, "week": time, "m": rng.normal(size=len(time))}), y


@pytest.mark.parametrize("n_times", [5, 12])
def test_subjects_followed_on_their_own_clock_are_groups(n_times):
    assert plan_of(prepare(*growth(n_times=n_times), task="regression")) == ("groups", "v")


def test_a_dose_that_is_crossed_with_time_is_no_subject():
    X, y = growth(12, 5)
    y = X["v"] + X["week"] + 0.3 * np.random.default_rng(0).normal(size=len(y))
    assert plan_of(prepare(X, y, task="regression")) == ("folds", None)


def test_units_with_a_measurement_of_their_own_are_groups():
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(60), rng.integers(10, 40, 60))
    X = pd.DataFrame(rng.normal(size=(len(unit), 8)))
    X = X.assign(v=unit + 1, size=rng.normal(size=60)[unit])
    y = 0.5 * rng.normal(size=60)[unit] + rng.normal(size=len(unit))
    assert plan_of(prepare(X, y, task="regression")) == ("groups", "v")


@pytest.mark.parametrize("name", ["income_per_person", "mean_age_of_patient", "price_index"])
@pytest.mark.parametrize("spread", [10, 100_000])
def test_a_quantity_with_a_subject_in_its_name_is_used(name, spread):
    rng = np.random.default_rng(0)
    amount = rng.normal(size=200)
    X = pd.DataFrame({name: (spread * (amount + 5)).round(), "m": rng.normal(size=200)})
    result = prepare(X, amount + rng.normal(size=200), task="regression")
    assert (result.plan.scheme, result.schema.names) == ("folds", [name, "m"])


def test_a_weekday_or_a_sale_starts_no_series():
    X, y = walk(400)
    on_sale = np.random.default_rng(1).random(400) < 0.3
    X = X.assign(weekday=X["day"].dt.day_name(), offer=np.where(on_sale, "sale", "none"))
    for shift in (25 * on_sale, 5 * X["day"].dt.day_of_week.to_numpy()):
        result = prepare(X, y + shift, task="regression", time="day")
        np.testing.assert_array_equal(result.last_value[1:], (y + shift)[:-1])


def test_three_columns_tell_series_apart():
    X = pd.MultiIndex.from_product([[*"ab"], [*"cde"], [*"fg"], range(1990, 2020)]).to_frame(
        index=False
    )
    X = X.set_axis(["sex", "region", "kind", "year"], axis=1)
    y = np.random.default_rng(0).normal(size=(12, 30)).cumsum(axis=1).ravel()
    result, later = prepare(X, y, task="regression"), np.flatnonzero(X["year"] > 1990)
    np.testing.assert_array_equal(result.last_value[later], y[later - 1])


def test_short_series_with_a_common_trend_keep_their_own_last_value():
    rng = np.random.default_rng(0)
    land, year = np.divmod(np.arange(100 * 10), 10)
    y = rng.normal(size=100)[land] + 0.4 * year + 0.1 * rng.normal(size=1000)
    X = pd.DataFrame(rng.normal(size=(100, 3))[land] + 0.1 * rng.normal(size=(1000, 3)))
    X = X.assign(land=[f"L{code}" for code in land], year=2000 + year)
    result = prepare(X, y, task="regression")
    assert plan_of(result) == ("time", "year")
    np.testing.assert_array_equal(result.last_value[year > 0], y[year < 9])
