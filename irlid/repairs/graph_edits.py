"""New starts and actions that remove what the graph shows to be in the way.

The layers must fill, so every source component needs a cycle with a start in each cyclic class,
and the graph must fold to a point. Each step mends one such fault everywhere at once, and does
nothing where there is none.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from irlid._kernels.reach import distances
from irlid.arrays import Array, Positions
from irlid.budget import check
from irlid.caching import cached_property
from irlid.graph.verdict import Findings, examine
from irlid.model.domain import Domain
from irlid.model.dynamics import Dynamics
from irlid.repairs.change import NAMED, Change, Picked, listed
from irlid.repairs.design import Design
from irlid.repairs.extend import add_actions

MOST_RETURNS = 16  # past that, stay actions are the simpler repair
HOPELESS = 1000  # an ambiguity that a few actions are not expected to remove
MOST_TIES = 8  # actions that are chosen one by one, at an audit each
POINTS_PER_QUERY = 4096  # between two checks of the time


@dataclass(frozen=True, eq=False)
class Wiring:
    """`base` with more starts, and with an action for each row (state, next state) of `edges`."""

    base: Design
    starts: Array = field(default_factory=lambda: np.empty(0, np.int64))
    edges: Mapping[str, Array] = field(default_factory=dict)

    @cached_property
    def design(self) -> Design:
        design = self.base.with_starts(self.starts) if len(self.starts) else self.base
        if not self.edges:
            return design
        parts, added = add_actions(design.domain.parts, self.edges)
        domain, known = Domain(parts), design.known
        if known is not None:
            pairs = np.sort(np.concatenate(list(added.values())))
            known = np.insert(known, pairs - np.arange(len(pairs)), np.nan)
        changes = (_describe(domain, kind, np.sort(pairs)) for kind, pairs in added.items())
        return replace(design, domain=domain, known=known, changes=(*design.changes, *changes))

    @property
    def dynamics(self) -> Dynamics:
        return self.design.domain.dynamics

    @cached_property
    def findings(self) -> Findings:
        return examine(self.dynamics)

    def adding(self, kind: str, source: Array, target: Array) -> "Wiring":
        if not len(source):
            return self
        rows = np.column_stack([source, target])
        rows = np.concatenate([self.edges[kind], rows]) if kind in self.edges else rows
        return replace(self, edges={**self.edges, kind: rows})

    def starting(self, states: Array) -> "Wiring":
        states = np.sort(states[~np.isin(states, self.dynamics.initial, kind="table")])
        return replace(self, starts=np.append(self.starts, states)) if len(states) else self

    def start_in_sources(self) -> "Wiring":
        """A start in each cyclic class of a source component that has none."""
        if self._fills:
            return self
        components = self.findings.components
        states = self._starts_first()
        states = states[np.isin(components.of[states], self.findings.unfilled_sources)]
        phase = self.findings.cyclic_class_of[states] + 1
        chosen = _first_of_each(states, components.of[states].astype(np.int64) << 32 | phase)
        return self.starting(chosen)

    def stay_in_sources(self) -> "Wiring":
        """A stay action in each starved source. All of them must hold a start."""
        return self if self._fills else self.adding("stay", self._starved, self._starved)

    def feed_sources(self) -> "Wiring":
        """Links from one start into the other starved sources, then a stay if it needs one."""
        if self._fills:
            return self
        components, states = self.findings.components, self._starts_first()
        is_sound = ~components.entered
        is_sound[self.findings.unfilled_sources] = False
        root = states[[is_sound[components.of[states]].argmax()]]
        starved = self._starved[components.of[self._starved] != components.of[root]]
        wiring = self.starting(root)
        return wiring.adding("link", *self._doors(root, starved)).stay_in_sources()

    def fold(self) -> "Wiring":
        """Once the layers fill: links from the other parts to the first, then a stay if needed."""
        if self.findings.passes_graph_test:
            return self
        from scipy.sparse.csgraph import connected_components

        _, part = connected_components(self.design.domain.graph().astype(np.float64), False)
        # Episodes that end are comparable wherever they do.
        part[np.isin(part, part[self.dynamics.terminal])] = -1
        states = self._starts_first()
        doors = _first_of_each(states, part[states])
        joined = self.adding("link", doors[1:], doors[:1].repeat(len(doors) - 1))
        return (
            joined if joined.findings.passes_graph_test else joined.adding("stay", *[doors[:1]] * 2)
        )

    def ways_back(self) -> Iterator["Wiring"]:
        """Returns to the starved starts that satisfy the graph: from goals, then from elsewhere."""
        if self._fills or len(self._starved) > MOST_RETURNS:
            return
        distance, terminal = self.dynamics.distance, self.dynamics.terminal
        goals = np.flatnonzero(terminal & (distance > 0))
        goals = goals[np.argsort(-distance[goals], kind="stable")]
        inner = np.where(terminal, -1, distance)
        depths = sorted({min(depth, int(inner.max())) for depth in (1, 2, 3, len(inner))} - {0, -1})
        for origins in [*goals[:3, None], goals], [np.flatnonzero(inner == d)[:1] for d in depths]:
            for origin in origins:
                if 0 < len(origin) * len(self._starved) <= MOST_RETURNS:
                    source, target = np.meshgrid(origin, self._starved)
                    wiring = self.adding("return", source.ravel(), target.ravel())
                    if wiring.findings.passes_graph_test:
                        yield wiring
                        break

    def tie(self) -> "Wiring":
        """Once the graph is satisfied: actions that reveal what the probabilities still hide."""
        if self.dynamics.is_deterministic:
            return self
        if (tied := self._tie_one_by_one()) is not None:
            return tied
        everywhere = self.stay_everywhere()
        return everywhere._tie_one_by_one() or everywhere

    def _tie_one_by_one(self) -> "Wiring | None":
        """None if a few actions will not do, at the rate at which they lower the ambiguity.

        What is hidden is a bonus u on states, whose expectation no choice moves. A stay moves it
        where u differs from its expectation; if it nowhere does, a link from high to low u does.
        """
        wiring, before = self, HOPELESS
        for left in range(MOST_TIES, -1, -1):
            if report := wiring.design.at_some_horizon.report:
                return wiring
            now = report.ambiguity_at_least
            if not left or now > left * max(before - now, 1) or (witness := report.witness) is None:
                break
            dynamics, before = wiring.dynamics, now
            bonus = np.zeros(dynamics.n_states)
            bonus[dynamics.pair_state] = witness
            drift = abs(witness - dynamics.matrix() @ bonus)
            if drift.max() > 1e-6:
                wiring = wiring.adding("stay", *[dynamics.pair_state[[drift.argmax()]]] * 2)
            else:
                ends = dynamics.pair_state[[witness.argmax(), witness.argmin()]]
                wiring = wiring.adding("link", ends[:1], ends[1:])
        return None

    def stay_everywhere(self) -> "Wiring":
        dynamics = self.dynamics
        is_certain = np.diff(dynamics.edge_start) == 1
        stays = is_certain & (dynamics.target[dynamics.edge_start[:-1]] == dynamics.pair_state)
        restless = ~dynamics.terminal
        restless[dynamics.pair_state[stays]] = False
        return self.adding("stay", *[np.flatnonzero(restless)] * 2)

    def _doors(self, root: Array, starved: Array) -> tuple[Array, Array]:
        """The ends of links by which the root reaches the components of `starved`.

        On a map they are as short as can be. Otherwise they form a binary tree, so that few
        actions are named and the horizon stays short.
        """
        points, acts = self.base.domain.coordinates, ~self.dynamics.terminal
        if not len(starved) or points is None or not np.isfinite(points[acts]).all():
            return np.append(root, starved)[np.arange(len(starved)) // 2], starved
        from scipy.spatial import KDTree

        of = self.findings.components.of
        fed = np.flatnonzero((distances(*self.dynamics.graph, root.astype(np.int32)) >= 0) & acts)
        members = np.flatnonzero(np.isin(of, of[starved]))
        tree = KDTree(points[fed], balanced_tree=False)
        length, nearest = np.empty(len(members)), np.empty(len(members), np.intp)
        for first in range(0, len(members), POINTS_PER_QUERY):
            check()
            some = slice(first, first + POINTS_PER_QUERY)
            length[some], nearest[some] = tree.query(points[members[some]])
        order = np.argsort(length, kind="stable")
        chosen = _first_of_each(order, of[members[order]])
        return fed[nearest][chosen], members[chosen]

    @property
    def _fills(self) -> bool:
        return self.findings.fills or self.findings.trivial

    @cached_property
    def _starved(self) -> Array:
        """A state of each starved source: a start if it has one."""
        of, states = self.findings.components.of, self._starts_first()
        states = states[np.isin(of[states], self.findings.unfilled_sources)]
        return _first_of_each(states, of[states])

    def _starts_first(self) -> Array:
        """The states with actions, with repeats: the user's starts, the new ones, then all."""
        dynamics = self.base.domain.dynamics
        states = np.concatenate([dynamics.initial, self.starts, np.arange(dynamics.n_states)])
        return np.asarray(states[~self.dynamics.terminal[states]])


def _first_of_each(states: Array, groups: Array) -> Array:
    return states[np.sort(np.unique(groups, return_index=True)[1])]


def _describe(domain: Domain, kind: str, pairs: Positions) -> Change:
    parts, dynamics = domain.parts, domain.dynamics
    source = Picked(parts.states, dynamics.pair_state[pairs])
    action = Picked(parts.actions, parts.action_codes()[pairs])
    target = Picked(parts.states, dynamics.target[dynamics.edge_start[pairs]])
    ways = [f"from state {x} to {y}" for x, y in zip(source.names(), target.names(), strict=True)]
    if kind == "stay":
        each = "each of " * (len(pairs) > 1)
        words = f"add an action that stays in place in {each}{source.phrase('state')}"
    elif len(pairs) > NAMED:
        words = f"add {len(pairs):,} {kind}s, such as one {ways[0]}"
    else:
        words = f"add {'a ' * (len(pairs) == 1)}{kind}{'s' * (len(pairs) > 1)} {listed(ways)}"
    return Change(
        kind, words, len(pairs), {"state": source, "action": action, "next_state": target}
    )
