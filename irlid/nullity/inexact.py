"""Routes in floats. They serve inexact input, and exact input on which elimination fills in."""

import math
from collections.abc import Iterator
from contextlib import suppress

from irlid.errors import IF_EXACT, Option, UndecidedError
from irlid.linalg.elimination import WorkLimitError
from irlid.linalg.near_null import TooManyError
from irlid.nullity.bounds import Bounds, Evidence, Method
from irlid.nullity.elimination import solve_exactly
from irlid.nullity.equations import Equations
from irlid.nullity.float_solution import FloatSolution
from irlid.nullity.modular_solution import random_primes, solve_system
from irlid.nullity.structure import is_no, plain_solutions
from irlid.problem.arithmetic import Modular
from irlid.problem.question import Question
from irlid.problem.shake import Shake
from irlid.tuning import Tuning

SPARE = 2  # random directions beyond those that must turn out visible
# Edges x changes x decisions of one sweep: where the verdict is open, and where only a count is.
MOST_WORK, COUNTING_WORK = 5e9, 5e7
LONGEST_UNROLLING = 16  # times the first
TOO_FAINT = "some changes are too nearly invisible for floats to tell", *IF_EXACT


class NearError(UndecidedError):
    """Some directions are fragile, but not shown to be invisible within the visible rounding."""

    distance: float  # to a model in which they are invisible


def near_error(distance: float, stated: float | None, other: str = "another answer") -> NearError:
    """The error that says how near the `other` answer is, and what to pass."""
    words: list[object] = [f"the input is within about {distance:.0e} of a model with {other}"]
    coarser = float(f"1e{math.ceil(math.log10(max(5 * distance, 2 * (stated or 0))))}")
    if coarser < 1:
        words += ["; if it may be off by that much, pass ", Option("precision", coarser)]
    error = NearError(*words, "; if it is exact, pass ", Option("precision", 0))
    error.distance = distance
    return error


def singular_values(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """An upper bound: all dimensions but those that the last decisions make clearly visible."""
    equations = first_equations(question, bounds.lower, tuning)
    solution = FloatSolution.of(equations)
    if solution.total <= max(tuning.swept_changes, bounds.lower) or solution.space is None:
        for longer in _sweeps(solution, bounds.lower, 0, MOST_WORK):
            has_stalled = solution.steps and longer.dimension == solution.dimension
            solution = longer
            if has_stalled:
                break
    return _at_most(bounds, solution, "singular_values")


def whole_horizon(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """The same bound from as many decisions and directions as it takes, and as work allows."""
    found = bounds.null_space
    if isinstance(found, FloatSolution) and found.is_whole and found.tried is not None:
        return bounds
    is_count = is_no(question, bounds)
    if is_count and isinstance(found, FloatSolution) and _is_hopeless(found, bounds):
        return bounds
    solution = solve_in_floats(
        question, bounds, tuning, 0, COUNTING_WORK if is_count else MOST_WORK
    )
    return _at_most(bounds, solution, "whole_horizon")


def hidden_structure(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """A lower bound: the fragile directions that the checker finds invisible within the visible
    rounding, and the solutions that remain after a shake, which are others (claim 14)."""
    solution = bounds.null_space
    if not isinstance(solution, FloatSolution) or solution.tried is None:
        return bounds
    fragile, ratio = solution.fragile.unknowns, solution.fragile.ratio
    if not fragile.shape[1]:
        return bounds
    from irlid.nullity.certificate import count_invisible

    rounded, is_count = solution.rounded, is_no(question, bounds)
    is_futile = is_count and rounded.shape[1] < fragile.shape[1]  # the count will stay open
    if count := 0 if is_futile else count_invisible(question, solution.draw(rounded), is_count):
        lasting, method = _lasting_solutions(solution, count, tuning)
        if count + lasting <= solution.dimension:
            evidence = solution.equations.evidence("hidden_structure", solution.least)
            bounds = bounds.at_least(
                count + lasting, evidence, Evidence("hidden_structure", method)
            )
    level = max(question.rounding, question.tolerance.doubt)
    return bounds.failed(near_error(max(ratio * level, 1e-15), question.precision))


def decay(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """An upper bound: the fragile directions, and those faint ones that exact arithmetic finds to
    be solutions. The other faint ones are visible, however little (claim 15)."""
    solution = bounds.null_space
    if question.is_exact or not isinstance(solution, FloatSolution) or solution.tried is None:
        return bounds
    if solution.n_faint + solution.untried <= plain_solutions(question):
        return bounds
    # Random directions show a fragile one if there is any, but not how many there are.
    if (n_fragile := solution.fragile.unknowns.shape[1]) and solution.untried:
        return bounds
    shake = Shake(question.tolerance, 0) if n_fragile else None
    with suppress(WorkLimitError, ZeroDivisionError):
        if solution.is_whole:
            floor = Bounds(plain_solutions(question))
            count = solve_exactly(question, floor, tuning, tuning.patience, shake)[0].dimension
        else:
            field = Modular(next(random_primes()), shake)
            count = solve_system(solution.equations, field, tuning.patience).dimension
        evidence = solution.equations.evidence("decay", solution.least)
        return bounds.at_most(count + n_fragile, evidence, null_space=solution)
    return bounds


def first_equations(question: Question, lower: int, tuning: Tuning) -> Equations:
    equations = Equations(question, tuning)
    if not equations.has_few_features(exact=False):
        equations.extend(equations.first_terms(exact=False), lower)
    return equations


def solve_in_floats(
    question: Question, bounds: Bounds, tuning: Tuning, wanted: int, most_work: float = MOST_WORK
) -> FloatSolution:
    """A solution whose dimension is `bounds.lower`, or as near as floats get. Unless it is the
    system's own, at least `wanted` of its directions are among those tried."""
    lower, found = bounds.lower, bounds.null_space
    equations = first_equations(question, lower, tuning)
    longest, failure = LONGEST_UNROLLING * equations.terms, bounds.failure
    solution = found if isinstance(found, FloatSolution) else None
    if solution is None and not isinstance(failure, TooManyError):
        solution, failure = _solved(equations)
    # More decisions leave fewer directions to sweep, and a system that is better conditioned.
    while equations.unrollings and (solution is None or not _is_narrow(solution, lower)):
        terms = 4 * max(equations.terms, solution.equations.terms if solution else 0)
        if solution is None:  # each further decision makes the factors far wider
            terms = equations.terms_with_next_decision
        if not equations.terms < terms <= longest:
            break
        equations = Equations(question, tuning)
        equations.extend(terms, lower)
        longer, failure = _solved(equations)
        solution = longer or solution
    if solution is None:
        assert failure is not None
        raise failure
    for longer in _sweeps(solution, lower, wanted, most_work):
        solution = longer
    return solution


def _solved(equations: Equations) -> tuple[FloatSolution | None, UndecidedError | None]:
    try:
        return FloatSolution.of(equations), None
    except TooManyError as error:
        return None, error


def _is_narrow(solution: FloatSolution, lower: int) -> bool:
    """Whether nothing is left to unroll, or one sweep can take all the open directions."""
    width = solution.equations.sweep_width(exact=False)
    return not solution.system.pending or solution.total - lower + SPARE <= width


def _sweeps(
    solution: FloatSolution, lower: int, wanted: int, most_work: float
) -> Iterator[FloatSolution]:
    """The solution examined over ever more decisions, until it meets `lower` or covers them all."""
    question, total = solution.equations.question, solution.total
    if total <= lower:
        return
    width = solution.equations.sweep_width(exact=False)
    count = total if total <= width else min(total - lower + max(SPARE, wanted), total)
    edges = sum(len(s.dynamics.target) + 64 for s in solution.system.pending if s.is_finite)
    if count > max(wanted + width, 2e9 // max(total * question.n_pairs, 1)):
        return
    steps = solution.steps or (2 if edges and solution.space is None else 0)
    while edges * count * steps <= most_work:
        yield (solution := solution.trying(count, steps))
        if solution.is_whole or solution.dimension <= lower:
            return
        span = max(s.span for s in solution.system.pending if s.is_finite)
        steps = max(2, 8 * steps) if 16 * steps < span else span


def _is_hopeless(solution: FloatSolution, bounds: Bounds) -> bool:
    """Too many directions are open for a sweep, and dense rows make further decisions costly."""
    matrix, width = solution.system.matrix, solution.equations.sweep_width(exact=False)
    return solution.total - bounds.lower > width and len(matrix.column) > 64 * matrix.height


def _at_most(bounds: Bounds, solution: FloatSolution, route: str) -> Bounds:
    evidence = solution.equations.evidence(route, solution.least)
    bounds = bounds.at_most(solution.dimension, evidence, null_space=solution)
    if bounds.failure is not None:
        return bounds
    return bounds.failed(UndecidedError(*TOO_FAINT))


def _lasting_solutions(solution: FloatSolution, hidden: int, tuning: Tuning) -> tuple[int, Method]:
    """A lower bound on the nullity of the shaken question, beside so many `hidden` ones."""
    question = solution.equations.question
    plain = Bounds(plain_solutions(question))
    if solution.dimension - hidden > plain.lower:
        with suppress(WorkLimitError):
            shake = Shake(question.tolerance, 0)
            found, method = solve_exactly(question, plain, tuning, tuning.patience, shake)
            return found.dimension, method
    return plain.lower, "exact"
