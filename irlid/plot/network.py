"""A domain drawn as a graph: a dot for each state, and a line or an arrow for each transition."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from scipy.sparse import triu

from irlid.arrays import Array, Floats
from irlid.caching import cached_property
from irlid.plot import style
from irlid.plot.canvas import Canvas, by_colour, draw_lines

NAMED_UP_TO = 60  # states
ARROWS_UP_TO = 1500  # edges
ROAD, ROUTE = 0.6, 1.5  # relative widths: of the graph, and of the pairs drawn over it
WIDTH = 320  # points, about


class Network(Canvas):
    @cached_property
    def _point(self) -> float:
        """The length of one typographic point in the coordinates' units, about."""
        return float(np.ptp(self.points, axis=0).max() or 1) * 1.15 / WIDTH

    @cached_property
    def _dot(self) -> float:
        n = self.domain.n_states
        return float(np.clip(85 / n**0.5, 0.6, 22))

    @property
    def mark_size(self) -> float:
        return self._dot + 4

    def paint_states(self, axes: Axes, colours: Floats) -> None:
        n = self.domain.n_states
        graph = self.domain.graph()
        arrows = graph.nnz <= ARROWS_UP_TO / 4
        source, target = (graph if arrows else triu(graph + graph.T, 1)).nonzero()
        grey = np.broadcast_to(to_rgba(style.GREY), (len(source), 4))
        self._draw_edges(axes, source, target, grey, ROAD, arrows)
        rim = 0.6 if self._dot > 3 else 0
        for colour, chosen in by_colour(colours):
            dots = self.points[chosen].T
            axes.plot(*dots, "o", ms=self._dot, mfc=colour, mec=style.WALL, mew=rim, zorder=3)
        if n <= NAMED_UP_TO:
            heights = self.points[:, 1]
            pull = (np.sign(heights - heights[:, None]) * (graph + graph.T).toarray()).sum(axis=1)
            for state in range(n):
                self._name(axes, state, 1 if pull[state] < 0 else -1, colours[state])
        margin = (self._dot + 8) * self._point
        axes.update_datalim([self.points.min(axis=0) - margin, self.points.max(axis=0) + margin])
        axes.margins(0.01)

    def paint_pairs(self, axes: Axes, pairs: Array, colours: Floats) -> None:
        source, target = self.dynamics.pair_state[pairs], self.likely_target[pairs]
        self._draw_edges(axes, source, target, colours, ROUTE, len(pairs) <= ARROWS_UP_TO)

    def _name(self, axes: Axes, state: int, side: int, colour: Floats) -> None:
        """Inside the dot if it fits, else above or below it: on the side with fewer edges."""
        text, (x, y) = style.short(self.domain.states[state]), self.points[state]
        fits = 4.5 * len(text) <= self._dot
        axes.annotate(
            text,
            (x, y),
            (0, -0.5 if fits else side * (self._dot / 2 + 8)),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=min(8, 0.65 * self._dot),
            color="white" if fits and colour[:3] @ [0.3, 0.6, 0.1] < 0.5 else style.INK,
            bbox=None if fits else {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.5},
            zorder=7,
            **style.PLAIN,
        )

    def _draw_edges(
        self, axes: Axes, source: Array, target: Array, colours: Floats, weight: float, arrows: bool
    ) -> None:
        """Each keeps to its right, so that both directions of a road show. A stay is a ring."""
        place, unit, radius = self.points @ [1, 1j], self._point, self._dot / 2
        width = weight * float(np.clip(self._dot / 4, 0.8 if arrows else 0.3, 1.5))
        layer = 2 if weight == ROAD else 4
        tail, head = place[source], place[target]
        moves = tail != head
        if arrows and not moves.all():
            x, y = _xy(tail[~moves] + 0.8 * radius * unit * (1 + 1j)).T
            size = max(1.3 * radius, 3) ** 2
            axes.scatter(x, y, size, facecolors="none", edgecolors=colours[~moves], lw=width)
        tail, head, colours = tail[moves], head[moves], colours[moves]
        length = abs(head - tail)
        along = (head - tail) / length
        trim = along * np.minimum((radius + 1) * unit, length / 3)
        aside = -1j * along * unit * min(radius / 3, 2.5) * (arrows or weight > ROAD)
        tail, head = _xy(tail + trim + aside), _xy(head - trim + aside)
        if not arrows:
            for colour, chosen in by_colour(colours):
                draw_lines(axes, tail[chosen], head[chosen], color=colour, lw=width, zorder=layer)
        elif len(tail):
            axes.quiver(
                *tail.T,
                *(head - tail).T,
                color=colours,
                angles="xy",
                scale_units="xy",
                scale=1,
                units="inches",
                width=width / 72,
                headwidth=3 + 1 / weight,
                headlength=3.5 + 1 / weight,
                headaxislength=3 + 1 / weight,
                zorder=layer,
            )


def _xy(places: Array) -> Floats:
    return np.column_stack([places.real, places.imag])
