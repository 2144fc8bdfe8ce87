"""Repairs that leave the domain alone, and narrow the reward class."""

import math
from dataclasses import replace

import numpy as np

from irlid import tuning
from irlid.arrays import Array, Floats, Positions, distinct
from irlid.audits.groups import find_groups
from irlid.graph.exits import steps_to, way_out
from irlid.graph.verdict import examine
from irlid.linalg.stoppable import pivoted_qr
from irlid.repairs.design import Design

FEW = 32  # known pairs that still make a small change, anchors aside
MOST_ENTRIES = 1 << 24  # of a basis from which pairs are picked
MOST_ROUNDS = 4  # one, one more for the constant, and spares for an ill-conditioned basis
MOST_SPARED = 16  # features that are tried again, at an audit each


def is_searchable(design: Design) -> bool:
    return len(design.domain.dynamics.target) <= tuning.current().searched_edges


def fix_rewards(design: Design, most: float) -> Design | None:
    """Make enough rewards known, unless that takes more than `most` besides the anchors.

    Each pair picked from a basis takes one dimension away, so no smaller set would do.
    """
    pairs = np.empty(0, np.int64)
    if design.horizon == math.inf and design.is_per_pair and is_searchable(design):
        pairs, most = pairs if design.known is not None else _anchors(design), math.inf
    if design.outline.ambiguity_at_least > most or design.report.ambiguity_at_least > most:
        return None
    probe = _at_one_horizon(design)
    for _ in range(MOST_ROUNDS):
        fixed = probe.with_known(pairs) if len(pairs) else probe
        if fixed.is_identified:
            return fixed if probe is design else replace(fixed, horizon=design.horizon)
        count = fixed.report.ambiguity
        if count > most or count * design.domain.n_pairs > MOST_ENTRIES:
            return None
        basis = fixed.report.basis()
        if fixed.known is not None:
            basis[~np.isnan(fixed.known)] = 0
        pairs = np.union1d(pairs, _independent_rows(basis))
    return None


def known_in_groups(design: Design) -> Design | None:
    """One known reward in each group of states, if bonuses on those are the only plain causes."""
    dynamics, kinds = design.domain.dynamics, {cause.kind for cause in design.outline.causes}
    if not kinds or not kinds <= {"start", "groups", "exogenous"}:
        return None
    groups = find_groups(design.question)
    assert groups is not None
    states = distinct(np.append(groups.members, groups.starts))
    return design.with_known(dynamics.pair_start[states]) if len(states) else None


def anchored(design: Design) -> Design:
    """One known reward in each state, at a horizon that sees them all. That is always enough."""
    dynamics = design.domain.dynamics
    least = int(dynamics.distance[~dynamics.terminal].max()) + 1
    if not isinstance(design.horizon, str) and design.horizon < least:
        design = design.at_horizon(least)
    return design.with_known(anchors) if len(anchors := _anchors(design)) else design


def drop_features(design: Design) -> Design | None:
    """Drop a feature for each free combination. Those of an intercept or a repeat can stay."""
    probe = _at_one_horizon(design)
    free = probe.report.free_combinations
    # Of features that move together, the earlier ones are kept.
    dropped = len(free) - 1 - _independent_rows(free[::-1] / abs(free).max(axis=0))
    for feature in np.sort(dropped)[:MOST_SPARED]:
        fewer = dropped[dropped != feature]
        if len(fewer) >= probe.report.ambiguity and probe.without_features(fewer).is_identified:
            dropped = fewer
    unknown = len(free) - len(design.coefficients)
    return design.without_features(dropped) if len(dropped) < unknown else None


def _at_one_horizon(design: Design) -> Design:
    """The design itself if it has one space of invisible changes; else at a good horizon."""
    dynamics = design.domain.dynamics
    if design.horizon != "some" or examine(dynamics).fills:
        return design
    depth = int(dynamics.distance.max())
    extras = (1, 2, 3, 4, 5, 8, 9, 16, 17) if is_searchable(design) else (2,)
    probes = (replace(design, horizon=depth + extra) for extra in extras)
    return min(probes, key=lambda probe: probe.report.ambiguity_at_least)


def _independent_rows(matrix: Floats) -> Array:
    """As many well-separated rows as there are columns."""
    return pivoted_qr(matrix.T)[1][: matrix.shape[1]]


def _anchors(design: Design) -> Positions:
    """The unreachable pairs, and one pair in each other state that has no known reward.

    Their rewards fix the value of following them for ever, and with it any shaping. Without a
    discount that needs them to end the episode.
    """
    parts, dynamics = design.domain.parts, design.domain.dynamics
    if design.discount == 1 and design.horizon == math.inf:
        anchors = way_out(dynamics, steps_to(dynamics, dynamics.terminal))
    else:
        # The commonest action, and among those the one that most resembles a restart.
        action = parts.action_codes().astype(np.int64)
        ends = distinct(action << 32 | dynamics.target[dynamics.edge_start[:-1]]) >> 32
        rank = np.lexsort((np.bincount(ends), -np.bincount(action))).argsort()[action]
        first = dynamics.pair_start[:-1][~dynamics.terminal]
        anchors = np.minimum.reduceat(rank << 32 | np.arange(len(rank)), first) & 0xFFFFFFFF
    is_known = np.zeros(dynamics.n_pairs, bool) if design.known is None else ~np.isnan(design.known)
    chosen = dynamics.distance[dynamics.pair_state] < 0
    chosen[anchors[~np.isin(dynamics.pair_state[anchors], dynamics.pair_state[is_known])]] = True
    return np.flatnonzero(chosen & ~is_known)
