"""Alter model files, reseal them with a valid checksum, and use those that still load.

Run as `python -m tests.store.damage REPEATS [NAME...]`, in a process of its own, because the
failure that it looks for is a crash or a hang. With NUMBA_BOUNDSCHECK=1 and an empty
NUMBA_CACHE_DIR it also finds the stray reads that happen not to crash.
"""

import faulthandler
import json
import sys
import warnings

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.store.model_file import assemble, from_bytes, take_apart, to_bytes
from tests.catalogue import METHODS, NAMES, fitted

SECONDS_PER_FILE = 300  # leaves room for compiling
WRONG_VALUES = None, True, -1, 0, 1, 2, 1000, -(10**6), 0.5, "text", [], {"array": "0"}


def damage_array(tensors, rng):
    name = rng.choice(sorted(tensors))
    array = tensors[name]
    match rng.integers(6) if array.size and array.ndim else 5:
        case 0 | 1:
            array.flat[rng.integers(array.size)] = np.array(rng.choice([-2, 0, 99, 2**30]))
        case 2:
            raw = array.reshape(-1).view(np.uint8)
            raw[rng.integers(len(raw), size=4)] = rng.integers(256, size=4)
        case 3:
            array = array[: rng.integers(len(array))]
        case 4:
            array = array[..., :1] if array.ndim > 1 else np.tile(array, 50)
        case 5:
            array = array.astype(rng.choice(["int64", "float32", "uint8"]))
    tensors[name] = np.array(array, order="C")
    return f"array {name}"


def places(node):
    """Every (container, key) in a JSON value."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damage_structure(structure, rng):
    candidates = list(places(structure))
    container, key = candidates[rng.integers(len(candidates))]
    if rng.random() < 0.2:
        del container[key]
        return f"{key} removed"
    container[key] = WRONG_VALUES[rng.integers(len(WRONG_VALUES))]
    return f"{key} = {json.dumps(container[key])}"


def use(model, X):
    for method in METHODS:
        try:
            getattr(model, method)(X)
        except Exception as error:  # nonsense may be refused, but never read out of bounds
            if isinstance(error, IndexError) and str(error) == "index is out of bounds":
                raise


def main(repeats, names):
    warnings.simplefilter("ignore")
    faulthandler.enable()
    for name in names:
        model, X = fitted(name)
        content = bytes(to_bytes(model))
        refused = 0
        for seed in range(repeats):
            rng = np.random.default_rng(seed)
            structure, tensors = take_apart(content)
            change = damage_array(tensors, rng) if seed % 2 else damage_structure(structure, rng)
            print(f"{name}, seed {seed}: {change}", file=sys.stderr, flush=True)
            faulthandler.dump_traceback_later(SECONDS_PER_FILE, exit=True)
            try:
                use(from_bytes(bytes(assemble(structure, tensors))), X)
            except InputError:
                refused += 1
        print(f"{name}: {refused} of {repeats} refused")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:] or NAMES)
