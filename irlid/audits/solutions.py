"""The solutions of a question whose nullity is known, drawn modulo primes or in floats.

The null space that the audit found is used again. If a route only counted, one is found now.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from irlid import tuning
from irlid.arrays import Array, Floats
from irlid.caching import cached_property
from irlid.errors import Option, UndecidedError
from irlid.linalg import modular
from irlid.linalg.elimination import WorkLimitError
from irlid.linalg.reconstruction import reconstruct
from irlid.model.tolerance import Tolerance
from irlid.nullity.bounds import Bounds
from irlid.nullity.equations import Equations
from irlid.nullity.float_solution import FloatSolution
from irlid.nullity.forms import Draw
from irlid.nullity.inexact import solve_in_floats
from irlid.nullity.modular_solution import ModularSolution, modular_solutions
from irlid.nullity.prime_bounds import minor_bits, primes_needed
from irlid.nullity.structure import plain_solutions
from irlid.problem.arithmetic import FLOATS, Arithmetic, Floating
from irlid.problem.question import Question
from irlid.problem.shake import Shake

RANDOM_DRAWS = 8
CLEAR = 30  # times the effect of a shake, from which a sum is not rounding
BLUR = 1e-3  # the largest share of a solution that may pass for its rounding
LEAST_SHARE = 1e-9  # of a solution, that the arithmetic resolves

# Some linear functions of the solutions, as the rows of an array.
Sums = Callable[[Draw, Arithmetic], Array]


class Solutions:
    """Drawn `unknowns` begin with the coefficients; in floats, those of the scaled features."""

    def __init__(self, question: Question, nullity: Bounds) -> None:
        self.question, self.nullity = question.without_idle_deadlines(), nullity
        self._found: list[ModularSolution] = []

    def __reduce__(self) -> tuple[type["Solutions"], tuple[Question, Bounds]]:
        return Solutions, (self.question, self.nullity)

    def draws(self, count: int) -> Iterator[Draw]:
        """`count` independent solutions: small fractions if there are such, and then floats."""
        lifted = self._lifted(count) if self.question.is_exact else None
        if lifted is not None:
            yield lifted
        solution = self._in_floats(count)
        if solution.dimension > self.nullity.upper or not self.nullity.is_met:
            # Floats take too much for solutions. The numbers as they stand may tell which are.
            if not self.question.is_exact and (lifted := self._lifted(count)) is not None:
                yield lifted
            if count >= self.nullity.lower > 2:
                raise _too_faint()
        unknowns = solution.solutions(count, int(min(self.nullity.upper, solution.dimension)))
        yield solution.draw(unknowns[:, :count])

    def are_zero(self, sums: Sums, terms: Sums | None = None) -> Floats:
        """For each sum: 1 if it is zero on all solutions, 0 if not, and NaN if rounding hides it.

        Its weights are about 1 in all. If they are rounded, `terms` gives the terms of the sum.
        A sum that is merely small may have decayed along a chain, so it is zero only if it is so
        for the numbers as they stand. Only solutions that those lack are left to the floats.
        """
        if self.question.is_exact and terms is None and (draws := self._modular_draws):
            return _vanish(sums, draws).astype(np.float64)
        value = self.sizes(sums)
        is_small = value <= CLEAR * self._effect(sums, self.question.tolerance) + LEAST_SHARE
        if not is_small.any() or not (draws := self._modular_draws):
            return np.where(is_small, np.nan, 0.0)
        is_zero = _vanish(sums, draws)
        if self._found[0].dimension < self.nullity.lower:
            noise = 10 * self._effect(sums, Tolerance(self.question.precision)) + 1e-12
            is_zero &= (value <= noise) & (noise <= BLUR)
        elif terms is not None:
            # Terms of a fair size may cancel but for the rounding of their weights.
            is_zero |= value <= 1e-12 * (self.sizes(terms).max() > 1e-6)
        return np.where(is_zero, 1.0, np.where(is_small, np.nan, 0.0))

    def sizes(self, sums: Sums) -> Floats:
        """The root mean square of each sum over random solutions whose largest entry is 1."""
        return np.asarray(np.sqrt(np.square(sums(self._sample[1], FLOATS)).mean(axis=1)))

    @property
    def sample(self) -> Draw:
        return self._sample[1]

    def _effect(self, sums: Sums, tolerance: Tolerance) -> Floats | float:
        """How far shakes of the input move each sum."""
        if self.question.is_exact:
            return 0.0
        solution, (unknowns, draw) = self._in_floats(RANDOM_DRAWS), self._sample
        moves = []
        for seed in range(2):
            floats = Floating(Shake(tolerance, seed))
            shaken = solution.draw(solution.shaken(unknowns, floats), floats)
            moves.append(sums(shaken, FLOATS) - sums(draw, FLOATS))
        return np.asarray(np.sqrt(np.square(np.hstack(moves)).mean(axis=1)))

    @cached_property
    def _sample(self) -> tuple[Floats, Draw]:
        solution = self._in_floats(RANDOM_DRAWS)
        if solution.dimension != self.nullity.value:
            raise _too_faint()
        unknowns = solution.solutions(RANDOM_DRAWS, solution.dimension, random=True)
        width = unknowns.shape[1]
        unknowns = unknowns @ np.random.default_rng(0).standard_normal(
            (width, min(width, RANDOM_DRAWS))
        )
        changes, _ = solution.draw(unknowns)
        size = np.maximum(abs(changes).max(axis=0), abs(unknowns).max(axis=0) * 1e-6)
        if self.question.rewards.features is not None:
            size = np.maximum(size, abs(unknowns[: self.question.rewards.width]).max(axis=0))
        return unknowns / size, Draw(changes / size, unknowns / size)

    def _in_floats(self, wanted: int) -> FloatSolution:
        found, lower = self.nullity.null_space, self.nullity.lower
        if isinstance(found, FloatSolution) and found.is_whole:
            drawn = lower if found.tried is None else lower - found.untried
            if drawn >= min(wanted, lower) and found.dimension <= self.nullity.upper:
                return found
        solution = solve_in_floats(
            self.question, self.nullity, tuning.current(), min(wanted, lower)
        )
        if solution.dimension >= lower:
            self.nullity = self.nullity._replace(null_space=solution)
        return solution

    def _modular(self, count: int) -> list[ModularSolution]:
        """The solutions of the numbers as they stand, modulo so many primes that agree."""
        if len(self._found) < count:
            question, tuned, first = self.question, tuning.current(), self.nullity.null_space
            if (
                not self._found
                and isinstance(first, ModularSolution)
                and first.question is question
            ):
                self._found.append(first)
            exact = question.is_exact
            lower = self.nullity.lower if exact else plain_solutions(question)
            work = None if exact and self._found else 4 * tuned.patience
            used = [solution.field.prime for solution in self._found]
            fresh = modular_solutions(Equations(question, tuned), lower, work, without=used)
            lucky = (s for s in fresh if s.dimension <= self.nullity.upper)
            self._found += itertools.islice(lucky, count - len(self._found))
        return self._found[:count]

    @cached_property
    def _modular_draws(self) -> list[tuple[Arithmetic, Draw]]:
        """A sum that is not always zero shows it on one of them, but for a chance below 2^-64.

        There are none if elimination fills in.
        """
        with suppress(WorkLimitError):
            count = primes_needed(2 * minor_bits(self._modular(1)[0]))
            if count == math.inf:
                raise UndecidedError("the horizon is too long for a test modulo primes")
            return [(s.field, s.draw(1, random=True)) for s in self._modular(int(count))]
        return []

    def _lifted(self, count: int) -> Draw | None:
        """The fractions with the solutions' residues modulo one prime, if a second agrees."""
        features = self.question.rewards.features
        width = features.width if features else 0
        try:
            first, second = self._modular(2)
        except WorkLimitError:
            return None
        if first.dimension < self.nullity.lower:
            return None
        draws = first.draw(count), second.draw(count)
        residues, others = (np.concatenate([d.unknowns[:width], d.changes]) for d in draws)
        if not np.array_equal(present := residues != 0, others != 0):
            return None
        if (lifted := reconstruct(residues[present], first.field.prime)) is None:
            return None
        again = modular.residues(lifted.numerators, lifted.denominators, second.field.prime)
        if not np.array_equal(again, others[present]):
            return None
        values = np.zeros(residues.shape)
        values[present] = lifted.numerators / lifted.denominators
        return Draw(values[width:], values[:width] * (features.scale[:, None] if features else 1))


def _vanish(sums: Sums, draws: list[tuple[Arithmetic, Draw]]) -> Array:
    return np.asarray(~np.hstack([sums(draw, field) for field, draw in draws]).any(axis=1))


def _too_faint() -> UndecidedError:
    return UndecidedError(
        "some changes are too nearly invisible to be told from the invisible ones in floats; give "
        "the numbers as short fractions, or pass ",
        Option("precision", 0),
    )
