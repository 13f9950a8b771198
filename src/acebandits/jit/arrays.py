"""Names for the array types in use. The number of dimensions matters to compiled code."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]  # Of any shape and type, so not for compiled code.
Floats = np.ndarray[tuple[int], np.dtype[np.float64]]
Ints = np.ndarray[tuple[int], np.dtype[np.int64]]
Matrix = np.ndarray[tuple[int, int], np.dtype[np.float64]]


def json_numbers(values: ArrayLike) -> Any:
    """A number, or nested lists of them, for strict JSON: what is NaN or infinite becomes None."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
