"""A domain's place on the page, and what a grid, a graph and a table have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from irlid.arrays import Array, Floats, States
from irlid.budget import check
from irlid.caching import cached_property
from irlid.model.domain import Domain
from irlid.plot import style

MOST_MARKS = 60  # starts or terminal states; more would hide the picture
MOST_CIRCLED = 40
MOST_PIXELS = 400  # across an image, so that each of its pixels is still seen on the page
POLLED_FROM = 100_000  # pairs
LINES_AT_ONCE = 5000  # segments in one path, which the renderer takes whole


class Paint(NamedTuple):
    """Colours are rows of red, green, blue and alpha.

    `pairs` are drawn over the states in order, later ones on top. Where several states fall on one
    pixel it shows the one of highest `rank`, or without ranks their mean colour.
    """

    states: Floats
    pairs: Array = np.empty(0, np.int64)
    pair_colours: Floats = np.empty((0, 4))
    rank: Floats | None = None


class Canvas(ABC):
    """`points` has the place of each state, or NaN for one that is not drawn."""

    def __init__(self, domain: Domain, points: Floats) -> None:
        self.domain, self.dynamics, self.points = domain, domain.dynamics, points
        self.starts = domain.dynamics.initial

    @abstractmethod
    def paint(self, axes: Axes, paint: Paint) -> list[Artist]:
        """Draw the whole domain, and give legend entries for whatever needs explaining."""

    @property
    @abstractmethod
    def shows_pairs(self) -> bool:
        """Whether each action has a place of its own."""

    @property
    @abstractmethod
    def mark_size(self) -> float:
        """In points, for a mark on one state."""

    @property
    def is_merged(self) -> bool:
        """Whether one pixel stands for several states."""
        return False

    @property
    def terminal_points(self) -> Floats:
        return self.points[self.dynamics.terminal]

    @cached_property
    def edge_source(self) -> States:
        return np.repeat(self.dynamics.pair_state, np.diff(self.dynamics.edge_start))

    def poll(self) -> None:
        """A small picture is quick to finish, so it is not given up when time runs out."""
        if self.dynamics.n_pairs > POLLED_FROM:
            check()

    def pairs_to_draw(self, size: Floats, is_averaged: bool) -> Array:
        """In the order of drawing. Unless a pixel `is_averaged`, it shows its largest pair."""
        return np.argsort(size, kind="stable")

    def highlight(self, axes: Axes, states: Array, paint: Paint, is_pattern: bool) -> None:
        """Lead the eye to a few states of many, or to a sample if their colours are a pattern."""
        if len(states) > min(MOST_CIRCLED, self.domain.n_states / 50):
            return
        points = self.points[states]
        extent = np.nanmax(self.points, axis=0) - np.nanmin(self.points, axis=0)
        if np.ptp(points, axis=0).max() < extent.max() / 40:
            points = points.mean(axis=0)[None]
        self.circle(axes, points, self.mark_size + 14)

    def circle(self, axes: Axes, centres: Floats, size: float) -> None:
        axes.plot(
            *centres.T, "o", ms=size, mfc="none", mec=style.GOLD, mew=2, clip_on=False, zorder=6
        )

    def finish(self, axes: Axes, title: str, keys: Sequence[Artist]) -> None:
        """Mark the starts and the terminal states, and explain them and the `keys`."""
        self.poll()
        handles = list(keys)
        for points, marker, colour, words in (
            (self.points[self.starts], "o", style.GREEN, "start"),
            (self.terminal_points, "s", style.INK, "terminal"),
        ):
            points = points[~np.isnan(points[:, 0])]
            if 0 < len(points) <= MOST_MARKS and len(points) < max(self.domain.n_states, 2):
                handles += self._mark(axes, points, marker, colour, words)
        axes.set_title(title, fontsize="medium", pad=10, **style.PLAIN)
        if handles:
            below = 0 if not axes.axison else 28 if axes.get_xlabel() else 12  # points
            legend = axes.legend(
                handles=handles,
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                borderaxespad=0.5 + below / 8,
                ncols=min(len(handles), 3),
                frameon=False,
                fontsize="small",
            )
            for handle in legend.legend_handles:
                if isinstance(handle, Line2D):
                    handle.set_markersize(7)

    def _mark(self, axes: Axes, points: Floats, marker: str, colour: str, words: str) -> list[Any]:
        is_few = len(points) <= 12
        size = max(self.mark_size, 7) if is_few else max(0.8 * self.mark_size, 2)
        halo = withStroke(linewidth=min(3.2, size / 2.5), foreground="white")
        return axes.plot(
            *points.T,
            marker,
            ms=size,
            mfc="none",
            mec=colour,
            mew=min(2, size / (4 if is_few else 8)),
            label=words,
            path_effects=[halo] if is_few else [],
            clip_on=False,
            zorder=5,
            scalex=False,
            scaley=False,
        )


def key(colour: Any, words: str) -> Artist:
    return Patch(facecolor=colour, edgecolor=style.GREY, label=words)


def rasterise(
    shape: tuple[int, int], row: Array, column: Array, colours: Floats, rank: Floats | None
) -> Floats:
    """An image with the colours at their pixels, merged as `Paint` says. The rest is clear."""
    pixel, size = row.astype(np.int64) * shape[1] + column, shape[0] * shape[1]
    if rank is None:
        sums = np.column_stack([np.bincount(pixel, channel, size) for channel in colours.T])
        image = sums / np.maximum(np.bincount(pixel, minlength=size), 1)[:, None]
    else:
        image, wins = np.zeros((size, 4)), on_top(pixel, rank)
        image[pixel[wins]] = colours[wins]
    return np.clip(image, 0, 1).reshape(*shape, 4)


def on_top(pixel: Array, rank: Floats) -> Array:
    """For each pixel in use, the last of its entries of highest rank."""
    highest = np.full(int(pixel.max(initial=0)) + 1, -np.inf)
    np.maximum.at(highest, pixel, rank)
    wins, last = np.flatnonzero(rank == highest[pixel]), np.full(len(highest), -1)
    last[pixel[wins]] = wins
    return last[last >= 0]


def draw_lines(axes: Axes, tails: Floats, heads: Floats, **options: Any) -> None:
    """Many segments of one colour, as a few broken lines: far faster than a collection."""
    broken = np.stack([tails, heads, np.full_like(tails, np.nan)], axis=1)
    for first in range(0, len(broken), LINES_AT_ONCE):
        axes.plot(*broken[first : first + LINES_AT_ONCE].reshape(-1, 2).T, **options)


def by_colour(colours: Floats, rank: Floats | None = None) -> list[tuple[Floats, Array]]:
    """The indices of nearly equal colours, in groups by rising rank, or else from light to dark."""
    keys = (colours[:, :3] * 31).round() @ [1024, 32, 1]
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else []
    groups.sort(key=lambda group: -colours[group[0]].sum() if rank is None else rank[group[0]])
    return [(colours[group[0]], group) for group in groups]
