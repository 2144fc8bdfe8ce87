"""The likelihood of one expert's recorded choices: L = Σ N_t(x,a) log π_t(a|x).

J is the derivative of log π, so the gradient is Σ_t J_tᵀ N_t. That forward sweep also gives weights
w with which minus the Hessian is Σ_t J_tᵀ diag(w_t π_t) J_t. With the visits Σ_a N_t(x,a) in place
of w, the same sum is the scoring matrix.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from irlid.arrays import Array, Floats, Matrix, Positions
from irlid.caching import cached_property
from irlid.inference.curvature import Sampled, Total, Weighted, spread
from irlid.inference.likelihood import Curvature, HasScores, Kind, Point
from irlid.inference.planning import Behaviour, Planning
from irlid.inference.steps import Steps
from irlid.labels import Namer
from irlid.maxent.stationary import InfiniteValueError
from irlid.problem.setting import Setting

N_DRAWS = 8


class Choices:
    """`steps` index the setting's own pairs, and each can be made at its time.

    `chosen` indexes the flattened policy, and `counts` has the weight of each such choice.
    """

    def __init__(self, setting: Setting, steps: Steps, name: Namer = str) -> None:
        self.steps, self.planning = steps, Planning(setting, name)
        self.setting = setting = self.planning.setting
        dynamics = setting.dynamics
        self.n_times = int(setting.horizon) if setting.is_finite else 1
        size = self.n_times * dynamics.n_pairs
        self.chosen, self.counts = _count(self._keys(), steps.weight, size)

    def visits(self) -> Floats:
        """The weight of the decisions in each state at each time. It is too large to keep."""
        dynamics = self.setting.dynamics
        time, pair = np.divmod(self.chosen, dynamics.n_pairs)
        places = time * dynamics.n_states + dynamics.pair_state[pair]
        visits = np.bincount(places, self.counts, (int(time[-1]) + 1) * dynamics.n_states)
        return np.asarray(visits, np.float64).reshape(-1, dynamics.n_states)

    def at(self, reward: Floats) -> Point | None:
        try:
            behaviour = self.planning.behave(reward, self.chosen)
        except InfiniteValueError:
            return None
        return _Point(self, behaviour, len(reward))

    @cached_property
    def by_episode(self) -> Callable[[Floats], Array]:
        """Multiplies by Aᵀ diag(weight) A, where A counts each episode's choices."""
        from scipy.sparse import csr_array

        steps, weights = self.steps, self.steps.episode_weights()[:, None]
        # A choice with no weight may be missing from `chosen`; its episode has no weight either.
        entry = self.chosen.searchsorted(self._keys()).clip(max=len(self.counts) - 1)
        start = np.append(steps.first, len(entry))
        counts = csr_array((np.ones(len(entry)), entry, start), (len(weights), len(self.counts)))
        return partial(_weighted_square, counts, weights)

    def _keys(self) -> Positions:
        """Each decision's place in the flattened policy."""
        kept, pair = self.planning.kept, self.steps.pair
        own = pair.astype(np.int64) if kept is None else kept.searchsorted(pair)
        return own + self.steps.time * self.setting.dynamics.n_pairs if self.n_times > 1 else own


def _weighted_square(counts: Matrix, weights: Floats, scores: Floats) -> Array:
    return np.asarray(counts.T @ (weights * (counts @ scores)))


def _count(keys: Positions, weight: Floats | None, size: int) -> tuple[Positions, Floats]:
    """The keys that have some weight, in order, and the total weight of each."""
    if size <= 16 * len(keys):
        totals = np.bincount(keys, weight)
        return (present := totals.nonzero()[0]), totals[present].astype(np.float64)
    if weight is None:
        distinct, counts = np.unique(keys, return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, inverse = np.unique(keys[weight > 0], return_inverse=True)
    return distinct, np.bincount(inverse, weight[weight > 0]).astype(np.float64)


class _Point:
    def __init__(self, choices: Choices, behaviour: Behaviour, n_pairs: int) -> None:
        self._choices, self._derivative, self._n_pairs = choices, behaviour.derivative, n_pairs
        self.log_likelihood = float((choices.counts * behaviour.log_chosen).sum())
        self._gradient: Floats | None = None
        self._weights: Floats | None = None

    def gradient(self) -> Floats:
        if self._gradient is None and self._choices.n_times > 1:
            choices = self._choices
            total = self._derivative.adjoint(choices.chosen, choices.counts[:, None])[:, 0]
            self._gradient = spread(choices.setting, total, self._n_pairs)
        elif self._gradient is None:
            self._hessian_weights()
        assert self._gradient is not None
        return self._gradient

    def _hessian_weights(self) -> Floats:
        """Their sweep gives the gradient too. One row is kept, as it took a solve; more are not."""
        if (weights := self._weights) is None:
            choices = self._choices
            total, weights = self._derivative.adjoint_with_weights(choices.chosen, choices.counts)
            self._gradient = spread(choices.setting, total, self._n_pairs)
            self._weights = weights if len(weights) == 1 else None
        return weights

    def random_scores(self) -> Floats:
        choices = self._choices
        signs = np.random.default_rng(0).integers(0, 2, (len(choices.counts), N_DRAWS), np.int8)
        sources = (2 * signs - 1) * np.sqrt(choices.counts)[:, None]
        total = self._derivative.adjoint(choices.chosen, sources)
        return spread(choices.setting, total, self._n_pairs)

    def curvature(self, kind: Kind) -> Curvature:
        choices = self._choices
        under = choices.setting, self._derivative
        if kind == "hessian":
            return Weighted(*under, self._hessian_weights())
        if kind == "information":
            return Weighted(*under, choices.visits())
        if kind == "opg":
            return Sampled(*under, choices.chosen, lambda rows: choices.counts[:, None] * rows)
        return Sampled(*under, choices.chosen, choices.by_episode)


class SumOf:
    """The point of a sum of likelihoods."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        self.log_likelihood = sum(point.log_likelihood for point in points)

    def gradient(self) -> Floats:
        return np.asarray(sum(point.gradient() for point in self._points))

    def random_scores(self) -> Floats:
        draws = [point.random_scores() for point in self._points if isinstance(point, HasScores)]
        return np.asarray(sum(draws))

    def curvature(self, kind: Kind) -> Curvature:
        return Total([point.curvature(kind) for point in self._points])
