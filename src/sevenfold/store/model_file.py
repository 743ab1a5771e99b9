"""The model file: safetensors, with the model's structure and a checksum in its header."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from sklearn.base import BaseEstimator

from sevenfold import __version__
from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.core.wording import one_line
from sevenfold.store.atomic import replacing
from sevenfold.store.state import Packer, unpack

FORMAT_VERSION = 1

_BLANK_CHECKSUM = "0" * 64
# Every format version starts like this, so a file is identified before any of it is parsed.
_PREAMBLE = re.compile(
    rb'.{8}\{"__metadata__":\{"sevenfold":"\{\\"format_version\\":(?P<version>\d{1,6}),'
    rb'\\"checksum\\":\\"(?P<checksum>[0-9a-f]{64})',
    re.DOTALL,
)
_PREAMBLE_BYTES = 256


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write any of sevenfold's estimators, fitted or not, to a file.

    An existing file is replaced, but only once the new one is complete.

    Parameters
    ----------
    model : estimator
        It may hold other estimators of this library, but none from elsewhere.
    path : str or path-like
        By convention it ends in ``.sevenfold``.

    Examples
    --------
    >>> import sevenfold, tempfile
    >>> model = sevenfold.NearestCentroid().fit([[0.0], [1.0], [8.0], [9.0]], [0, 0, 1, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sevenfold.save(model, f"{folder}/model.sevenfold")
    ...     sevenfold.load(f"{folder}/model.sevenfold").predict([[7.0]])
    array([1])
    """
    content = to_bytes(model)
    with replacing(Path(path)) as (file,):
        file.write(content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path-like

    Raises
    ------
    InputError
        If the file is missing, damaged, not a model file, or of a newer format.
    """
    try:
        with Path(path).open("rb") as file:
            start = file.read(_PREAMBLE_BYTES)
            _check_preamble(start)  # before reading what may be a huge file of another kind
            return from_bytes(start + file.read())
    except OSError as error:
        raise InputError(f"Cannot open the model {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"Cannot open the model {path}: {error}") from error


def to_bytes(model: Any) -> bytearray:
    """The content of the file for `model`."""
    if not isinstance(model, BaseEstimator):
        raise InputError(f"save takes an estimator and then a path, not a {type(model).__name__}")
    packer = Packer()
    structure = packer.pack(model, "this model")
    return assemble(structure, packer.tensors)


def assemble(structure: Any, tensors: dict[str, Array]) -> bytearray:
    """A sealed file from a packed model."""
    header = {
        "format_version": FORMAT_VERSION,
        "checksum": _BLANK_CHECKSUM,
        "written_by": __version__,
        "model": structure,
    }
    # One key, since safetensors orders several at random and equal models should give equal files.
    metadata = {"sevenfold": json.dumps(header, separators=(",", ":"), allow_nan=False)}
    content = bytearray(safetensors.numpy.save(tensors, metadata))
    place = _check_preamble(content)
    content[place] = _checksum(content, place)
    return content


def from_bytes(content: bytes) -> Any:
    """The estimator in the content of a file."""
    place = _check_preamble(content)
    if content[place] != _checksum(content, place):
        raise InputError("it is cut short or altered (its checksum does not match)")
    try:
        model = unpack(*take_apart(content))
        require(isinstance(model, BaseEstimator), "the outermost object")
    except InputError:
        raise
    except Exception as error:  # anyone can recompute a checksum, so the content can be anything
        cause = one_line(error)[:120]
        raise InputError(f"its content is not valid ({type(error).__name__}: {cause})") from error
    return model


def take_apart(content: bytes) -> tuple[Any, dict[str, Array]]:
    """The inverse of `assemble`."""
    tensors = safetensors.numpy.load(content)
    for tensor in tensors.values():
        if tensor.dtype == bool:
            require(tensor.view(np.uint8).max(initial=0) <= 1, "an array of flags")
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return json.loads(header["__metadata__"]["sevenfold"])["model"], tensors


def _check_preamble(content: bytes | bytearray) -> slice:
    """Refuse other kinds of file and newer formats; give the place of the checksum."""
    preamble = _PREAMBLE.match(bytes(content[:_PREAMBLE_BYTES]))
    if preamble is None:
        raise InputError("it is not a sevenfold model file, or its beginning is damaged")
    if (version := int(preamble["version"])) > FORMAT_VERSION:
        raise InputError(
            f"it has the newer format {version}, and sevenfold {__version__} reads up to "
            f"format {FORMAT_VERSION}; upgrade sevenfold"
        )
    return slice(*preamble.span("checksum"))


def _checksum(content: bytes | bytearray, place: slice) -> bytes:
    """SHA-256 of every byte of the file but the checksum's own."""
    with memoryview(content) as view:
        digest = hashlib.sha256(view[: place.start])
        digest.update(view[place.stop :])
    return digest.hexdigest().encode()
