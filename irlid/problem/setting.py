"""An expert in index form, with what its layers tell."""

import math
from dataclasses import replace

import numpy as np

from irlid.arrays import Array, Mask, Positions, States
from irlid.caching import cached_property
from irlid.graph.exits import steps_to
from irlid.model.domain import Domain
from irlid.model.dynamics import Dynamics
from irlid.model.layers import Chunks, Layers, SaturatedLayers, Visits
from irlid.model.numbers import Discount, read_discount


class Setting:
    """`positions` places its pairs among the question's; None if they are the same.

    `domain` has the labels of its states and pairs, unless the setting is a made-up one.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        horizon: int | float,
        discount: Discount,
        positions: Positions | None = None,
        layers: Layers | None = None,
        domain: Domain | None = None,
    ) -> None:
        self.dynamics = dynamics
        self.horizon = horizon
        self.discount = discount
        self.positions = positions
        self.domain = domain
        self.is_finite = horizon != math.inf
        if layers is not None:
            self.layers = layers

    def at(self, horizon: int | float) -> "Setting":
        kept = self.discount, self.positions, self.layers, self.domain
        return Setting(self.dynamics, horizon, *kept)

    def on(self, dynamics: Dynamics) -> "Setting":
        """The same with other probabilities or starts."""
        layers = type(vars(self)["layers"])(dynamics) if "layers" in vars(self) else None
        return Setting(dynamics, self.horizon, self.discount, self.positions, layers)

    @property
    def is_saturated(self) -> bool:
        """Whether every reachable state is taken to be occupied at every time."""
        return isinstance(vars(self).get("layers"), SaturatedLayers)

    @property
    def has_idle_deadline(self) -> bool:
        """Whether every episode has ended by a finite horizon."""
        if not self.is_finite or self.visits.n_missing < self.visits.n_seen:
            return False
        return bool(self.dynamics.terminal[self.visits.at_horizon].all())

    def own(self, per_pair: Array) -> Array:
        """Its rows of an array over the question's pairs."""
        return per_pair if self.positions is None else per_pair[self.positions]

    @cached_property
    def layers(self) -> Layers:
        return Layers(self.dynamics)

    @cached_property
    def chunks(self) -> Chunks:
        return self.layers.chunks(int(self.horizon))

    @cached_property
    def span(self) -> int:
        """A finite horizon, shortened where that leaves the same changes invisible."""
        horizon, chunks = int(self.horizon), self.chunks
        if not chunks.settled:
            return horizon
        if chunks.has_ended:
            return min(horizon, chunks.onset)
        stable = self.stable_from()
        if horizon > stable and self.layers.all_recur():
            return stable + (horizon - stable) % chunks.period
        return horizon

    def stable_from(self) -> int:
        """If all layers recur, the invisible changes repeat with their period from this horizon.

        Over one period the differences of values evolve by a linear map on at most n states, so
        by Cayley-Hamilton n periods hold every equation that further ones could add.
        """
        chunks = self.layers.chunks()
        return chunks.count_stored + (self.dynamics.n_states + 2) * chunks.period

    @cached_property
    def visits(self) -> Visits:
        return self.layers.visits(self.span)

    @cached_property
    def seen(self) -> Mask:
        """The states in which a decision can be seen."""
        if self.is_finite:
            return self.visits.last >= 0
        return (self.dynamics.distance >= 0) & ~self.dynamics.terminal

    @property
    def missing(self) -> Mask:
        """The seen states in which the horizon never cuts an episode short."""
        return self.seen & ~self.visits.at_horizon if self.is_finite else self.seen.copy()

    @property
    def sees_all(self) -> bool:
        if self.is_finite:
            return not self.visits.unseen_pairs
        return bool(np.count_nonzero(self.seen) == np.count_nonzero(~self.dynamics.terminal))

    @cached_property
    def seen_pairs(self) -> Positions:
        """Their pairs, by position in the question."""
        pairs = np.flatnonzero(self.seen[self.dynamics.pair_state])
        return pairs if self.positions is None else self.positions[pairs]

    @cached_property
    def ends_early(self) -> bool:
        """Whether episodes can differ in length. If not, a constant shift is invisible."""
        if self.is_finite:
            return self.visits.ends_early
        terminal = self.dynamics.terminal
        if not terminal.any():
            return False
        return bool((self.dynamics.distance[terminal] > 0).any()) or self._enters_a_terminal_start()

    def _enters_a_terminal_start(self) -> bool:
        dynamics = self.dynamics
        if not dynamics.terminal[dynamics.initial].any():
            return False
        entering = np.repeat(self.seen, np.diff(dynamics.graph.start))
        return bool(dynamics.terminal[dynamics.target[entering]].any())

    @property
    def reached_last(self) -> Mask:
        """The states in which no decision can fall before the last."""
        dynamics = self.dynamics
        return np.asarray((dynamics.distance == self.horizon - 1) & ~dynamics.terminal)

    @property
    def chooses_to_end(self) -> bool:
        """Whether a sure end is seen to compete with a sure further decision.

        That is the usual way, and the quickest to find, in which a constant shift shows.
        """
        dynamics = self.dynamics
        if not dynamics.is_deterministic:
            return False
        ends, state = dynamics.terminal[dynamics.target], dynamics.pair_state
        times = dynamics.distance[state[1:][(ends[1:] != ends[:-1]) & (state[1:] == state[:-1])]]
        return bool(((times >= 0) & (times < self.horizon - 1)).any())

    @property
    def has_fixed_length(self) -> bool:
        """Whether each reachable state fixes the number of decisions that are left, as age does.

        That is the usual way in which a constant shift is invisible although episodes end.
        """
        dynamics, steps = self.dynamics, self.steps_to_end
        degree = np.diff(dynamics.graph.start)
        left = np.repeat(np.where(steps < 0, -1, steps - 1), degree)
        return bool(
            (steps[dynamics.target] == left)[np.repeat(dynamics.distance >= 0, degree)].all()
        )

    @cached_property
    def steps_to_end(self) -> States:
        """The fewest decisions from each state to a terminal one; -1 if there is no way."""
        return steps_to(self.dynamics, self.dynamics.terminal)

    def trapped_state(self) -> int | None:
        """A state whose value is infinite: nothing discounts, and the episode never ends."""
        if self.is_finite or (self.discount.exact or self.discount.value) < 1:
            return None
        trapped = self.seen & (self.steps_to_end < 0)
        return int(trapped.argmax()) if trapped.any() else None


class Myopic(Setting):
    """An expert of discount 0 shows just what one decision in each state that it sees would."""

    def __init__(self, original: Setting) -> None:
        starts = np.union1d(np.flatnonzero(original.seen), original.dynamics.initial)
        dynamics = replace(original.dynamics, initial=starts.astype(np.int32))
        super().__init__(dynamics, 1, read_discount(1), original.positions, None, original.domain)
        self.original = original

    def on(self, dynamics: Dynamics) -> Setting:
        return Myopic(self.original.on(replace(dynamics, initial=self.original.dynamics.initial)))
