"""Sparse least squares of any rank, by preconditioned conjugate gradients.

The preconditioner is first the diagonal blocks of the normal matrix, and then, once
`Factorisation` says that it is due, all of it. The residual is worked out from the matrix itself,
so the normal equations cost iterations but no accuracy.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from threading import Lock

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from irlid.arrays import Array, Floats, Matrix
from irlid.budget import check
from irlid.caching import cached_property
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import (
    Factorisation,
    SlowConvergenceError,
    Solver,
    dot,
    factorise,
)
from irlid.linalg.normal_equations import (
    MOST_STEPS,
    REFINEMENTS,
    column_squares,
    normal_matrix,
    unit_columns,
)

# Added to the unit diagonal, it makes a singular normal matrix definite in spite of rounding.
RIDGE, BLOCK_RIDGE = 1e-13, 1e-10
# These are shares of each column's own square, or of the last number if that is larger.
LOW_RIDGES, FAINTEST_COLUMN = (1e-15, 4e-15, 2e-14), 1e-8
FIRST_REFINEMENTS = 6
# The gains fall by about so many digits in all. Their rate is taken after each so many steps.
GAIN_DIGITS, STEPS_FOR_RATE = 24, 16
MOST_AHEAD = 4  # times the steps so far, since the rate often picks up after a plateau
SMALL_GROUP = 4  # rows; the contrasts of a larger group would have too many entries


class LeastSquares:
    """Solves problems that minimise |A x + effect[group] - rhs|².

    A is `matrix`. The rows of one `group` share a free fixed effect; those of group -1 have none.
    `block` numbers the columns so that those that are nearly parallel share a number. With `hurry`,
    a system that has neither converged nor been factorised after so many steps is given up, as the
    caller has a better one. `solve` raises `SlowConvergenceError` then, and if factorising is
    out of reach. If `matrix` is what is left of a larger one, `squares` has the sum of squares of
    each of that one's columns, so that what rounding left of a column is not taken for a column.
    """

    def __init__(
        self,
        matrix: Matrix,
        group: Array | None = None,
        block: Array | None = None,
        hurry: int | None = None,
        squares: Array | None = None,
    ) -> None:
        squares = column_squares(matrix) if squares is None else squares
        self._scale, rows = unit_columns(matrix, squares)
        check()
        self._contrasts: Csr | None = None
        self._absorbed: Matrix | None = None
        if group is not None:
            self._contrasts, self._absorbed = _contrasts(group)
            rows = self._contrasts.times(rows, 0)
        self._matrix: Matrix = rows.to_scipy()
        self._transposed = self._matrix.T
        self._block, self._hurry = block, hurry
        self.is_factorised = self._is_lowered = False
        self._factorising = Lock()

    def solve(self, rhs: Floats, norm: float = 0.0) -> Floats:
        """An x of least cost, to the rounding of `rhs`, or of a vector of this `norm`."""
        size = np.abs(rhs).max(initial=0) or 1.0
        residual = rhs / size
        floor = (math.ulp(1.0) / 4) ** 2 * max(dot(residual, residual), (norm / size) ** 2)
        if self._contrasts is not None:
            residual = self._contrasts.apply(residual[:, None], 0)[:, 0]
        residual = self._project(self._project(residual))

        least = math.inf

        def is_done(residual: Floats, _: Floats, gain: float) -> bool:
            # A smaller gain is rounding, which the ridge would blow up along the null space. So is
            # a step that did not lower the cost.
            nonlocal least
            previous, least = least, float(dot(residual, residual))
            share = 1e-8 if least <= 1e4 * floor else 1e-14
            return least <= floor or gain <= share * least or least > previous

        if not len(self._scale) or dot(residual, residual) <= floor:
            return np.zeros(len(self._scale))
        return self._minimise(_Point(residual, len(self._scale)), is_done) * size

    def _minimise(self, point: "_Point", is_done: "_Test") -> Floats:
        lu, n = self._normal[0], len(self._scale)
        if not self.is_factorised:
            turns = self._while_quick(lu.turns(self._step_price, self._hurry or MOST_STEPS), point)
            if not lu.is_due() and self._descend(point, self._by_blocks, turns, is_done):
                self._hurry = None  # the system has proved itself
                return np.asarray(point.x * self._scale)
            if self._hurry and not lu.is_due():
                raise SlowConvergenceError("the linear system is costly to iterate and factorise")
            vars(self).pop("_by_blocks", None)
            with self._factorising:
                if not self.is_factorised:  # else another thread may be solving with the factors
                    lu.factorise(self._normal[1].value)
                    self.is_factorised = True
        padding = np.zeros(self._normal[1].height - n)

        def refine(steps: int) -> bool:
            return self._descend(
                point, lambda x: lu.solve(np.append(x, padding))[:n], range(steps), is_done
            )

        if not refine(FIRST_REFINEMENTS):
            self._lower_ridge()
            refine(REFINEMENTS)
        return np.asarray(point.x * self._scale)

    def _lower_ridge(self) -> None:
        """Directions fainter than the ridge converge slowly. Take the least that keeps pivots."""
        if self._is_lowered:
            return
        self._is_lowered = True
        (lu, normal), n = self._normal, len(self._scale)
        row = np.arange(normal.height, dtype=np.int32).repeat(np.diff(normal.start))
        has_ridge, value = (row == normal.column) & (row < n), normal.value.copy()
        squares = column_squares(self._matrix)
        for ridge in LOW_RIDGES:
            value[has_ridge] = squares + ridge * squares.clip(min=FAINTEST_COLUMN)
            if lu.factorise(value) > 0:
                return
        lu.factorise(normal.value)

    def _while_quick(self, turns: Iterator[None], point: "_Point") -> Iterator[None]:
        """The turns, until the gains fall so slowly that those to come would pay for factors."""
        lu, first = self._normal[0], 0.0
        for step, _ in enumerate(turns):
            first = first or point.gain
            if step and step % STEPS_FOR_RATE == 0:
                digits = max(math.log10(first / point.gain), 1)
                ahead = step * self._step_price * min(GAIN_DIGITS / digits - 1, MOST_AHEAD)
                if lu.is_due(ahead):
                    lu.spent += ahead
                    return
            yield

    def _descend(
        self, point: "_Point", precondition: Solver, turns: Iterable[object], is_done: "_Test"
    ) -> bool:
        """Take a step for each turn, and tell whether nothing is left to gain."""
        direction, previous = np.zeros_like(point.x), 1.0
        for _ in turns:
            check()
            gradient = np.asarray(self._transposed @ point.residual)
            guided = precondition(gradient)
            gain = float(dot(gradient, guided))
            if is_done(point.residual, gradient, gain):
                return True
            direction *= gain / previous
            direction += guided
            image = self._project(self._matrix @ direction)
            length = dot(gradient, direction) / dot(image, image)
            point.x += length * direction
            image *= length
            point.residual = self._project(np.subtract(point.residual, image, out=image))
            previous = point.gain = gain
        return False

    def _project(self, vector: Floats) -> Floats:
        """Remove, in place, the part that the large groups' effects explain."""
        if self._absorbed is not None:
            vector -= self._absorbed @ (self._absorbed.T @ vector)
        return vector

    @cached_property
    def _normal(self) -> tuple[Factorisation, Csr]:
        """The normal matrix, with the large groups' effects as further unknowns."""
        both = self._matrix
        if self._absorbed is not None:
            both = hstack([both, self._absorbed], format="csr")
        ridge = np.zeros(both.shape[1])
        ridge[: len(self._scale)] = RIDGE
        return normal_matrix(both, ridge)

    @property
    def _step_price(self) -> float:
        """In products with the normal matrix."""
        vectors = self._matrix.shape[0] * (3 if self._absorbed is None else 12)
        return (2 * self._matrix.nnz + vectors + 60_000) / (len(self._normal[1].column) + 20_000)

    @cached_property
    def _by_blocks(self) -> Solver:
        if self._block is None or not self._matrix.nnz:
            return lambda gradient: gradient
        local = _within_blocks(self._matrix, self._block)
        if self._absorbed is not None:
            local = local - _within_blocks(csr_array(self._absorbed.T @ self._matrix), self._block)
        factors = factorise(local + BLOCK_RIDGE * eye_array(len(self._block)), symmetric=True)
        return _as_product(factors.solve, self._block)


_Test = Callable[[Floats, Floats, float], bool]


class _Point:
    """A solution under improvement."""

    def __init__(self, residual: Floats, n: int) -> None:
        self.x, self.residual = np.zeros(n), residual
        self.gain = 0.0  # of the last step


def _contrasts(group: Array) -> "tuple[Csr, Matrix | None]":
    """Orthonormal combinations of the rows that keep all but the small groups' effects.

    A small group gives Helmert's contrasts: each row against the mean of those before it. Other
    rows stay as they are. The orthonormal columns that come second span the large groups' effects.
    """
    order, counts, before = _sorted_groups(group + 1)
    size = counts.repeat(counts)
    is_large = size > SMALL_GROUP
    is_large[: counts[0]] = False
    stays = is_large.copy()
    stays[: counts[0]] = True
    parts = [Csr.selecting(order[stays], len(group), 0)]
    for k in range(1, SMALL_GROUP):
        last = np.flatnonzero(~stays & (before == k))
        weights = np.append(np.ones(k), -k) / math.sqrt(k * (k + 1))
        column = order[last[:, None] + np.arange(-k, 1)].ravel()
        start = np.arange(0, len(column) + 1, k + 1)
        parts.append(Csr(start, column, np.tile(weights, len(last)), len(group)))
    contrasts = Csr.stack(parts, len(group))
    if not is_large.any():
        return contrasts, None
    effect, row = np.cumsum(before[is_large] == 0) - 1, np.flatnonzero(is_large[stays])
    shape = contrasts.height, effect[-1] + 1
    return contrasts, csr_array((size[is_large] ** -0.5, (row, effect)), shape)


def _as_product(solve: Solver, block: Array) -> Solver:
    """A block diagonal solver as a product with the inverse, which is quicker for small blocks."""
    order, counts, place = _sorted_groups(block)
    if counts.max() > SMALL_GROUP:
        return solve
    probes = np.zeros((len(block), counts.max()))
    probes[order, place] = 1
    first = (counts.cumsum() - counts)[block]
    row, turn = np.nonzero(np.arange(counts.max()) < counts[block][:, None])
    entries = solve(probes)[row, turn], (row, order[first[row] + turn])
    inverse: Matrix = Csr.from_scipy(csr_array(entries)).to_scipy()
    return lambda gradient: np.asarray(inverse @ gradient)


def _sorted_groups(group: Array) -> tuple[Array, Array, Array]:
    """The order that sorts these numbers, the count of each, and each place's rank in its run."""
    counts = np.bincount(group, minlength=1)
    place = np.arange(len(group)) - (counts.cumsum() - counts).repeat(counts)
    return group.argsort(stable=True).astype(np.int32), counts, place


def _within_blocks(matrix: Matrix, block: Array) -> Matrix:
    """The entries of matrixᵀ matrix whose row and column share a block."""
    # Each row is split into one for each block, whose entries are adjacent once they are sorted.
    order = block.argsort(stable=True).astype(np.int32)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    rows = csr_array((matrix.data.copy(), place[matrix.indices], matrix.indptr), matrix.shape)
    rows.sort_indices()
    column = order[rows.indices]
    is_first = np.append(np.diff(block[column], prepend=-1) != 0, True)
    is_first[rows.indptr] = True
    check()
    split = Csr(np.flatnonzero(is_first), column, rows.data, len(order))
    return Csr.from_scipy(split.to_scipy().T.tocsr()).times(split, 0).to_scipy()
