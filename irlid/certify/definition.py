"""Equation (1) for one expert: a change δ is invisible if there are values W such that

    δ(x, a) + γ Σ_y P(y | x, a) W_{t+1}(y) = W_t(x)

for each action a of each state x that can be occupied at a time t before the horizon. W is 0 at the
horizon and in terminal states. At an infinite horizon it does not depend on t.
"""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from irlid.arrays import Floats, Mask, Matrix, Positions
from irlid.budget import check
from irlid.errors import UndecidedError
from irlid.model.dynamics import Dynamics
from irlid.model.numbers import Discount
from irlid.model.tolerance import Tolerance

MOST_WORK = 2e10  # decisions x (edges + the overhead of a step)
REPEATING = 1e-14  # of the largest value; less than any slack for the arithmetic


class HasSetting(Protocol):
    """`positions` places the expert's pairs among those of all experts; None if they are all."""

    @property
    def dynamics(self) -> Dynamics: ...

    @property
    def horizon(self) -> int | float: ...

    @property
    def discount(self) -> Discount: ...

    @property
    def positions(self) -> Positions | None: ...


class Definition:
    """The parts of the equations. `everywhere` puts them at all reachable states at all times."""

    def __init__(self, setting: HasSetting, tolerance: Tolerance, everywhere: bool = False) -> None:
        self.dynamics = dynamics = setting.dynamics
        self.horizon, self.discount, self.everywhere = setting.horizon, setting.discount, everywhere
        positions = setting.positions
        self.positions = np.arange(dynamics.n_pairs) if positions is None else positions
        self.transitions = dynamics.matrix()
        self._error = tolerance.of_probabilities(dynamics.probabilities)
        self._discount_error = tolerance.of_discount(self.discount)
        self.times = 1 if self.horizon == math.inf else int(self.horizon)
        if self.times * (self.transitions.nnz + 10_000) > MOST_WORK:
            raise UndecidedError(f"a horizon of {self.horizon:,} is too long to check step by step")

    def layers(self) -> Iterator[tuple[int, Mask]]:
        """Each time, last to first, with the states in which a decision can then be made."""
        dynamics = self.dynamics
        if self.horizon == math.inf or self.everywhere:
            packed = [np.packbits(dynamics.distance >= 0)] * self.times
        else:
            entering, packed = self.transitions.T.astype(bool), []
            layer = np.isin(np.arange(dynamics.n_states), dynamics.initial)
            while len(packed) < self.times:
                check()
                packed.append(np.packbits(layer))
                following = np.asarray(entering @ layer[dynamics.pair_state])
                if np.array_equal(following, layer):
                    packed += packed[-1:] * (self.times - len(packed))
                layer = following
        for time in reversed(range(self.times)):
            check(f"checking decision {time + 1:,} of {self.times:,}")
            occupied = np.unpackbits(packed[time], count=dynamics.n_states).view(bool)
            yield time, occupied & ~dynamics.terminal

    def future(self, values: Floats) -> tuple[Floats, Floats]:
        """γ P W for each pair, and how far the rounding of γ and P could move it."""
        expected, matrix = np.asarray(self.transitions @ values), self.transitions
        error = self._discount_error * abs(expected)
        if self._error is not None:
            # A row still sums to 1, so only the differences from its mean count.
            gaps = abs(values[matrix.indices] - np.repeat(expected, np.diff(matrix.indptr)))
            error += self.discount.value * np.add.reduceat(gaps * self._error, matrix.indptr[:-1])
        return self.discount.value * expected, error

    def steps(
        self, change: Floats, values: Floats | None, of_features: float, may_stop: bool = False
    ) -> Iterator[tuple[Mask, Floats, Floats, Floats]]:
        """For each time, last to first: the pairs that have an equation, W_t, and for all pairs
        the residual and what rounding could explain of it.

        `values` has a row for each time. A finite horizon may do without, and then each W_t(x) is
        put in the middle of the range that all actions of x allow. Once those values repeat, so do
        the residuals, and if it `may_stop` that step stands for all earlier ones.
        """
        dynamics, own = self.dynamics, change[self.positions]
        live = ~dynamics.terminal
        first, now = dynamics.pair_start[:-1][live], np.zeros(dynamics.n_states)
        for time, occupied in self.layers():
            if values is not None and self.horizon == math.inf:
                now = values[0] * live
            later, (future, error) = now, self.future(now)
            of_action, error = own + future, error + of_features
            if values is None:
                low = np.maximum.reduceat(of_action - error, first)
                now = np.zeros(len(now))
                now[live] = (low + np.minimum.reduceat(of_action + error, first)) / 2
            else:
                now = values[time] * live
            state = dynamics.pair_state
            # Where no episode ends, a constant can be added to all values of one time.
            gain = np.ptp(now - later) if live.all() else abs(now - later).max()
            if repeats := may_stop and values is None and gain <= REPEATING * abs(now).max():
                occupied = (dynamics.distance >= 0) & (
                    (dynamics.distance <= time) | self.everywhere
                )
            yield occupied[state], now, of_action - now[state], error
            if repeats:
                return

    def equations(
        self, change: Floats, values: Floats | None, of_features: float
    ) -> tuple[Floats, Matrix, Positions, Floats]:
        """All of `steps` at once: W, the matrix that takes it to γ P W - W for each equation, and
        each equation's pair and allowance."""
        from scipy.sparse import csr_array, diags_array, eye_array, kron

        has_equation, found, _, error = (
            np.array(part[::-1])
            for part in zip(*self.steps(change, values, of_features), strict=True)
        )
        dynamics, rows = self.dynamics, np.flatnonzero(has_equation)
        future = self.transitions @ diags_array(self.discount.value * ~dynamics.terminal)
        own = eye_array(dynamics.n_states, format="csr")[dynamics.pair_state]
        later = eye_array(self.times, k=int(self.horizon != math.inf))
        shaping = csr_array(kron(later, future, "csr") - kron(eye_array(self.times), own, "csr"))
        return found, shaping[rows], self.positions[rows % dynamics.n_pairs], error.ravel()[rows]
