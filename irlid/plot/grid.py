"""A domain whose states are the cells of a grid, drawn as an image."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from irlid.arrays import Array, Floats
from irlid.model.domain import Domain
from irlid.plot import style
from irlid.plot.canvas import Canvas, draw_lines

MOST_CELLS = 1 << 24
MOST_JUMPS = 60  # transitions between cells that are not neighbours, drawn as arrows
DETAIL_UP_TO = 80  # cells across; finer than that, a cell has no room for its actions
WIDTH = 300  # points, about

# Within a cell: a move to the right, and a stay.
WEDGE = np.array([0.17 - 0.17j, 0.5 - 0.5j, 0.5 + 0.5j, 0.17 + 0.17j])
CENTRE = 0.17 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])


class Grid(Canvas):
    """`points` are (column, row), and rows run down the page."""

    def __init__(self, domain: Domain, points: Floats) -> None:
        super().__init__(domain, points - points.min(axis=0))
        self.column, self.row = self.points.astype(np.int32).T
        self.shape = int(self.row.max()) + 1, int(self.column.max()) + 1

    @classmethod
    def fitted(cls, domain: Domain, points: Floats) -> "Grid | None":
        """None unless the states fill cells of their own, and mostly lead to neighbours."""
        area = (np.ptp(points, axis=0) + 1).prod()
        if (points % 1).any() or not 9 <= area <= min(MOST_CELLS, 64 * len(points)):
            return None
        grid = cls(domain, points)
        if np.bincount(grid.row * grid.shape[1] + grid.column).max() > 1:
            return None
        return grid if 4 * len(grid._jumps()) <= len(domain.dynamics.target) else None

    @property
    def mark_size(self) -> float:
        return min(0.7 * WIDTH / max(self.shape), 24)

    def paint_states(self, axes: Axes, colours: Floats) -> None:
        self._show(axes, slice(None), colours, style.WALL)
        height, width = self.shape
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height], [0, 0]]) - 0.5
        axes.plot(*corners.T, color=style.WALL, lw=1, clip_on=False)
        if max(self.shape) <= 4 * DETAIL_UP_TO:
            self._draw_borders(axes)
        jumps = self._jumps()
        ends = np.column_stack([self.edge_source[jumps], self.dynamics.target[jumps]])
        if len(jumps) <= 8 * MOST_JUMPS and len(ends := np.unique(ends, axis=0)) <= MOST_JUMPS:
            arrow = {"arrowstyle": "->", "connectionstyle": "arc3,rad=0.2", "color": style.INK}
            for tail, head in self.points[ends]:
                axes.annotate("", head, tail, arrowprops=arrow | {"lw": 0.8, "alpha": 0.6})
        axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))

    def paint_pairs(self, axes: Axes, pairs: Array, colours: Floats) -> None:
        states = self.dynamics.pair_state[pairs]
        if max(self.shape) > DETAIL_UP_TO:
            self._show(axes, states, colours, "none")
            return
        place, step = self.points @ [1, 1j], self._steps()[pairs]
        turn = np.exp(1j * np.angle(step))[:, None]
        # Diagonal moves share the rim with the straight ones.
        is_slanted = (abs(np.sin(2 * np.angle(step))) > 0.5).any()
        wedge = (WEDGE.real + 0.41j * WEDGE.imag) if is_slanted else WEDGE
        shapes = place[states, None] + np.where(abs(step[:, None]) < 0.2, CENTRE, turn * wedge)
        corners = np.stack([shapes.real, shapes.imag], axis=2)
        axes.add_collection(PolyCollection(list(corners), facecolors=colours, edgecolors="none"))

    def _steps(self) -> Array:
        """Each pair's mean displacement, as a complex number."""
        dynamics, place = self.dynamics, self.points @ [1, 1j]
        steps = place[dynamics.target] - place[self.edge_source]
        if dynamics.chances is None:
            return np.asarray(steps)
        mean = np.add.reduceat(steps * dynamics.chances.values, dynamics.edge_start[:-1])
        return np.asarray(abs(mean) * 1j ** (np.angle(mean) / (np.pi / 2)).round())

    def _show(self, axes: Axes, states: Array | slice, colours: Floats, background: str) -> None:
        image = np.empty((*self.shape, 4), np.uint8)
        image[:] = np.multiply(to_rgba(background), 255)
        image[self.row[states], self.column[states]] = 255 * colours
        axes.imshow(image, interpolation="nearest" if max(self.shape) <= WIDTH else "antialiased")

    def _jumps(self) -> Array:
        source, target = self.edge_source, self.dynamics.target
        rise, run = (abs(axis[target] - axis[source]) for axis in (self.row, self.column))
        return np.flatnonzero(np.maximum(rise, run) > 1)

    def _draw_borders(self, axes: Axes) -> None:
        """A wall between neighbouring cells that no transition joins, and a seam elsewhere."""
        state = np.full(self.shape, -1)
        state[self.row, self.column] = np.arange(len(self.row))
        graph, terminal = self.domain.graph(), self.dynamics.terminal
        for one, other, half in (
            (state[:, :-1], state[:, 1:], [0, 0.5]),
            (state[:-1], state[1:], [0.5, 0]),
        ):
            both = (one >= 0) & (other >= 0)
            if both.any():
                one, other = one[both], other[both]
                is_open = graph[one, other] | graph[other, one] | (terminal[one] & terminal[other])
                middle = (self.points[one] + self.points[other]) / 2
                width = min(2.5, 50 / max(self.shape))
                walls, seams = middle[~is_open], middle[is_open]
                draw_lines(axes, walls - half, walls + half, color=style.WALL, lw=width, zorder=4)
                if max(self.shape) <= DETAIL_UP_TO / 2:
                    draw_lines(
                        axes, seams - half, seams + half, color=style.GREY, lw=0.25, zorder=3
                    )
