"""Decides which discounts fit some equations, or withholds the answer."""

import math
from collections.abc import Callable
from typing import Protocol

from irlid.arrays import Floats
from irlid.errors import Option, UndecidedError
from irlid.inference.discounts.minima import minima, refine
from irlid.inference.discounts.pencil import Solution, misfit
from irlid.model.precision import DOUBT
from irlid.model.selection import ALL, Every

# A log probability that a solver wrote in full is taken to be right to this much.
EXACT = 1e-8
# A misfit that stays below this may be nothing but the solver's error, so its zeros prove nothing.
FAINT = 1e-6
WIDEST = 0.01  # a discount is reported only if those this far from it do not fit
ORDINARY = (math.sqrt(2) / 4, (math.sqrt(5) - 1) / 2, math.e / 3)  # no model singles these out


class Fitting(Protocol):
    """Equations that depend on the discount, as a `Pencil` holds them."""

    tolerance: Floats
    least_tolerance: float
    size: float

    def solve(self, discount: float) -> Solution: ...

    def may_fit_unrounded(self, discount: float) -> bool: ...


class Search:
    """Decides what one pencil allows. `is_stated`: the user gave the precision."""

    def __init__(self, pencil: Fitting, is_stated: bool, allows_one: bool) -> None:
        self._pencil, self._is_stated, self._allows_one = pencil, is_stated, allows_one

    def answer(self, places: list[float] | None) -> list[float] | Every:
        """The residual is analytic in γ, so it is 0 everywhere or only at some of its minima.

        If `places` are given, every discount that fits is known to be near one of them.
        """
        if places is not None:
            return self._roots_among(sorted(refine(self._residual, place) for place in places))
        if all(map(self._fits, ORDINARY)):
            return ALL
        largest = max(map(self._error, ORDINARY))
        if not self._is_stated and (largest < FAINT or all(map(self._may_fit, ORDINARY))):
            raise self._doubt("every discount comes", largest)
        return self._roots_among(minima(self._residual, self._noise()))

    def narrow_places(self, with_rounded_model: bool = True) -> list[float] | None:
        """The minima that may fit; None if they cannot be found, or if wider ranges may."""

        def is_open(discount: float) -> bool:
            return 0 <= discount <= 1 and (
                self._fits(discount) or (with_rounded_model and self._may_fit(discount))
            )

        if any(map(is_open, ORDINARY)):
            return None
        try:
            places = list(filter(is_open, minima(self._residual, self._noise())))
            is_wide = any(is_open(place + step) for place in places for step in (-WIDEST, WIDEST))
            return None if is_wide else places
        except UndecidedError:
            return None

    def _residual(self, discount: float) -> Floats:
        return self._pencil.solve(discount).residual

    def _roots_among(self, places: list[float]) -> list[float]:
        roots = self._distinct([place for place in places if self._fits(place)])
        if places and not roots and not self._is_stated:
            nearest = min(places, key=self._error)
            if EXACT < self._error(nearest) < DOUBT or self._may_fit(nearest):
                raise self._doubt(f"the discount {nearest:.6g} comes", self._error(nearest))
        return [rounded(root) for root in roots if self._is_isolated(root)]

    def _fits(self, discount: float) -> bool:
        return misfit(self._residual(discount)) <= 1

    def _may_fit(self, discount: float) -> bool:
        return self._pencil.may_fit_unrounded(discount)

    def _is_exact(self, discount: float) -> bool:
        """Whether it fits the numbers as they are given."""
        return self._error(discount) <= EXACT

    def _error(self, discount: float) -> float:
        """The largest error in a log probability, for the best reward."""
        pencil = self._pencil
        return float(abs(pencil.solve(discount).residual * pencil.tolerance).max(initial=0))

    def _noise(self) -> float:
        """What rounding puts into a residual, in tolerances."""
        return 1e-13 * self._pencil.size / self._pencil.least_tolerance

    def _test_for(self, discount: float) -> Callable[[float], bool]:
        """A root of the numbers as given stands, however far their rounding might move it."""
        is_as_given = not self._is_stated and self._is_exact(discount)
        return self._is_exact if is_as_given else self._fits

    def _distinct(self, places: list[float]) -> list[float]:
        """Of neighbours with nothing but fitting discounts between them, the best."""
        roots: list[float] = []
        for place in places:
            better, worse = sorted([place, (roots or [place])[-1]], key=self._error)
            if roots and self._test_for(worse)((worse + better) / 2):
                roots[-1] = better
            else:
                roots.append(place)
        return roots

    def _is_isolated(self, root: float) -> bool:
        """False for a root at 1 that is only a limit. Raises if a whole range fits."""
        fits = self._test_for(root)
        for other in (root - WIDEST, root + WIDEST):
            if 0 <= other <= 1 and fits(other):
                raise UndecidedError(
                    f"to within its rounding the policy fits a range of discounts near {root:.4g}, "
                    "though not all; more digits would narrow it"
                )
        if self._allows_one or root < 1 - 1e-9:
            return True
        if fits(1 - 1e-4):
            raise UndecidedError(
                "to within its rounding the policy fits the discounts just below 1, and fits them "
                "the better the nearer they are; more digits would tell which"
            )
        return False

    def _doubt(self, subject: str, error: float) -> UndecidedError:
        return UndecidedError(
            f"{subject} within {error:.1g} of the policy's logarithms, which is more than the "
            "rounding that they show, but may be their error or come from the model's rounding; "
            "state the error to allow with ",
            Option("precision"),
        )


def rounded(root: float) -> float:
    """Without the digits that are only noise."""
    return round(root, 9 if abs(round(root, 6) - root) < 5e-10 else 12)
