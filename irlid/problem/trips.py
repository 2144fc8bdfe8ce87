"""Routes in index form: one deterministic graph, and where each destination's trips run."""

import math
from dataclasses import dataclass, replace

import numpy as np

from irlid._kernels.merging import Merger
from irlid._kernels.reach import distances, reverse_edges
from irlid.arrays import Floats, Mask, Positions, States, distinct
from irlid.caching import cached_property
from irlid.errors import UndecidedError
from irlid.graph.components import strong_components
from irlid.model.derive import keep_pairs
from irlid.model.dynamics import Dynamics
from irlid.model.numbers import Discount
from irlid.problem.setting import Setting

MOST_MERGED_LINKS = 30_000_000


@dataclass(frozen=True, eq=False)
class Trips:
    """`arrival` gives each state the destination whose trips end there, or -1.

    Destination k has the origins `origins[start[k]:start[k + 1]]`, in increasing order, and `share`
    of its trips start at each. A link into a zone leads to a terminal copy of the zone, so no
    search needs to know of zones. If the states are nodes, `nodes` has each destination's own.
    """

    dynamics: Dynamics
    arrival: States
    start: Positions
    origins: States
    share: Floats
    nodes: States | None = None

    def __len__(self) -> int:
        return len(self.start) - 1

    def origins_of(self, k: int) -> States:
        return self.origins[self.start[k] : self.start[k + 1]]

    def start_distribution(self, k: int) -> Floats:
        chances = np.zeros(self.dynamics.n_states)
        chances[self.origins_of(k)] = self.share[self.start[k] : self.start[k + 1]]
        return chances

    def ends_of(self, k: int) -> States:
        start, states = self._ends
        return states[start[k + 1] : start[k + 2]]

    def ends_table(self, destinations: States) -> tuple[States, Mask]:
        """A row with the ends of each destination, filled up with its first; and which are real."""
        start, states = self._ends
        first, counts = start[destinations + 1, None], np.diff(start)[destinations + 1, None]
        slots = np.arange(counts.max())
        return states[first + slots * (slots < counts)], slots < counts

    def with_starts(self, states: States, destinations: States) -> "Trips":
        """These trips, with any of these origins that they lack. The new ones have no share."""
        owner = np.repeat(np.arange(len(self)), np.diff(self.start))
        old = owner << 32 | self.origins
        keys = distinct(np.append(old, destinations.astype(np.int64) << 32 | states))
        if len(keys) == len(old):
            return self
        share = np.zeros(len(keys))
        share[keys.searchsorted(old)] = self.share
        start = keys.searchsorted(np.arange(len(self) + 1) << 32)
        return replace(self, start=start, origins=keys.astype(np.int32), share=share)

    def available(self, k: int) -> Mask:
        """The pairs open to destination k: they can lead to it, and do not leave it."""
        dynamics = self.dynamics
        leads_there = distances(*self._reversed, self.ends_of(k)) >= 0
        goes_on = self.arrival != k
        if self.nodes is not None:
            goes_on[self.nodes[k]] = False
        return np.asarray(leads_there[dynamics.target] & goes_on[dynamics.pair_state])

    def setting(self, k: int, discount: Discount) -> Setting:
        """The expert of destination k, with only the pairs at which it can be seen."""
        pairs, origins = self.available(k), self.origins_of(k)
        reached = distances(*keep_pairs(self.dynamics, pairs).graph, origins) >= 0
        pairs &= reached[self.dynamics.pair_state]
        dynamics = replace(keep_pairs(self.dynamics, pairs), initial=origins)
        return Setting(dynamics, math.inf, discount, np.flatnonzero(pairs))

    def first_unserved(self) -> int:
        """The index in `origins` of the first that cannot reach its destination, or -1."""
        return self._merger().first_unserved(self.start, self.origins)

    def merged(self, discount: Discount) -> Setting:
        """One made-up setting to which a change is invisible just if it is to every destination.

        Its pairs are copies of the network's, and all are seen. Its states have no labels.
        """
        dynamics, merger, in_core = self.dynamics, self._merger(), self._core
        copies = np.where(in_core, in_core.cumsum(), -1).astype(np.int32)
        kinds = (discount.exact or discount.value) < 1, discount.value == 0
        order = self._downstream_first()
        rows = merger.merge(self.start, self.origins, order, copies, *kinds, MOST_MERGED_LINKS)
        if rows is None:
            raise UndecidedError(
                f"the destinations share so little of the network that their audit would need more "
                f"than {MOST_MERGED_LINKS:,} links"
            )
        inner = np.flatnonzero(self._is_inner & merger.has_core)
        tail = np.concatenate([copies[dynamics.pair_state[inner]], rows[:, 0]])
        head = np.concatenate([copies[dynamics.target[inner]], rows[:, 1]])
        start, by_tail = group_by(tail, merger.n_copies)
        graph = Dynamics(start, head[by_tail], np.flatnonzero(np.diff(start)).astype(np.int32))
        return Setting(graph, math.inf, discount, np.concatenate([inner, rows[:, 2]])[by_tail])

    @cached_property
    def _ends(self) -> tuple[Positions, States]:
        return group_by(self.arrival + 1, len(self) + 1)

    @cached_property
    def _reversed(self) -> tuple[Positions, States]:
        return reverse_edges(*self.dynamics.graph, self.dynamics.n_states)

    @cached_property
    def _core(self) -> Mask:
        """The largest strongly connected set of states that has a cycle and no end of a trip."""
        passing = keep_pairs(self.dynamics, self.arrival[self.dynamics.pair_state] < 0)
        found = strong_components(passing.graph)
        sizes = np.bincount(found.of + 1, minlength=len(found.period) + 1)[1:] * (found.period > 0)
        if not sizes.any():
            return np.zeros(len(self.arrival), bool)
        return np.equal(found.of, sizes.argmax())

    @cached_property
    def _is_inner(self) -> Mask:
        return np.asarray(self._core[self.dynamics.pair_state] & self._core[self.dynamics.target])

    def _merger(self) -> Merger:
        dynamics, n = self.dynamics, self.dynamics.n_states
        core = int(self._core.argmax()) if self._core.any() else -1
        vertex = np.where(self._core, core, np.arange(n)).astype(np.int32)
        pairs = np.flatnonzero(~self._is_inner)
        start, by_vertex = group_by(vertex[dynamics.pair_state[pairs]], n)
        pairs = pairs[by_vertex]
        tail, head = dynamics.pair_state[pairs], dynamics.target[pairs]
        return Merger(start, pairs, tail, head, vertex, core, self.arrival)

    def _downstream_first(self) -> States:
        """The destinations, ordered so that the later mostly reuse what the earlier saw."""
        start, states = self._ends
        component = strong_components(self.dynamics.graph).of[states]
        return np.minimum.reduceat(component, start[1:-1]).argsort(stable=True).astype(np.int32)


def group_by(keys: States, n_keys: int) -> tuple[Positions, States]:
    """Where each key's run starts, and the indices sorted by key."""
    return reverse_edges(np.arange(len(keys) + 1), keys, n_keys)
