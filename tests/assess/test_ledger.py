import numpy as np
import pytest

from sevenfold.assess.ledger import Ledger, Schedule
from sevenfold.core.folds import Plan

N_ROWS = 30


def ledger_of_training_sets(scheme, nested, tested=None):
    """Candidate i answers 1 wherever row i helped to train the model that gave the answer."""
    plan = Plan(scheme, np.arange(N_ROWS) // 2)
    folds = plan.fold_of_rows(5, np.random.default_rng(0))
    schedule = Schedule(plan, folds, tested or tuple(range(5)), nested)
    runs = [
        np.isin(np.arange(N_ROWS), train)[:, None, None] * np.ones(len(test))
        for train, test in map(schedule.split, schedule.runs)
    ]
    return Ledger(schedule, [runs])


@pytest.mark.parametrize("nested", [False, True])
def test_no_row_trains_the_model_that_answers_it(nested):
    trained = ledger_of_training_sets("groups", nested).outputs[:, 0]
    assert not trained.diagonal().any()
    assert (trained.sum(axis=0) == 24).all()


@pytest.mark.parametrize(("scheme", "nested"), [("groups", True), ("time", False)])
def test_judged_rows_touch_nothing_that_the_choice_sees(scheme, nested):
    ledger = ledger_of_training_sets(scheme, nested)
    trials = list(ledger.trials(np.random.default_rng(0)))
    assert len(trials) >= 4
    for outputs, chosen_on, judged_on in trials:
        trained = outputs[:, 0, chosen_on]
        assert trained.any(axis=0).all()
        assert not trained[ledger.schedule.rows[judged_on]].any()
        assert not set(chosen_on) & set(judged_on)


@pytest.mark.parametrize("tested", [(4,), (3, 4), None])
def test_each_row_of_the_ledger_is_judged_once(tested):
    ledger = ledger_of_training_sets("groups", False, tested)
    judged = np.concatenate([trial.judged_on for trial in ledger.trials(np.random.default_rng(0))])
    assert sorted(judged) == list(range(len(ledger.schedule.rows)))
