"""The soft values of a few destinations, and their derivatives, from one factorisation.

Without discount, z = exp(V) solves z = Mz away from the destination, where M(x,y) = Σ exp r over
the links from x to y, and z = 1 at the destination's ends. M does not depend on the destination. So
z is a combination of the columns of G = (I - M)⁻¹ at the ends, and every further solve is corrected
by such a combination, which makes it 0 at the ends.

Any `potential` φ may be taken out of the values: the weights are then exp(r + γφ(y) - φ(x)), and
z = exp(V - φ). If φ is one destination's own values, the weights are its policy and z is 1. That
form holds at any discount.
"""

from typing import NamedTuple

import numpy as np

from irlid import tuning
from irlid._kernels.path_sums import PathSums, add_columns
from irlid.arrays import Array, Floats, States
from irlid.inference.routes.links import Links
from irlid.problem.trips import Trips

SMALLEST = 1e-300  # a smaller z counts as 0


class Group(NamedTuple):
    """Destinations that share a potential and a factorisation. With `is_own` there is just one."""

    destinations: States
    potential: Floats
    is_own: bool = False


class Block:
    """Some destinations of a group. Arrays over states have a column for each.

    `links` follows these `weights`. `returns` is the largest G(end, end):
    about so many rounding errors are in the results.
    """

    def __init__(
        self, trips: Trips, links: Links, weights: Floats, discount: float, group: Group
    ) -> None:
        self.destinations, self.weights, self.discount = group.destinations, weights, discount
        self._links, self._potential = links, group.potential
        dynamics, width = trips.dynamics, len(group.destinations)
        self._lanes = np.arange(width)
        self._columns: Floats = np.empty((0, 0, 0))  # of G, at each destination's ends
        self.returns, self._shift = np.ones(width), np.zeros(width)
        if group.is_own:
            self.z = np.ones((dynamics.n_states, 1))
        else:
            self._ends, self._is_end = trips.ends_table(group.destinations)
            self._shift = group.potential[self._ends[:, 0]]
            at_ends = np.exp(self._shift[:, None] - group.potential[self._ends]) * self._is_end
            self.z = self._solve_for_ends(at_ends, bool(dynamics.terminal[self._ends].all()))
        level = tuning.current().simd_level
        self.sums = PathSums(*dynamics.graph, weights, self.z, discount, level)

    def values(self, states: States, lanes: Array) -> Floats:
        """V at each state, for the destination in that column."""
        logs = np.log(self.z[states, lanes])
        return np.asarray(logs + (self._potential[states] - self._shift[lanes]))

    def slopes(self, changes: Floats) -> Floats:
        """The derivative of V along each column of `changes`: changes x states x destinations.

        Without discount it may be off by a constant for each destination, which no choice shows.
        """
        result = np.empty((changes.shape[1], *self.z.shape))
        self.sums.look_ahead(changes, result)
        inverse = np.divide(1, self.z, out=np.zeros_like(self.z), where=self.z > SMALLEST)
        for slope in result:
            self._solve(slope)
            # With a single end the correction would be a multiple of z, and so a constant.
            if len(self._columns) > 1:
                at_ends = slope[self._ends, self._lanes[:, None]] * self._is_end
                self._add_columns(slope, -_times(self._inverse, at_ends))
            slope *= inverse
        return result

    def over_z(self, states: States, lanes: Array, amounts: Floats) -> Floats:
        """An array over states that holds the sums of these amounts, divided by z."""
        result = np.zeros_like(self.z)
        np.add.at(result, (states, lanes), amounts / self.z[states, lanes])
        return result

    def visits(self, starts: Floats) -> Floats:
        """The discounted visits of trips with these starts, both over z. Overwrites `starts`."""
        if not len(self._columns):
            return self._solve(starts, transposed=True)
        # Negative starts at the ends take away the trips that would go on from there.
        arriving = np.einsum("sxd,xd->ds", self._columns, starts)
        lanes, slots = self._is_end.nonzero()
        at_ends = self._ends[lanes, slots], lanes
        starts[at_ends] -= _times(self._inverse.transpose(0, 2, 1), arriving)[lanes, slots]
        self._solve(starts, transposed=True)[at_ends] = 0
        return starts

    def _solve_for_ends(self, at_ends: Floats, are_terminal: bool) -> Floats:
        shape = len(self._potential), len(self._lanes)
        z = np.zeros(shape)
        if are_terminal:  # then no correction is ever needed
            np.add.at(z, (self._ends, self._lanes[:, None]), at_ends)
            return self._solve(z)
        self._columns = np.zeros((self._ends.shape[1], *shape))
        for column, ends, is_end in zip(self._columns, self._ends.T, self._is_end.T, strict=True):
            column[ends, self._lanes] = is_end
            self._solve(column)
        among = np.stack([column[self._ends, self._lanes[:, None]] for column in self._columns], 2)
        identity = np.eye(len(self._columns))
        among = np.where(self._is_end[:, :, None] & self._is_end[:, None], among, identity)
        self.returns = np.where(np.isfinite(among), among * identity, np.inf).max(axis=(1, 2))
        # The caller rejects these, and they may be singular.
        among[~(self.returns < 1e12)] = identity
        self._inverse = np.linalg.inv(among)
        self._add_columns(z, _times(self._inverse, at_ends))
        return z

    def _add_columns(self, array: Floats, factors: Floats) -> None:
        add_columns(array, self._columns, factors.T.copy())

    def _solve(self, rhs: Floats, transposed: bool = False) -> Floats:
        self._links.solve(rhs, transposed)
        return rhs


def _times(matrices: Array, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("dij,dj->di", matrices, vectors))
