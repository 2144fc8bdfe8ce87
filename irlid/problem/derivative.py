"""The advantage map J under a given policy, in floats: its products, and those of its adjoint.

At a finite horizon each is one sweep. At an infinite one it is a solve with I - γP_π between two
steps. *Weights* have a row over the states for each time; missing last rows are zeros. *Keys* are
ascending flat indices into the policy, each at a time when its state can be occupied.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from irlid import tuning
from irlid._kernels.advantage_sweeps import WIDTHS, Sweeper
from irlid.arrays import Array, Floats, Positions
from irlid.machine import cores, in_threads
from irlid.model.dynamics import Dynamics

# Solves with I - γP_π, or with its transpose if the flag is set. It may overwrite the array.
Solve: TypeAlias = Callable[[Floats, bool], Floats]


class Derivative:
    """It takes at most 32 columns over the expert's own pairs.

    `policy` has a row for each time. An infinite horizon has one, and needs `solve`. At a time
    before a state can first be occupied, its rows of J count as zeros.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        discount: float,
        policy: Floats,
        solve: Solve | None = None,
        sweeper: Sweeper | None = None,
    ) -> None:
        self.dynamics, self.discount, self.policy, self._solve = dynamics, discount, policy, solve
        self._sweeper = sweeper or Sweeper(dynamics)
        self._last_gram: tuple[Floats | None, Floats | None] = None, None

    def has(self, probabilities: Array | None, discount: float) -> bool:
        own = self.dynamics.probabilities
        return discount == self.discount and (
            own is None or probabilities is None or np.array_equal(own.values, probabilities)
        )

    def at(self, keys: Positions, changes: Floats) -> Floats:
        """The rows of J at the keys, times the changes."""
        padded = _padded(changes)
        listed = np.empty((len(keys), padded.shape[1]))
        self._backward(padded, changes.shape[1], keys=keys, listed=listed)
        return listed[:, : changes.shape[1]]

    def stationary(self, changes: Floats, guess: Floats | None = None) -> tuple[Floats, Floats]:
        """At an infinite horizon, J times the changes, and dV, for which it takes a `guess`."""
        padded, count = _padded(changes), changes.shape[1]
        advantages = np.zeros((1, *padded.shape))
        values = self._backward(padded, count, advantages=advantages, guess=guess)
        return advantages[0, :, :count], values[:, :count]

    def gram(self, changes: Floats, weights: Floats) -> Floats:
        """Σ_t (J_t Φ)ᵀ diag(w_t π_t) (J_t Φ), for the changes Φ and the weights w.

        Rounding in J enters squared, so an invisible change gives about 1e-30 and not 1e-16.
        The array of changes must not be altered afterwards.
        """
        vars(self).pop("_stored", None)  # a run of products is over
        count, padded = changes.shape[1], _padded(changes, least=4)
        grams = np.zeros((self._sweeper.parts, padded.shape[1], padded.shape[1]))
        # The scoring matrix and the Hessian differ only in their weights, and so share a solve.
        last, values = self._last_gram
        values = self._backward(
            padded, count, weights, grams=grams, known=values if last is changes else None
        )
        self._last_gram = (changes, values) if self._solve else self._last_gram
        gram = grams.sum(axis=0)[:count, :count]
        return np.asarray(np.where(_IS_LOWER[:count, :count], gram, gram.T))

    def normal(self, changes: Floats, weights: Floats) -> Floats:
        """Σ_t J_tᵀ diag(w_t π_t) J_t times the changes. It stores J_t times them for every t."""
        padded = _padded(changes)
        shape = len(weights), *padded.shape
        stored = vars(self).pop("_stored", None)  # taken out, so that no two threads share it
        # The forward sweep skips the same rows as the backward one.
        stored = stored if stored is not None and stored.shape == shape else np.empty(shape)
        self._backward(padded, changes.shape[1], weights, stored)
        product = self._forward(padded.shape[1], stored)[:, : changes.shape[1]]
        self._stored = stored
        return product

    def adjoint(self, keys: Positions, sources: Floats) -> Floats:
        """Σ_t J_tᵀ s_t, where s is zero but for these rows at the keys."""
        padded = _padded(sources)
        return self._forward(padded.shape[1], keys=keys, listed=padded)[:, : sources.shape[1]]

    def adjoint_with_weights(self, keys: Positions, source: Floats) -> tuple[Floats, Floats]:
        """`adjoint` of a vector, and the weights w for which that is Σ_t (s_t - w_t π_t)."""
        weights = np.zeros((len(self.policy), self.dynamics.n_states, 1))
        total = self._forward(1, keys=keys, listed=source[:, None], weights=weights)
        return total[:, 0], weights[:, :, 0]

    def visits(self, starts: Floats, length: int) -> Floats:
        """As weights, the chance of each state at the times before `length`, not discounted."""
        weights = np.zeros((length if self._solve is None else 1, len(starts), 1))
        flows = np.zeros((2, self.dynamics.n_pairs, 1))
        # A state's weight is minus its inflow.
        arrays = -starts[:, None], None, None, None, flows, None, weights
        self._share(self._sweeper.forward, length, 1, 1.0, self.policy, True, length, *arrays)
        return weights[:, :, 0]

    def _backward(
        self,
        changes: Floats,
        count: int,
        weights: Floats | None = None,
        advantages: Floats | None = None,
        grams: Floats | None = None,
        keys: Positions | None = None,
        listed: Floats | None = None,
        guess: Floats | None = None,
        known: Floats | None = None,
    ) -> Floats:
        """Equation (1), from the last time to the first. Returns dV at the first.

        The changes after the first `count` are zeros. A stationary dV may be `known` already.
        """
        steps, width = len(self.policy), changes.shape[1]
        values = np.zeros((2, self.dynamics.n_states, width))
        given = self.discount, self.policy, self._solve is None, changes, values
        sweep = partial(self._share, self._sweeper.backward, steps, width, *given)
        if known is not None:
            values[1] = known
        elif self._solve is not None:
            # What a step adds to the guess is the right-hand side for the guess's error.
            later = values[1, :, :count]
            later[:] = 0 if guess is None else guess
            sweep(None, None, None, None, None)
            later += self._solve(values[0, :, :count] - later, False)
        sweep(weights, advantages, grams, keys, listed)
        return np.asarray(values[0])

    def _forward(
        self,
        width: int,
        sources: Floats | None = None,
        keys: Positions | None = None,
        listed: Floats | None = None,
        weights: Floats | None = None,
    ) -> Floats:
        dynamics, sweep, inflow = self.dynamics, self._sweeper.forward, None
        flows, total = np.zeros((2, dynamics.n_pairs, width)), np.zeros((dynamics.n_pairs, width))
        under = self.discount, self.policy, self._solve is None
        given = sources, keys, listed, flows
        if self._solve is not None:
            # The second step's inflow comes from the sources alone: the right-hand side.
            both = np.zeros((2, dynamics.n_states, width))
            self._share(sweep, 2, width, *under, 2, None, *given, None, both)
            inflow = np.ascontiguousarray(self._solve(-both[1], True))
        steps = len(self.policy)
        self._share(sweep, steps, width, *under, steps, inflow, *given, total, weights)
        return total

    def _share(self, sweep: Callable[..., None], steps: int, width: int, *arguments: Any) -> None:
        """Run a sweep on as many threads as its work is worth."""
        settings = tuning.current()
        parts = self._sweeper.parts
        task = partial(sweep, *arguments, settings.simd_level, np.zeros(1 + parts, np.int64))
        work = steps * len(self.dynamics.target) * (4 + width) // 4
        threads = min(work // settings.sweep_work_per_thread, parts // 4)
        if threads > 1:
            threads = min(threads, cores())
            in_threads(task, [thread / threads for thread in range(threads)])
        else:
            task(0)


_IS_LOWER = np.tri(WIDTHS[-1], dtype=bool)


def _padded(changes: Floats, least: int = 1) -> Floats:
    """With zero columns up to the narrowest width of the kernels."""
    width = next(width for width in WIDTHS if width >= max(changes.shape[1], least))
    if width == changes.shape[1]:
        return np.ascontiguousarray(changes)
    padded = np.zeros((len(changes), width))
    padded[:, : changes.shape[1]] = changes
    return padded
