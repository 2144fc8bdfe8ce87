"""The nullity of a question: one loop tries the routes, cheapest first, until the bounds meet.

A route takes the question, the bounds so far and the tuning, and returns bounds that are no wider.
It returns them unchanged where it does not apply, and raises `UndecidedError` where it gives up.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

from irlid import tuning as tunings
from irlid.errors import TimeLimitError, UndecidedError
from irlid.linalg.near_null import TooManyError
from irlid.nullity import counting, elimination, inexact, structure
from irlid.nullity.bounds import Bounds
from irlid.nullity.cholesky import cholesky
from irlid.nullity.equal_rows import equal_rows
from irlid.nullity.float_solution import FloatSolution
from irlid.nullity.forcing import forcing
from irlid.nullity.frontier import frontier
from irlid.nullity.lumping import lumping
from irlid.nullity.seen_part import seen_part
from irlid.nullity.tiny_probabilities import without_tiny_probabilities
from irlid.problem.advantage import AdvantageMap
from irlid.problem.question import Question
from irlid.tuning import Tuning

Route: TypeAlias = Callable[[Question, Bounds, Tuning], Bounds]

ROUTES: tuple[Route, ...] = (
    structure.unseen,
    counting.potentials,
    counting.anchor,
    counting.ties,
    counting.intervals,
    counting.last_decision,
    equal_rows,
    cholesky,
    structure.fold,
    frontier,
    lumping,
    elimination.elimination,
    forcing,
    elimination.just_reached,
    inexact.singular_values,
    inexact.hidden_structure,
    inexact.decay,
    elimination.as_given,
    inexact.whole_horizon,
    inexact.hidden_structure,
    inexact.decay,
    elimination.long_elimination,
)

# From this route on, the cost can be many times that of a pass over the model.
FIRST_COSTLY = ROUTES.index(inexact.singular_values)
FIRST_OF_WHOLE_HORIZON = ROUTES.index(inexact.whole_horizon)
FEW_SOLUTIONS = 16


class PostponedError(UndecidedError):
    """The verdict is a no, and the costly routes were not tried for the count."""

    tried: frozenset[str] = frozenset()  # the routes that a later call need not try again
    earlier: UndecidedError | None = None  # why the last of those failed


def nullity(
    question: Question,
    bounds: Bounds = Bounds(),  # noqa: B008
    enough: float = math.inf,
    is_hurried: bool = False,
) -> Bounds:
    """Narrow the bounds on a question's nullity until they meet, or the lower is `enough`.

    If it `is_hurried`, a large model whose verdict is a no gets only the quick routes.

    Every question passes through here, so this is where tiny probabilities are dealt with. They
    may be noise, and without them no more is seen. So the upper bound comes from the question
    without them and the lower bound from the question as it is, and both hold either way.
    """
    if (found := without_tiny_probabilities(question)) is None:
        return _try_routes(question, bounds, enough, is_hurried)
    pruned, error = found
    if isinstance(bounds.failure, PostponedError):  # it speaks of one of the two questions
        bounds = bounds._replace(failure=None)
    outer = Bounds() if pruned is None else _try_routes(pruned, bounds, enough, is_hurried)
    inner = _try_routes(question, bounds, min(enough, outer.upper), is_hurried)
    if inner.lower > outer.upper:
        outer = Bounds()
    joint = outer._replace(lower=inner.lower, below=inner.below)
    if joint.is_met or isinstance(inner.failure, TimeLimitError | PostponedError):
        return joint._replace(failure=inner.failure)
    return joint if outer.failure else joint.failed(error)


def _try_routes(question: Question, bounds: Bounds, enough: float, is_hurried: bool) -> Bounds:
    tuning, examined = tunings.current(), dict[Route, object]()
    question = question.without_idle_deadlines()
    if (part := seen_part(question, tuning)) is not None:
        # Its null space has changes of the seen pairs alone.
        return _try_routes(part, bounds, enough, is_hurried)._replace(null_space=None)
    tried = frozenset[str]()
    if isinstance(postponed := bounds.failure, PostponedError):
        tried, bounds = postponed.tried, bounds._replace(failure=postponed.earlier)
        if bounds.null_space is None and not isinstance(bounds.failure, TooManyError):
            tried -= {ROUTES[FIRST_COSTLY].__name__}  # the later routes need its null space
    for place, route in enumerate(ROUTES):
        if route.__name__ in tried:
            continue
        if is_hurried and place >= FIRST_COSTLY and _is_dear(question, bounds, place, tuning):
            postponed = PostponedError("the count was left until it is asked for")
            quick = {own.__name__ for own in ROUTES[: FIRST_COSTLY + 1] if own in examined}
            postponed.tried, postponed.earlier = tried | quick, bounds.failure
            return bounds.failed(postponed)
        # A route that comes up again does so to examine a new null space.
        is_repeat = route in examined and examined[route] is bounds.null_space
        if not is_repeat and route.__name__ not in tuning.skipped_routes:
            examined[route] = bounds.null_space
            try:
                bounds = route(question, bounds, tuning)
            except TimeLimitError as error:
                return bounds.failed(error)
            except UndecidedError as error:
                bounds = bounds.failed(error)
            if bounds.lower >= bounds.upper or bounds.lower >= enough:
                break
    if bounds.upper or not isinstance(bounds.null_space, FloatSolution):
        return bounds
    # No solution will be drawn, and a report should not hold several times the model.
    for setting in question.settings:
        AdvantageMap(setting).release()
    return bounds._replace(null_space=None)


def _is_dear(question: Question, bounds: Bounds, place: int, tuning: Tuning) -> bool:
    """Whether a costly route would serve only the count of a large model. The first one is still
    quick where it has few solutions to confirm, and the last ones cost so much for each few."""
    work: float = sum(len(setting.dynamics.target) for setting in question.settings)
    if place >= FIRST_OF_WHOLE_HORIZON:
        work *= max((bounds.upper - bounds.lower) / FEW_SOLUTIONS, 1)
    if work <= tuning.counted_edges:
        return False
    return structure.is_no(question, bounds) and (
        place > FIRST_COSTLY or bounds.lower - structure.hidden_columns(question) > FEW_SOLUTIONS
    )
