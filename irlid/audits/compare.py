"""Questions that compare two spaces of invisible changes, one inside the other."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from irlid import budget
from irlid.audits.ambiguity import ZERO, Ambiguity, Survey, explained
from irlid.audits.plain_changes import PlainChanges
from irlid.model.domain import Domain
from irlid.model.dynamics import Dynamics
from irlid.nullity.bounds import Bounds, Evidence
from irlid.nullity.tiny_probabilities import without_tiny_probabilities
from irlid.problem.expert import Expert
from irlid.problem.question import Question, read_question
from irlid.problem.setting import Setting


class Comparison(NamedTuple):
    """The nullities of a question, and of one whose solutions are among its own."""

    above: Bounds
    below: Bounds

    @property
    def is_same(self) -> bool:
        return self.below.lower >= self.above.upper

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        if self.is_same:
            return self.above.above + self.below.below
        return self.above.below + self.below.above


def compare(outer: Ambiguity, inner: Question, survey: Survey | None = None) -> Comparison:
    """Tells whether the solutions of `inner` are all those of `outer`, or raises `UndecidedError`.

    `survey` is that of the inner class, if it is known.
    """
    within = Ambiguity(inner, survey or Survey(ZERO, ZERO))
    for is_hurried in True, False:
        above = outer.nullity(is_hurried=is_hurried)
        # Floats that cannot count the outer solutions will not show that all are inner ones.
        enough = above.upper if above.is_met or inner.is_exact else above.lower
        below = within.nullity(enough, is_hurried)
        if below.lower >= above.upper or below.upper < above.lower:
            return Comparison(above, below)
    raise explained(below if above.is_met else above, inner.precision).error


def is_weakly_identifiable(
    domain: Domain,
    horizon: int | float,
    discount: float | Fraction = 1.0,
    *,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    time_limit: float | None = None,
) -> bool:
    """Kim's weak identifiability: is every path's return fixed, up to a constant for each start?

    Deterministic domains always are. Uniformly random dynamics is not:

    >>> is_weakly_identifiable(Domain.from_transitions(np.full((2, 3, 2), 0.5), initial=0), 3)
    False
    """
    question = read_question(Expert(domain, horizon, discount), reward, known, precision)
    if domain.is_deterministic:
        return True
    with budget.time_limit(time_limit):
        found = without_tiny_probabilities(question)
        is_weak = _is_weak(question)
        # Paths take each edge for sure, however unlikely, so a tiny one must not decide.
        if found is not None:
            pruned, error = found
            if not pruned or is_weak != _is_weak(pruned):
                raise error
        return is_weak


def by_paths(setting: Setting) -> Setting:
    """The setting in which each successor of a pair is a choice, with that pair's reward."""
    dynamics = setting.dynamics
    if dynamics.is_deterministic:
        return setting
    pair_of_edge = np.repeat(np.arange(dynamics.n_pairs), np.diff(dynamics.edge_start))
    paths = Dynamics(*dynamics.graph, dynamics.initial)
    return Setting(paths, setting.horizon, setting.discount, pair_of_edge)


def _is_weak(question: Question) -> bool:
    outer, paths = Ambiguity(question), by_paths(question.settings[0])
    if paths.discount.value and PlainChanges(outer.question).show_in(paths):
        return False
    return compare(outer, question.within(paths), outer.survey).is_same
