"""Policy evaluation: the one solver for (I - γ P_π) v = r, and for its transpose.

The solution is the discounted sum of the rewards r along the policy's Markov chain; that of the
transpose counts the discounted visits from the starts r. Acyclic and banded chains, and others
with narrow separators, are factorised at once. The rest try BiCGSTAB first.
"""

import itertools
from threading import Lock

import numpy as np

from irlid import tuning
from irlid._kernels.chain_matrix import ChainMatrix, relax
from irlid._kernels.heaviest_forest import HeaviestForest
from irlid._kernels.krylov import IncompleteFactors
from irlid.arrays import Floats, Mask
from irlid.caching import cached_property
from irlid.errors import UndecidedError
from irlid.linalg.bicgstab import MOST_VISITS, FromTheRight, Guide, Iteration
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import FEWEST_PRODUCTS, Factorisation
from irlid.machine import in_threads
from irlid.model.dynamics import Dynamics

PLAIN_STEPS, MOST_STEPS = 50, 10_000
# While the policy changes little, the last factors solve the new system in a few steps.
SMALL_CHANGE, REUSE_STEPS = 0.05, 4


class DivergentError(UndecidedError):
    """The spectral radius of γ P_π is not clearly below 1."""


class Chain:
    """Solves with I - γ P_π for one policy after another, on the same dynamics.

    Only the pairs `taken` may have weight; leaving others out saves fill. With `direct` it never
    iterates, so divergence is always noticed, and even the tiny entries of the solution for a
    non-negative right-hand side are accurate.

    `method` names what gave the last solution: "factors", "iteration" (guided by incomplete
    factors), "forest" (by the likeliest moves and Gauss-Seidel) or "old factors" (by those of an
    earlier policy).
    """

    def __init__(self, dynamics: Dynamics, taken: Mask | None = None, direct: bool = False) -> None:
        probabilities = dynamics.probabilities and dynamics.probabilities.values
        self._pattern = ChainMatrix(
            dynamics.pair_start, dynamics.edge_start, dynamics.target, probabilities, taken
        )
        self._lu = Factorisation(self._pattern.start, self._pattern.column)
        self._values = np.empty(0)
        self._factorised: Floats | None = None  # the values that `_lu` holds
        self._systems: dict[bool, _System] = {}  # by whether they are transposed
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
        self._systems, self._lu.spent = {}, 0

    def factorise(self) -> None:
        """Factorise now, whatever the price. Then several threads may `solve` at once."""
        with self._factorising:
            if self._factorised is self._values:  # another thread may be solving with these
                return
            self._factorised, self._systems = None, {}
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
        lu = self._lu
        system = self._systems.get(transposed) or _System(lu, self._values, transposed)
        self._systems[transposed] = system
        columns = np.array(lu.numbering.new(rhs).reshape(len(rhs), -1).T, np.float64, order="C")
        if self._factorised is not None:
            self.method = "old factors"

        def converge(index: int) -> str | None:
            iteration = Iteration(system.matrix, columns[index], transposed, accuracy)
            # The first column is charged for all, so that too slow an iteration is dropped early.
            method = self._converge(iteration, system, 0 if index else len(columns))
            columns[index] = iteration.solution
            return method

        # If factors may be quicker, the first column tells before the others begin.
        indices, first = range(len(columns)), 0 if lu.is_hopeless else 1
        threads = FEWEST_PRODUCTS * len(self._values) // tuning.current().sweep_work_per_thread
        for batch in indices[:first], indices[first:]:
            if len(batch) and batch[0] and lu.is_due():
                return None
            methods = in_threads(converge, batch, most=max(threads, 1))
            if None in methods:
                return None
            if "forest" in methods:
                self.method = "forest"
        return lu.numbering.old(columns.T.reshape(rhs.shape))

    def _converge(self, iteration: Iteration, system: "_System", share: int) -> str | None:
        """The method that finished the iteration, if any did."""
        lu, method = self._lu, self.method
        if method == "old factors":
            turns = itertools.islice(lu.turns(FEWEST_PRODUCTS * share, MOST_STEPS), REUSE_STEPS)
            return method if iteration.run(turns, system.by_old_factors) else None
        if method == "iteration":
            turns = itertools.islice(lu.turns(4 * share, MOST_STEPS), PLAIN_STEPS)
            if iteration.run(turns, system.by_sweeps):
                return method
            if lu.is_due():
                return None
        is_done = iteration.run(lu.turns(14 * share, MOST_STEPS), system.by_forest)
        return "forest" if is_done else None


class _System:
    """One policy's matrix or its transpose, in the numbering of `lu`, and its preconditioners."""

    def __init__(self, lu: Factorisation, values: Floats, transposed: bool) -> None:
        self._lu, self._transposed, numbering = lu, transposed, lu.numbering
        size = len(numbering.start) - 1
        self._plain = Csr(numbering.start, numbering.column, numbering.entries(values), size)
        self._rows = self._plain.transposed() if transposed else self._plain
        self.matrix = self._rows.to_scipy()

    @cached_property
    def by_sweeps(self) -> Guide:
        return IncompleteFactors(*self._rows[:3])

    @cached_property
    def by_forest(self) -> Guide:
        forest, rows, transposed = HeaviestForest(*self._plain[:3]), self._rows, self._transposed
        inverse_diagonal = 1 / self._plain.value[self._plain.start[:-1]]

        def solve(rhs: Floats) -> Floats:
            x = forest.solve(rhs, transposed)
            # The sweeps follow flows that fan out, as a discretised motion does.
            relax(*rows[:3], inverse_diagonal, rhs, x)
            return x

        return FromTheRight(self.matrix, solve)

    @property
    def by_old_factors(self) -> Guide:
        lu, numbering = self._lu, self._lu.numbering
        return FromTheRight(
            self.matrix, lambda x: numbering.new(lu.solve(numbering.old(x), self._transposed))
        )
