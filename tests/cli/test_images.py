"""`fit`, `predict` and `evaluate` on folders of images."""

import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

import sevenfold
from sevenfold.auto.images import find_originals
from sevenfold.deep.pictures import Pictures
from tests.deep.material import save_tiny_model, stripes


def write_images(folder, images, labels):
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / label / f"{index:02}.png")
    return folder


@pytest.fixture(scope="module")
def fit(command, tmp_path_factory):
    pretrained = save_tiny_model(tmp_path_factory.mktemp("tiny"))
    quick = "--pretrained", pretrained, "--effort", "quick"
    return lambda *arguments, family="linear": command(
        "fit", *quick, "--family", family, *arguments
    )


@pytest.fixture
def photos(tmp_path):
    return write_images(tmp_path / "photos", *stripes(40, np.random.default_rng(0)))


def test_fit_predict_evaluate_and_show(command, fit, photos, tmp_path):
    (photos / "down" / "notes.txt").write_text("not an image")
    (photos / "down" / "._00.png").write_text("left by a file manager")
    (photos / "down" / "circle").symlink_to(photos)
    (photos / "down" / "Thumbs.db").write_text("left by another")
    odd_exif = b"Exif\0\0II*\0\x08\0\0\0\x05\0"
    Image.open(photos / "down" / "01.png").save(photos / "down" / "01.png", exif=odd_exif)
    outcome = fit("photos").succeeded()
    printed = outcome.out
    assert "EXIF" not in outcome.err
    assert "Left out 1 file of no known image type: notes.txt." in printed
    results = tmp_path / "photos-sevenfold"
    model = sevenfold.load(results / "model.sevenfold")
    assert model.estimate_.value < 0.1
    assert (model.summary_.rows_used, model.summary_.warnings) == (40, [])
    assert (results / "report.html").read_text().count("<img ") == 10

    new = write_images(tmp_path / "new", *stripes(10, np.random.default_rng(1)))
    answers = command("predict", results, "new").table()
    assert list(answers) == ["file", "prediction", "probability_across", "probability_down"]
    assert answers.prediction.tolist() == ["across"] * 5 + ["down"] * 5
    assert model.predict(answers.file).tolist() == answers.prediction.tolist()
    assert command("predict", results, new / "down/01.png").table().prediction.tolist() == ["down"]
    answers[["file"]].to_csv("list.csv", index=False)
    pd.testing.assert_frame_equal(command("predict", results, "list.csv").table(), answers)
    tested = command("evaluate", results, new, "--json").json()
    assert (tested["rows_used"], tested["estimate"]["value"]) == (10, 0)
    assert "16 x 16 pixels" in command("show", results).succeeded().out


def test_copies_stay_in_one_fold_so_noise_is_not_learnt(fit, tmp_path):
    rng = np.random.default_rng(0)
    folder = write_images(tmp_path / "noise", stripes(40, rng)[0], rng.choice(["a", "b"], 40))
    for file in list(folder.glob("*/*.png")):
        shutil.copy(file, file.with_stem(f"{file.stem} again"))
        Image.open(file).save(file.with_suffix(".jpg"), quality=95)
    result = fit(folder, "--json", family="neighbors").json()
    assert "Found 80 duplicate images" in " ".join(result["notes"])
    assert not result["beats_baseline"]
    folds = pd.read_csv("noise-sevenfold/out_of_fold.csv")
    assert folds.groupby(folds.file.str.extract(r"/(\d\d)[ .]")[0]).fold.nunique().max() == 1


def test_a_smaller_version_is_a_copy_but_a_class_with_one_look_is_not():
    rng = np.random.default_rng(0)
    scenes = [Image.fromarray(each) for each in load_sample_images().images]
    parts = [scene.crop((left, 0, left + 300, 400)) for scene in scenes for left in (0, 150, 300)]
    fixed = np.linspace(20, 230, 32) + rng.normal(size=(6, 32, 32))
    pictures = [*parts, parts[0].resize((90, 120)), *map(Image.fromarray, fixed.astype(np.uint8))]
    found = find_originals(Pictures(pictures), np.arange(13) > 6, lambda *progress: None)
    assert found.tolist() == [0, 1, 2, 3, 4, 5, 0, 6, 7, 8, 9, 10, 11]


def test_bad_folders_and_options_get_one_line(command, fit, photos, results, tmp_path):
    assert "subfolder of images for each class" in fit(photos / "down").refusal()
    assert "--lags is for tables" in fit(photos, "--lags", 2).refusal()
    assert "no such folder" in command("fit", photos, "--pretrained", "./absent").refusal()
    assert "not fitted on a folder" in command("predict", results, photos).refusal()
    shutil.copytree(photos, tmp_path / "set" / "train")
    assert "holds train rather than classes" in fit("set").refusal()
    (tmp_path / "empty").mkdir()
    assert "no images" in fit("empty").refusal()
    victim = photos / "down" / "01.png"
    for content in victim.read_bytes()[:150], b"<html>":
        victim.write_bytes(content)
        assert f"Cannot read the image {victim}" in fit(photos).refusal()
    (photos / "down" / "empty.JPG").touch()
    assert f"nor 1 more: {photos / 'down' / 'empty.JPG'}" in fit(photos).refusal()
    assert not list(tmp_path.glob("*-sevenfold"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_in_another_encoding_is_refused_before_the_work(fit, photos):
    (photos / "down" / "01.png").rename(photos / "down" / os.fsdecode("café.png".encode("cp1252")))
    assert "is not in UTF-8" in fit(photos).refusal()
