"""Groups of states that no action moves between. A bonus on one is invisible at any horizon and
discount (claims 4 and 11)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from irlid import tuning
from irlid.arrays import Array, Floats, Mask
from irlid.graph.obstacles import Obstacle, Rotating, Separate
from irlid.graph.verdict import examine
from irlid.labels import Namer
from irlid.model.dynamics import Dynamics, Probabilities
from irlid.nullity.lumping import exogenous_blocks
from irlid.problem.question import Question
from irlid.problem.setting import Myopic


@dataclass(frozen=True, eq=False)
class Groups:
    """Those on which a bonus is free: they are seen, and hold no known reward and no way to end.

    A start that is never revisited is a group by itself, and is listed apart in `starts`.
    """

    of: Array  # for each state, its group or -1
    members: Array  # one state of each group
    starts: Array
    n_blocks: int  # the groups, those that are not free included
    hold_constant: bool  # do they cover all states that are seen?
    kind: str = "groups"
    obstacle: Obstacle | None = None

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.members), len(self.starts)

    def count_without(self, states: Mask) -> int:
        """How many groups hold none of these states."""
        return len(self.members) - int(np.count_nonzero(np.bincount(self.of[states] + 1)[1:]))

    def bonus(self, question: Question) -> Floats:
        return np.asarray(self.of[question.pair_state] == self.of[self.members[-1]], np.float64)

    def explain(self, name: Namer) -> str:
        if self.obstacle is not None:
            return self.obstacle.explain(name)
        unmoved = "which group comes next"
        if self.kind == "exogenous":
            unmoved = "the odds of the next group, as with an exogenous shock or age"
        return (
            f"The states fall into {self.n_blocks:,} groups, and no action changes {unmoved}. So "
            f"a bonus on one, such as that of state {name(self.members[-1])}, changes no choice."
        )


def find_groups(question: Question, most: float = math.inf) -> Groups | None:
    """The finest that are found, of which there are at `most`. None unless the class is a table,
    and all experts look ahead in one dynamics."""
    unknown = question.about(question.rewards.with_known(None))
    if unknown.common_dynamics is None or isinstance(question.settings[0], Myopic):
        return None
    dynamics, is_known = question.settings[0].dynamics, question.rewards.is_known
    seen = np.logical_or.reduce([setting.seen for setting in question.settings])
    entered = np.zeros(dynamics.n_states, bool)
    if question.unseen.any():
        entered[dynamics.target[np.repeat(seen, np.diff(dynamics.graph.start))]] = True
    else:
        entered[dynamics.target] = True
    is_pinned = np.zeros(dynamics.n_states, bool)
    if is_known is not None:
        is_pinned[dynamics.pair_state[is_known]] = True
    starts, states = np.flatnonzero(seen & ~entered & ~is_pinned), np.flatnonzero(seen & entered)

    def groups_of(block: Array, kind: str, obstacle: Obstacle | None = None) -> Groups:
        """Block 0 holds the terminal states, which matter only if they can be entered in time."""
        block = block[states]
        member = np.full(int(block.max(initial=0)) + 1, -1)
        member[block[::-1]] = states[::-1]
        is_free = member >= 0
        n_blocks = int(np.count_nonzero(is_free))
        is_free[block[is_pinned[states]]] = False
        is_free[0] &= not question.ends_early
        of = np.full(dynamics.n_states, -1, np.int32)
        of[states] = np.where(is_free[block], block, -1)
        hold_constant = is_known is None and n_blocks == np.count_nonzero(is_free)
        return Groups(of, member[is_free], starts, n_blocks, bool(hold_constant), kind, obstacle)

    findings = examine(dynamics)
    if findings.fold_classes > 1:
        obstacle = findings.obstacle if isinstance(findings.obstacle, Rotating | Separate) else None
        found = groups_of(findings.fold_class_of + (not findings.has_sink), "groups", obstacle)
    else:
        found = groups_of(np.full(dynamics.n_states, int(not findings.has_sink)), "groups")
    # Where sure moves fill the layers, the fold is all there is.
    if sum(found.counts) < most and not (dynamics.is_deterministic and findings.fills):
        block = _lumped(dynamics, question.precision)
        if block is not None:
            finer = groups_of(block + 1, "groups" if dynamics.is_deterministic else "exogenous")
            if sum(found.counts) < sum(finer.counts) <= most:
                return finer
    return found


def _lumped(dynamics: Dynamics, precision: float | None) -> Array | None:
    if dynamics.is_deterministic:
        if dynamics.n_pairs > tuning.current().lumped_pairs:
            return None
        sure = Probabilities(dynamics.edge_start, np.ones(dynamics.n_pairs), 0.0, None)
        dynamics = replace(dynamics, probabilities=sure)
    return exogenous_blocks(dynamics, precision)
