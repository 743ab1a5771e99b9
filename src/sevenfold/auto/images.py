"""The main job on images: a pretrained model turns each into a row of a table."""

import os
from dataclasses import replace
from hashlib import sha256
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from sevenfold.assess.estimate import Estimate
from sevenfold.auto.checks.target import read_target
from sevenfold.auto.estimators import AutoClassifier
from sevenfold.auto.findings import Evaluation, Summary
from sevenfold.auto.search import Progress
from sevenfold.core.state import require
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.core.wording import counted, probability_columns
from sevenfold.deep.backbone import DEFAULT_MODEL, Backbone
from sevenfold.deep.pictures import Pictures
from sevenfold.tables import find_column

FILE_COLUMN = "file"

_FEATURE, _ORIGINAL = "feature_", "original"
_THUMBNAIL_SIDE = 32
_LIKENESS_OF_COPIES = 0.995
_MOST_VERSIONS = 10
_IMAGES_AT_ONCE = 256


class AutoImageClassifier(ClassifierMixin, BaseEstimator):
    """`AutoClassifier` on the features of a frozen pretrained model, as `sevenfold fit FOLDER`.

    It takes images as `deep.TransferClassifier` does, or a frame with their paths in `file`.

    Parameters
    ----------
    model : str or path-like, default="facebook/dinov2-small"
        A name on the Hugging Face Hub, or a folder written by `save_pretrained`.
    classifier : AutoClassifier, default=None
        The settings of the search. Those that name columns are not used.
    image_size, device, n_jobs
        As in `deep.TransferClassifier`.

    Attributes
    ----------
    classifier_ : AutoClassifier
    backbone_ : Backbone
        The pretrained model with all its weights, so that predicting fetches nothing.
    classes_, estimate_, summary_
        Those of `classifier_`.
    """

    transient = ("device",)  # a model from a GPU must answer on a machine without one

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        classifier: AutoClassifier | None = None,
        image_size: int | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = os.fspath(model) if isinstance(model, os.PathLike) else model  # to be saved
        self.classifier = classifier
        self.image_size = image_size
        self.device = device
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, progress: Progress | None = None) -> Self:
        """Train and estimate the loss, with the copies of an image in one fold."""
        tell = progress or (lambda done, total, step: None)
        pictures = _pictures(X)
        # Bad labels and unreadable files come to light before the long work.
        codes = read_target(y, "classification", pd.DataFrame(index=range(len(pictures)))).values
        originals = find_originals(pictures, codes, tell)
        tell(0, len(pictures), "Loading the pretrained model")
        backbone = Backbone.fetch(self.model, self.image_size)
        table = self._table(backbone, pictures, tell)
        n_copies = len(originals) - len(np.unique(originals))
        classifier = clone(self.classifier or AutoClassifier()).set_params(
            ignore=(),
            keep=list(table.columns),  # a feature that tells the classes apart is no leak
            group=_ORIGINAL if n_copies else None,
            time=None,
            lags=None,
            n_jobs=self.n_jobs,
        )
        classifier.fit(table.assign(**{_ORIGINAL: originals}) if n_copies else table, y, progress)
        classifier.summary_ = _about_images(classifier.summary_, n_copies)
        self.value_range_, self.backbone_ = pictures.value_range, backbone
        self.classifier_ = classifier
        return self

    @property
    def classes_(self) -> Array:
        return self.classifier_.classes_

    @property
    def summary_(self) -> Summary:
        return self.classifier_.summary_

    @property
    def estimate_(self) -> Estimate:
        return self.summary_.estimate

    def transform(self, X: Any) -> pd.DataFrame:
        """The table that `classifier_` takes."""
        check_is_fitted(self)
        self.classifier_.n_jobs = self.n_jobs
        return self._table(self.backbone_, _pictures(X, self.value_range_))

    def predict(self, X: Any) -> Array:
        """The class that best serves the metric or the costs."""
        table = self.transform(X)
        return self.classifier_.predict(table)

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, a column for each of `classes_`."""
        table = self.transform(X)
        return self.classifier_.predict_proba(table)

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """Test on labelled images that the model has not seen."""
        table = self.transform(X)
        return self.classifier_.evaluate(table, y)

    def answer_columns(self, rows: pd.DataFrame) -> dict[str, Array]:
        """What `sevenfold predict` adds to rows that name image files."""
        table = self.transform(rows)
        prediction, probabilities, *_ = self.classifier_.answer(table)
        return {"prediction": prediction} | probability_columns(self.classes_, probabilities)

    def describe(self) -> dict[str, str]:
        """What `sevenfold show` says beside the summary."""
        name, side = self.backbone_.name, self.backbone_.side
        return {"Columns": f"the features that {name} finds in images at {side} x {side} pixels"}

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        require(isinstance(self.backbone_, Backbone), "the pretrained model")
        require(isinstance(self.classifier_, AutoClassifier), "the classifier")

    def _table(
        self, backbone: Backbone, pictures: Pictures, tell: Progress | None = None
    ) -> pd.DataFrame:
        def progress(done: int) -> None:
            if tell:
                tell(done, len(pictures), "Finding the images' features")

        features = backbone.features(pictures, self.device, self.n_jobs, progress)
        return pd.DataFrame(features.astype(np.float64)).add_prefix(_FEATURE)


def find_originals(pictures: Pictures, codes: Array, tell: Progress) -> Array:
    """A number for each picture that its copies share, also if resized or compressed again."""
    n_pictures = len(pictures)
    outlines = np.empty((n_pictures, _THUMBNAIL_SIDE**2), np.float32)
    first_equal = np.empty(n_pictures, np.int64)
    first_of_digest: dict[bytes, int] = {}
    for block in row_blocks(n_pictures, _IMAGES_AT_ONCE):
        tell(block.start, n_pictures, "Reading the images")
        thumbnails = pictures.squares(np.arange(block.start, block.stop), _THUMBNAIL_SIDE)
        outlines[block] = thumbnails.mean(axis=1).reshape(len(thumbnails), -1)
        for at, thumbnail in enumerate(thumbnails, block.start):
            first_equal[at] = first_of_digest.setdefault(sha256(thumbnail.data).digest(), at)
    outlines -= outlines.mean(axis=1, keepdims=True)
    outlines /= np.linalg.norm(outlines, axis=1, keepdims=True) + 1e-3  # blank is like nothing
    first_alike = first_equal.copy()
    for block in row_blocks(n_pictures, _IMAGES_AT_ONCE):
        alike = outlines[block] @ outlines[: block.stop].T > _LIKENESS_OF_COPIES
        first_alike[block] = np.where(alike.any(axis=1), alike.argmax(axis=1), first_equal[block])
    links = np.ones(n_pictures), (np.arange(n_pictures), first_alike)
    groups = connected_components(coo_array(links, (n_pictures,) * 2), directed=False)[1]
    # Many versions of one look, or most of a class, are what a fixed camera gives: not copies.
    distinct = first_equal == np.arange(n_pictures)
    versions = np.bincount(groups, distinct)[groups]
    classes = pd.factorize(codes, use_na_sentinel=False)[0]
    too_many = versions > np.minimum(_MOST_VERSIONS, np.bincount(classes, distinct)[classes] / 2)
    a_look = np.bincount(groups, too_many)[groups] > 0
    return pd.factorize(np.where(a_look, n_pictures + first_equal, groups))[0]


def _pictures(X: Any, value_range: tuple[float, float] | None = None) -> Pictures:
    if isinstance(X, pd.DataFrame):
        X = X[find_column(X, FILE_COLUMN)]
    return Pictures(X, value_range)


def _about_images(summary: Summary, n_copies: int) -> Summary:
    """Without remarks on columns that the user never sees."""
    warnings, notes = (
        [line for line in lines if f"'{_FEATURE}" not in line and repr(_ORIGINAL) not in line]
        for lines in (summary.warnings, summary.notes)
    )
    if n_copies:
        notes.insert(
            0,
            f"Found {counted(n_copies, 'duplicate image')}. Copies stay in one fold, so the "
            f"estimate rests on {summary.rows_used - n_copies:,} different images.",
        )
    columns = [column for column in summary.columns if column.name != _ORIGINAL]
    return replace(summary, columns=columns, plan_column=None, warnings=warnings, notes=notes)
