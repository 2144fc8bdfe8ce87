"""The proved rank of a sparse integer matrix.

Entries alone in their row or column are peeled off, and the rest falls into connected blocks. The
rank of each modulo a prime is a lower bound. A deficit is confirmed by null vectors that are small
fractions, by the dense method, or by so many primes that no larger minor is a multiple of them all.
"""

import math
from itertools import islice

import numpy as np

from irlid import tuning
from irlid._kernels import sparse_order
from irlid.arrays import Mask, Positions
from irlid.budget import check
from irlid.linalg import modular
from irlid.linalg.csr import Csr, renumber
from irlid.linalg.elimination import Elimination, eliminate
from irlid.linalg.exact_rank.dense import dense_rank
from irlid.linalg.exact_rank.integer_matrix import Entries, magnitude
from irlid.linalg.exact_rank.minors import log_sizes, with_margin
from irlid.linalg.primes import PRIME_BITS, primes_below
from irlid.linalg.reconstruction import reconstruct

DENSE_FROM_DENSITY = 0.05
SHORT_ROW = 24  # entries; with more on average, elimination fills the matrix at once
MOST_DENSE_CELLS = 1 << 26
VECTORS_FOR_A_PRIME = 16  # checking so many null vectors takes as long as one elimination
BLOCK_ENTRIES = 1 << 21


def _from_entries(entries: Entries) -> Csr:
    if (entries.row[1:] < entries.row[:-1]).any():
        entries = entries.take(entries.row.argsort())
    start = np.append(0, np.bincount(renumber(entries.row)[1]).cumsum())
    used, column = renumber(entries.column)
    return Csr(start, column.astype(np.int32), entries.value, len(used))


def _without_empty_lines(matrix: Csr) -> Csr:
    used, column = renumber(matrix.column)
    is_new = np.append(True, matrix.start[1:] > matrix.start[:-1])
    return Csr(matrix.start[is_new], column.astype(np.int32), matrix.value, len(used))


def _entries(matrix: Csr) -> Entries:
    row = np.arange(matrix.height).repeat(np.diff(matrix.start))
    return Entries(row, matrix.column.astype(np.int64), matrix.value)


def _modulo(matrix: Csr, p: int) -> Csr:
    return matrix._replace(value=modular.residues(matrix.value, None, p))


def _rank_as_dense(entries: Entries) -> int:
    row, column = renumber(entries.row)[1], renumber(entries.column)[1]
    matrix = np.zeros((row.max(initial=-1) + 1, column.max(initial=-1) + 1), entries.value.dtype)
    matrix[row, column] = entries.value
    return dense_rank(matrix)


def suits_elimination(shape: tuple[int, ...], n_entries: int) -> bool:
    """Whether the sparse method is likely to be the faster. With long rows it fills in at once."""
    cells = math.prod(shape)
    if cells <= max(tuning.current().dense_rank_cells, n_entries / DENSE_FROM_DENSITY):
        return False
    return cells > MOST_DENSE_CELLS or n_entries <= SHORT_ROW * max(shape)


def sparse_rank(entries: Entries) -> int:
    """Return the rank. An entry alone in its column, or in its row, adds 1 and takes both away."""
    check()
    rank, matrix = 0, _from_entries(entries)
    for _ in range(2):
        check()
        peeled, _columns = sparse_order.peel(matrix.start, matrix.column, matrix.width)
        rank += len(peeled)
        matrix = matrix.without(peeled).transposed()
    check()
    matrix = _without_empty_lines(matrix)
    if not suits_elimination((matrix.height, matrix.width), len(matrix.column)):
        return rank + _rank_as_dense(_entries(matrix))
    return rank + _Blocks(matrix).rank()


class _Blocks:
    """The connected blocks of a matrix, which are worked on side by side."""

    def __init__(self, matrix: Csr) -> None:
        self.matrix = matrix
        self.of_row = renumber(matrix.row_components())[1]
        self.of_column = np.empty(matrix.width, np.int64)
        self.of_column[matrix.column] = self.of_row.repeat(np.diff(matrix.start))
        self.widths, self.heights = np.bincount(self.of_column), np.bincount(self.of_row)

    def rank(self) -> int:
        """Return the sum of the blocks' ranks. A block is `doubtful` until its rank is proved."""
        check(f"eliminating {self.matrix.height:,} sparse rows")
        primes = primes_below(1 << 62)
        p = next(primes)
        solved = eliminate(*_modulo(self.matrix, p), p)
        ranks = self._ranks(solved)
        doubtful = ranks < np.minimum(self.heights, self.widths)
        if not doubtful.any():
            return int(ranks.sum())
        check()
        needed = self._primes_needed()
        doubtful &= needed > 1
        for transposed in (False, True) if self._leans_right(ranks, doubtful) else (True, False):
            nullity = (self.heights if transposed else self.widths) - ranks
            wanted = doubtful & (nullity <= VECTORS_FOR_A_PRIME * needed)
            if wanted.any() and transposed:
                flipped = self.matrix.transposed()
                left = eliminate(*_modulo(flipped, p), p)
                doubtful &= ~_confirmed(flipped, left, self.of_row, wanted)
            elif wanted.any():
                doubtful &= ~_confirmed(self.matrix, solved, self.of_column, wanted)

        dense = doubtful & (needed > tuning.current().most_sparse_primes)
        dense &= self.heights * self.widths <= MOST_DENSE_CELLS
        if dense.any():
            rows, start = self.of_row.argsort(kind="stable"), np.append(0, self.heights.cumsum())
            for block in np.flatnonzero(dense):
                own = self.matrix.take(rows[start[block] : start[block + 1]])
                ranks[block] = _rank_as_dense(_entries(own))
        doubtful &= ~dense

        # Each prime divides every minor that is larger than the greatest rank seen.
        for used, p in enumerate(primes, 1):
            doubtful &= (needed > used) & (ranks < np.minimum(self.heights, self.widths))
            if not doubtful.any():
                break
            check(f"confirming the rank: prime {used + 1:,} of {needed[doubtful].max():,}")
            system = _modulo(self.matrix.take(np.flatnonzero(doubtful[self.of_row])), p)
            ranks = np.maximum(ranks, self._ranks(eliminate(*system, p)))
        return int(ranks.sum())

    def _ranks(self, solved: Elimination) -> Positions:
        return self.widths - np.bincount(
            self.of_column[solved.free_columns], minlength=len(self.widths)
        )

    def _leans_right(self, ranks: Positions, doubtful: Mask) -> bool:
        """Whether there are fewer null vectors to check on the right than on the left."""
        nullities = (np.stack([self.widths, self.heights]) - ranks) * doubtful
        return bool(nullities[0].max() <= nullities[1].max())

    def _primes_needed(self) -> Positions:
        """For each block, enough primes that their product passes Hadamard's bound."""
        row, column, value = _entries(self.matrix)
        logs, bounds = log_sizes(value), []
        for line, block in ((row, self.of_row), (column, self.of_column)):
            largest = np.zeros(len(block))
            np.maximum.at(largest, line, logs)
            lengths = largest + np.log2(np.bincount(line, 4 ** (logs - largest[line]))) / 2
            bounds.append(np.bincount(block, lengths))
        return np.ceil(with_margin(np.minimum(*bounds)) / PRIME_BITS).astype(np.int64)


def _confirmed(matrix: Csr, solved: Elimination, block: Positions, wanted: Mask) -> Mask:
    """Which of the wanted blocks have null vectors, modulo p, that are exact as small fractions.

    Blocks share no row or column, so one vector carries a null vector of each.
    """
    confirmed, p = wanted.copy(), solved.p
    free_block = block[solved.free_columns]
    order = free_block.argsort(kind="stable")
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order)) - np.searchsorted(free_block[order], free_block[order])
    row_block, longest = block[matrix.column[matrix.start[:-1]]], int(np.diff(matrix.start).max())
    row_size = longest * magnitude(matrix.value)
    first, at_once = 0, 1
    while (left := confirmed[free_block] & (turn >= first)).any():
        check(f"checking null vectors from number {first + 1:,}")
        turns = np.arange(first, min(first + at_once, turn[left].max() + 1))
        vectors = solved.solve(((turn[:, None] == turns) & left[:, None]).astype(np.uint64))
        # A block with large null vectors fails the check below, and spoils no other.
        fractions = reconstruct(vectors, p, strict=False)
        assert fractions is not None
        # Times its denominators, a row's sum is an integer of at most so many bits.
        distinct = np.unique(fractions.denominators[fractions.denominators > 1])
        bits = math.log2(row_size * magnitude(fractions.numerators))
        bits += np.log2(distinct[-longest:]).sum()
        for q in islice(primes_below(p), math.ceil(with_margin(bits) / PRIME_BITS)):
            images = modular.residues(fractions.numerators, fractions.denominators, q)
            confirmed[row_block[_modulo(matrix, q).apply(images, q).any(axis=1)]] = False
            if not confirmed.any():
                break
        first, at_once = first + at_once, max(BLOCK_ENTRIES // max(matrix.height, matrix.width), 1)
    return confirmed
