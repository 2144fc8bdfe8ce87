"""Sparse matrices over floats or modulo a prime. The prime 0 stands for floats."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irlid._kernels import sparse as kernel
from irlid._kernels import sparse_order, sparse_rows
from irlid._kernels.reach import reverse_edges
from irlid.arrays import Array, Positions, States

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def renumber(labels: Array) -> tuple[Array, Array]:
    """The distinct ones among these natural numbers, in order, and the place of each among them."""
    if labels.max(initial=0) > 8 * len(labels):
        return np.unique(labels, return_inverse=True)
    is_used = np.zeros(labels.max(initial=0) + 1, bool)
    is_used[labels] = True
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[labels]


class Csr(NamedTuple):
    """Compressed rows, which may be unsorted and repeat a column."""

    start: Positions
    column: States
    value: Array
    width: int

    @property
    def height(self) -> int:
        return len(self.start) - 1

    @classmethod
    def selecting(cls, column: Array, width: int, prime: int) -> "Csr":
        """Row i is 1 in `column[i]`, or empty if that is negative."""
        present = column >= 0
        start = np.zeros(len(column) + 1, np.int64)
        np.cumsum(present, out=start[1:])
        ones = np.ones(start[-1], np.uint64 if prime else np.float64)
        return cls(start, column[present].astype(np.int32, copy=False), ones, width)

    @classmethod
    def stack(cls, parts: Sequence["Csr"], width: int) -> "Csr":
        if len(parts) == 1:
            return parts[0]._replace(width=width)
        starts, used = [parts[0].start], len(parts[0].column)
        for part in parts[1:]:
            starts.append(part.start[1:] + used)
            used += len(part.column)
        columns, values = [part.column for part in parts], [part.value for part in parts]
        return cls(np.concatenate(starts), np.concatenate(columns), np.concatenate(values), width)

    @classmethod
    def from_scipy(cls, matrix: "csr_array[np.float64]") -> "Csr":
        start, column = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
        return cls(start, column, matrix.data, matrix.shape[1])

    def to_scipy(self) -> "csr_array[np.float64]":
        from scipy.sparse import csr_array

        # Narrow indices make each product a fifth faster.
        start: Array = self.start.astype(np.int32 if len(self.column) < 1 << 31 else np.int64)
        return csr_array((self.value.copy(), self.column.copy(), start), (self.height, self.width))

    def to_dense(self, prime: int = 0) -> Array:
        return kernel.to_dense(self, prime)

    def take(self, rows: Array) -> "Csr":
        """These rows. The values may be of any type."""
        start, entries = sparse_rows.take(self.start, rows.astype(np.int32, copy=False))
        return Csr(start, self.column[entries], self.value[entries], self.width)

    def without(self, rows: Array) -> "Csr":
        """The other rows that are not empty."""
        kept = self.start[1:] > self.start[:-1]
        kept[rows] = False
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def transposed(self) -> "Csr":
        """The values may be of any type."""
        start, order = reverse_edges(np.arange(len(self.column) + 1), self.column, self.width)
        row = np.arange(self.height, dtype=np.int32).repeat(np.diff(self.start))
        return Csr(start, row[order], self.value[order], self.height)

    def row_components(self) -> States:
        """For each row, a column that stands for all the rows linked to it by shared columns.

        No row may be empty.
        """
        return sparse_order.row_components(self.start, self.column, self.width)

    def times(self, right: "Csr", prime: int) -> "Csr":
        """The product, without repeats or zeros."""
        return Csr(*kernel.product(self, right, prime), right.width)

    def apply(self, vectors: Array, prime: int) -> Array:
        """The product with the columns of a dense matrix."""
        vectors = np.ascontiguousarray(vectors)
        if not prime:
            return kernel.apply(*self[:3], vectors)
        product = np.empty((self.height, vectors.shape[1]), np.uint64)
        rows = np.arange(self.height, dtype=np.int32)
        sparse_rows.multiply(*self[:3], vectors, rows, product, prime)
        return product
