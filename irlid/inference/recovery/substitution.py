"""A finite horizon's equations, in the values of each state's last visit alone.

The first row of a group of equal rewards gives that reward, and is taken from the others. One of
the remaining rows of each earlier visit then gives its value in terms of later ones, and is
substituted. What is left has about one unknown for each state, whatever the number of visits.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from irlid import tuning
from irlid.arrays import Array, Floats, Mask
from irlid.budget import check
from irlid.linalg.csr import Csr, renumber
from irlid.linalg.gram import product
from irlid.linalg.least_squares import LeastSquares
from irlid.linalg.normal_equations import DENSE_SPEEDUP

# A round must remove this share of the unknowns, and take at most so many products for each entry.
LEAST_SHARE, MOST_PRODUCTS = 1 / 16, 12


class _Round(NamedTuple):
    """The rows `pivots` give the unknowns `solved`, and the rows `others` go on."""

    pivots: Array
    others: Array
    solved: Array
    terms: Csr  # the pivots' entries on unknowns that stay
    uses: Csr  # the others' entries on those that are solved


class Substitution:
    """Solves effect[group] - `shaping` x = rhs, by least squares on what substitution leaves.

    Each row has the entry 1 on the unknown `own`, and otherwise only later ones. The last visits
    come first. `group`, `block` and `hurry` are those of `LeastSquares`.
    """

    def __init__(
        self, shaping: Csr, own: Array, group: Array, block: Array, hurry: int | None
    ) -> None:
        check("substituting the values of earlier visits")
        self._width = width = shaping.width
        self._kept, self._first = _firsts(group)
        rows, own = _differences(shaping, self._kept, self._first), own[self._kept]
        most = min(MOST_PRODUCTS * len(rows.column), tuning.current().most_recovery_entries)
        is_left = np.ones(width, bool)
        self._rounds: list[_Round] = []
        while found := _substitute(rows, own, is_left, most):
            round_, rows = found
            self._rounds.append(round_)
            own, is_left[round_.solved] = own[round_.others], False
        self._left = np.flatnonzero(is_left)
        place = (is_left.cumsum() - 1).astype(np.int32)
        rows = rows._replace(column=place[rows.column], width=len(self._left))
        del own, place
        squares = np.bincount(shaping.column, shaping.value**2, width)[is_left]
        self._solver = LeastSquares(rows.to_scipy(), None, block[is_left], hurry, squares)

    def solve(self, rhs: Floats) -> Floats:
        size = float(np.abs(rhs).max(initial=0)) or 1.0
        rest, x = rhs / -size, np.zeros(self._width)
        norm = float(np.linalg.norm(rest))
        rest = rest[self._kept] - np.append(rest, 0)[self._first]
        for pivots, others, solved, _, uses in self._rounds:
            x[solved] = rest[pivots]
            rest = rest[others] - _times(uses, x)
        x[self._left] = self._solver.solve(rest, norm)
        for round_ in reversed(self._rounds):
            x[round_.solved] -= _times(round_.terms, x)
        return x * size


def _firsts(group: Array) -> tuple[Array, Array]:
    """The rows that are not the first of a group, and the first of each one's group, or -1."""
    index = np.arange(len(group), dtype=np.int32)
    first = np.full(group.max(initial=0) + 2, len(group), np.int32)
    np.minimum.at(first, group, index)
    first[-1] = -1
    kept = index[first[group] != index]
    return kept, first[group[kept]]


def _differences(rows: Csr, kept: Array, first: Array) -> Csr:
    both = np.column_stack([kept, first])
    signs = np.broadcast_to([1.0, -1.0], both.shape)
    start = np.append(0, np.cumsum(1 + (first >= 0)))
    return Csr(start, both[both >= 0], signs[both >= 0], rows.height).times(rows, 0)


def _substitute(rows: Csr, own: Array, is_left: Mask, most: int) -> tuple[_Round, Csr] | None:
    """The next round and the rows that it leaves; None if it is not worth its cost."""
    check()
    lengths = np.diff(rows.start)
    # At a last visit, a row has lost its own unknown to the first of its group.
    is_own = rows.column == own.repeat(lengths)
    able = np.flatnonzero(_count(rows, is_own & (rows.value == 1)))
    # Each unknown takes its shortest row, once no other unknown of that row is waiting for its own.
    able = able[np.argsort(-lengths[able].clip(max=127).astype(np.int8), stable=True)]
    pivot = np.full(rows.width, -1, np.int32)
    pivot[own[able]] = able
    is_solved = pivot >= 0
    is_solved[is_solved] = _count(rows, is_solved[rows.column])[pivot[is_solved]] == 1
    solved = np.flatnonzero(is_solved).astype(np.int32)
    pivots, is_used = pivot[solved], is_solved[rows.column]
    if len(solved) <= LEAST_SHARE * np.count_nonzero(is_left):
        return None
    check()
    is_other = np.ones(rows.height, bool)
    is_other[pivots] = False
    others = np.flatnonzero(is_other).astype(np.int32)
    terms, uses = _entries(rows, ~is_used).take(pivots), _entries(rows, is_used).take(others)
    round_ = _Round(pivots, others, solved, terms, uses)
    products = lengths[pivots] @ np.bincount(uses.column, minlength=rows.width)[solved]
    if products > most:
        rest = _dense_rest(_entries(rows, ~is_used).take(others), round_, most)
        return rest and (round_, rest)
    identity = Csr.selecting(np.arange(rows.width, dtype=np.int32), rows.width, 0)
    choice = np.arange(rows.width)
    choice[solved] = rows.width + np.arange(len(solved))
    change = Csr.stack([identity, terms._replace(value=-terms.value)], rows.width).take(choice)
    return round_, rows.take(others).times(change, 0)


def _dense_rest(rows: Csr, round_: _Round, most: int) -> Csr | None:
    """`rows` less what the round's solved unknowns stand for, if dense products are affordable."""
    _, _, solved, terms, uses = round_
    reached, column = renumber(terms.column)
    users = np.flatnonzero(np.diff(uses.start))
    inner, outer = len(solved), len(users) + len(reached)
    cells = len(users) * len(reached)
    if max(cells, inner * outer) > most / 4 or cells * inner > 4 * DENSE_SPEEDUP * most:
        return None
    check("substituting dense rows")
    place = np.searchsorted(solved, uses.column).astype(np.int32)
    left = uses._replace(column=place, width=inner).take(users).to_dense()
    right = terms._replace(column=column.astype(np.int32), width=len(reached)).to_dense()
    block, counts = csr_array(product(left, right)), np.zeros(rows.height + 1, np.int64)
    counts[users + 1] = np.diff(block.indptr)
    added = Csr(counts.cumsum(), reached[block.indices].astype(np.int32), block.data, rows.width)
    return Csr.from_scipy(rows.to_scipy() - added.to_scipy())


def _count(rows: Csr, chosen: Mask) -> Array:
    """How many entries of each row are chosen."""
    return np.diff(_starts(rows, chosen))


def _entries(rows: Csr, chosen: Mask) -> Csr:
    return Csr(_starts(rows, chosen), rows.column[chosen], rows.value[chosen], rows.width)


def _starts(rows: Csr, chosen: Mask) -> Array:
    before = np.zeros(len(chosen) + 1, np.int64)
    np.cumsum(chosen, out=before[1:])
    return before[rows.start]


def _times(rows: Csr, vector: Floats) -> Floats:
    return rows.apply(vector[:, None], 0)[:, 0]
