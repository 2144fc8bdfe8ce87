"""Finds the directions whose residuals a shake of the input moves by about their own size.

The part of a move that a small turn towards steady directions takes up does not count: after a
shake, a direction that has decayed along a chain is another one, but no more visible. So the steady
directions are set aside round by round, and each shaken residual is taken modulo theirs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irlid.arrays import Floats
from irlid.budget import check
from irlid.errors import UndecidedError
from irlid.linalg.stoppable import svd, triangle

# Shares of the magnitudes behind a residual, whose arithmetic errs by some 1e-16 to 1e-15. Every
# residual is taken to be at least the first, and one above the second can be told from zero.
RESOLUTION, CLEAR = 5e-14, 1e-14
SHAKES = 8
SURELY_STEADY = 300  # times the effect of a first shake
FEW_SHAKES = 5  # times the threshold of all shakes, after three
FOCUS_ROWS = 16


class Residuals(NamedTuple):
    """A column for each direction. The norm of `size` times a combination is its magnitude."""

    rows: Floats
    size: Floats

    def times(self, combinations: Floats) -> "Residuals":
        return Residuals(self.rows @ combinations, self.size @ combinations)


class Fragile(NamedTuple):
    unknowns: Floats  # a column for each fragile direction
    steady: Floats  # and for each other one whose residual stands clear of the arithmetic
    ratio: float = 0  # the greatest fragile residual, in units of a shake's effect
    steadiest: float = math.inf  # the least such ratio among the other directions
    n_moved: int = 0  # the first so many moved by far more than the arithmetic errs


def find_fragile(
    unknowns: Floats,
    steady: Floats,
    given: Residuals,
    shaken: Callable[[Floats, int], Floats],
    is_large: bool,
) -> Fragile:
    """`given` has the residuals of `unknowns`, which are orthogonal to those of `steady`.

    `shaken` gives the residuals of some directions after the shake with some seed. One or two
    shakes settle most directions, and further ones are taken only for borderline cases.
    """
    steadiest, moved = math.inf, list[Floats]()
    for count in (1, 3, SHAKES) if is_large else (2, SHAKES):
        both, known = np.hstack([steady, unknowns]), steady.shape[1]
        seeds = range(len(moved), count)
        moved += [_modulo(*np.hsplit(shaken(both, seed), [known])) for seed in seeds]
        while True:
            effects = [rows - given.rows for rows in moved]
            ratios, directions = _compare(given, effects)
            if count < 3:
                is_fragile = ratios < SURELY_STEADY
            else:
                below = _fragile_below([effect @ directions for effect in effects])
                is_fragile = ratios < below * (1 if count == SHAKES else FEW_SHAKES)
                if count == SHAKES and is_fragile.sum() == 1 and ratios[0] > 0.01:
                    is_fragile &= not _stands_out(given.rows, effects, directions[:, 0])
            if is_fragile.all():
                break
            steadiest = float(ratios[~is_fragile].min(initial=steadiest))
            residual, size = (np.linalg.norm(part, axis=0) for part in given.times(directions))
            firm = directions[:, ~is_fragile & (residual > CLEAR * size)]
            rest = np.linalg.qr(directions[:, is_fragile])[0]
            steady, unknowns = np.hstack([steady, unknowns @ firm]), unknowns @ rest
            if not is_fragile.any():
                return Fragile(unknowns, steady, 0, steadiest)
            given, moved = given.times(rest), [_modulo(rows @ firm, rows @ rest) for rows in moved]
        if ratios.max() <= 1:
            break
    moves, size = (np.linalg.norm(rows @ directions, axis=0) for rows in (effects[0], given.size))
    is_moved = moves > 20 * RESOLUTION * size
    ordered = directions[:, np.argsort(~is_moved, stable=True)]
    return Fragile(unknowns @ ordered, steady, float(ratios.max()), steadiest, int(is_moved.sum()))


def _modulo(steady: Floats, rows: Floats) -> Floats:
    """The part of each column that is orthogonal to the nearly orthogonal columns of `steady`."""
    check()
    if not steady.shape[1]:
        return rows
    steady = steady / np.linalg.norm(steady, axis=0).clip(min=1e-300)
    return np.asarray(rows - steady @ np.linalg.lstsq(steady.T @ steady, steady.T @ rows)[0])


def _stands_out(rows: Floats, effects: list[Floats], direction: Floats) -> bool:
    """Whether a few residuals are far above their effects. A sum over all rows would swallow a
    real difference in a few, such as one toll."""
    if len(rows) <= 64 * FOCUS_ROWS:
        return False
    alone = rows @ direction
    focus = np.argpartition(abs(alone), -FOCUS_ROWS)[-FOCUS_ROWS:]
    moved = np.linalg.norm([effect[focus] @ direction for effect in effects])
    return bool(np.linalg.norm(alone[focus]) * math.sqrt(SHAKES) > 40 * moved)


def _compare(given: Residuals, effects: list[Floats]) -> tuple[Floats, Floats]:
    """The generalised singular values of the residuals against the effects, ascending, and their
    directions. Each is the least ratio of the two that is left beside the ones before it."""
    inverse = np.linalg.inv(
        triangle(np.concatenate([triangle(given.rows), RESOLUTION * given.size]))
    )
    moved = triangle(np.concatenate([triangle(effect) for effect in effects])) @ inverse
    _, sizes, right = svd(moved / math.sqrt(len(effects)), full_matrices=True)
    directions = inverse @ right.T
    if not np.isfinite(directions).all():
        raise UndecidedError("the values are too large to compute with in floats")
    ratios = 1 / np.pad(sizes, (0, len(right) - len(sizes))).clip(min=1e-300)
    return ratios, directions / np.linalg.norm(directions, axis=0)


def _fragile_below(effects: list[Floats]) -> Floats:
    """For each direction, the ratio that rounding alone is most unlikely to pass.

    It is 12.5 if all shakes move the residual along one line, as the ratio then follows Student's
    t, and falls to 2.5 as they spread over more dimensions.
    """
    check()
    stack = np.array(effects)
    products = np.einsum("irk,jrk->kij", stack, stack, optimize=True)
    own = np.einsum("kii->ki", products)
    shared = np.square(products).sum(axis=(1, 2)) - np.square(own).sum(axis=1)
    most = np.square(own.sum(axis=1)) - np.square(own).sum(axis=1)
    return np.asarray(2.5 + 10 * np.sqrt(shared.clip(min=0) / (most + 1e-300)))
