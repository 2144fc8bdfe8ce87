"""The gate through which a user's adjacency matrix or graph reaches the kernels."""

import sys
from itertools import chain
from typing import Any

import numpy as np

from irlid.arrays import Array
from irlid.errors import InputError
from irlid.model.dynamics import Graph

MAX_VERTICES = 2**31 - 2


def as_graph(adjacency: Any) -> Graph:
    """The edges of a square matrix, dense or SciPy sparse, or of a NetworkX graph.

    Every entry other than zero is an edge. NetworkX nodes are numbered in the graph's own order,
    weights are ignored, and an undirected edge goes both ways. The result may share memory with
    the input, and may repeat an edge.
    """
    # An object of a library that nobody has imported cannot exist.
    sparse, networkx = sys.modules.get("scipy.sparse"), sys.modules.get("networkx")
    if sparse is not None and sparse.issparse(adjacency):
        return _from_sparse(adjacency)
    if networkx is not None and isinstance(adjacency, networkx.Graph):
        return _from_networkx(adjacency)
    return _from_dense(adjacency)


def _from_networkx(graph: Any) -> Graph:
    neighbours = dict(graph.adjacency())
    number = {node: i for i, node in enumerate(neighbours)}
    start = np.cumsum([0, *map(len, neighbours.values())], dtype=np.int64)
    targets = map(number.__getitem__, chain.from_iterable(neighbours.values()))
    return Graph(start, np.fromiter(targets, np.int32, start[-1]))


def _from_dense(adjacency: Any) -> Graph:
    try:
        matrix = np.asarray(adjacency)
    except ValueError as error:
        raise InputError("the rows of the adjacency matrix differ in length") from error
    _check_square_and_real(matrix)
    if matrix.dtype.kind == "f" and matrix.size and np.isnan(matrix.min()):
        raise _nan_error(*np.argwhere(np.isnan(matrix))[0])
    n = len(matrix)
    places = np.flatnonzero(matrix != 0)
    start = np.searchsorted(places, np.arange(n + 1) * n).astype(np.int64, copy=False)
    return Graph(start, (places % max(n, 1)).astype(np.int32))


def _from_sparse(matrix: Any) -> Graph:
    _check_square_and_real(matrix)
    # SciPy's own conversions trust the index arrays, so they are checked first.
    if matrix.format in ("csr", "csc", "bsr"):
        _check_compressed(matrix)
    elif matrix.format == "coo":
        if not len(matrix.row) == len(matrix.col) == len(matrix.data):
            raise InputError("the adjacency matrix's row, col and data differ in length")
        _check_indices(matrix.row, matrix.shape[0], "row")
        _check_indices(matrix.col, matrix.shape[0], "col")
    matrix = matrix.tocsr()
    values = matrix.data[: matrix.indptr[-1]]
    if len(values) and not values.min() > 0:
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        for place in np.flatnonzero(np.isnan(matrix.data))[:1]:
            row = np.searchsorted(matrix.indptr, place, side="right") - 1
            raise _nan_error(row, matrix.indices[place])
    start = np.ascontiguousarray(matrix.indptr, np.int64)
    return Graph(start, np.ascontiguousarray(matrix.indices[: start[-1]], np.int32))


def _check_square_and_real(matrix: Any) -> None:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, but its shape is {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    if matrix.shape[0] > MAX_VERTICES:
        raise InputError(f"{matrix.shape[0]:,} vertices are past the limit of {MAX_VERTICES:,}")


def _check_compressed(matrix: Any) -> None:
    height, width = matrix.blocksize if matrix.format == "bsr" else (1, 1)
    indptr, length = matrix.indptr, matrix.shape[0] // height + 1
    if indptr.shape != (length,) or indptr.dtype.kind not in "iu" or indptr[0] != 0:
        raise InputError(f"the adjacency matrix's indptr must be {length} integers, starting at 0")
    falls = indptr[1:] < indptr[:-1]
    if falls.any():
        raise InputError(f"the adjacency matrix's indptr decreases after position {falls.argmax()}")
    stored = min(len(matrix.indices), len(matrix.data))
    if indptr[-1] > stored:
        raise InputError(
            f"the adjacency matrix's indptr ends at {indptr[-1]}, past its {stored} stored entries"
        )
    _check_indices(matrix.indices[: indptr[-1]], matrix.shape[0] // width, "indices")


def _check_indices(indices: Array, bound: int, name: str) -> None:
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise InputError(f"the adjacency matrix's {name} must be a flat array of integers")
    # Read as unsigned, a negative index is huge, so one pass checks both ends.
    wide = indices if indices.itemsize >= 4 else indices.astype(np.int32)
    unsigned = wide.view(wide.dtype.str.replace("i", "u"))
    if len(indices) and unsigned.max() >= bound:
        place = np.argmax(unsigned >= bound)
        raise InputError(
            f"the adjacency matrix's {name}[{place}] is {indices[place]}, outside 0 to {bound - 1}"
        )


def _nan_error(row: object, column: object) -> InputError:
    return InputError(f"the adjacency matrix holds NaN in row {row}, column {column}")
