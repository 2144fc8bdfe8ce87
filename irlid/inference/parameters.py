"""The parameters θ of a reward class, in the units in which they are estimated.

One unit of a parameter moves the reward by about one temperature. So the same thresholds serve
features of any scale.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from irlid.arguments import is_listing
from irlid.array_gate import as_array, has_labels, is_pandas
from irlid.arrays import Array, Floats, Matrix, Positions
from irlid.budget import check
from irlid.caching import cached_property
from irlid.errors import InputError, TimeLimitError, UndecidedError
from irlid.inference.likelihood import NARROW, Curvature, Model
from irlid.labels import Label, Labels, Objects, quote
from irlid.maxent.policy import read_temperature
from irlid.model.domain import Domain
from irlid.model.parts import Pairs
from irlid.model.per_pair import per_pair
from irlid.model.precision import read_precision
from irlid.model.selection import find_label
from irlid.problem.question import read_question
from irlid.problem.reward_space import FeatureRewards

if TYPE_CHECKING:
    from irlid.audits.report import Report

SAMPLE_ROWS = 255
BLOCK_ENTRIES = 1 << 22
LARGEST_REWARD = 1e100  # in temperatures


class Contrast(NamedTuple):
    """A weighted sum of coefficients or rewards, as the function `constant + weights · θ`."""

    constant: float
    weights: Floats


class Parameters:
    """`columns` is Φ, dense if it is narrow. The class's own parameters are `scale` times θ.

    `precision` is that of the audit.
    """

    def __init__(self, model: Model, temperature: Any, precision: Any = None) -> None:
        self.model, self.temperature = model, read_temperature(temperature)
        self.precision = read_precision(precision)
        self.rewards = rewards = model.rewards
        matrix = rewards.matrix
        self.dimension = matrix.shape[1]
        self.columns: Any = matrix.toarray() if self.dimension <= NARROW else matrix
        self.scale = np.full(self.dimension, self.temperature)
        self.largest = np.ones(self.dimension)  # the largest magnitude in each column
        if rewards.features is not None and self.dimension:
            units, largest = _units(self.columns)
            self.scale, self.largest = self.scale / units, largest / units
            if self.is_narrow:
                self.columns *= 1 / units
            else:
                self.columns = matrix.multiply(1 / units).tocsr()
        self.offset = at_temperature_1(rewards.offset, self.temperature)

    @cached_property
    def report(self) -> "Report":
        """The audit of the same experts and class."""
        from irlid.audits.ambiguity import Ambiguity
        from irlid.audits.report import report_on

        experts = self.model.experts
        question = read_question(experts, "state-action", None, self.precision)
        return report_on(experts, Ambiguity(replace(question, rewards=self.rewards)))

    @cached_property
    def decided_report(self) -> "Report | None":
        """`report`, or None if the verdict is withheld."""
        try:
            return self.report
        except TimeLimitError:
            raise
        except UndecidedError:
            return None

    @cached_property
    def n_actions(self) -> Positions:
        """For each pair, how many its state has."""
        return np.diff(self.model.pairs.start)[self.model.pairs.state_codes()]

    def on(self, pairs: Positions) -> "Parameters":
        """The same θ, with rewards for only some pairs."""
        part = copy(self)
        part.columns, part.offset = self.columns[pairs], self.offset[pairs]
        vars(part)["n_actions"] = self.n_actions[pairs]
        return part

    @property
    def is_narrow(self) -> bool:
        return isinstance(self.columns, np.ndarray)

    def reward(self, theta: Floats) -> Floats:
        """The reward at temperature 1."""
        if self.is_narrow:  # BLAS would wake its threads, which then spin against the sweeps'
            return np.asarray(self.offset + np.einsum("pk,k", self.columns, theta))
        return np.asarray(self.offset + self.columns @ theta)

    def adjoint(self, per_pair: Floats) -> Floats:
        if self.is_narrow and per_pair.ndim == 1:
            return np.asarray(np.einsum("pk,p", self.columns, per_pair))
        return np.asarray(self.columns.T @ per_pair)

    def coefficients(self, theta: Floats) -> Floats:
        return self.rewards.coefficients(self.scale * theta)

    @cached_property
    def directions(self) -> Matrix:
        """The derivative of the coefficients by θ."""
        directions = copy(self.rewards.directions)  # shallow, so it shares the pattern
        directions.data = directions.data * self.scale[directions.indices]
        return directions

    def matrix(self, curvature: Curvature) -> Floats:
        """Φᵀ C Φ."""
        if not self.dimension:
            return np.zeros((0, 0))
        if self.is_narrow:
            return curvature.matrix(self.columns)
        columns, matrix = self.columns.tocsc(), np.empty((self.dimension, self.dimension))
        width = max(16, BLOCK_ENTRIES // columns.shape[0] // 16 * 16)
        for first in range(0, self.dimension, width):
            check(f"forming a matrix, at row {first:,} of {self.dimension:,}" if first else None)
            block = columns[:, first : first + width].toarray(order="C")
            matrix[first : first + width] = self.adjoint(curvature.times(block)).T
        return (matrix + matrix.T) / 2

    def times(self, curvature: Curvature, vectors: Floats) -> Floats:
        """Φᵀ C Φ times a vector, or times each column of a matrix."""
        changes = self.columns @ vectors.reshape(self.dimension, -1)
        return self.adjoint(curvature.times(changes)).reshape(vectors.shape)

    def of_changes(self, changes: Floats) -> Floats:
        """For each column, the θ whose change of reward is nearest to it."""
        if self.rewards.features is None:
            return self.adjoint(changes) / self.adjoint(np.ones((len(changes), 1)))
        dense = self.columns if self.is_narrow else self.columns.toarray()
        return np.asarray(np.linalg.lstsq(dense, changes, rcond=1e-12)[0])

    def on_pairs(self, weights: Floats) -> Floats:
        """For a table of rewards, a contrast of θ as one of each parameter's first pair."""
        columns, per_pair = self.rewards.matrix.tocsc(), np.zeros(len(self.offset))
        per_pair[columns.indices[columns.indptr[:-1]]] = weights / self.temperature
        return per_pair

    @cached_property
    def names(self) -> Labels | Pairs:
        """What each coefficient belongs to: a feature, a non-terminal state or a pair."""
        rewards, pairs = self.rewards, self.model.pairs
        if isinstance(rewards, FeatureRewards):
            return Objects(list(rewards.names))
        if rewards.kind == "state":
            return pairs.states.take(np.flatnonzero(np.diff(pairs.start)))
        return pairs

    def index(self, name: Label) -> int:
        """The position of a coefficient, or -1."""
        names = self.names
        return names.find(name) if isinstance(names, Pairs) else find_label(names, name)

    def by_name(self, values: Any, what: str, fill: float) -> Floats | None:
        """A number for each coefficient, from a list or by name; None if it is neither."""
        if is_pandas(values) and values.ndim == 1 and has_labels(values.index):
            values = dict(values.items())
        if isinstance(values, Mapping):
            places = [self.index(name) for name in values]
            if not places or min(places) < 0:
                return None
            numbers = np.full(len(self.names), fill)
            numbers[places] = read_floats(list(values.values()), what, (len(places),))
            return numbers
        if isinstance(values, str) or np.shape(as_array(values, what)) != (len(self.names),):
            return None
        return read_floats(values, what, (len(self.names),))

    def contrast(self, contrast: Any) -> Contrast:
        """From a coefficient's name, a weight for each coefficient, or else one for each pair."""
        what = "the contrast"
        is_name = isinstance(contrast, str) or not is_listing(contrast)
        if is_name or (isinstance(contrast, tuple) and self.index(contrast) >= 0):
            if self.index(contrast) < 0:
                raise InputError(f"{what} names {quote(contrast)}, which is not in {self.names}")
            contrast = {contrast: 1}
        by_name = weights = self.by_name(contrast, what, 0.0)
        if weights is None:
            self._refuse_misfit(contrast)
            weights = per_pair_floats(contrast, self.model.pairs, what, fill=0)
        if not np.abs(weights).max() < LARGEST_REWARD:
            raise InputError(f"the weights of a contrast must be below {LARGEST_REWARD:g}")
        if by_name is None:
            slopes = self.temperature * self.adjoint(weights)
            return Contrast(float(weights @ self.rewards.offset), slopes)
        known = self.coefficients(np.zeros(self.dimension))
        return Contrast(float(weights @ known), self.directions.T @ weights)

    def _refuse_misfit(self, contrast: Any) -> None:
        """Explain in terms of the coefficients what is no contrast of pairs either."""
        pairs, names = self.model.pairs, self.names
        if isinstance(contrast, Mapping):
            for name, weight in contrast.items():
                if self.index(name) < 0 and name not in pairs and not isinstance(weight, Mapping):
                    raise InputError(f"the contrast names {quote(name)}, which is not in {names}")
        elif names is not pairs and np.ndim(contrast) == 1 and len(contrast) != len(pairs):
            raise InputError(
                f"the contrast has {len(contrast):,} weights, but needs one for each of the "
                f"{len(names):,} coefficients or of the {len(pairs):,} pairs"
            )


def at_temperature_1(reward: Floats, temperature: float) -> Floats:
    if np.abs(reward).max() > LARGEST_REWARD * temperature:
        raise InputError(f"the reward exceeds the temperature over {LARGEST_REWARD:g} times")
    return reward / temperature


def read_reward(reward: Any, domain: Domain, pairs: Pairs) -> Floats:
    """A finite number for each pair, from a user's numbers or the name of a domain's column."""
    if isinstance(reward, str):
        reward = domain.columns[reward]
    return per_pair_floats(reward, pairs, "the reward")


def read_floats(values: Any, what: str, shape: tuple[int, ...]) -> Floats:
    array = as_array(values, what)
    try:
        if array.dtype.kind in "biufO" and array.shape == shape:
            return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{what} must hold real numbers, not {quote(values)}")


def per_pair_floats(values: Any, pairs: Pairs, what: str, fill: float | None = None) -> Floats:
    """A finite number for each pair."""
    numbers = read_floats(per_pair(values, pairs, what, fill=fill).values, what, (len(pairs),))
    if not (is_finite := np.isfinite(numbers)).all():
        pair = int(is_finite.argmin())
        raise InputError(f"{what} must be finite, but is {numbers[pair]} at {quote(pairs[pair])}")
    return numbers


def _units(columns: Any) -> tuple[Floats, Floats]:
    """For each feature, a power of two near its usual spread, and its largest magnitude.

    The spread is the median of the non-zero distances from the median, so neither a large common
    part nor a few outliers decide it.
    """
    is_dense = isinstance(columns, np.ndarray)
    largest: Array = abs(columns).max(axis=0)
    largest = largest if is_dense else largest.toarray().ravel()  # type: ignore[attr-defined]
    spread, height = largest, columns.shape[0]
    if SAMPLE_ROWS * columns.shape[1] <= BLOCK_ENTRIES:
        # A prime stride does not fall in step with the actions.
        sample = columns[np.arange(min(height, SAMPLE_ROWS)) * 1_000_003 % height]
        sample = np.sort(sample if is_dense else sample.toarray(), axis=0)
        centre = sample[len(sample) // 2]
        distances = np.abs(sample - centre)
        distances[distances <= 1e-12 * np.abs(centre)] = 0
        distances.sort(axis=0)
        middle = len(sample) - 1 - np.count_nonzero(distances, axis=0) // 2
        spread = distances[middle, np.arange(len(centre))]
        spread = np.where(spread > 1e-50 * largest, spread, largest)
    return np.ldexp(1.0, np.frexp(spread)[1].clip(-1000, 1000) - 1), largest
