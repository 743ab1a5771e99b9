"""How good predicted ratings and lists are on ratings that the model has not seen."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from sevenfold.assess.intervals import interval
from sevenfold.assess.metrics import Score, mean_loss, root_mean_square
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator
from sevenfold.recommend.base import Recommender, best_items
from sevenfold.recommend.ratings import RatingMatrix, pair_frame

FEWEST_PAIRS = 10

_HELD_OUT_SHARE = 0.2
_MOST_USERS_LISTED = 2000


def ndcg(lists: Iterable[Sequence[Any]], relevant: Iterable[Collection[Any]], n: int = 10) -> Array:
    """For each user, the normalised discounted gain of their list's first `n` items.

    It is 1 if the list starts with all the relevant items that fit, and 0 if it has none.

    Examples
    --------
    >>> ndcg([["a", "b", "c"], ["a", "b", "c"]], [{"a"}, {"c"}]).tolist()
    [1.0, 0.5]
    """
    discounts = 1 / np.log2(np.arange(n) + 2)
    gains = []
    for items, wanted in zip(lists, relevant, strict=True):
        hits = [place for place, item in enumerate(items[:n]) if item in wanted]
        gains.append(discounts[hits].sum() / discounts[: len(wanted)].sum() if hits else 0.0)
    return np.array(gains)


def held_out_scores(
    model: Recommender,
    pairs: Any,
    ratings: Any = None,
    *,
    n: int = 10,
    random_state: Seed = 0,
    **fit_params: Any,
) -> dict[str, Any]:
    """Fit a copy of `model` on four fifths of the distinct pairs and score it on the rest.

    Returns
    -------
    dict
        `rmse` and `ndcg`, each with a `value`, the `low` and `high` end of its 95% interval, and
        the `baseline` of always predicting the mean or listing the most rated items; and the
        numbers of `ratings` and `users` tested. Every held-out item counts as relevant. Lists
        are tested on up to 2,000 users who are in both parts; if there are none, `ndcg` is None.
    """
    check_number("n", n, at_least=1, whole=True)
    everything, rng = RatingMatrix.learn(pair_frame(pairs), ratings), generator(random_state)
    users, items, values = everything.users.values, everything.items.values, everything.values
    if len(values) < FEWEST_PAIRS:
        raise InputError(f"A test needs at least {FEWEST_PAIRS} different pairs, not {len(values)}")
    rows = np.repeat(np.arange(len(users), dtype=np.int32), np.diff(everything.starts))
    tested = np.arange(len(values)) < round(_HELD_OUT_SHARE * len(values))
    rng.shuffle(tested)

    def pairs_of(chosen: Array) -> dict[str, Array]:
        return {"user": users[rows[chosen]], "item": items[everything.rated[chosen]]}

    fitted = clone(model).fit(pairs_of(~tested), values[~tested], **fit_params)
    errors = root_mean_square(fitted.predict(pairs_of(tested)) - values[tested])
    of_mean = root_mean_square(values[~tested].mean() - values[tested])
    units = np.unique(rows[tested], return_inverse=True)[1]

    in_both = np.intersect1d(rows[tested], rows[~tested])
    listed = rng.permutation(in_both)[:_MOST_USERS_LISTED]
    popularity = np.bincount(everything.rated[~tested], minlength=len(items)).astype(np.float64)
    wanted, popular = [], []
    for user in listed:
        own = everything.rated_by(user)
        hidden = tested[everything.starts[user] : everything.starts[user + 1]]
        wanted.append(set(items[own[hidden]].tolist()))
        popular.append(items[best_items(popularity, own[~hidden], n)].tolist())
    gains = ndcg((fitted.recommend(user, n) for user in users[listed]), wanted, n)
    ranking = None
    if len(listed):
        ranking = _figures(mean_loss(gains, ceiling=1), ndcg(popular, wanted, n).mean())
    rating = _figures(errors, of_mean.value, units)
    return {"rmse": rating, "ndcg": ranking, "ratings": len(units), "users": len(listed)}


def _figures(score: Score, baseline: float, units: Array | None = None) -> dict[str, float]:
    low, high = interval(score, units)
    return {"value": score.value, "low": low, "high": high, "baseline": float(baseline)}
