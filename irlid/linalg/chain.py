"""Policy evaluation: the one solver for (I - γ P_π) v = r, and for its transpose.

The solution is the discounted sum of the rewards r along the policy's Markov chain; that of the
transpose counts the discounted visits from the starts r. Acyclic and banded chains, and others
with narrow separators, are factorised at once. The rest try BiCGSTAB first.
"""

import itertools
import math
from collections.abc import Iterator
from threading import Lock

import numpy as np

from irlid._kernels.chain_matrix import ChainMatrix, relax
from irlid._kernels.heaviest_forest import HeaviestForest
from irlid.arrays import Floats, Mask, Matrix
from irlid.errors import UndecidedError
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import FEWEST_PRODUCTS, Factorisation, Solver, dot
from irlid.model.dynamics import Dynamics

ROUNDING = 2 * math.ulp(1.0)
# A state that is visited more often than this has a value that is mostly rounding.
MOST_VISITS = 1e14
PLAIN_STEPS, MOST_STEPS = 60, 10_000
# While the policy changes little, the last factors solve the new system in a few steps.
SMALL_CHANGE, REUSE_STEPS = 0.05, 4


class DivergentError(UndecidedError):
    """The spectral radius of γ P_π is not clearly below 1."""


class Chain:
    """Solves with I - γ P_π for one policy after another, on the same dynamics.

    Only the pairs `taken` may have weight; leaving others out saves fill. With `direct` it never
    iterates, so divergence is always noticed, and even the tiny entries of the solution for a
    non-negative right-hand side are accurate.

    `method` names what gave the last solution: "factors", "iteration", "forest" (iteration guided
    by the likeliest moves and Gauss-Seidel) or "old factors" (by those of an earlier policy).
    """

    def __init__(self, dynamics: Dynamics, taken: Mask | None = None, direct: bool = False) -> None:
        probabilities = dynamics.probabilities and dynamics.probabilities.values
        self._pattern = ChainMatrix(
            dynamics.pair_start, dynamics.edge_start, dynamics.target, probabilities, taken
        )
        self._lu = Factorisation(self._pattern.start, self._pattern.column)
        self._values = np.empty(0)
        self._factorised: Floats | None = None  # the values that `_lu` holds
        self._matrix: Matrix | None = None
        self._forest: HeaviestForest | None = None
        self._direct, self._factorising = direct, Lock()
        self.method = "factors" if direct or self._lu.is_due() else "iteration"

    @property
    def cost(self) -> float:
        """About how many products with the matrix this policy's solutions have taken."""
        return self._lu.spent

    @property
    def price(self) -> float:
        """About how many products a factorisation takes, by a quick analysis."""
        return self._lu.likely_price

    @property
    def depth(self) -> int:
        """Roughly the most steps between two states that lead to each other."""
        return self._lu.depth

    def follow(self, policy: Floats, discount: float) -> None:
        """Take up a weight for each pair. They are not negative, and need not sum to 1."""
        self._values = self._pattern.values(policy, discount)
        self._matrix, self._forest, self._lu.spent = None, None, 0

    def factorise(self) -> None:
        """Factorise now, whatever the price. Then several threads may `solve` at once."""
        with self._factorising:
            if self._factorised is self._values:  # another thread may be solving with these
                return
            self._factorised = None
            if not self._lu.factorise(self._values) * MOST_VISITS > 1:
                raise DivergentError("episodes end too rarely for their values to fit floats")
            self._factorised, self.method = self._values, "factors"
            self._lu.spent += 0 if self._direct else self._lu.price

    def solve(
        self, rhs: Floats, transposed: bool = False, accuracy: float = 0.0, overwrite: bool = False
    ) -> Floats:
        """The solution for a vector over the states, or for each column of a matrix.

        Its residual is at most `accuracy` times the right-hand side, or is down to rounding.
        Raises `SlowConvergenceError` if the chain is too large to factorise and too slow to
        iterate on, and `DivergentError` if factorising shows that the sums do not converge.
        With `overwrite`, the result may take the place of `rhs`.
        """
        if self._factorised is not self._values:
            if self._is_worth_iterating(rhs.size // len(rhs)):
                solution = self._iterate(rhs, transposed, accuracy)
                if solution is not None:
                    return solution
            self.factorise()
        return self._lu.solve(rhs, transposed, overwrite)

    def _is_worth_iterating(self, columns: int) -> bool:
        if self._factorised is None:
            return self.method != "factors"
        return (
            not self._direct
            and self._lu.price > self._lu.spent + 4 * FEWEST_PRODUCTS * columns
            and np.abs(self._values - self._factorised).max() < SMALL_CHANGE
        )

    def _iterate(self, rhs: Floats, transposed: bool, accuracy: float) -> Floats | None:
        """The solution, or None once factorising is the better way to it."""
        if self._matrix is None:
            pattern = self._pattern
            self._matrix = Csr(pattern.start, pattern.column, self._values, len(rhs)).to_scipy()
        columns = np.array(rhs.reshape(len(rhs), -1).T, np.float64, order="C")
        # The first column is charged for all, so that too slow an iteration is dropped early.
        share = len(columns)
        for column in columns:
            iteration = _Iteration(self._matrix, column.copy(), transposed, accuracy)
            if not self._converge(iteration, share):
                return None
            column[:], share = iteration.solution, 0
        return columns.T.reshape(rhs.shape)

    def _converge(self, iteration: "_Iteration", share: int) -> bool:
        lu, transposed = self._lu, iteration.transposed
        if self._factorised is not None:
            self.method = "old factors"
            turns = itertools.islice(lu.turns(FEWEST_PRODUCTS * share, MOST_STEPS), REUSE_STEPS)
            return iteration.run(turns, lambda x: lu.solve(x, transposed))
        if self.method == "iteration":
            turns = itertools.islice(lu.turns(3 * share, MOST_STEPS), PLAIN_STEPS)
            if iteration.run(turns, lambda x: x):
                return True
            if lu.is_due():
                return False
            self.method = "forest"
        start, column = self._pattern.start, self._pattern.column
        forest = self._forest = self._forest or HeaviestForest(start, column, self._values)
        # The sweeps follow flows that fan out, as a discretised motion does.
        rows = Csr.from_scipy(iteration.matrix.T.tocsr() if transposed else iteration.matrix)
        inverse_diagonal = 1 / self._values[start[:-1]]

        def guide(rhs: Floats) -> Floats:
            x = forest.solve(rhs, transposed)
            relax(*rows[:3], inverse_diagonal, rhs, x)
            return x

        return iteration.run(lu.turns(14 * share, MOST_STEPS), guide)


class _Iteration:
    """BiCGSTAB (van der Vorst 1992), restarted until the true residual is small enough."""

    def __init__(self, matrix: Matrix, rhs: Floats, transposed: bool, accuracy: float) -> None:
        self.matrix, self.transposed, self._accuracy = matrix, transposed, accuracy
        self._unit = float(np.abs(rhs).max()) or 1.0
        self._rhs, self._best = rhs / self._unit, np.zeros(len(rhs))
        self._size = self._norm(self._rhs)

    @property
    def solution(self) -> Floats:
        return self._best * self._unit

    def run(self, turns: Iterator[None], precondition: Solver) -> bool:
        """Improve the solution while there are turns, and tell whether it is accurate."""
        times = (self.matrix.T if self.transposed else self.matrix).dot
        rng, x, least = np.random.default_rng(0), self._best, math.inf
        has_turns = True
        with np.errstate(all="ignore"):
            while True:
                residual = self._rhs - times(x)
                if (size := self._norm(residual)) < least and np.abs(x).max() < MOST_VISITS:
                    self._best, least = x, size
                    if size <= self._goal(x, 16):
                        return True
                else:
                    residual = self._rhs - times(self._best)
                if not has_turns:
                    return False
                # A sparse right-hand side, the usual shadow residual, would break the method down.
                x, shadow = self._best.copy(), rng.standard_normal(len(x))
                direction, rho = residual.copy(), dot(shadow, residual)
                for _ in turns:
                    guided = precondition(direction)
                    image = times(guided)
                    alpha = rho / dot(shadow, image)
                    x += alpha * guided
                    residual -= alpha * image
                    guided = precondition(residual)
                    second = times(guided)
                    omega = np.nan_to_num(dot(second, residual) / dot(second, second))
                    x += omega * guided
                    residual -= omega * second
                    if not self._norm(residual) > self._goal(x, 1):
                        break
                    previous, rho = rho, dot(shadow, residual)
                    direction -= omega * image
                    direction *= rho / previous * alpha / omega
                    direction += residual
                else:
                    has_turns = False

    def _norm(self, vector: Floats) -> float:
        """The norm in which γ P_π, or its transpose, does not expand."""
        return float(np.abs(vector).sum() if self.transposed else np.abs(vector).max())

    def _goal(self, x: Floats, slack: float) -> float:
        return max(self._accuracy * self._size, slack * ROUNDING * (self._norm(x) + self._size))
