"""The equations of a class of few parameters, with the values solved for.

Averaging a state's equations with any weights gives W = c̄ + γ M W, where c is a pair's reward less
its log probability. So W is linear in θ (Hotz and Miller), and takes one policy evaluation.
"""

import math
from typing import NamedTuple

import numpy as np

from irlid.arrays import Floats, Positions
from irlid.budget import check
from irlid.caching import cached_property
from irlid.inference.discounts.pencil import misfit
from irlid.inference.recovery.observation import Equations
from irlid.linalg.chain import Chain, DivergentError
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import SlowConvergenceError
from irlid.linalg.stoppable import triangle
from irlid.problem.question import Question

MOST_ROUNDS, MOST_DECISIONS, LOUDEST, BLOCK = 6, 32, 250, 1 << 15
# A step of the discount that is so short leaves an error of less than a float's last digits.
SHORT_STEP = 1e-8


class Root(NamedTuple):
    discount: float
    theta: Floats


class Evaluation:
    """`columns` has the features, each in units of its largest, and last the right-hand side.

    `owner` is the unknown of each equation's own state. `tolerance` is as for a `Pencil`. Before
    a deadline the values of some unknowns take more visits; the other equations are *closed*.
    """

    def __init__(
        self, equations: Equations, question: Question, temperature: float, tolerance: Floats
    ) -> None:
        self.question, self.tolerance, self._equations = question, tolerance, equations
        rewards, pair = question.rewards, equations.pair
        self.columns = np.empty((len(pair), rewards.dimension + 1))
        features = rewards.matrix.toarray()
        unit = np.array([abs(column).max() for column in features.T]).clip(min=np.finfo(float).tiny)
        for column, feature, size in zip(self.columns.T, features.T, unit, strict=False):
            column[:] = feature[pair] / size
        self.columns[:, -1] = equations.logs - rewards.offset[pair] / temperature
        self.unit, self.temperature = unit, temperature
        self.owner, self.future = equations.present.indices, Csr.from_scipy(equations.future)
        self._policy = self.mean(np.exp(equations.logs))
        self._chain: Chain | None = None
        self._followed = math.nan  # the discount that the chain has
        self.is_closed, self._depth = np.ones(len(pair), bool), 0
        if question.settings[0].is_finite:
            heights = self._heights()[self.owner]
            self.is_closed = heights < math.inf
            self._depth = int(heights.max(where=self.is_closed, initial=0))
        self._weight = (self.is_closed * tolerance.min() / tolerance)[:, None]

    def mean(self, weights: Floats) -> Csr:
        """The matrix that averages the equations of each unknown with these weights."""
        n = self.future.width
        order = self.owner.argsort(stable=True).astype(np.int32)
        start = np.append(0, np.bincount(self.owner, minlength=n).cumsum())
        shares = weights / np.bincount(self.owner, weights, n)[self.owner]
        return Csr(start, order, shares[order], len(order))

    @cached_property
    def loudest(self) -> Positions:
        """The equations that a discount of 0 fits worst, in order. They tend to tell most."""
        values = self._policy.apply(self.columns, 0)
        mix = np.append(_least_squares(self._triangle(0.0, (self.columns, values))), -1)
        sizes = abs(self.columns @ mix - (values @ mix)[self.owner]) * self._weight[:, 0]
        worst = np.argpartition(-sizes, min(LOUDEST, len(sizes) - 1))[:LOUDEST]
        return np.asarray(worst[(-sizes[worst]).argsort()])

    def root_near(self, discount: float) -> Root | None:
        """A discount and a reward that meet the closed equations, by Gauss and Newton's method.

        None proves nothing.
        """
        try:
            for _ in range(MOST_ROUNDS):
                check(f"trying the discount {discount:.6g}")
                own = self.columns, (values := self._values(self.columns, discount))
                mix = np.append(_least_squares(self._triangle(discount, own)), -1)
                # To first order, a change of the discount acts as one more feature, P W.
                later = self.future.apply(values @ mix[:, None], 0)
                moved = self._values(later, discount)
                found = _least_squares(self._triangle(discount, (later, moved), own))
                step = min(max(float(found[0]), -discount), 1 - discount)
                if step == found[0]:
                    mix[:-1] = found[1:]
                discount += step
                if abs(step) < SHORT_STEP:
                    values = values @ mix[:, None] + step * moved
                    return self._checked(discount, mix, values)
        except (DivergentError, SlowConvergenceError):
            pass
        return None

    def _checked(self, discount: float, mix: Floats, values: Floats) -> Root | None:
        """From the equations themselves, so that no solver has to be trusted."""
        shaping = discount * self.future.apply(values, 0) - values[self.owner]
        residual = (self.columns @ mix + shaping[:, 0]) / self.tolerance
        if not misfit(residual[self.is_closed]) <= 1:
            return None
        return Root(discount, mix[:-1] / self.unit * self.temperature)

    def _triangle(self, discount: float, *parts: tuple[Floats, Floats]) -> Floats:
        """R of what the values leave of the rewards, for some pairs of those side by side."""
        triangles = []
        for top in range(0, len(self.owner), BLOCK):
            rows = np.arange(top, min(top + BLOCK, len(self.owner)))
            future, block = self.future.take(rows), slice(top, top + BLOCK)
            left = [
                rewards[block] + discount * future.apply(values, 0) - values[self.owner[block]]
                for rewards, values in parts
            ]
            triangles.append(triangle(np.hstack(left) * self._weight[block]))
        return triangle(np.concatenate(triangles))

    def _values(self, rewards: Floats, discount: float) -> Floats:
        """Those of each column, under the policy."""
        (setting,), equations = self.question.settings, self._equations
        means = self._policy.apply(rewards, 0)
        dynamics = setting.dynamics
        if setting.is_finite:
            values, moves = means, self._policy.times(self.future, 0)
            for _ in range(self._depth):
                check()
                values = moves.apply(values, 0)
                values *= discount
                values += means
            return values
        policy = np.zeros(dynamics.n_pairs)
        policy[equations.pair] = np.exp(equations.logs)
        self._chain = self._chain or Chain(dynamics, setting.seen[dynamics.pair_state])
        if self._followed != discount:
            self._chain.follow(policy, discount)
            self._followed = discount
        rhs = np.zeros((dynamics.n_states, means.shape[1]))
        rhs[equations.state] = means
        return self._chain.solve(rhs, overwrite=True)[equations.state]

    def _heights(self) -> Floats:
        """For each unknown, the decisions that follow it; infinite if that is not soon known."""
        heights = np.full(self.future.width, math.inf)
        has_rows = np.diff(self._policy.start) > 0
        for height in range(MOST_DECISIONS):
            check()
            is_open = heights == math.inf
            leads_on = self.future.apply(1.0 * is_open[:, None], 0)[:, 0]
            is_new = is_open & has_rows & (np.bincount(self.owner, leads_on, len(heights)) == 0)
            if not is_new.any():
                break
            heights[is_new] = height
        return heights


def _least_squares(triangular: Floats) -> Floats:
    """The weights with which the other columns best give the last.

    An invisible combination of features leaves only rounding, and gets no weight.
    """
    left, sizes, right = np.linalg.svd(triangular[:, :-1], full_matrices=False)
    kept = sizes > 1e-11 * max(sizes.max(initial=0), 1)
    return np.asarray((triangular[:, -1] @ left[:, kept] / sizes[kept]) @ right[kept])
