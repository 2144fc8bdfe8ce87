"""Observed paths, checked against the rules of some routes and listed by destination."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from irlid._kernels.tally import first_faults, tally
from irlid.arrays import Floats, Mask, Positions, States
from irlid.errors import InputError
from irlid.inference.demonstrations import Demonstrations
from irlid.inference.routes.network import Corridor, Points
from irlid.inference.steps import Steps
from irlid.labels import quote
from irlid.problem.routes import Routes
from irlid.problem.trips import group_by


class Tally(NamedTuple):
    """All that the likelihood needs of some paths. `counts` are the weighted choices of each pair.

    The log-likelihood is Σ count r - Σ `net` V, over the pairs and over the `points`. A point's
    `net` is what leaves it less γ times what enters it: without discount, the trips that start
    there. The points are among the states `seen`, each of which has so many `visits`.
    """

    counts: Floats
    seen: Points
    visits: Floats
    points: Points
    net: Floats

    def within(self, corridor: Corridor) -> "Tally":
        seen, points = (Points(p.start, corridor.number[p.state]) for p in (self.seen, self.points))
        return Tally(self.counts[corridor.links], seen, self.visits, points, self.net)


class Paths(NamedTuple):
    """`episodes` lists those that have a link by destination, in the place of states.

    `routes` are the given ones, with any further starts that the paths have.
    """

    routes: Routes
    steps: Steps
    episodes: Points
    tally: Tally

    @property
    def n_trips(self) -> Floats:
        """The weighted number of paths to each destination."""
        steps, episodes = self.steps, self.episodes
        weight = None if steps.weight is None else steps.weight[steps.start[episodes.state]]
        return np.bincount(episodes.destination, weight, len(self.routes)).astype(np.float64)

    def to(self, is_kept: Mask) -> "Paths":
        """Those to some destinations. `steps` still lists all."""
        episodes = self.episodes.only(is_kept[self.episodes.destination])
        return self._replace(episodes=episodes, tally=_tally(self.routes, self.steps, episodes)[0])


def read_paths(routes: Routes, demonstrations: Any) -> Paths:
    """A path belongs to the destination where it ends."""
    if isinstance(demonstrations, list | tuple) and len(demonstrations) == 1:
        (demonstrations,) = demonstrations
    if not isinstance(demonstrations, Demonstrations):
        raise InputError(
            "Routes take one Demonstrations with the paths to all destinations, "
            f"not {type(demonstrations).__name__}"
        )
    steps, trips = _steps_in(routes, demonstrations), routes.trips
    if not len(steps.pair):
        raise InputError("no path has a link")
    moving = np.flatnonzero(steps.lengths).astype(np.int32)
    last = steps.start[moving + 1] - 1
    destination = trips.arrival[trips.dynamics.target[steps.pair[last]]]
    _check_rules(routes, steps, destination, last)
    start, order = group_by(destination, len(trips))
    found, entry = _tally(routes, steps, episodes := Points(start, moving[order]))

    entries = found.seen.only(entry >= 0)
    routes = routes.with_starts(entries.state, owner := entries.destination.astype(np.int32))
    if routes.trips is not trips and (lost := routes.trips.first_unserved()) >= 0:
        k = routes.trips.start.searchsorted(lost, "right") - 1
        (row,) = entry[entry >= 0][(entries.state == routes.trips.origins[lost]) & (owner == k)]
        raise InputError(f"{steps.place(row)} has no way to the node where its path ends")
    return Paths(routes, steps, episodes, found)


def _tally(routes: Routes, steps: Steps, episodes: Points) -> tuple[Tally, Positions]:
    """And for each state seen, a step at which a path starts or breaks off there, or -1."""
    trips, discount = routes.trips, float(routes.discount)
    counts, rows, start = tally(trips.dynamics, trips.arrival, steps, *episodes, discount)
    seen, is_point = Points(start, rows["state"].copy()), rows["is_point"] > 0
    found = Tally(counts, seen, rows["visits"].copy(), seen.only(is_point), rows["net"][is_point])
    return found, rows["entry"]


def _steps_in(routes: Routes, demonstrations: Demonstrations) -> Steps:
    """The steps by the pairs of `routes.domain`. With turns they may be given on the network."""
    turns, given = routes.turn_network, demonstrations.domain
    if turns is None or given is routes.domain or given.states == routes.domain.states:
        return demonstrations.steps_in(routes.domain)
    steps, network = demonstrations.steps_in(routes.network), routes.network.dynamics
    link, node = steps.pair, network.pair_state[steps.pair]
    is_late = np.diff(steps.time, prepend=0) != 1
    is_late[steps.first] = False
    if is_late.any():
        raise InputError(
            f"{steps.place(int(is_late.argmax()))} does not follow a recorded step, so its turn "
            "is unknown"
        )
    state = turns.state_of_link[np.roll(link, 1)]
    state[steps.first] = turns.state_of_origin[node[steps.first]]
    if len(state) and state.min() < 0:
        row = int(state.argmin())
        raise InputError(
            f"{steps.place(row)} starts at {quote(routes.network.states[node[row]])}, which is no "
            "origin of these routes; with turns, list every path's origin"
        )
    dynamics = routes.domain.dynamics
    # A link into a zone has no turns.
    if (is_stuck := dynamics.terminal[state]).any():
        raise _passes_zone(routes, steps, row := int(is_stuck.argmax()), node[row])
    pair: Positions = dynamics.pair_start[state] + link - network.pair_start[node]
    return replace(steps, pair=pair.astype(np.int32))


def _check_rules(routes: Routes, steps: Steps, destination: States, last: Positions) -> None:
    """`destination` and the `last` step are those of each path that has a link."""
    network, nodes, links = routes.network.dynamics, routes.network.states, routes.links
    if destination.min() < 0:
        row = int(last[destination.argmin()])
        end = quote(nodes[network.target[links[steps.pair[row]]]])
        raise InputError(
            f"{steps.place(row)} ends its path at {end}, which is no destination of these routes"
        )
    node, goal = network.pair_state[links], routes.nodes[destination]
    past, passing = first_faults(node, routes.is_zone.view(np.uint8), steps.pair, steps.first, goal)
    if past >= 0:
        raise InputError(
            f"{steps.place(past)} leaves {quote(nodes[node[steps.pair[past]]])}, where its path "
            "ends; a trip stops when it first reaches its destination"
        )
    if passing >= 0:
        raise _passes_zone(routes, steps, passing, node[steps.pair[passing]])


def _passes_zone(routes: Routes, steps: Steps, row: int, node: int) -> InputError:
    zone = quote(routes.network.states[node])
    return InputError(f"{steps.place(row)} passes through zone {zone}, which no trip may do")
