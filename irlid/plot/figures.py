"""The public plots of an audit."""

import math
import os
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from irlid import budget
from irlid.audits.report import Report
from irlid.audits.some_horizon import SomeHorizonReport
from irlid.display.answers import Line
from irlid.display.words import headline
from irlid.errors import InputError, UndecidedError
from irlid.graph.verdict import examine
from irlid.inference.result import Fit
from irlid.labels import quote
from irlid.model.domain import Domain, require_domain
from irlid.plot import curve, estimates, maps, style
from irlid.plot.choice import canvas_of_experts, choose_canvas
from irlid.plot.style import Panel
from irlid.problem.expert import Expert
from irlid.problem.question import read_question
from irlid.problem.routes import Routes
from irlid.text import suffix_of

# Of the time limit, for the curve and for the freedom. A hard model would otherwise use it all.
SHARE = 1 / 8


def ambiguity(
    domain: Domain,
    discount: float | Fraction = 1.0,
    *,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    horizons: Iterable[int] | None = None,
    time_limit: float | None = 8,
    ax: Axes | None = None,
) -> Figure:
    """The ambiguity at each finite horizon, with the least identifying one marked.

    By default the horizons run a little past that one, and are sampled where there are many. Those
    that cannot be decided, or not within `time_limit` seconds in all, are marked as undecided.
    """
    question = read_question(Expert(domain, 1, discount), reward, known, precision)
    chosen = None if horizons is None else curve.read_horizons(horizons)
    measured = curve.measure(question, chosen, time_limit, {})
    figure, ax = style.panel(ax)
    curve.draw(ax, measured, None)
    return figure


def freedom(report: Report, *, coordinates: Any = None, ax: Axes | None = None) -> Figure:
    """Where the reward is fixed, and how free it is elsewhere, as `report.freedom()` gives it."""
    return style.drawn(_freedom_panel(_require_report(report), coordinates), ax)


def _freedom_panel(report: Report, coordinates: Any) -> Panel:
    values = report.freedom()
    canvas, where = canvas_of_experts(report.experts, coordinates, lambda w: np.nansum(values[w]))
    return partial(
        maps.draw_freedom, canvas=canvas, freedom=values[where], is_relative=report.constant_is_free
    )


def witness(report: Report, *, coordinates: Any = None, ax: Axes | None = None) -> Figure:
    """One invisible change of the reward. Where it is zero, the reward may still be free."""
    if _require_report(report).witness is None:
        raise InputError("the reward is identifiable, so there is no witness to draw")
    return style.drawn(_witness_panel(report, coordinates), ax)


def _witness_panel(report: Report, coordinates: Any) -> Panel:
    change = np.asarray(report.witness)
    canvas, where = canvas_of_experts(report.experts, coordinates, lambda w: np.ptp(change[w]))
    title = "A change of reward that alters no choice"
    if report.ambiguity_at_least > 1:
        title += f"\n(one of at least {report.ambiguity_at_least:,} independent ones)"
    horizon = (_own_horizon(report) or math.inf) if has_curve(report) else None
    return partial(
        maps.draw_witness, canvas=canvas, change=change[where], horizon=horizon, title=title
    )


def classes(
    domain: Domain,
    kind: Literal["fold", "cyclic"] = "fold",
    *,
    coordinates: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """The states in the colours of their classes.

    A bonus on a class of the "fold" is invisible at every horizon, unless episodes end in it. The
    "cyclic" classes of a strong component are the groups that its cycles visit in turn.
    """
    if kind not in ("fold", "cyclic"):
        raise InputError(f'kind must be "fold" or "cyclic", not {quote(kind)}')
    canvas = choose_canvas(require_domain(domain), coordinates)
    findings = examine(domain.dynamics)
    if kind == "fold":
        class_of = findings.fold_class_of
    else:
        components, phase = findings.components, findings.cyclic_class_of
        first = np.append(0, components.period.cumsum())[components.of]
        class_of = np.where(phase < 0, -1, first + phase).astype(np.int32)
    n = int(class_of.max()) + 1
    figure, ax = style.panel(ax)
    title = f"{n:,} {kind} class{'es' * (n != 1)}"
    maps.draw_classes(ax, canvas, class_of, title, "on no cycle")
    return figure


def summary(
    report: Report | Fit, *, coordinates: Any = None, time_limit: float | None = 30
) -> Figure:
    """The verdict and its reason, over the ambiguity at each horizon and a map of the domain.

    The map shows how free each state's reward is, or on a yes how soon each state is reached. It is
    left out if time runs out, and the curve is if there are several experts. The map has
    `time_limit` seconds. The curve has an eighth of that, and so has the freedom, after which the
    map shows one witness.

    For a fit it has the coefficients, the reward, its errors and the profile of the discount.
    """
    if isinstance(report, Fit):
        return _side_by_side(estimates.panels_of(report, coordinates))
    panels = [curve_of(report, time_limit)] if has_curve(_require_report(report)) else []
    with suppress(*[UndecidedError] * len(panels)):
        panels.append(map_of(report, coordinates, time_limit))
    with budget.time_limit(time_limit):
        lines = textwrap.wrap(style.drawable(report.reason), 74 * len(panels) - 6)
        title = _headline(report)
    width, height = style.PANEL[0] * len(panels), style.PANEL[1] + 0.4 + 0.17 * len(lines)
    figure = Figure((width, height), style.DPI, layout="constrained")
    figure.suptitle(title, fontweight="bold")
    figure.supxlabel("\n".join(lines), fontsize="medium", **style.PLAIN)
    places = figure.subplots(1, len(panels), squeeze=False, gridspec_kw={"wspace": 0.05})[0]
    for draw, axes in zip(panels, places, strict=True):
        draw(axes)
    return figure


def _side_by_side(panels: list[Panel]) -> Figure:
    columns = 2 if len(panels) == 4 else len(panels)
    rows = len(panels) // columns
    size = style.PANEL[0] * columns, style.PANEL[1] * rows
    figure = Figure(size, style.DPI, layout="constrained")
    for draw, axes in zip(panels, figure.subplots(rows, columns, squeeze=False).flat, strict=True):
        draw(axes)
    return figure


def has_curve(report: Report) -> bool:
    return len(report.experts) == 1 and not isinstance(report.experts, Routes)


def curve_of(report: Report, time_limit: float | None) -> Panel:
    """The curve of a report on one expert, computed and ready to draw."""
    with budget.time_limit(time_limit):  # refuses a bad limit
        own, seconds = _own_horizon(report), time_limit and time_limit * SHARE
    audited: dict[int, int | None] = {} if own is None else {own: None}
    if report._bounds.is_met:  # a postponed count may take longer than the whole curve
        audited = dict.fromkeys(audited, report.ambiguity)
    measured = curve.measure(report._question, None, seconds, audited)
    return partial(curve.draw, curve=measured, own=own)


def map_of(report: Report, coordinates: Any, time_limit: float | None) -> Panel:
    """On a no the freedom, or one witness if that is all that its share of the time allows."""
    with budget.time_limit(time_limit):
        if report.identifiable and has_curve(report):
            canvas = choose_canvas(report.experts[0].domain, coordinates)
            return partial(maps.draw_distances, canvas=canvas)
        with suppress(UndecidedError), budget.time_limit(time_limit and time_limit * SHARE):
            return _freedom_panel(report, coordinates)
        return _witness_panel(report, coordinates)


def save(
    report: Report | Fit,
    path: str | os.PathLike[str],
    *,
    coordinates: Any = None,
    time_limit: float | None = 30,
) -> Figure:
    """Write the report's `summary` to a file, whose suffix names the format: .png, .svg, .pdf."""
    formats = FigureCanvasBase.get_supported_filetypes().keys() - {"pgf", "raw", "rgba"}
    suffix_of(path, [f".{name}" for name in sorted(formats)])
    figure = summary(report, coordinates=coordinates, time_limit=time_limit)
    try:
        figure.savefig(path)
    except OSError as error:
        raise InputError(f"cannot write {quote(os.fspath(path))}: {error.strerror}") from error
    return figure


def _require_report(report: Any) -> Report:
    if not isinstance(report, Report):
        raise InputError(f"expected the Report of an audit, not {type(report).__name__}")
    return report


def _own_horizon(report: Report) -> int | None:
    horizon = report.experts[0].horizon
    return None if isinstance(report, SomeHorizonReport) or horizon == math.inf else int(horizon)


def _headline(report: Report) -> str:
    is_some = isinstance(report, SomeHorizonReport)
    horizon = "some" if is_some else _own_horizon(report) or "inf"
    setting = {"horizon": horizon, "discount": float(report.experts[0].discount)}
    line: Line = {"status": "yes" if report else "no", "experts": [setting] * len(report.experts)}
    if report._question.rewards.features:
        with suppress(UndecidedError):
            line["features"] = {"identified": report.identified_features.tolist()}
    return headline(line | setting).text
