"""The question in index form: which changes of a class does no expert's policy reveal?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from irlid.arrays import Mask, Positions, States
from irlid.caching import cached_property
from irlid.errors import InputError, NeedsDiscountError
from irlid.labels import quote
from irlid.model.align import align
from irlid.model.dynamics import Dynamics
from irlid.model.numbers import read_discount
from irlid.model.parts import Pairs
from irlid.model.precision import read_precision
from irlid.model.reward_class import read_reward_class
from irlid.model.tolerance import Tolerance
from irlid.problem.expert import Expert
from irlid.problem.reward_space import HasPairs, RewardSpace, reward_space
from irlid.problem.routes import Routes
from irlid.problem.setting import Myopic, Setting


@dataclass(frozen=True, eq=False)
class Question:
    """Its *solutions* are the combinations of the class's columns that no setting can see.

    They are zero on the known pairs. Their dimension is the question's *nullity*.
    """

    settings: tuple[Setting, ...]
    rewards: RewardSpace
    precision: float | None = None  # as the user stated it
    pairs: Pairs | None = None  # the labels, unless the question is a made-up one

    @property
    def n_pairs(self) -> int:
        return self.rewards.pairs.n_pairs

    @property
    def pair_state(self) -> States:
        return self.rewards.pairs.pair_state

    @cached_property
    def unrestricted_setting(self) -> Setting | None:
        """The setting, if there is just one, on the question's own pairs and with any reward."""
        is_alone = len(self.settings) == 1 and self.settings[0].positions is None
        return self.settings[0] if is_alone and self.rewards.is_unrestricted else None

    @property
    def common_dynamics(self) -> Dynamics | None:
        """The dynamics of all settings, if they have one and the class holds all state rewards."""
        if not (self.settings and self.rewards.holds_state_rewards):
            return None
        dynamics = self.settings[0].dynamics
        is_common = all(s.dynamics is dynamics and s.positions is None for s in self.settings)
        return dynamics if is_common else None

    @property
    def tolerance(self) -> Tolerance:
        """What a yes must survive."""
        return Tolerance(self.precision, with_doubt=True)

    @cached_property
    def rounding(self) -> float:
        """The coarsest visible rounding: of a probability, or as a share of a feature's spread."""
        return self.error_within(Tolerance(self.precision))

    @cached_property
    def is_exact(self) -> bool:
        return not self.error_within(self.tolerance)

    def error_within(self, tolerance: Tolerance) -> float:
        """The largest error that a tolerance allows, but for its doubt of the probabilities."""
        error = 0.0
        for setting in self.settings:
            in_rows = tolerance.of_any_probability(setting.dynamics.probabilities)
            error = max(error, in_rows, tolerance.of_discount(setting.discount))
        if (features := self.rewards.features) and (size := tolerance.of_features(features)).any():
            error = max(error, float((size[size > 0] / features.columns.spread[size > 0]).max()))
        return error

    @cached_property
    def ends_early(self) -> bool:
        """Whether some episodes differ in length. If not, a constant shift is invisible."""
        return any(setting.ends_early for setting in self.settings)

    @cached_property
    def unseen(self) -> Mask:
        """The pairs that no expert can be seen to choose."""
        if any(setting.positions is None and setting.sees_all for setting in self.settings):
            return np.zeros(self.n_pairs, bool)
        unseen = np.ones(self.n_pairs, bool)
        for setting in self.settings:
            unseen[setting.seen_pairs] = False
        return unseen

    def as_audited(self) -> "Question":
        """The same, with each expert of discount 0 in the form that the routes take."""
        for setting in self.settings:
            if not setting.discount.value:
                return self.within(*(s if s.discount.value else Myopic(s) for s in self.settings))
        return self

    def without_idle_deadlines(self) -> "Question":
        """The same solutions, with no horizon where every episode ends before it anyway."""
        return self._stationary if any(s.has_idle_deadline for s in self.settings) else self

    @cached_property
    def _stationary(self) -> "Question":
        return self.within(*(s.at(math.inf) if s.has_idle_deadline else s for s in self.settings))

    def at(self, horizon: int | float) -> "Question":
        """The one setting at another horizon."""
        return self.within(self.settings[0].at(horizon))

    def within(self, *settings: Setting) -> "Question":
        """The same class in other settings."""
        return Question(settings, self.rewards, self.precision, self.pairs)

    def about(self, rewards: RewardSpace) -> "Question":
        """Another class in the same settings."""
        return Question(self.settings, rewards, self.precision, self.pairs)


def read_experts(experts: Any) -> Sequence[Expert]:
    """One expert, a list of them, or `Routes`, which makes its experts only when asked."""
    if isinstance(experts, Routes):
        return experts
    team = (experts,) if isinstance(experts, Expert) else experts
    if not (isinstance(team, Sequence) and team and all(isinstance(e, Expert) for e in team)):
        raise InputError(
            "experts must be an Expert(domain, horizon, discount), a list of them, or Routes"
        )
    return tuple(team)


def read_question(
    experts: Any, reward: Any, known: Any, precision: Any = None, target: Any = None
) -> Question:
    """The one gate for experts and reward classes. The settings of `target` come last."""
    members: list[Expert | Routes] = []
    for team in map(read_experts, [experts] if target is None else [experts, target]):
        members += [team] if isinstance(team, Routes) else team
    first = members[0].domain
    labels, positions = first.pairs, list[Positions | None]([None] * len(members))
    pairs: HasPairs = first.dynamics
    if any(member.domain is not first for member in members):
        union = align([member.domain for member in members])
        if any(place is not union.positions[0] for place in union.positions):
            labels, pairs, positions = union.pairs, union, list(union.positions)
    settings = tuple(map(_read_setting, members, positions))
    rewards = reward_space(read_reward_class(reward, known, labels, first), pairs)
    return Question(settings, rewards, read_precision(precision), labels)


def _read_setting(member: Expert | Routes, positions: Positions | None) -> Setting:
    if isinstance(member, Routes):
        merged = member.merged
        if positions is None:
            return merged
        return Setting(merged.dynamics, merged.horizon, merged.discount, merged.own(positions))
    domain, discount = member.domain, read_discount(member.discount, allow_zero=True)
    setting = Setting(domain.dynamics, member.horizon, discount, positions, domain=domain)
    if (state := setting.trapped_state()) is not None:
        raise NeedsDiscountError(
            "an infinite horizon needs a discount below 1, or a way to a terminal state from "
            f"every reachable state; state {quote(domain.state_label(state))} has none"
        )
    return setting
