"""A domain drawn as a table: a column for each state, in order, and a row for each action.

It suits chains, and graphs so well connected that any layout would be a tangle. It has no limit.
"""

import math

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from irlid.arrays import Array, Floats
from irlid.model.domain import Domain
from irlid.plot import style
from irlid.plot.canvas import MOST_PIXELS, Canvas, Paint, key, on_top, rasterise

MOST_ROWS = 40


class Table(Canvas):
    def __init__(self, domain: Domain) -> None:
        n, dynamics = domain.n_states, domain.dynamics
        super().__init__(domain, np.column_stack([np.arange(n), np.full(n, -0.5)]))
        actions, counts = domain.parts.actions, np.diff(dynamics.pair_start)
        self.row, self.meaning = domain.parts.action_codes(), "action"
        self.names = style.names(actions) if len(actions) <= MOST_ROWS else None
        if self.names is None:
            self.row = np.arange(dynamics.n_pairs) - dynamics.pair_start[dynamics.pair_state]
            self.names = [str(k + 1) for k in range(min(int(counts.max()), MOST_ROWS + 1))]
            self.meaning = "action, counted within its state"
        self._has_rows = 0 < len(self.names) <= MOST_ROWS
        if not self._has_rows:
            self.row, self.names, self.meaning = 0 * self.row, ["all"], "actions"

    @property
    def shows_pairs(self) -> bool:
        return self._has_rows

    @property
    def is_merged(self) -> bool:
        return self.domain.n_states > MOST_PIXELS

    @property
    def mark_size(self) -> float:
        return 4

    @property
    def _step(self) -> int:
        """The states in one column of pixels."""
        return math.ceil(self.domain.n_states / MOST_PIXELS)

    def pairs_to_draw(self, size: Floats, is_averaged: bool) -> Array:
        if is_averaged:
            return np.arange(len(size))
        return on_top(self.dynamics.pair_state // self._step * MOST_ROWS + self.row, size)

    def paint(self, axes: Axes, paint: Paint) -> list[Artist]:
        assert self.names is not None
        n, height, step = self.domain.n_states, len(self.names), self._step
        state, row = self.dynamics.pair_state, self.row
        if len(paint.pairs) and self.shows_pairs:
            state, row, colours = state[paint.pairs], row[paint.pairs], paint.pair_colours
            rank = None if paint.rank is None else np.arange(len(state), dtype=float)
        else:
            colours, rank = paint.states[state], None if paint.rank is None else paint.rank[state]
        image = rasterise((height, math.ceil(n / step)), row, state // step, colours, rank)
        is_empty = image[..., 3] == 0
        image[is_empty] = to_rgba(style.WALL)
        extent = -0.5, step * image.shape[1] - 0.5, height - 0.5, -0.5
        axes.imshow(image, extent=extent, interpolation="nearest", aspect="auto")
        axes.set_box_aspect(min(0.12 + 0.1 * height, 0.8))
        axes.hlines(np.arange(height - 1) + 0.5, -0.5, n - 0.5, colors="white", lw=1)
        axes.set(xlim=(-0.5, n - 0.5), ylim=(height - 0.5, -0.5))
        axes.set_yticks(range(height), self.names, **style.PLAIN)
        axes.set_ylabel(self.meaning, fontsize="small")
        self._name_states(axes)
        axes.tick_params(labelsize="small" if height <= 20 else "xx-small")
        return [key(style.WALL, "no such action")] if is_empty.any() else []

    def _name_states(self, axes: Axes) -> None:
        n = self.domain.n_states
        spaced = MaxNLocator(5, integer=True, min_n_ticks=1).tick_values(0, n - 1)
        ticks = list(range(n)) if n <= 6 else [int(tick) for tick in spaced if 0 <= tick < n]
        names = style.names(map(self.domain.state_label, ticks), 11)
        axes.set_xticks(ticks, names or list(map(str, ticks)), **style.PLAIN)
        axes.set_xlabel("state" if names else "state, by its index", fontsize="small")
