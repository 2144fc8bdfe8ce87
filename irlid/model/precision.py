"""Reads how precise the input is. Each array and each column has its own precision.

Fractions and *designed* numbers, such as 0.8 and 1/3, are exact. Any other number has two
tolerances. Its visible *rounding* is half a step of the grid that the numbers lie on. But
rescaling hides such a grid, so a yes must also survive a change by the *doubt*. A precision that
the user states replaces both. docs/internals/rounding.md has the rule and its reasons.
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from irlid._kernels.rounding import find_fractions, survey_columns
from irlid.arrays import Array, Floats, Mask, Positions, States
from irlid.errors import InputError
from irlid.labels import quote
from irlid.model.numbers import DOUBLE, SINGLE
from irlid.model.rationals import Rationals

DOUBT = 1e-4  # of each probability, and of each feature's spread
DESIGNED_DENOMINATOR = 100  # the largest common one in a row of designed probabilities
DESIGNED_MULTIPLE = 20  # a designed column holds a handful of multiples of one unit, up to this
DESIGNED_WHOLE = 1000  # whole numbers that spread further may be measurements in a small unit


class Columns(NamedTuple):
    """What the entries of each column show."""

    rounding: Floats
    scale: Floats  # the largest magnitude; 1 in a column of zeros
    spread: Floats
    is_present: Mask  # is any entry other than 0?
    is_designed: Mask
    denominator: Floats  # the common one of a designed column; otherwise 1


COLUMN_OF_ONES = 0.0, 1.0, 0.0, True, True, 1.0


def read_precision(precision: Any) -> float | None:
    if precision is None:
        return None
    is_number = isinstance(precision, Real) and not isinstance(precision, bool | np.timedelta64)
    if not (is_number and 0 <= precision < 1):
        raise InputError(f"precision must be None or a number in [0, 1), not {quote(precision)}")
    return float(precision)


def read_columns(values: Floats, column: States | None, width: int, height: int) -> Columns:
    """The precision of each column, from all its entries. Those not listed are 0."""
    found = survey_columns(values, column, width)
    low, high, last_bit, step, distinct, bits, count = found[:7]
    scale, is_whole = np.maximum(high, -low), last_bit > 0.99
    rounding = np.maximum(np.maximum(step, last_bit) / 2, _relative(bits) * scale)
    with np.errstate(over="ignore"):
        spread = np.where(count < height, np.maximum(high - low, scale), high - low)
    # One magnitude is exact up to a scale, which no answer depends on.
    is_designed = (distinct <= 1) | (is_whole & (spread <= DESIGNED_WHOLE))
    denominator = np.ones(width)
    for j in np.flatnonzero(~is_designed & (distinct <= len(found) - 7)):
        if common := _designed_denominator(found[7 : 7 + int(distinct[j]), j], bits[j] <= 24):
            is_designed[j], denominator[j] = True, common
    unit = np.where(is_whole, 1, step)
    for j in np.flatnonzero(~is_designed & (unit > 1e-9) & (high / 2 - low / 2 <= count * unit)):
        # The entries must share out over the multiples in their range, with or without 0.
        points = round((high[j] - low[j]) / unit[j]) + 1
        if points <= DESIGNED_MULTIPLE or (count[j] % points and count[j] % (points - 1)):
            continue
        if _counts_evenly(values if column is None else values[column == j], unit[j]):
            is_designed[j], denominator[j] = True, round(1 / min(unit[j], 1))
    rounding[is_designed | is_whole], scale[count == 0] = 0, 1
    return Columns(rounding, scale, np.minimum(spread, 1e308), count > 0, is_designed, denominator)


def column_rounding(values: Floats) -> float:
    """The visible rounding of one column, NaN aside. A reader notes it before it averages."""
    return float(read_columns(values[np.isfinite(values)], None, 1, 0).rounding[0])


def _relative(bits: Array) -> Floats:
    """The rounding of the narrowest float type with so many binary digits, as a share."""
    types = np.array([7, 8, 11, 24, 53])  # none, bfloat16, float16, float32 and float64
    return np.array([0, 2.0**-8, 2.0**-11, SINGLE, 2 * DOUBLE])[types.searchsorted(bits.round())]


def _designed_denominator(magnitudes: Floats, is_single: bool) -> int:
    """The common denominator of a handful of magnitudes if they are designed, else 0."""
    found = find_fractions(np.ascontiguousarray(magnitudes), is_single)
    if found is None:
        return 0
    tops, common = found[0].tolist(), math.lcm(*found[1].tolist())
    most = 2**20 if len(tops) <= 2 else DESIGNED_MULTIPLE
    return common if magnitudes.max() * common <= 1.01 * most * math.gcd(*tops) < 2**50 else 0


def _counts_evenly(values: Floats, unit: float) -> bool:
    """Whether the values run through a range of multiples, each equally often, as ages or levels
    do. Rounded measurements fill their grid unevenly."""
    multiples = np.rint(values[values != 0] / unit)
    if abs(values[values != 0] / unit - multiples).max() > 0.01:
        return False
    counts = np.bincount((multiples - multiples.min()).astype(np.int64))
    counts = np.delete(counts, np.flatnonzero(np.arange(len(counts)) == -multiples.min()))
    return bool(counts.min() == counts.max())


def rounding_of_floats(values: Floats) -> Floats:
    """The visible rounding of each of some probabilities that stand for no fractions."""
    step, share = grid_of_floats(values)
    return np.maximum(step, share * values)


def grid_of_floats(values: Floats) -> tuple[float, float]:
    """That rounding is the larger of this step and this share of the value."""
    _, _, last_bit, step, _, bits = survey_columns(values, None, 1)[:6]
    grid = max(step[0], last_bit[0])
    # A grid of hundredths or coarser is a design, which a stray 1e-17 has kept from being exact.
    return grid / 2 if grid < 0.005 else 0, max(_relative(bits)[0], DOUBLE)


def rounding_of_fractions(exact: Rationals, start: Positions) -> Floats | None:
    """The same for floats that stand for fractions whose rows sum to 1; None if designed.

    Decimals share one grid. Other rows are counts, or decimals divided by their sum, and each has
    the grid of its own common denominator.
    """
    bottoms = exact.denominators
    if bottoms.max() <= DESIGNED_DENOMINATOR:
        present = np.flatnonzero(np.bincount(bottoms))
        if math.lcm(*present.tolist()) <= DESIGNED_DENOMINATOR:
            return None
    first, sizes = start[:-1], np.diff(start)
    # A common denominator that overflows no longer divides by the row's own.
    common = np.lcm.reduceat(bottoms, first)
    overflows = np.logical_or.reduceat(np.repeat(common, sizes) % bottoms != 0, first)
    common = np.where(overflows | (common <= 0), 1 << 52, common)
    is_uniform = (common == sizes) & (np.add.reduceat(exact.numerators, first) == sizes)
    is_rounded = (common > DESIGNED_DENOMINATOR) & ~is_uniform
    if not is_rounded.any():
        return None
    for places in range(3, 7):
        if not (10**places % common[is_rounded]).any():
            return np.full(len(bottoms), 0.5 * 10.0**-places)
    usual = np.median(common[is_rounded])
    return np.repeat(0.5 / np.where(is_rounded, common, usual), sizes)
