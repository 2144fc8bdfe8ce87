"""`repair`: how should the domain be designed, so that its reward can be identified?"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from irlid import budget, tuning
from irlid.audits.ambiguity import Ambiguity
from irlid.audits.report import Report
from irlid.errors import TimeLimitError, UndecidedError
from irlid.model.domain import Domain
from irlid.problem.expert import Expert
from irlid.problem.question import read_question
from irlid.repairs.change import Change
from irlid.repairs.design import Design, Horizon

MOST_REPAIRS = 6


@dataclass(frozen=True, eq=False, repr=False)
class Repair:
    """Arguments for `audit` that give a yes, the `changes` that lead to them, and that `report`.

    A reward that must be known is 0 in `known`. Any value gives the same verdict, but estimates are
    right only with the true one.
    """

    domain: Domain
    horizon: Horizon
    discount: float | Fraction
    reward: Any
    known: Any
    changes: tuple[Change, ...]
    report: Report

    @property
    def description(self) -> str:
        """The changes in one sentence."""
        *others, last = (change.description for change in self.changes)
        words = "; ".join([*others, f"and {last}"]) if others else last
        return f"{words[0].upper()}{words[1:]}."

    @property
    def size(self) -> int:
        """How many things change."""
        return sum(change.size for change in self.changes)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, as docs/guide/repair.md describes it."""
        report = self.report.to_dict()
        return {
            "description": self.description,
            "size": self.size,
            "changes": [change.to_dict() for change in self.changes],
            "horizon": report["horizon"],
            "discount": report["discount"],
            "report": report,
        }

    def __repr__(self) -> str:
        return f"<Repair: {self.description}>"


def repair(
    domain: Domain,
    horizon: Horizon,
    discount: float | Fraction = 1.0,
    *,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    time_limit: float | None = None,
) -> list[Repair]:
    """A few alternative changes, smallest first, that each make the reward identifiable.

    The arguments are those of `audit`, which confirms every proposal. The list is empty only if the
    reward is identifiable already. When time runs out it holds what was confirmed until then; if
    that is nothing, `UndecidedError` is raised.

    >>> ring = Domain.from_successors([[1, 3], [2, 0], [3, 1], [0, 2]], initial=0)
    >>> repair(ring, 10)[0]
    <Repair: Add an action that stays in place in state 0.>
    """
    from irlid.repairs.candidates import candidates

    design = Design.read(domain, horizon, discount, reward, known, precision)
    found: list[Design] = []
    repairs: list[Repair] = []
    doubt = UndecidedError("the reward is not identifiable, and no small change was found to help")
    # Where audits are too dear to search with, a no is counted only if a candidate asks.
    with budget.time_limit(time_limit), tuning.tuned(counted_edges=tuning.current().searched_edges):
        if design.is_identified:
            return []
        try:
            for candidate in candidates(design, found):
                budget.check("trying repairs")
                try:
                    if (fix := candidate()) is not None and fix.is_identified:
                        arguments = fix.domain, fix.horizon, fix.discount, fix.reward
                        repairs.append(Repair(*arguments, fix.all_known, fix.changes, fix.report))
                        found.append(fix)
                except UndecidedError as error:
                    doubt = error
        except TimeLimitError as error:
            doubt = error
    if not found:
        raise doubt
    return _shortlist(repairs)


def second_expert(
    domain: Domain,
    horizon: int | float,
    discount: float | Fraction = 1.0,
    *,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    time_limit: float | None = None,
) -> Expert | None:
    """An expert with another discount who, together with this one, identifies the reward.

    None if neither of the two discounts that are tried does.

    >>> import math
    >>> second_expert(Domain.from_successors([[0, 1], [0, 1]], initial=0), math.inf, 0.9).discount
    0.5
    """
    first = Expert(domain, horizon, discount)
    with budget.time_limit(time_limit):
        for other in [other for other in (0.5, 0.9, 0.25) if other != float(discount)][:2]:
            second = Expert(domain, horizon, other)
            budget.check(f"trying discount {other}")
            both = Ambiguity(read_question([first, second], reward, known, precision))
            if not both.verdict().lower:
                return second
            # Here all second discounts leave the same nullity, and only one of it is the constant.
            is_alike = first.horizon == math.inf and both.question.rewards.is_unrestricted
            if is_alike and both.nullity(0).lower > 1:
                break
    return None


def _shortlist(found: list[Repair]) -> list[Repair]:
    """The smallest repairs, less any that only adds to another."""
    kept: dict[frozenset[str], Repair] = {}
    for fix in sorted(found, key=lambda fix: (fix.size, len(fix.changes))):
        steps = frozenset(c.kind if c.kind == "horizon" else c.description for c in fix.changes)
        if not any(earlier <= steps for earlier in kept):
            kept[steps] = fix
    return list(kept.values())[:MOST_REPAIRS]
