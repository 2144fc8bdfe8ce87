"""Finds a starting point, and chooses the optimiser."""

from contextlib import suppress

import numpy as np

from irlid import tuning
from irlid.arrays import Floats
from irlid.errors import InputError, UndecidedError
from irlid.inference.likelihood import NARROW, HasSamples
from irlid.inference.newton import CLEAR, maximise_dense
from irlid.inference.objective import Evaluation, Maximum, Objective
from irlid.inference.pseudo_likelihood import pseudo_maximum
from irlid.inference.spectrum import Spectrum
from irlid.inference.truncated_newton import maximise_wide

# With a prior on all of them, more parameters than this are quicker to fit without matrices.
DENSE_WITH_PRIOR = 64


def maximise(objective: Objective, start: Floats | None = None) -> Maximum:
    """The maximum, from a nearby θ if there is one. Raises `UndecidedError` if it is not found."""
    start = pseudo_maximum(objective) if start is None else start
    near = _from_samples(objective) if start is None else _listed(objective.at(start))
    is_near = bool(near)
    return _climb(objective, near or starting_point(objective), is_near)


def _from_samples(objective: Objective) -> list[Evaluation]:
    """At the maximum of the first sample that pins every parameter down, with finite values."""
    likelihood, parameters = objective.likelihood, objective.parameters
    if not (0 < parameters.dimension <= NARROW and isinstance(likelihood, HasSamples)):
        return []
    least = objective.least_information
    for sample, pairs in likelihood.samples():
        own = parameters if pairs is None else parameters.on(pairs)
        try:
            found = maximise(Objective(sample, own, objective.prior))
        except (UndecidedError, InputError):  # the whole fit meets any lasting cause again
            continue
        theta, hessian = found.theta, found.hessian
        del found, sample  # their memory can go
        if hessian is not None and Spectrum.of(hessian, least).values[0] > CLEAR:
            likelihood.expect_hessian(parameters.columns)
            if near := _listed(objective.at(theta)):
                return near
    return []


def _climb(objective: Objective, start: list[Evaluation], is_near: bool) -> Maximum:
    dimension, prior = objective.parameters.dimension, objective.prior
    if not dimension:
        return Maximum(start[0].theta, start[0].value, 0, start[0].point, np.zeros((0, 0)), True)
    if dimension > tuning.current().most_dense_parameters:
        return maximise_wide(objective, start, is_near)
    if dimension > DENSE_WITH_PRIOR and prior is not None and prior.deviations.max() < np.inf:
        theta = start[0].theta
        with suppress(UndecidedError):  # a time limit that has run out raises again below
            theta, is_near = maximise_wide(objective, start, is_near).theta, True
        start = _listed(objective.at(theta))
    return maximise_dense(objective, start, is_near)


def starting_point(objective: Objective) -> list[Evaluation]:
    """θ = 0, unless the values are infinite there, as they may be with no discount or deadline.

    They are finite if every reward is below minus the logarithm of the number of actions. If the
    class comes nowhere near that, a toll on every pair makes it so. The toll is then lowered to 0
    while the likelihood, which falls as the values grow, keeps θ where they are finite.
    """
    parameters = objective.parameters
    theta = np.zeros(parameters.dimension)
    if found := _listed(objective.at(theta)):
        return found
    safe = -np.log(parameters.n_actions) - 0.5
    wanted = np.minimum(safe - parameters.reward(theta), 0)
    downhill = parameters.of_changes(wanted[:, None])[:, 0]
    for factor in (1, 2, 4, 16):
        if found := _listed(objective.at(factor * downhill)):
            return found

    def tolled(toll: float) -> Objective:
        return Objective(objective.likelihood, parameters, objective.prior, toll)

    toll = float((parameters.reward(theta) - safe).max())
    for _ in range(40):
        if not (found := _listed(tolled(toll).at(theta))):
            break
        theta = _climb(tolled(toll), found, False).theta
        if found := _listed(objective.at(theta)):
            return found
        shares = (2.0**-k for k in range(1, 12))
        share = next((s for s in shares if tolled(toll * (1 - s)).at(theta) is not None), 0)
        if not share:
            break
        toll *= 1 - share
    raise InputError(
        "no reward of the class was found under which the soft values are finite: never ending an "
        "episode always costs nothing once the entropy is counted. Add a constant feature, or "
        "lower the discount"
    )


def _listed(at: Evaluation | None) -> list[Evaluation]:
    """An optimiser empties this list, so that only one policy at a time is in memory."""
    return [] if at is None else [at]
