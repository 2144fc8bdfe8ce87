"""The reward that fits some policies.

Wherever a policy is seen, r(x,a) = λ log π_t(a|x) + W_t(x) - γ Σ_y P(y|x,a) W_{t+1}(y), which is
linear in r and the values W. A finite horizon repeats itself a great deal, so only the last few
visits to each state are solved. Planning with the answer then checks it against all the rest, and
the number of visits doubles until it passes, or until the rest would reveal nothing more.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.sparse import hstack

from irlid import tuning
from irlid.arrays import Array, Floats, Matrix
from irlid.budget import check
from irlid.errors import InputError, UndecidedError
from irlid.inference.recovery.observation import SUM_TOLERANCE, Equations, Observation, largest_log
from irlid.inference.recovery.substitution import Substitution
from irlid.linalg.chain import DivergentError
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import SlowConvergenceError
from irlid.linalg.least_squares import LeastSquares
from irlid.linalg.stoppable import triangle
from irlid.problem.question import Question
from irlid.problem.reward_space import RewardSpace

PATIENT_VISITS, HURRIED_STEPS = 8, 1500
FEW_FEATURES, LAST_DECISIONS = 16, 3
# Residuals that need no explaining, in units of the largest log probability.
EXACT, ACCURATE = 1e-12, 1e-10
# A unit change of reward that moves no log probability by more than this is invisible.
INVISIBLE = 1e-9


class Fit(NamedTuple):
    reward: Floats
    coefficients: Floats | None
    residual: float


def fit(question: Question, observations: Sequence[Observation], temperature: float) -> Fit:
    limits = tuning.current()
    if question.n_pairs > limits.cheap_equations:
        if found := _by_anchors(question, observations[0], temperature):
            return found
        with suppress(DivergentError, SlowConvergenceError):
            if found := _by_policy_evaluation(question, observations, temperature):
                return found
    # Further visits make the answer more accurate, and in a small system they cost little.
    visits, last_leak = (
        max(_fewest_visits(question), limits.first_equations // question.n_pairs),
        math.inf,
    )
    while True:
        check(f"solving the last {visits} visits to each state")
        parts = [observation.equations(visits) for observation in observations]
        partial = [
            each for each, part in zip(observations, parts, strict=True) if not part.is_complete
        ]
        # Few visits can give a nearly square system, and more are then quicker to iterate on.
        hurry = bool(partial) and visits < PATIENT_VISITS
        system = _System(question, parts, hurry)
        unit = 1 + largest_log(system.logs, temperature)
        try:
            reward, theta, values, unmet = system.solve(temperature)
        except SlowConvergenceError:
            if not hurry:
                raise
            visits *= 2
            continue
        residual = max(
            observation.misfit(reward, temperature, guess)
            for observation, guess in zip(observations, values, strict=True)
        )
        found = Fit(reward, _coefficients(question.rewards, theta), residual)
        if not partial or residual <= EXACT * unit:
            return found
        if len(system.pair) > limits.cheap_equations:
            if _is_one_finite_table(question) and residual > ACCURATE * unit:
                completed = _completed(question, partial[0], reward, temperature)
                found = min(found, completed, key=lambda each: each.residual)
            if found.residual <= max(ACCURATE * unit, 10 * unmet):
                return found
            # Either the policies are in error, or the visits left out tell something new.
            # They do not if what these visits leave free is invisible at all times.
            change = system.free_change()
            leak = max(observation.effect(change) for observation in partial)
            if leak <= INVISIBLE or last_leak / 2 <= leak <= 1000 * INVISIBLE:
                return found
            last_leak = leak
        if system.shaping.nnz > limits.most_recovery_entries // 2:
            raise UndecidedError(
                f"the last {visits} visits to each state do not settle the reward, "
                "and more would make the linear system too large"
            )
        visits *= 2


def _fewest_visits(question: Question) -> int:
    """With two random actions, two visits give a square system, which is often ill-conditioned."""
    unknowns = max(setting.dynamics.n_states for setting in question.settings)
    is_random = any(not setting.dynamics.is_deterministic for setting in question.settings)
    return 3 if is_random and question.n_pairs < 2.5 * unknowns else 2


def _is_one_finite_table(question: Question) -> bool:
    """One expert at a finite horizon, and a reward for each of its pairs."""
    first, *others = question.settings
    is_alone = not others and first.positions is None
    return is_alone and first.is_finite and question.rewards.kind == "state-action"


def _completed(
    question: Question, observation: Observation, reward: Floats, temperature: float
) -> Fit:
    check("fitting the last visit to each state")
    reward = observation.completed(reward, temperature, question.rewards.is_known)
    return Fit(reward, None, observation.misfit(reward, temperature, reward[:0]))


def _by_anchors(question: Question, observation: Observation, temperature: float) -> Fit | None:
    """With a known reward in each seen state, its last visit gives the rest, if those fit."""
    is_known, setting = question.rewards.is_known, question.settings[0]
    if is_known is None or not _is_one_finite_table(question):
        return None
    is_anchored = (
        np.bincount(setting.dynamics.pair_state[is_known], minlength=len(setting.seen)) > 0
    )
    if not is_anchored[setting.seen].all():
        return None
    found = _completed(question, observation, question.rewards.offset, temperature)
    return found if found.residual <= SUM_TOLERANCE else None


def _by_policy_evaluation(
    question: Question, observations: Sequence[Observation], temperature: float
) -> Fit | None:
    """The fit of a few features, if it is exact; otherwise None.

    The values are linear in θ, so evaluating each feature under the seen policy leaves equations
    in θ alone (Hotz and Miller). That avoids the normal equations, which converge far more slowly.
    Of a finite horizon only the last decisions are used.
    """
    rewards = question.rewards
    if not (rewards.features and 0 < rewards.dimension <= FEW_FEATURES):
        return None
    check("evaluating the features")
    features, values, largest = rewards.matrix.toarray(), [], [1.0]
    triangles: list[Floats] = []
    scale = np.append(abs(features).max(axis=0).clip(min=1e-300), temperature)

    def columns_of(pair: Array, logs: Floats) -> Floats:
        largest.append(largest_log(logs, temperature))
        wanted = temperature * logs - rewards.offset[pair]
        return np.asarray(np.column_stack([features[pair], wanted]) / scale)

    for observation, setting in zip(observations, question.settings, strict=True):
        if setting.is_finite:
            triangles += map(triangle, observation.last_advantages(columns_of, LAST_DECISIONS))
            values.append(np.empty((0, len(scale))))
            continue
        part = observation.equations(1)
        columns = columns_of(part.pair, part.logs)
        values.append(observation.values_of(columns))
        columns -= (part.present - setting.discount.value * part.future) @ values[-1]
        triangles.append(triangle(columns))
    stack = np.concatenate(triangles)
    # An invisible combination of features leaves only rounding, and gets no weight.
    left, sizes, right = np.linalg.svd(stack[:, :-1], full_matrices=False)
    kept = sizes > EXACT * math.sqrt(question.n_pairs)
    weights = (stack[:, -1] @ left[:, kept] / sizes[kept]) @ right[kept]
    with np.errstate(over="ignore"):
        theta = weights * temperature / scale[:-1]
    coefficients, reward = _coefficients(rewards, theta), _reward(rewards, theta)
    residual = max(
        observation.misfit(reward, temperature, own @ np.append(weights, -1) * temperature)
        for observation, own in zip(observations, values, strict=True)
    )
    return Fit(reward, coefficients, residual) if residual <= ACCURATE * max(largest) else None


def _reward(rewards: RewardSpace, theta: Floats) -> Floats:
    """With the known values unchanged by rounding."""
    reward, known = rewards.reward(theta), rewards.known
    return reward if known is None else np.where(np.isnan(known), reward, known)


def _coefficients(rewards: RewardSpace, theta: Floats) -> Floats | None:
    if rewards.features is None:
        return None
    if not np.isfinite(coefficients := rewards.coefficients(theta)).all():
        raise InputError("the coefficients would overflow: scale the features up")
    return coefficients


class _System:
    """All experts' equations. The unknowns are their values, and then the features' weights.

    The entries of a table of rewards are no unknowns: each is the mean of what its rows ask for.
    It empties `parts`, whose memory the solver needs.
    """

    def __init__(self, question: Question, parts: list[Equations], hurry: bool) -> None:
        self.pair = np.concatenate([part.pair for part in parts])
        self.logs = np.concatenate([part.logs for part in parts])
        discounts = [setting.discount.value for setting in question.settings]
        self.shaping = _shaping(parts, discounts)
        self._rewards = rewards = question.rewards
        self._rows = rewards.matrix[self.pair]
        self._ends = np.cumsum([len(part.state) for part in parts])
        blocks = [_shared_states(question, i)[part.state] for i, part in enumerate(parts)]
        steps, group = HURRIED_STEPS if hurry else None, None
        if rewards.features is None:
            group = np.full(len(self.pair), -1, np.int32)
            group[np.diff(self._rows.indptr) > 0] = self._rows.indices
            self._count = np.bincount(self._rows.indices, minlength=rewards.dimension).clip(min=1)
        self._unmix: Array | None = None
        self._solver: LeastSquares | Substitution
        is_long = len(self.pair) > tuning.current().cheap_equations
        if group is not None and is_long and len(parts) == 1 and question.settings[0].is_finite:
            own = parts.pop().present.indices
            self._solver = Substitution(Csr.from_scipy(self.shaping), own, group, blocks[0], steps)
            return
        matrix: Matrix
        if _differ_only_in_discount(question, parts):
            # Only the difference of the two shapings matters, and it is u(x) - Pz for u = W1 - W2
            # and z = γ1 W1 - γ2 W2. One unknown in each state is then tied to its neighbours,
            # not two, which saves most of the factorisation.
            self._unmix = np.linalg.inv(np.array([[1, -1], [discounts[0], -discounts[1]]]))
            rows = Csr.from_scipy(hstack([-parts[0].present, parts[0].future], format="csr"))
            matrix = rows._replace(start=np.pad(rows.start, (0, rows.height), "edge")).to_scipy()
        else:
            matrix = -self.shaping
        parts.clear()
        if rewards.features is not None:
            # Features of any size must have squares that fit floats.
            self._unit = np.zeros(rewards.dimension)
            np.maximum.at(self._unit, self._rows.indices, abs(self._rows.data))
            self._unit[self._unit == 0] = 1
            check()
            columns = self._rows.copy()
            columns.data /= self._unit[columns.indices]
            matrix = hstack([matrix, columns], format="csr")
            blocks.append(np.arange(rewards.dimension) + question.n_pairs)
        check()
        self._solver = LeastSquares(matrix, 0, group, np.concatenate(blocks), steps)

    def solve(self, temperature: float) -> tuple[Floats, Floats, list[Floats], float]:
        """The reward, its θ, each expert's values, and the largest error in an equation."""
        rewards = self._rewards
        theta, values, unmet = self._solve(temperature * self.logs - rewards.offset[self.pair])
        values_of_each = np.split(values, self._ends[:-1])
        return _reward(rewards, theta), theta, values_of_each, unmet / temperature

    def free_change(self) -> Floats:
        """A generic change of reward among those that the equations do not notice."""
        values = np.random.default_rng(0).standard_normal(self.shaping.shape[1])
        return np.asarray(self._rewards.matrix @ self._solve(self.shaping @ values)[0])

    def _solve(self, rhs: Floats) -> tuple[Floats, Floats, float]:
        values, theta = np.split(self._solver.solve(rhs), self._ends[-1:])
        if self._unmix is not None:
            values = (self._unmix @ values.reshape(2, -1)).ravel()
        wanted = rhs + self.shaping @ values
        if self._rewards.features is None:
            theta = self._rows.T @ wanted / self._count
        else:
            with np.errstate(over="ignore"):
                theta = theta / self._unit
            _coefficients(self._rewards, theta)
        return theta, values, np.abs(wanted - self._rows @ theta).max(initial=0)


def _shaping(parts: list[Equations], discounts: list[float]) -> Matrix:
    """present - γ future, with each expert's own columns."""
    shapings, width = [], 0
    for part, discount in zip(parts, discounts, strict=True):
        own = Csr.from_scipy(part.present - discount * part.future)
        shapings.append(own._replace(column=own.column + width))
        width += own.width
        check()
    return Csr.stack(shapings, width).to_scipy()


def _differ_only_in_discount(question: Question, parts: list[Equations]) -> bool:
    """Two stationary experts on the same dynamics, with any reward allowed."""
    settings = question.settings
    if (
        len(parts) != 2
        or not question.rewards.is_unrestricted
        or any(s.is_finite for s in settings)
    ):
        return False
    first, second = parts
    return (
        abs(settings[0].discount.value - settings[1].discount.value) > 1e-9
        and np.array_equal(first.pair, second.pair)
        and not (first.future - second.future).count_nonzero()
    )


def _shared_states(question: Question, expert: int) -> Array:
    """A number below `n_pairs` for each of an expert's states, the same for every expert."""
    setting = question.settings[expert]
    first = setting.dynamics.pair_start[:-1].clip(max=setting.dynamics.n_pairs - 1)
    owner = question.pair_state
    pair: Array = first if setting.positions is None else setting.positions[first]
    return np.searchsorted(owner, owner[pair])
