"""Maximises an objective of many parameters, by Newton steps that conjugate gradients find."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from irlid.arrays import Floats
from irlid.budget import check
from irlid.inference.likelihood import HasScores, Point
from irlid.inference.newton import not_converged
from irlid.inference.objective import Evaluation, Maximum, Objective

MOST_STEPS, MOST_PRODUCTS = 100, 2000
LONGEST_CHANGE = 10.0  # of any pair's reward by the first step, in temperatures
SMALLEST_CHANGE = 0.1
FAR_GAIN = 0.002  # for each parameter; above it the Hessian is seldom definite
# A step that gains less is under 0.15 standard errors long, and leaves about a tenth of that.
LAST_GAIN = 0.01


class Solution(NamedTuple):
    """`gain` is bᵀx / 2, which only rises towards bᵀA⁻¹b / 2."""

    vector: Floats
    gain: float
    is_accurate: bool


def conjugate_gradients(
    times: Callable[[Floats], Floats], rhs: Floats, diagonal: Floats, accuracy: float
) -> Solution:
    """Solve A x = b until the residual is `accuracy` times b, both weighted by `diagonal`.

    Unlike SciPy's, it stops at a direction without positive curvature. The x so far still points
    uphill.
    """
    x, residual = np.zeros(len(rhs)), rhs.copy()
    direction = residual / diagonal
    size = first = _dot(residual, direction)
    for count in range(MOST_PRODUCTS):
        if size <= accuracy**2 * first:
            return Solution(x, _dot(rhs, x) / 2, True)
        image = times(direction)
        curvature = _dot(direction, image)
        if curvature <= 1e-13 * _dot(direction, diagonal * direction):
            x = x if count else direction
            break
        x += size / curvature * direction
        residual -= size / curvature * image
        guided = residual / diagonal
        last, size = size, _dot(residual, guided)
        direction = guided + size / last * direction
    return Solution(x, _dot(rhs, x) / 2, False)


def maximise_wide(objective: Objective, start: list[Evaluation], is_near: bool) -> Maximum:
    """As `maximise_dense`, but a likelihood without a maximum raises `UndecidedError`."""
    at: Evaluation | None = start.pop()
    is_far, longest, gain, idle_steps = not is_near, LONGEST_CHANGE, math.inf, 0
    last_gain = max(LAST_GAIN * min(objective.likelihood.n_decisions, 1), objective.least_gain)
    for n_steps in range(MOST_STEPS):
        assert at is not None
        check(f"fitting: step {n_steps + 1}, log-likelihood {at.value:,.4f}")
        times = partial(objective.times, at.point.curvature("information" if is_far else "hessian"))
        gradient, diagonal = objective.gradient(at), preconditioner(objective, at.point)
        step = conjugate_gradients(times, gradient, diagonal, 0.3 if gain > 1 else 0.1)
        change, gain = np.abs(step.vector * objective.parameters.largest).max(), step.gain
        if not is_far and step.is_accurate and gain < last_gain:
            if change < SMALLEST_CHANGE:
                return Maximum(at.theta + step.vector, at.value + gain, n_steps, at.point)
            if (idle_steps := idle_steps + 1) > 8:
                break
        is_far = is_far and step.is_accurate and gain > FAR_GAIN * len(gradient)
        theta, value, at = at.theta, at.value, None
        del times
        share = min(1.0, longest / change) if change else 1.0
        for _ in range(60):
            at = objective.at(theta + share * step.vector)
            if at is not None and at.value - value > 0.1 * share * gain - objective.noise(value):
                break
            share, at = share / 3, None
        else:
            break
        longest = max(3 * share * change, 1.0)
    raise not_converged(objective, f"{n_steps + 1:,} steps", gain)


def preconditioner(objective: Objective, point: Point) -> Floats:
    """A rough diagonal of the curvature: the mean square of a random sum of the scores."""
    diagonal = np.ones(objective.parameters.dimension)
    if isinstance(point, HasScores):
        diagonal = np.square(objective.parameters.adjoint(point.random_scores())).mean(axis=1)
    if objective.prior is not None:
        diagonal += objective.prior.precision.diagonal()
    return diagonal.clip(min=1e-6 * diagonal.mean() + objective.least_information)


def _dot(first: Floats, second: Floats) -> float:
    """BLAS would wake its threads, which then spin against those of the sweeps."""
    return float(np.einsum("i,i", first, second))
