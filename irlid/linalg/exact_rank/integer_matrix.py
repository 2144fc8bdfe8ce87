"""Turns the user's matrix into one of integers with the same rank.

Integers are int64 if all are below 2^62 in size, and Python integers otherwise.
"""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any, NamedTuple

import numpy as np

from irlid.array_gate import as_array
from irlid.arrays import Array, Positions
from irlid.budget import check
from irlid.errors import InputError
from irlid.labels import Namer, quote
from irlid.model.numbers import read_numbers
from irlid.sparse_gate import checked_sparse

SMALL = 1 << 62


class Entries(NamedTuple):
    """The non-zero entries of a matrix, each once."""

    row: Positions
    column: Positions
    value: Array

    def take(self, index: Array) -> "Entries":
        return Entries(self.row[index], self.column[index], self.value[index])


def magnitude(integers: Array) -> int:
    return max(int(integers.max()), -int(integers.min())) if integers.size else 0


def narrowed(integers: Array) -> Array:
    return integers.astype(np.int64 if magnitude(integers) < SMALL else object, copy=False)


def read_dense(matrix: Any) -> Array:
    array = as_array(matrix, "the matrix")
    if array.shape == (0,):
        array = array.reshape(0, 0)
    _check_shape(array.shape)
    if array.dtype.kind in "biu":
        return narrowed(array)
    if array.dtype.kind == "f" and not isinstance(matrix, np.ndarray) and _beyond_floats(array):
        # NumPy rounds large integers that it finds beside floats, or beside negative numbers.
        array = np.array(matrix.astype(object) if hasattr(matrix, "astype") else matrix, object)
    width = array.shape[1]
    top, bottom = _fractions(array.ravel(), lambda i: f"matrix[{i // width}, {i % width}]")
    if bottom is not None:
        stored = np.flatnonzero(top)
        scaled = _without_denominators(
            Entries(*np.divmod(stored, width), top[stored]), bottom[stored]
        )
        top = np.zeros(array.size, scaled.dtype)
        top[stored] = scaled
    return top.reshape(array.shape)


def read_sparse(matrix: Any) -> Entries:
    _check_shape(matrix.shape)
    matrix = checked_sparse(matrix, "the matrix")
    stored = matrix.tocoo()
    (row, column), values = stored.coords, stored.data
    top, bottom = _fractions(values, lambda i: f"matrix[{row[i]}, {column[i]}]")
    if not top.size:
        return Entries(top, top, top)
    found = Entries(row.astype(np.int64), column.astype(np.int64), top)
    if bottom is not None:
        found = found._replace(value=_without_denominators(found, bottom))
    if not matrix.has_canonical_format:
        # SciPy would add repeated entries in their own dtype, where they can wrap or round.
        found = found.take(np.lexsort((found.column, found.row)))
        first = np.flatnonzero(np.diff(found.row, prepend=-1) | np.diff(found.column, prepend=-1))
        fits = magnitude(found.value) * int(np.diff(first, append=len(top)).max()) < SMALL
        add = np.maximum if values.dtype == bool else np.add
        sums = add.reduceat(found.value if fits else found.value.astype(object), first)
        found = found.take(first)._replace(value=narrowed(sums))
    return found.take(found.value != 0)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(f"the matrix must have two axes, but its shape is {shape}")


def _beyond_floats(floats: Array) -> bool:
    return bool((abs(floats) >= np.float64(2**53)).any())


def _fractions(values: Array, name: Namer) -> tuple[Array, Array | None]:
    """Numerators and denominators of a vector; no denominators if all are 1."""
    kind = values.dtype.kind
    if kind in "biu":
        return narrowed(values), None
    if kind == "f" and values.itemsize <= 8 and not _beyond_floats(values):
        if (np.rint(values) == values).all():
            return values.astype(np.int64), None
        if exact := read_numbers(values, "the matrix", name).exact:
            return exact.numerators, exact.denominators
    elif kind not in "fO":
        raise InputError(f"the matrix must hold real numbers, not {values.dtype}")
    items = list(values)
    if not set(map(type, items)) <= {int, Fraction}:
        items = [_exactly(item, i, name) for i, item in enumerate(items)]
    top = narrowed(np.array([item.numerator for item in items], object))
    bottom = narrowed(np.array([item.denominator for item in items], object))
    return top, bottom if (bottom != 1).any() else None


def _exactly(item: Any, index: int, name: Namer) -> Fraction | int:
    if index % 4096 == 0:
        check()
    if isinstance(item, Integral | np.bool_):
        return int(item)
    if isinstance(item, Rational):
        return Fraction(int(item.numerator), int(item.denominator))
    if isinstance(item, Decimal) and item.is_finite():
        return Fraction(item)
    if isinstance(item, float | np.floating) and item.is_integer():
        return int(item)
    exact = read_numbers(np.fromiter([item], object), "the matrix", lambda _: name(index)).exact
    if exact is None:
        raise InputError(
            f"{name(index)} is {quote(item)}, which is not a simple fraction, and the rank of "
            "rounded numbers says nothing about the true ones; pass integers or Fractions"
        )
    return exact.fractions()[0]


def _without_denominators(numerators: Entries, denominators: Array) -> Array:
    """Scale each row, or each column if that takes fewer digits, by its common denominator."""
    options = []
    for line in (numerators.row, numerators.column):
        order = line.argsort(kind="stable")
        starts_line = np.diff(line[order], prepend=-1) != 0
        first = np.flatnonzero(starts_line)
        number = np.empty_like(order)
        number[order] = starts_line.cumsum() - 1
        common = np.lcm.reduceat(denominators[order], first)
        if denominators.dtype != object and (
            (common <= 0).any() or (common[number] % denominators).any()
        ):
            common = np.lcm.reduceat(denominators[order].astype(object), first)  # int64 wrapped
        options.append((math.fsum(map(math.log2, common.tolist())), common, number))
    _, common, number = min(options, key=lambda option: option[0])
    if magnitude(common) * magnitude(numerators.value) >= SMALL:
        common = common.astype(object)
    return narrowed(numerators.value * (common[number] // denominators))
