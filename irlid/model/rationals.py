"""Arrays of exact numbers."""

from dataclasses import dataclass
from fractions import Fraction

from irlid.arrays import Array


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
