"""What the solver needs of some routes, and the part of their network near some states."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from irlid._kernels.reach import distances
from irlid.arrays import Array, Floats, Mask, Positions, States
from irlid.labels import Namer
from irlid.model.derive import keep_pairs, keep_states
from irlid.model.numbers import Discount
from irlid.problem.routes import Routes
from irlid.problem.trips import Trips

# Shares of the links. A corridor is widened up to the first, and is of no use past the second.
USUAL_SHARE, LARGEST_SHARE = 1 / 12, 1 / 3


class Points(NamedTuple):
    """States, listed by destination: those of destination k are `state[start[k]:start[k + 1]]`."""

    start: Positions
    state: States

    def of(self, destinations: States) -> tuple[Positions, States, Array]:
        """The rows of some destinations, their states, and the place of each row's destination."""
        rows, lanes = runs(self.start, destinations)
        return rows, self.state[rows], lanes

    def only(self, is_kept: Mask) -> "Points":
        """Some of the rows."""
        return Points(np.append(0, is_kept.cumsum())[self.start], self.state[is_kept])

    @property
    def destination(self) -> Positions:
        """That of each row."""
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))


def runs(start: Positions, chosen: Array) -> tuple[Positions, Array]:
    """The rows `start[k]:start[k + 1]` for each chosen k, and the place of each row's k."""
    first = start[chosen]
    counts = start[chosen + 1] - first
    places = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(places)) + (first - counts.cumsum() + counts)[places], places


class Network(NamedTuple):
    """No trip can use a pair that is not `taken`. `name` describes a state."""

    trips: Trips
    taken: Mask
    discount: Discount
    name: Namer = str

    @classmethod
    def of(cls, routes: Routes) -> Self:
        taken = np.zeros(routes.domain.n_pairs, bool)
        taken[routes.merged.positions] = True
        return cls(routes.trips, taken, routes.merged.discount, routes.name)

    def corridor(self, seen: States, visits: Floats, starts: Points) -> "Corridor | None":
        """The part near the states `seen`, which had so many `visits`, with trips from some.

        None if it is not much smaller, or leaves a trip no way to its destination.
        """
        trips, dynamics = self.trips, self.trips.dynamics
        tail, head, n = dynamics.pair_state, dynamics.target, dynamics.n_states
        steps = distances(*dynamics.graph, seen)
        steps[steps < 0] = n
        # Of equally far states, those come first that a random step would enter most often.
        leaving = (1 + np.bincount(seen, visits, n)) / np.diff(dynamics.pair_start).clip(min=1)
        away = steps - 1 + 1 / (1 + np.bincount(head, leaving[tail], n))
        away[(steps == 0) | (trips.arrival >= 0)] = 0
        if trips.nodes is not None:
            away[trips.nodes] = 0
        radius = np.maximum(away[tail], away[head])
        widest = np.quantile(radius, USUAL_SHARE, method="lower")
        is_inside, is_link = away <= widest, radius <= widest
        if is_link.mean() > LARGEST_SHARE:
            return None
        number = is_inside.cumsum(dtype=np.int32) - 1
        origins = number[starts.state[np.lexsort((starts.state, starts.destination))]]
        inner = Trips(
            replace(keep_states(keep_pairs(dynamics, is_link), is_inside), initial=origins[:1]),
            trips.arrival[is_inside],
            starts.start,
            origins,
            np.zeros(len(origins)),
            None if trips.nodes is None else number[trips.nodes],
        )
        if inner.first_unserved() >= 0:
            return None
        network = Network(inner, self.taken[is_link], self.discount)
        return Corridor(network, np.flatnonzero(is_link), number)


class Corridor(NamedTuple):
    """A part of a network: which `links` it has, and the new `number` of each of its states."""

    network: Network
    links: Positions
    number: States
