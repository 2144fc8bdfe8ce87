"""The invisible changes that need no linear algebra: a reward that is never seen, a bonus on a
group of states, and shaping.

Where one of them moves what a user asks about, the answer is a no, however hard the count is.
"""

from collections.abc import Iterator

import numpy as np

from irlid.arrays import Array, Floats, Matrix
from irlid.audits.groups import find_groups
from irlid.caching import cached_property
from irlid.linalg.csr import Csr
from irlid.problem.advantage import AdvantageMap
from irlid.problem.question import Question
from irlid.problem.setting import Setting

LEAST_SHARE = 1e-6  # of its terms, that a sum must keep to be other than zero
CLEAR = 30  # times the tolerance of the probabilities in a sum
STEPS, SKETCH_ROWS, LEAST_ADVANTAGE = 4, 1 << 16, 0.01


class PlainChanges:
    """Those of a table of rewards. Of features, none is plain."""

    def __init__(self, question: Question) -> None:
        self._question = question

    @cached_property
    def free_sets(self) -> Array:
        """Numbers the disjoint sets of pairs on each of which a bonus is invisible; -1 for none."""
        question, rewards = self._question, self._question.rewards
        label = np.full(question.n_pairs, -1)
        if rewards.features is not None:
            return label
        if (groups := find_groups(question)) is not None:
            group = groups.of.astype(np.int64)
            group[groups.starts] = group.max() + 1 + np.arange(len(groups.starts))
            label = group[question.pair_state]
        if question.unseen.any():
            is_hidden = rewards.hidden_columns(question.unseen)[rewards.column_of]
            label[is_hidden] = label.max() + 1 + rewards.column_of[is_hidden]
        return label

    def move_sum(self, weights: Floats) -> bool:
        """Whether one of them clearly moves this weighted sum of the rewards."""
        weights = weights / abs(weights).max(initial=1e-300)
        for changes, error in self._matrices():
            sums = weights @ changes
            changes.data[:] = 1  # a probability may be off by more than its own size
            if (abs(sums) > (LEAST_SHARE + CLEAR * error) * (abs(weights) @ changes)).any():
                return True
        return False

    def show_in(self, setting: Setting) -> bool:
        """Whether one of them clearly shows in the same states with sure moves, in the last
        decisions at which it can be earned."""
        for changes, _ in self._matrices() if setting.is_finite else ():
            change = changes @ np.random.default_rng(0).uniform(-1, 1, (changes.shape[1], 1))
            sweep, earns = AdvantageMap(setting).sweep(change), change[:, 0] != 0
            sweep.time = (
                int(setting.visits.last[self._question.pair_state[earns]].max(initial=-1)) + 1
            )
            advantages, _ = sweep.sketch_until(max(sweep.time - STEPS, 0), SKETCH_ROWS, np.zeros(1))
            if abs(advantages).max(initial=0) > LEAST_ADVANTAGE:
                return True
        return False

    def _matrices(self) -> Iterator[tuple[Matrix, float]]:
        """The changes as columns, and how far their entries may be off."""
        question = self._question
        if (setting := question.unrestricted_setting) is not None:
            own = Csr.selecting(question.pair_state, setting.dynamics.n_states, 0).to_scipy()
            shaping = own - setting.discount.value * setting.dynamics.matrix()
            error = 0 if question.is_exact else max(question.rounding, question.tolerance.doubt)
            yield shaping[:, setting.missing], error
        yield Csr.selecting(self.free_sets, int(self.free_sets.max()) + 1, 0).to_scipy(), 0
