"""The report of the main job on images."""

import base64
import io
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sevenfold.auto.findings import Diagnostics
from sevenfold.auto.images import AutoImageClassifier
from sevenfold.core.types import Array
from sevenfold.deep.pictures import Pictures
from sevenfold.report import wording
from sevenfold.report.curves import plot_learning_curve
from sevenfold.report.figures import chart
from sevenfold.report.page import render
from sevenfold.report.study import classification_mistakes

_WORST_IMAGES = 10
_SIDE = 72


def images_report(
    model: AutoImageClassifier, diagnostics: Diagnostics, files: Array, folder: Path
) -> str:
    """The page for a model fitted to these files from `folder`."""
    held_out, learning = diagnostics.out_of_fold, diagnostics.learning
    answers = wording.spelled_answers(held_out.prediction, model.classes_)
    worst = [
        {
            "picture": _thumbnail(files[held_out.rows[at]]),
            "file": Path(files[held_out.rows[at]]).relative_to(folder),
            "truth": held_out.truth[at],
            "answer": answers[at],
            "probability": 1 - held_out.miss[at],
        }
        for at in np.argsort(-held_out.miss, kind="stable")[:_WORST_IMAGES]
    ]
    return render(
        "images.html",
        summary=model.summary_,
        backbone=model.backbone_,
        source=folder.resolve().name,
        diagnostics=diagnostics,
        measure=wording.MEASURES[model.summary_.metric],
        wording=wording,
        worst=worst,
        learning=learning and chart(partial(plot_learning_curve, learning), "Loss against images"),
        **classification_mistakes(replace(held_out, prediction=answers), model.classes_),
    )


def _thumbnail(file: str) -> str:
    from PIL import Image

    (square,) = Pictures([file]).squares(np.arange(1), _SIDE)
    content = io.BytesIO()
    Image.fromarray((255 * np.moveaxis(square, 0, 2)).astype(np.uint8)).save(content, "PNG")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
