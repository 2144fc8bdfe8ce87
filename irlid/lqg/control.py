"""The problem and its solution. One identity in (s, a) links reward, policy and value:

    r(s, a) = λ log π(a | s) + V(s) - γ E[V(s') | s, a].

It is worked in fractions, so that no sign or root is decided by the rounding of a step.
"""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from irlid.caching import cached_property
from irlid.errors import InputError
from irlid.model.numbers import read_numbers

Number: TypeAlias = float | Fraction


class Reward(NamedTuple):
    """r(s, a) = a20 s² + a11 s a + a02 a² + a10 s + a01 a + a00."""

    a20: Number = 0
    a11: Number = 0
    a02: Number = 0
    a10: Number = 0
    a01: Number = 0
    a00: Number = 0


class Policy(NamedTuple):
    """The action is normal, with mean k1 s + k2 and variance k3 times the temperature."""

    k1: Number
    k2: Number
    k3: Number


class Value(NamedTuple):
    """V(s) = beta2 s² + beta1 s + beta0."""

    beta2: Number = 0
    beta1: Number = 0
    beta0: Number = 0


class Solution(NamedTuple):
    """The optimal policy and its value."""

    policy: Policy
    value: Value


class Reading(NamedTuple):
    """A number of the input, and the most by which rounding may have moved it."""

    number: Fraction
    error: float


@dataclass(frozen=True)
class Agent:
    """A discount in (0, 1), a temperature, and the dynamics

        s' = (mu_bar + mu_s s + mu_a a) + (sigma_bar + sigma_s s + sigma_a a) Z,

    with Z standard normal. Some policy must be *stable*: under it, the discounted sum of E[s²] is
    finite.
    """

    discount: Number
    _: KW_ONLY
    mu_s: Number
    mu_a: Number
    mu_bar: Number = 0
    sigma_s: Number = 0
    sigma_a: Number = 0
    sigma_bar: Number = 0
    temperature: Number = 1

    def __post_init__(self) -> None:
        if not 0 < self.readings["discount"].number < 1:
            raise InputError(f"discount must lie strictly between 0 and 1, not {self.discount}")
        if not self.readings["temperature"].number > 0:
            raise InputError(f"temperature must be positive, not {self.temperature}")
        _, cross, control, _, _ = self.shaping[0]
        if not self.is_stable(-cross / (2 * control) if control else Fraction(0)):
            raise InputError(
                "no policy is stable: whatever the agent does, E[s²] grows at least as fast as "
                "the discount shrinks it"
            )

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {field.name: _read(getattr(self, field.name), field.name) for field in fields(self)}

    @cached_property
    def numbers(self) -> dict[str, Fraction]:
        return {name: reading.number for name, reading in self.readings.items()}

    @cached_property
    def shaping(self) -> tuple[list[Fraction], list[Fraction]]:
        return shaping_of(self.numbers)

    def is_stable(self, k1: Number) -> bool:
        """Whether a policy with this gain keeps the discounted sum of E[s²] finite."""
        state, cross, control, _, _ = self.shaping[0]
        return state + cross * k1 + control * k1 * k1 < 0


def shaping_of(numbers: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """γ E[V(s')] - V(s) for V = s² and for V = s, as (a20, a11, a02, a10, a01)."""
    discount, mu_s, mu_a = numbers["discount"], numbers["mu_s"], numbers["mu_a"]

    def moment(i: str, j: str) -> Any:
        products = (numbers[f"{kind}_{i}"] * numbers[f"{kind}_{j}"] for kind in ("mu", "sigma"))
        return discount * sum(products)

    square = [moment("s", "s") - 1, 2 * moment("s", "a"), moment("a", "a")]
    square += [2 * moment("bar", "s"), 2 * moment("bar", "a")]
    return square, [0 * discount] * 3 + [discount * mu_s - 1, discount * mu_a]


def solve(agent: Agent, reward: Reward) -> Solution:
    """The best stable policy and its value. If there is none, the reward is an `InputError`.

    >>> agent = Agent(0.5, mu_s=1, mu_a=1)
    >>> solve(agent, Reward(a20=-1.5, a02=-1)).policy
    Policy(k1=-0.5, k2=0.0, k3=0.25)
    """
    _check_agent(agent)
    a20, a11, a02, a10, a01, a00 = _read_all(reward, Reward)
    (state, cross, control, drift_s, drift_a), (*_, slope_s, slope_a) = agent.shaping
    # The terms in s² agree when (a11 + β2 cross)² = 4 (a20 + β2 state) (a02 + β2 control).
    for beta2 in _roots(
        cross**2 - 4 * state * control,
        2 * a11 * cross - 4 * (a20 * control + a02 * state),
        a11**2 - 4 * a20 * a02,
    ):
        if (curvature := a02 + beta2 * control) >= 0:
            continue
        k3 = -1 / (2 * curvature)
        k1 = k3 * (a11 + beta2 * cross)
        if agent.is_stable(k1):
            pull = a01 + beta2 * drift_a
            beta1 = -(a10 + beta2 * drift_s + k1 * pull) / (slope_s + k1 * slope_a)
            k2 = k3 * (pull + beta1 * slope_a)
            beta0 = (a00 - _constant(agent, k2, k3, beta2, beta1)) / (1 - agent.numbers["discount"])
            return Solution(Policy(*floats([k1, k2, k3])), Value(*floats([beta2, beta1, beta0])))
    raise InputError(
        "the reward is ill-posed: no stable policy is best, because the agent can gain without "
        "bound or by letting the state grow"
    )


def fitting_reward(agent: Agent, policy: Policy, value: Value = Value()) -> Reward:  # noqa: B008
    """The reward that has this policy and this value. These are all the rewards with the policy.

    >>> agent = Agent(0.5, mu_s=1, mu_a=1)
    >>> fitting_reward(agent, Policy(-0.5, 0, 0.25), Value(beta2=-2))[:5]
    (-1.5, 0.0, -1.0, 0.0, 0.0)
    """
    _, k2, k3 = gains = read_policy(agent, policy)
    beta2, beta1, beta0 = _read_all(value, Value)
    terms = zip(log_policy(*gains), *agent.shaping, strict=True)
    varying = [base - beta2 * square - beta1 * linear for base, square, linear in terms]
    constant = _constant(agent, k2, k3, beta2, beta1) + beta0 * (1 - agent.numbers["discount"])
    return Reward(*floats([*varying, constant]))


def read_policy(agent: Agent, policy: Policy) -> list[Fraction]:
    _check_agent(agent)
    k1, _, k3 = gains = _read_all(policy, Policy)
    if k3 <= 0:
        raise InputError(f"k3 must be positive, not {float(k3):g}")
    if not agent.is_stable(k1):
        raise InputError(f"the policy with k1 = {float(k1):g} is not stable, so never optimal")
    return gains


def log_policy(k1: Fraction, k2: Fraction, k3: Fraction) -> list[Fraction]:
    """λ log π, as (a20, a11, a02, a10, a01)."""
    return [term / k3 for term in (-k1 * k1 / 2, k1, Fraction(-1, 2), -k1 * k2, k2)]


def floats(numbers: Iterable[Fraction]) -> list[float]:
    try:
        return [float(number) for number in numbers]
    except OverflowError:
        raise InputError("the answer is too large for a float: change the units") from None


def _constant(
    agent: Agent, k2: Fraction, k3: Fraction, beta2: Fraction, beta1: Fraction
) -> Fraction:
    """a00, where β0 = 0."""
    numbers = agent.numbers
    variance, mean = numbers["temperature"] * k3, numbers["mu_bar"]
    entropy = math.log(2 * math.pi) + math.log(variance.numerator) - math.log(variance.denominator)
    future = beta2 * (mean**2 + numbers["sigma_bar"] ** 2) + beta1 * mean
    log_peak = -numbers["temperature"] * Fraction(entropy) / 2
    return log_peak - k2**2 / (2 * k3) - numbers["discount"] * future


def _roots(a: Fraction, b: Fraction, c: Fraction) -> list[Fraction]:
    """The real roots of a x² + b x + c: exact if they are rational, else to 256 bits."""
    if not a:
        return [-c / b] if b else []
    if (square := b * b - 4 * a * c) < 0:
        return []
    numerator, denominator = square.as_integer_ratio()
    root = Fraction(math.isqrt(numerator * denominator << 512), denominator << 256)
    far = -(b + root if b >= 0 else b - root) / 2  # the sum that does not cancel
    return [far / a, c / far] if far else [far]


def _check_agent(agent: Agent) -> None:
    if not isinstance(agent, Agent):
        raise InputError(f"expected an irlid.lqg.Agent, not {agent!r}")


def _read_all(numbers: Iterable[Number], kind: type[Reward | Policy | Value]) -> list[Fraction]:
    try:
        named = kind(*numbers)._asdict()
    except TypeError:
        expected = f"{kind.__name__}({', '.join(kind._fields)})"
        raise InputError(f"expected a {expected}, not {numbers!r}") from None
    return [_read(number, name).number for name, number in named.items()]


def _read(number: Number, name: str) -> Reading:
    read = read_numbers(number, name)
    if read.floats.ndim:
        raise InputError(f"{name} must be one number, not an array")
    if read.exact:
        return Reading(read.exact.fractions()[0], 0)
    value = float(read.floats)
    return Reading(Fraction(value), 4 * read.precision * abs(value))
