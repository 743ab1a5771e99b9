"""Experiments on the chosen model: shuffle a column, or train on fewer rows."""

from dataclasses import replace

import numpy as np

from sevenfold.assess.intervals import independent_units, interval
from sevenfold.assess.learning import LearningCurve
from sevenfold.assess.metrics import log_losses
from sevenfold.auto import relevance
from sevenfold.auto.ensemble import Ensemble
from sevenfold.auto.goal import Answers
from sevenfold.auto.members import Member
from sevenfold.auto.study import Study
from sevenfold.core.folds import Split
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array

_ROWS_TO_TEST = 1_500
_ROWS_TO_SHUFFLE = 500
_MOST_COLUMNS = 60
_CELLS_AT_ONCE = 2_000_000
_LONG = 20_000
_SHARES_OF_ROWS = (1 / 8, 1 / 4, 1 / 2)
_SHARES_OF_A_LONG_TABLE = (1 / 64, 1 / 16, 1 / 4)
_FEWEST_TRAINING_ROWS = 12


class Probe:
    """Refits the chosen members on the latest folds, as many as give enough test rows."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.rng = np.random.default_rng(0)
        schedule = study.ledger.schedule
        rows_a_fold = len(schedule.rows) / len(schedule.tested)
        folds = schedule.tested[-max(1, round(_ROWS_TO_TEST / rows_a_fold)) :]
        self.splits = [schedule.split((fold,)) for fold in folds]

    def importance(self) -> dict[str, float]:
        """The rise in the held-out loss when a column is shuffled, largest first."""
        sample, prepared = self.study.sample, self.study.prepared
        columns, source = self._likely_columns(), prepared.layout.feature_column
        repeats = max(1, _ROWS_TO_SHUFFLE // len(sample.y))
        # The effects of many levels would fade on a sample of the rows.
        has_effects = any(member.effects for member in self.study.ensemble.members)
        most_seen = None if has_effects else _LONG

        def losses_of(split: Split) -> Array:
            rng = np.random.default_rng(split.test[0])
            model = self._refit(rng.permutation(split.train)[:most_seen], most_fitted=_LONG)
            rows = rng.permutation(split.test)[: _ROWS_TO_SHUFFLE // len(self.splits)]
            rows = np.tile(rows, repeats)
            intact, donors = sample.matrix[rows], sample.matrix[rng.choice(split.train, len(rows))]
            shuffled = np.append(-1, columns)[:, None, None]  # -1 leaves all columns intact
            batches = row_blocks(len(shuffled), _CELLS_AT_ONCE // intact.size + 1)
            copies = (np.where(source == shuffled[batch], donors, intact) for batch in batches)
            answers = Answers.joined([model.answer(np.concatenate(each)) for each in copies])
            truth = np.tile(prepared.y[rows], len(shuffled))
            if answers.probabilities is None:
                return ((answers.values - truth) ** 2).reshape(len(shuffled), -1)
            return log_losses(truth, answers.probabilities).reshape(len(shuffled), -1)

        losses = np.hstack(map_threads(losses_of, self.splits, None)).mean(axis=1)
        losses = np.sqrt(losses) if prepared.classes is None else losses
        rises, names = losses[1:] - losses[0], prepared.source_names
        return {names[columns[at]]: float(rises[at]) for at in np.argsort(-rises, kind="stable")}

    def learning_curve(self) -> LearningCurve | None:
        """The loss at a few sizes, moved as a whole so that it ends at the honest estimate."""
        study, goal = self.study, self.study.ensemble.goal
        n_rows = round(np.mean([len(split.train) for split in self.splits]))
        fewest = max(_FEWEST_TRAINING_ROWS, 3 * study.sample.n_outputs)
        wanted = _SHARES_OF_ROWS if n_rows < _LONG else _SHARES_OF_A_LONG_TABLE
        shares = [share for share in wanted if share * n_rows >= fewest]
        if len(shares) < 2:
            return None
        tested = np.concatenate([split.test for split in self.splits])
        truth = study.sample.y[tested]
        ordered = [Split(self._in_order_of_use(train), test) for train, test in self.splits]
        try:
            answers = [self._answers_from(share, ordered) for share in shares]
        except ValueError:  # a member cannot be fitted to so few rows
            return None
        recipe, places = study.ensemble.recipe, study.ledger.schedule.rows.searchsorted(tested)
        answers.append(recipe.answer(study.ledger.outputs[recipe.members][..., places], goal))
        scores = [goal.score(truth, each) for each in answers]
        units = independent_units(study.prepared.plan.subset(tested))
        honest = goal.score(study.truth[study.judged], study.honest).value
        shift = study.to_all_rows * honest - scores[-1].value
        lines = np.array([(score.value, *interval(score, units)) for score in scores]) + shift
        sizes = np.round(np.array([*shares, 1]) * n_rows).astype(np.int64)
        losses, low, high = lines.T.clip(min=0)
        return LearningCurve(sizes, losses, low, high, goal.metric, len(study.sample.y))

    def _refit(self, rows: Array, most_fitted: int | None = None) -> Ensemble:
        sample, members = self.study.sample.take(np.sort(rows)), []
        for family, variant in self.study.chosen():
            most_rows = min(filter(None, (family.most_rows, most_fitted)), default=None)
            members.append(Member.fit(replace(family, most_rows=most_rows), variant, sample))
        return replace(self.study.ensemble, members=members)

    def _answers_from(self, share: float, splits: list[Split]) -> Answers:
        def answer(split: Split) -> Answers:
            model = self._refit(split.train[: round(share * len(split.train))])
            return replace(model, last_value=None).answer(self.study.sample.matrix[split.test])

        return Answers.joined(map_threads(answer, splits, None))

    def _in_order_of_use(self, train: Array) -> Array:
        """Training rows such that each first part is a fair smaller table: whole units."""
        plan = self.study.prepared.plan
        units = np.unique(plan.units[train], return_inverse=True)[1]
        rank = -units if plan.scheme == "time" else self.rng.permutation(units.max() + 1)[units]
        return train[np.argsort(rank, kind="stable")]

    def _likely_columns(self) -> Array:
        """All columns; of a wide table, those most correlated with the target."""
        source = self.study.prepared.layout.feature_column
        if len(np.unique(source)) <= _MOST_COLUMNS:
            return np.unique(source)
        strength = np.zeros(source.max() + 1)
        np.maximum.at(strength, source, relevance.strengths(self.study.sample))
        return np.argsort(-strength, kind="stable")[:_MOST_COLUMNS]
