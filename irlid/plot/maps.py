"""What is drawn on a domain: a witness, classes of states, or the time to reach them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize, to_rgba, to_rgba_array
from matplotlib.ticker import MaxNLocator

from irlid.arrays import Floats, States
from irlid.errors import InputError
from irlid.model.domain import Domain
from irlid.plot import style
from irlid.plot.canvas import Canvas
from irlid.plot.grid import Grid
from irlid.plot.layout import given_points, spread
from irlid.plot.network import Network

MOST_EDGES = 2_000_000  # of a graph; a grid is an image, and has its own limit
MOST_STATES = 300_000  # without coordinates
NEGLIGIBLE = 1e-9  # of a witness's largest entry


class TooLargeError(InputError):
    """The domain is past a limit of the drawing."""


def canvas_for(domain: Domain, coordinates: Any) -> Canvas:
    points = given_points(domain, coordinates)
    if points is not None and (grid := Grid.fitted(domain, points)) is not None:
        return grid
    if (edges := len(domain.dynamics.target)) > MOST_EDGES:
        raise TooLargeError(
            f"{edges:,} transitions are too many to draw; the limit is {MOST_EDGES:,}, unless the "
            "states are cells of a grid"
        )
    if points is None and domain.n_states > MOST_STATES:
        raise TooLargeError(
            f"{domain.n_states:,} states are too many to lay out; the limit is {MOST_STATES:,}, "
            "unless coordinates are given"
        )
    return Network(domain, spread(domain) if points is None else points)


def draw_witness(axes: Axes, canvas: Canvas, change: Floats, horizon: float) -> None:
    """On the states if it depends on them alone, else on the pairs. Unseen states are grey."""
    dynamics = canvas.dynamics
    scale = Normalize(-abs(change).max() or -1, abs(change).max() or 1)
    shades = style.SIGNED(scale(change))
    shown = np.flatnonzero(abs(change) > NEGLIGIBLE * abs(change).max())
    unseen = ((dynamics.distance < 0) | (dynamics.distance >= horizon)) & ~dynamics.terminal
    colours = to_rgba_array(["white", style.UNSEEN])[unseen.astype(int)]
    first = change[dynamics.pair_start[dynamics.pair_state]]
    is_per_state = abs(change - first).max() <= NEGLIGIBLE * abs(change).max()
    if is_per_state:
        colours[dynamics.pair_state[shown]] = shades[shown]
    shown = shown[abs(change[shown]).argsort(kind="stable")]

    def paint(canvas: Canvas, axes: Axes) -> None:
        canvas.paint_states(axes, colours)
        if not is_per_state:
            canvas.paint_pairs(axes, shown, shades[shown])

    paint(canvas, axes)
    if len(shown):
        canvas.highlight(axes, np.flatnonzero(np.bincount(dynamics.pair_state[shown])), paint)
    keys = [(style.UNSEEN, "no choice is seen here")] if unseen.any() else []
    canvas.finish(axes, "A change of reward that alters no choice", keys)
    _colour_bar(axes, style.SIGNED, scale, "change of reward")


def draw_classes(axes: Axes, canvas: Canvas, class_of: States, title: str, none: str) -> None:
    """Class -1 stands for `none`."""
    count = int(class_of.max()) + 1
    palette = to_rgba_array(style.DISTINCT)
    colours = np.where(class_of[:, None] < 0, to_rgba("white"), palette[class_of % len(palette)])
    canvas.paint_states(axes, colours)
    if count > 1:
        everywhere = np.arange(len(class_of))
        canvas.highlight(axes, everywhere, lambda near, inset: near.paint_states(inset, colours))
    keys = [(colour, f"class {i}") for i, colour in enumerate(style.DISTINCT[:count])]
    if count > len(palette):
        keys, title = [], f"{title} (colours repeat)"
    if ((class_of < 0) & ~canvas.dynamics.terminal).any():
        keys.append(("white", none))
    canvas.finish(axes, title, keys)


def draw_distances(axes: Axes, canvas: Canvas) -> None:
    distance = canvas.dynamics.distance
    scale = Normalize(0, max(int(distance.max()), 1))
    colours = np.where(distance[:, None] < 0, to_rgba(style.UNSEEN), style.ORDERED(scale(distance)))
    canvas.paint_states(axes, colours)
    keys = [(style.UNSEEN, "unreachable")] if distance.min() < 0 else []
    canvas.finish(axes, "How soon each state is reached", keys)
    _colour_bar(axes, style.ORDERED, scale, "decisions from a start")


def _colour_bar(axes: Axes, colours: Colormap, scale: Normalize, label: str) -> None:
    place = axes.inset_axes((1.03, 0.2, 0.03, 0.6))
    ticks = MaxNLocator(4, integer=colours is style.ORDERED)
    bar = axes.figure.colorbar(ScalarMappable(scale, colours), place, ticks=ticks)
    bar.set_label(label, fontsize="small")
    place.tick_params(labelsize="small")
