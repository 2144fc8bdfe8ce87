"""Maximises an objective by Newton's method in a trust region, with dense matrices.

The first steps use the scoring matrix, which is cheaper than the Hessian and always points uphill.
Flat directions are left alone unless the gradient is along them. SciPy's trust-region methods have
no such notion, and stop on a small gradient, which a likelihood without a maximum also has.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from irlid import tuning
from irlid.arrays import Floats
from irlid.budget import check
from irlid.errors import Option, UndecidedError
from irlid.inference.likelihood import Kind
from irlid.inference.objective import Evaluation, Maximum, Objective
from irlid.inference.spectrum import NEGLIGIBLE, RESOLUTION, Spectrum

SLOW_STEPS, MOST_STEPS = 50, 1000
FIRST_RADIUS = 10.0  # in the units of θ
SMALLEST_CHANGE = 1e-5  # of any pair's reward by a step, in temperatures
CLEAR = 1e4  # a value of a spectrum that neither rounding nor a step's remainder explains
MOST_SCORING_STEPS, LAST_SCORING_GAIN = 12, 0.01
# Of rewards, in temperatures. So wide a spread comes only from following what has no maximum.
RUNAWAY = 1000
PATIENCE = 5  # steps that gain nothing, before what is left counts as noise


class _Step(NamedTuple):
    change: Floats
    gain: float  # as the quadratic model predicts it
    length: float


class _Quadratic:
    """The model of the objective around one θ, in the eigenvectors of its curvature.

    A negative eigenvalue counts by its size, so that every step points uphill.
    """

    def __init__(self, objective: Objective, gradient: Floats, matrix: Floats) -> None:
        self.spectrum = Spectrum.of(matrix, objective.least_information)
        values = self.spectrum.values
        self.slopes, self.curvatures = gradient @ self.spectrum.vectors, np.abs(values)
        self.is_clear = bool(values[0] > CLEAR)
        if not self.is_clear:
            # A direction that is barely steep may only be lagging behind a flat one.
            least = NEGLIGIBLE / (100 if ((values >= 1) & (values < 100)).any() else 1)
            is_idle = (self.curvatures < least) & (self.slopes**2 < objective.least_gain)
            self.slopes[is_idle], self.curvatures = 0, np.maximum(self.curvatures, 1e-6 * least)
        # The length, in these coordinates, of a step of one unit along each parameter.
        floors = np.maximum(RESOLUTION * np.abs(matrix.diagonal()), objective.least_information)
        self.unit = math.sqrt(floors.sum())
        self.diagonal, self.full = np.abs(matrix.diagonal()) + floors, self.step()

    def improves_on(self, other: "_Quadratic") -> bool:
        """Whether the gain has fallen or the curvature has changed by more than noise."""
        change = np.abs(self.diagonal / other.diagonal - 1).max()
        return bool(self.full.gain < 0.5 * other.full.gain or change > 0.5)

    def step(self, radius: float = math.inf) -> _Step:
        """The best step within the radius."""
        step = self.slopes / (self.curvatures + self.shift(radius))
        gain = float(step @ (self.slopes - self.curvatures * step / 2))
        return _Step(self.spectrum.vectors @ step, gain, math.sqrt(step @ step) / self.unit)

    def shift(self, radius: float) -> float:
        """What the curvatures need to keep a step within it, by Moré and Sorensen's iteration."""
        shift, most = 0.0, radius * self.unit
        while True:
            step = self.slopes / (self.curvatures + shift)
            length = math.sqrt(step @ step)
            if not length > 1.1 * most:
                return shift
            direction = step / length
            shift += (length / most - 1) / float(direction**2 @ (1 / (self.curvatures + shift)))


def maximise_dense(objective: Objective, start: list[Evaluation], is_near: bool) -> Maximum:
    """Climb from the one evaluation in `start`, which is taken out so that its memory can go.

    It stops where the next step would gain nothing and change no reward. Along a direction
    without a maximum the steps stay long while their gain shrinks, so it goes on until that
    direction is flat by a wide margin. Raises `UndecidedError` if it cannot get there.
    """
    at: Evaluation | None = start.pop()
    is_concave = objective.likelihood.is_concave
    kind: Kind = "hessian" if is_near or is_concave else "information"
    radius, has_full_rank = FIRST_RADIUS, False
    milestone: _Quadratic | None = None
    idle_steps, values = 0, []
    for n_steps in range(MOST_STEPS):
        assert at is not None
        hint = "; a prior would be quicker" * (n_steps >= SLOW_STEPS and objective.prior is None)
        check(f"fitting: step {n_steps + 1}, log-likelihood {at.value:,.4f}{hint}")
        # The matrix comes first, as forming the Hessian may give the gradient on the way.
        matrix, gradient = objective.matrix(at.point.curvature(kind)), objective.gradient(at)
        if not (np.isfinite(matrix).all() and np.isfinite(gradient).all()):
            raise UndecidedError("the derivatives of the likelihood overflow; scale the features")
        model = _Quadratic(objective, gradient, matrix)
        full = model.full
        has_full_rank |= model.is_clear and (kind == "information" or is_concave)
        if kind == "hessian" and full.gain < objective.least_gain:
            is_short = np.abs(full.change * objective.parameters.largest).max() < SMALLEST_CHANGE
            idle_steps += 1
            if milestone is None or model.improves_on(milestone):
                milestone, idle_steps = model, 0
            if is_short or idle_steps >= PATIENCE:
                if (higher := _off_saddle(objective, at, model)) is not None:
                    at, milestone = higher, None
                    continue
                theta, value = at.theta + is_short * full.change, at.value + is_short * full.gain
                is_clear = has_full_rank and model.is_clear
                return Maximum(theta, value, n_steps, at.point, matrix, is_clear)
        theta, value, at = at.theta, at.value, None
        at, radius = _advance(objective, theta, value, model, radius)
        if n_steps >= MOST_SCORING_STEPS and not objective.parameters.is_narrow:
            at = _follow_valley(objective, at, model, radius)
            values.append(at.value)
            _refuse_runaway(objective, at.theta, values)
        if full.gain < LAST_SCORING_GAIN or n_steps >= MOST_SCORING_STEPS:
            kind = "hessian"
    raise not_converged(objective, f"{MOST_STEPS:,} steps", full.gain)


def _advance(
    objective: Objective, theta: Floats, value: float, model: _Quadratic, radius: float
) -> tuple[Evaluation, float]:
    """The next point, and the radius for the step after it."""
    noise = objective.noise(value)
    for _ in range(100):
        step = model.step(radius)
        trial = objective.at(theta + step.change)
        gain = -math.inf if trial is None else trial.value - value
        if trial is not None and gain > 1e-3 * step.gain - noise * (step.gain < noise):
            if gain > 0.7 * step.gain - noise:
                return trial, max(radius, 3 * step.length)
            return trial, radius if gain > 0.25 * step.gain else step.length / 2
        radius, trial = step.length / 4, None
    raise not_converged(objective, "no step that helps", model.full.gain)


def _follow_valley(
    objective: Objective, at: Evaluation, model: _Quadratic, radius: float
) -> Evaluation:
    """A point at least as high, by quasi-Newton steps that take about as long as one matrix.

    Sparse data make narrow, bending valleys, in which each of Newton's steps must be short.
    """
    from scipy.optimize import minimize

    if model.full.gain < 1000 * objective.least_gain:
        return at
    check("fitting: following a valley")
    sizes = (model.slopes != 0) / np.sqrt(model.curvatures + model.shift(10 * radius))
    basis, origin, level = model.spectrum.vectors * sizes, at.theta, at.value

    def loss(place: Floats) -> tuple[float, Floats]:
        nonlocal at
        check()
        if (trial := objective.at(origin + np.einsum("ij,j", basis, place))) is None:
            return math.inf, np.zeros(len(place))
        at = trial if trial.value > at.value else at
        return level - trial.value, -np.einsum("ij,i", basis, objective.gradient(trial))

    options: Any = {"maxfun": max(30, len(origin) // 4), "maxcor": 30, "ftol": 0, "gtol": 0}
    minimize(loss, np.zeros(len(origin)), jac=True, method="L-BFGS-B", options=options)
    return at


def _refuse_runaway(objective: Objective, theta: Floats, values: list[float]) -> None:
    """Raise if the rewards have run away, the `values` still rise, and the work is spent.

    Each state beyond the data can then explain a little more with a reward many times that of the
    last. On a large table the end of that is out of reach.
    """
    most_steps = max(tuning.current().runaway_work / len(theta) ** 2, 10)
    if len(values) <= most_steps or values[-1] - values[-11] < 1e5 * objective.least_gain:
        return
    if (spread := np.ptp(objective.parameters.reward(theta))) > RUNAWAY:
        remedy = "a smaller " if objective.prior else "a "
        raise UndecidedError(
            f"the fit did not converge: the rewards have spread over {spread:,.0f} temperatures, "
            f"and the likelihood still rises. The data are too few for {len(theta):,} parameters; "
            f"try fewer, or {remedy}",
            Option("prior"),
        )


def _off_saddle(objective: Objective, at: Evaluation, model: _Quadratic) -> Evaluation | None:
    """A higher point along the direction of most negative curvature, if there is one."""
    value, vector = model.spectrum.values[0], model.spectrum.vectors[:, 0]
    length = 1 / np.abs(vector).max()
    while -value * length**2 / 2 > (noise := objective.noise(at.value)):
        for sign in (1, -1):
            trial = objective.at(at.theta + sign * length * vector)
            if trial is not None and trial.value > at.value + noise:
                return trial
        length /= 4
    return None


def not_converged(objective: Objective, after: str, gain: float) -> UndecidedError:
    remedy = "a smaller " if objective.prior else "a "
    return UndecidedError(
        f"the fit did not converge: after {after}, the next step would still gain {gain:.2g} in "
        f"log-likelihood. The data may leave too much free; try fewer parameters, or {remedy}",
        Option("prior"),
    )
