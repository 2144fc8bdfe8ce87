"""Counterfactuals: do all rewards that fit the experts give one policy in another setting?"""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np

from irlid import budget, tuning
from irlid.arrays import Floats, Mask, Positions
from irlid.audits.ambiguity import Ambiguity
from irlid.audits.coefficients import by_feature
from irlid.audits.compare import Comparison, compare
from irlid.audits.extended import with_scaled_copy
from irlid.audits.solutions import CLEAR, Solutions
from irlid.audits.verify import SLACK
from irlid.audits.wording import TRUE_VALUES
from irlid.caching import cached_property
from irlid.errors import TimeLimitError, UndecidedError
from irlid.labels import quote
from irlid.linalg.csr import Csr
from irlid.model.dynamics import Dynamics
from irlid.model.numbers import Numbers, read_numbers
from irlid.model.parts import Pairs
from irlid.model.per_pair import per_pair
from irlid.nullity.bounds import Bounds, Evidence, Method, weakest_method
from irlid.nullity.certificate import accepted
from irlid.nullity.loop import nullity
from irlid.nullity.tiny_probabilities import without_tiny_probabilities
from irlid.problem.arithmetic import FLOATS
from irlid.problem.expert import Expert
from irlid.problem.question import Question, read_experts, read_question
from irlid.problem.reward_space import constant_rewards
from irlid.problem.routes import Routes
from irlid.problem.setting import Setting

LEVEL = Evidence("level")
SEARCHED = 2e4  # entries; in a larger target, no other values are tried that might hide a witness


class Transfer:
    """Whether the experts' policies fix the target's. Its truth value is the verdict.

    Attributes:
        transfers: all rewards that fit the experts give one policy in the target's setting.
    """

    def __init__(self, given: Ambiguity, joint: Question, found: Comparison, scaled: bool) -> None:
        """`joint` has the experts' settings, then the target's: if `scaled`, on a copy."""
        self.transfers: bool = found.is_same
        self._given, self._joint, self._found, self._is_scaled = given, joint, found, scaled

    def __bool__(self) -> bool:
        return self.transfers

    def __repr__(self) -> str:
        return f"<Transfer: the target's policy is {'' if self else 'not '}fixed, {self.method}>"

    @property
    def method(self) -> Method:
        """How the answer was established, as for a `Report`."""
        return weakest_method(self._found.evidence)

    @property
    def pairs(self) -> Pairs:
        """The order of every per-pair array: the sorted union of all pairs, the target's too."""
        assert self._given.question.pairs is not None
        return self._given.question.pairs

    @cached_property
    def reason(self) -> str:
        """A few plain sentences on why."""
        return self._explain_yes() if self else self._explain_no()

    @property
    def witness(self) -> Floats | None:
        """On a no, a change of each pair's reward that no expert shows, but the target does."""
        return None if self else self._witness[: len(self.pairs)]

    @property
    def scaled_witness(self) -> Floats | None:
        """What the witness adds to the target's scaled reward, up to a positive factor."""
        return None if self else self._witness[-len(self.pairs) :]

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON."""
        return {"transfers": self.transfers, "method": self.method, "reason": self.reason}

    @cached_property
    def _target(self) -> Question:
        joint = self._joint.about(self._joint.rewards.with_known(None))
        return joint.within(*joint.settings[len(self._given.question.settings) :])

    def _explain_yes(self) -> str:
        if self._found.above.upper <= self._given.survey.redundant.lower:
            return "The experts' policies fix the reward completely, and so the target's policy."
        if self._is_level_alone:
            return (
                "The experts' policies fix the reward up to a constant, which changes no choice "
                "of the target."
            )
        return (
            "The experts' policies leave some changes of the reward free, but none of those "
            "changes a choice of the target."
        )

    def _explain_no(self) -> str:
        (above, below), question = self._found, self._given.question
        if self._is_level_alone:
            cause = (
                "the scale makes a constant worth more on some pairs than on others"
                if self._is_scaled
                else "the target's choices change how long an episode lasts"
            )
            return (
                f"The experts' policies fix the reward only up to a constant, and its level "
                f"matters, since {cause}. Knowing the reward of one pair would settle it. "
                f"{TRUE_VALUES}"
            )
        if LEVEL in below.above:
            reason = (
                "Among other things the experts' policies leave the level of the reward free. It "
                "matters, since the scale makes a constant worth more on some pairs than on others."
            )
        elif above.upper == 1:
            reason = (
                "The one change of the reward that no expert shows changes the target's policy."
            )
        else:
            what = "coefficients" if question.rewards.features else "reward"
            total = f"{'' if above.is_met else 'at least '}{above.lower:,}"
            count = int(above.lower - below.upper)
            reason = (
                f"Of the {total} independent changes of the {what} that no expert shows, "
                f"{'' if above.is_met and below.is_met else 'at least '}{count:,} "
                f"change{'s' * (count == 1)} the target's policy."
            )
        if len(new := self._new_pairs):
            state, action = map(quote, self.pairs[int(new[0])])
            reason += (
                f" No expert is ever seen to choose {len(new):,} of the target's pairs, such as "
                f"action {action} in state {state}."
            )
        return reason

    @property
    def _is_level_alone(self) -> bool:
        """Whether the constant is all that the experts leave free."""
        return self._found.above.upper == 1 and bool(self._given.constant().lower)

    @property
    def _new_pairs(self) -> Positions:
        """The pairs that the target sees, and whose rewards nothing else bears on."""
        question = self._given.question
        if not question.unseen.any():
            return np.empty(0, np.int64)
        is_free = question.rewards.rows_of(question.rewards.hidden_columns(question.unseen))
        return np.flatnonzero(is_free & ~self._target.unseen[-question.n_pairs :])

    @cached_property
    def _witness(self) -> Floats:
        """Over the joint question's pairs. The checker accepts it for the experts alone."""
        given, wide = self._given.question, self._joint.rewards
        features, spanning = given.rewards.features, wide.columns(FLOATS)
        for change, weights in self._candidates():
            if (moved := accepted(given, change, weights, SLACK, may_move=True)) is None:
                continue
            if features is None:
                weights = np.zeros(given.rewards.width)
                weights[given.rewards.column_of] = moved
            else:
                if moved is not change:
                    matrix = features.matrix() / features.scale
                    weights = weights + np.linalg.lstsq(matrix, moved - change, rcond=1e-6)[0]
                weights = weights / features.scale
            weights = weights * wide.features.scale if wide.features else weights
            whole = weights if spanning is None else np.asarray(spanning.to_scipy() @ weights)
            if accepted(self._target, whole, weights, 10 * SLACK, False, SEARCHED) is None:
                return np.asarray(whole / whole[abs(whole).argmax()] + 0.0)
        raise UndecidedError("no witness could be found in floats")

    def _candidates(self) -> Iterator[tuple[Floats, Floats]]:
        """Changes that no expert shows, plainest first, each with its weights on the columns."""
        question, above = self._given.question, self._found.above
        rewards = question.rewards
        if rewards.features is None:
            if len(new := self._new_pairs):
                yield (rewards.column_of == rewards.column_of[new[0]]) * 1.0, np.empty(0)
            if self._given.constant().lower:
                yield np.ones(question.n_pairs), np.empty(0)
        solutions = Solutions(question, above)
        for draw in (lambda: [solutions.sample], lambda: solutions.draws(above.lower)):
            try:
                for changes, unknowns in draw():
                    yield from zip(changes.T, unknowns[: rewards.width].T, strict=True)
            except TimeLimitError:
                raise
            except UndecidedError:
                continue


def audit_transfer(
    experts: Expert | Sequence[Expert],
    target: Expert | Sequence[Expert],
    *,
    scale: Any = None,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    time_limit: float | None = None,
) -> Transfer:
    """Do all rewards that fit the experts' policies give one policy in the target's setting?

    The target's reward is `scale` times the experts', plus anything that is known, such as a lump
    sum, which never affects the answer. Per-pair arrays follow the sorted union of all pairs.

    Args:
        scale: a factor for each pair, as an array, by label or as the name of a column; or a
            mapping from names of features to factors. What a mapping leaves out keeps 1.

    A proportional subsidy needs the level of the reward, which no policy here shows:

    >>> from irlid import Domain
    >>> expert = Expert(Domain.from_successors([[0, 1], [0, 2], [1, 2]], initial=0), 9)
    >>> audit_transfer(expert, expert)
    <Transfer: the target's policy is fixed, exact>
    >>> audit_transfer(expert, expert, scale={(0, 1): 0.8}).witness
    array([1., 1., 1., 1., 1., 1.])
    """
    team = read_experts(target)
    with budget.time_limit(time_limit):
        joint = read_question(experts, reward, known, precision, team).as_audited()
        split = len(joint.settings) - (1 if isinstance(team, Routes) else len(team))
        given = Ambiguity(joint.within(*joint.settings[:split]))
        factors, is_by_feature = _read_scale(scale, joint, [team, read_experts(experts)])
        if factors is None:
            found = _refuted_by_discount(given, joint) or compare(given, joint, given.survey)
            return Transfer(given, joint, found, False)
        targets = joint.settings[split:]
        joint = with_scaled_copy(given.question, targets, factors, is_by_feature)
        if is_by_feature:
            found = compare(given, joint)
        elif (scaled := _scaled_beside_anchors(given.question, targets, factors)) is not None:
            found = _with_known(given, scaled)
        else:
            found = _refuted_by_level(given, targets, factors) or compare(given, joint)
        return Transfer(given, joint, found, True)


def transfers(
    experts: Expert | Sequence[Expert],
    target: Expert | Sequence[Expert],
    *,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    time_limit: float | None = None,
) -> bool:
    """The verdict of `audit_transfer`, with no change of payoff.

    >>> from irlid import Domain
    >>> maze = Domain.from_successors([[0, 1], [0, 2], [1, 2]], initial=0)
    >>> transfers([Expert(maze, 2)], Expert(maze, 9)), transfers([Expert(maze, 9)], Expert(maze, 2))
    (False, True)
    """
    options = {"reward": reward, "known": known, "precision": precision, "time_limit": time_limit}
    return audit_transfer(experts, target, **options).transfers


def _refuted_by_discount(given: Ambiguity, joint: Question) -> Comparison | None:
    """The no, without a count, for a table in one large domain at two discounts and no deadline.

    No action may move the expectation of a certain bonus, if the policy is to transfer (claim 9).
    """
    dynamics, rewards, limits = joint.common_dynamics, joint.rewards, tuning.current()
    if dynamics is None or len(dynamics.target) <= limits.second_audit_edges:
        return None
    if len(joint.settings) != 2 or any(setting.is_finite for setting in joint.settings):
        return None
    own, target = joint.settings
    bonus = np.random.default_rng(0).uniform(-1, 1, dynamics.n_states) * ~dynamics.terminal
    if rewards.kind == "state" and target.discount.value and not without_tiny_probabilities(joint):
        bonus = _of_successors(dynamics, bonus)
    elif not rewards.is_unrestricted:
        return None
    error = joint.rounding * np.diff(dynamics.edge_start).max() + joint.tolerance.doubt
    state, gaps = dynamics.pair_state, abs(np.diff(np.asarray(dynamics.matrix() @ bonus)))
    gap = float(gaps[(np.diff(state) == 0) & own.seen[state[1:]]].max(initial=0))
    gap = min(gap, abs(own.discount.value - target.discount.value))
    if gap <= CLEAR * error + SLACK or not (above := given.nullity()).is_met:
        return None
    step = Evidence("discount", "exact" if joint.is_exact else "numerical")
    return Comparison(above, Bounds(0, above.upper - 1, (), (step,)))


def _of_successors(dynamics: Dynamics, values: Floats) -> Floats:
    """Make all successors of a state share one of the `values`, and give each state that one."""
    live, n = np.flatnonzero(~dynamics.terminal), dynamics.n_states
    head = np.where(dynamics.terminal[dynamics.target], n, dynamics.target).astype(np.int32)
    start = np.append(dynamics.graph.start[live], [len(head), len(head) + 1])
    head = np.append(head, np.int32(n))  # a last row, which finds the group of the terminal states
    group = Csr(start, head, head, n + 1).row_components()
    shared = np.zeros(n)
    shared[live] = np.append(values, 0)[group[:-1]] * (group[:-1] != group[-1])
    return shared


def _scaled_beside_anchors(
    question: Question, targets: tuple[Setting, ...], factors: Numbers
) -> Mask | None:
    """The seen pairs that are scaled, if the target is an expert and each state keeps a payoff.

    The policy is then fixed just if their rewards are: the scale adds a change that is zero on an
    anchor in each state, and so is invisible only if it is zero wherever it is seen (claim 10).
    """
    target = targets[0]
    own = target.dynamics, target.horizon, target.discount
    if len(targets) > 1 or target.positions is not None:
        return None
    if not any(own == (s.dynamics, s.horizon, s.discount) for s in question.settings):
        return None
    floats, _, exact = factors
    is_kept = exact.numerators == exact.denominators if exact else floats == 1
    state, alone = question.pair_state, question.within(target)
    has_anchor = np.bincount(state, is_kept, len(target.seen)) > 0
    if not (has_anchor[target.seen].all() and (target.is_finite or target.discount.value < 1)):
        return None
    found = without_tiny_probabilities(alone)
    if found and (found[0] is None or not np.array_equal(found[0].unseen, alone.unseen)):
        return None
    return np.asarray(~is_kept & ~alone.unseen)


def _with_known(given: Ambiguity, pairs: Mask) -> Comparison:
    """Compares the experts' solutions with those that are zero on these pairs."""
    budget.check("asking whether the scaled rewards are fixed")
    if pairs.any() and given.constant().lower:
        return _by_level(given)
    rewards = given.question.rewards
    known = np.where(pairs, 0, np.nan if rewards.known is None else rewards.known)
    return compare(given, given.question.about(rewards.with_known(known)))


def _by_level(given: Ambiguity, *evidence: Evidence) -> Comparison:
    above = given.nullity().at_least(1, *given.constant().below)
    return Comparison(above, Bounds(0, above.upper - 1, (), (*evidence, LEVEL)))


def _refuted_by_level(
    given: Ambiguity, targets: tuple[Setting, ...], factors: Numbers
) -> Comparison | None:
    """The usual no, which takes one column: the target shows a constant that the experts do not."""
    question = given.question
    if not given.constant().lower:
        return None
    ones = constant_rewards(question.rewards.pairs)
    level = nullity(with_scaled_copy(question.within().about(ones), targets, factors, False))
    return None if level.upper else _by_level(given, *level.above)


def _read_scale(
    scale: Any, question: Question, teams: list[Sequence[Expert]]
) -> tuple[Numbers | None, bool]:
    """The factors, and whether they are by feature. None if they are all one number, other than 0:
    that changes the temperature, and so nothing that is invisible."""
    if scale is None:
        return None, False
    pairs = question.pairs
    assert pairs is not None
    factors = by_feature(scale, question, "scale", fill=1)
    if not (is_by_feature := factors is not None):
        if isinstance(scale, str):
            scale = _column(scale, teams, pairs)
        elif np.isscalar(scale) or isinstance(scale, Real):
            scale = np.full(len(pairs), scale)
        factors = read_numbers(per_pair(scale, pairs, "scale", fill=1).values, "scale")
    assert factors is not None
    floats, _, exact = factors
    parts = (exact.numerators, exact.denominators) if exact else (floats,)
    is_uniform = floats[0] != 0 and all((part == part[0]).all() for part in parts)
    return None if is_uniform else factors, is_by_feature


def _column(name: str, teams: list[Sequence[Expert]], pairs: Pairs) -> Any:
    """A column of the target's domain, or failing that of the first expert's."""
    domains = [team.domain if isinstance(team, Routes) else team[0].domain for team in teams]
    domain = next((domain for domain in domains if name in domain.columns), domains[0])
    values = domain.columns[name]
    if domain.n_pairs == len(pairs):
        return values
    return dict(zip(domain.pairs, values.tolist(), strict=True))
