"""The advantage map J, which takes a change of reward to the change of each seen advantage.

Under a policy π, a change δ moves the values by dQ_t = δ + γ P dV_{t+1} and dV_t = Σ_a π_t dQ_t,
and J_t δ = dQ_t - dV_t. Whatever π is, Jδ = 0 is equation (1), so the invisible changes are J's
null space. The audit needs nothing more, and takes a policy that always picks the same action.
Under the expert's own policy, J is the derivative of log π, and its size tells what data can.
"""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from irlid._kernels.advantage_sweeps import WIDTHS
from irlid._kernels.sweep import sweep
from irlid.arrays import Array, Floats
from irlid.budget import check
from irlid.graph.exits import way_out
from irlid.problem.arithmetic import FLOATS, Arithmetic
from irlid.problem.derivative import Derivative
from irlid.problem.setting import Setting


class AdvantageMap:
    """J for one expert. Changes are the columns of an array over the question's pairs."""

    def __init__(self, setting: Setting, arithmetic: Arithmetic = FLOATS) -> None:
        self.setting, self.arithmetic = setting, arithmetic

    def sweep(self, changes: Array, from_last_values: bool = False) -> "Sweep":
        """Backward induction at a finite horizon, to be taken a few steps at a time."""
        return Sweep(self, self.setting.own(changes), from_last_values)

    def release(self) -> None:
        """Free the factors that `stationary` has kept."""
        _FIXED_POLICIES.pop(self.setting, None)

    def stationary(self, changes: Floats) -> tuple[Floats, Floats]:
        """At an infinite horizon, the advantages of the pairs not taken, and the values.

        Both are zero where the expert is not seen. The policy ends the episode if any does.
        """
        setting, arithmetic = self.setting, self.arithmetic
        probabilities = arithmetic.probabilities(setting.dynamics.probabilities)
        discount = arithmetic.discount(setting.discount)
        under = _FIXED_POLICIES.get(setting)
        if under is None or not under.has(probabilities, discount):
            under = _FIXED_POLICIES[setting] = _under_fixed_policy(setting, probabilities, discount)
        own = setting.own(changes)
        values = np.zeros((setting.dynamics.n_states, own.shape[1]))
        left = np.flatnonzero(under.policy[0] == 0)
        advantages = np.empty((len(left), own.shape[1]))
        for first in range(0, own.shape[1], WIDTHS[-1]):
            block = slice(first, first + WIDTHS[-1])
            found, values[:, block] = under.stationary(own[:, block])
            advantages[:, block] = found.take(left, axis=0)
        return advantages, values


# An audit asks several times about one setting, mostly with the same numbers, so the factors of
# its chain are kept until the answer is a yes, or the setting dies.
_FIXED_POLICIES: "WeakKeyDictionary[Setting, Derivative]" = WeakKeyDictionary()


def _under_fixed_policy(
    setting: Setting, probabilities: Array | None, discount: float
) -> Derivative:
    from irlid.linalg.chain import Chain

    dynamics, seen = setting.dynamics, setting.seen
    taken = np.zeros(dynamics.n_pairs, bool)
    if setting.ends_early:
        taken[way_out(dynamics, setting.steps_to_end)[seen[~dynamics.terminal]]] = True
    else:
        taken[dynamics.pair_start[:-1][seen]] = True
    given = dynamics.probabilities
    if given is not None and probabilities is not None and probabilities is not given.values:
        dynamics = replace(dynamics, probabilities=given._replace(values=probabilities))
    chain, policy = Chain(dynamics, taken), taken.astype(np.float64)
    chain.follow(policy, discount)
    return Derivative(dynamics, discount, policy[None], partial(chain.solve, overwrite=True))


class Sweep:
    """A backward induction that has reached `time`. `values[time % 2]` holds γ dV there.

    With `from_last_values`, `changes` gives each pair the value of its state at that state's last
    decision, and the changes of reward that have those values are written to `completed`.
    """

    def __init__(self, advantage: AdvantageMap, changes: Array, from_last_values: bool) -> None:
        self.setting = setting = advantage.setting
        self.arithmetic, self.time = advantage.arithmetic, setting.span
        self.changes = np.ascontiguousarray(changes)
        self.last = setting.visits.last if from_last_values else None
        self.completed = self.changes.copy() if from_last_values else self.changes
        self.values = np.zeros((2, setting.dynamics.n_states, changes.shape[1]), changes.dtype)

    def step_towards(self, stop: int, room: int) -> Array:
        """Modulo a prime, go back towards time `stop` until a step has advantages other than zero.
        Returns at most `room` rows of those."""
        advantages = np.empty((room, self.changes.shape[1]), self.changes.dtype)
        return advantages[: self._go_back(stop, advantages, None)]

    def sketch_until(self, stop: int, height: int, largest: Floats) -> tuple[Floats, int]:
        """In floats, go back to time `stop`, and raise `largest` to each change's largest value.

        Returns the advantages or, past `height` rows, sums of them with random signs; and how many
        there were. Each sweep takes the same sums.
        """
        sums = np.zeros((height, self.changes.shape[1]))
        count = self._go_back(stop, sums, largest)
        return sums[:count], count

    def _go_back(self, stop: int, advantages: Array, largest: Floats | None) -> int:
        setting, arithmetic = self.setting, self.arithmetic
        check(f"checking decision {self.time:,} of {setting.span:,}")
        self.time, count = sweep(
            setting.dynamics,
            setting.chunks,
            arithmetic.probabilities(setting.dynamics.probabilities),
            arithmetic.discount(setting.discount),
            self.changes,
            self.values,
            advantages,
            largest,
            self.time,
            stop,
            self.last,
            None if self.last is None else self.completed,
            arithmetic.prime,
        )
        return count

    def combine(self, combinations: Array) -> None:
        """Go on with these combinations of the columns."""
        matmul, (width, kept) = self.arithmetic.matmul, combinations.shape
        self.changes = matmul(self.changes, combinations)
        self.completed = self.changes if self.last is None else matmul(self.completed, combinations)
        values = matmul(self.values.reshape(-1, width), combinations)
        self.values = values.reshape(*self.values.shape[:2], kept)
