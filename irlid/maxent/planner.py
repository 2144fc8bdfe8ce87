"""Soft value iteration. With temperature λ, one step back in time turns the values V' into

    Q(x,a) = r(x,a) + γ Σ_y P(y|x,a) V'(y),    V(x) = λ log Σ_a exp(Q(x,a) / λ),

and the policy of that step is exp((Q - V) / λ). Terminal states have value 0.
"""

from functools import partial

import numpy as np

from irlid import tuning
from irlid._kernels.soft import back_up, drop_common_part
from irlid.arrays import Floats
from irlid.budget import check
from irlid.machine import cores, in_threads
from irlid.maxent.slices import slices_of
from irlid.model.dynamics import Dynamics

TASKS_PER_THREAD = 4  # in each step
# Starting a thread costs about as much as a third of this.
EDGE_STEPS_PER_THREAD = 1_000_000
STEPS_BETWEEN_SHIFTS = 64
# Below this, no sum of rewards over any horizon overflows.
LARGEST_REWARD = 2.0**900


class Planner:
    """The values of a problem, which move back in time from 0.

    `reward`, `temperature` and `value` may be rescaled and shifted in ways that keep the policy.
    Where the episode never ends a constant is such a shift, and dropping it saves digits.
    """

    def __init__(
        self, dynamics: Dynamics, reward: Floats, discount: float, temperature: float
    ) -> None:
        huge = max(reward.max(), -reward.min(), temperature) > LARGEST_REWARD
        self.scale = scale = 2.0**-124 if huge else 1.0
        self.dynamics = dynamics
        self.discount = discount
        self.reward = reward * scale
        self.temperature = max(temperature * scale, 2.0**-1023)  # its inverse must be finite
        self.is_endless = not dynamics.terminal.any()
        if self.is_endless:
            drop_common_part(self.reward)
        self._values = np.zeros((2, dynamics.n_states))
        self._done = 0
        slices = slices_of(dynamics)
        self._sliced_reward = slices.lay_out(self.reward)
        self._tasks = len(slices.cuts) - 1
        self._back_up = partial(
            back_up,
            *slices.arrays,
            self._sliced_reward,
            discount,
            self.temperature,
            slices.most_actions,
            tuning.current().simd_level,
            dynamics.n_states >= tuning.current().renumber_from_states,
            self._values,
            slices.cuts,
        )

    @property
    def value(self) -> Floats:
        """The current values, which may be written to."""
        current: Floats = self._values[self._done % 2]
        return current

    def step(self, count: int, policy: Floats | None = None, log: bool = False) -> None:
        """Take `count` steps, and write their policies to the rows of `policy`, last row first."""
        for end in range(count, 0, -STEPS_BETWEEN_SHIFTS):
            steps = min(STEPS_BETWEEN_SHIFTS, end)
            rows = None if policy is None else policy[end - steps : end]
            self._run(steps, rows, log)
            self._done += steps
            if self.is_endless:
                drop_common_part(self.value)
            check()

    def look_ahead(self, log: bool = False) -> tuple[Floats, Floats]:
        """The policy of the next step and what it adds to each value, without taking it."""
        policy = np.empty((1, self.dynamics.n_pairs))
        self._run(1, policy, log)
        return policy[0], self._values[1 - self._done % 2] - self.value

    def _run(self, steps: int, policy: Floats | None, log: bool) -> None:
        worth = steps * len(self.dynamics.target) // EDGE_STEPS_PER_THREAD
        threads = min(self._tasks // TASKS_PER_THREAD, worth)
        threads = min(threads, cores()) if threads > 1 else 1
        counters = np.zeros(self._tasks + 1, np.int64)
        work = partial(self._back_up, policy, log, self._done, steps, counters)
        in_threads(work, [thread / threads for thread in range(threads)])

    def lower_reward(self, constant: float) -> None:
        """This keeps the policy only if `is_endless`."""
        self.reward -= constant
        self._sliced_reward -= constant

    def add_to_reward(self, change: Floats) -> None:
        """Change the reward of the steps still to be taken."""
        self.reward += change * self.scale
        self._sliced_reward[:] = slices_of(self.dynamics).lay_out(self.reward)
