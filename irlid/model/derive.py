"""Domains made from a domain, by dropping pairs or states."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any

import numpy as np

from irlid.arguments import read_flag
from irlid.arrays import Floats, Mask, Positions, States
from irlid.errors import InputError
from irlid.labels import Labels, Objects, sort_key
from irlid.model.dynamics import Dynamics, Probabilities
from irlid.model.parts import Parts
from irlid.model.rationals import Rationals
from irlid.model.selection import select, select_initial

TERMINAL, EXIT = "terminal", "exit"


def with_ends(parts: Parts, initial: Any, terminal: Any, exits: bool = False) -> Parts:
    """Replace the initial states, take the actions from further states, and add exits, as asked."""
    if initial is not None:
        starts = select_initial(parts.states, initial)
        parts = parts._replace(dynamics=replace(parts.dynamics, initial=starts))
    if terminal is not None:
        goes_on = np.ones(len(parts.states), bool)
        goes_on[select(parts.states, terminal, "terminal")] = False
        parts = keep_states_acting(parts, goes_on)
    return with_exits(parts) if read_flag(exits, "exits") else parts


def with_exits(parts: Parts) -> Parts:
    """Give each terminal state one action, which leads to the state "terminal" and can earn."""
    old, sink = parts.dynamics, parts.states.find(TERMINAL)
    if sink >= 0 and not old.terminal[sink]:
        raise InputError(f"exits lead to the state {TERMINAL!r}, but here that state has actions")
    ends = np.flatnonzero(old.terminal & (np.arange(old.n_states) != sink))
    if len(ends) == 0:
        return parts
    states, state, sink = _with_label(parts.states, TERMINAL)
    actions, action, exit_code = _with_label(parts.actions, EXIT)
    before, sizes = old.pair_start[ends], np.zeros(len(states), np.int64)
    sizes[state] = np.diff(old.pair_start)
    sizes[state[ends]] = 1

    def spread(values: Floats, fill: float) -> Floats:
        result = np.full((len(states), *values.shape[1:]), fill)
        result[state] = values
        return result

    target = np.insert(state[old.target], old.edge_start[before], sink)
    chances = old.probabilities and with_certain_pairs(old.probabilities, before)
    at_exits = {name: values[ends] for name, values in parts.exit_values.items()}
    points, weights = parts.coordinates, parts.start_distribution
    note = f"each of the {len(ends):,} terminal states has the action {EXIT!r}, to {TERMINAL!r}"
    return parts._replace(
        dynamics=Dynamics(_starts(sizes), target, state[old.initial], chances),
        states=states,
        actions=actions,
        action=np.insert(action[parts.action_codes()], before, exit_code),
        columns={
            n: np.insert(v, before, at_exits.get(n, np.nan)) for n, v in parts.columns.items()
        },
        coordinates=None if points is None else spread(points, np.nan),
        start_distribution=None if weights is None else spread(weights, 0.0),
        exit_values={},
        zones=None,
        reading={**parts.reading, "exits": note},
    )


def with_certain_pairs(old: Probabilities, before: Positions) -> Probabilities:
    """Insert a pair of one edge before each of some pairs."""
    edges, exact = old.edge_start[before], old.exact
    if exact is not None:
        exact = Rationals(*(np.insert(a, edges, 1) for a in (exact.numerators, exact.denominators)))
    return old._replace(
        edge_start=_starts(np.insert(np.diff(old.edge_start), before, 1)),
        values=np.insert(old.values, edges, 1),
        exact=exact,
        rounding=None if old.rounding is None else np.insert(old.rounding, edges, 0),
    )


def _with_label(labels: Labels, label: str) -> tuple[Labels, States, int]:
    """The labels with one more, the new index of each old one, and the index of the new one."""
    old = np.arange(len(labels), dtype=np.int32)
    if (index := labels.find(label)) >= 0:
        return labels, old, index
    values = labels.tolist()
    index = bisect_left(values, sort_key(label), key=sort_key)
    values.insert(index, label)
    return Objects(values), old + (old >= index), index


def reachable(parts: Parts) -> Parts:
    kept = parts.dynamics.distance >= 0
    if kept.all():
        return parts
    parts = keep_states_acting(parts, kept)
    states = np.flatnonzero(kept)
    dropped, weights = parts.states.take(np.flatnonzero(~kept)), parts.start_distribution
    return parts._replace(
        dynamics=keep_states(parts.dynamics, kept),
        states=parts.states.take(states),
        dropped=Objects([*parts.dropped, *dropped]) if parts.dropped else dropped,
        start_distribution=None if weights is None else weights[states],
        exit_values={name: values[states] for name, values in parts.exit_values.items()},
        coordinates=None if parts.coordinates is None else parts.coordinates[states],
    )


def keep_states_acting(parts: Parts, acting: Mask) -> Parts:
    """Make every other state terminal. A value that all its pairs shared is kept for its exit."""
    sizes = np.diff(parts.dynamics.pair_start)
    kept, ends = np.repeat(acting, sizes), np.flatnonzero(~acting & (sizes > 0))
    exit_values, first = dict(parts.exit_values), _starts(sizes[ends])[:-1]
    for name, values in parts.columns.items() if len(ends) else ():
        low, high = (pick.reduceat(values[~kept], first) for pick in (np.minimum, np.maximum))
        exit_values[name] = np.array(exit_values.get(name, np.full(len(sizes), np.nan)))
        exit_values[name][ends] = np.where(low == high, low, np.nan)
    return with_pairs(parts._replace(exit_values=exit_values), kept)


def with_pairs(parts: Parts, kept: Mask) -> Parts:
    """Drop every other pair. The states stay."""
    if not kept.any():
        raise InputError("no state would be left with an action")
    # Implied action codes stay right only if each state keeps its first few pairs.
    is_first = np.zeros(len(kept) + 1, bool)
    is_first[parts.dynamics.pair_start] = True
    is_implied = parts.action is None and not (kept[1:] & ~kept[:-1] & ~is_first[1:-1]).any()
    return parts._replace(
        dynamics=keep_pairs(parts.dynamics, kept),
        action=None if is_implied else parts.action_codes()[kept],
        columns={name: values[kept] for name, values in parts.columns.items()},
    )


def keep_pairs(old: Dynamics, kept: Mask) -> Dynamics:
    probabilities, kept_edges = None, kept
    if old.probabilities is not None:
        sizes = np.diff(old.edge_start)
        kept_edges = np.repeat(kept, sizes)
        if sizes[kept].max() > 1:
            probabilities = old.probabilities.take(kept)
    return Dynamics(
        _starts(kept)[old.pair_start], old.target[kept_edges], old.initial, probabilities
    )


def keep_states(old: Dynamics, kept: Mask) -> Dynamics:
    """Drop the other states, which are terminal and are never entered."""
    renumber = np.cumsum(kept, dtype=np.int32) - 1
    pair_start = np.append(old.pair_start[:-1][kept], old.n_pairs)
    return Dynamics(pair_start, renumber[old.target], renumber[old.initial], old.probabilities)


def _starts(sizes: Positions | Mask) -> Positions:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes)])
