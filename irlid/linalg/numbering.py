"""A numbering of a square sparse matrix that keeps neighbours near each other in memory."""

import numpy as np

from irlid import tuning
from irlid._kernels import ordering, sparse_rows
from irlid.arrays import Floats, Positions, States

SAMPLED_ROWS = 64


class Numbering:
    """`start` and `column` are the pattern in the new numbers.

    Each row keeps the order of its entries. `order` lists the old numbers, and `number` is its
    inverse. It is None if they stay, because they are good or none would be.
    """

    def __init__(self, start: Positions, column: States) -> None:
        self.start, self.column, self.order = start, column, None
        if _is_scattered(start, column):
            self.order = ordering.by_levels(start, column)
        if self.order is not None:
            self.number = np.empty_like(self.order)
            self.number[self.order] = np.arange(len(self.order))
            self.start, self._entries = sparse_rows.take(start, self.order)
            self.column = self.number.take(column.take(self._entries))

    def entries(self, values: Floats) -> Floats:
        return values if self.order is None else values.take(self._entries)

    def new(self, rows: Floats) -> Floats:
        """A vector, or the rows of a matrix, in the new order; a copy only if that differs."""
        return rows if self.order is None else rows.take(self.order, axis=0)

    def old(self, rows: Floats, room: Floats | None = None) -> Floats:
        """The inverse of `new`. It may write to `room`."""
        return rows if self.order is None else rows.take(self.number, 0, room, "clip")


def _is_scattered(start: Positions, column: States) -> bool:
    """Whether most consecutive rows of a large matrix have their entries far apart."""
    n = len(start) - 1
    if n < max(tuning.current().renumber_from_states, 2):
        return False
    gaps = []
    for row in range(0, n - 1, n // SAMPLED_ROWS + 1):
        ours, theirs = (column[start[i] : start[i + 1]] for i in (row, row + 1))
        if len(ours) and len(theirs):
            gaps.append(max(abs(ours.min() - theirs.min()), abs(ours.max() - theirs.max())))
    return bool(gaps and np.median(gaps) > n // 16)
