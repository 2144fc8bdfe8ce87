"""The model of one or more `Expert`s who share a reward."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from irlid.arrays import Floats, States, distinct
from irlid.caching import cached_property
from irlid.errors import InputError, Option
from irlid.inference.choices import Choices, SumOf
from irlid.inference.curvature import Total
from irlid.inference.demonstrations import Demonstrations
from irlid.inference.likelihood import Curvature, Point
from irlid.inference.occupancy import ExpectedInformation, read_length, read_starts
from irlid.inference.steps import Steps
from irlid.labels import Namer, quote
from irlid.model.align import align
from irlid.model.domain import Domain
from irlid.model.parts import Pairs
from irlid.problem.expert import Expert
from irlid.problem.question import read_experts, read_question
from irlid.problem.reward_space import RewardSpace
from irlid.problem.setting import Setting


@dataclass(frozen=True, eq=False)
class ExpertModel:
    experts: Sequence[Expert]
    settings: Sequence[Setting]
    rewards: RewardSpace

    @classmethod
    def read(cls, experts: Any, reward: Any, known: Any) -> Self:
        experts = tuple(read_experts(experts))
        question = read_question(experts, reward, known)
        return cls(experts, question.settings, question.rewards)

    @cached_property
    def pairs(self) -> Pairs:
        domains = [expert.domain for expert in self.experts]
        return domains[0].pairs if len(domains) == 1 else align(domains).pairs

    def at_discount(self, discount: float) -> Self:
        return self._of([replace(expert, discount=discount) for expert in self.experts])

    def _of(self, experts: Sequence[Expert]) -> Self:
        """The same class of rewards, for experts who have the same pairs."""
        return replace(self.read(experts, "state-action", None), rewards=self.rewards)

    def likelihood(self, demonstrations: Any) -> "ExpertLikelihood":
        given = [demonstrations] if isinstance(demonstrations, Demonstrations) else demonstrations
        if not (isinstance(given, Sequence) and all(isinstance(d, Demonstrations) for d in given)):
            raise InputError(
                f"expected Demonstrations, not {type(demonstrations).__name__}: make them with "
                "irlid.Demonstrations, irlid.load_demonstrations or irlid.simulate"
            )
        if len(given) != len(self.experts):
            raise InputError(
                f"each expert needs its own Demonstrations, but the experts number "
                f"{len(self.experts)} and the Demonstrations {len(given)}"
            )
        steps = [d.steps_in(expert.domain) for d, expert in zip(given, self.experts, strict=True)]
        model = self._starting_in(list(map(_starts, self.experts, steps)))
        for expert, setting, own in zip(model.experts, model.settings, steps, strict=True):
            _check_times(expert.domain, setting, own)
        return ExpertLikelihood(model, steps)

    def information(self, reward: Floats, length: Any, starts: Any) -> Curvature:
        weights = [read_starts(expert.domain, starts) for expert in self.experts]
        model = self._starting_in([own.nonzero()[0].astype(np.int32) for own in weights])
        terms = [
            ExpectedInformation(setting, reward, own, read_length(length, setting), namer(e.domain))
            for e, setting, own in zip(model.experts, model.settings, weights, strict=True)
        ]
        return terms[0] if len(terms) == 1 else Total(terms)

    def _starting_in(self, starts: Sequence[States]) -> Self:
        """The model in which each expert may also start in these states."""
        experts = list(map(starting_in, self.experts, starts))
        if all(new is old for new, old in zip(experts, self.experts, strict=True)):
            return self
        return self._of(experts)


class ExpertLikelihood:
    is_concave = False

    def __init__(self, model: ExpertModel, steps: Sequence[Steps]) -> None:
        self.model = model
        self.n_episodes = sum(own.n_episodes for own in steps)
        self.n_decisions = sum(own.n_decisions for own in steps)
        self.terms = [
            Choices(setting, own, namer(expert.domain))
            for expert, setting, own in zip(model.experts, model.settings, steps, strict=True)
            if own.n_decisions
        ]

    def at(self, reward: Floats) -> Point | None:
        points = []
        for term in self.terms:
            if (point := term.at(reward)) is None:
                return None
            points.append(point)
        return points[0] if len(points) == 1 else SumOf(points)


def namer(domain: Domain) -> Namer:
    return lambda state: quote(domain.state_label(state))


def starting_in(expert: Expert, states: States) -> Expert:
    """The expert with these among its initial states; the same object if that changes nothing."""
    distance = expert.domain.dynamics.distance
    if (distance[states] == 0).all():
        return expert
    is_initial = distance == 0
    is_initial[states] = True
    return replace(expert, domain=expert.domain.replace(initial=is_initial))


def _starts(expert: Expert, steps: Steps) -> States:
    """The states that the data show to be initial.

    Before a deadline it takes a stated time of 0 to show that, as the episode may have begun
    earlier. Without one, only a state matters that could not be reached otherwise.
    """
    dynamics = expert.domain.dynamics
    if expert.horizon == np.inf:
        if dynamics.distance.min() >= 0:
            return dynamics.initial[:0]
        states = dynamics.pair_state[steps.pair]
        return np.compress(dynamics.distance[states] < 0, states)
    if steps.given_time is None:
        return dynamics.initial[:0]
    return np.asarray(
        dynamics.pair_state[steps.pair[steps.first[steps.given_time[steps.first] == 0]]], np.int32
    )


def _check_times(domain: Domain, setting: Setting, steps: Steps) -> None:
    """Refuse a decision at a time when its state cannot be occupied.

    One that follows a possible decision is possible, so only those that follow none are looked up.
    """
    if not setting.is_finite or not len(steps.pair):
        return
    time, dynamics = steps.given_time, domain.dynamics
    begin_at_1 = time is not None and len(steps.first) > 1 and (time[steps.first] == 1).all()
    if begin_at_1 and not dynamics.distance[dynamics.pair_state[steps.pair[steps.first]]].any():
        raise InputError(
            "every episode begins in an initial state at time 1, but times count from 0: subtract "
            "1 from them. If each first decision really is missing, also lower the horizon by 1"
        )
    if (steps.lengths.max() - 1 if time is None else time.max()) >= setting.horizon:
        raise InputError(
            f"{steps.place(int((steps.time >= setting.horizon).argmax()))} is past the horizon: "
            f"the expert makes {setting.horizon:,} decisions, at the times 0 to "
            f"{setting.horizon - 1:,}"
        )
    rows = steps.first
    if time is not None:
        rows = distinct(np.append(rows, np.flatnonzero(time[1:] - time[:-1] > 1) + 1))
    times = np.zeros(len(rows), np.int64) if time is None else time[rows]
    states = dynamics.pair_state[steps.pair[rows]]
    is_possible = dynamics.distance[states] == times
    for late in distinct(times[~is_possible]).tolist():
        is_possible[times == late] = setting.layers[late][states[times == late]]
    if not is_possible.all():
        row = int(is_possible.argmin())
        begin = f"{steps.place(rows[row])}: state {quote(domain.states[states[row]])}"
        if time is not None:
            raise InputError(f"{begin} cannot be occupied after {times[row]:,} decisions")
        raise InputError(
            f"{begin} is not initial. If episodes can start there, pass ",
            Option("initial"),
            " for the domain; if this one starts late, give each step's time",
        )
