"""`Design`: the arguments of an audit, and the changes that led to them."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from irlid.arguments import is_one_of
from irlid.arrays import Array, Floats
from irlid.audits.ambiguity import Ambiguity
from irlid.audits.audit import audit, min_horizon
from irlid.audits.report import Report, report_on
from irlid.audits.wording import decisions
from irlid.budget import check
from irlid.caching import cached_property
from irlid.errors import UndecidedError
from irlid.model.domain import Domain, require_domain
from irlid.model.per_pair import per_pair
from irlid.model.reward_class import read_reward_class
from irlid.problem.expert import Expert
from irlid.problem.question import Question, read_question
from irlid.repairs.change import NAMED, Change, Picked, listed
from irlid.sparse_gate import is_sparse

Horizon = int | float | Literal["some"]


@dataclass(frozen=True, eq=False)
class Design:
    """Each edit returns a new design.

    Features are column names, a matrix, or a dict of arrays. `known` is about the pairs, and
    `coefficients` has the known ones by name.
    """

    domain: Domain
    horizon: Horizon
    discount: float | Fraction
    reward: Any
    known: Floats | None
    precision: float | None
    coefficients: dict[Any, float]
    changes: tuple[Change, ...] = ()

    @classmethod
    def read(
        cls, domain: Domain, horizon: Any, discount: Any, reward: Any, known: Any, precision: Any
    ) -> "Design":
        given = read_reward_class(reward, known, require_domain(domain).pairs, domain)
        if not is_one_of(horizon, ["some", "least"]):
            horizon = Expert(domain, horizon, discount).horizon
        horizon, coefficients = "some" if isinstance(horizon, str) else horizon, {}
        if given.features and given.coefficients is not None:
            values = zip(given.features.labels, given.coefficients.tolist(), strict=True)
            coefficients = {name: value for name, value in values if not math.isnan(value)}
        if given.features and not _is_list_of_names(reward) and not is_sparse(reward):
            reward, names = per_pair(reward, domain.pairs, "the features", "columns")
            reward = dict(zip(names, reward.T, strict=True)) if names else reward
        elif is_sparse(reward):
            reward = reward.tocsr()
        return cls(domain, horizon, discount, reward, given.known, precision, coefficients)

    @property
    def all_known(self) -> Any:
        """The argument `known` of an audit."""
        if not self.coefficients:
            return self.known
        if self.known is None:
            return dict(self.coefficients)
        pairs = np.flatnonzero(~np.isnan(self.known)).tolist()
        return self.coefficients | {self.domain.pairs[i]: float(self.known[i]) for i in pairs}

    @property
    def _options(self) -> dict[str, Any]:
        return {"reward": self.reward, "known": self.all_known, "precision": self.precision}

    @cached_property
    def report(self) -> Report:
        check()
        if self.horizon != "some":
            return report_on([self._expert], self._ambiguity)
        if isinstance(found := self._search, UndecidedError):
            raise found
        return found

    @cached_property
    def _search(self) -> Report | UndecidedError:
        """A search that is withheld is kept too, as several candidates may ask for it."""
        try:
            return audit(self.domain, "some", self.discount, **self._options)
        except UndecidedError as error:
            return error.with_traceback(None)

    @cached_property
    def outline(self) -> Report:
        """The verdict, with only a bound on the ambiguity of a no. That is often far cheaper."""
        check()
        if self.horizon == "some":
            return self.report
        return Report([self._expert], self._ambiguity.question, self._ambiguity.verdict())

    @property
    def is_identified(self) -> bool:
        return self.outline.identifiable

    @property
    def question(self) -> Question:
        """For "some", at a horizon that sees all that can be seen."""
        if self.horizon != "some":
            return self._ambiguity.question
        return replace(self, horizon=int(self.domain.dynamics.distance.max()) + 1).question

    @property
    def _expert(self) -> Expert:
        return Expert(self.domain, self.horizon, self.discount)  # type: ignore[arg-type]

    @cached_property
    def _ambiguity(self) -> Ambiguity:
        return Ambiguity(read_question(self._expert, **self._options))

    @property
    def has_features(self) -> bool:
        return not isinstance(self.reward, str)

    @property
    def is_per_pair(self) -> bool:
        return not self.has_features and self.reward == "state-action"

    @property
    def is_unrestricted(self) -> bool:
        return self.is_per_pair and self.known is None

    @property
    def at_some_horizon(self) -> "Design":
        return self if self.horizon == "some" else replace(self, horizon="some")

    def after(self, change: Change, **fields: Any) -> "Design":
        return replace(self, changes=(*self.changes, change), **fields)

    def at_least_horizon(self) -> "Design | None":
        least = min_horizon(self.domain, self.discount, **self._options)
        return None if least is None else self.at_horizon(least)

    def at_horizon(self, least: int) -> "Design":
        assert not isinstance(self.horizon, str)
        if self.horizon == math.inf:
            words = f"end each episode after {decisions(least)}"
        else:
            verb = "lengthen" if least > self.horizon else "shorten"
            words = f"{verb} the horizon from {self.horizon:,} to {decisions(least)}"
        return self.after(Change("horizon", words), horizon=least)

    def without_unreachable(self) -> "Design":
        dynamics = self.domain.dynamics
        reached = dynamics.distance >= 0
        kept = np.flatnonzero(reached[dynamics.pair_state])
        dropped = Picked(self.domain.states, np.flatnonzero(~reached))
        words = f"drop {dropped.phrase('unreachable state')}"
        reward = self.reward
        if isinstance(reward, dict):
            reward = {name: column[kept] for name, column in reward.items()}
        elif self.has_features and not _is_list_of_names(reward):
            reward = reward[kept]
        return self.after(
            Change("unreachable", words, 1, {"state": dropped}),
            domain=self.domain.reachable(),
            reward=reward,
            known=None if self.known is None else self.known[kept],
        )

    def with_starts(self, states: Array) -> "Design":
        """`states` are distinct, and none of them is initial yet."""
        parts, added = self.domain.parts, Picked(self.domain.states, np.sort(states))
        initial = np.sort(np.append(parts.dynamics.initial, states)).astype(np.int32)
        words = f"also start from {added.phrase('state')}"
        if len(states) > NAMED and np.delete(parts.dynamics.terminal, initial).all():
            words = "start from every state"
        return self.after(
            Change("start", words, len(states), {"state": added}),
            domain=Domain(parts._replace(dynamics=replace(parts.dynamics, initial=initial))),
        )

    def with_known(self, pairs: Array) -> "Design":
        """The verdict does not depend on the value of a known reward, so these are set to 0."""
        parts, pairs = self.domain.parts, np.sort(pairs)
        known = np.full(self.domain.n_pairs, np.nan) if self.known is None else self.known.copy()
        known[pairs] = 0
        states = Picked(parts.states, parts.dynamics.pair_state[pairs])
        actions = Picked(parts.actions, parts.action_codes()[pairs])
        named = list(map("action {} in state {}".format, actions.names(), states.names()))
        if not self.has_features and not self.is_per_pair:
            what = f"in {states.phrase('state')}"
        elif not np.ptp(actions.indices):
            what = f"of action {actions.names()[0]} in {states.phrase('state')}"
        elif len(pairs) > NAMED:
            what = f"of {len(pairs):,} pairs, such as {named[0]}"
        else:
            what = f"of {listed(named)}"
        fields = {"state": states, "action": actions}
        return self.after(
            Change("known", f"fix the reward {what}", len(pairs), fields), known=known
        )

    def without_features(self, columns: Array) -> "Design":
        reward: Any = self.reward
        coefficients, is_named = self.coefficients, isinstance(reward, dict | list | tuple)
        names = list(reward) if is_named else range(reward.shape[1])
        kept, dropped = np.delete(np.arange(len(names)), columns), Picked(names, np.sort(columns))
        if isinstance(reward, dict):
            reward = {name: reward[name] for name in Picked(names, kept).tolist()}
        elif is_named:
            reward = Picked(names, kept).tolist()
        else:
            reward = reward[:, kept]
            coefficients = {int(kept.searchsorted(j)): value for j, value in coefficients.items()}
        words = f"drop {dropped.phrase('feature')}"
        change = Change("feature", words, len(columns), {"feature": dropped})
        return self.after(change, reward=reward, coefficients=coefficients)

    def with_state_rewards(self) -> "Design":
        dynamics = self.domain.dynamics
        tied = dynamics.n_pairs - int(np.count_nonzero(~dynamics.terminal))
        words = "let the reward depend on the state alone"
        return self.after(Change("state-only", words, tied), reward="state")


def _is_list_of_names(reward: Any) -> bool:
    return isinstance(reward, list | tuple) and isinstance(reward[0], str)
