"""Upper bounds on the least eigenvalue of the information, from Rayleigh quotients.

Any direction gives a true bound. The work here only goes into finding directions that give a good
one. Lengths are those of the coefficients, less their part along some harmless directions.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from irlid.arrays import Floats, Matrix, Positions
from irlid.budget import check
from irlid.caching import cached_property
from irlid.inference.experts import ExpertModel
from irlid.inference.invisible import orthonormal
from irlid.inference.likelihood import NARROW, Curvature
from irlid.inference.occupancy import ExpectedInformation
from irlid.inference.parameters import BLOCK_ENTRIES, Parameters
from irlid.linalg.stoppable import eigh, svd, triangle

N_PROBES = 4
# The allowance for rounding in J times a change, relative to J times a random one of that size.
ROUNDING = 1e-13


class Bound(NamedTuple):
    """`value` allows for rounding. If `is_zero`, rounding could be all of it."""

    value: float
    is_zero: bool


class Quotients:
    """`harmless` holds directions of θ, as columns."""

    def __init__(self, parameters: Parameters, curvature: Curvature, harmless: Floats) -> None:
        self._parameters, self._curvature, self.harmless = parameters, curvature, harmless
        self._beside = orthonormal(parameters.directions @ harmless)

    def bound(self, suspects: Matrix) -> Bound:
        """The least quotient in the span of these directions of θ."""
        mix = self._mix(suspects, NARROW)
        if not mix.shape[1]:
            return Bound(math.inf, False)
        changes = self._parameters.columns @ suspects
        # The second pass looks again at the values that the largest one's rounding hid.
        for kept in (N_PROBES, 1):
            mix = mix @ eigh(self._curvature.matrix(np.asarray(changes @ mix)))[1][:, :kept]
        found = self.along(suspects @ mix[:, 0])
        return found._replace(value=min(found.value, self._by_deadline()))

    def along(self, direction: Floats) -> Bound:
        """vᵀ I v for a direction v of θ."""
        change = self._parameters.columns @ direction[:, None]
        size = math.sqrt(max(self._curvature.matrix(change)[0, 0], 0))
        rounding = ROUNDING * math.sqrt(self._probed[1]) * float(np.abs(change).max())
        return Bound(max((size + rounding) ** 2, 1e-300), size <= 100 * rounding)

    def least(self, suspects: Floats, count: int) -> tuple[Floats, Floats]:
        """Bounds along `count` orthonormal directions of the coefficients, and those."""
        basis, directions = self._basis(suspects, count)
        values = np.empty(basis.shape[1])
        for first in range(0, len(values), NARROW):
            block = slice(first, first + NARROW)
            sizes, rotation = eigh(self._gram(basis[:, block]))
            changes = np.abs(self._parameters.columns @ (basis[:, block] @ rotation)).max(axis=0)
            rounding = ROUNDING * math.sqrt(self._probed[1]) * changes
            values[block] = (np.sqrt(sizes.clip(min=0) + 1e-15 * sizes[-1]) + rounding) ** 2
            directions[:, block] = directions[:, block] @ rotation
        return values, directions

    def span(self, suspects: Floats, count: int) -> Floats:
        """So many orthonormal directions of the coefficients, in the span of these of θ."""
        return self._basis(suspects, count)[1]

    @cached_property
    def diagonal(self) -> Floats:
        """A rough, positive diagonal of the information."""
        sizes = self._probed[0]
        return np.asarray(np.maximum(sizes, 1e-12 * sizes.max()) + 1e-300)

    def probe(self) -> Matrix:
        """Single parameters, and shapings by single states, that carry little information.

        A row of the information is small if its product with random vectors is. Shaping shows only
        near the deadline, so it is what episodes that end early hide.
        """
        from scipy.sparse import csr_array, hstack

        least = _least(self._probed[0])
        shape = self._parameters.dimension, len(least)
        units: Matrix = csr_array((np.ones(len(least)), (least, np.arange(len(least)))), shape)
        check()
        if (shaping := self._shaping) is None:
            return units
        check()
        least = _least(self._row_sizes(shaping)[0])
        return csr_array(hstack([units, shaping[:, least]]))

    @cached_property
    def _probed(self) -> tuple[Floats, float]:
        return self._row_sizes(None)

    def _row_sizes(self, basis: Any) -> tuple[Floats, float]:
        """Estimates of the length of each row of Bᵀ I B, and of its trace."""
        height = self._parameters.dimension if basis is None else basis.shape[1]
        rng, sizes, trace = np.random.default_rng(0), np.zeros(height), 0.0
        width = N_PROBES if N_PROBES * height <= BLOCK_ENTRIES // 4 else 1
        for _ in range(N_PROBES // width):
            signs = rng.uniform(-1, 1, (height, width))
            image = self._parameters.times(
                self._curvature, signs if basis is None else basis @ signs
            )
            image = image if basis is None else basis.T @ image
            sizes += np.abs(image).sum(axis=1) / N_PROBES
            trace = max(trace, float(np.abs((signs * image).sum(axis=0)).max(initial=0)))
        return sizes, trace

    @cached_property
    def _shaping(self) -> Any:
        """The change of reward that each state's potential makes, if the class holds them all."""
        model = self._parameters.model
        if not (isinstance(model, ExpertModel) and model.rewards.is_unrestricted):
            return None
        from scipy.sparse import csr_array

        setting = model.settings[0]
        if setting.positions is not None:
            return None
        dynamics, rows = setting.dynamics, np.arange(setting.dynamics.n_pairs + 1, dtype=np.int32)
        future = setting.discount.value * dynamics.matrix()
        own = csr_array((np.ones(dynamics.n_pairs), dynamics.pair_state, rows), future.shape)
        shaping = own - future
        return (
            shaping[:, np.flatnonzero(~dynamics.terminal)] if dynamics.terminal.any() else shaping
        )

    def _by_deadline(self) -> float:
        """A bound that rounding does not limit, from the shaping by a single state x.

        That shaping is worth as much as a prize of 1 for being in x at the deadline. Its advantages
        are the steps of a martingale, so their expected squares sum to at most the chance of that.
        """
        curvature, shaping = self._curvature, self._shaping
        if shaping is None or not isinstance(curvature, ExpectedInformation):
            return math.inf
        setting, derivative, visits = curvature.weighted
        if setting.positions is not None or len(visits) != setting.horizon:
            return math.inf
        dynamics = setting.dynamics
        chances = (visits[-1][dynamics.pair_state] * derivative.policy[-1]) @ dynamics.matrix()
        squares = (shaping * shaping).sum(axis=0)
        beside = squares - np.square(shaping.T @ self._beside).sum(axis=1)
        is_clear = beside > 1e-6 * squares + 1e-12
        # The floor stands for whatever underflowed on the way.
        quotients = (chances[~dynamics.terminal][is_clear] + 1e-280) / beside[is_clear]
        return float(quotients.min(initial=math.inf)) / self._parameters.temperature**2

    def _gram(self, basis: Floats) -> Floats:
        return self._curvature.matrix(np.asarray(self._parameters.columns @ basis))

    def _basis(self, suspects: Floats, most: int) -> tuple[Floats, Floats]:
        """Combinations of the suspects whose coefficients are orthonormal, and those."""
        basis = suspects @ self._mix(suspects, most)
        moved = self._parameters.directions @ basis
        return basis, moved - self._beside @ (self._beside.T @ moved)

    def _mix(self, suspects: "Floats | Matrix", most: int) -> Floats:
        """The weights of such combinations, as columns."""
        moved, beside = self._parameters.directions @ suspects, self._beside
        if not moved.shape[1]:
            return np.zeros((0, 0))
        lengths = np.sqrt((moved * moved).sum(axis=0))
        weights = np.divide(1, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
        along = (moved.T @ beside).T * weights
        if not isinstance(moved, np.ndarray):
            # The rows in which the suspects are 0 can be replaced by their triangle.
            is_moved = np.diff(moved.indptr) > 0
            rest = triangle(beside[~is_moved]) if beside[~is_moved].size else beside[:0]
            beside = np.vstack([beside[is_moved], rest])
            moved = np.pad(moved[is_moved].toarray(), ((0, len(rest)), (0, 0)))
        if not moved.size:
            return np.zeros((len(weights), 0))
        _, sizes, right = svd(moved * weights - beside @ along)
        count = min(most, int(np.count_nonzero(sizes > 1e-8)))
        return np.asarray(weights[:, None] * right[:count].T / sizes[:count])


def _least(sizes: Floats) -> Positions:
    """The places of the few least, in order."""
    few = 2 * N_PROBES
    return sizes.argpartition(range(few))[:few] if len(sizes) > few else sizes.argsort()
