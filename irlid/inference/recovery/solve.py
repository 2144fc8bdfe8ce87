"""The reward that fits some policies.

Wherever a policy is seen, r(x,a) = λ log π_t(a|x) + W_t(x) - γ Σ_y P(y|x,a) W_{t+1}(y), which is
linear in r and the values W. A finite horizon repeats itself a great deal, so only the last few
visits to each state are solved. Planning with the answer then checks it against all the rest, and
the number of visits grows until it passes, or until the rest would reveal nothing more.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from irlid import tuning
from irlid.arrays import Array, Floats, Mask
from irlid.budget import check
from irlid.errors import UndecidedError
from irlid.inference.recovery.differences import by_differences
from irlid.inference.recovery.observation import SUM_TOLERANCE, Observation, largest_log
from irlid.inference.recovery.system import System, coefficients_of, reward_of
from irlid.linalg.chain import DivergentError
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import SlowConvergenceError
from irlid.linalg.stoppable import triangle
from irlid.problem.question import Question
from irlid.problem.setting import Setting

PATIENT_VISITS = 8
FEW_FEATURES, LAST_DECISIONS = 16, 3
# Residuals that need no explaining, in units of the largest log probability.
EXACT, ACCURATE = 1e-12, 1e-10
# Mending the states that are left early may take so many equations for each pair.
MOST_MENDED = 4
# A unit change of reward that moves no log probability by more than this is invisible.
INVISIBLE = 1e-9


class Fit(NamedTuple):
    reward: Floats
    coefficients: Floats | None
    residual: float


def fit(question: Question, observations: Sequence[Observation], temperature: float) -> Fit:
    limits = tuning.current()
    # Further visits make the answer more accurate, and in a small system they cost little.
    visits = max(_fewest_visits(question), limits.first_equations // question.n_pairs)
    if question.n_pairs > limits.cheap_equations:
        with suppress(DivergentError, SlowConvergenceError):
            if found := (
                _by_policy_evaluation(question, observations, temperature)
                or _by_differences(question, observations, temperature)
                or _by_anchors(question, observations[0], temperature)
                or _by_last_layer(question, observations[0], temperature, visits)
            ):
                return found
    last_leak = math.inf
    while True:
        check(f"solving the last {visits} visits to each state")
        parts = [observation.equations(visits) for observation in observations]
        partial = [
            each for each, part in zip(observations, parts, strict=True) if not part.is_complete
        ]
        # Few visits can give a nearly square system, and more are then quicker to iterate on.
        hurry = bool(partial) and visits < PATIENT_VISITS
        system = System(question, parts, hurry)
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
        found = Fit(reward, coefficients_of(question.rewards, theta), residual)
        if not partial or residual <= EXACT * unit:
            return found
        if system.is_large:
            if _is_one_table(question, "state-action") and residual > ACCURATE * unit:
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
        del system
        # On a mesh the cost grows as the cube of the visits, so the first steps are small.
        visits += 1 if visits < 4 else visits


def _fewest_visits(question: Question) -> int:
    """With two random actions, two visits give a square system, which is often ill-conditioned."""
    unknowns = max(setting.dynamics.n_states for setting in question.settings)
    is_random = any(not setting.dynamics.is_deterministic for setting in question.settings)
    return 3 if is_random and question.n_pairs < 2.5 * unknowns else 2


def _is_one_table(question: Question, *kinds: str) -> bool:
    """One expert at a finite horizon, on the question's own pairs, and a class of these kinds."""
    first, *others = question.settings
    is_alone = not others and first.positions is None
    return is_alone and first.is_finite and question.rewards.kind in kinds


def _checked(observation: Observation, reward: Floats, temperature: float) -> Fit:
    return Fit(reward, None, observation.misfit(reward, temperature, reward[:0]))


def _completed(
    question: Question, observation: Observation, reward: Floats, temperature: float
) -> Fit:
    check("fitting the last visit to each state")
    reward = observation.completed(reward, temperature, question.rewards.is_known)
    return _checked(observation, reward, temperature)


def _by_differences(
    question: Question, observations: Sequence[Observation], temperature: float
) -> Fit | None:
    if not (found := by_differences(question, observations, temperature, ACCURATE)):
        return None
    reward, values, allowed = found
    residual = max(
        observation.misfit(reward, temperature, guess, most=allowed)
        for observation, guess in zip(observations, values, strict=True)
    )
    return Fit(reward, None, residual) if residual <= allowed else None


def _by_anchors(question: Question, observation: Observation, temperature: float) -> Fit | None:
    """With a known reward in each seen state, its last visit gives the rest, if those fit."""
    is_known, setting = question.rewards.is_known, question.settings[0]
    if is_known is None or not _is_one_table(question, "state-action"):
        return None
    anchors = np.bincount(setting.dynamics.pair_state[is_known], minlength=len(setting.seen))
    if not anchors[setting.seen].all():
        return None
    found = _completed(question, observation, question.rewards.offset, temperature)
    return found if found.residual <= SUM_TOLERANCE else None


def _by_last_layer(
    question: Question, observation: Observation, temperature: float, visits: int
) -> Fit | None:
    """The fit from the last few times, mended where states are left early, if it is accurate.

    The last visits to such states lack the values that tie them to the rest, so they make the
    system larger and far worse conditioned. They get a system of their own, with all their visits.
    """
    if not _is_one_table(question, "state-action", "state"):
        return None
    (setting,), rewards = question.settings, question.rewards
    if not (region := _around_early_states(setting)):
        return None
    check(f"solving the last {visits} decisions")
    system = System(question, [observation.equations(visits, int(setting.horizon) - visits)], True)
    unit = 1 + largest_log(system.logs, temperature)
    reward, _, _, unmet = system.solve(temperature)
    del system
    enough = max(ACCURATE * unit, 10 * unmet)
    if rewards.kind == "state-action":
        found = _completed(question, observation, reward, temperature)
        if found.residual <= enough:
            return found
    check("mending the states that are left early")
    is_free = region[0][setting.dynamics.pair_state]
    if rewards.is_known is not None:
        is_free &= ~rewards.is_known
    local = replace(question, rewards=rewards.with_known(np.where(is_free, np.nan, 0)))
    system = System(local, [observation.corrections(reward, temperature, region[1])], True)
    found = _checked(observation, reward + system.solve(temperature)[0], temperature)
    return found if found.residual <= enough else None


def _around_early_states(setting: Setting) -> tuple[Mask, Mask] | None:
    """The states that are left early with their successors, and all that have or lead to those.

    None if there are none, if they have too many visits, or if most states do not stay to the end.
    """
    dynamics, last, seen = setting.dynamics, setting.visits.last, setting.seen
    is_free = seen & (last < setting.span - 1)
    if setting.span != setting.horizon or not is_free.any():
        return None
    stays = seen & ~is_free & setting.layers[setting.span - 2]
    if 2 * np.count_nonzero(stays) < np.count_nonzero(seen):
        return None
    source = np.arange(dynamics.n_states, dtype=np.int32).repeat(np.diff(dynamics.graph.start))
    is_free[dynamics.target[is_free[source]]] = True
    is_free &= seen
    states = is_free.copy()
    states[source[is_free[dynamics.target]]] = True
    states &= seen
    equations = (last[states] + 1.0) @ np.diff(dynamics.pair_start)[states]
    return (is_free, states) if equations <= MOST_MENDED * dynamics.n_pairs else None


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
    # The last column is the right-hand side, but for the logarithms.
    features = Csr.from_scipy(rewards.matrix)._replace(width=rewards.dimension + 1).to_dense()
    features[:, -1] = -rewards.offset
    scale = np.array([abs(column).max() for column in features.T]).clip(min=1e-300)
    scale[-1] = temperature
    features /= scale
    values, largest = [], [1.0]
    triangles: list[Floats] = []

    def columns_of(pair: Array, logs: Floats) -> Floats:
        largest.append(largest_log(logs, temperature))
        columns = features.take(pair, axis=0)
        columns[:, -1] += logs
        return columns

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
    coefficients, reward = coefficients_of(rewards, theta), reward_of(rewards, theta)
    residual = max(
        observation.misfit(reward, temperature, own @ np.append(weights, -1) * temperature)
        for observation, own in zip(observations, values, strict=True)
    )
    return Fit(reward, coefficients, residual) if residual <= ACCURATE * max(largest) else None
