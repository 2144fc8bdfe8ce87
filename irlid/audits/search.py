"""The search over finite horizons, for one setting."""

import math
from bisect import bisect_left

import numpy as np

from irlid.audits.ambiguity import ZERO, Ambiguity, Survey, dependencies, survey_class
from irlid.budget import check
from irlid.caching import cached_property
from irlid.errors import TimeLimitError, UndecidedError
from irlid.graph.verdict import examine
from irlid.model.layers import SaturatedLayers
from irlid.nullity.bounds import Bounds, Evidence
from irlid.nullity.tiny_probabilities import without_tiny_probabilities
from irlid.problem.question import Question
from irlid.problem.setting import Setting

LEAST_SEARCH = 256  # horizons tried where no bound on the least one is known
BY_GRAPH = (Evidence("graph"),)
VARIES = "the layers never fill, so it can vary with the horizon; audit at a given one"


class HorizonSearch:
    """`question` has one finite setting, whose own horizon is ignored."""

    def __init__(self, question: Question) -> None:
        self.question, self.setting = question, question.settings[0]
        self.findings = findings = examine(self.setting.dynamics)
        self.tried: Ambiguity | None = None  # the latest horizon's
        self._evidence: tuple[Evidence, ...] = ()  # of all steps so far
        self._least: list[int | None] = []
        decides = self.setting.dynamics.is_deterministic or findings.trivial
        self.graph_decides = (
            question.rewards.is_unrestricted
            and self.setting.discount.value > 0
            and (decides or not findings.passes_graph_test)
        )

    @cached_property
    def survey(self) -> Survey:
        return survey_class(self.question)

    @cached_property
    def limit(self) -> Ambiguity:
        """The changes that are invisible at every horizon.

        Where the layers fill, these are all that is invisible at long ones.
        """
        dynamics = self.setting.dynamics
        setting = Setting(dynamics, 1, self.setting.discount, None, SaturatedLayers(dynamics))
        setting.domain = self.setting.domain
        return Ambiguity(self.question.within(setting.at(setting.stable_from())), self.survey)

    def at(self, horizon: int | float) -> Ambiguity:
        return Ambiguity(self.question.at(horizon), self.survey)

    def remaining(self, is_hurried: bool = False) -> Bounds:
        """0 if some horizon identifies the reward, and else the ambiguity at all long ones."""
        findings, dynamics = self.findings, self.setting.dynamics
        if self.graph_decides:
            if findings.passes_graph_test:
                return Bounds(0, 0, (), BY_GRAPH)
            if findings.fills and dynamics.is_deterministic and not findings.has_sink:
                return Bounds(findings.fold_classes - 1, findings.fold_classes - 1, BY_GRAPH)
            no = Bounds(1, math.inf, BY_GRAPH)
        elif self._whole_episodes_identify() or (
            self._identifies(self.limit)
            and (self._surely_fills() or self.identifying() is not None)
        ):
            return ZERO._replace(above=self._evidence)
        else:
            no = Bounds(1, math.inf, self._evidence)
        if not findings.fills:
            return no.failed(UndecidedError(VARIES))
        try:
            return self.limit.count(is_hurried)
        except UndecidedError as error:
            return no.failed(error)

    def least(self) -> int | None:
        """The least horizon that identifies the reward, or None if there is none."""
        if not self._least:
            self._least.append(self._search())
        return self._least[0]

    def identifying(self) -> int | None:
        """The least horizon that identifies the reward or, if that is withheld, a long one."""
        try:
            return self.least()
        except TimeLimitError:
            raise
        except UndecidedError:
            depth = int(self.setting.dynamics.distance.max()) + 1
            for horizon in depth, depth + 1, 2 * depth, self.setting.dynamics.n_states:
                if self._identifies_at(horizon):
                    return horizon
            raise

    def _search(self) -> int | None:
        findings = self.findings
        if not (findings.passes_graph_test if self.graph_decides else self._identifies(self.limit)):
            return None
        first = self._first_candidate()
        is_regular = self.setting.dynamics.is_deterministic or not findings.has_sink
        if self.question.rewards.is_unrestricted and is_regular:
            return self._gallop(first) if findings.passes_graph_test else None
        return self._scan(first)

    def _whole_episodes_identify(self) -> bool:
        """Where all episodes end, features are usually identified by a horizon that cuts none."""
        if self.question.rewards.features is None or self.findings.components.period.any():
            return False
        try:
            return self._identifies(self.at(math.inf))
        except TimeLimitError:
            raise
        except UndecidedError:
            return False

    def _surely_fills(self) -> bool:
        """Whether the layers fill, even without probabilities that may be noise."""
        if not self.findings.fills or (found := without_tiny_probabilities(self.question)) is None:
            return self.findings.fills
        return found[0] is not None and examine(found[0].settings[0].dynamics).fills

    def _identifies_at(self, horizon: int) -> bool:
        check(f"trying horizon {horizon:,}")
        self.tried = self.at(horizon)
        return self._identifies(self.tried)

    def _identifies(self, ambiguity: Ambiguity) -> bool:
        verdict = ambiguity.verdict()
        self._evidence = tuple(dict.fromkeys(self._evidence + verdict.evidence))
        return not verdict.lower

    def _first_candidate(self) -> int:
        """No shorter horizon identifies the reward."""
        rewards, dynamics = self.question.rewards, self.setting.dynamics
        if rewards.is_unrestricted:
            return 1 if self.findings.trivial else max(self.setting.layers.full_from() or 0, 1)
        # Some decision must be seen wherever the class can change a reward.
        first_seen = dynamics.distance[dynamics.pair_state] + 1
        is_known = rewards.is_known
        if (features := rewards.features) is not None:
            first_seen = np.where(first_seen > 0, first_seen, dynamics.n_states + 1)
            first_seen = first_seen if is_known is None else first_seen * ~is_known
            redundant = self.survey.redundant.upper

            def may_see_all(horizon: int) -> bool:
                rows = features.rows(np.flatnonzero(first_seen <= horizon))
                return dependencies(rows, self.question.precision).lower <= redundant

            longest = int(dynamics.distance.max()) + 1
            return 1 if may_see_all(1) else bisect_left(range(longest), True, 1, key=may_see_all)
        if is_known is not None:
            first_seen = first_seen[~np.isin(rewards.column_of, rewards.column_of[is_known])]
        return int(first_seen.max(initial=1))

    def _gallop(self, first: int) -> int:
        """Here more decisions never undo a yes, and some horizon gives one."""
        low, high = first, first
        while not self._identifies_at(high):
            low, high = high + 1, high + max(1, high - first)
        return bisect_left(range(high), True, low, key=self._identifies_at)

    def _scan(self, first: int) -> int | None:
        """Here a yes may be followed by a no, so every horizon is tried."""
        if self._identifies_at(first):
            return first
        chunks, streak = self.setting.layers.chunks(), 0
        repeats = chunks.has_ended or self.setting.layers.all_recur()
        last = chunks.onset if chunks.has_ended else self.setting.stable_from() + chunks.period
        last = last if repeats else max(last, first + LEAST_SEARCH)
        for horizon in range(first + 1, last + 1):
            if self._identifies_at(horizon):
                return horizon
            # Once the layers have settled, a no that rests on them alone repeats with them.
            assert self.tried is not None
            is_plain = self.tried.nullity(0).below[0].route in ("unseen", "fold")
            streak = streak + 1 if is_plain and horizon > chunks.count_stored + chunks.period else 0
            if streak == chunks.period:
                return None
        if repeats:
            return None
        raise UndecidedError(
            f"no horizon up to {last:,} identifies the reward, but no change is invisible at "
            "all of them, so a longer one might"
        )
