"""What is drawn on a domain: a value for each pair, such as its freedom, or one for each state."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LogNorm, Normalize, to_rgba, to_rgba_array
from matplotlib.ticker import MaxNLocator

from irlid.arrays import Floats, Mask, Positions, States
from irlid.plot import style
from irlid.plot.canvas import Canvas, Paint, key

NEGLIGIBLE = 1e-9  # of a witness's largest entry
WHITE = to_rgba("white")


class Scale(NamedTuple):
    """Colours for values. Each of `special` is (value, colour, meaning), and is off the scale."""

    colours: Colormap
    norm: Normalize
    label: str
    special: Sequence[tuple[float, str, str]] = ()

    def shade(self, values: Floats) -> Floats:
        plain = np.where(self.is_special(values), self.norm.vmin or 0, values)
        colours: Floats = self.colours(self.norm(plain))
        for value, colour, _ in self.special:
            colours[_equal(values, value)] = to_rgba(colour)
        return colours

    def is_special(self, values: Floats) -> Mask:
        found = np.zeros(len(values), bool)
        for value, _, _ in self.special:
            found |= _equal(values, value)
        return found


def draw_freedom(axes: Axes, canvas: Canvas, freedom: Floats, is_relative: bool = False) -> None:
    """If `is_relative` a constant is free, so the fixed pairs are only fixed against each other."""
    dynamics = canvas.dynamics
    fixed = "fixed, up to a constant" if is_relative else "fixed"
    special = [(0, style.FIXED, fixed), (np.nan, style.GREY, "hidden by rounding")]
    scale = Scale(style.FREE, Normalize(0, 1), "how free", special)
    free, live = len(_states_of(canvas, freedom > 0)), int((~dynamics.terminal).sum())
    is_unsure = bool(np.isnan(freedom).any())
    if free == live:
        title = "Some reward is free in every state"
    elif free or is_unsure:
        title = f"Some reward is free in {'at least ' * is_unsure}{free:,} of {live:,} states"
    else:
        title = "The reward is fixed in every state"
    _draw_pairs(axes, canvas, freedom, scale, title, "freest", stands_out=freedom > 0)


def draw_reward(axes: Axes, canvas: Canvas, reward: Floats, title: str) -> None:
    known = reward[~np.isnan(reward)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    norm = Normalize(low, high) if low < high else Normalize(low - 1, high + 1)
    scale = Scale(style.ORDERED, norm, "reward", [(np.nan, style.UNSEEN, "not determined")])
    _draw_pairs(axes, canvas, reward, scale, title, None)


def draw_errors(axes: Axes, canvas: Canvas, errors: Floats, title: str) -> None:
    plain = errors[np.isfinite(errors) & (errors > 0)]
    low, high = (plain.min(), plain.max()) if len(plain) else (1, 1)
    norm = LogNorm(low, high) if high > 20 * low else Normalize(0, high)
    special = [(0, style.FIXED, "held fixed"), (np.inf, style.RED, "not determined")]
    scale = Scale(style.ORDERED, norm, "standard error", special)
    _draw_pairs(axes, canvas, errors, scale, title, "largest")


def draw_witness(
    axes: Axes, canvas: Canvas, change: Floats, horizon: float | None, title: str
) -> None:
    """Given one expert's horizon, the unchanged states where no choice is seen are grey."""
    dynamics, top = canvas.dynamics, abs(change).max(initial=0) or 1
    change = np.where(abs(change) > NEGLIGIBLE * top, change, 0)
    distance = dynamics.distance[dynamics.pair_state]
    is_unseen = False if horizon is None else (distance < 0) | (distance >= horizon)
    is_changed = np.bincount(dynamics.pair_state, change != 0, dynamics.n_states) > 0
    values = np.where(is_unseen & ~is_changed[dynamics.pair_state], np.nan, change)
    special = [(np.nan, style.UNSEEN, "no choice is seen here")]
    scale = Scale(style.SIGNED, Normalize(-top, top), "change of reward", special)
    _draw_pairs(axes, canvas, values, scale, title, "largest", stands_out=change != 0)


def draw_classes(axes: Axes, canvas: Canvas, class_of: States, title: str, none: str) -> None:
    """Class -1 stands for `none`."""
    count = int(class_of.max()) + 1
    palette = to_rgba_array(style.DISTINCT)
    paint = Paint(np.where(class_of[:, None] < 0, WHITE, palette[class_of % len(palette)]))
    own = canvas.paint(axes, paint)
    if count > 1:
        canvas.highlight(axes, np.flatnonzero(~np.isnan(canvas.points[:, 0])), paint, True)
    keys = [key(colour, f"class {i}") for i, colour in enumerate(style.DISTINCT[:count])]
    if count > len(palette):
        keys, title = [], f"{title} (colours repeat)"
    if ((class_of < 0) & ~canvas.dynamics.terminal).any():
        keys.append(key("white", none))
    canvas.finish(axes, title, keys + own)


def draw_distances(axes: Axes, canvas: Canvas) -> None:
    distance = canvas.dynamics.distance.astype(float)
    norm = Normalize(0, max(distance.max(), 1))
    scale = Scale(
        style.ORDERED, norm, "decisions from a start", [(-1, style.UNSEEN, "unreachable")]
    )
    own = canvas.paint(axes, Paint(scale.shade(distance)))
    title = "How soon each state is reached"
    canvas.finish(axes, title, _explain(axes, scale, distance, is_whole=True) + own)


def _draw_pairs(
    axes: Axes,
    canvas: Canvas,
    values: Floats,
    scale: Scale,
    title: str,
    extreme: str | None,
    stands_out: Mask | None = None,
) -> None:
    """Draw each pair if the actions of a state differ and there is room, and else each state.

    A state, or a pixel of several, then shows the value of largest size, which `extreme` describes.
    With None it shows their mean. The title says so.
    """
    dynamics = canvas.dynamics
    canvas.poll()
    live, state = ~dynamics.terminal, dynamics.pair_state
    starts = dynamics.pair_start[:-1][live]
    # An unknown value outranks 0, which would claim more than is known, and no other.
    size = np.nan_to_num(abs(values), nan=np.finfo(float).tiny, posinf=np.inf)
    of_state, rank = np.zeros(dynamics.n_states), np.zeros(dynamics.n_states)
    if extreme:
        rank[live] = np.maximum.reduceat(size, starts)
        is_largest = size == rank[state]
        of_state[state[is_largest]] = values[is_largest]
    else:
        of_state[live] = np.add.reduceat(values, starts) / np.diff(dynamics.pair_start)[live]
    canvas.poll()
    tolerance = NEGLIGIBLE * size.max(initial=0, where=np.isfinite(size))
    # A few pairs mostly show that actions differ.
    differ = not all(
        np.allclose(values[some], of_state[state[some]], 0, tolerance, equal_nan=True)
        for some in (slice(1000), slice(None))
    )
    if is_by_pair := differ and canvas.shows_pairs:
        pairs = canvas.pairs_to_draw(size, is_averaged=not extreme)
        paint = Paint(np.broadcast_to(WHITE, (len(live), 4)), pairs, scale.shade(values[pairs]))
    else:
        paint = Paint(scale.shade(of_state))
        paint.states[~live] = WHITE
    paint = paint._replace(rank=rank if extreme else None)
    canvas.poll()
    summed = ["its actions"] * (differ and not is_by_pair) + ["nearby states"] * canvas.is_merged
    if summed:
        title += f"\n(each place shows the {extreme or 'mean'} of {' and '.join(summed)})"
    own = canvas.paint(axes, paint)
    canvas.poll()
    if stands_out is not None and stands_out.any():
        canvas.highlight(axes, _states_of(canvas, stands_out), paint, scale.colours is style.SIGNED)
    canvas.finish(
        axes, title, _explain(axes, scale, values if is_by_pair else of_state[live]) + own
    )


def _explain(axes: Axes, scale: Scale, values: Floats, is_whole: bool = False) -> list[Artist]:
    """Draw the colour bar if a value is on it, and give the keys of the special values in use."""
    if not scale.is_special(values).all():
        place = axes.inset_axes((1.03, 0.1, 0.03, 0.8))
        ticks: Any = None if isinstance(scale.norm, LogNorm) else MaxNLocator(4, integer=is_whole)
        bar = axes.figure.colorbar(ScalarMappable(scale.norm, scale.colours), place, ticks=ticks)
        bar.set_label(scale.label, fontsize="small")
        place.tick_params(labelsize="small")
    return [key(c, words) for value, c, words in scale.special if _equal(values, value).any()]


def _states_of(canvas: Canvas, pairs: Mask) -> Positions:
    return np.flatnonzero(np.bincount(canvas.dynamics.pair_state[pairs]))


def _equal(values: Floats, value: float) -> Mask:
    return np.isnan(values) if np.isnan(value) else np.equal(values, value)
