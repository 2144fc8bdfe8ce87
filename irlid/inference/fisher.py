"""`information`: how much one episode tells about the reward, before any is collected."""

import math
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from irlid import tuning
from irlid.arguments import whole_number
from irlid.arrays import Floats, Matrix
from irlid.caching import cached_property
from irlid.errors import InputError, UndecidedError
from irlid.inference.invisible import (
    Invisible,
    harmless_directions,
    invisible_directions,
    orthonormal,
)
from irlid.inference.models import read_model
from irlid.inference.parameters import Parameters, at_temperature_1, read_floats, read_reward
from irlid.inference.rayleigh import Quotients
from irlid.inference.spectrum import Spectrum
from irlid.inference.truncated_newton import conjugate_gradients
from irlid.labels import quote
from irlid.linalg.stoppable import svd

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

    from irlid.audits.report import Report

# An invisible feature's own rounding, squared, stays below this.
LEAST_INFORMATION = 1e-22


class Weakest(NamedTuple):
    """Ascending eigenvalues, and their unit directions as columns over the coefficients."""

    values: Floats
    directions: Floats


def information(
    experts: Any,
    at: Any = None,
    *,
    reward: Any = "state-action",
    known: Any = None,
    length: int | None = None,
    starts: Any = None,
    temperature: float = 1.0,
    precision: float | None = None,
) -> "Information":
    """The Fisher information that one episode of each expert carries about the reward.

    Args:
        at: the true reward of each pair, or the name of a column; 0 by default.
        reward, known, precision: as in `audit`.
        length: how many decisions of an episode are recorded; by default all.
        starts: a weight for each state, or some states. By default the source's own distribution,
            else uniform on the initial states.

    >>> from irlid import Domain, Expert
    >>> coin = Domain.from_successors([[0, 0]], initial=0)
    >>> found = information(Expert(coin, 25))
    >>> round(found.standard_error([1, -1], episodes=100), 6), round(found.episodes_needed(0.1), 6)
    (0.04, 8.0)
    """
    model = read_model(experts, reward, known)
    if at is not None:
        domain = experts.domain if hasattr(experts, "domain") else experts[0].domain
        at = read_reward(at, domain, model.pairs)
    return Information(Parameters(model, temperature, precision), at, length, starts)


class Information:
    """The information of one episode of each expert. `irlid.information` makes it.

    A *contrast* is a coefficient's name, a dict or a list of weights for the coefficients, or
    weights for the pairs. The coefficients are the features', or else the rewards of the states
    or of the pairs.
    """

    def __init__(self, parameters: Parameters, at: Floats | None, length: Any, starts: Any) -> None:
        self._parameters, model = parameters, parameters.model
        at = np.zeros(len(model.pairs)) if at is None else at
        reward = at_temperature_1(at, parameters.temperature)
        self._curvature = model.information(reward, length, starts)
        self._is_partial = length is not None or starts is not None

    def __repr__(self) -> str:
        return f"<Information: {self._parameters.dimension:,} parameters>"

    @property
    def names(self) -> Any:
        """What each coefficient belongs to: a feature, a non-terminal state or a pair."""
        return self._parameters.names

    @property
    def report(self) -> "Report":
        """The audit of the same experts and class."""
        return self._parameters.report

    def matrix(self) -> Floats:
        """The matrix over the coefficients that are not known."""
        if not self._is_dense:
            raise UndecidedError(f"{self._too_many()}; use .operator")
        return np.asarray(self._matrix / self._parameters.scale / self._parameters.scale[:, None])

    @property
    def operator(self) -> "LinearOperator[np.float64]":
        """The same as a SciPy operator, at any size. A product takes two sweeps or solves."""
        from scipy.sparse.linalg import LinearOperator

        parameters = self._parameters

        def times(vectors: Any) -> Floats:
            scale = parameters.scale.reshape(-1, *[1] * (vectors.ndim - 1))
            return np.asarray(parameters.times(self._curvature, vectors / scale) / scale)

        shape = parameters.dimension, parameters.dimension
        return LinearOperator(shape, times, times, times, np.float64, times)

    def standard_error(self, contrast: Any, episodes: float) -> float:
        """That of the best estimate from so many episodes; inf if they cannot tell the contrast.

        Raises `UndecidedError`, with a lower bound, if it is too large for floats to resolve.
        """
        episodes = read_positive(episodes, "episodes")
        return math.sqrt(self._variance(contrast) / episodes)

    def episodes_needed(self, error: float, contrast: Any = None) -> float:
        """The episodes after which the contrast has this standard error; inf if it never has.

        With no contrast, the worst one of unit length, beside an invisible constant. Raises
        `UndecidedError` where floats or the size hide the answer: see `episodes_at_least`.
        """
        error = read_positive(error, "error")
        if contrast is not None:
            return self._variance(contrast) / error / error
        if not self.report.identifiable:
            return math.inf
        if self._is_dense and self._is_resolved:
            return float(self._deviations[0].max(initial=0) / error) ** 2
        bound = self._quotients.bound(self._suspects(self._is_dense))
        if self._is_partial and bound.is_zero:
            return math.inf
        cause = "rounding hides the least information" if self._is_dense else self._too_many()
        raise UndecidedError(
            f"at least {1 / bound.value / error / error:.2g} episodes are needed, but {cause}"
        )

    def episodes_at_least(self, error: float) -> float:
        """A lower bound on `episodes_needed(error)`, which is that number wherever it is known."""
        return self.bound(read_positive(error, "error"), True)[0]

    def bound(self, error: float, with_matrix: bool) -> tuple[float, bool]:
        """`episodes_at_least`, and whether it is exact. Without the matrix it only probes."""
        with_matrix = with_matrix and self._is_dense
        if self._parameters.decided_report is not None:
            if not self.report.identifiable:
                return math.inf, True
            if with_matrix and self._is_resolved:
                return self.episodes_needed(error), True
        return 1 / self._quotients.bound(self._suspects(with_matrix)).value / error / error, False

    def weakest(self, k: int = 1) -> Weakest:
        """The k directions that episodes tell least about, beside an invisible constant.

        Invisible ones have the value 0. A value that rounding hides is replaced by an upper bound.
        """
        if not self._is_dense:
            raise UndecidedError(f"{self._too_many()}; episodes_at_least gives a bound")
        quotients = self._quotients
        most = self._parameters.dimension - quotients.harmless.shape[1]
        if (count := whole_number(k)) is None or not 1 <= count <= most:
            raise InputError(f"k must be a whole number from 1 to {most:,}, not {quote(k)}")
        invisible = quotients.span(self._invisible, self.report.ambiguity)
        parts = [Weakest(np.zeros(invisible.shape[1]), invisible)]
        n_hidden = self._spectrum.n_flat - self._invisible.shape[1]
        if n_hidden > 0 and count > invisible.shape[1]:
            beside = Quotients(self._parameters, self._curvature, self._invisible)
            parts.append(Weakest(*beside.least(self._spectrum.flat, n_hidden)))
        if count > sum(len(part.values) for part in parts):
            deviations, directions = self._deviations
            parts.append(Weakest(deviations**-2.0, directions))
        values, vectors = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
        order = values.argsort(kind="stable")[:count]
        values, vectors = values[order], vectors[:, order]
        signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
        return Weakest(values, vectors * signs)

    @property
    def _is_dense(self) -> bool:
        return self._parameters.dimension <= tuning.current().most_dense_parameters

    def _too_many(self) -> str:
        return f"{self._parameters.dimension:,} parameters are too many to form their matrix"

    @cached_property
    def _matrix(self) -> Floats:
        return self._parameters.matrix(self._curvature)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self._matrix, LEAST_INFORMATION)

    @cached_property
    def _invisible(self) -> Floats:
        return invisible_directions(self._parameters, self.report)

    @cached_property
    def _blurred(self) -> Invisible:
        return Invisible.under(self._invisible, self._parameters, self._curvature, self._matrix)

    @property
    def _is_resolved(self) -> bool:
        """Whether the flat directions are the invisible ones and no more."""
        return bool(self._spectrum.n_flat <= self._invisible.shape[1])

    @cached_property
    def _quotients(self) -> Quotients:
        # Leaving out a constant that may be visible can only weaken a bound.
        report, rewards = self._parameters.decided_report, self._parameters.rewards
        is_free = rewards.known is None if report is None else report.constant_is_free
        harmless = harmless_directions(self._parameters, is_free)
        return Quotients(self._parameters, self._curvature, harmless)

    @cached_property
    def _deviations(self) -> tuple[Floats, Floats]:
        """The principal standard deviations of the coefficients, and their directions.

        They come from the inverse, whose largest values are accurate however graded the matrix.
        """
        spectrum, directions = self._spectrum, self._parameters.directions
        n_flat = max(spectrum.n_flat, self._invisible.shape[1])
        flat = spectrum.flat if spectrum.n_flat > self._invisible.shape[1] else self._invisible
        root = directions @ (spectrum.vectors[:, n_flat:] / np.sqrt(spectrum.values[n_flat:]))
        beside = orthonormal(directions @ flat)
        if not root.size:
            return np.zeros(0), root
        left, sizes, _ = svd(root - beside @ (beside.T @ root))
        return sizes, left

    def _suspects(self, with_matrix: bool) -> Matrix:
        """Directions of θ that are likely to hold the least information."""
        from scipy.sparse import csr_array

        probed = self._quotients.probe()
        if not with_matrix:
            return probed
        count = max(self._spectrum.n_flat, self._quotients.harmless.shape[1] + 1)
        return csr_array(np.hstack([probed.toarray(), self._spectrum.vectors[:, :count][:, :16]]))

    def _variance(self, contrast: Any) -> float:
        """For one episode."""
        weights = self._parameters.contrast(contrast).weights
        if not weights.any():
            return 0.0
        if self._is_invisible(weights):
            return math.inf
        if self._is_dense:
            spectrum = self._spectrum
            loadings = weights @ spectrum.vectors
            if self._is_resolved or not spectrum.leaves_free(loadings):
                return float(np.square(weights @ spectrum.root).sum())
            suspect = spectrum.flat @ loadings[spectrum.is_flat]
        else:
            times = partial(self._parameters.times, self._curvature)
            found = conjugate_gradients(times, weights, self._quotients.diagonal, 1e-7)
            if found.is_accurate:
                return 2 * found.gain
            suspect = found.vector
        # By Cauchy and Schwarz, the variance of c is at least (c·v)² / (vᵀ I v) for every v.
        bound = self._quotients.along(suspect)
        if self._is_partial and bound.is_zero:
            return math.inf
        raise UndecidedError(
            "the standard error from one episode is at least "
            f"{abs(weights @ suspect) / math.sqrt(bound.value):.2g}, too large to compute in floats"
        )

    def _is_invisible(self, weights: Floats) -> bool:
        parameters = self._parameters
        if self._is_dense:
            return bool(self._blurred.frees(weights[None])[0])
        if self.report.identifiable or parameters.rewards.features is not None:
            return bool(Invisible.sharp(self._invisible).frees(weights[None])[0])
        return not self.report.identifies(parameters.on_pairs(weights))


def read_positive(number: Any, what: str) -> float:
    is_number = isinstance(number, Real) and not isinstance(number, bool | np.timedelta64)
    if not (is_number and 1e-100 < read_floats(number, what, ()) < 1e100):
        raise InputError(f"{what} must be a positive number, not {quote(number)}")
    return float(number)
