"""Arrays of exact numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational

import numpy as np

from irlid._kernels.rounding import add_fractions
from irlid.arrays import Array, Positions
from irlid.budget import check


@dataclass(frozen=True)
class Rationals:
    """Fractions in lowest terms, as two arrays of one shape.

    Both are int64 or, if some entry does not fit, both hold Python integers.
    Denominators are positive.
    """

    numerators: Array
    denominators: Array

    def take(self, index: Array | slice) -> "Rationals":
        return Rationals(self.numerators[index], self.denominators[index])

    def fractions(self) -> list[Fraction]:
        """The entries in row-major order."""
        pairs = zip(self.numerators.flat, self.denominators.flat, strict=True)
        return [Fraction(int(numerator), int(denominator)) for numerator, denominator in pairs]

    @classmethod
    def of(cls, fractions: Sequence[Rational], shape: tuple[int, ...] = (-1,)) -> "Rationals":
        parts = [[int(f.numerator) for f in fractions], [int(f.denominator) for f in fractions]]
        try:
            both = np.array(parts, np.int64)
        except OverflowError:
            both = np.array(parts, object)
        return cls(both[0].reshape(shape), both[1].reshape(shape))

    def sums(self, start: Positions) -> "Rationals":
        """The sum of each run `start[i]:start[i + 1]` of a vector with no negative entry."""

        def add(run: int) -> Fraction:
            check()
            return sum(self.take(slice(start[run], start[run + 1])).fractions(), Fraction())

        if self.numerators.dtype == object:
            return Rationals.of([add(run) for run in range(len(start) - 1)])
        top, bottom = add_fractions(self.numerators, self.denominators, start)
        if bottom.all():
            return Rationals(top, bottom)
        too_large = np.flatnonzero(bottom == 0)
        rest = Rationals.of([add(run) for run in too_large.tolist()])
        top, bottom = top.astype(rest.numerators.dtype), bottom.astype(rest.numerators.dtype)
        top[too_large], bottom[too_large] = rest.numerators, rest.denominators
        return Rationals(top, bottom)
