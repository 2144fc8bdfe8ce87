"""The episodes that are needed, against the horizon."""

import math
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from irlid import budget
from irlid.audits.audit import min_horizon
from irlid.errors import InputError, UndecidedError
from irlid.inference.fisher import Information, read_positive
from irlid.inference.models import read_model
from irlid.inference.needs import PROBED_COLUMNS, own_reward
from irlid.inference.parameters import Parameters, read_reward
from irlid.model.domain import Domain, require_domain
from irlid.plot import style
from irlid.plot.curve import read_horizons, sample
from irlid.problem.expert import Expert

POINTS = 14


def episodes(
    domain: Domain,
    discount: float | Fraction = 1.0,
    *,
    at: Any = None,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    error: float = 0.1,
    temperature: float = 1.0,
    horizons: Iterable[int] | None = None,
    time_limit: float | None = 8,
    ax: Axes | None = None,
) -> Figure:
    """The episodes after which the worst unit contrast has this standard error, at each horizon.

    `at` is the true reward: by default the source's own, or else 0. The default horizons run from
    just below the least identifying one to four times that, or to the source's own limit. Those
    that `time_limit` seconds do not allow are marked as undecided.
    """
    error, own = read_positive(error, "error"), own_reward(require_domain(domain))
    assumed = (
        "the given reward" if at is not None else "reward 0" if own is None else "its own reward"
    )
    at = own if at is None else read_reward(at, domain, domain.pairs)
    kind = {"reward": reward, "known": known, "precision": precision}

    def need(horizon: int, with_matrix: bool) -> tuple[float, bool]:
        model = read_model(Expert(domain, horizon, discount), reward, known)
        parameters = Parameters(model, temperature, precision)
        # The audit comes first: a no needs no policy, and their peaks of memory do not add up.
        if (report := parameters.decided_report) is not None and not report:
            return math.inf, True
        found = Information(parameters, at, None, None)
        # The matrix of a few parameters is as quick as the bound.
        return found.bound(error, with_matrix or parameters.dimension <= PROBED_COLUMNS)

    with budget.time_limit(time_limit):
        with budget.time_limit(time_limit and time_limit / 3):
            chosen = (
                _horizons(domain, discount, kind) if horizons is None else read_horizons(horizons)
            )
        points = dict.fromkeys(sorted(chosen), (math.nan, False))
        # Quick bounds and short horizons come first, so that most points have one if time runs out.
        for with_matrix, horizon in product((False, True), points):
            if points[horizon][1]:
                continue
            # Input that served the first horizon is refused at a later one only for its size.
            excused = (UndecidedError,) if horizon == min(points) else (UndecidedError, InputError)
            with suppress(*excused), budget.time_limit(time_limit and time_limit / 2):
                budget.check(f"plotting horizon {horizon:,}")
                points[horizon] = need(horizon, with_matrix)
    figure, ax = style.panel(ax)
    _draw(ax, points)
    setting = f"at {assumed}, discount {float(discount):g} and temperature {temperature:g}"
    style.finish_chart(
        ax, f"Episodes needed for an error of {error:g} in every direction\n{setting}"
    )
    return figure


def _horizons(domain: Domain, discount: float | Fraction, kind: dict[str, Any]) -> list[int]:
    least = None
    with suppress(UndecidedError):
        least = min_horizon(domain, discount, **kind)
    first = least or int(domain.dynamics.distance.max()) + 1
    end = max(4 * first, domain.horizon or 0, 8)
    return sample(first, end, POINTS, [first], True)


def _round_numbers(low: int, high: int) -> list[int]:
    steps = (1, 2, 5) if high < 1000 * low else (1,)
    return [
        n for k in range(len(str(high))) for step in steps if low <= (n := step * 10**k) <= high
    ]


def _draw(axes: Axes, points: dict[int, tuple[float, bool]]) -> None:
    """`points` has the episodes at each horizon, NaN if unknown, and whether they are exact."""
    horizons = np.array(list(points))
    values, is_exact = (np.array(column) for column in zip(*points.values(), strict=True))
    is_finite = np.isfinite(values)
    exact = np.where(is_finite & is_exact, values, np.nan)
    axes.plot(horizons, exact, "-o", color=style.BLUE, lw=1.2, ms=4.5, gid="episodes")
    if (bound := is_finite & ~is_exact).any():
        words = "at least this many"
        axes.plot(horizons[bound], values[bound], "^", mfc="none", color=style.BLUE, label=words)
    for chosen, marker, colour, words in (
        (np.isinf(values), "s", style.INK, "not identifiable: no number is enough"),
        (np.isnan(values), "x", style.RED, style.UNDECIDED),
    ):
        style.mark_on_frame(axes, horizons[chosen], marker, colour, words)
    if (values[is_finite] > 0).any():
        axes.set_yscale("log")
    else:
        axes.set_yticks([])
    if horizons.max() > 12 * horizons.min():
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xticks(_round_numbers(horizons.min(), horizons.max()))
    else:
        axes.locator_params(axis="x", integer=True)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlabel="horizon (decisions)", ylabel="episodes")
