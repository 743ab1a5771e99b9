"""Pretrained models, and the pictures that they are shown."""

import json
import shutil
from dataclasses import replace

import huggingface_hub.constants
import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from sklearn.datasets import load_sample_images

import sevenfold
from sevenfold.core.errors import InputError
from sevenfold.deep import TransferClassifier
from sevenfold.deep.backbone import Backbone
from sevenfold.deep.pictures import Pictures
from sevenfold.deep.pretrained import KINDS
from tests.deep.material import stripes

_TRANSFORMER = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 8}
_STAGES = {"hidden_sizes": [8, 8], "depths": [1, 1], "num_stages": 2}
_SWIN = {"embed_dim": 8, "depths": [1], "num_heads": [2], "window_size": 2}
SMALL = {
    "convnext": _STAGES,
    "convnextv2": _STAGES,
    "mobilenet_v2": {"depth_multiplier": 0.1, "finegrained_output": False},
    "regnet": _STAGES | {"groups_width": 8},
    "resnet": _STAGES,
    "swin": _SWIN,
    "swinv2": _SWIN,
}


@pytest.mark.parametrize("kind", KINDS)
def test_features_are_what_the_head_of_the_checkpoint_saw(kind, tmp_path, rng):
    config = transformers.AutoConfig.for_model(kind, image_size=32, **SMALL.get(kind, _TRANSFORMER))
    config.architectures = []
    original = transformers.AutoModelForImageClassification.from_config(config).eval()
    original.save_pretrained(tmp_path)
    backbone, pictures = Backbone.fetch(tmp_path, None), Pictures(rng.random((2, 3, 32, 32)))
    features, seen = backbone.features(pictures, "cpu", 1), []
    original.classifier.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    with torch.no_grad():
        original(torch.from_numpy(backbone.pixels(pictures, np.arange(2))))
    expected = seen[0].flatten(1)[:, : features.shape[1]]
    np.testing.assert_allclose(features, expected, atol=1e-4 * expected.abs().max().item())


def test_fine_tuning_moves_the_pretrained_weights_and_freezing_does_not(tiny_model, rng):
    (X, y), new = stripes(60, rng), stripes(40, rng)
    frozen = TransferClassifier(tiny_model, random_state=0).fit(X, y)
    tuned = TransferClassifier(tiny_model, fine_tune=True, learning_rate=1e-3, random_state=0)
    assert min(frozen.score(*new), tuned.fit(X, y).score(*new)) > 0.9
    start = Backbone.fetch(tiny_model, None).weights
    np.testing.assert_equal(frozen.backbone_.weights, start)
    moved = {name for name in start if (tuned.backbone_.weights[name] != start[name]).any()}
    assert moved
    assert not any("running" in name for name in moved)


def test_a_saved_model_needs_nothing_else_and_obeys_no_foreign_setting(tiny_model, tmp_path, rng):
    X, y = stripes(12, rng)
    model = TransferClassifier(shutil.copytree(tiny_model, tmp_path / "source")).fit(X, y)
    expected, backbone = model.predict_proba(X), model.backbone_
    shutil.rmtree(tmp_path / "source")
    foreign = {"attn_implementation": "absent", "quantization_config": {"quant_method": "gptq"}}
    model.backbone_ = replace(backbone, settings=backbone.settings | foreign)
    sevenfold.save(model, tmp_path / "model")
    np.testing.assert_array_equal(sevenfold.load(tmp_path / "model").predict_proba(X), expected)
    model.backbone_ = replace(backbone, kind="bert")
    with pytest.raises(InputError, match="type of the pretrained model"):
        model.predict(X)


def test_a_model_that_cannot_be_had_gets_one_line(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    config = json.loads((tiny_model / "config.json").read_text())
    for name, change in {"text": {"model_type": "bert"}, "deeper": {"depths": [2]}}.items():
        folder = shutil.copytree(tiny_model, tmp_path / name)
        (folder / "config.json").write_text(json.dumps(config | change))
    for source, cause in {
        "nobody/nothing": "check its name and the connection",
        tmp_path / "absent": "no such folder",
        tmp_path: "no config.json",
        tmp_path / "text": "its type is bert",
        tmp_path / "deeper": "weights lack",
    }.items():
        with pytest.raises(InputError, match=f"^Cannot load the pretrained model .*{cause}.*$"):
            Backbone.fetch(source, None)


def test_dinov2_by_name_matches_patches_of_the_same_photograph():
    photographs = load_sample_images().images
    corners = [(120, 150), (160, 230), (180, 180)]
    patches = [each[top:, left:][:150, :150] for top, left in corners for each in photographs]
    try:
        backbone = Backbone.fetch("facebook/dinov2-small", 56)
    except InputError as error:
        if "connection" not in str(error):
            raise
        pytest.skip(str(error))
    features = backbone.features(Pictures(np.array(patches)), None, None)
    assert features.shape == (6, 384)
    assert ((features[4:] @ features[:4].T).argmax(axis=1) % 2).tolist() == [0, 1]


def test_a_picture_is_the_same_in_every_form(tmp_path, rng):
    grey = rng.integers(256, size=(6, 6), dtype=np.uint8)
    image, exif = Image.fromarray(grey), Image.Exif()
    exif[0x0112] = 6  # the camera was on its side
    image.rotate(90).save(tmp_path / "turned.png", exif=exif)
    image.convert("P").save(tmp_path / "palette.gif")
    Image.fromarray(grey * np.uint16(257)).save(tmp_path / "sixteen_bits.png")
    ink = Image.new("RGBA", (6, 6), "black")
    ink.putalpha(Image.fromarray(255 - grey))
    files = [image, ink, *tmp_path.iterdir()]
    arrays = [grey[None], grey[None] / 255, np.dstack([grey] * 3)[None], [grey.astype(int)]]
    arrays.append([grey, np.dstack([grey] * 3)])
    for pictures in map(Pictures, [files, *arrays]):
        squares = pictures.squares(np.arange(len(pictures)), 6)
        np.testing.assert_allclose(squares, np.broadcast_to(grey / 255, squares.shape), atol=0.01)
