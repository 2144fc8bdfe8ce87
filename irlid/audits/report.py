"""`Report`: the answer to one question, and everything that follows from it on request."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from irlid import budget
from irlid.arrays import Floats, Mask
from irlid.audits import wording
from irlid.audits.advice import Advice, advise
from irlid.audits.ambiguity import Ambiguity
from irlid.audits.causes import SUMMARIES, Cause, Found, Split
from irlid.audits.coefficients import by_feature, fixes_sum
from irlid.audits.deadline import rests_on_deadline
from irlid.audits.vectors import Vectors
from irlid.caching import cached_property
from irlid.errors import InputError, TimeLimitError, UndecidedError
from irlid.labels import Labels, quote
from irlid.model.align import align
from irlid.model.numbers import Numbers, read_numbers
from irlid.model.parts import Pairs
from irlid.model.per_pair import per_pair
from irlid.nullity.bounds import Bounds, Method, least_margin, weakest_method
from irlid.nullity.loop import PostponedError
from irlid.problem.expert import Expert
from irlid.problem.question import Question
from irlid.problem.reward_space import FeatureRewards
from irlid.problem.routes import Routes

JSON_VERSION = 1


class Report:
    """Whether the reward is identified, and what stays free. Its truth value is the verdict.

    Attributes:
        identifiable: the reward is fixed, up to a constant where that is invisible.
        ambiguity_at_least: a proved bound; the ambiguity itself wherever that is known.
        experts: the settings that were audited.
    """

    source: str | None = None  # the path or id that `audit_many` read

    def __init__(self, experts: Sequence[Expert], question: Question, bounds: Bounds) -> None:
        self.experts = experts if isinstance(experts, Routes) else tuple(experts)
        self.identifiable: bool = not bounds.lower
        self.ambiguity_at_least: int = bounds.lower
        self._question, self._bounds, self._seconds = question, bounds, budget.allowed_seconds()

    def __bool__(self) -> bool:
        return self.identifiable

    def __repr__(self) -> str:
        if self.identifiable:
            return f"<Report: identifiable, {self.method}>"
        bound = "" if self._bounds.is_met else "at least "
        count = f"ambiguity {bound}{self.ambiguity_at_least:,}"
        return f"<Report: not identifiable, {count}, {self.method}>"

    @property
    def ambiguity(self) -> int:
        """The number of independent invisible changes, a constant shift aside.

        On a large model a costly count is made only now, under the audit's time limit anew.
        """
        self._require_count()
        return self.ambiguity_at_least

    @property
    def method(self) -> Method:
        """How the answer was established: "exact", "modular" (wrong with a chance below 2^-64) or
        "numerical"."""
        return weakest_method(self._bounds.evidence)

    @property
    def margin(self) -> float | None:
        """For a numerical answer, the least value taken as non-zero over the input's rounding."""
        return least_margin(self._bounds.evidence)

    @property
    def routes(self) -> tuple[str, ...]:
        """The names of the routes that the answer rests on."""
        return tuple(dict.fromkeys(step.route for step in self._bounds.evidence))

    @property
    def precision(self) -> float:
        """The error of the input that a yes survives, or within which a no has its witness.

        It is the stated one if there was one, and 0 if all numbers were read as exact.
        """
        question = self._question
        if question.precision is not None or question.is_exact:
            return question.precision or 0.0
        return max(question.rounding, question.tolerance.doubt * self.identifiable)

    @property
    def constant_is_free(self) -> bool:
        """Whether a constant shift is in the class, and no policy shows it."""
        return bool(self._backing.constant().value)

    @property
    def pairs(self) -> Pairs:
        """The order of every per-pair array: the sorted union of the experts' pairs."""
        assert self._question.pairs is not None
        return self._question.pairs

    @cached_property
    def reason(self) -> str:
        """A few plain sentences on why. On a no: the main cause, and the first advice if any."""
        sentences = self._sentences_of_yes() if self.identifiable else self._sentences_of_no()
        if (is_fixed := self._fixed_coefficients) is not None:
            any_known = not self._require_features().is_free.all()
            sentences.insert(0, wording.headline(is_fixed, any_known))
        return " ".join(sentences)

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The ambiguity split among its causes, largest first; in bounds if it is not known."""
        return tuple(found.cause for found in self._found)

    @cached_property
    def advice(self) -> tuple[Advice, ...]:
        """Changes that are each proved to turn this no into a yes. `repair` looks further."""
        if self.identifiable:
            return ()
        free = None
        if self._fixed_coefficients is not None:
            with suppress(UndecidedError):
                free = self._free_combinations
        return tuple(advise(self._split, self.causes, free))

    @cached_property
    def witness(self) -> Floats | None:
        """On a no, a change of each pair's reward that is invisible and not constant."""
        if self.identifiable:
            return None
        plain = next((found.witness for found in self._found if found.witness), None)
        return plain() if plain else self._vectors.witness()

    @property
    def min_horizon(self) -> int | None:
        """For "some" and "least": the least horizon that identifies the reward, if any does."""
        raise InputError('min_horizon belongs to an audit at the horizon "some" or "least"')

    @property
    def witness_horizon(self) -> int | None:
        """For "some": the horizon at which the witness is invisible, unless it is at every one."""
        return None

    def basis(self) -> Floats:
        """A pairs x ambiguity matrix. With the constant, if that is free, it spans what is."""
        self._require_count()
        return self._vectors.basis()

    def freedom(self) -> Floats:
        """For each pair, how far invisible changes typically move its reward, from 0 to 1.

        It is exactly 0 where the reward is fixed, and NaN where rounding hides whether it is. A
        free constant is set so as to fix the most pairs.
        """
        if self.identifiable:
            return np.zeros(len(self.pairs))
        self._require_count()
        return self._vectors.freedom()

    def identifies(self, contrast: Any) -> bool:
        """Whether a weighted sum of rewards is the same for every reward that fits.

        `contrast` has a weight for each pair, or maps (state, action) to its weight. If it maps
        names of features to weights, the sum is one of their coefficients.
        """
        if (weights := by_feature(contrast, self._question, "the contrast", fill=0)) is not None:
            return fixes_sum(self._backing, self._vectors, weights)
        return self._vectors.fixes(self._per_pair(contrast, "the contrast"))

    @property
    def identified_features(self) -> Mask:
        """For each feature, whether its coefficient is fixed. An invisible intercept's is not."""
        is_free = self._require_features().is_free
        self._require_count()
        fixed = ~is_free
        fixed[is_free] = self._vectors.fixed_coefficients
        return fixed

    @property
    def free_combinations(self) -> Floats:
        """A features x k matrix, whose columns span the invisible changes of the coefficients."""
        is_free = self._require_features().is_free
        self._require_count()
        found = self._free_combinations
        combinations = np.zeros((len(is_free), found.shape[1]))
        combinations[is_free] = found
        return combinations

    def verify(self, witness: Any = None) -> bool:
        """Check the witness, or another change, against the definition with independent code.

        A yes is checked as `irlid.check` would, which raises `UndecidedError` on a large model.
        """
        from irlid.audits.verify import is_identifiable, is_witness

        questions = self._questions_to_verify()
        if witness is None and self.identifiable:
            return all(map(is_identifiable, questions))
        change = self._per_pair(self.witness if witness is None else witness, "the witness")
        return all(is_witness(question, change.floats) for question in questions)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, as docs/reference/reports.md describes it."""
        rewards, team = self._question.rewards, self.experts
        experts = [team.to_dict()] if isinstance(team, Routes) else list(map(self._describe, team))
        return {
            "version": JSON_VERSION,
            "identifiable": self.identifiable,
            "ambiguity": self.ambiguity_at_least if self._bounds.is_met else None,
            "ambiguity_at_least": self.ambiguity_at_least,
            "method": self.method,
            "margin": self.margin,
            "precision": self.precision,
            "routes": list(self.routes),
            "reason": self.reason,
            "causes": [cause._asdict() for cause in self.causes],
            "advice": [{"kind": a.kind, "description": a.description} for a in self.advice],
            **(experts[0] if len(experts) == 1 else dict.fromkeys(experts[0])),
            "n_states": len(self._states),
            "n_pairs": len(self.pairs),
            "reward": rewards.kind,
            "n_known": 0 if rewards.is_known is None else int(rewards.is_known.sum()),
            "features": self._describe_features() if rewards.features else None,
            "experts": experts,
            **({} if self.source is None else {"source": self.source}),
        }

    def to_frame(self) -> Any:
        """A pandas frame with a row for each pair: whether it is fixed, how free, the witness."""
        from irlid.display.results import report_frame

        return report_frame(self)

    def _repr_html_(self) -> str | None:
        from irlid.display.results import report_html

        return report_html(self)

    @cached_property
    def _backing(self) -> Ambiguity:
        """The question that the vectors come from."""
        return Ambiguity(self._question)

    @cached_property
    def _vectors(self) -> Vectors:
        return Vectors(self._backing)

    @cached_property
    def _split(self) -> Split:
        return Split(self._backing, self._bounds, self._states)

    @cached_property
    def _found(self) -> list[Found]:
        return [] if self.identifiable else self._split.found(self._fixed_coefficients)

    @cached_property
    def _fixed_coefficients(self) -> Mask | None:
        """Of those that are not known. None without features, or if that is undecided."""
        if self._question.rewards.features is not None and self._bounds.is_met:
            with suppress(UndecidedError):
                return self._vectors.fixed_coefficients
        return None

    @cached_property
    def _free_combinations(self) -> Floats:
        return self._vectors.free_combinations()

    @cached_property
    def _states(self) -> Labels:
        team = self.experts
        if isinstance(team, Routes):
            return team.domain.states
        return align([e.domain for e in team]).states if len(team) > 1 else team[0].domain.states

    def _name(self, state: int) -> str:
        return quote(self._states[state])

    def _questions_to_verify(self) -> list[Question]:
        return [self._question]

    def _full_count(self) -> Bounds:
        return self._backing.count()

    def _require_count(self) -> None:
        bounds = self._bounds
        if isinstance(bounds.failure, PostponedError) and not bounds.is_met:
            with budget.time_limit(self._seconds):
                bounds = self._full_count()
            if bounds.is_met or not isinstance(
                bounds.failure, TimeLimitError
            ):  # or try again later
                self._bounds, self.ambiguity_at_least = bounds, bounds.lower
                for outdated in "_split", "_found", "reason", "advice":
                    vars(self).pop(outdated, None)
        if not bounds.is_met:
            raise UndecidedError(
                f"the ambiguity is at least {bounds.lower:,}, but ", *bounds.error.args
            )

    def _require_features(self) -> FeatureRewards:
        if not isinstance(self._question.rewards, FeatureRewards):
            raise InputError("the reward class of this report has no features")
        return self._question.rewards

    def _per_pair(self, values: Any, what: str) -> Numbers:
        return read_numbers(per_pair(values, self.pairs, what, fill=0).values, what)

    def _explain_yes(self) -> str:
        return wording.yes(self.experts, self._backing)

    def _sentences_of_yes(self) -> list[str]:
        rewards, sentences = self._question.rewards, [self._explain_yes()]
        if rests_on_deadline(self._at_long_horizons):
            sentences.append(wording.DEADLINE)
        is_free = rewards.is_free if isinstance(rewards, FeatureRewards) else np.ones(1, bool)
        if rewards.known is not None or not is_free.all():
            sentences.append(wording.TRUE_VALUES)
        return sentences

    def _sentences_of_no(self) -> list[str]:
        main, *rest = self.causes
        sentences = [main.description]
        if rest:
            shares = "; ".join(f"{c.ambiguity:,} from {SUMMARIES[c.kind]}" for c in rest)
            share = f"{main.ambiguity:,} of the ambiguity of {self.ambiguity_at_least:,}. The rest"
            if not self._bounds.is_met:
                share = f"an ambiguity of at least {main.ambiguity:,}. Besides"
            sentences.append(f"That causes {share}: {shares}.")
        sentences += [advice.description for advice in self.advice[:1]]
        kinds = {c.kind for c in self.causes} | {a.kind for a in self.advice}
        if kinds <= {"unseen", "shaping", "other", "anchor"} and self._split.may_be_too_short:
            sentences.append(wording.OTHER_HORIZON)
        return sentences

    @property
    def _at_long_horizons(self) -> Ambiguity:
        """The question itself, unless its horizon is open."""
        return self._backing

    def _describe(self, expert: Expert) -> dict[str, Any]:
        dynamics = expert.domain.dynamics
        return {
            "horizon": "inf" if expert.horizon == math.inf else expert.horizon,
            "discount": float(expert.discount),
            "fingerprint": expert.domain.fingerprint,
            "n_initial": len(dynamics.initial),
            "n_terminal": int(dynamics.terminal.sum()),
            "n_unreachable": int(((dynamics.distance < 0) & ~dynamics.terminal).sum()),
        }

    def _describe_features(self) -> dict[str, Any]:
        try:
            fixed, free = self.identified_features.tolist(), self.free_combinations.T.tolist()
        except UndecidedError:
            fixed = free = None
        names = self._require_features().names
        return {"names": names, "identified": fixed, "free_combinations": free}


def report_on(experts: Sequence[Expert], ambiguity: Ambiguity) -> Report:
    report = Report(experts, ambiguity.question, ambiguity.count(is_hurried=True))
    report._backing = ambiguity
    return report
