"""Predicted ratings and top-10 lists on MovieTweetings, beside Surprise and implicit.

FOLDER holds ratings.csv.gz. A fifth of the rows are tested; every tested rating counts as
relevant, and lists are scored for the users in both parts. Times are the best of five fits on
one core. Needs scikit-surprise and implicit.
"""

import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.printing import print_table
from benchmarks.race import OURS
from sevenfold import CollaborativeRecommender
from sevenfold.recommend import ndcg

PAIR = ["user", "item"]
TOP = 10


def split(folder):
    """The training rows, the test rows, and the tested items of each user who is in both."""
    table = pd.read_csv(Path(folder) / "ratings.csv.gz")
    rows = train_test_split(np.arange(len(table)), test_size=0.2, random_state=0)
    train, test = (table.iloc[part] for part in rows)
    return train, test, test[test.user.isin(train.user)].groupby("user").item.agg(set)


# Each entrant gives its fit, which alone is timed, and then its predictions and its lists.


def ours(train, test, users, **settings):
    model = CollaborativeRecommender(n_jobs=1, **settings)
    fit = partial(model.fit, train[PAIR], train.rating)
    fit()
    return fit, model.predict(test[PAIR]), [model.recommend(user, TOP) for user in users]


def surprise_svd(train, test, users):
    from surprise import SVD, Dataset, Reader

    reader = Reader(rating_scale=(train.rating.min(), train.rating.max()))
    trainset = Dataset.load_from_df(train[[*PAIR, "rating"]], reader).build_full_trainset()
    model = SVD(random_state=0).fit(trainset)
    predictions = [model.predict(*pair).est for pair in test[PAIR].to_numpy().tolist()]
    return partial(model.fit, trainset), predictions, None


def implicit_als(train, test, users):
    from implicit.als import AlternatingLeastSquares

    (rows, known_users), (columns, items) = (pd.factorize(train[name]) for name in PAIR)
    picks = csr_matrix((np.ones(len(train), np.float32), (rows, columns)))

    def fit():
        model = AlternatingLeastSquares(num_threads=1, use_gpu=False, random_state=0)
        model.fit(picks, show_progress=False)
        return model

    asked = known_users.get_indexer(users)
    return fit, None, items.to_numpy()[fit().recommend(asked, picks[asked], N=TOP)[0]]


def naive_rules(train, test, users):
    rated = train.groupby("user").item.agg(set)
    popular = train.item.value_counts().index[: TOP + rated.map(len).max()].tolist()
    lists = [[item for item in popular if item not in seen] for seen in rated[users]]
    return None, np.full(len(test), train.rating.mean()), lists


ENTRANTS = {
    f"{OURS}, default": ours,
    f"{OURS}, for ratings (`n_choice_factors=0`)": partial(ours, n_choice_factors=0),
    f"{OURS}, for lists (`n_factors=0`)": partial(ours, n_factors=0),
    "Surprise SVD, default": surprise_svd,
    "implicit ALS, default": implicit_als,
    "mean rating, most popular items": naive_rules,
}


def at_scale(n_ratings=10_000_000, n_users=200_000, n_items=30_000, rank=10, noise=0.8):
    """Simulated ratings with a long tail of users and items, fitted on all cores."""
    import resource  # not on Windows, where the tests still import this module

    rng, n_tested = np.random.default_rng(0), 100_000
    tastes, traits = (rng.normal(size=(rank, n)) / rank**0.25 for n in (n_users, n_items))
    users, items = (
        (n * rng.random(n_ratings + n_tested) ** power).astype(np.int64)
        for n, power in ((n_users, 1.5), (n_items, 3))
    )
    ratings = rng.normal(3.5, noise, len(users))
    for taste, trait in zip(tastes, traits, strict=True):
        ratings += taste[users] * trait[items]
    pairs = pd.DataFrame({"user": users, "item": items}, copy=False)
    start = time.perf_counter()
    model = CollaborativeRecommender().fit(pairs[n_tested:], ratings[n_tested:])
    seconds = time.perf_counter() - start
    error = root_mean_squared_error(ratings[:n_tested], model.predict(pairs[:n_tested]))
    kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "ratings": f"{n_ratings:,}",
        f"RMSE (noise: {noise})": f"{error:.3f}",
        "fit, s": f"{seconds:.1f}",
        "peak of the process, GB": f"{kibibytes * 1024 / 1e9:.2f}",
    }


def main(folder):
    train, test, wanted = split(folder)

    def measure(name, entrant):
        fit, predictions, lists = entrant(train, test, wanted.index)
        row = {"tool": name, "RMSE": "", "nDCG@10": "", "fit, s": ""}
        if predictions is not None:
            row["RMSE"] = f"{root_mean_squared_error(test.rating, predictions):.4f}"
        if lists is not None:
            row["nDCG@10"] = f"{ndcg(lists, wanted, TOP).mean():.4f}"
        if fit:
            row["fit, s"] = f"{min(timeit.repeat(fit, number=1, repeat=5)):.3f}"
        return row

    print("### MovieTweetings 100K\n")
    with threadpool_limits(1):
        print_table(measure(*entry) for entry in ENTRANTS.items())
    print("### Simulated ratings\n")
    print_table([at_scale()])
