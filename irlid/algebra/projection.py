"""A small null space of a large sparse matrix of floats, by projecting random vectors onto it.

A random vector has a part along every singular direction. If an iteration brings A x down to the
noise, it has therefore removed every direction that is not null, and its speed bounds their
singular values from below. An iteration that stalls proves nothing, and raises.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import LinearOperator, lsqr

from irlid.algebra.gap import Gap, compress
from irlid.arrays import Floats
from irlid.budget import check, interruptibly
from irlid.errors import UndecidedError
from irlid.planning.elimination import (
    WIDEST_FACTORISED,
    factorise,
    products_per_factorisation,
    separator,
)

Matrix: TypeAlias = "csr_array[np.float64]"
# Gives the null part of a vector to a tolerance, and a bound under the singular values of what it removed.
Projector: TypeAlias = Callable[[Floats, float], tuple[Floats, float]]

SPARE = 2  # vectors beyond the nullity, which make an unlucky draw harmless
MOST_STEPS = 20_000
MOST_SOLVES = 40


class StalledError(UndecidedError):
    """The iterations did not separate the null space from the rest."""


def null_vectors(matrix: Matrix, gap: Gap, most: int) -> Floats:
    """An orthonormal basis of the null space, if that has at most `most` dimensions."""
    height, width = matrix.shape
    too_many = StalledError(
        f"a connected system of {width:,} unknowns in inexact floats has more than {most} "
        "independent solutions, which is too many to count numerically"
    )
    if width - height > most:
        raise too_many
    magnitudes = abs(matrix)
    size = max(1.0, math.sqrt(magnitudes.sum(axis=0).max() * magnitudes.sum(axis=1).max()))
    noise = gap.precision * size
    zero, nonzero = gap.thresholds(noise, size)
    project = _fastest_projector(matrix, max(1e-7 * size, 4 * nonzero))
    rng, vectors, least = np.random.default_rng(0), np.empty((width, 0)), math.inf
    while vectors.shape[1] <= most:
        fresh = rng.standard_normal((width, max(SPARE + 1, vectors.shape[1])))
        for tolerance in (zero, zero / 8):  # the second pass removes what the rounding of the first left
            results = [project(vector, tolerance) for vector in fresh.T]
            least = min(least, *(bound for _, bound in results))
            both = np.column_stack([vectors, *(vector for vector, _ in results)])
            fresh = np.linalg.qr(both)[0][:, vectors.shape[1] :]
        vectors = np.column_stack([vectors, fresh])
        if least < nonzero:
            raise StalledError(
                f"a singular value of about {least:.1e} is too near the input's rounding "
                "to be called zero or not"
            )
        _, singular_values, right = np.linalg.svd(compress(matrix @ vectors))
        rank = gap.split(np.minimum(singular_values, least), noise, size)
        if rank >= SPARE:
            return np.asarray(vectors @ right[rank:][::-1].T)
    raise too_many


def _fastest_projector(matrix: Matrix, resolution: float) -> Projector:
    """Iterate for as long as a factorisation would take; factorise if that was not enough."""
    transposed = matrix.T.tocsr()
    is_sparse = np.square(np.diff(matrix.indptr), dtype=np.float64).sum() < 3e8
    gram = transposed @ matrix if is_sparse else None
    width = WIDEST_FACTORISED + 1 if gram is None else separator(gram)
    steps = MOST_STEPS
    if width <= WIDEST_FACTORISED:
        steps = min(steps, products_per_factorisation(width, matrix.nnz) // 8)
    factored: Projector | None = None

    def project(vector: Floats, tolerance: float) -> tuple[Floats, float]:
        nonlocal factored
        if factored is None:
            try:
                return _by_lsqr(matrix, transposed, vector, tolerance, steps)
            except StalledError:
                if gram is None or width > WIDEST_FACTORISED:
                    raise
            factored = _by_factors(matrix, gram, resolution)
        return factored(vector, tolerance)

    return project


def _by_lsqr(
    matrix: Matrix, transposed: Matrix, vector: Floats, tolerance: float, steps: int
) -> tuple[Floats, float]:
    def forward(x: Floats) -> Floats:
        check(f"iterating on {matrix.shape[1]:,} unknowns")
        return matrix @ x

    image = matrix @ vector
    if (norm := np.linalg.norm(image)) <= tolerance:
        return vector, math.inf
    operator = LinearOperator(matrix.shape, forward, transposed.dot, dtype=np.float64)
    result = lsqr(operator, image, atol=0, btol=tolerance / norm, conlim=0, iter_lim=steps + 1)
    removed, stop, residual, matrix_norm, condition = (result[i] for i in (0, 1, 3, 5, 6))
    if stop == 7 or residual > max(tolerance, 1e-13 * norm):
        raise StalledError(f"the iteration on {matrix.shape[1]:,} unknowns stalled")
    return vector - removed, matrix_norm / condition


def _by_factors(matrix: Matrix, gram: Matrix, resolution: float) -> Projector:
    """Each solve multiplies a direction with singular value s by 1 / (1 + (s / resolution)²)."""
    check(f"factorising {gram.shape[0]:,} unknowns")
    shifted = gram + resolution**2 * eye_array(gram.shape[0], format="csr")
    solve = interruptibly(lambda: factorise(shifted))

    def project(vector: Floats, tolerance: float) -> tuple[Floats, float]:
        for solves in range(1, MOST_SOLVES):
            check()
            vector = vector - solve(matrix.T @ (matrix @ vector))
            floor = 1e-15 * float(np.linalg.norm(vector))
            if np.linalg.norm(matrix @ vector) <= max(tolerance, floor):
                shrinkage = (resolution / max(tolerance, floor)) ** (1 / solves)
                return vector, resolution * math.sqrt(max(shrinkage - 1, 0))
        raise StalledError(
            f"a system of {gram.shape[0]:,} unknowns has singular values below {resolution:.1e} "
            "that are not clearly zero"
        )

    return project
