"""BiCGSTAB (van der Vorst 1992) for I - γ P or its transpose."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from irlid._kernels.krylov import advance, products, turn
from irlid.arrays import Floats, Matrix
from irlid.linalg.factorisation import Solver

ROUNDING = 2 * math.ulp(1.0)
# A state that is visited more often than this has a value that is mostly rounding.
MOST_VISITS = 1e14


class Guide(Protocol):
    """A preconditioned matrix, as the kernel's `IncompleteFactors` is."""

    def enter(self, residual: Floats) -> None:
        """Precondition a residual from the left."""

    def apply(self, vector: Floats, step: Floats, image: Floats, scratch: Floats) -> None:
        """Write the `step` that a vector suggests, and what it takes from an entered residual."""


class FromTheRight(NamedTuple):
    """The `Guide` of an approximate solver."""

    matrix: Matrix
    solve: Solver

    def enter(self, residual: Floats) -> None:
        pass

    def apply(self, vector: Floats, step: Floats, image: Floats, scratch: Floats) -> None:
        step[:] = self.solve(vector)
        image[:] = self.matrix @ step


class Iteration:
    """It restarts until the true residual is small enough. `matrix` is `transposed` already."""

    def __init__(self, matrix: Matrix, rhs: Floats, transposed: bool, accuracy: float) -> None:
        self._matrix, self._transposed, self._accuracy = matrix, transposed, accuracy
        self._unit = float(np.abs(rhs).max()) or 1.0
        self._rhs, self._best = rhs / self._unit, np.zeros(len(rhs))
        self._size = self._least = self._norm(self._rhs)
        self._residual, self._rng = self._rhs, np.random.default_rng(0)

    @property
    def solution(self) -> Floats:
        return self._best * self._unit

    def run(self, turns: Iterator[None], guide: Guide) -> bool:
        """Improve the solution while there are turns, and tell whether it is accurate."""
        has_turns = True
        with np.errstate(all="ignore"):
            while self._least > self._goal(self._norm(self._best), 16):
                if not has_turns:
                    return False
                x = self._best.copy()
                has_turns = self._descend(x, turns, guide)
                residual = self._rhs - self._matrix @ x
                if (size := self._norm(residual)) < self._least and np.abs(x).max() < MOST_VISITS:
                    self._best, self._residual, self._least = x, residual, size
        return True

    def _descend(self, x: Floats, turns: Iterator[None], guide: Guide) -> bool:
        """Step until the tracked residual is small or the method breaks down; False if no turn."""
        residual, direction, step, image, second, scratch = np.empty((6, len(x)))
        residual[:] = self._residual
        guide.enter(residual)
        direction[:] = residual
        # Entering a residual changes its size.
        scale = min(self._norm(residual) / self._least, 1)
        # A sparse right-hand side, the usual shadow residual, would break the method down.
        shadow = self._rng.random(len(x)) - 0.5
        rho = products(shadow, residual)[0]
        for _ in turns:
            guide.apply(direction, step, image, scratch)
            alpha = np.divide(rho, products(image, shadow)[0])
            size, left = advance(x, residual, alpha, step, image, self._transposed)
            if not left > scale * self._goal(size, 1):
                return True
            guide.apply(residual, step, second, scratch)
            omega = np.nan_to_num(np.divide(*products(second, residual)))
            size, left = advance(x, residual, omega, step, second, self._transposed)
            previous, rho = rho, products(shadow, residual)[0]
            beta = rho * alpha / (previous * omega)
            if not (left > scale * self._goal(size, 1) and np.isfinite(beta)):
                return True
            turn(direction, residual, image, beta, omega)
        return False

    def _norm(self, vector: Floats) -> float:
        """The norm in which γ P, or its transpose, does not expand."""
        return float(np.abs(vector).sum() if self._transposed else np.abs(vector).max())

    def _goal(self, size: float, slack: float) -> float:
        """For the residual of a solution of this size."""
        return max(self._accuracy * self._size, slack * ROUNDING * (size + self._size))
