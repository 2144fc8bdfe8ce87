"""The array types that pass between the stages."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

States: TypeAlias = NDArray[np.int32]
Positions: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = "csr_array[Any]"


def distinct(values: Array) -> Array:
    """As `np.unique`, which from NumPy 2.3 hashes and takes a second for a million numbers."""
    return np.unique_counts(values).values
