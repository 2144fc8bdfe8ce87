"""Transition arrays, dense or sparse, in any of the three axis orders."""

from typing import Any

import numpy as np

from irlid.arrays import Array
from irlid.errors import InputError
from irlid.labels import Indices, quote
from irlid.readers.edge_list import EdgeList, require_size

LAYOUTS = {0: "(A, S, S)", 1: "(S, A, S)", 2: "(S, S, A)"}


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocoo")


def as_array(values: Any, what: str) -> Array:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError(f"{what} has masked entries; fill them in")
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{what} is ragged: its rows differ in length") from None


def entries(matrix: Any, what: str) -> tuple[tuple[int, ...], tuple[Array, ...], Array]:
    """The shape, and the indices and values of the stored or non-zero entries."""
    if is_sparse(matrix):
        try:
            if hasattr(matrix, "check_format"):
                # SciPy's conversions trust the index arrays; its check may recast them.
                # That check skips the order of indptr if its last entry is not positive.
                if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
                    raise ValueError("indptr decreases")
                matrix = matrix.copy()
                matrix.check_format()
            stored = matrix.tocoo()
            stored = type(stored)((stored.data, stored.coords), shape=stored.shape)
        except ValueError as error:
            raise InputError(f"{what} is a malformed sparse matrix: {error}") from None
        return stored.shape, stored.coords, stored.data
    array = np.atleast_1d(as_array(matrix, what))
    if array.dtype.kind not in "biufO":
        raise InputError(f"{what} must hold real numbers, not {array.dtype}")
    indices = np.unravel_index(np.flatnonzero(array != 0), array.shape) if array.size else ()
    return array.shape, indices or (np.empty(0, np.int64),) * array.ndim, array[indices].ravel()


def read_transitions(transitions: Any, action_axis: int | None) -> EdgeList:
    if action_axis not in (None, *LAYOUTS):
        raise InputError(f"action_axis must be 0, 1 or 2, not {quote(action_axis)}")
    if _is_list_of_matrices(transitions):
        if action_axis not in (None, 0):
            raise InputError("a list of matrices has one for each action, so action_axis is 0")
        shape, indices, values = _stack(transitions)
        action_axis = 0
    else:
        shape, indices, values = entries(transitions, "P")
    axis = _find_action_axis(shape, action_axis)
    require_size(max(shape), "states or actions")
    source, target = (indices[i].astype(np.int32) for i in range(3) if i != axis)
    states, actions = Indices(shape[axis - 1]), Indices(shape[axis])
    return EdgeList(states, source, target, actions, indices[axis].astype(np.int32), values)


def _is_list_of_matrices(transitions: Any) -> bool:
    if isinstance(transitions, np.ndarray):
        return transitions.dtype == object and transitions.ndim == 1 and len(transitions) > 0
    return isinstance(transitions, list | tuple) and any(map(is_sparse, transitions))


def _stack(matrices: Any) -> tuple[tuple[int, ...], tuple[Array, ...], Array]:
    shapes, indices, values = zip(
        *(entries(matrix, f"P[{a}]") for a, matrix in enumerate(matrices)), strict=True
    )
    for a, shape in enumerate(shapes):
        if shape != (shapes[0][0],) * 2:
            raise InputError(f"P[{a}] has shape {shape}; each action needs the same square shape")
    action = np.repeat(np.arange(len(values), dtype=np.int32), list(map(len, values)))
    source, target = map(np.concatenate, zip(*indices, strict=True))
    return (len(values), *shapes[0]), (action, source, target), np.concatenate(values)


def _find_action_axis(shape: tuple[int, ...], given: int | None) -> int:
    if len(shape) != 3:
        raise InputError(
            f"P has shape {shape}; it needs three axes, or a list of one sparse matrix an action"
        )
    fitting = [axis for axis in LAYOUTS if shape[axis - 1] == shape[axis - 2]]
    if given is not None:
        if given not in fitting:
            raise InputError(f"P has shape {shape}, but action_axis={given} is {LAYOUTS[given]}")
        return int(given)
    if len(fitting) == 1 or shape == (1, 1, 1):
        return fitting[0]
    choices = ", ".join(f"{axis} for {layout}" for axis, layout in LAYOUTS.items())
    if fitting:
        raise InputError(f"P's shape {shape} fits every axis order; pass action_axis: {choices}")
    raise InputError(f"P's shape {shape} is none of {', '.join(LAYOUTS.values())}")
