"""`discounts`: every discount at which some reward of a class gives a policy."""

import math
from collections.abc import Callable
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from irlid import tuning
from irlid.arguments import read_flag
from irlid.arrays import Array, Floats
from irlid.budget import check
from irlid.errors import InputError, UndecidedError
from irlid.maxent.policy import read_temperature
from irlid.model.domain import Domain
from irlid.model.numbers import DOUBLE, Discount
from irlid.model.per_pair import per_pair
from irlid.model.precision import grid_of_floats, read_precision
from irlid.model.selection import ALL, Every
from irlid.problem.expert import Expert
from irlid.problem.question import Question, read_question
from irlid.problem.setting import Setting

if TYPE_CHECKING:
    from irlid.inference.recovery.observation import Equations, Observation

FEWEST_VISITS, FIRST_EQUATIONS, MOST_EQUATIONS = 3, 500, 400_000
BLOCK = 1 << 18  # numbers of the policy that are read at once


def discounts(
    domain: Domain,
    policy: Any,
    horizon: int | float = math.inf,
    *,
    reward: Any = "state-action",
    known: Any = None,
    temperature: float = 1.0,
    log: bool = False,
    precision: float | None = None,
) -> list[float] | Every:
    """The discounts in [0, 1] at which some reward of the class gives this MaxEnt policy.

    The result is a sorted list, which may be empty, or `irlid.ALL` if the policy says nothing about
    the discount: then all fit, but for isolated ones such as 0. At an infinite horizon, 1 is listed
    only where every episode can end.

    `policy` is shaped as `soft_policy` returns it, and holds logarithms if `log`. It has to fit
    only to within the rounding that its numbers show, or within `precision`, an error in each log
    probability. Raises `UndecidedError` if that, or the rounding of the model, leaves the answer
    open.

    >>> from irlid import soft_policy
    >>> line = Domain.from_successors([[0, 1], [0, 2], [1, 2]], initial=0)
    >>> prize = [0, 0, 0, 0, 1, 1]
    >>> policy = soft_policy(line, prize, math.inf, 0.8)
    >>> discounts(line, policy), discounts(line, policy, reward=prize)
    (irlid.ALL, [0.8])
    """
    from irlid.inference.discounts.narrowing import Narrowing
    from irlid.inference.discounts.pencil import Pencil
    from irlid.inference.discounts.search import ORDINARY, Search, rounded
    from irlid.inference.likelihood import NARROW
    from irlid.inference.recovery.observation import Observation

    log, stated = read_flag(log, "log"), read_precision(precision)
    temperature = read_temperature(temperature)
    question = read_question([Expert(domain, horizon, 0.5)], reward, known)
    (setting,), rewards = question.settings, question.rewards
    given = per_pair(policy, domain.pairs, "the policy", "rows", fill=np.nan).values

    def at(discount: float) -> Setting:
        exact = Discount(discount, None)
        return Setting(setting.dynamics, setting.horizon, exact, layers=setting.layers)

    observation = Observation(domain, setting, given, log, "the policy")
    if given.dtype.kind == "O":
        try:
            given.astype(np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"the policy must hold real numbers: {error}") from None
    tolerance_of = _tolerance(given, log, stated)
    is_endless = not setting.is_finite and not setting.ends_early
    visits = max(FEWEST_VISITS, FIRST_EQUATIONS // domain.n_pairs)
    allows_one, places = at(1.0).trapped_state() is None, None

    def gives_policy(discount: float, theta: Floats) -> bool:
        found = rewards.reward(theta)
        whole = Observation(domain, at(discount), given, log, "the policy")
        return whole.misfit(found, temperature, found[:0], tolerance_of, most=4) <= 4

    def is_confirmed(discount: float, theta: Floats) -> bool:
        is_limit = not allows_one and discount > 1 - 1e-9
        return not is_limit and (not setting.is_finite or gives_policy(discount, theta))

    def confirmed_roots(narrowing: Narrowing) -> list[float]:
        roots = narrowing.roots() or []
        return [rounded(x.discount) for x in roots] if all(starmap(is_confirmed, roots)) else []

    # What some of the equations exclude is excluded. So a small system narrows the search, the last
    # few decisions narrow it further, and planning over the whole horizon confirms what is left.
    is_narrow = setting.is_finite and rewards.dimension <= NARROW
    if is_narrow and (sample := _sample(setting, observation)):
        check(f"solving a sample of {len(sample.pair):,} equations")
        narrowing = Narrowing(sample, question, temperature, tolerance_of(sample.logs), False)
        if roots := confirmed_roots(narrowing):
            return roots
        del sample, narrowing
    while True:
        check(f"solving the last {visits} visits to each state")
        equations = observation.equations(visits)
        tolerance = tolerance_of(equations.logs)
        system = equations, question, temperature, tolerance, is_endless
        entries = equations.present.nnz + equations.future.nnz
        if places is None and entries > tuning.current().narrow_from_entries:
            if _has_free_values(question, observation, temperature, 4 * tolerance.min()):
                return ALL
            narrowing = Narrowing(*system)
            if roots := confirmed_roots(narrowing):
                return roots
            if (places := narrowing.places()) == []:
                return []
            del narrowing
        check(f"solving all {len(tolerance):,} equations")
        pencil = Pencil(*system)
        is_last = equations.is_complete or 2 * len(equations.pair) > MOST_EQUATIONS
        try:
            answer = Search(pencil, stated is not None, allows_one).answer(places)
        except UndecidedError:
            if is_last:
                raise
        else:
            places = None if answer is ALL else answer
            tried = ORDINARY if places is None else places
            if equations.is_complete or all(gives_policy(x, pencil.theta(x)) for x in tried):
                return answer
        if is_last:
            raise UndecidedError(
                f"the last {visits} visits to each state do not settle the discount, and more "
                "would make the linear system too large"
            )
        visits *= 2


def _sample(setting: Setting, observation: "Observation") -> "Equations | None":
    """Far fewer equations than the last few visits give, of which many need no further ones."""
    limits, entries = tuning.current(), len(setting.dynamics.target)
    if entries <= limits.narrow_from_entries:
        return None
    if setting.has_idle_deadline:  # so all visits to a state say the same
        return observation.equations(1)
    count = 1 + limits.sampled_edges * setting.dynamics.n_states // entries
    return observation.sample(count, FEWEST_VISITS, entries)


def _has_free_values(
    question: Question, observation: "Observation", temperature: float, tolerance: float
) -> bool:
    """Whether the class alone, or a fit at one discount, shows that all fit a stationary policy.

    One known reward in a state only fixes its value, as I - γP is regular. A reward of the states
    absorbs a state's own value. Only γW is left, which any other γ but 0 can give.
    """
    from irlid.inference.recovery.solve import fit

    (setting,), rewards = question.settings, question.rewards
    if setting.is_finite:
        return False
    if rewards.kind == "state-action":
        anchored = setting.dynamics.pair_state[[] if rewards.is_known is None else rewards.is_known]
        return bool((np.bincount(anchored, minlength=len(setting.seen))[setting.seen] <= 1).all())
    if rewards.kind != "state" or rewards.known is not None:
        return False
    return fit(question, [observation], temperature).residual <= tolerance


def _tolerance(given: Any, log: bool, stated: float | None) -> Callable[[Floats], Floats]:
    """The function that gives the error that each of some log probabilities may have."""
    from irlid.inference.discounts.search import EXACT

    step, share = _rounding(given.ravel()) if stated is None else (0.0, 0.0)

    def tolerance(logs: Floats) -> Floats:
        errors = (step, share * abs(logs)) if log else (step * np.exp(-logs.clip(min=-700)), share)
        # Rows were divided by their sums, which may double an error.
        return np.asarray(np.maximum(2 * np.maximum(*errors), max(stated or 0, EXACT)))

    return tolerance


def _rounding(given: Array) -> tuple[float, float]:
    """The rounding that some numbers show is the larger of this step and this share of each."""
    numbers, count = np.empty(len(given)), 0
    for first in range(0, len(given), BLOCK):
        check()
        block = given[first : first + BLOCK].astype(np.float64)
        block = abs(block[np.isfinite(block) & (block != 0)])
        # If some numbers use every digit of a float, no grid holds them all.
        if len(block) and not count and _shown(block) == (2 * DOUBLE * block.min(), 2 * DOUBLE):
            return 0.0, 2 * DOUBLE
        numbers[count : count + len(block)] = block
        count += len(block)
    return _shown(numbers[:count]) if count else (0.0, 0.0)


def _shown(numbers: Floats) -> tuple[float, float]:
    step, share = grid_of_floats(numbers)
    return max(step, share * numbers.min()), max(step / numbers.max(), share)
