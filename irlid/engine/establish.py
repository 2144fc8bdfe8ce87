"""The dimension of a question's solutions, established or withheld.

Any arithmetic gives an upper bound: a rank modulo a prime is at most the true one, and a singular
value far above the noise is not zero. The work lies in showing that the bound is met.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from irlid.algebra.elimination import WorkLimitError
from irlid.algebra.primes import random_prime
from irlid.engine.arithmetic import Floating, Modular
from irlid.engine.dense import margin_at_floor
from irlid.engine.equations import Equations
from irlid.engine.floor import Floor
from irlid.engine.heights import PRIME_BITS, lifts_exactly, minor_bits, primes_needed
from irlid.engine.perturb import perturbed
from irlid.engine.question import Question
from irlid.engine.sensitivity import margin_of_rank
from irlid.engine.solve import Solution, first_work_limit, solve
from irlid.errors import TimeLimitError, UndecidedError

Method: TypeAlias = Literal["exact", "modular", "numerical"]
METHODS: tuple[Method, ...] = ("exact", "modular", "numerical")  # strongest first

PATIENCE = 2e9  # modular products, before floats are tried in place of an elimination
SHAKE = 0.02

_primes: list[int] = []  # drawn once; no input can depend on them


class Established(NamedTuple):
    value: int
    method: Method = "exact"
    margin: float | None = None

    def given(self, *premises: "Established") -> "Established":
        """The same value, as sure as the least sure of it and its premises."""
        if all(premise.method == "exact" for premise in premises):
            return self
        steps = (self, *premises)
        margin = min((step.margin for step in steps if step.margin is not None), default=None)
        return Established(self.value, max((s.method for s in steps), key=METHODS.index), margin)


class BoundedError(UndecidedError):
    """The dimension is undecided, but is at least `at_least`."""

    def __init__(self, message: str, at_least: int = 0) -> None:
        super().__init__(message)
        self.at_least = at_least


def dimension(question: Question, floor: Floor) -> Established:
    if (found := _as_unrestricted(question)) is not None:
        return found
    equations = Equations(question)
    if question.is_plain and (counted := _count(equations, floor)) is not None:
        return counted
    if (margin := margin_at_floor(equations, floor)) is not None:
        if question.precision:
            return Established(floor.value, "numerical", margin)
        return Established(floor.value)
    if question.precision:
        return _numerically(equations, floor)
    try:
        return _exactly(equations, floor, PATIENCE)
    except WorkLimitError:
        pass
    try:
        found = _in_floats(equations, floor)
        if found.value <= floor.raised():
            return found
    except TimeLimitError:
        raise
    except UndecidedError:
        pass
    return _exactly(equations, floor, None)


def modular_solutions(
    equations: Equations, floor: Floor, max_work: float | None = None
) -> Iterator[Solution]:
    """The solution modulo one random prime after another."""
    for prime in random_primes():
        try:
            yield solve(equations, Modular(prime, max_work), floor)
        except ZeroDivisionError:
            continue


def random_primes() -> Iterator[int]:
    for index in itertools.count():
        if index == len(_primes):
            _primes.append(random_prime(np.random.default_rng()))
        yield _primes[index]


def _as_unrestricted(question: Question) -> Established | None:
    """If the last decision shows every seen state, invisible changes are state-only anyway."""
    if not question.state_only:
        return None
    plain, setting = replace(question, state_only=False), question.settings[0]
    if not plain.is_plain or not setting.is_finite:
        return None
    visits = setting.visits
    if np.count_nonzero(visits.last == setting.span - 1) < visits.n_seen:
        return None
    unseen_states = int(np.count_nonzero(~setting.dynamics.terminal)) - visits.n_seen
    surplus = visits.unseen_pairs - unseen_states
    try:
        found = dimension(plain, Floor(plain, not setting.ends_early))
    except BoundedError as error:
        raise BoundedError(str(error), error.at_least - surplus) from None
    return found._replace(value=found.value - surplus)


def _count(equations: Equations, floor: Floor) -> Established | None:
    """A plain question's dimension, where it takes no arithmetic."""
    question = equations.question
    (setting,) = question.settings
    if not setting.is_finite:
        return Established(int(np.count_nonzero(setting.seen) + np.count_nonzero(question.unseen)))
    chances = setting.dynamics.chances
    work_limit = first_work_limit(equations, chances is None or not question.precision)
    count = equations.counted_dimension(work_limit, floor.value)
    if count is None:
        return None
    if chances is None or chances.exact:
        return Established(count)
    return Established(count, "numerical", equations.steering.margin)


def _exactly(equations: Equations, floor: Floor, max_work: float | None) -> Established:
    least = math.inf
    for used, solution in enumerate(modular_solutions(equations, floor, max_work), 1):
        least = min(least, solution.dimension)
        system = solution.system
        has_full_rank = system.matrix.width - solution.dimension == system.matrix.height
        if solution.dimension <= floor.value or (has_full_rank and not system.pending):
            return Established(solution.dimension)
        if used == 1 and (lifts_exactly(solution) or least <= floor.raised()):
            return Established(solution.dimension)
        if solution.dimension == least:
            bits = minor_bits(solution)
        if used * PRIME_BITS > bits:  # no minor is a multiple of all these primes
            return Established(int(least))
        if (needed := primes_needed(bits)) == math.inf:
            raise UndecidedError("the horizon is too long for a rank modulo primes to be trusted")
        if used >= needed:
            return Established(int(least), "modular")
    raise AssertionError


def _in_floats(equations: Equations, floor: Floor) -> Established:
    """An upper bound. Its margin is negative if some singular value was neither zero nor not."""
    arithmetic = Floating(equations.question.precision)
    value, gap = solve(equations, arithmetic, floor).dimension, arithmetic.gap
    margin = min(gap.margin, equations.steering.margin, 1 / gap.precision)
    return Established(
        value, "numerical", margin if gap.is_clear or value <= floor.value else -margin
    )


def _numerically(equations: Equations, floor: Floor) -> Established:
    """A small singular value may be rounding noise, or a true value that decayed over time.

    Shaking the input tells them apart: noise grows with the shake, and a true value stays small.
    """
    question = equations.question
    upper = _in_floats(equations, floor)
    assert upper.margin is not None
    is_clear, upper = upper.margin > 0, upper._replace(margin=abs(upper.margin))
    if upper.value <= floor.raised():
        return upper
    shaken = Equations(perturbed(question, SHAKE))
    is_small = question.n_pairs < 4096
    lower = _as_given(question, floor) if is_small else floor.value
    if lower >= upper.value:
        return upper
    if is_clear:
        shaken_upper = _in_floats(shaken, Floor(shaken.question)).value
        # Shaken features may lose the dependencies that the floor counts.
        plain = 0 if question.features and question.features.precision else floor.value
        if shaken_upper <= plain or shaken_upper <= _as_given(shaken.question, None):
            return upper
    if not is_small and (lower := _as_given(question, floor)) >= upper.value:
        return upper
    if (margin := margin_of_rank(question, lower)) is not None:
        return Established(lower, "numerical", margin)
    raise BoundedError(
        "some changes are so nearly invisible that the rounding of the input hides the answer; "
        "give the probabilities, the discount and the features as fractions",
        lower,
    )


def _as_given(question: Question, floor: Floor | None) -> int:
    """A lower bound: the dimension if the floats were exact. Rounding only ever hides solutions."""
    floor = floor or Floor(question)
    try:
        return max(floor.value, _exactly(Equations(question), floor, PATIENCE).value)
    except WorkLimitError:
        return floor.value
