"""How far a policy is from those of a reward class, as a function of the discount.

Wherever the policy is seen, λ log π = offset + Φθ + γ P W' - W. That is A(γ) x = b with A linear in
γ, and a discount fits when the least-squares residual is no more than b's rounding.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from irlid.arrays import Floats, Matrix
from irlid.budget import check
from irlid.inference.discounts.ridge import ridge
from irlid.inference.recovery.observation import Equations
from irlid.model.tolerance import Tolerance
from irlid.problem.question import Question

MOST_DENSE_COLUMNS = 32
MOST_DENSE_WORK = 500_000


class Solution(NamedTuple):
    """`residual` is in units of each equation's tolerance."""

    residual: Floats
    theta: Floats  # without the parameters that only one equation has
    values: Floats


def misfit(residual: Floats) -> float:
    """If it is that of least squares, no x meets every equation to within fewer tolerances.

    The residual r is orthogonal to the range of A, so errors e that make the system consistent
    have r·r = r·e ≤ |r|₁ max |e|. The second term keeps one gross error from hiding among many
    equations.
    """
    sizes = abs(residual)
    if not sizes.any():
        return 0.0
    return max(float((sizes**2).sum() / sizes.sum()), float(sizes.max()) / 4)


class Pencil:
    """Some equations of a policy. `tolerance` is the rounding of each one's log probability."""

    def __init__(
        self,
        equations: Equations,
        question: Question,
        temperature: float,
        tolerance: Floats,
        is_endless: bool,
    ) -> None:
        self._question, rewards = question, question.rewards
        features = csr_array(rewards.matrix[equations.pair])
        features.eliminate_zeros()
        # Each feature is measured by its largest value, so that no square leaves the floats' range.
        self._unit = np.full(features.shape[1], np.finfo(float).tiny)
        np.maximum.at(self._unit, features.indices, abs(features.data))
        features.data = features.data / self._unit[features.indices]
        self._wanted = equations.logs - rewards.offset[equations.pair] / temperature
        self._temperature, self._equations, self._features = temperature, equations, features

        # An equation that has a parameter to itself can always be met.
        self._is_private = np.bincount(features.indices, minlength=features.shape[1]) == 1
        rows = np.flatnonzero(abs(features) @ self._is_private == 0)
        self._rows, self.tolerance = rows, tolerance[rows]
        self.least_tolerance = float(tolerance.min(initial=1))
        self._weight = self.least_tolerance / self.tolerance
        self._rhs = self._weight * self._wanted[rows]
        self.size = float(np.linalg.norm(self._rhs))

        def weighted(matrix: Matrix) -> Matrix:
            return csr_array(diags_array(self._weight) @ matrix[rows])

        present, future = weighted(equations.present), weighted(equations.future)
        shared = weighted(features)
        self._is_shared = _lengths(shared) > 0
        shared = shared[:, self._is_shared]
        self._theta_scale = 1 / _lengths(shared)
        shared = csr_array(shared @ diags_array(self._theta_scale))
        lengths = _lengths(present + future)
        self._is_value = lengths > 0
        dense = np.empty((len(rows), 0))
        if is_endless and len(rows):
            # A constant in W adds (γ - 1) times itself to each equation. As a column of its own it
            # keeps the system well conditioned up to γ = 1.
            self._is_value[lengths.argmax()] = False
            dense = self._weight[:, None] / np.linalg.norm(self._weight)
        self._value_scale = 1 / lengths[self._is_value]
        scale = diags_array(self._value_scale)
        self._is_narrow = shared.shape[1] <= MOST_DENSE_COLUMNS
        self._dense = np.hstack([shared.toarray(), dense]) if self._is_narrow else dense
        sparse = shared[:, :0] if self._is_narrow else shared
        fixed = hstack([-present[:, self._is_value] @ scale, sparse], format="csr")
        moving = hstack([future[:, self._is_value] @ scale, csr_array(sparse.shape)], format="csr")
        is_small = fixed.shape[0] * fixed.shape[1] ** 2 <= MOST_DENSE_WORK
        self._fixed: Any = fixed.toarray() if is_small else fixed
        self._moving: Any = moving.toarray() if is_small else moving
        self._solved: dict[float, Solution] = {}

    def solve(self, discount: float) -> Solution:
        if discount not in self._solved:
            check(f"trying the discount {discount:.6g}")
            self._solved[discount] = self._solve(discount)
        return self._solved[discount]

    def _solve(self, discount: float) -> Solution:
        theta = np.zeros(len(self._is_shared))
        if not len(self._rhs):
            return Solution(self._rhs, theta, np.zeros(len(self._value_scale)))
        # What the columns that depend on γ leave of the right-hand side is fitted by what they
        # leave of the dense ones.
        matrix = self._fixed + discount * self._moving
        residuals, solutions = ridge(matrix, np.column_stack([self._dense, self._rhs]))
        mix = np.append(-ridge(residuals[:, :-1], residuals[:, -1:])[1], 1)
        unknowns, n_values = solutions @ mix, len(self._value_scale)
        shared = -mix[: len(self._theta_scale)] if self._is_narrow else unknowns[n_values:]
        theta[self._is_shared] = shared * self._theta_scale
        return Solution(residuals @ mix / self.least_tolerance, theta, unknowns[:n_values])

    def theta(self, discount: float) -> Floats:
        """The parameters of a reward that fits best; not for an endless policy."""
        theta, equations, values = (
            self.solve(discount).theta,
            self._equations,
            self._values(discount),
        )
        shaping = discount * (equations.future @ values) - equations.present @ values
        unmet = self._wanted - shaping - self._features @ theta
        private = csr_array(self._features @ diags_array(self._is_private * 1.0))
        squares = private.power(2).sum(axis=1)
        own = private.T @ (unmet / np.where(squares > 0, squares, math.inf))
        return np.asarray((theta + own) / self._unit * self._temperature)

    def may_fit_unrounded(self, discount: float) -> bool:
        """Whether the visible rounding of the probabilities and features may explain the misfit."""
        rewards, (setting,) = self._question.rewards, self._question.settings
        future, values = csr_array(self._equations.future[self._rows]), self._values(discount)
        # A row sums to 1 before and after rounding, so only the spread of its values counts.
        means, row = future @ values, future.tocoo().row
        spread = np.bincount(row, abs(values[future.indices] - means[row]), len(means))
        spread = spread + abs(means) * (future.sum(axis=1) < 1 - 1e-9)
        blur = discount * Tolerance().of_any_probability(setting.dynamics.probabilities) * spread
        if rewards.features is not None:
            sizes = abs(rewards.coefficients(self.theta(discount))) / self._temperature
            blur = blur + sizes @ Tolerance().of_features(rewards.features)
        allowed = blur / self.tolerance
        residual = np.linalg.norm(self.solve(discount).residual)
        return bool(allowed.max(initial=0) > 1 and residual <= np.linalg.norm(1 + allowed))

    def _values(self, discount: float) -> Floats:
        values = np.zeros(len(self._is_value))
        values[self._is_value] = self.solve(discount).values * self._value_scale
        return values


def _lengths(matrix: Matrix) -> Floats:
    return np.sqrt(np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]))
