"""The route for meshes, on which the unknowns can be shown to vanish one neighbourhood at a time.

The system as a whole may have thousands of faint directions, and take gigabytes to factorise.
"""

import numpy as np

from irlid._kernels.forcing import Forcing
from irlid.linalg.csr import Csr
from irlid.nullity.bounds import Bounds
from irlid.nullity.inexact import first_equations
from irlid.problem.arithmetic import FLOATS
from irlid.problem.question import Question
from irlid.tuning import Tuning

SEEDS = 12
ROWS_PER_COLUMN = 1.5  # with fewer, the equations of one more decision may be needed


def forcing(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """An upper bound of `bounds.lower`, if all but so many unknowns are forced to zero (claim 18).

    One of those may be a seed that is set to zero, which takes away the constant.
    """
    if question.rewards.features is not None or question.n_pairs < tuning.forcing_from_pairs:
        return bounds
    equations = first_equations(question, bounds.lower, tuning)
    for is_first in True, False:
        system = equations.system(FLOATS)
        matrix, longest = system.matrix, int(np.diff(system.forms.start).max(initial=1))
        search = Forcing(matrix, equations.noise(system).entry + 2 * question.rounding * longest)
        spent = 0
        for seed in -1, *_seeds(matrix):
            spent += (forced := search.count_forced(seed))
            if matrix.width - forced + (seed >= 0) <= bounds.lower:
                evidence = equations.evidence("forcing", search.least_pivot)
                return bounds.at_most(bounds.lower, evidence)
            if 8 * spent > matrix.width:  # other seeds would grow into the same region
                break
        if not (is_first and system.pending and matrix.height < ROWS_PER_COLUMN * matrix.width):
            break
        equations.extend(equations.terms_with_next_decision, bounds.lower)
    return bounds


def _seeds(matrix: Csr) -> list[int]:
    """Columns of the shortest rows that do more than tie two. Those rows are at corners, where the
    fewest unknowns must be found at once."""
    lengths = np.diff(matrix.start)
    rows = np.flatnonzero(lengths > (2 if (lengths > 2).any() else 1))
    rows = rows[lengths[rows].argsort(stable=True)[:SEEDS]]
    return list(dict.fromkeys(matrix.column[matrix.start[rows]].tolist()))
