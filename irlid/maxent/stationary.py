"""The fixed point V = T(V) of the soft backup T.

Steps of T are cheap, and enough where the chain mixes quickly. Otherwise Newton's method (soft
policy iteration) solves (I - γ P_π) d = T(V) - V and adds d. While that makes little progress,
steps of T come in between, about as costly as a solve, so neither kind of work dominates in vain.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from irlid._kernels.soft import drop_common_part, measure_residual
from irlid.arrays import Floats, Mask
from irlid.errors import InputError, NeedsDiscountError, UndecidedError
from irlid.graph.exits import steps_to, way_out
from irlid.labels import Namer
from irlid.linalg.chain import Chain
from irlid.linalg.factorisation import SlowConvergenceError
from irlid.maxent.planner import LARGEST_REWARD, Planner
from irlid.model.dynamics import Dynamics

ROUNDING = 8 * math.ulp(1.0)
FEWEST_STEPS, FIRST_STEPS, MOST_STEPS = 2, 24, 1024
# Newton's method takes about as long as so many steps of T, with the analysis of the chain: at
# least, and where its systems are too wide to factorise. Between, it takes so many factorisations.
STEPS_FOR_NEWTON, STEPS_FOR_WIDE_NEWTON, USUAL_ROUNDS = 200, 800, 6
# Iterating on a shallow chain is quick: so many steps of T for each step across it.
STEPS_FOR_DEPTH = 25
QUICK_DISCOUNT = 0.98  # below it, iterating is quick on any chain
CROSSINGS = 3  # of the chain, by the news of a reward, before the policy settles
# It keeps the system regular under a policy that never ends the episode. Only the Newton steps
# use it, so the fixed point is that of the true discount.
LARGEST_DISCOUNT = 1 - 1e-12
STEP_ACCURACY = 1e-6  # the next step mends what an inexact one leaves
# An undiscounted policy that ends the episode only by actions rarer than this never ends it.
RAREST_EXIT = 1e-10


class InfiniteValueError(InputError):
    """An undiscounted expert would choose never to end the episode."""


class Solution(NamedTuple):
    """`value` is right up to a constant if no state is terminal, and else exactly."""

    policy: Floats
    log_policy: Floats
    value: Floats
    newton_steps: int


class _Residual(NamedTuple):
    """T(V) - V, less any constant that does not matter, and the policy of that backup."""

    policy: Floats
    gain: Floats
    largest: float
    rounding: float  # the noise in the largest values
    relative: float  # the largest gain as a share of its own state's numbers, which may be small

    @property
    def is_settled(self) -> bool:
        return self.largest <= self.rounding and self.relative <= ROUNDING


class Stationary:
    """Plans at an infinite horizon, for one reward after another. `name` describes a state."""

    def __init__(self, dynamics: Dynamics, name: Namer = str) -> None:
        self._dynamics, self._name = dynamics, name
        self._chain: Chain | None = None
        self._unfollowed: tuple[Floats, float] | None = None
        self._has_dead_ends = True

    @property
    def chain(self) -> Chain:
        """The solver for I - γ P_π, with the policy and the discount of the last solution."""
        if self._chain is None:
            self._chain = Chain(self._dynamics)
        if self._unfollowed is not None:
            self._chain.follow(*self._unfollowed)
            self._unfollowed = None
        return self._chain

    def solve(
        self, reward: Floats, discount: float, temperature: float = 1.0, start: Floats | None = None
    ) -> Solution:
        """The soft-optimal policy, to rounding. `start` is a guess at the values, 0 if terminal.

        At discount 1 it raises `NeedsDiscountError` if some state has no way to a terminal one,
        and `InfiniteValueError` if this reward makes a value infinite.
        """
        if discount == 1 and self._has_dead_ends:
            self._refuse_dead_ends()
        planner = Planner(self._dynamics, reward, discount, temperature)
        if start is not None:
            planner.value[:] = start * planner.scale
        self._unfollowed = None
        policy, newton_steps = self._converge(planner, is_warm=start is not None)
        self._unfollowed = policy, discount
        log_policy = planner.look_ahead(log=True)[0]
        with np.errstate(over="ignore"):
            return Solution(policy, log_policy, planner.value / planner.scale, newton_steps)

    def _converge(self, planner: Planner, is_warm: bool) -> tuple[Floats, int]:
        """Move the planner's values to the fixed point. Gives its policy, and the solves taken."""
        residual = _residual(planner) if is_warm else self._back_up_first(planner)
        least, least_relative, stalls = math.inf, math.inf, 0
        # News of a far reward travels at least one state with each step.
        for round_ in range(200 + self._dynamics.n_states // 256):
            # Newton's method stalls on noise, which small values inherit from large ones.
            is_slow = residual.largest >= least / 2
            stalls = stalls + 1 if is_slow and residual.relative >= least_relative / 2 else 0
            is_done = residual.is_settled or (
                stalls and residual.largest <= 4 ** min(stalls, 4) * residual.rounding
            )
            if planner.discount == 1 and (is_done or is_slow):
                self._refuse_endless_gain(planner, residual)
            if is_done:
                return residual.policy, round_
            least = min(least, residual.largest)
            least_relative = min(least_relative, residual.relative)
            change = self._newton_step(planner, residual.policy, residual.gain)
            if round_ in (4, 12, 36) and is_slow:
                # Newton's method is slow to learn of a far goal. Any policy's value is a bound.
                heading = _heading_for_goal(planner, residual)
                change = np.maximum(change, self._newton_step(planner, *heading))
            planner.value[:] += change
            if planner.is_endless:
                drop_common_part(planner.value)
            previous, residual = residual.largest, _residual(planner)
            if residual.largest > max(previous / 4, residual.rounding):
                # Newton's method is not yet converging. The longer that lasts, the more steps.
                steps = self.chain.cost / 2 + 2 ** min(round_ / 2 - 6, 8)
                if steps >= FEWEST_STEPS:
                    planner.step(int(min(steps, MOST_STEPS)))
                    residual = _residual(planner)
        raise UndecidedError(
            f"the soft values did not converge: a step still moves them by {residual.largest:g}"
        )

    def _back_up_first(self, planner: Planner) -> _Residual:
        """Take steps of T for a share of the time that Newton's method is likely to take."""
        residual = _back_up_while_quick(planner, _residual(planner), STEPS_FOR_NEWTON)
        if residual.is_settled or planner.discount < QUICK_DISCOUNT:
            return residual
        depth = self.chain.depth
        steps: float = min(STEPS_FOR_WIDE_NEWTON, STEPS_FOR_DEPTH * depth)
        if steps > 2 * STEPS_FOR_NEWTON:
            steps = min(steps, USUAL_ROUNDS * self.chain.price)
        if steps <= 2 * STEPS_FOR_NEWTON:
            return residual
        # The rate tells nothing until news of the far rewards has arrived, if it can in that time.
        news = CROSSINGS * depth
        return _back_up_while_quick(planner, residual, steps, news if news <= steps else 0)

    def _newton_step(self, planner: Planner, policy: Floats, gain: Floats) -> Floats:
        chain = self.chain
        chain.follow(policy, min(planner.discount, LARGEST_DISCOUNT))
        with suppress(SlowConvergenceError):
            return chain.solve(gain, accuracy=STEP_ACCURACY)
        return gain

    def _refuse_dead_ends(self) -> None:
        dynamics = self._dynamics
        if (state := _trapped(dynamics, None, dynamics.terminal)) is not None:
            hint = "; `domain.reachable()` drops it" if dynamics.distance[state] < 0 else ""
            raise NeedsDiscountError(
                "an infinite horizon needs a discount below 1, or a way to a terminal state "
                f"from everywhere: state {self._name(state)} has none{hint}"
            )
        self._has_dead_ends = False

    def _refuse_endless_gain(self, planner: Planner, residual: _Residual) -> None:
        """Raise if the policy keeps to states whose values do not fall: they then rise for ever."""
        rounding, temperature = residual.rounding, planner.temperature
        rarest = min(max(RAREST_EXIT, 16 * rounding / temperature), 1e-6)
        is_still = residual.largest <= 4 * rounding + RAREST_EXIT / 10 * temperature
        ways_out = self._dynamics.terminal if is_still else residual.gain <= rounding
        if (state := _trapped(self._dynamics, residual.policy > rarest, ways_out)) is not None:
            raise InfiniteValueError(
                f"the soft value of state {self._name(state)} is infinite, or too near that to "
                "compute: never ending the episode costs nothing once the entropy is counted. "
                "Lower the rewards, the temperature or the discount"
            )


def _back_up_while_quick(
    planner: Planner, residual: _Residual, worth: float, patience: float = 0
) -> _Residual:
    """Take `patience` steps of T, and more while their rate promises to finish in `worth`."""
    count = max(FIRST_STEPS, int(worth / 16))
    for taken in range(count, int(1.5 * worth), count):
        previous = residual.largest
        planner.step(count)
        residual = _residual(planner)
        rate = min(residual.largest / (previous or 1), 1) ** (worth / count)
        is_slow = residual.largest * rate > residual.rounding
        if residual.is_settled or (is_slow and taken >= patience):
            break
    return residual


def _residual(planner: Planner) -> _Residual:
    dynamics = planner.dynamics
    policy, gain = planner.look_ahead()
    largest, size, relative, drift = measure_residual(
        dynamics.pair_start,
        planner.reward,
        policy,
        planner.value,
        gain,
        planner.temperature,
        planner.is_endless,
    )
    if drift:
        planner.lower_reward(drift)
    # The errors of a long sum grow like its root.
    rounding = ROUNDING * math.sqrt(1 + len(dynamics.target) / len(policy) / 8) * size
    return _Residual(policy, gain, largest, rounding, relative)


def _trapped(dynamics: Dynamics, taken: Mask | None, ways_out: Mask) -> int | None:
    """A state from which the pairs `taken`, or all, never lead to one of `ways_out`."""
    if ways_out.all():
        return None
    distance = steps_to(dynamics, ways_out, taken)
    return int(distance.argmin()) if distance.min() < 0 else None


def _heading_for_goal(planner: Planner, residual: _Residual) -> tuple[Floats, Floats]:
    """The policy that goes straight to the best state or an exit, and what a step of it adds."""
    dynamics, value = planner.dynamics, planner.value
    goals = dynamics.terminal if planner.discount == 1 else value == value.max()
    steps = steps_to(dynamics, goals)
    away = steps > 0
    chosen = way_out(dynamics, steps)[away[~dynamics.terminal]]
    heading = np.where(away[dynamics.pair_state], 0, residual.policy)
    heading[chosen] = 1
    gain = residual.gain.copy()
    loss = planner.temperature * planner.look_ahead(log=True)[0][chosen]
    gain[away] += loss.clip(min=-LARGEST_REWARD)
    return heading, gain
