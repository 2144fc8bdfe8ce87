"""Splits the ambiguity of a no among its causes, mostly with no linear algebra.

Each cause is a space of invisible changes, and is credited with the dimensions that it adds to
those before it. They come in the order in which they are hard to escape: pairs that no one sees,
bonuses on groups of states that no action moves between, shaping, and whatever is left.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from irlid._kernels.reach import distances
from irlid.arrays import Array, Floats, Mask
from irlid.audits.ambiguity import Ambiguity, dependencies
from irlid.audits.groups import Groups, find_groups
from irlid.audits.wording import decisions, free_features, others
from irlid.caching import cached_property
from irlid.graph.obstacles import NeverRevisited, OutOfStep, Unreachable, shaping_by
from irlid.graph.verdict import examine
from irlid.labels import Labels, quote
from irlid.nullity.bounds import Bounds
from irlid.problem.setting import Myopic, Setting

SUMMARIES = {
    "unreachable": "states that cannot be reached",
    "unseen": "pairs at which no choice is seen",
    "start": "starts that are never revisited",
    "groups": "groups of states that no action moves between",
    "exogenous": "an exogenous part of the state, which no action moves",
    "shaping": "shaping",
    "features": "features that no choice tells apart",
    "other": "actions whose futures differ too little",
}


class Cause(NamedTuple):
    """One cause of a no, and how much of the ambiguity is due to it."""

    kind: str
    ambiguity: int
    description: str


class Found(NamedTuple):
    cause: Cause
    witness: Callable[[], Floats] | None = None


class Split:
    """`total` bounds the ambiguity. With `any_horizon`, `ambiguity` is the limit of long ones."""

    def __init__(
        self, ambiguity: Ambiguity, total: Bounds, states: Labels, any_horizon: bool = False
    ) -> None:
        self.ambiguity, self.question, self.total = ambiguity, ambiguity.question, total
        self.states, self.any_horizon = states, any_horizon
        settings = self.question.settings
        self.setting = settings[0] if len(settings) == 1 else None

    def name(self, state: int) -> str:
        return quote(self.states[int(state)])

    def found(self, fixed_coefficients: Mask | None) -> list[Found]:
        """Largest first. If the total is only a bound, so is each count."""
        if self.question.rewards.features is not None:
            found = list(self._of_features(fixed_coefficients))
        else:
            found = [*self._hidden(), *self._bonuses()]
            found += self._shaping(self._left_by(found))
            found += self._other(self._left_by(found), is_alone=not found)
        found = [each for each in found if each.cause.ambiguity > 0]
        return sorted(found, key=lambda each: -each.cause.ambiguity)

    @property
    def may_be_too_short(self) -> bool:
        """Whether there is one finite horizon, and the graph does not rule out all others."""
        setting = self.setting
        if setting is None or isinstance(setting, Myopic) or self.any_horizon:
            return False
        return setting.is_finite and examine(setting.dynamics).passes_graph_test

    def _left_by(self, found: list[Found]) -> int:
        return self.total.lower - sum(max(each.cause.ambiguity, 0) for each in found)

    @cached_property
    def has_constant(self) -> bool:
        """Whether a constant shift may be invisible. It comes off the cause that holds it."""
        if self.total.is_met:
            return bool(self.ambiguity.constant().upper)
        is_shown = any(setting.chooses_to_end for setting in self.question.settings)
        return bool(self.ambiguity.survey.holds_constant.upper) and not is_shown

    @cached_property
    def hidden(self) -> Mask:
        """The columns of the class that touch no pair that is seen or known."""
        rewards, unseen = self.question.rewards, self.question.unseen
        return rewards.hidden_columns(unseen) if unseen.any() else np.zeros(rewards.width, bool)

    @cached_property
    def groups(self) -> Groups | None:
        if self.question.rewards.features is not None:
            return None
        plain = int(np.count_nonzero(self.hidden)) - self.has_constant
        return find_groups(self.question, self.total.upper - plain)

    def _hidden(self) -> Iterator[Found]:
        question, setting, column_of = self.question, self.setting, self.question.rewards.column_of
        if not self.hidden.any():
            return
        # One pair for each column.
        pairs = np.flatnonzero(self.hidden[column_of] & (np.diff(column_of, prepend=-1) > 0))
        state, constant = question.pair_state[pairs], self.has_constant and question.unseen.all()

        def found(kind: str, which: Array, example: int, words: str) -> Found:
            witness = partial(_indicator, column_of, column_of[pairs[example]])
            return Found(Cause(kind, len(which) - int(constant), words), witness)

        if setting is None or setting.positions is not None:
            words = (
                f"No expert is ever seen to earn {len(pairs):,} of the rewards, such as one in "
                f"state {self.name(state[0])}, so those are free."
            )
            yield found("unseen", pairs, 0, words)
            return
        dynamics = setting.original.dynamics if isinstance(setting, Myopic) else setting.dynamics
        distance = dynamics.distance[state]
        if len(lost := np.flatnonzero(distance < 0)):
            words = Unreachable(dynamics, _distinct(state[lost])).explain(self.name)
            yield found("unreachable", lost, lost[0], words)
        if len(late := np.flatnonzero(distance >= 0)):
            horizon = (setting.original if isinstance(setting, Myopic) else setting).horizon
            last = int(distance.argmax())
            words = (
                f"No choice is seen in {len(_distinct(state[late])):,} of the states within "
                f"{decisions(horizon)}: state {self.name(state[last])} takes {distance[last]:,} "
                "to reach."
            )
            yield found("unseen", late, last, words)

    def _bonuses(self) -> Iterator[Found]:
        if (groups := self.groups) is None:
            return
        dynamics, (n_groups, n_starts) = self.question.settings[0].dynamics, groups.counts
        if self.has_constant and groups.hold_constant:
            n_groups, n_starts = (n_groups - 1, n_starts) if n_groups else (0, n_starts - 1)
        if n_groups:
            witness = partial(groups.bonus, self.question)
            yield Found(Cause(groups.kind, n_groups, groups.explain(self.name)), witness)
        if n_starts > 0:
            obstacle = NeverRevisited(dynamics, groups.starts)
            witness = partial(_indicator, dynamics.pair_state, groups.starts[0])
            yield Found(Cause("start", n_starts, obstacle.explain(self.name)), witness)

    def _shaping(self, left: int) -> Iterator[Found]:
        """Shaping is invisible at each state where the horizon never cuts an episode short."""
        setting, rewards, groups = self.setting, self.question.rewards, self.groups
        if setting is None or isinstance(setting, Myopic):
            return
        missing = setting.seen & _only_early(setting) if self.any_horizon else setting.missing
        n_missing = int(np.count_nonzero(missing))
        is_all = n_missing == np.count_nonzero(setting.seen)
        count = 0
        if rewards.kind == "state-action" and groups is not None:
            count = n_missing - self._n_known - self._shared_with(groups, is_all)
            count = min(count, left) if self.total.is_met else count
            missing[groups.starts] = False
        if (count := max(count, left if is_all else 0)) <= 0:
            return
        if not (rewards.kind == "state-action" and groups is not None and missing.any()):
            words = (
                "A toll for entering a state and a matching bonus for leaving it cancel, and some "
                "rewards of this form differ by just that."
            )
            yield Found(Cause("shaping", count, words))
            return
        state = int(missing.argmax())
        witness = partial(shaping_by, setting.dynamics, state, setting.discount.value)
        words = self._why_missing(setting, state, int(np.count_nonzero(missing)), is_all)
        yield Found(Cause("shaping", count, words), witness if rewards.is_unrestricted else None)

    @property
    def _n_known(self) -> int:
        is_known = self.question.rewards.is_known
        return 0 if is_known is None else int(np.count_nonzero(is_known & ~self.question.unseen))

    def _shared_with(self, groups: Groups, is_all: bool) -> int:
        """At most so many dimensions of the shaping are counted already, or are the constant."""
        n_groups, n_starts = groups.counts
        has_constant = self.has_constant and groups.hold_constant
        constant = self.has_constant and not has_constant and (is_all or n_groups + n_starts > 0)
        if not is_all:
            n_groups -= has_constant and n_groups > 0
            if self.setting and not self.any_horizon:
                # The value of a state that can hold the last decision, and follow it, is 0.
                visits = self.setting.visits
                steady = visits.at_horizon & (visits.last == self.setting.span - 1)
                n_groups = min(n_groups, groups.count_without(steady))
        return n_groups + n_starts + constant

    def _why_missing(self, setting: Setting, state: int, count: int, is_all: bool) -> str:
        cancel = "a toll for entering it and a matching bonus for leaving it cancel."
        example = f"state {self.name(state)}{others(count)}"
        if not setting.is_finite:
            return f"With no deadline, shaping is invisible at {example}: {cancel}"
        if not self.any_horizon and not (is_all and setting.chunks.has_ended):
            when = f"after exactly {decisions(setting.horizon)}"
            return f"No episode can be in {example} {when}, so shaping is invisible there: {cancel}"
        if is_all:
            return f"No state can be visited twice, so shaping is invisible at {example}: {cancel}"
        return f"No long episode can be in {example} at the deadline, so {cancel}"

    def _other(self, left: int, is_alone: bool) -> Iterator[Found]:
        setting = self.setting
        if left <= 0:
            return
        if setting and self.any_horizon and is_alone and self.question.unrestricted_setting:
            obstacle = examine(setting.dynamics).obstacle
            if isinstance(obstacle, OutOfStep):
                yield Found(Cause("shaping", left, obstacle.explain(self.name)))
                return
        if isinstance(setting, Myopic):
            words = "The expert never looks ahead, so a bonus on all actions of a state is free."
        else:
            is_timed = setting and setting.is_finite and not self.any_horizon
            within = f" within {decisions(setting.horizon)}" if setting and is_timed else ""
            words = (
                f"What follows the actions differs too little{within}: some changes of the reward "
                "add the same to the value of all actions, wherever a choice is seen."
            )
        yield Found(Cause("other", left, words))

    def _of_features(self, is_fixed: Mask | None) -> Iterator[Found]:
        question, features, count = self.question, self.question.rewards.features, 0
        assert features is not None
        is_absent = ~features.columns.is_present
        if (hidden := self.hidden & ~is_absent).any():
            redundant = dependencies(features.take(hidden), question.precision).upper
            count = int(np.count_nonzero(hidden) - redundant)
            count -= self.has_constant and bool(question.unseen.all())
            count = min(count, self.total.lower) if self.total.is_met else count
            name = quote(features.labels[int(hidden.argmax())])
            words = (
                f"Feature {name}{others(int(hidden.sum()))} is zero wherever a choice is seen, so "
                "its coefficient is free."
            )
            yield Found(Cause("unseen", count, words))
        blamed = None
        if is_fixed is not None:
            blamed = ~(is_fixed | is_absent | hidden | (features.intercepts & self.has_constant))
        left = self.total.lower - count
        yield Found(Cause("features", left, free_features(features.labels, blamed, left)))


def _indicator(of_pair: Array, value: int) -> Floats:
    return np.asarray(of_pair == value, np.float64)


def _distinct(ascending: Array) -> Array:
    return np.asarray(ascending[np.diff(ascending, prepend=-1) > 0])


def _only_early(setting: Setting) -> Mask:
    """The states that no walk through a reachable cycle leads to."""
    dynamics = setting.dynamics
    if (findings := examine(dynamics)).fills:
        return np.zeros(dynamics.n_states, bool)
    components = findings.components
    on_cycle = (np.append(components.period, 0)[components.of] > 0) & (dynamics.distance >= 0)
    return np.asarray(distances(*dynamics.graph, np.flatnonzero(on_cycle).astype(np.int32)) < 0)
