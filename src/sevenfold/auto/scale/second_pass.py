"""The two ways in which a sample's members learn from further chunks, each with its own test."""

import copy
from dataclasses import replace
from typing import IO

import numpy as np
from sklearn.base import clone

from sevenfold.assess.intervals import interval
from sevenfold.auto.ensemble import Ensemble
from sevenfold.auto.findings import Summary
from sevenfold.auto.members import Member
from sevenfold.auto.recipe import smooth_losses
from sevenfold.auto.study import Study
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import generator
from sevenfold.neural import MLPClassifier, MLPRegressor

# On the same rows, two equally good fits differ by about this factor.
_CHANCE = 1.005
_MOST_TEST_ROWS = 50_000
_ROWS_A_RUN = 20  # neighbours that are read back together
_RUNS_A_STEP = 250


class MomentPass:
    """Members that give the same answer from chunks in any order, fitted afresh."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.members = {
            at: replace(member, estimator=clone(member.estimator))
            for at, member in _renewable(study)
            if hasattr(member.estimator, "partial_fit") and hasattr(member.estimator, "moments_")
        }

    def add(self, matrix: Array, y: Array) -> None:
        for member in self.members.values():
            _add(member, matrix, y)

    def improved(self, ensemble: Ensemble) -> Ensemble:
        """With those that answer the sample's tested rows as well as they did out of fold."""
        return _with(ensemble, {at: new for at, new in self.members.items() if self._holds(at)})

    def _holds(self, at: int) -> bool:
        study, ledger, ensemble = self.study, self.study.ledger, self.study.ensemble
        before = ledger.outputs[ensemble.recipe.members[at]]
        after = self.members[at].outputs(study.sample.matrix[ledger.schedule.rows])
        both = np.stack([before, after.astype(before.dtype)])
        losses = smooth_losses(both, study.truth, ensemble.goal).mean(axis=1)
        return bool(losses[1] <= _CHANCE * losses[0])


class NetworkPass:
    """Multilayer networks, trained on for one epoch, except on rows that are kept to test them.

    A sorted table would make them forget, so its rows wait in the empty file `spill` and are read
    back in a random order.
    """

    def __init__(self, study: Study, n_rows: int, random_state: Seed, spill: IO[bytes]) -> None:
        self.study, self.spill, plan = study, spill, study.prepared.plan
        # Kept rows are no test if a network can know them by their subject, time or copies.
        independent = plan.scheme == "folds" and plan.n_units > 0.98 * len(plan.units)
        self.members = {
            at: replace(member, estimator=copy.deepcopy(member.estimator))
            for at, member in _renewable(study)
            if independent and _trains_on(member.estimator)
        }
        # The seed's own stream drew the sample, and would draw the same rows again.
        self.rng = np.random.default_rng(generator(random_state).integers(2**63))
        n_sampled = len(study.sample.y)
        self.test_share = min(0.1, min(_MOST_TEST_ROWS, n_sampled) / (n_rows - n_sampled))
        self.test: list[tuple[Array, Array]] = []

    def add(self, matrix: Array, y: Array, in_sample: Array) -> None:
        if self.members:
            kept = (self.rng.random(len(y)) < self.test_share) & ~in_sample
            self.test.append((matrix[kept], y[kept]))
            self.spill.write(np.column_stack([matrix, y])[~kept].astype(np.float64).tobytes())

    def improved(self, ensemble: Ensemble, summary: Summary) -> tuple[Ensemble, Summary]:
        """With the new networks, unless they make the model worse on the kept rows.

        They can gain so much that the sample's estimate no longer holds, so that test replaces it.
        """
        n_tested = sum(len(y) for _, y in self.test)
        if n_tested < min(1_000, len(self.study.sample.y) / 2) or not self._train():
            return ensemble, summary
        matrix, y = (np.concatenate(parts) for parts in zip(*self.test, strict=True))
        new = _with(ensemble, self.members)
        before, after = (ensemble.goal.score(y, one.answer(matrix)) for one in (ensemble, new))
        if not after.value <= _CHANCE * before.value:
            return ensemble, summary
        low, high = interval(after)
        return new, replace(
            summary,
            estimate=replace(summary.estimate, value=after.value, low=low, high=high),
            validation=f"Tested on {n_tested:,} rows outside the sample, which the networks never "
            "saw. The other figures describe the model of the sample.",
        )

    def _train(self) -> bool:
        """False if Ctrl-C or the time limit came first."""
        sample = self.study.sample
        width = sample.matrix.shape[1] + 1
        run_bytes = 8 * width * _ROWS_A_RUN
        starts = self.rng.permutation(np.arange(0, self.spill.tell(), run_bytes))
        steps = row_blocks(len(starts), _RUNS_A_STEP)
        for done, step in enumerate(steps):
            if self.study.search.stop.due(share_for_search=1.0):
                return False
            runs = [self._read(int(start), run_bytes) for start in starts[step]]
            rows = np.concatenate(runs).reshape(-1, width)
            for member in self.members.values():
                _add(member, rows[:, :-1], rows[:, -1].astype(sample.y.dtype))
                # The step falls evenly to nothing, which averages the noise of the batches away.
                left = len(steps) - done
                network = member.estimator
                network.learning_rate_init = network.descent_.rate * left / (left + 1)
        return True

    def _read(self, start: int, n_bytes: int) -> Array:
        self.spill.seek(start)
        return np.frombuffer(self.spill.read(n_bytes))


def _renewable(study: Study) -> list[tuple[int, Member]]:
    """The effects of levels hold the sample's targets, which a second pass would learn to copy."""
    return [(at, each) for at, each in enumerate(study.ensemble.members) if each.effects is None]


def _trains_on(estimator: object) -> bool:
    if not isinstance(estimator, MLPClassifier | MLPRegressor):
        return False
    return hasattr(estimator, "partial_fit") and not estimator.early_stopping


def _add(member: Member, matrix: Array, y: Array) -> None:
    if member.target is None:
        known = np.isin(y, member.present)
        if known.any():
            seen = member.see(matrix[known])
            member.estimator.partial_fit(seen, y[known], classes=member.present)
    elif len(y):
        member.estimator.partial_fit(member.see(matrix), member.target.transform(y))


def _with(ensemble: Ensemble, new: dict[int, Member]) -> Ensemble:
    members = [new.get(at, member) for at, member in enumerate(ensemble.members)]
    return replace(ensemble, members=members)
