"""`save_html`: a result as one self-contained page, with its pictures."""

import os
from collections.abc import Sequence
from typing import Any

from irlid.audits.report import Report
from irlid.display import assumptions, fits, markup, pages, results, words
from irlid.display.answers import Line, Picture
from irlid.errors import InputError, UndecidedError
from irlid.inference.result import Fit
from irlid.text import MissingPackageError, suffix_of

MOST_ILLUSTRATED = 40  # sources in the page of a suite; each adds about a second and 100 kB
NO_PICTURES = "The report has no pictures: {}"
MOST_MAPS = 3  # of one source


def save_html(
    result: Any,
    path: str | os.PathLike[str],
    *,
    repairs: Sequence[Any] = (),
    time_limit: float | None = 30,
) -> None:
    """Write a `Report`, a `Fit` or the results of `audit_many` to one self-contained .html file.

    `repairs` are those of `irlid.repair`, to be listed with a report. Each picture has `time_limit`
    seconds. Without Matplotlib the page has none, and says so.
    """
    suffix_of(path, (".html",))
    if isinstance(result, Report):
        answers = results.answers_of(result)
        answers.repairs = results.repairs_of(repairs)
        answers.pictures, answers.left_out = pictures_of([(answers.lines[0], result)], time_limit)
        title, parts = result.source or "Can the reward be identified?", pages.source_parts(answers)
    elif isinstance(result, Fit):
        title = "The fitted reward"
        rows = assumptions.of_experts(result.experts)[1]
        parts = parts_of_fit(
            result, rows + assumptions.of_fit(result.experts, bool(result.profile))
        )
    elif isinstance(result, list) and all(hasattr(item, "identifiable") for item in result):
        each = results.answers_of_each(result)
        for answers, report in zip(each[:MOST_ILLUSTRATED], result, strict=False):
            if isinstance(report, Report):
                audits = [(answers.lines[0], report)]
                answers.pictures, answers.left_out = pictures_of(audits, time_limit)
        title = "Can the rewards be identified?"
        parts = pages.suite_parts(*results.overview(result, each), each, [])
    else:
        raise InputError(
            f"expected a Report, a Fit or a list of reports, not {type(result).__name__}"
        )
    pages.write_page(path, title, parts)


def parts_of_fit(fit: Fit, rows: assumptions.Rows) -> list[str]:
    try:
        from irlid.plot.estimates import panels_of
        from irlid.plot.style import as_png
    except MissingPackageError as error:
        return [*fits.fit_parts(fit, (), rows), markup.paragraph(NO_PICTURES.format(error))]
    return fits.fit_parts(fit, [Picture(*as_png(draw)) for draw in panels_of(fit, None)], rows)


def pictures_of(
    audits: Sequence[tuple[Line, Report]], seconds: float | None
) -> tuple[list[Picture], list[str]]:
    """The curve of one source's first audit and a map for each no, and notes on any left out."""
    try:
        from irlid.plot import figures
        from irlid.plot.style import as_png
    except MissingPackageError as error:
        return [], [NO_PICTURES.format(error)]
    pictures, notes = [], []
    if figures.has_curve(first := audits[0][1]):
        pictures.append(Picture(*as_png(figures.curve_of(first, seconds))))
    for line, report in [audit for audit in audits if not audit[1]][:MOST_MAPS] or audits[:1]:
        try:
            panel = figures.map_of(report, None, seconds)
            pictures.append(Picture(*as_png(panel, "" if report else words.headline(line).text)))
        except UndecidedError as error:
            notes.append(f"A map is left out: {error}.")
    return pictures, notes
