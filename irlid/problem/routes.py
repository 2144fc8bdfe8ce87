"""`Routes`: trips between many origins and destinations on one network, with one reward."""

import hashlib
import math
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple, Self, overload

import numpy as np

from irlid.arrays import Floats, Mask, Positions, States, distinct
from irlid.caching import cached_property
from irlid.errors import InputError, Option
from irlid.labels import Cells, Label, Labels, quote
from irlid.model.derive import with_pairs
from irlid.model.domain import Domain, require_domain
from irlid.model.dynamics import Dynamics
from irlid.model.label_codes import encode_column
from irlid.model.numbers import read_discount, read_numbers
from irlid.model.selection import find_label, locate, select
from irlid.problem.expert import Expert
from irlid.problem.setting import Setting
from irlid.problem.trips import Trips
from irlid.problem.turns import Turns, turn_network

MOST_JOURNEYS = 100_000_000


class Routes(Sequence[Expert]):
    """One expert for each distinct destination, who has no deadline and stops on arrival.

    A link that cannot lead to the destination is unavailable, and no trip passes through a zone of
    a TNTP network. The network is stored once: `routes[k]` makes an expert only when asked.

    Args:
        domain: a deterministic network. Its own initial states are not used.
        origins, destinations: columns of states, with a row for each kind of trip. One label, or
            `irlid.ALL`, is paired with everything in the other.
        turns: make the links the states, so that the reward can depend on the turn between two.
        weights: how many trips each row stands for. `information` and `simulate` use them.
        coordinates: a point (x, y) for each node, for the angles of turns: an array, a mapping, or
            a file or frame with the columns node, x and y.

    Per-pair arrays follow `routes.domain.pairs`.

    >>> ring = Domain.from_graph([[0, 1, 1], [1, 0, 1], [1, 1, 0]], initial=0)
    >>> routes = Routes(ring, [0, 0, 1], [1, 2, 2])
    >>> routes.destinations, routes[1].domain.initial, routes[1].domain.terminal
    ([1, 2], [0, 1], [2])
    """

    def __init__(
        self,
        domain: Domain,
        origins: Any,
        destinations: Any,
        *,
        discount: float | Fraction = 1.0,
        turns: bool = False,
        weights: Any = None,
        coordinates: Any = None,
    ) -> None:
        self.network = network = self.network_of(domain)
        zones = domain.parts.zones
        self.is_zone = zones.is_zone if zones else np.zeros(network.n_states, bool)
        self.discount, self._discount = discount, read_discount(discount, allow_zero=True)
        if not network.is_deterministic:
            raise InputError("routes need a deterministic network: each link leads to one node")
        if not isinstance(turns, bool | np.bool_):
            raise InputError(f"turns must be True or False, not {quote(turns)}")
        if coordinates is not None and not turns:
            raise InputError("coordinates serve only for the angles of turns; pass turns=True")

        origin, destination, weight = _read_journeys(network.states, origins, destinations, weights)
        is_first = np.append(True, destination[1:] != destination[:-1])
        self.nodes = destination[is_first]
        start = np.append(np.flatnonzero(is_first), len(origin))
        share = weight / np.repeat(np.add.reduceat(weight, start[:-1]), np.diff(start))
        arrival = np.full(network.n_states, -1, np.int32)
        arrival[self.nodes] = np.arange(len(self.nodes))

        self.turn_network: Turns | None = None
        split = _split_zones(network.dynamics, self.is_zone, arrival)
        nodes = Trips(*split, start, origin, share, self.nodes)
        if (row := nodes.first_unserved()) >= 0:
            source, sink = (quote(network.states[end[row]]) for end in (origin, destination))
            rule = " without passing through a zone" if zones else ""
            raise InputError(f"origin {source} has no way to destination {sink}{rule}")
        self.domain, self.trips = network, nodes
        if turns:
            is_origin = np.bincount(origin, minlength=network.n_states) > 0
            points = _read_points(network, coordinates)
            made = turn_network(network.parts, is_origin, self.is_zone, points)
            self.turn_network, self.domain, arrival = made, Domain(made.parts), arrival[made.node]
            arrival[made.parts.dynamics.initial] = -1
            self.trips = Trips(
                made.parts.dynamics, arrival, start, made.state_of_origin[origin], share
            )

    @staticmethod
    def network_of(domain: Domain) -> Domain:
        """The network with all its links, which observed paths are read against.

        Loading a TNTP file closes the links that its zones bar to trips from `initial`. This opens
        them again, and remembers the zones. Any other domain is returned as it is.
        """
        zones = require_domain(domain).parts.zones
        if zones is None or domain.dynamics is zones.network.dynamics:
            return domain
        rule = {"zones": f"{zones.is_zone.sum():,} nodes, which no route may pass through"}
        return Domain(
            zones.network._replace(zones=zones, reading={**zones.network.reading, **rule})
        )

    @classmethod
    def from_table(
        cls,
        domain: Domain,
        table: Any,
        *,
        names: Mapping[str, str] | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        **options: Any,
    ) -> Self:
        """From an origin-destination table: a file, a frame, or a TNTP file of trips.

        Its columns are origin, destination and optionally weight. `names` maps any of these roles
        to the table's own word for it. `encoding` and `decimal` are as in `load`, and the other
        keywords are those of `Routes`.
        """
        from irlid.io.journeys import read_journeys

        nodes = cls.network_of(domain).states
        *ends, weight = read_journeys(table, nodes, names, encoding, decimal)
        return cls(domain, *map(_Nodes, ends), weights=weight, **options)

    @classmethod
    def from_paths(cls, demonstrations: Any, **options: Any) -> Self:
        """From the first and last nodes of observed paths: a `Demonstrations`, or several.

        The keywords are those of `Routes`.
        """
        given = demonstrations if isinstance(demonstrations, list | tuple) else [demonstrations]
        if not given or not all(hasattr(paths, "steps") for paths in given):
            raise InputError(f"expected Demonstrations, not {quote(demonstrations)}")
        nodes = cls.network_of(given[0].domain).states
        *ends, weight = map(np.concatenate, zip(*(_ends_of(p, nodes) for p in given), strict=True))
        return cls(given[0].domain, *map(_Nodes, ends), weights=weight, **options)

    @property
    def destinations(self) -> Sequence[Label]:
        """The destination of each expert, in the order of the network's states."""
        return self.network.states.take(self.nodes)

    @property
    def links(self) -> Positions:
        """For each pair of `domain`, the link that it takes, as an index into `network.pairs`."""
        turns = self.turn_network
        return np.arange(self.domain.n_pairs) if turns is None else turns.link.copy()

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON: all the experts in one entry, as a report lists them."""
        trips, digest = self.trips, hashlib.sha256(self.domain.fingerprint.encode())
        for array in (self.nodes, trips.start, trips.origins, self.is_zone):
            digest.update(array.astype("<i8").data)
        return {
            "horizon": "inf",
            "discount": float(self.discount),
            "fingerprint": digest.hexdigest()[:32],
            "n_initial": len(distinct(trips.origins)),
            "n_terminal": len(self),
            "n_unreachable": None,
            "n_destinations": len(self),
        }

    def setting(self, k: int) -> Setting:
        """Expert k in index form, with its pairs placed among those of `domain`."""
        return self.trips.setting(k, self._discount)

    @cached_property
    def merged(self) -> Setting:
        """One setting, about as large as the network, that hides just what all the experts hide."""
        return self.trips.merged(self._discount)

    def name(self, state: int) -> str:
        """A state that has an action, as a message shows it."""
        return quote(self.domain.states[state])

    def with_starts(self, states: States, destinations: States) -> "Routes":
        """These routes, where trips to each of `destinations` may also start in that state."""
        trips = self.trips.with_starts(states, destinations)
        return self if trips is self.trips else self._with(trips=trips)

    def at_discount(self, discount: float | Fraction) -> "Routes":
        """The same routes with another discount."""
        return self._with(discount=discount, _discount=read_discount(discount, allow_zero=True))

    def _with(self, **changes: Any) -> "Routes":
        other = copy(self)
        vars(other).pop("merged", None)
        vars(other).update(changes)
        return other

    def __len__(self) -> int:
        return len(self.trips)

    @overload
    def __getitem__(self, index: int) -> Expert: ...
    @overload
    def __getitem__(self, index: slice) -> list[Expert]: ...
    def __getitem__(self, index: int | slice) -> Expert | list[Expert]:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        k, trips = range(len(self))[operator.index(index)], self.trips
        chances = trips.start_distribution(k)[: self.domain.n_states]
        parts = with_pairs(self.domain.parts, trips.available(k))
        dynamics = replace(parts.dynamics, initial=trips.origins_of(k))
        parts = parts._replace(
            dynamics=dynamics, start_distribution=chances, horizon=None, zones=None
        )
        return Expert(Domain(parts), math.inf, self.discount)

    def __repr__(self) -> str:
        turns = "" if self.turn_network is None else f", {self.domain.n_pairs:,} turns"
        return (
            f"<Routes: {len(self.trips.origins):,} origin-destination pairs, "
            f"{len(self):,} destinations, {self.network.n_pairs:,} links{turns}>"
        )


class _Nodes(NamedTuple):
    """A column of nodes that is already in index form."""

    indices: States


def _ends_of(paths: Any, nodes: Labels) -> tuple[States, States, Floats]:
    """The first and the last node of each path that has a link, and its weight."""
    steps, dynamics, states = paths.steps, paths.domain.dynamics, paths.domain.states
    first, last = steps.first, steps.start[1:][steps.lengths > 0] - 1
    ends = dynamics.pair_state[steps.pair[first]], dynamics.target[steps.pair[last]]
    if dynamics.is_deterministic and (is_round := ends[0] == ends[1]).any():
        raise InputError(f"{steps.place(first[is_round.argmax()])} starts where its path ends")
    origin, destination = (
        locate(nodes, states, end, "a state", lambda _: "a path") for end in ends
    )
    # A path of weight 0 must still have its place among the routes.
    weight = np.ones(len(first)) if steps.weight is None else steps.weight[first].clip(min=1e-100)
    return origin, destination, weight


def _read_journeys(
    states: Labels, origins: Any, destinations: Any, weights: Any
) -> tuple[States, States, Floats]:
    """The distinct origin-destination pairs that take a link, by destination, and their weights."""
    origin, is_origin_column = _read_ends(states, origins, "origin")
    destination, is_destination_column = _read_ends(states, destinations, "destination")
    if not (is_origin_column and is_destination_column):
        if len(origin) * len(destination) > MOST_JOURNEYS:
            raise InputError(f"there are more than {MOST_JOURNEYS:,} origin-destination pairs")
        origin, destination = np.repeat(origin, len(destination)), np.tile(destination, len(origin))
    elif len(origin) != len(destination):
        raise InputError(
            f"origins and destinations are columns with a row for each trip, but their lengths are "
            f"{len(origin):,} and {len(destination):,}; to pair each with each, repeat them"
        )
    weight = np.ones(len(origin))
    if weights is not None:
        weight = read_numbers(weights, "weights").floats
        if weight.shape != origin.shape:
            raise InputError(f"weights has shape {weight.shape}, for {len(origin):,} rows")
        if (weight < 0).any():
            raise InputError(f"weights[{weight.argmin()}] is negative")
    kept = (origin != destination) & (weight > 0)
    if not kept.any():
        raise InputError("there is no trip from one node to another")
    keys = destination[kept].astype(np.int64) << 32 | origin[kept]
    keys, row = np.unique(keys, return_inverse=True)
    total = np.bincount(row, weight[kept] / weight.max()).astype(np.float64, copy=False)
    return (keys & 0xFFFFFFFF).astype(np.int32), (keys >> 32).astype(np.int32), total


def _read_ends(states: Labels, given: Any, what: str) -> tuple[States, bool]:
    """The states' indices, and whether they were given as a column."""
    if isinstance(given, _Nodes):
        return given.indices, True
    is_label = not isinstance(given, Iterable) or isinstance(given, str | bytes | frozenset)
    # A tuple may be a label, or a column that `zip` made.
    if is_label or (isinstance(given, tuple) and find_label(states, given) >= 0):
        return select(states, given, what), False
    labels, codes = encode_column(given, f"the {what}s")
    return locate(states, labels, codes, "a state", lambda row: f"{what}s[{row}]"), True


def _split_zones(network: Dynamics, is_zone: Mask, arrival: States) -> tuple[Dynamics, States]:
    """Send the links into each zone to a terminal copy of it, which is where trips to it end."""
    if not is_zone.any():
        return network, arrival
    zones, n = np.flatnonzero(is_zone), network.n_states
    entry = np.arange(n, dtype=np.int32)
    entry[zones] = n + np.arange(len(zones))
    pair_start = np.append(network.pair_start, np.full(len(zones), network.n_pairs))
    arrival = np.append(np.where(is_zone, np.int32(-1), arrival), arrival[zones])
    return Dynamics(pair_start, entry[network.target], network.initial), arrival


def _read_points(network: Domain, given: Any) -> Floats | None:
    """A point for each node, with y pointing north."""
    if given is None:
        points = network.coordinates
        # The rows of a map count southwards.
        return points * [1, -1] if points is not None and type(network.states) is Cells else points
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns"):
        from irlid.io.journeys import read_points

        try:
            return read_points(given, network.states)
        except InputError as error:
            if not any(isinstance(part, Option) for part in error.args):
                raise
            remedy = ". Routes has no such keyword for coordinates: read the file into a frame"
            raise InputError(*error.args, remedy) from None
    if isinstance(given, Mapping):
        if missing := [node for node in network.states if node not in given]:
            raise InputError(f"coordinates has no point for node {quote(missing[0])}")
        given = [given[node] for node in network.states]
    points = read_numbers(given, "coordinates").floats
    if points.shape != (network.n_states, 2):
        raise InputError(
            f"coordinates needs a row (x, y) for each of the {network.n_states:,} nodes, in the "
            f"order of domain.states; its shape is {points.shape}"
        )
    return points
