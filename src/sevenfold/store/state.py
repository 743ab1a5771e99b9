"""An estimator as plain JSON and numbered arrays, and back.

None, booleans, finite numbers, text and lists stand for themselves. Anything else is an object
whose first key says what it is, such as `{"tuple": [1, 2]}`.
"""

import copy
import dataclasses
import inspect
import math
import os
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from sklearn.base import BaseEstimator

from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.core.validation import generator
from sevenfold.store.classes import class_named

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
# Left by scikit-learn's `set_output`, which may come before `fit`.
_OUTPUT_SETTING = "_sklearn_output_config"


class Packer:
    """Turns values into JSON, collecting their arrays in `tensors`."""

    def __init__(self) -> None:
        self.tensors: dict[str, Array] = {}
        # An array that several members share is stored once. Holding it keeps its id unique.
        self._arrays: dict[int, tuple[Array, Any]] = {}

    def pack(self, value: Any, where: str) -> Any:
        """The JSON for `value`; `where` names its place if it has to be refused."""
        kind = type(value)
        if value is None or kind in (bool, int, str, np.str_):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind is list:
            return [self.pack(item, where) for item in value]
        if kind in _COLLECTIONS.values():
            items = value if kind is tuple else sorted(value, key=repr)
            return {kind.__name__: self.pack(list(items), where)}
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if kind is range:
            return {"range": [value.start, value.stop, value.step]}
        if kind is dict:
            return {"dict": self.pack([list(pair) for pair in value.items()], where)}
        if kind in (np.ndarray, np.memmap):
            if id(value) not in self._arrays:
                self._arrays[id(value)] = value, self._array(value, where)
            return self._arrays[id(value)][1]
        if isinstance(value, np.generic):
            if _is_tensor_type(value.dtype):
                return {"number": self.pack(value.item(), where), "dtype": value.dtype.name}
            return {"scalar": self._array(np.asarray(value), where)}
        if isinstance(value, np.random.RandomState | np.random.Generator):
            # NumPy would trust a generator's inner state from a file, so a seed stands in for it.
            return int(generator(copy.deepcopy(value)).integers(2**31))
        if kind.__module__.startswith("sevenfold.") and class_named(kind.__name__) is kind:
            state = {
                name: self.pack(attribute, f"{kind.__name__}.{name}")
                for name, attribute in _attributes(value).items()
            }
            return {"class": kind.__name__, "state": state}
        raise InputError(
            f"Cannot save {where}: it holds a {kind.__name__} from "
            f"{kind.__module__.partition('.')[0]}, and model files hold only sevenfold's own "
            "estimators, arrays and plain values"
        )

    def _array(self, array: Array, where: str) -> dict[str, Any]:
        shape = list(array.shape)
        if array.dtype.hasobject:
            return {"objects": self.pack(array.ravel().tolist(), where), "shape": shape}
        if not _is_tensor_type(array.dtype):
            raw = self._tensor(np.frombuffer(array.tobytes(), np.uint8))
            dtype = self.pack(dtype_to_descr(array.dtype), where)
            return {"bytes": raw, "dtype": dtype, "shape": shape}
        if array.flags.f_contiguous and not array.flags.c_contiguous:
            # The layout decides the order of BLAS's sums, and so a prediction's last digits.
            return {"transposed": self._tensor(array.T)}
        return {"array": self._tensor(array)}

    def _tensor(self, array: Array) -> str:
        name = str(len(self.tensors))
        self.tensors[name] = np.asarray(array, order="C")  # safetensors ignores strides
        return name


def unpack(node: Any, tensors: dict[str, Array]) -> Any:
    """The value that `Packer.pack` turned into `node`, with every object in it checked."""
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [unpack(item, tensors) for item in node]
        case {"class": str(name), "state": dict(state)}:
            kind = _known_class(name)
            return _build(kind, {key: unpack(value, tensors) for key, value in state.items()})
        case {"array": str(name)}:
            return tensors[name]
        case {"transposed": str(name)}:
            return tensors[name].T
        case {"bytes": str(name), "dtype": described, "shape": list(shape)}:
            # `frombuffer` refuses types that hold pointers.
            dtype = descr_to_dtype(unpack(described, tensors))
            require(not _is_tensor_type(dtype), "an array's type")
            array = np.frombuffer(tensors[name], dtype).reshape(shape)
            if dtype.kind == "U":
                letters = np.frombuffer(tensors[name], f"{dtype.byteorder}u4")
                require(letters.max(initial=0) <= 0x10FFFF, "a text array")
            return array
        case {"objects": list(items), "shape": list(shape)}:
            return np.fromiter(unpack(items, tensors), object).reshape(shape)
        case {"scalar": dict(array)}:
            return unpack(array, tensors)[()]
        case {"number": number, "dtype": str(dtype)} if _is_tensor_type(np.dtype(dtype)):
            return np.dtype(dtype).type(unpack(number, tensors))
        case {"float": str(text)}:
            return float(text)
        case {"range": [start, stop, step]}:
            return range(start, stop, step)
        case {"dict": list(pairs)}:
            return dict(unpack(pairs, tensors))
        case dict() if len(node) == 1:
            ((name, items),) = node.items()
            return _COLLECTIONS[name](unpack(list(items), tensors))
    raise InputError("it holds a value of an unknown kind")


def _known_class(name: str) -> type:
    try:
        kind = class_named(name)
    except ImportError as error:  # the file is sound, but an extra is not installed
        raise InputError(f"it holds a {name!r}, which cannot be imported: {error}") from error
    if kind is None:
        raise InputError(f"it holds a {name!r}, which this version does not know")
    return kind


def _is_tensor_type(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def _attributes(value: Any) -> dict[str, Any]:
    kind: type = type(value)
    if isinstance(value, tuple):
        attributes = value._asdict()  # type: ignore[attr-defined]
    elif dataclasses.is_dataclass(value):
        attributes = {name: getattr(value, name) for name in _parameters(kind)}
    else:
        attributes = vars(value)
    return {
        name: attribute
        for name, attribute in attributes.items()
        if name not in getattr(kind, "transient", ())
        and not isinstance(getattr(kind, name, None), cached_property)
    }


@cache
def _parameters(kind: type) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)


def _build(kind: type, state: dict[str, Any]) -> Any:
    # Going through the constructor gives parameters newer than the file their defaults.
    built: Any = kind(**{name: state.pop(name) for name in _parameters(kind) if name in state})
    for name, value in state.items():
        # State must not hide a method, least of all `check_state`.
        require(not hasattr(inspect.getattr_static(kind, name, None), "__get__"), repr(name))
        vars(built)[name] = value
    unfitted = isinstance(built, BaseEstimator) and state.keys() <= {_OUTPUT_SETTING}
    if hasattr(kind, "check_state") and not unfitted:
        built.check_state()
    return built
