"""The report on whether any finite horizon identifies the reward."""

from collections.abc import Sequence
from typing import Any

from irlid.arrays import Floats
from irlid.audits.ambiguity import Ambiguity
from irlid.audits.causes import Split
from irlid.audits.report import Report, report_on
from irlid.audits.search import HorizonSearch
from irlid.audits.vectors import Vectors
from irlid.caching import cached_property
from irlid.errors import UndecidedError
from irlid.nullity.bounds import Bounds
from irlid.problem.expert import Expert
from irlid.problem.question import Question


class SomeHorizonReport(Report):
    """On a no, the ambiguity is what remains at all long horizons, where that is one number."""

    def __init__(self, experts: Sequence[Expert], search: HorizonSearch) -> None:
        super().__init__(experts, search.question, search.remaining(is_hurried=True))
        self._search = search

    @property
    def min_horizon(self) -> int | None:
        return self._search.least() if self.identifiable else None

    @cached_property
    def witness(self) -> Floats | None:
        if self.identifiable:
            return None
        if self._graph_refutes:
            return self._graph_witness[0]
        return report_on(self.experts, self._backing).witness

    @property
    def witness_horizon(self) -> int | None:
        if self.identifiable:
            return None
        if self._graph_refutes:
            return self._graph_witness[1]
        horizon = self._backing.question.settings[0].horizon
        return None if self._backing is self._search.limit else int(horizon)

    def identifies(self, contrast: Any) -> bool:
        """On a yes, whether the least horizon fixes it; on a no, whether any horizon does."""
        if self.identifiable or self._search.findings.fills:
            return super().identifies(contrast)
        if report_on(self.experts, self._search.limit).identifies(contrast):
            raise UndecidedError("that may depend on the horizon; audit at a given one")
        return False

    @property
    def _graph_refutes(self) -> bool:
        return self._search.graph_decides and not self.identifiable

    @cached_property
    def _graph_witness(self) -> tuple[Floats, int | None]:
        return self._search.findings.witness(self._search.setting.discount.value)

    @cached_property
    def _backing(self) -> Ambiguity:
        search = self._search
        if self.identifiable:
            horizon = search.identifying()
            assert horizon is not None
            return search.at(horizon)
        return search.tried or search.limit

    @property
    def _at_long_horizons(self) -> Ambiguity:
        return self._search.limit

    @cached_property
    def _vectors(self) -> Vectors:
        """Where no episode ends early, every horizon that identifies features fixes the same."""
        limit = self._search.limit
        is_alike = self.identifiable and limit.question.rewards.features is not None
        return Vectors(limit if is_alike and not limit.question.ends_early else self._backing)

    @cached_property
    def _split(self) -> Split:
        return Split(self._search.limit, self._bounds, self._states, any_horizon=True)

    def _full_count(self) -> Bounds:
        return self._search.remaining()

    def _questions_to_verify(self) -> list[Question]:
        if self.identifiable:
            return [self._backing.question]
        longest = int(self._search.setting.dynamics.distance.max()) + 1
        horizons = [self.witness_horizon] if self.witness_horizon else [longest + 1, longest + 2]
        return [self._question.at(horizon) for horizon in horizons]

    def _explain_yes(self) -> str:
        if self._search.graph_decides:
            return self._search.findings.explain(self._name)
        if self._search.findings.fills:
            return (
                "From some time on every state can be occupied at every step, and then any two "
                "rewards that differ by more than a constant lead to different choices, so every "
                "long enough horizon identifies the reward."
            )
        horizon = self._backing.question.settings[0].horizon
        return f"Horizon {horizon:,} identifies the reward; a longer one need not."

    def _describe(self, expert: Expert) -> dict[str, Any]:
        return {**super()._describe(expert), "horizon": "some"}
