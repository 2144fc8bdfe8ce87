"""An expert: where it acts, for how long, and how it discounts."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from irlid.errors import InputError
from irlid.labels import quote
from irlid.model.domain import Domain
from irlid.model.layers import MAX_HORIZON
from irlid.model.numbers import read_discount


@dataclass(frozen=True)
class Expert:
    """An agent whose MaxEnt policy is seen at every time and state that it can reach.

    `horizon` is a number of decisions, or `math.inf`.

    >>> Expert(Domain.from_successors([[0, 1], [1, 0]], initial=0), math.inf, 0.9).horizon
    inf
    """

    domain: Domain
    horizon: int | float
    discount: float | Fraction = 1.0

    def __post_init__(self) -> None:
        require_domain(self.domain)
        object.__setattr__(self, "horizon", read_horizon(self.horizon))
        read_discount(self.discount)


def require_domain(domain: Any) -> Domain:
    if not isinstance(domain, Domain):
        raise InputError(
            f"expected a Domain, not {type(domain).__name__}: make one with irlid.load or a "
            "Domain.from_... method"
        )
    return domain


def read_horizon(horizon: Any) -> int | float:
    """A number of decisions as an int, or `math.inf`."""
    if isinstance(horizon, float) and horizon == math.inf:
        return math.inf
    if (
        isinstance(horizon, bool)
        or not hasattr(horizon, "__index__")
        or hasattr(horizon, "__len__")
    ):
        raise InputError(f"the horizon must be a whole number or math.inf, not {quote(horizon)}")
    if not 1 <= (decisions := operator.index(horizon)) <= MAX_HORIZON:
        raise InputError(f"the horizon counts decisions, from 1 to 2^60; it cannot be {decisions}")
    return decisions


def read_experts(experts: Any) -> Sequence[Expert]:
    if not (
        isinstance(experts, Sequence)
        and experts
        and all(isinstance(expert, Expert) for expert in experts)
    ):
        raise InputError("experts must be a list of one or more Expert(domain, horizon, discount)")
    return experts
