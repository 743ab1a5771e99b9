import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from safetensors import safe_open
from sklearn.naive_bayes import GaussianNB

import sevenfold
from sevenfold.core.errors import InputError
from sevenfold.store import model_file
from sevenfold.store.classes import PACKAGES, records_of
from sevenfold.store.model_file import assemble, from_bytes, take_apart, to_bytes
from tests.catalogue import NAMES, fitted
from tests.support import blobs


@pytest.fixture(scope="module")
def content():
    return bytes(to_bytes(fitted("DecisionTreeClassifier")[0]))


def holding(value):
    model = sevenfold.NearestCentroid().fit(*blobs(12))
    model.extra_ = value
    return model


def round_trip(value):
    return from_bytes(bytes(to_bytes(holding(value)))).extra_


plain_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.integers() | st.text() | st.tuples(st.text()), inner)
    ),
    max_leaves=8,
)


@given(plain_values)
def test_plain_values_keep_value_and_type(value):
    assert repr(round_trip(value)) == repr(value)


@settings(max_examples=100)
@given(
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.array_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_of_any_type_shape_and_layout_come_back(array):
    for view in (array, array.T, array[::-2] if array.ndim else array):
        loaded = round_trip(view)
        assert loaded.shape == view.shape
        assert loaded.dtype.newbyteorder("=") == view.dtype.newbyteorder("=")
        assert loaded.astype(view.dtype).tobytes() == view.tobytes()
        assert loaded.flags.writeable


@pytest.mark.parametrize(
    "value",
    [
        np.float32(0.1),
        np.float64("inf"),
        np.uint64(2**64 - 1),
        np.bool_(True),
        np.datetime64("2020-02-29"),
        np.array([["a", None], [1, 2.5]], object),
        {"only"},
        range(1, 9, 2),
    ],
    ids=repr,
)
def test_other_values_come_back(value):
    assert repr(round_trip(value)) == repr(value)


def test_a_shared_array_is_stored_once():
    shared = np.arange(10_000.0)
    assert len(to_bytes(holding([shared] * 5))) < 1.1 * shared.nbytes


def test_a_generator_is_saved_as_a_seed_and_is_not_advanced():
    generator = np.random.RandomState(0)
    assert isinstance(round_trip(generator), int)
    assert generator.rand() == np.random.RandomState(0).rand()


def test_transient_attributes_are_left_out(monkeypatch):
    monkeypatch.setattr(sevenfold.NearestCentroid, "transient", ("extra_",), raising=False)
    assert not hasattr(from_bytes(bytes(to_bytes(holding(object())))), "extra_")


def test_the_file_is_plain_safetensors_and_equal_for_equal_models(tmp_path, content):
    sevenfold.save(fitted("DecisionTreeClassifier")[0], tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == content
    with safe_open(tmp_path / "model", "np") as file:
        header = json.loads(file.metadata()["sevenfold"])
    assert header["format_version"] == 1
    assert header["model"]["class"] == "DecisionTreeClassifier"


def test_a_foreign_member_is_named_and_the_earlier_file_stays(tmp_path):
    (tmp_path / "model").write_text("earlier")
    with pytest.raises(InputError, match=r"DecisionRule\.estimator.*GaussianNB from sklearn"):
        sevenfold.save(sevenfold.DecisionRule(GaussianNB()), tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_subclass_is_not_passed_off_as_ours():
    class NearestCentroid(sevenfold.NearestCentroid):
        pass

    with pytest.raises(InputError, match="Cannot save this model"):
        to_bytes(NearestCentroid())


def test_no_two_storable_classes_share_a_name():
    records = {record for package in PACKAGES for record in records_of(package)}
    classes = records | {getattr(sevenfold, name) for name in NAMES}
    assert [name for name, n in Counter(kind.__name__ for kind in classes).items() if n > 1] == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: b"", "not a sevenfold model"),
        (lambda content: b"a,b\n1,2\n", "not a sevenfold model"),
        (lambda content: content[:-1], "cut short or altered"),
        (lambda content: content + b"\0", "cut short or altered"),
    ],
)
def test_a_bad_file_gets_one_line_with_its_name(tmp_path, content, change, cause):
    (tmp_path / "bad").write_bytes(change(content))
    with pytest.raises(InputError, match=rf"\ACannot open the model \S*bad: .*{cause}.*\Z"):
        sevenfold.load(tmp_path / "bad")


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(model_file, "FORMAT_VERSION", 2)
        newer = bytes(to_bytes(sevenfold.NearestCentroid()))
    with pytest.raises(InputError, match=r"newer format 2.*upgrade"):
        from_bytes(newer)


def test_a_change_of_any_byte_is_refused(content):
    for position in range(len(content)):
        altered = bytearray(content)
        altered[position] ^= 1 << position % 8
        with pytest.raises(InputError):
            from_bytes(bytes(altered))


@pytest.mark.parametrize("name", ["Popen", "os.system", "save", "theory"])
def test_only_classes_of_the_table_are_built(name):
    with pytest.raises(InputError, match="does not know"):
        from_bytes(bytes(assemble({"class": name, "state": {}}, {})))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("check_state", None),
        ("__class__", "text"),
        ("pointers_", {"bytes": "raw", "dtype": "|O", "shape": [1]}),
    ],
)
def test_state_can_neither_hide_a_method_nor_forge_a_pointer(content, name, value):
    structure, tensors = take_apart(content)
    structure["state"][name] = value
    with pytest.raises(InputError):
        from_bytes(bytes(assemble(structure, tensors | {"raw": np.ones(8, np.uint8)})))


def test_a_parameter_newer_than_the_file_takes_its_default(content):
    structure, tensors = take_apart(content)
    del structure["state"]["max_depth"]
    assert from_bytes(bytes(assemble(structure, tensors))).max_depth is None


def python(*arguments):
    root = Path(__file__).parents[2]
    return subprocess.run([sys.executable, *arguments], cwd=root, capture_output=True, text=True)


def test_resealed_damage_never_crashes_the_process():
    result = python("-m", "tests.store.damage", "40")
    assert result.returncode == 0, result.stderr[-3000:]
    assert len(result.stdout.splitlines()) == len(NAMES)


def test_loading_imports_only_the_packages_that_the_file_needs(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    script = "import sys, sevenfold; sevenfold.load(sys.argv[1]); print(*sys.modules)"
    modules = set(python("-c", script, os.fspath(tmp_path / "model")).stdout.split())
    assert "sevenfold.trees" in modules
    assert not modules & {"sevenfold.auto", "sevenfold.neural", "sevenfold.svm", "matplotlib"}
