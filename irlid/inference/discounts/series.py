"""Some equations as polynomials in the discount, where the chain soon ends or forgets its start.

The values are Σ γᵗ Mᵗ c̄, and a constant in them changes no advantage. On acyclic and random graphs
the terms soon vanish or become constant, so one pass serves every discount.
"""

from typing import Self

import numpy as np

from irlid.arrays import Floats
from irlid.budget import check
from irlid.inference.discounts.evaluation import Evaluation
from irlid.inference.discounts.pencil import Solution
from irlid.inference.discounts.ridge import ridge
from irlid.model.tolerance import Tolerance

RANDOM_ROWS, MOST_TERMS, STRIDE = 250, 1000, 8
NEGLIGIBLE = 1e-13


class Series:
    """Serves a `Search` as a `Pencil` does. `terms` is powers x rows x columns.

    An error in the equations reaches a row once directly, and at most twice through each term.
    """

    def __init__(
        self, evaluation: Evaluation, terms: Floats, tolerance: Floats, spread: Floats
    ) -> None:
        self._evaluation, self._terms, self._spread = evaluation, terms, spread
        self.tolerance, self.least_tolerance = tolerance, float(tolerance.min())
        self.size = float(np.linalg.norm(abs(terms[:, :, -1]).sum(axis=0)))
        self._solved: dict[float, Solution] = {}

    @classmethod
    def of(cls, evaluation: Evaluation, tolerance: Floats, is_endless: bool) -> Self | None:
        """None if the terms last too long."""
        closed = np.flatnonzero(evaluation.is_closed)
        if not len(closed):
            return None
        rng = np.random.default_rng(0)
        rows = np.union1d(evaluation.loudest, rng.choice(closed, RANDOM_ROWS))
        rows = rows[evaluation.is_closed[rows]]
        # Where the digits allow it the weights are equal, which mixes faster than a sharp policy.
        mean = evaluation.mean(1 / evaluation.tolerance)
        moves, future = mean.times(evaluation.future, 0), evaluation.future.take(rows)
        owner, columns = evaluation.owner[rows], evaluation.columns
        # The random column stands for the errors, which must be forgotten too.
        values = np.column_stack([mean.apply(columns, 0), rng.uniform(-1, 1, mean.height)])
        terms, sizes = [columns[rows] - values[owner, :-1]], np.maximum(_largest(values), 1)
        spread = np.zeros(len(sizes))
        for count in range(MOST_TERMS):
            if not count % STRIDE:
                check(f"expanding the values in the discount, at the power {count}")
                if is_endless:
                    values -= values[0].copy()
                spread += 2 * STRIDE * (largest := _largest(values))
                if (largest <= NEGLIGIBLE * sizes).all():
                    shared = mean.apply(tolerance[:, None], 0).max()
                    allowed = tolerance[rows] + 2 * len(terms) * shared
                    return cls(evaluation, np.array(terms), allowed, spread[:-1])
            later, values = future.apply(values, 0), moves.apply(values, 0)
            terms.append((later - values[owner])[:, :-1])
        return None

    def solve(self, discount: float) -> Solution:
        if discount not in self._solved:
            check(f"trying the discount {discount:.6g}")
            columns = np.tensordot(discount ** np.arange(len(self._terms)), self._terms, 1)
            columns *= (self.least_tolerance / self.tolerance)[:, None]
            residual, theta = ridge(columns[:, :-1], columns[:, -1:])
            found = residual[:, 0] / self.least_tolerance, theta[:, 0], np.empty(0)
            self._solved[discount] = Solution(*found)
        return self._solved[discount]

    def may_fit_unrounded(self, discount: float) -> bool:
        """As a `Pencil`'s, but with the worst rounding in every equation."""
        evaluation, solution = self._evaluation, self.solve(discount)
        rewards, (setting,) = evaluation.question.rewards, evaluation.question.settings
        rounding = Tolerance().of_any_probability(setting.dynamics.probabilities)
        longest = np.diff(evaluation.future.start).max()
        blur = rounding * longest * (self._spread @ np.append(abs(solution.theta), 1))
        if rewards.features is not None:
            temperature = evaluation.temperature
            sizes = abs(rewards.coefficients(solution.theta / evaluation.unit * temperature))
            blur += sizes / temperature @ Tolerance().of_features(rewards.features)
        allowed = 1 + 2 * len(self._terms) * blur / self.tolerance
        return bool(np.linalg.norm(solution.residual) <= np.linalg.norm(allowed))


def _largest(values: Floats) -> Floats:
    return np.array([abs(column).max() for column in values.T])
