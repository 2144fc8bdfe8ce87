"""Sparse LU for matrices that need no pivoting, and the rule for when it is worth its price.

Grids and road networks factorise quickly and iterate slowly; random graphs do the opposite. So
callers iterate for as long as the factorisation would take, and only then factorise. That costs
at most about twice as much as the better choice.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from irlid import tuning
from irlid._kernels import dissection, ordering
from irlid._kernels.supernodal import Factors
from irlid.arrays import Array, Floats, Matrix, Positions, States
from irlid.budget import check
from irlid.caching import cached_property
from irlid.errors import UndecidedError
from irlid.graph.components import strong_components
from irlid.linalg.numbering import Numbering
from irlid.model.dynamics import Graph

Solver: TypeAlias = Callable[[Floats], Floats]

# Prices are in products of the matrix with a vector, each with its share of an iteration's other
# work. One takes about a nanosecond for each entry, and this many more for the calls.
CALL_ENTRIES = 20_000
MULTIPLICATIONS_PER_ENTRY = 20  # of a factorisation, in the same time
FEWEST_PRODUCTS = 30  # no iteration converges in fewer
# Where there is little fill the analysis takes so many products, and reads each link so often.
QUICK_ANALYSIS, QUICK_READS = 100, 10
LONG_ANALYSIS, LONG_READS = 300, 100  # the same with nested dissection, or with much fill


class SlowConvergenceError(UndecidedError):
    """The iteration ran out of steps on a system that is too large to factorise."""


class Factorisation:
    """The LU factors of square matrices that share a pattern, whose analysis is done once.

    The pattern holds the diagonal. The matrices are positive definite, which `symmetric` must
    mean, or M-matrices. Only strong components are factorised, so a triangular one has no fill.
    """

    def __init__(self, start: Positions, column: States, symmetric: bool = False) -> None:
        check()
        self.numbering = Numbering(start, column)
        start, column = self._pattern = self.numbering.start, self.numbering.column
        self._symmetric = symmetric
        self._block = np.zeros(len(start) - 1, np.int32)
        if not symmetric:
            self._block = strong_components(Graph(start, column)).of.copy()
        check()
        self._links = ordering.links(start, column, self._block)
        self._product = len(column) + CALL_ENTRIES
        self.spent = 0.0  # products since the matrix last changed
        self._is_reconsidered = False

    @classmethod
    def of(cls, matrix: Matrix, symmetric: bool = False) -> "Factorisation":
        start, column = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
        return cls(start, column, symmetric)

    @cached_property
    def _extent(self) -> tuple[int, int]:
        return ordering.widest_separator(*self._links)

    @property
    def width(self) -> int:
        """Roughly the side of the largest dense block in the factors."""
        return self._extent[0]

    @property
    def depth(self) -> int:
        """Roughly the most steps between two unknowns of a strong component."""
        return int(self._extent[1])

    @cached_property
    def least_price(self) -> float:
        """What `price` and the analysis that finds it are likely to exceed; takes linear time."""
        return self.width**3 / (32 * self._product) + min(self.width / 4, QUICK_ANALYSIS)

    @property
    def is_hopeless(self) -> bool:
        """Whether a separator is too wide, and holds so much of the graph that it must be real."""
        return self.width > max(tuning.current().widest_factorised, len(self._block) / 16)

    @property
    def likely_price(self) -> float:
        """About `price`, if a quick analysis tells. On fractals that is far below `least_price`."""
        if (factors := self._quick_factors) is None:
            return 3 * self.least_price
        if self._is_worth_dissecting(factors) and "_factors" not in vars(self):
            return min(self._price_of(factors) / 2, max(self.least_price, LONG_ANALYSIS))
        return self.price

    @cached_property
    def price(self) -> float:
        """How many products take as long as one factorisation; infinite if it is too large."""
        widest = tuning.current().widest_factorised
        if self.width > widest and (self._quick_factors is None or self._factors.longest > widest):
            return math.inf
        return self._price_of(self._factors)

    def _price_of(self, factors: Factors) -> float:
        if 8 * factors.size > tuning.current().fill_bytes:
            return math.inf
        work = factors.multiplications / MULTIPLICATIONS_PER_ENTRY + 5 * factors.size
        return work / self._product

    @cached_property
    def _quick_factors(self) -> Factors | None:
        return None if self.is_hopeless else self._in_order(QUICK_READS * len(self._links[1]))

    @cached_property
    def _factors(self) -> Factors:
        """By minimum degree, or by nested dissection where the work is large and that has less."""
        factors = vars(self).get("_quick_factors") or self._in_order(math.inf)
        assert factors is not None
        if self._is_worth_dissecting(factors):
            stages = dissection.stages(*self._links, ordering.hubs(self._links[0]))
            other = self._in_order(math.inf, stages)
            if other and other.multiplications < factors.multiplications:
                return other
        return factors

    def _is_worth_dissecting(self, factors: Factors) -> bool:
        return factors.multiplications > tuning.current().dissect_from * len(self._links[1])

    def _in_order(self, most_reads: float, stage: Array | None = None) -> Factors | None:
        order = ordering.minimum_degree(*self._links, self._block, most_reads, stage)
        return order and Factors(self._pattern, self._block, self._links, *order, self._symmetric)

    def is_due(self, ahead: float = 0.0) -> bool:
        """Whether iterating has cost as much as factorising would, or will in `ahead` products."""
        if self.spent >= LONG_ANALYSIS and not self._is_reconsidered:
            self._reconsider()
        soon = self.spent + max(ahead, FEWEST_PRODUCTS)
        is_analysed = self.spent + ahead >= QUICK_ANALYSIS or "_quick_factors" in vars(self)
        bound = self.likely_price if is_analysed else self.least_price
        return soon >= bound and soon >= self.price

    def _reconsider(self) -> None:
        """Short cuts, such as a reset, make `width` far too large. A long analysis shows that."""
        self._is_reconsidered = True
        if self._quick_factors is None and (
            factors := self._in_order(LONG_READS * len(self._links[1]))
        ):
            self._quick_factors = factors
            vars(self).pop("price", None)

    def turns(self, products: float, most: int) -> Iterator[None]:
        """Yield before each step of an iteration, of so many products, until factorising is due.

        After `most` steps it ends too, or raises if the matrix is too large to factorise.
        """
        for _ in range(most):
            if self.is_due():
                return
            check()
            self.spent += products
            yield
        if self.price == math.inf:
            raise SlowConvergenceError(
                f"a linear system of {len(self._block):,} unknowns is too ill-conditioned to "
                "iterate on, and too large to factorise"
            )

    def factorise(self, values: Floats) -> float:
        """Take the matrix with these entries. Returns the least pivot."""
        return self._factors.factorise(self.numbering.entries(values), tuning.current().simd_level)

    def solve(self, rhs: Floats, transposed: bool = False, overwrite: bool = False) -> Floats:
        """The solution for a vector, or for each column of a matrix. It may `overwrite` those."""
        given = np.asarray(rhs, np.float64, order="C")
        if len(given) != len(self._block):
            raise ValueError(f"a right-hand side of {len(given)} rows, not {len(self._block)}")
        solution = self.numbering.new(given)
        if not overwrite and np.may_share_memory(solution, rhs):
            solution = solution.copy()
        columns = solution[:, None] if solution.ndim == 1 else solution
        self._factors.solve(columns, transposed, tuning.current().simd_level)
        return self.numbering.old(solution, given if overwrite else None)

    __call__ = solve


def factorise(matrix: Matrix, symmetric: bool = False) -> Factorisation:
    """The factors of one matrix that is positive definite or an M-matrix, whatever their price."""
    factors = Factorisation.of(matrix, symmetric)
    factors.factorise(matrix.data)
    return factors


def dot(a: Floats, b: Floats) -> np.float64:
    """The inner product, for iterations. BLAS would wake its threads, which costs more."""
    return np.float64(np.einsum("i,i", a, b))
