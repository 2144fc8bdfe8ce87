"""Ambiguity against horizon: which horizons to audit, and how to draw the answers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from irlid import budget
from irlid.audits.search import HorizonSearch
from irlid.errors import InputError, UndecidedError
from irlid.model.numbers import read_horizon
from irlid.plot import style
from irlid.problem.question import Question

MOST_POINTS = 160
FEWEST_POINTS = 12
WORK = 4_000_000  # points times edges
LINEAR_RANGE = 4  # a horizon this many times past the range of interest gets a logarithmic axis


class Curve(NamedTuple):
    """`points` maps horizons to ambiguities. `least` is None for none, and NaN if undecided."""

    points: dict[int, int | None]
    least: float | None
    is_logarithmic: bool
    discount: float


def measure(
    question: Question,
    horizons: Sequence[int] | None,
    time_limit: float | None,
    audited: Mapping[int, int | None],
) -> Curve:
    """Audit one expert at several horizons. Those that time does not allow are undecided.

    `audited` has the horizon of a report, if it has one, and its ambiguity.
    """
    own = next(iter(audited), None)
    search = HorizonSearch(question.at(1))
    depth = int(search.setting.dynamics.distance.max()) + 1

    def share(fraction: float) -> AbstractContextManager[None]:
        # No audit may take all the time, and with it the points that come after.
        return budget.time_limit(time_limit and fraction * time_limit)

    least: float | None = math.nan
    is_logarithmic = False
    with budget.time_limit(time_limit):
        with suppress(UndecidedError), share(1 / 3):
            least = search.least()
        search.tried = None  # frees its null space
        if horizons is None:
            marked = [] if least is None or math.isnan(least) else [int(least)]
            end = max([depth, *marked])
            end += max(4, end // 4)
            is_logarithmic = own is not None and own > LINEAR_RANGE * end
            count = np.clip(WORK // len(search.setting.dynamics.target), FEWEST_POINTS, MOST_POINTS)
            marked += [own] if own else []
            horizons = sample(1, max(end, own or 0), int(count), marked, is_logarithmic)
        points: dict[int, int | None] = dict.fromkeys(sorted(horizons)) | dict(audited)
        for horizon in [horizon for horizon in horizons if horizon not in audited]:
            with suppress(UndecidedError), share(1 / min(3, len(horizons))):
                budget.check(f"plotting horizon {horizon:,}")
                points[horizon] = search.at(horizon).count().value
    return Curve(points, least, is_logarithmic, search.setting.discount.value)


def read_horizons(horizons: Any) -> list[int]:
    read = [read_horizon(h) for h in horizons] if isinstance(horizons, Iterable) else []
    if not read or math.inf in read:
        raise InputError("horizons must list one or more finite horizons, as range(1, 20) does")
    return list(dict.fromkeys(map(int, read)))


def sample(
    start: int, end: int, count: int, marked: Iterable[int], is_logarithmic: bool
) -> list[int]:
    """The marked horizons first, then the rest from coarse to fine, in case time runs out."""
    spaced = (np.geomspace if is_logarithmic else np.linspace)(start, end, count).round()
    # Neighbours show a period, which evenly spaced horizons can hide.
    first = [h for mark in marked for h in (mark, mark - 1)] + [start, end, end - 1]
    rest = [min(int(spaced[i]), end) for i in sorted(range(count), key=lambda i: -(i & -i))]
    return [horizon for horizon in dict.fromkeys(first + rest) if horizon >= 1]


def draw(axes: Axes, curve: Curve, own: int | None) -> None:
    points, least = curve.points, curve.least
    horizons = np.array(list(points), float)
    values = np.array([math.nan if value is None else value for value in points.values()])
    size = 5 if len(points) <= 40 else 2.5
    axes.plot(horizons, values, "-o", color=style.BLUE, lw=1.2, ms=size, gid="ambiguity")
    if (is_yes := values == 0).any():
        yes = horizons[is_yes], values[is_yes]
        axes.plot(*yes, "o", color=style.GREEN, ms=size + 0.5, label="identifiable")
    style.mark_on_frame(axes, horizons[np.isnan(values)], "x", style.RED, style.UNDECIDED)
    if least is None or math.isnan(least):
        words = "no finite horizon identifies" if least is None else "least horizon undecided"
        axes.plot([], [], " ", label=words)
    else:
        axes.axvline(least, color=style.GREEN, lw=1, label=f"least horizon: {least:,}")
    if own is not None:
        axes.axvline(own, color=style.INK, lw=1, ls=":", label=f"audited horizon: {own:,}")

    highest = max(np.nanmax(values, initial=0), 1)
    if curve.is_logarithmic:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(7 if horizons.max() < 1e5 else 4, integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if highest > 50 * max(np.nanmin(values, initial=highest), 1):
        # The last few dimensions decide the verdict, and a linear axis would hide them.
        axes.set_yscale("symlog", linthresh=1, linscale=0.4)
        axes.set_ylim(-0.25, 1.8 * highest)
    else:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_ylim(-0.04 * highest, 1.08 * highest)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlabel="horizon (decisions)", ylabel="ambiguity (free dimensions)")
    at = "" if curve.discount == 1 else f", at discount {curve.discount:g}"
    style.finish_chart(axes, f"What each finite horizon leaves free{at}")
