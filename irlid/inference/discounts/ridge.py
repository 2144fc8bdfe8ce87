"""Least squares whose residual is a smooth function of the matrix, whatever its rank.

A cut-off for small singular values would make the residual jump. Ridge regression, applied twice,
keeps the share (μ² / (σ² + μ²))² of each direction instead, with rounding errors of 1e-16 / μ.
Where no singular value is near μ that is plain least squares, and faster methods give it.
"""

import math
from typing import TypeAlias

import numpy as np
from scipy.sparse import block_array, csc_array, csr_array, eye_array
from scipy.sparse.linalg import LinearOperator, lsmr, splu

from irlid.arrays import Floats, Matrix
from irlid.budget import check
from irlid.errors import UndecidedError
from irlid.linalg.factorisation import Factorisation
from irlid.linalg.normal_equations import normal_matrix
from irlid.linalg.stoppable import stoppably, svd

Found: TypeAlias = tuple[Floats, Floats]  # the residuals and the solutions

RIDGE = 1e-8
NORMAL_RIDGE, MOST_REFINEMENTS = 1e-13, 5
FEWEST_STEPS, MOST_STEPS = 200, 20_000
# The factorisation with pivoting is slow.
WIDEST_PIVOTED, LARGEST_PIVOTED = 1500, 100_000


def ridge(matrix: "Matrix | Floats", rhs: Floats) -> Found:
    """For each column of `rhs`. The matrix's columns have lengths of about 1."""
    if not matrix.shape[1]:
        return rhs, np.empty((0, rhs.shape[1]))
    if isinstance(matrix, np.ndarray):
        return _by_singular_values(matrix, rhs)
    transposed = csr_array(matrix.T)
    factors, normal = normal_matrix(matrix, np.full(matrix.shape[1], NORMAL_RIDGE))
    found = None
    # A normal matrix that was too large to form has only its diagonal, and an infinite price.
    price = factors.least_price if len(normal.column) > matrix.shape[1] else factors.price
    steps = min(price / rhs.shape[1], MOST_STEPS)
    if steps >= FEWEST_STEPS:
        found = _by_iteration(matrix, transposed, rhs, int(steps))
    if found is None and factors.price < math.inf and factors.factorise(normal.value) > 0:
        found = _by_normal_equations(matrix, transposed, rhs, factors)
    if found is None and (factors.width > WIDEST_PIVOTED or matrix.shape[0] > LARGEST_PIVOTED):
        raise UndecidedError(
            f"a system of {matrix.shape[0]:,} equations is too ill-conditioned for its size"
        )
    # Pivoting may fill in all the rows that share a column, as those that lead to a reset do.
    tallest = float(np.diff(transposed.indptr).max())
    seconds = matrix.nnz / 1e6 + tallest**2 / 1e8 + factors.width**3 / 5e8
    return found or stoppably(seconds, _by_pivoting, matrix, rhs)


def _by_singular_values(matrix: Floats, rhs: Floats) -> Found:
    left, sizes, right = svd(matrix)
    gains = sizes * (sizes**2 + 2 * RIDGE**2) / (sizes**2 + RIDGE**2) ** 2
    parts = gains[:, None] * (left.T @ rhs)
    return rhs - left @ (sizes[:, None] * parts), right.T @ parts


def _by_iteration(matrix: Matrix, transposed: Matrix, rhs: Floats, steps: int) -> Found | None:
    """None unless LSMR reaches rounding. It does so quickly on graphs that factorise badly."""

    def times(vector: Floats) -> Floats:
        check()
        return np.asarray(matrix @ vector)

    operator = LinearOperator(matrix.shape, times, transposed.dot, dtype=np.float64)
    solutions = np.empty((matrix.shape[1], rhs.shape[1]))
    for solution, column in zip(solutions.T, rhs.T, strict=True):
        solution[:], status, *_ = lsmr(operator, column, 0, 1e-14, 1e-14, 1e6, steps)
        if status not in (0, 1, 2, 4, 5):
            return None
    return rhs - matrix @ solutions, solutions


def _by_normal_equations(
    matrix: Matrix, transposed: Matrix, rhs: Floats, factors: Factorisation
) -> Found | None:
    """None unless refinement settles to rounding, which a singular value near a ridge prevents."""
    residuals, solutions = rhs, np.zeros((matrix.shape[1], rhs.shape[1]))
    for _ in range(MOST_REFINEMENTS):
        step = factors.solve(transposed @ residuals)
        solutions += step
        residuals = rhs - matrix @ solutions
        if (abs(matrix @ step).max(axis=0) <= 1e-12 * abs(rhs).max(axis=0)).all():
            return residuals, solutions
    return None


def _by_pivoting(matrix: Matrix, rhs: Floats) -> Found:
    """The augmented system has the matrix's own condition, which the normal equations square."""
    height, width = matrix.shape
    blocks = [[RIDGE * eye_array(height), matrix], [matrix.T, -RIDGE * eye_array(width)]]
    factors = splu(csc_array(block_array(blocks)))
    residuals, solutions = rhs, np.zeros((width, rhs.shape[1]))
    for _ in range(2):
        solutions += factors.solve(np.vstack([residuals, np.zeros_like(solutions)]))[height:]
        residuals = rhs - matrix @ solutions
    return residuals, solutions
