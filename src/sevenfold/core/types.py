"""Names for the array types in signatures."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Grid: TypeAlias = Sequence[Mapping[str, Any]]
Task: TypeAlias = Literal["classification", "regression"]
