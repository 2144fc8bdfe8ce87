"""Audits a fit: which directions the data leave free, why, and which coefficients that affects.

A free direction is flat in the scoring matrix at the estimate. It is *invisible* if the audit says
so. It is *untouched* if it is flat at an ordinary reward too: no recorded decision depends on it.
Otherwise the fit made it flat, by following it until the choices that it lowers had all but
vanished, so it has *no maximum*.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irlid.arrays import Array, Floats, Matrix
from irlid.errors import TimeLimitError, UndecidedError
from irlid.inference.climb import starting_point
from irlid.inference.invisible import Invisible, invisible_directions, lengths, orthonormal
from irlid.inference.newton import CLEAR
from irlid.inference.objective import Maximum, Objective
from irlid.inference.parameters import Parameters
from irlid.inference.spectrum import Spectrum
from irlid.inference.uncertainty import (
    Dense,
    Errors,
    Uncertainty,
    Wide,
    WithDiscount,
    dense_uncertainty,
)
from irlid.linalg.stoppable import eigh, svd

if TYPE_CHECKING:
    from irlid.audits.report import Report

STATUSES = (
    "estimated",
    "known",
    "relative",
    "invisible",
    "untouched",
    "no maximum",
    "discount",
    "unexamined",
)
ESTIMATED, KNOWN, RELATIVE, INVISIBLE, UNTOUCHED, NO_MAXIMUM, DISCOUNT, UNEXAMINED = range(8)
BASELINE_CANDIDATES = 8


class Diagnosis(NamedTuple):
    """`status` indexes `STATUSES` for each coefficient.

    `directions` has orthonormal changes of the coefficients for each kind of free direction. If a
    constant shift of a table is invisible, the statuses are those of the differences from the
    coefficient `baseline`. `report` is the audit, if it was needed and could be had.
    """

    uncertainty: Uncertainty
    status: Array
    directions: dict[str, Floats]
    baseline: int | None = None
    report: "Report | None" = None


def diagnose(objective: Objective, maximum: Maximum, errors: Errors) -> Diagnosis:
    parameters, least = objective.parameters, objective.least_information
    contrasts, none = parameters.directions, Invisible.sharp(np.zeros((parameters.dimension, 0)))
    status = np.where(np.diff(contrasts.indptr) > 0, ESTIMATED, KNOWN).astype(np.int8)
    if maximum.hessian is None:
        return _diagnose_wide(objective, maximum, errors, status)

    def all_clear() -> Diagnosis:
        uncertainty = dense_uncertainty(objective, maximum, errors, None, none)
        return Diagnosis(uncertainty, _unless_free(status, uncertainty, contrasts), {})

    # A stated precision can make a direction invisible that is far from flat as it is given.
    is_plain = objective.prior is None and not parameters.precision
    if (is_plain and maximum.is_clear) or not parameters.dimension:
        return all_clear()
    scoring = parameters.matrix(maximum.point.curvature("information"))
    final, report, invisible = Spectrum.of(scoring, least), None, none
    if is_plain and final.values[0] >= CLEAR:
        return all_clear()
    if final.values[0] < CLEAR or parameters.precision:
        report, basis = _audit(parameters)
        invisible = Invisible.under(
            basis, parameters, maximum.point.curvature("information"), scoring
        )
    ordinary, untouched = final, final.flat
    if objective.prior is None and final.n_flat > invisible.basis.shape[1]:
        ordinary, untouched = _at_ordinary_reward(objective, final.flat)
    by_data = by_scoring = Dense(final, none.basis, invisible)
    if objective.prior is None:
        by_data = uncertainty = dense_uncertainty(objective, maximum, errors, scoring, invisible)
    else:
        scoring_with_prior = scoring + objective.prior.precision.toarray()
        uncertainty = dense_uncertainty(objective, maximum, errors, scoring_with_prior, none)

    baseline = None
    if report is not None and report.constant_is_free and parameters.rewards.features is None:
        baseline = _baseline(by_data, contrasts, scoring.diagonal())
        contrasts, status[:] = differences(contrasts, baseline), RELATIVE
    is_free = by_scoring.is_free(contrasts)
    status = _unless_free(status, by_data, contrasts)
    status[is_free] = NO_MAXIMUM
    status[is_free & ordinary.leaves_free(contrasts @ ordinary.vectors)] = UNTOUCHED
    status[invisible.frees(contrasts)] = INVISIBLE
    spans = {"invisible": invisible.basis, "untouched": untouched, "no maximum": final.flat}
    directions = _nested(parameters.directions, spans, maximum.theta)
    if {"untouched", "no maximum"} <= directions.keys():
        # A coefficient that has a part in both kinds is named after the larger.
        rows = [directions[kind] for kind in ("untouched", "no maximum")]
        rows = rows if baseline is None else [span - span[baseline] for span in rows]
        status[(status == UNTOUCHED) & (lengths(rows[1]) > lengths(rows[0]))] = NO_MAXIMUM
    return Diagnosis(uncertainty, status, directions, baseline, report)


def _audit(parameters: Parameters) -> "tuple[Report | None, Floats]":
    """With the invisible directions. If undecided, those are still flat, and pass for untouched."""
    try:
        return parameters.report, invisible_directions(parameters, parameters.report)
    except TimeLimitError:
        raise
    except UndecidedError:
        return None, np.zeros((parameters.dimension, 0))


def with_discount(
    diagnosis: Diagnosis, parameters: Parameters, slope: Floats, error: float
) -> Diagnosis:
    """Add what an estimated discount with this error does to θ, which moves with it by `slope`."""
    uncertainty, contrasts = diagnosis.uncertainty, parameters.directions
    # A slope is a difference of two maxima, each of which is known to about this much.
    slope = np.where(np.abs(slope) > 1e-5, slope, 0)
    if not slope.any():
        return diagnosis
    widened = WithDiscount(uncertainty, slope, error)
    if diagnosis.baseline is not None:
        contrasts = differences(contrasts, diagnosis.baseline)
    is_freed = np.isinf(widened.variances(contrasts)) & ~np.isinf(uncertainty.variances(contrasts))
    status = np.where(is_freed, np.int8(DISCOUNT), diagnosis.status)
    return diagnosis._replace(uncertainty=widened, status=status)


def differences(contrasts: Matrix, baseline: int) -> Matrix:
    """Each row less the baseline's."""
    return (contrasts - contrasts[np.full(contrasts.shape[0], baseline)]).tocsr()


def _unless_free(status: Array, uncertainty: Dense, contrasts: Matrix) -> Array:
    """The chosen kind of error may leave more free than the scoring matrix, as "opg" often does."""
    return np.where(uncertainty.is_free(contrasts), np.int8(UNTOUCHED), status)


def _at_ordinary_reward(objective: Objective, flat: Floats) -> tuple[Spectrum, Floats]:
    """The scoring matrix's spectrum near the start, shaken so that no symmetry lowers its rank.

    Its flat directions may differ from those at the estimate, which are `flat`. So it also returns
    as many combinations of those, the flattest here.
    """
    parameters = objective.parameters
    (start,) = starting_point(objective)
    shake = np.random.default_rng(0).uniform(-0.05, 0.05, parameters.dimension)
    point = (objective.at(start.theta + shake / np.maximum(parameters.largest, 1)) or start).point
    scoring = parameters.matrix(point.curvature("information"))
    spectrum, basis = Spectrum.of(scoring, objective.least_information), orthonormal(flat)
    return spectrum, basis @ eigh(basis.T @ scoring @ basis)[1][:, : spectrum.n_flat]


def _baseline(uncertainty: Dense, contrasts: Matrix, information: Floats) -> int:
    """Of the best known coefficients, the one against which most others are fixed."""
    candidates = (-information).argsort(kind="stable")[:BASELINE_CANDIDATES].tolist()
    return int(min(candidates, key=lambda k: uncertainty.is_free(differences(contrasts, k)).sum()))


def _nested(to_coefficients: Matrix, spans: dict[str, Floats], theta: Floats) -> dict[str, Floats]:
    """For each span of θ, what it adds to those before it, signed as the estimate moved."""
    so_far, found = np.zeros((to_coefficients.shape[0], 0)), {}
    for name, span in spans.items():
        if (count := span.shape[1] - so_far.shape[1]) > 0:
            basis = orthonormal(to_coefficients @ span)
            new = svd(basis - so_far @ (so_far.T @ basis))[0][:, :count]
            found[name] = new * np.where((to_coefficients @ theta) @ new < 0, -1, 1)
            so_far = np.hstack([so_far, new])
    return found


def _diagnose_wide(
    objective: Objective, maximum: Maximum, errors: Errors, status: Array
) -> Diagnosis:
    """Without matrices, it finds the single coefficients that no recorded decision depends on.

    Their rows of the scoring matrix are zero, and no other row's product with a random vector is.
    """
    parameters = objective.parameters
    probe = np.random.default_rng(0).uniform(1, 2, parameters.dimension)
    image = parameters.times(maximum.point.curvature("information"), probe)
    is_touched = abs(parameters.directions) @ (image != 0) > 0
    status = np.where(status == KNOWN, KNOWN, np.where(is_touched, UNEXAMINED, UNTOUCHED))
    uncertainty, report = Wide(objective, maximum, errors), parameters.decided_report
    return Diagnosis(uncertainty, status.astype(np.int8), {}, None, report)
