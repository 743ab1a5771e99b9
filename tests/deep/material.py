"""Small models and data. `python -m tests.deep.material` writes any missing golden files."""

import json
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers

from sevenfold import AutoClassifier, deep
from sevenfold.auto import AutoImageClassifier
from tests.golden.write import CURRENT

NAMES = [*deep.__all__, "AutoImageClassifier"]


def save_tiny_model(folder):
    config = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[12], depths=[1], layer_type="basic"
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.ResNetModel(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": {"shortest_edge": 16}}))
    return folder


def stripes(n_images, rng, side=16):
    """Noisy stripes that run across or down, as bytes."""
    labels = np.resize(["across", "down"], n_images)
    waves = np.sin(1.2 * np.arange(side) + rng.uniform(0, 7, (n_images, 1, 1))) * np.ones((side, 1))
    waves[::2] = waves[::2].transpose(0, 2, 1)
    return (128 + 80 * waves + rng.uniform(-45, 45, waves.shape)).astype(np.uint8), labels


def fitted(name, pretrained):
    """The estimator after a little training, and inputs that it has not seen."""
    images, labels = stripes(26, np.random.default_rng(0), side=8)
    brief = {"epochs": 2, "random_state": 0}
    model = {
        "AutoImageClassifier": lambda: AutoImageClassifier(
            pretrained, classifier=AutoClassifier(families="linear", effort="quick")
        ),
        "ConvNetClassifier": lambda: deep.ConvNetClassifier((4, 4), **brief),
        "GAN": lambda: deep.GAN(4, width=2, **brief),
        "RecurrentClassifier": lambda: deep.RecurrentClassifier(4, **brief),
        "RecurrentRegressor": lambda: deep.RecurrentRegressor(4, cell="gru", **brief),
        "TransferClassifier": lambda: deep.TransferClassifier(pretrained, fine_tune=True, **brief),
    }[name]()
    y = images.mean(axis=(1, 2)) if name == "RecurrentRegressor" else labels
    return model.fit(images[2:], y[2:]), images[:2]


def answers(model, X):
    """By method; a GAN is asked for two samples."""
    methods = [name for name in ("predict", "predict_proba", "sample") if hasattr(model, name)]
    return {name: getattr(model, name)(2 if name == "sample" else X) for name in methods}


def write_golden_files():
    import sevenfold

    with tempfile.TemporaryDirectory() as folder:
        pretrained = save_tiny_model(Path(folder))
        for name in NAMES:
            if not (path := CURRENT / f"{name}.sevenfold").exists():
                model, X = fitted(name, pretrained)
                if hasattr(model, "model"):
                    model.model = "tiny"
                if name == "GAN":  # a sampled byte may round either way on another processor
                    model.fit(np.random.default_rng(0).random((16, 8, 8)))
                expected = {key: value.tolist() for key, value in answers(model, X).items()}
                record = {"X": X.tolist(), "answers": expected}
                if name == "GAN":  # it answers no inputs
                    record = {"X": 2, "answers": {}, "samples": expected["sample"]}
                path.with_suffix(".json").write_text(json.dumps(record))
                sevenfold.save(model, path)


if __name__ == "__main__":
    write_golden_files()
