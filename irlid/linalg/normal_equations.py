"""The normal matrix AᵀA of a sparse matrix, and systems in it with a positive shift."""

import math
from collections.abc import Iterable
from threading import Lock

import numpy as np
from scipy.sparse import csr_array, diags_array

from irlid import tuning
from irlid._kernels.conjugate_gradients import SIDES, ConjugateGradients
from irlid.arrays import Array, Floats, Mask, Matrix
from irlid.budget import check
from irlid.caching import cached_property
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import CALL_ENTRIES, Factorisation, SlowConvergenceError, Solver
from irlid.linalg.gram import gram

MOST_STEPS, REFINEMENTS, PLAIN_REFINEMENTS = 50_000, 60, 4
# Added to the unit diagonal, it keeps the pivots positive under a shift that rounding rivals.
LEAST_RIDGE = 1e-15
# The equations are solved again and again, so the first solution is charged for so many.
USUAL_SOLVES = 4
MOST_NORMAL_ENTRIES = 300_000_000
# A dense product is so many times quicker for each term. It takes so many rows at a time.
DENSE_SPEEDUP, DENSE_ROWS, WIDEST_DENSE = 64, 2048, 4500


class NormalEquations:
    """Solves (AᵀA + `shift` I) x = b by conjugate gradients, and by factors once they are due.

    Forming AᵀA takes as long as a few hundred steps. A random graph needs fewer, so it waits,
    unless the caller knows that iteration `is_slow`.
    """

    def __init__(self, matrix: Matrix, shift: float, is_slow: bool = False) -> None:
        self._scale, self._rows = unit_columns(matrix, column_squares(matrix) + shift)
        self._shift = shift * self._scale**2
        self._first_steps = 0 if is_slow else 3 * tuning.current().steps_before_normal_matrix
        self.is_factorised = False
        self._factorising = Lock()

    @property
    def is_formed(self) -> bool:
        return "_normal" in vars(self)

    def solve(self, rhs: Floats, accuracy: float) -> Floats:
        """The solution for a vector, or for each column of a matrix.

        The residual that the iteration tracks ends at most `accuracy` times the right-hand side.
        The true one is larger by rounding, which is about 1e-16 |A|² |x|.
        """
        if rhs.ndim == 1:
            return self.solve(rhs[:, None], accuracy)[:, 0]
        solution, left = np.empty(rhs.shape), np.arange(rhs.shape[1] if rhs.size else 0)
        is_refined = False
        while len(left):
            if self.is_factorised and not is_refined:
                solution[:, left], is_accurate = self._refined(rhs[:, left], accuracy)
                left, is_refined = left[~is_accurate], True
            else:
                some, left = left[:SIDES], left[SIDES:]
                solution[:, some] = self._iterated(rhs[:, some], accuracy)
        return solution

    def _refined(self, rhs: Floats, accuracy: float) -> tuple[Floats, Mask]:
        """Iterative refinement of all columns at once, and which of them it made accurate."""
        scale, shift, lu = self._scale[:, None], self._shift[:, None], self._normal[0]
        goal, gradient = accuracy**2 * np.einsum("ij,ij->j", rhs, rhs), rhs * scale
        x, matrix = np.zeros(rhs.shape), self._matrix
        for _ in range(PLAIN_REFINEMENTS):
            check()
            x += (step := lu.solve(gradient))
            gradient -= matrix.T @ (matrix @ step)
            step *= shift
            gradient -= step
            np.divide(gradient, scale, out=step)
            if (is_accurate := np.einsum("ij,ij->j", step, step) <= goal).all():
                break
        return x * scale, is_accurate

    def _iterated(self, rhs: Floats, accuracy: float) -> Floats:
        """The solutions for at most `SIDES` columns."""
        (n, count), scale = rhs.shape, self._scale[:, None]
        size = np.array([abs(column).max() or 1.0 for column in rhs.T])
        gradient = np.zeros((n, SIDES))
        gradient[:, :count] = rhs / size
        goal = accuracy**2 * np.einsum("ij,ij->j", gradient, gradient)
        gradient *= scale
        iteration = ConjugateGradients(self._rows, self._shift, gradient, self._scale**-2, goal)

        def converges(turns: Iterable[object], precondition: Solver = np.asarray) -> bool:
            for _ in turns:
                check()
                if iteration.step(precondition(gradient)):
                    return True
            return False

        if self.is_factorised or not converges(self._turns()):
            lu, normal = self._normal
            with self._factorising:
                if not self.is_factorised:  # else another thread may be solving with the factors
                    lu.factorise(normal.value)
                    self.is_factorised = True
            iteration.restart()
            if not converges(range(REFINEMENTS), lu.solve):
                raise SlowConvergenceError(f"a system of {n:,} unknowns is singular in floats")
        return np.asarray(iteration.x[:, :count] * (scale * size))

    def _turns(self) -> Iterable[None]:
        """Yield before each step without factors. Each solution gets a third of the first steps."""
        steps, limits = 0, tuning.current()
        while not self.is_formed and steps < limits.steps_before_normal_matrix:
            if self._first_steps <= 0:
                break
            steps, self._first_steps = steps + 1, self._first_steps - 1
            yield None
        lu, normal = self._normal
        work = 3 * len(self._rows.column) + 12 * self._rows.width + CALL_ENTRIES
        price = work / (len(normal.column) + CALL_ENTRIES) * (1 if lu.spent else USUAL_SOLVES)
        lu.spent += steps * price
        yield from lu.turns(price, MOST_STEPS)

    @cached_property
    def _matrix(self) -> Matrix:
        return self._rows.to_scipy()

    @cached_property
    def _normal(self) -> tuple[Factorisation, Csr]:
        return normal_matrix(self._matrix, self._shift + LEAST_RIDGE)


def column_squares(matrix: Matrix) -> Floats:
    return np.asarray(np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]), np.float64)


def unit_columns(matrix: Matrix, squares: Array) -> tuple[Floats, Csr]:
    """The factor that gives a column with this sum of squares the norm 1, and the scaled matrix."""
    scale = 1 / np.sqrt(np.where(squares > 0, squares, 1))
    return scale, Csr.from_scipy(matrix)._replace(value=matrix.data * scale[matrix.indices])


def normal_matrix(matrix: Matrix, ridge: Floats) -> tuple[Factorisation, Csr]:
    """AᵀA + diag(`ridge`), ready to be factorised.

    If long rows would fill it and it is too wide to be dense, it is not formed, and has no price.
    """
    height, n = matrix.shape
    products = np.square(np.diff(matrix.indptr), dtype=float).sum()
    is_dense = n <= WIDEST_DENSE and height * n * n < DENSE_SPEEDUP * products
    is_formed = is_dense or products <= MOST_NORMAL_ENTRIES
    normal = csr_array(diags_array(ridge))
    if is_dense:
        total = np.diag(ridge)
        for top in range(0, height, DENSE_ROWS):
            check()
            total += gram(matrix[top : top + DENSE_ROWS].toarray())
        normal = csr_array(total)
    elif is_formed:
        squares = Csr.from_scipy(matrix.T.tocsr()).times(Csr.from_scipy(matrix), 0).to_scipy()
        check()
        normal = normal + squares
        del squares
    rows = Csr.from_scipy(normal)
    check()
    lu = Factorisation(rows.start, rows.column, symmetric=True)
    if not is_formed:
        lu.price = math.inf
    return lu, rows
