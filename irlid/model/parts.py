"""Everything that a domain holds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from irlid.arrays import Array, Floats, States
from irlid.labels import Label, Labels, LazySequence
from irlid.model.dynamics import Dynamics
from irlid.model.selection import find_label


class Parts(NamedTuple):
    """`action` indexes `actions` for each pair, and increases within each state.

    It is None if each state has the first few actions, in order.
    """

    dynamics: Dynamics
    states: Labels
    actions: Labels
    action: States | None = None
    columns: Mapping[str, Floats] = {}
    coordinates: Floats | None = None
    horizon: int | None = None

    def freeze(self) -> None:
        dynamics = self.dynamics
        arrays: list[Array] = [dynamics.pair_start, dynamics.target, dynamics.initial]
        if chances := dynamics.chances:
            arrays += [chances.edge_start, chances.values]
            if chances.exact:
                arrays += [chances.exact.numerators, chances.exact.denominators]
        for array in (*arrays, self.action, self.coordinates, *self.columns.values()):
            if array is not None:
                array.setflags(write=False)

    def action_codes(self) -> States:
        if self.action is not None:
            return self.action
        start = self.dynamics.pair_start
        return (np.arange(start[-1]) - np.repeat(start[:-1], np.diff(start))).astype(np.int32)


class Pairs(LazySequence):
    """The (state, action) labels of a domain's pairs."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def __len__(self) -> int:
        return self._parts.dynamics.n_pairs

    def item(self, index: int) -> tuple[Label, Label]:
        parts, start = self._parts, self._parts.dynamics.pair_start
        state = int(start.searchsorted(index, "right")) - 1
        code = index - start[state] if parts.action is None else parts.action[index]
        return parts.states.item(state), parts.actions.item(int(code))

    def tolist(self) -> list[tuple[Label, Label]]:
        parts = self._parts
        states = map(parts.states.tolist().__getitem__, parts.dynamics.pair_state.tolist())
        actions = map(parts.actions.tolist().__getitem__, parts.action_codes().tolist())
        return list(zip(states, actions, strict=True))

    def find(self, label: Label) -> int:
        if not isinstance(label, tuple) or len(label) != 2:
            return -1
        parts = self._parts
        state, code = find_label(parts.states, label[0]), find_label(parts.actions, label[1])
        if state < 0 or code < 0:
            return -1
        first, last = parts.dynamics.pair_start[state : state + 2].tolist()
        if parts.action is None:
            return int(first + code) if first + code < last else -1
        pair = int(first + parts.action[first:last].searchsorted(code))
        return pair if pair < last and parts.action[pair] == code else -1
