"""Finds the directions whose residuals a shake of the input moves by about their own size.

The part of a move that a small turn towards steady directions takes up does not count: after a
shake, a direction that has decayed along a chain is another one, but no more visible. So the steady
directions are set aside round by round, and each shaken residual is taken modulo theirs.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from irlid.arrays import Floats
from irlid.budget import check
from irlid.errors import UndecidedError
from irlid.linalg.stoppable import svd, triangle
from irlid.machine import in_threads

# Shares of the magnitudes behind a residual, whose arithmetic errs by some 1e-16 to 1e-15. Every
# residual is taken to be at least the first, and one above the second can be told from zero.
RESOLUTION, CLEAR = 5e-14, 1e-14
SHAKES = 8
SURELY_STEADY = 300  # times the effect of a first shake
FEW_SHAKES = 5  # times the threshold of all shakes, after three
FOCUS_ROWS = 16
SLAB_ROWS = 8192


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
    threads: int,
) -> Fragile:
    """`given` has the residuals of `unknowns`, which are orthogonal to those of `steady`.

    `shaken` gives the residuals of some directions after the shake with some seed. One or two
    shakes settle most directions, and further ones are taken only for borderline cases, on up
    to so many `threads`.
    """
    steadiest, moved = math.inf, list[Floats]()
    for count in (1, 3, SHAKES) if is_large else (2, SHAKES):
        both, known = np.hstack([steady, unknowns]), steady.shape[1]
        parts = np.hsplit(np.eye(both.shape[1]), [known])
        moved += in_threads(
            lambda seed: _modulo(shaken(both, seed), *parts),  # noqa: B023
            range(len(moved), count),
            most=threads,
        )
        while True:
            ratios, directions = _compare(given, moved)
            if count < 3:
                is_fragile = ratios < SURELY_STEADY
            else:
                below = _fragile_below(given, moved, directions)
                is_fragile = ratios < below * (1 if count == SHAKES else FEW_SHAKES)
                if count == SHAKES and is_fragile.sum() == 1 and ratios[0] > 0.01:
                    is_fragile &= not _stands_out(given.rows, moved, directions[:, 0])
            if is_fragile.all():
                break
            steadiest = float(ratios[~is_fragile].min(initial=steadiest))
            residual, size = map(_norms, given.times(directions))
            firm = directions[:, ~is_fragile & (residual > CLEAR * size)]
            rest = np.linalg.qr(directions[:, is_fragile])[0]
            steady, unknowns = np.hstack([steady, unknowns @ firm]), unknowns @ rest
            if not is_fragile.any():
                return Fragile(unknowns, steady, 0, steadiest)
            given, moved = given.times(rest), [_modulo(rows, firm, rest) for rows in moved]
        if ratios.max() <= 1:
            break
    moves, size = (_norms(rows @ directions) for rows in (moved[0] - given.rows, given.size))
    is_moved = moves > 20 * RESOLUTION * size
    ordered = directions[:, np.argsort(~is_moved, stable=True)]
    return Fragile(unknowns @ ordered, steady, float(ratios.max()), steadiest, int(is_moved.sum()))


def _norms(columns: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", columns, columns)))


def _effects(given: Residuals, moved: list[Floats]) -> Iterator[Floats]:
    """What each shake did to the residuals, as shakes x rows x directions, a slab at a time."""
    for top in range(0, len(given.rows), SLAB_ROWS):
        check()
        slab = slice(top, top + SLAB_ROWS)
        effects = np.array([rows[slab] for rows in moved])
        effects -= given.rows[slab]
        yield effects


def _modulo(rows: Floats, steady: Floats, others: Floats) -> Floats:
    """The `others` combinations of the columns, less their part along the `steady` ones, which are
    nearly orthogonal."""
    check()
    if not steady.shape[1]:
        return rows @ others
    steady, rows = rows @ steady, rows @ others
    squares = steady.T @ steady
    scale = 1 / np.sqrt(squares.diagonal()).clip(min=1e-150)[:, None]
    rows -= steady @ (
        scale * np.linalg.lstsq(scale * squares * scale.T, scale * (steady.T @ rows))[0]
    )
    return rows


def _stands_out(rows: Floats, moved: list[Floats], direction: Floats) -> bool:
    """Whether a few residuals are far above their effects. A sum over all rows would swallow a
    real difference in a few, such as one toll."""
    if len(rows) <= 64 * FOCUS_ROWS:
        return False
    alone = rows @ direction
    focus = np.argpartition(abs(alone), -FOCUS_ROWS)[-FOCUS_ROWS:]
    effect = np.linalg.norm([(own[focus] - rows[focus]) @ direction for own in moved])
    return bool(np.linalg.norm(alone[focus]) * math.sqrt(SHAKES) > 40 * effect)


def _compare(given: Residuals, moved: list[Floats]) -> tuple[Floats, Floats]:
    """The generalised singular values of the residuals against the effects, ascending, and their
    directions. Each is the least ratio of the two that is left beside the ones before it."""
    inverse = np.linalg.inv(
        triangle(np.concatenate([triangle(given.rows), RESOLUTION * given.size]))
    )
    slabs = [triangle(slab.reshape(-1, len(inverse))) for slab in _effects(given, moved)]
    effects = triangle(np.concatenate([given.rows[:0], *slabs])) @ inverse
    _, sizes, right = svd(effects / math.sqrt(len(moved)), full_matrices=True)
    directions = inverse @ right.T
    if not np.isfinite(directions).all():
        raise UndecidedError("the values are too large to compute with in floats")
    ratios = 1 / np.pad(sizes, (0, len(right) - len(sizes))).clip(min=1e-300)
    return ratios, directions / np.linalg.norm(directions, axis=0)


def _fragile_below(given: Residuals, moved: list[Floats], directions: Floats) -> Floats:
    """For each direction, the ratio that rounding alone is most unlikely to pass.

    It is 12.5 if all shakes move the residual along one line, as the ratio then follows Student's
    t, and falls to 2.5 as they spread over more dimensions.
    """
    products = np.zeros((len(directions), len(moved), len(moved)))
    for effects in _effects(given, moved):
        along = directions.T @ effects.reshape(-1, len(directions)).T
        along = along.reshape(len(directions), len(moved), -1)
        products += along @ along.transpose(0, 2, 1)
    own = np.einsum("kii->ki", products)
    shared = np.square(products).sum(axis=(1, 2)) - np.square(own).sum(axis=1)
    most = np.square(own.sum(axis=1)) - np.square(own).sum(axis=1)
    return np.asarray(2.5 + 10 * np.sqrt(shared.clip(min=0) / (most + 1e-300)))
