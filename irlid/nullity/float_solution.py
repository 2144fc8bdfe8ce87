"""Solves a question in floats, and sorts its directions into three kinds.

A direction's *residual* is what it leaves of the system's equations, together with its advantages
in the settings that are still pending. It is *fragile* if rounding may be all that makes it
visible; fragility.py finds those. It is *faint* if it is not fragile, but its residual is lost in
the arithmetic: it is then a solution, or has decayed along a chain, and only exact arithmetic can
tell which. All other directions are clearly visible. docs/internals/rounding.md has the argument.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from irlid.arrays import Array, Floats
from irlid.caching import cached_property
from irlid.linalg.near_null import NearNullSpace
from irlid.linalg.stoppable import svd, triangle
from irlid.model.tolerance import Tolerance
from irlid.nullity.equations import Equations
from irlid.nullity.forms import Draw, System, require_room
from irlid.nullity.fragility import Fragile, Residuals, find_fragile
from irlid.nullity.restrict import require_short
from irlid.problem.advantage import AdvantageMap
from irlid.problem.arithmetic import FLOATS, Floating
from irlid.problem.shake import LEAST_SHAKE, Shake

# The share of its magnitudes below which a residual is faint; far above the arithmetic's error.
FAINT = 1e-10
SKETCH_ROWS = 2053


@dataclass(frozen=True)
class FloatSolution:
    """The system's near-null space, of which the directions `tried` have been examined, over the
    last `steps` decisions of the pending settings."""

    equations: Equations
    system: System
    space: NearNullSpace | None  # None if the unknowns are a few coefficients, and all are tried
    tried: Floats | None = None
    steps: int = 0

    @classmethod
    def of(cls, equations: Equations) -> "FloatSolution":
        system = equations.system(FLOATS)
        if equations.has_few_features(exact=False):
            return cls(equations, system, None)
        noise = equations.noise(system)
        space = NearNullSpace(system.matrix, system.block_start, noise, equations.tuning)
        return cls(equations, system, space)

    @property
    def total(self) -> int:
        return self.system.matrix.width if self.space is None else self.space.dimension

    @property
    def untried(self) -> int:
        return self.total - (0 if self.tried is None else int(self.tried.shape[1]))

    @property
    def is_whole(self) -> bool:
        """Whether the residuals cover every decision."""
        return all(not s.is_finite or s.span <= self.steps for s in self.system.pending)

    @property
    def dimension(self) -> int:
        """An upper bound on the nullity of every question within the tolerance (claim 13)."""
        if self.tried is None:
            return self.total
        unclear = self.lost.shape[1] + self._fragile_and_seen.unknowns.shape[1]
        return int(self.untried + unclear)

    @property
    def least(self) -> float:
        """The least value that `dimension` takes to be other than zero."""
        least = 1.0 if self.space is None else min(1.0, self.space.least)
        if self.tried is None:
            return least
        question, sizes = self.equations.question, self._split[0]
        shaken = self._fragile_and_seen.steadiest * max(question.rounding, question.tolerance.doubt)
        return min(
            least, float(sizes[sizes > FAINT].min(initial=1)) if question.is_exact else shaken
        )

    def trying(self, count: int, steps: int) -> "FloatSolution":
        """The same, with all directions or so many random ones examined over so many steps."""
        tried = self.tried
        if tried is None or tried.shape[1] != min(count, self.total):
            tried = self._unknowns(count, random=True)
        return replace(self, tried=tried, steps=steps)

    @property
    def lost(self) -> Floats:
        """The directions whose residual is lost in the arithmetic, the least last."""
        sizes, directions = self._split
        return self._examined @ directions[:, sizes <= FAINT]

    @property
    def fragile(self) -> Fragile:
        """The fragile directions among those tried."""
        bands = self._fragile_bands
        unknowns = np.hstack([band.unknowns for band in bands])
        return Fragile(unknowns, bands[-1].steady, max(band.ratio for band in bands))

    @cached_property
    def rounded(self) -> Floats:
        """Those of them that are fragile even within the visible rounding.

        A no will rest on them, so the first shake must have moved them far above the arithmetic.
        """
        tolerance, found = Tolerance(self.equations.question.precision), [self.fragile]
        for band in self._fragile_bands:
            moved = band.unknowns[:, : band.n_moved]
            found.append(self.fragile_among(moved, found[-1].steady, tolerance))
        return np.hstack([band.unknowns for band in found[1:]])

    @cached_property
    def _fragile_bands(self) -> list[Fragile]:
        """The directions are taken by the size of their residuals, so that no fainter one blurs
        those that are set aside as steady."""
        (sizes, directions), found = self._split, [self._fragile_and_seen]
        for high, low in pairwise([FAINT, FAINT / 1e2, FAINT / 1e4, -1]):
            band = directions[:, (low < sizes) & (sizes <= high)]
            given, tolerance = self._residuals.times(band), self.equations.question.tolerance
            found.append(
                self.fragile_among(self._examined @ band, found[-1].steady, tolerance, given)
            )
        return found

    @property
    def n_faint(self) -> int:
        return self.dimension - self.untried - int(self.fragile.unknowns.shape[1])

    def fragile_among(
        self, unknowns: Floats, steady: Floats, tolerance: Tolerance, given: Residuals | None = None
    ) -> Fragile:
        """The combinations of some directions that are fragile, beside the `steady` ones."""
        if not unknowns.shape[1] or self.equations.question.is_exact:
            return Fragile(unknowns[:, :0], steady)

        def shaken(directions: Floats, seed: int) -> Floats:
            return self.residuals(directions, Floating(Shake(tolerance, seed)))[0].rows

        given = given or self.residuals(unknowns)[0]
        is_large = unknowns.shape[1] * self.equations.question.n_pairs >= 1e5
        # Finite sweeps of a few features take little memory, and leave a core idle.
        is_light = self.space is None and all(s.is_finite for s in self.system.pending)
        threads = 2 if is_large and is_light else 1
        return find_fragile(unknowns, steady, given, shaken, is_large, threads)

    def residuals(self, unknowns: Floats, floats: Floating = FLOATS) -> tuple[Residuals, Floats]:
        """The residuals of some directions, and the directions as corrected for these numbers."""
        system = self.system if floats is FLOATS else self.equations.system(floats)
        if self.space is None:
            rows = system.matrix.apply(unknowns, 0)
            size = len(rows) * abs(unknowns).sum(axis=0) ** 2
        else:
            unknowns, rows = self.space.corrected(system.matrix, unknowns, floats is not FLOATS)
            size = 4 * np.square(unknowns).sum(axis=0) + len(rows) * abs(unknowns).max(axis=0) ** 2
        blocks, changes = [rows], None
        for setting in system.pending:
            if setting.is_finite and not self.steps:
                continue
            changes = system.changes().apply(unknowns, 0) if changes is None else changes
            advantage, largest = AdvantageMap(setting, floats), _largest(changes)
            if self.space is None:  # a feature errs by a share of its scale, on any pairs
                largest = np.maximum(largest, abs(unknowns).max(axis=0))
            if not setting.is_finite:
                rows, values = advantage.stationary(changes)
                size += setting.dynamics.n_pairs * np.maximum(largest, _largest(values)) ** 2
                blocks.append(rows)
                continue
            sweep = advantage.sweep(changes, self._from_last_values)
            stop, height = max(setting.span - self.steps, 0), 6 * (self.total - self.untried)
            rows, count = sweep.sketch_until(stop, SKETCH_ROWS + height, largest)
            size += count * largest**2
            blocks.append(rows)
        size = np.sqrt(size + np.square(unknowns).sum(axis=0) * 1e-12)
        return Residuals(np.concatenate(blocks), np.diag(size)), unknowns

    def solutions(self, count: int, dimension: int, random: bool = False) -> Floats:
        """The unknowns of `count` solutions, or of all that were tried, out of `dimension`."""
        if self.tried is None:
            return self._unknowns(count, random)
        found = np.hstack([self.lost[:, ::-1], self._fragile_and_seen.unknowns])
        found = found[:, : dimension - self.total + self.tried.shape[1]]
        return np.asarray(np.linalg.qr(found)[0])

    def shaken(self, unknowns: Floats, floats: Floating) -> Floats:
        """The directions near some solutions that come closest to solving other numbers."""
        if self.tried is None:
            return self.residuals(unknowns, floats)[1]
        sizes, directions = self._split
        seen = self.tried @ directions[:, sizes > FAINT]
        fragile = np.linalg.qr(self._fragile_and_seen.unknowns)[0]
        others = svd(seen - fragile @ (fragile.T @ seen))[0][:, : seen.shape[1] - fragile.shape[1]]
        found, both = self.residuals(np.hstack([others, unknowns]), floats)
        square, k = triangle(found.rows), others.shape[1]
        return np.asarray(
            both[:, k:] - both[:, :k] @ np.linalg.lstsq(square[:, :k], square[:, k:])[0]
        )

    def draw(self, unknowns: Floats, floats: Floating = FLOATS) -> Draw:
        """The changes of reward that belong to some directions."""
        system = self.system if floats is FLOATS else self.equations.system(floats)
        changes = system.changes().apply(unknowns, 0)
        if self._from_last_values and changes.shape[1]:
            (setting,) = self.equations.question.settings
            sweep = AdvantageMap(setting, floats).sweep(changes, from_last_values=True)
            last = setting.visits.last
            stop = int(last[last >= 0].min(initial=setting.span))
            require_short(setting.span - stop)
            sweep.sketch_until(stop, 1, np.zeros(changes.shape[1]))
            changes = sweep.completed
        return Draw(changes, unknowns)

    @property
    def _from_last_values(self) -> bool:
        return self.equations.question.unrestricted_setting in self.equations.unrollings

    @property
    def _examined(self) -> Floats:
        assert self.tried is not None
        return self.tried

    def _unknowns(self, count: int, random: bool) -> Floats:
        count = min(count, self.total)
        require_room(count, self.equations.question, self.system)
        coordinates = np.eye(self.total, count)
        if random and count < self.total:
            coordinates = np.random.default_rng(0).standard_normal((self.total, count))
        if self.space is None:
            return coordinates
        unknowns = self.space.corrected(self.system.matrix, self.space.vectors(coordinates))[0]
        return np.asarray(unknowns @ np.linalg.inv(triangle(unknowns))) if count else unknowns

    @cached_property
    def _residuals(self) -> Residuals:
        return self.residuals(self._examined)[0]

    @cached_property
    def _split(self) -> tuple[Floats, Floats]:
        """The singular values of the residuals, as shares of their magnitudes, and the vectors."""
        rows, size = self._residuals
        _, sizes, right = svd(triangle(rows) / size.diagonal(), full_matrices=True)
        return np.pad(sizes, (0, len(right) - len(sizes))), right.T / size.diagonal()[:, None]

    @property
    def _largest_effect(self) -> float:
        """A bound on how far a shake can move a residual of a few features, as a share of its
        magnitudes. Each decision adds the errors of one reward and of one row of probabilities."""
        question = self.equations.question
        if self.space is not None or question.is_exact:
            return math.inf
        longest, decisions = 1, 1.0
        for setting in question.settings:
            longest = max(longest, int(np.diff(setting.dynamics.edge_start).max()))
            lasting = 1 / max(1 - setting.discount.value, 1e-300)
            decisions = max(decisions, min(self.steps, lasting) if setting.is_finite else lasting)
        error = max(question.rounding * longest, question.tolerance.doubt, LEAST_SHAKE)
        # A feature's spread is at most twice its scale, and an advantage is a difference.
        return 8 * decisions * error * math.sqrt(self.total)

    @cached_property
    def _fragile_and_seen(self) -> Fragile:
        sizes, directions = self._split
        seen = directions[:, sizes > FAINT]
        if (ratio := sizes.min(initial=1) / self._largest_effect) > 4:
            return Fragile(self._examined[:, :0], self._examined, 0, ratio)
        tolerance = self.equations.question.tolerance
        return self.fragile_among(
            self._examined @ seen, self._examined[:, :0], tolerance, self._residuals.times(seen)
        )


def _largest(values: Array) -> Floats:
    """The largest magnitude in each column. NumPy is slow along a short last axis."""
    whole = len(values) // 64 * 64
    slabs = values[:whole].reshape(-1, 64, values.shape[1])
    rows = slabs.max(axis=0, initial=0), slabs.min(axis=0, initial=0), values[whole:]
    return np.asarray(abs(np.concatenate(rows)).max(axis=0))
