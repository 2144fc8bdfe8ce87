"""What policies reveal about a quadratic reward.

An agent's policy fixes the coefficients (a20, a11, a02, a10, a01) up to the plane of its shapings
by s² and by s. So several agents give one linear system, in the reward and each agent's β2 and β1,
and its rank answers for every special case.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq, fmpq_mat

from irlid.errors import InputError, UndecidedError
from irlid.lqg.control import (
    Agent,
    Policy,
    Reading,
    Reward,
    floats,
    log_policy,
    read_policy,
    shaping_of,
)

# The places in `Reward` that each class leaves open.
CLASSES = {"state-action": (0, 1, 2, 3, 4), "state": (0, 3)}
# A number counts as non-zero when it is so many times what rounding could have made of a zero.
MARGIN = 1000


class Recovery(NamedTuple):
    """A reward with a00 = 0, a basis of the changes that no policy shows, and the misfit.

    `residual` is the largest change to a coefficient that makes `reward` fit an agent's policy.
    It is at the level of rounding exactly when some reward of the class fits them all.
    """

    reward: Reward
    free: tuple[Reward, ...]
    residual: float

    @property
    def identifiable(self) -> bool:
        return not self.free


def ambiguity(agents: Agent | Iterable[Agent], *, reward: str = "state-action") -> int:
    """How many directions of the reward, beside the constant, the agents' policies leave free.

    `reward` is "state-action" or "state". Exact numbers get the exact answer. With others, what is
    degenerate to within their rounding is degenerate, and a near miss raises `UndecidedError`.

    >>> patient, hasty = (Agent(discount, mu_s=0.8, mu_a=0.5) for discount in (0.9, 0.5))
    >>> ambiguity(patient), ambiguity([patient, hasty]), ambiguity(patient, reward="state")
    (2, 0, 0)
    """
    return len(_dependent_columns(_read_agents(agents), _read_class(reward)))


def is_identifiable(agents: Agent | Iterable[Agent], *, reward: str = "state-action") -> bool:
    """Whether the agents' policies fix the reward up to a constant: `ambiguity` is 0."""
    return ambiguity(agents, reward=reward) == 0


def recover(
    agents: Agent | Iterable[Agent],
    policies: Policy | Iterable[Policy],
    *,
    reward: str = "state-action",
) -> Recovery:
    """The reward of the class that fits a policy for each agent, by least squares if none does.

    >>> recover(Agent(0.5, mu_s=1, mu_a=1), Policy(-1, 0, 0.25), reward="state").reward
    Reward(a20=-4.0, a11=0.0, a02=0.0, a10=0.0, a01=0.0, a00=0)
    """
    if isinstance(agents, Agent) or isinstance(policies, Policy):
        policies = [policies]  # type: ignore[list-item]
    team, places = _read_agents(agents), _read_class(reward)
    seen: list[Any] = list(policies) if np.iterable(policies) else []
    if len(seen) != len(team):
        raise InputError(f"there are {len(team)} agents and {len(seen)} policies")
    observed = [
        term
        for agent, policy in zip(team, seen, strict=True)
        for term in log_policy(*read_policy(agent, policy))
    ]
    columns = _columns([agent.shaping for agent in team], places)
    dependent = _dependent_columns(team, places)
    kept = [j for j in range(len(columns)) if j not in dependent]
    transposed = _matrix([columns[j] for j in kept])
    targets = _matrix([observed, *(columns[j] for j in dependent)]).transpose()
    weights = (transposed * transposed.transpose()).solve(transposed * targets)
    misfit = transposed.transpose() * weights - targets

    def reward_of(unknowns: dict[int, Any]) -> Reward:
        found = {place: unknowns.get(2 * len(team) + i, 0) for i, place in enumerate(places)}
        return Reward(*floats(_fraction(found.get(place, 0)) for place in range(5)))

    fit, *combinations = (dict(zip(kept, row, strict=True)) for row in weights.transpose().tolist())
    free = [reward_of(others | {j: -1}) for j, others in zip(dependent, combinations, strict=True)]
    (residual,) = floats([max(abs(_fraction(row[0])) for row in misfit.tolist())])
    return Recovery(reward_of(fit), tuple(free), residual)


def _read_agents(agents: Agent | Iterable[Agent]) -> list[Agent]:
    team = list(agents) if np.iterable(agents) else [agents]
    if not team or not all(isinstance(agent, Agent) for agent in team):
        raise InputError(f"expected one or more of irlid.lqg.Agent, not {agents!r}")
    return team


def _read_class(reward: str) -> tuple[int, ...]:
    if not isinstance(reward, str) or reward not in CLASSES:
        raise InputError(f'reward must be "state-action" or "state", not {reward!r}')
    return CLASSES[reward]


def _columns(
    shapings: list[tuple[list[Any], list[Any]]], places: tuple[int, ...]
) -> list[list[Any]]:
    """The system: a column for each agent's β2 and β1, and then for each open coefficient."""
    count = len(shapings)
    return [
        [0] * 5 * i + column + [0] * 5 * (count - 1 - i)
        for i, shaping in enumerate(shapings)
        for column in shaping
    ] + [[int(row == place) for row in range(5)] * count for place in places]


def _dependent_columns(team: list[Agent], places: tuple[int, ...]) -> list[int]:
    """The columns that earlier ones span. Inexact input is eliminated in ball arithmetic."""
    exact = not any(
        reading.error
        for agent in team
        for name, reading in agent.readings.items()
        if name != "temperature"
    )
    shapings = [
        agent.shaping if exact else shaping_of({k: _ball(v) for k, v in agent.readings.items()})
        for agent in team
    ]
    number: Any = Fraction if exact else arb
    columns = [list(map(number, column)) for column in _columns(shapings, places)]
    rows, dependent = list(range(5 * len(team))), []
    for j, column in enumerate(columns):
        pivot = max(rows, key=lambda row: _certainty(column[row]), default=None)
        if pivot is None or _certainty(column[pivot]) <= 1:
            dependent.append(j)
            continue
        if _certainty(column[pivot]) < MARGIN:
            raise UndecidedError(
                "the agents are too near a degenerate case to tell at the precision of their "
                "numbers; give them as fractions"
            )
        rows.remove(pivot)
        for later in columns[j + 1 :]:
            factor = later[pivot] / column[pivot]
            for row in rows:
                later[row] -= factor * column[row]
    return dependent


def _certainty(number: Fraction | arb) -> float:
    """The size of a number, in units of its possible error."""
    if isinstance(number, arb) and not number.is_exact():
        return float(abs(number.mid()) / number.rad())
    return 0 if number == 0 else float("inf")


def _ball(reading: Reading) -> arb:
    return arb(fmpq(*reading.number.as_integer_ratio())) + arb(0, reading.error)


def _matrix(rows: list[list[Any]]) -> fmpq_mat:
    return fmpq_mat([[fmpq(*entry.as_integer_ratio()) for entry in row] for row in rows])


def _fraction(number: fmpq | int) -> Fraction:
    return Fraction(int(number.numerator), int(number.denominator))
