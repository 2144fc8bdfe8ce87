"""Routes that solve the numbers as they are given, modulo primes.

A rank modulo a prime is at most the true one, so each prime gives an upper bound. The work lies in
showing that the bound is met (claim 12).
"""

import math
from contextlib import suppress

from irlid.errors import UndecidedError
from irlid.linalg.elimination import WorkLimitError
from irlid.linalg.primes import PRIME_BITS
from irlid.nullity.bounds import Bounds, Evidence, Method
from irlid.nullity.equations import Equations
from irlid.nullity.modular_solution import ModularSolution, modular_solutions
from irlid.nullity.prime_bounds import lifts_exactly, minor_bits, primes_needed
from irlid.nullity.structure import is_no
from irlid.problem.question import Question
from irlid.problem.shake import Shake
from irlid.tuning import Tuning

WORK_PER_EDGE = 100


def elimination(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """The nullity of exact input. If elimination fills in, floats get their turn first."""
    with suppress(WorkLimitError):
        return _of_exact_input(question, bounds, tuning, tuning.patience, "elimination")
    return bounds


def long_elimination(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """The nullity of exact input, however long it takes."""
    return _of_exact_input(question, bounds, tuning, None, "long_elimination")


def as_given(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """A lower bound for inexact input: the solutions that its numbers have as they stand."""
    if not question.is_exact:
        with suppress(WorkLimitError):
            patience = tuning.patience / (20 if is_no(question, bounds) else 1)
            found, method = solve_exactly(question, bounds, tuning, patience)
            return bounds.at_least(found.dimension, Evidence("as_given", method))
    return bounds


def just_reached(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """`as_given` ahead of the floats, if the last decision is the first in some state.

    A change that spreads back from there fades so fast that floats need dozens of solves for it.
    """
    if question.n_pairs < tuning.forcing_from_pairs or is_no(question, bounds):
        return bounds
    if question.rewards.features is not None or not all(
        s.is_finite and not s.is_saturated and s.reached_last.any() for s in question.settings
    ):
        return bounds
    edges = sum(len(setting.dynamics.target) for setting in question.settings)
    patience = min(tuning.patience, WORK_PER_EDGE * edges)  # a random graph fills in
    found = as_given(question, bounds, tuning._replace(patience=patience))
    return bounds.at_least(found.lower, *found.below, Evidence("just_reached"))


def _of_exact_input(
    question: Question, bounds: Bounds, tuning: Tuning, max_work: float | None, route: str
) -> Bounds:
    if not question.is_exact:
        return bounds
    found, method = solve_exactly(question, bounds, tuning, max_work)
    bounds = bounds.at_least(found.dimension, Evidence(route, method))
    return bounds.at_most(found.dimension, Evidence(route), null_space=found)


def solve_exactly(
    question: Question,
    bounds: Bounds,
    tuning: Tuning,
    max_work: float | None,
    shake: Shake | None = None,
) -> tuple[ModularSolution, Method]:
    """A solution modulo a prime whose dimension is the nullity over the rationals, and how sure
    that is. It stops early at any dimension up to `bounds.lower`."""
    solutions = modular_solutions(Equations(question, tuning), bounds.lower, max_work, shake)
    best, bits = None, math.inf
    for used, solution in enumerate(solutions, 1):
        matrix = solution.system.matrix
        has_full_rank = matrix.width - solution.dimension == matrix.height
        if solution.dimension <= bounds.lower or (has_full_rank and not solution.system.pending):
            return solution, "exact"
        if used == 1 and lifts_exactly(solution, shake is not None):
            return solution, "exact"
        if best is None or solution.dimension <= best.dimension:
            best, bits = solution, minor_bits(solution, shake is not None)
        if used * PRIME_BITS > bits:  # no minor is a multiple of all these primes
            return best, "exact"
        if (needed := primes_needed(bits)) == math.inf:
            raise UndecidedError("the horizon is too long for a rank modulo primes to be trusted")
        if used >= needed:
            return best, "modular"
    raise AssertionError
