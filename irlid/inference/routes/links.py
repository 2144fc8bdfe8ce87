"""Solves with I - γM for the weights M of a network's links, and finds its cheapest paths.

A road network is factorised. One with short cuts, or in three dimensions, fills in; but its paths
are short, so a few dozen Gauss-Seidel sweeps sum them. Either way each entry is accurate however
small it is.
"""

import math
from threading import Lock

import numpy as np

from irlid import tuning
from irlid._kernels.path_sums import WIDTH, sweep
from irlid.arrays import Floats, Mask, Positions, States, distinct
from irlid.budget import check
from irlid.caching import cached_property
from irlid.linalg.chain import Chain, DivergentError
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import SlowConvergenceError
from irlid.model.dynamics import Dynamics
from irlid.problem.trips import group_by

SWEEP_PRICE = 8  # up and down, in products with a vector
MOST_SWEEPS, PROBES = 1000, 8


class Links:
    """Only the pairs `taken` may have weight. Several threads may `solve` at once.

    Its users take a `turn` to follow some weights, and may note in `source` what those came from.
    """

    def __init__(self, dynamics: Dynamics, taken: Mask, n_destinations: int) -> None:
        self._dynamics, self._taken = dynamics, taken
        self._chain = Chain(dynamics, taken, direct=True)
        blocks = -(-n_destinations // WIDTH)
        self._may_sweep = self._chain.price > tuning.current().swept_routes_price * blocks
        self._is_factorised, self._lock = False, Lock()
        self._weights, self.turn = np.empty(0), Lock()
        self.source: tuple[Floats, ...] | None = None

    def follow(self, weights: Floats, discount: float) -> None:
        """Raises `DivergentError` if it sees that the sum over all paths is infinite."""
        self._weights, self._is_factorised, self.source = discount * weights, False, None
        if not self._may_sweep:
            self._factorise()
        else:
            self._refuse_endless_gain(np.ones((self._dynamics.n_states, 1)))

    def solve(self, rhs: Floats, transposed: bool) -> None:
        """Overwrite the columns with their solutions.

        Raises `DivergentError` as `follow` does, and `SlowConvergenceError` if sweeps do not
        converge and the factors would be too large.
        """
        if not self._is_factorised:
            if self._sweep(rhs, transposed):
                return
            if self._chain.price > 100 * SWEEP_PRICE * MOST_SWEEPS:
                raise SlowConvergenceError(
                    "the trips are too long to sum link by link, on a network that is too large "
                    "to factorise"
                )
            with self._lock:
                if not self._is_factorised:
                    self._factorise()
                    self._may_sweep = False
        solution = self._chain.solve(rhs, transposed, overwrite=True)
        if not np.may_share_memory(solution, rhs):
            rhs[:] = solution

    def best_rewards(self, reward: Floats, ends: States) -> Floats:
        """From each state, the total of the best path to one of `ends`; no reward is positive.

        A state that has no such path gets the total of a nearest one that has.
        """
        from scipy.sparse.csgraph import dijkstra

        start, tail, link = self._entering
        graph = Csr(start, tail, -reward[link], len(start) - 1).to_scipy()
        costs = dijkstra(graph, True, ends, min_only=True)
        check()
        return self.extended(-costs, np.isfinite(costs))

    def extended(self, values: Floats, is_known: Mask) -> Floats:
        """The values, copied to each other state from a nearest one where they are known."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        if is_known.all():
            return values
        tail, head, n = self._dynamics.pair_state, self._dynamics.target, len(values)
        links = np.flatnonzero(~(is_known[tail] & is_known[head]))
        tail, head = tail[links], head[links]
        graph = csr_array((np.ones(len(links)), (tail, head)), (n, n)).sign()
        border = np.append(tail[is_known[tail]], head[is_known[head]])
        nearest = dijkstra(graph, False, distinct(border), True, min_only=True)[2]
        return np.where(is_known, values, np.where(nearest < 0, 0.0, values[nearest.clip(min=0)]))

    def _factorise(self) -> None:
        self._chain.follow(self._weights, 1.0)
        self._chain.factorise()
        self._is_factorised = True

    def _sweep(self, rhs: Floats, transposed: bool) -> bool:
        """False if factorising would have been quicker."""
        (start, other), weights = self._dynamics.graph, self._weights
        if transposed:
            start, other, link = self._entering
            weights = weights[link]
        check("summing the paths by sweeps")
        solution, size = rhs.copy(), math.inf
        for count in range(int(min(MOST_SWEEPS, max(self._chain.price / SWEEP_PRICE, 100)))):
            if sweep(start, other, weights, rhs, solution, tuning.current().simd_level):
                rhs[:] = solution
                return True
            if count % 16 == 7:
                last, size = size, np.abs(solution).max()
                if not size < math.inf:
                    break
                if size > 2 * last and not transposed:
                    self._refuse_endless_gain(np.abs(solution).sum(axis=1, keepdims=True))
        return False

    def _refuse_endless_gain(self, vector: Floats) -> None:
        """Raise if this soon leads to a v ≥ 0, not 0, with Mv ≥ v: the spectral radius is ≥ 1."""
        links = Csr(*self._dynamics.graph, self._weights, self._dynamics.n_states)
        for round_ in range(2 * PROBES):
            check()
            image = links.apply(vector, 0)
            is_short = image < vector
            if not (np.isfinite(image).all() and (~is_short & (vector > 0)).any()):
                return
            if not is_short.any():
                raise DivergentError("the sum over all paths is infinite")
            # First towards the leading eigenvector, and then without the states that fall short.
            vector = (vector + image) / 2 if round_ < PROBES else vector * ~is_short

    @cached_property
    def _entering(self) -> tuple[Positions, States, Positions]:
        """The links that are taken, by their heads: offsets, tails and numbers."""
        dynamics, links = self._dynamics, np.flatnonzero(self._taken)
        start, order = group_by(dynamics.target[links], dynamics.n_states)
        return start, dynamics.pair_state[links[order]], links[order]
