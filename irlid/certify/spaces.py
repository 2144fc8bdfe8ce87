"""Solves equation (1) by dense linear algebra, modulo a small prime or in floats.

A space of solutions is held as matrices with a column for each of its dimensions. Backward
induction goes through the equations, and each batch of them narrows the space.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from irlid import tuning
from irlid.arrays import Array, Floats, Mask, Matrix
from irlid.budget import check
from irlid.certify.definition import Definition
from irlid.errors import UndecidedError
from irlid.linalg.stoppable import stoppably, svd, triangle

BATCH = 200  # equations that are reduced at once
CLEARLY_VISIBLE = 0.05  # a singular value
ARITHMETIC = 1e-14  # its error, as a share of the magnitudes
FEW = 32  # faint directions that are found by iteration
SHIFT = 1e-6  # of the squared singular values, in that iteration
MOST_WORK = 1e11  # edges x dimensions, over all decisions


class Table(NamedTuple):
    """A reward class. The pairs of a `group` share a reward; with features each is its own."""

    group: Array
    is_known: Mask


class Steps:
    """A matrix to multiply by. Its long rows are held dense, and equal ones only once."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.place = matrix, np.full(matrix.shape[0], -1)
        long = np.flatnonzero(16 * np.diff(matrix.indptr) > matrix.shape[1])
        rows, places = matrix[long].toarray(), dict[bytes, int]()
        self.place[long] = [places.setdefault(row.tobytes(), len(places)) for row in rows]
        self.dense = rows[np.unique(self.place[long], return_index=True)[1]]

    def times(self, values: Floats, rows: Array) -> Floats:
        """These rows of the product."""
        is_long, product = self.place[rows] >= 0, np.empty((len(rows), values.shape[1]))
        if is_long.any():
            used, which = np.unique(self.place[rows[is_long]], return_inverse=True)
            product[is_long] = _product(self.dense[used], values)[which]
        short = np.flatnonzero(~is_long)
        for part in _slabs(product[: len(short)], 1 << 21):
            product[short[part]] = self.matrix[rows[short[part]]] @ values
        return product


class Space(ABC):
    """`change` has a row for each group that `is_defined`. No equation has touched the others."""

    def __init__(self, table: Table, features: Floats | None) -> None:
        self.group, n_groups = table.group, int(table.group[-1]) + 1
        self.change = np.zeros((n_groups, 0)) if features is None else features
        self.values = self.change[:0]
        self.is_defined = np.full(n_groups, features is not None)
        self.is_defined[table.group[table.is_known]] = True
        self.impose(self.change[table.group[table.is_known]])

    @property
    def width(self) -> int:
        return int(self.change.shape[1])

    @abstractmethod
    def reduced(self, matrix: Floats) -> Floats:
        """The matrix itself, changed in place."""

    @abstractmethod
    def impose(self, residuals: Floats) -> None:
        """Keep the combinations of the columns that leave no residual."""

    def widen(self, count: int) -> Array:
        """Add columns of zeros, and return their indices."""
        self.change, self.values = (
            np.pad(m, ((0, 0), (0, count))) for m in (self.change, self.values)
        )
        return np.arange(self.width - count, self.width)

    def observe(self, definition: Definition, future: Matrix) -> None:
        """Narrow the space to what one expert does not show. `future` is its γ P."""
        dynamics, group = definition.dynamics, self.group[definition.positions]
        state, work, lengths = dynamics.pair_state, 0, np.diff(future.indptr)
        steps = Steps(future)
        self.values = np.zeros((dynamics.n_states, self.width))
        is_seen = np.zeros(dynamics.n_states, bool)
        for _, occupied in definition.layers():
            is_seen |= occupied
        if definition.horizon == math.inf:
            added = self.widen(int(is_seen.sum()))
            self.values[is_seen, added] = 1
        else:
            # One defined action in a state gives its value, and that defines the other actions.
            is_seen[state[self.is_defined[group]]] = False
            first = group[dynamics.pair_start[:-1][is_seen]]
            added = self.widen(len(first))
            self.change[first, added], self.is_defined[first] = 1, True
        for _, occupied in definition.layers():
            pairs = np.flatnonzero(occupied[state])
            is_defined = self.is_defined[group[pairs]]
            if (work := work + int(lengths[pairs].sum()) * self.width) > MOST_WORK:
                raise UndecidedError("the horizon is too long to check so many dimensions")
            later = self.reduced(steps.times(self.values, pairs))
            is_equation = np.ones(len(pairs), bool)  # and no definition
            if definition.horizon != math.inf:
                lead = np.flatnonzero(is_defined)
                lead = lead[np.diff(state[pairs[lead]], prepend=-1) > 0]
                self.values[occupied] = self.reduced(self.change[group[pairs[lead]]] + later[lead])
                is_equation[lead] = False
            needed = later
            for part in _slabs(needed):
                needed[part] = self.values[state[pairs[part]]] - later[part]
            new, one = np.unique(group[pairs[~is_defined]], return_index=True)
            one = np.flatnonzero(~is_defined)[one]
            for part in _slabs(needed[: len(new)]):
                self.change[new[part]] = self.reduced(needed[one[part]])
            self.is_defined[new], is_equation[one] = True, False
            needed, pairs = needed[is_equation], pairs[is_equation]
            del later
            for part in _slabs(needed):
                needed[part] -= self.change[group[pairs[part]]]
            self.impose(needed)
        self.values = self.change[:0]

    def keep_constants(self) -> None:
        """Narrow the space to the changes that are the same for all pairs."""
        defined, self.change = self.change[self.is_defined], self.change[:0]
        defined -= defined[:1].copy()
        self.impose(defined[1:])
        if not len(defined):
            self.widen(1)
        self.is_defined[:] = True

    @property
    def dimension(self) -> int:
        return self.width + int(np.count_nonzero(~self.is_defined))


class ModularSpace(Space):
    """Residues of either sign, in floats. The prime is below 2^19, so 2^15 products are exact."""

    def __init__(self, table: Table, features: Floats | None, prime: int) -> None:
        self.prime = prime
        super().__init__(table, features)

    def reduced(self, matrix: Floats) -> Floats:
        for rows in _slabs(matrix):
            multiple = matrix[rows] * (1 / self.prime)
            np.rint(multiple, multiple)
            multiple *= self.prime
            matrix[rows] -= multiple
        return matrix

    def impose(self, residuals: Floats) -> None:
        from flint import nmod_mat

        residuals, is_kept = self.reduced(residuals), np.ones(self.width, bool)
        left = np.flatnonzero(residuals.any(axis=1))
        while len(left):
            used = np.flatnonzero(residuals[left[:BATCH]].any(axis=0))
            batch = residuals[left[:BATCH, None], used].astype(np.int64)
            echelon, rank = nmod_mat(batch.tolist(), self.prime).rref()
            entries = map(int, echelon.entries()[: rank * len(used)])
            rows = np.zeros((rank, self.width))
            rows[:, used] = np.fromiter(entries, np.float64).reshape(rank, -1)
            pivots, span = (rows != 0).argmax(axis=1), slice(used[0], used[-1] + 1)
            is_kept[pivots] = False  # these columns become zero
            for matrix in self.change, self.values, residuals:
                touched = np.flatnonzero(matrix[:, pivots].any(axis=1))
                for some in (touched[part] for part in _slabs(matrix[: len(touched), span])):
                    cleared = matrix[some, span] - matrix[some[:, None], pivots] @ rows[:, span]
                    matrix[some, span] = self.reduced(cleared)
            left = np.flatnonzero(residuals.any(axis=1))
        if not is_kept.all():
            self.change, self.values = (m.compress(is_kept, 1) for m in (self.change, self.values))


class FloatSpace(Space):
    """Only clearly visible directions are dropped. The residuals of the others are kept."""

    def __init__(self, table: Table, features: Floats | None) -> None:
        self.residuals = np.zeros((0, 0 if features is None else features.shape[1]))
        self._squares = 1.0  # of the magnitudes behind the residuals
        super().__init__(table, features)

    def reduced(self, matrix: Floats) -> Floats:
        return matrix

    def widen(self, count: int) -> Array:
        self.residuals = np.pad(self.residuals, ((0, 0), (0, count)))
        return super().widen(count)

    def impose(self, residuals: Floats) -> None:
        largest = max(1.0, self.values.max(initial=0), -self.values.min(initial=0))
        squares = (len(residuals) + len(self.values)) * largest**2
        self._squares += squares
        if np.linalg.norm(residuals) < ARITHMETIC / 2 * math.sqrt(squares):
            return  # all such batches together stay below the least singular value
        self.residuals = np.vstack([self.residuals, residuals[residuals.any(axis=1)]])
        if (faint := few_faint_directions(self.residuals)) is not None:
            self._keep(faint)
        if len(self.residuals) > self.width:
            self.residuals = triangle(self.residuals)
        if np.linalg.norm(self.residuals) > 2 * CLEARLY_VISIBLE:
            _, sizes, right = svd(self.residuals, full_matrices=True)
            self._keep(right[np.count_nonzero(sizes > CLEARLY_VISIBLE) :].T)

    def _keep(self, basis: Floats) -> None:
        self.change, self.values, self.residuals = (
            _product(matrix, basis) for matrix in (self.change, self.values, self.residuals)
        )

    def singular_values(self) -> Floats:
        """One for each dimension, ascending, and none less than the error of the arithmetic."""
        seconds = self.residuals.size * min(self.residuals.shape) / 5e9
        sizes = stoppably(seconds, np.linalg.svdvals, self.residuals)
        sizes = np.sort(np.append(sizes, np.zeros(self.dimension - len(sizes))))
        return np.asarray(np.maximum(sizes, ARITHMETIC * math.sqrt(self._squares)))


def few_faint_directions(residuals: Floats) -> Floats | None:
    """An orthonormal basis beside which all is clearly visible, if a few directions are enough.

    Inverse iteration finds it, and a Cholesky factorisation confirms it. That takes a tenth of the
    time of the singular values.
    """
    from scipy.linalg import cho_factor, cho_solve

    height, width = residuals.shape
    if width < tuning.current().checker_iterates_from or height < width - FEW:
        return None
    if np.linalg.norm(residuals) ** 2 < (width - FEW) * CLEARLY_VISIBLE**2:
        return None
    squares = np.zeros((width, width))
    for top in range(0, height, 1024):
        check()
        squares += residuals[top : top + 1024].T @ residuals[top : top + 1024]
    basis, diagonal = np.random.default_rng(0).standard_normal((width, FEW)), np.diag_indices(width)
    try:
        squares[diagonal] += SHIFT
        factor = cho_factor(squares, check_finite=False)
        # Each pass leaves SHIFT / CLEARLY_VISIBLE² of the rest. Its residual is not from the
        # squares, which have only half the digits.
        for _ in range(6):
            check()
            step = cho_solve(factor, residuals.T @ (residuals @ basis), check_finite=False)
            basis = np.linalg.qr(basis - step)[0]
        squares += basis @ basis.T
        squares[diagonal] -= SHIFT + CLEARLY_VISIBLE**2
        cho_factor(squares, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        return None
    return basis


def _product(left: Floats, right: Floats) -> Floats:
    """`left @ right`, with a poll after every few billion operations."""
    product, step = np.empty((len(left), right.shape[1])), 64 + (1 << 31) // max(right.size, 1)
    for top in range(0, len(left), step):
        check()
        np.matmul(left[top : top + step], right, product[top : top + step])
    return product


def _slabs(matrix: Floats, entries: int = 1 << 15) -> Iterator[slice]:
    """Its rows, by default a cache's worth at a time."""
    step = 1 + entries // max(matrix.shape[1], 1)
    for top in range(0, len(matrix), step):
        check()
        yield slice(top, top + step)


def count_faint(sizes: Floats) -> int:
    return int(np.count_nonzero(sizes < CLEARLY_VISIBLE / 2))


def lifted(given: Floats, shaken: Sequence[Floats]) -> list[int]:
    """For each shake, how many singular values it has raised by half or more."""
    faint = given[: count_faint(given)]
    counts = np.arange(1, len(faint) + 1)
    return [int((counts - after.searchsorted(1.5 * faint)).max(initial=0)) for after in shaken]
