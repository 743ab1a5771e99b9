"""Fits side by side give the answers of fits alone, and share the cores."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

import sevenfold as sf
from sevenfold.core.threads import thread_count

COLUMNS = list("abcd")


def test_several_fits_at_once(labelled):
    table = labelled(300)
    models = 2 * [
        sf.AutoClassifier(families=["lda", "forest"], effort="quick", random_state=0),
        sf.RandomForestClassifier(20, random_state=0),
        sf.LogisticRegression(),
    ]

    def answers(model):
        return clone(model).fit(table[COLUMNS], table.y).predict_proba(table[COLUMNS])

    alone, blas = list(map(answers, models)), threadpool_info()
    with warnings.catch_warnings(), ThreadPoolExecutor(len(models)) as callers:
        assert_array_equal(list(callers.map(answers, models)), alone)
    helpers = [thread for thread in threading.enumerate() if thread.name.startswith("sevenfold")]
    assert len(helpers) <= max(1, joblib.cpu_count() - 1)
    assert threadpool_info() == blas


def test_inside_a_parallel_grid_search(labelled):
    table = labelled(300)
    scoring = {"loss": "neg_log_loss", "threads": lambda *_: thread_count(None)}

    def search(n_jobs):
        forest, grid = sf.RandomForestClassifier(20, random_state=0), {"max_depth": [2, 6]}
        searcher = GridSearchCV(forest, grid, scoring=scoring, refit=False, cv=2, n_jobs=n_jobs)
        return searcher.fit(table[COLUMNS], table.y).cv_results_

    parallel = search(2)
    assert_array_equal(parallel["mean_test_loss"], search(1)["mean_test_loss"])
    assert 2 * parallel["mean_test_threads"].max() <= max(2, joblib.cpu_count())
