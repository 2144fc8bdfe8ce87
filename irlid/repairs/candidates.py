"""The designs worth an audit. Of two that are equally small, the earlier is listed first."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from irlid import budget, tuning
from irlid.errors import InputError, UndecidedError
from irlid.graph.verdict import examine
from irlid.linalg.near_null import TooManyError
from irlid.repairs.design import Design
from irlid.repairs.graph_edits import Wiring
from irlid.repairs.restrict import (
    FEW,
    anchored,
    drop_features,
    fix_rewards,
    is_searchable,
    known_in_groups,
)

Candidate = Callable[[], Design | None]
MOST_STARTS = 4  # added one by one


def candidates(design: Design, found: Sequence[Design]) -> Iterator[Candidate]:
    """Each is a call, so that one which cannot be decided does not take the others with it.

    The caller adds to `found` those that an audit confirms.
    """
    dynamics = design.domain.dynamics
    unreachable = (dynamics.distance < 0) & ~dynamics.terminal
    can_trim = unreachable.any() and not dynamics.terminal[dynamics.initial].all()
    trimmed = design.without_unreachable() if can_trim else design
    base = _base(design, trimmed)
    if design.has_features:
        yield partial(drop_features, design)
    elif not is_searchable(design) and design.is_per_pair:
        # This takes no search, so it is at hand if the time runs out.
        yield partial(anchored, base)
    # Another horizon is the likeliest small repair, so it is the last to be hurried.
    edges, limits, waiting = len(dynamics.target), tuning.current(), _horizons(design, trimmed)
    if edges <= limits.thorough_horizon_edges:
        yield from waiting
    if edges > limits.thorough_edges:
        yield from _hurried(chain(waiting, _edits(design, trimmed, found, True)), found)
        if found:
            return
        # Copies have forgotten what the hurry left undecided.
        design, trimmed = (replace(design), replace(trimmed)) if can_trim else [replace(design)] * 2
    if edges > limits.thorough_horizon_edges:
        yield from _horizons(design, trimmed)
    yield from _edits(design, trimmed, found, False)


def _horizons(design: Design, trimmed: Design) -> Iterator[Candidate]:
    for each in dict.fromkeys([_base(design, trimmed), trimmed]):
        yield partial(_with_horizon, each)


def _base(design: Design, trimmed: Design) -> Design:
    """A restricted class may already say all about the unreachable states."""
    return trimmed if design.is_unrestricted else design


def _hurried(candidates: Iterator[Candidate], found: Sequence[Design]) -> Iterator[Candidate]:
    """Their audits leave out the slowest routes. They leave out all that iterate after a small
    repair, and after any repair if iteration has already met too many faint directions."""
    is_faint = False

    def quick_routes() -> AbstractContextManager[None]:
        budget.check("trying a repair by the quicker routes")
        skipped = {
            *tuning.current().skipped_routes,
            "as_given",
            "whole_horizon",
            "long_elimination",
        }
        if any(is_faint or sum(change.size for change in fix.changes) <= FEW for fix in found):
            skipped.add("singular_values")
        return tuning.tuned(skipped_routes=frozenset(skipped))

    def confirmed(candidate: Candidate) -> Design | None:
        nonlocal is_faint
        try:
            with quick_routes():
                fix = candidate()
                return fix if fix and fix.is_identified else None
        except TooManyError:
            is_faint = True
            raise

    while True:
        with quick_routes():  # choosing the next may take an audit too
            candidate = next(candidates, None)
        if candidate is None:
            return
        yield partial(confirmed, candidate)


def _edits(
    design: Design, trimmed: Design, found: Sequence[Design], is_hurried: bool
) -> Iterator[Candidate]:
    """Those that change more than the horizon, the features or the unreachable states."""
    base, is_large = _base(design, trimmed), not is_searchable(design)
    by_groups = [partial(known_in_groups, base)] * (is_large and not design.has_features)
    if not found:  # known pairs make an audit dear, so otherwise they wait
        yield from by_groups
        by_groups = []
    # Nobody has said what the features of a new action would be.
    if not (design.has_features or (is_large and found and _needs_no_rewiring(base, found))):
        reached = None if trimmed is design else Wiring(trimmed)
        yield from _rewirings(Wiring(design), reached, is_hurried)
    yield from by_groups
    yield partial(_with_more_starts, base)
    if base is not trimmed and not design.has_features:
        yield partial(fix_rewards, trimmed, FEW)
    known = [fix.changes[-1].size for fix in found if fix.changes[-1].kind == "known"]
    if not (is_large and min(known, default=math.inf) <= FEW):
        yield lambda: fix_rewards(base, FEW if found else math.inf)
    if design.horizon == math.inf and not design.has_features:
        if design.is_per_pair:
            yield base.with_state_rewards
        elif not (is_large and any(fix.changes[-1].kind == "stay" for fix in found)):
            yield partial(_with_all_stays, trimmed)


def _needs_no_rewiring(design: Design, found: Sequence[Design]) -> bool:
    """Whether a horizon is all that it takes, or new actions would have to undo age or a shock."""
    if any({change.kind for change in fix.changes} <= {"unreachable", "horizon"} for fix in found):
        return True
    dynamics = design.domain.dynamics
    if not dynamics.is_deterministic and not examine(dynamics).components.period.any():
        return True
    with suppress(UndecidedError):
        return any(cause.kind == "exogenous" for cause in design.outline.causes)
    return False


def _rewirings(whole: Wiring, trimmed: Wiring | None, is_hurried: bool) -> Iterator[Candidate]:
    tried, has_all_stays = set(), False

    def finish(wiring: Wiring) -> Design | None:
        nonlocal has_all_stays
        if has_all_stays:  # the other rewirings would need them too, and then hardly differ
            return None
        wiring = wiring.fold()
        key = tuple(change.description for change in wiring.design.changes)
        if key in tried:
            return None
        tried.add(key)
        if not is_hurried:
            wiring = wiring.tie()
        elif not _is_enough(wiring.design):
            wiring, has_all_stays = wiring.stay_everywhere(), True
        return None if wiring.design is wiring.base else _with_horizon(wiring.design)

    if trimmed or not whole.findings.unreachable.any():
        reached = trimmed or whole
        yield lambda: finish(reached.stay_in_sources())
        for wiring in reached.ways_back():
            yield partial(finish, wiring)
    if trimmed:
        yield lambda: finish(trimmed.feed_sources())
    yield lambda: finish(whole.feed_sources())
    yield lambda: finish(whole.start_in_sources().stay_in_sources())


def _is_enough(design: Design) -> bool:
    """Whether a design that satisfies the graph is known to need at most another horizon."""
    if design.domain.is_deterministic:
        return True
    with suppress(UndecidedError):
        if design.horizon != math.inf and _may_identify(design) and design.is_identified:
            return True
        return design.at_some_horizon.is_identified
    return False


def _with_horizon(design: Design) -> Design | None:
    """The design if it identifies the reward; else the same at the least horizon that does."""
    if design.horizon == "some":
        return design
    # A return from the only goal makes an undiscounted infinite horizon meaningless.
    with suppress(InputError):
        if _may_identify(design) and design.is_identified:
            return design
    # Unless the layers fill, the search may take hundreds of audits, and a rewiring serves better.
    if not (is_searchable(design) or design.has_features or examine(design.domain.dynamics).fills):
        return None
    # A horizon must have a full layer and see every state. One of the first two mostly does.
    is_costly = not (is_searchable(design) or design.domain.is_deterministic)
    if is_costly and design.is_unrestricted and (first := design.domain.layers().full_from()):
        dynamics = design.domain.dynamics
        first = max(first, int(dynamics.distance[~dynamics.terminal].max()) + 1)
        for horizon in first, first + 1:
            if horizon != design.horizon and (early := design.at_horizon(horizon)).is_identified:
                return early
    return design.at_least_horizon()


def _may_identify(design: Design) -> bool:
    """An unrestricted reward needs a finite horizon whose layer is full, trivial domains aside."""
    dynamics = design.domain.dynamics
    if not design.is_unrestricted or design.horizon == "some" or examine(dynamics).trivial:
        return True
    if design.horizon == math.inf:
        return False
    return bool((design.domain.layers()[int(design.horizon)] | dynamics.terminal).all())


def _with_more_starts(design: Design) -> Design | None:
    """Add the state that takes longest to reach, a few times over; failing that, every state."""
    dynamics = design.domain.dynamics
    others = np.flatnonzero((dynamics.distance != 0) & ~dynamics.terminal)
    if not len(others) or _sees_everything(design):
        return None
    everywhere = design.with_starts(others)
    try:
        # More starts never show less.
        if not _may_identify(everywhere) or not everywhere.is_identified:
            return None
    except InputError:
        return None  # a new start has no way to a goal, and nothing discounts
    starts = []
    for _ in range(min(MOST_STARTS, len(others) - 1)):
        wait = np.where(dynamics.distance < 0, dynamics.n_states, dynamics.distance)
        starts.append(others[wait[others].argmax()])
        if _may_identify(latest := design.with_starts(np.array(starts))) and latest.is_identified:
            return latest
        dynamics = latest.domain.dynamics
    return everywhere


def _sees_everything(design: Design) -> bool:
    """Whether it is plain that further starts would show nothing new."""
    dynamics = design.domain.dynamics
    if design.horizon == math.inf:
        return bool(((dynamics.distance >= 0) | dynamics.terminal).all())
    # Without features, the starts that fill the layers are among the rewirings.
    return design.horizon == "some" and (not design.has_features or examine(dynamics).fills)


def _with_all_stays(design: Design) -> Design:
    return Wiring(design).stay_everywhere().design
