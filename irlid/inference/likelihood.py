"""What `information` and `fit` need of a model of behaviour. They know nothing else about it.

Everything here is over the model's pairs and at temperature 1. The callers apply the reward class
and the temperature.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

from irlid.arrays import Floats, Positions
from irlid.model.parts import Pairs
from irlid.problem.reward_space import RewardSpace

# "hessian" is minus the Hessian, and "information" the scoring matrix. "opg" sums the outer
# products of the decisions' scores, and "episodes" those of the episodes' scores. A weight
# multiplies its outer product once.
Kind: TypeAlias = Literal["hessian", "information", "opg", "episodes"]

NARROW = 32  # the most columns that `Curvature.matrix` is given


class Curvature(Protocol):
    """A symmetric pairs x pairs matrix C, which is never formed."""

    def matrix(self, columns: Floats) -> Floats:
        """Φᵀ C Φ, for a pairs x k array Φ with k at most `NARROW`."""

    def times(self, changes: Floats) -> Floats:
        """C times a pairs x k array."""


class Point(Protocol):
    """A likelihood at one reward. It stays valid when the likelihood is evaluated elsewhere."""

    @property
    def log_likelihood(self) -> float: ...

    def gradient(self) -> Floats:
        """The derivative by each pair's reward."""

    def curvature(self, kind: Kind) -> Curvature: ...


@runtime_checkable
class HasScores(Protocol):
    """A point that can speed up the fit of a wide class."""

    def random_scores(self) -> Floats:
        """A few columns over the pairs, each a sum of the decisions' scores with random signs."""


class Sample(NamedTuple):
    """A cheap likelihood whose maximum is near another's. It may be over only some `pairs`."""

    likelihood: "Likelihood"
    pairs: Positions | None = None


@runtime_checkable
class HasSamples(Protocol):
    """A likelihood that can speed up its fit."""

    def samples(self) -> Iterator[Sample]:
        """The most promising first."""

    def expect_hessian(self, columns: Floats) -> None:
        """The next point will be asked for its Hessian along these columns."""


class Likelihood(Protocol):
    """The likelihood of the choices in some demonstrations. The counts are weighted."""

    @property
    def model(self) -> "Model":
        """The model to audit. It has more starts than the given one if the data have."""

    @property
    def n_episodes(self) -> float: ...

    @property
    def n_decisions(self) -> float: ...

    @property
    def is_concave(self) -> bool:
        """Whether it is known to be, with a Hessian that is as cheap as the scoring matrix."""

    def at(self, reward: Floats) -> Point | None:
        """None if the reward makes a soft value infinite."""


class Model(Protocol):
    """Some experts, and the class of the reward that they share."""

    @property
    def experts(self) -> Any:
        """A tuple of them, or the `Routes`."""

    @property
    def rewards(self) -> RewardSpace: ...

    @property
    def pairs(self) -> Pairs: ...

    def likelihood(self, demonstrations: Any) -> Likelihood:
        """Checks the user's argument."""

    def information(self, reward: Floats, length: Any, starts: Any) -> Curvature:
        """That of one episode of each expert. Checks the user's `length` and `starts`."""

    def at_discount(self, discount: float) -> "Model":
        """The same with this discount for every expert."""
