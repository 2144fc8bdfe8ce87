"""From a question's nullity to its ambiguity.

The nullity counts combinations of the class's columns. The ambiguity leaves out those that change
no reward, because the features are dependent, and an invisible constant.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from irlid import budget, tuning
from irlid.errors import TimeLimitError
from irlid.graph.verdict import examine
from irlid.model.features import Features
from irlid.model.precision import DOUBT
from irlid.nullity.bounds import Bounds, Evidence
from irlid.nullity.inexact import NearError, near_error
from irlid.nullity.loop import PostponedError, nullity
from irlid.nullity.structure import fold
from irlid.problem.question import Question
from irlid.problem.reward_space import BarePairs, FeatureRewards, constant_rewards

ZERO, ONE = Bounds(0, 0), Bounds(1, 1)


class Survey(NamedTuple):
    """What is true of a reward class in any setting."""

    redundant: Bounds  # the dimension of the combinations that are zero on every pair
    holds_constant: Bounds  # 1 if a constant shift is a change in the class


class Ambiguity:
    """One question's answer. Each part is worked out once, and only as far as it is asked for."""

    def __init__(self, question: Question, survey: Survey | None = None) -> None:
        self.question = question = question.as_audited()
        self.survey = redundant, holds = survey or survey_class(question)
        shifts = ZERO if question.ends_early else holds
        below = redundant.below + shifts.below
        self._nullity = Bounds(redundant.lower + shifts.lower, math.inf, below)
        self._constant = None if question.ends_early and holds.upper else holds

    def verdict(self) -> Bounds:
        """Bounds that tell an ambiguity of 0 from more; `UndecidedError` if there are none."""
        redundant, holds = self.survey
        if self._constant is None:  # one solution is enough if the constant turns out to show
            found = self.nullity(redundant.upper + 1)
            if found.lower == redundant.upper + 1 and not found.is_met:
                holds = self.constant()
        enough = redundant.upper + holds.upper + 1
        found = self.nullity(enough)
        if found.lower >= enough:
            return found.minus(redundant).minus(holds)
        return self.count()

    def count(self, is_hurried: bool = False) -> Bounds:
        """The narrowest bounds that can be found, or if it `is_hurried` quickly found. They are a
        yes or a no, or this raises."""
        found, redundant = self.nullity(is_hurried=is_hurried), self.survey.redundant
        if isinstance(found.failure, PostponedError) and not found.is_met:
            bounds = found.minus(self._constant or self.survey.holds_constant._replace(lower=0))
            return bounds if bounds.lower else self.count()
        if found.is_met and redundant is ZERO:  # the usual case, which small models feel
            constant = self.constant()
            if constant is ZERO or constant is ONE:
                count = found.lower - constant.lower
                return Bounds(count, count, found.below, found.above)
        is_late = isinstance(found.failure, TimeLimitError) and not found.is_met
        if is_late:
            with budget.unlimited():
                found = fold(self.question, found, tuning.current()._replace(fold_from_pairs=0))
        constant = self._constant or self.survey.holds_constant._replace(lower=0)
        bounds = found.minus(redundant).minus(constant if is_late else self.constant())
        if not bounds.lower and bounds.upper:
            bounds = self._last_resort(bounds)
        bounds = explained(bounds, self.question.precision, f"ambiguity {bounds.upper:,}")
        if not bounds.lower and bounds.upper:
            raise bounds.error
        return bounds

    def nullity(self, enough: float = math.inf, is_hurried: bool = False) -> Bounds:
        """The routes run again only if `enough`, hurry or the time limit cut them short."""
        found = self._nullity
        is_open = found.failure is None or isinstance(found.failure, PostponedError)
        if is_open and found.lower < min(found.upper, enough):
            self._nullity = found = nullity(self.question, found, enough, is_hurried)
            if found.failure and (
                found.lower >= enough or isinstance(found.failure, TimeLimitError)
            ):
                self._nullity = found._replace(failure=None)
            elif found.lower < min(found.upper, enough):  # every route has had its turn
                self._nullity = found = found.failed(found.error)
        return found

    def constant(self) -> Bounds:
        """1 if a constant shift is in the class and invisible."""
        if self._constant is not None:
            return self._constant
        question, (redundant, holds) = self.question, self.survey
        if self.nullity(redundant.lower + 1).upper <= redundant.lower or any(
            s.chooses_to_end for s in question.settings
        ):
            return ZERO
        shift, ones = ONE, constant_rewards(question.rewards.pairs)
        if may_show := [s for s in question.settings if s.ends_early and not s.has_fixed_length]:
            shift = nullity(question.within(*may_show).about(ones))
        found = holds.minus(ONE.minus(shift))
        if found.is_met:
            self._constant = found
        return found

    def _last_resort(self, bounds: Bounds) -> Bounds:
        """Verdicts that come without a count."""
        question, redundant = self.question, self.survey.redundant
        setting = question.unrestricted_setting
        with budget.unlimited():
            if setting and setting.is_finite and not examine(setting.dynamics).passes_graph_test:
                return bounds.at_least(1, Evidence("graph"))
        rewards = question.rewards
        if redundant.is_met or not isinstance(rewards, FeatureRewards):
            return bounds
        is_near = (
            isinstance(redundant.failure, NearError) and redundant.failure.distance < 20 * DOUBT
        )
        if not is_near or self.nullity().lower > redundant.lower + self.constant().lower:
            return bounds
        # Features that are dependent to within the doubt span either their class as it stands, or
        # that of some independent ones. If both are identified, the doubt does not matter.
        from irlid.linalg.stoppable import pivoted_qr, triangle

        features = rewards.features
        order = pivoted_qr(triangle(features.matrix() / features.scale))[1]
        kept = order.argsort() < features.width - redundant.upper
        if not kept.any():
            return bounds
        independent = Ambiguity(question.about(rewards.keeping(kept))).verdict()
        if independent.upper or Ambiguity(replace(question, precision=0.0)).verdict().upper:
            return bounds
        return independent


def survey_class(question: Question) -> Survey:
    rewards, precision = question.rewards, question.precision
    redundant, holds = ZERO, ONE
    if (features := rewards.features) is not None:
        # Most features show on a sample that they are independent, of the constant too.
        has_intercept, sample = features.intercepts.any(), features.sample()
        for rows in (sample,) if sample is features else (sample, features):
            together = dependencies(rows if has_intercept else rows.with_constant(), precision)
            if not together.upper:
                break
        if has_intercept or not together.upper:
            redundant, holds = together, ONE if has_intercept else together
        else:
            redundant = dependencies(features, precision)
            holds = together.minus(redundant).at_most(1)
    return Survey(redundant, holds if rewards.known is None else ZERO)


def dependency_question(features: Features, precision: float | None) -> Question:
    """Its solutions are the combinations of the features that are zero on every row."""
    height = features.height
    pairs = BarePairs(height, np.zeros(height, np.int32))
    return Question((), FeatureRewards(pairs, np.zeros(height), all_features=features), precision)


def dependencies(features: Features, precision: float | None) -> Bounds:
    if not features.height:
        return Bounds(features.width, features.width)
    found = nullity(dependency_question(features, precision))
    if isinstance(found.failure, TimeLimitError) and not found.is_met:
        raise found.failure
    return found


def explained(bounds: Bounds, stated: float | None, other: str = "another answer") -> Bounds:
    """The bounds, with a failure that says how near the `other` answer is, and what to pass."""
    if bounds.is_met or not isinstance(near := bounds.failure, NearError):
        return bounds
    return bounds.failed(near_error(near.distance, stated, other))
