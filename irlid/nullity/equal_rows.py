"""The route for models in which many pairs share one row.

That is so wherever an action first moves the state surely, and chance then acts on the result: a
replaced engine, an order that is delivered, savings before an income shock. The equations then
come down to the distinct rows of P, which are mostly triangular but for small blocks. That shows
their rank however badly they are conditioned.
"""

import math
from itertools import combinations

import numpy as np

from irlid._kernels.matching import match_rows
from irlid.arrays import Mask, Matrix, Positions, States
from irlid.linalg.csr import Csr
from irlid.model.dynamics import Dynamics
from irlid.nullity.bounds import Bounds, Evidence
from irlid.nullity.equations import independent_blocks
from irlid.nullity.lumping import lumping
from irlid.nullity.structure import hidden_columns, less_known
from irlid.problem.question import Question
from irlid.tuning import Tuning

ROWS_PER_STATE = 2  # with more distinct rows, neither bound says anything


def equal_rows(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """Bounds on the bonuses u with Pu = 0, which are invisible, and on those with Du = 0, which
    often hold all that is (claim 16)."""
    # Exact elimination is as quick, unless the rows are long.
    least = tuning.equal_rows_from_length * max(question.n_pairs * question.is_exact, 1000)
    if not any(len(setting.dynamics.target) >= least for setting in question.settings):
        return bounds
    unknown = question.about(question.rewards.with_known(None))
    if (dynamics := unknown.common_dynamics) is None or dynamics.is_deterministic:
        return bounds
    seen = np.logical_or.reduce([setting.seen for setting in question.settings])
    early = seen & (dynamics.distance < max(s.horizon for s in question.settings) - 1)
    pairs = np.flatnonzero(early[dynamics.pair_state])
    matrix, n_seen = dynamics.matrix(), int(np.count_nonzero(seen))
    distinct, row_of = _distinct_rows(dynamics, matrix, pairs)
    if len(distinct) > ROWS_PER_STATE * n_seen:
        return bounds
    rows = matrix[distinct][:, seen]
    match = match_rows(*Csr.from_scipy(rows)[:2], n_seen)
    most, hidden = int(np.count_nonzero(match >= 0)), hidden_columns(unknown)
    count = hidden + n_seen - most + (most > 0 and not question.ends_early)
    bounds = bounds.at_least(less_known(count, question), Evidence("equal_rows"))
    is_inside, is_all = _kernel_of_differences(unknown, early)
    if not is_inside:
        return bounds
    is_empty = np.diff(rows.indptr) == 0
    count = hidden + n_seen + _count_levels(dynamics.pair_state[pairs], row_of, is_empty)
    if is_all:
        lower = count - int(np.count_nonzero(~is_empty))
        bounds = bounds.at_least(less_known(lower, question), Evidence("equal_rows"))
    elif (
        bounds.lower < count - most <= hidden + n_seen // 2
        and "lumping" not in tuning.skipped_routes
    ):
        bounds = lumping(question, bounds, tuning)  # so few levels are those of a shock
    if count - most > bounds.lower:
        return bounds
    rank, evidence = _triangular_rank(question, dynamics, rows, match)
    return bounds.at_most(count - rank, evidence)


def _kernel_of_differences(question: Question, early: Mask) -> tuple[bool, bool]:
    """Whether each solution stands for a u with Du = 0 in the `early` states, but for the columns
    that are not seen; and whether each such u gives a solution."""
    settings, tolerance = question.settings, question.tolerance
    if not any(setting.is_finite for setting in settings):
        discounts = {s.discount.exact or s.discount.value: s.discount for s in settings}.values()
        if question.rewards.kind == "state":
            return True, len(discounts) == 1
        differ = any(
            abs(a.value - b.value) > 2 * (tolerance.of_discount(a) + tolerance.of_discount(b))
            for a, b in combinations(discounts, 2)
        )
        return differ, len(discounts) == 2
    if len(settings) > 1 or settings[0].horizon in (1, math.inf):
        return False, False
    setting = settings[0]
    is_last_full = (
        np.count_nonzero(setting.visits.last == setting.span - 1) == setting.visits.n_seen
    )
    return bool(is_last_full and setting.layers[setting.span - 2][early].all()), False


def _distinct_rows(
    dynamics: Dynamics, matrix: Matrix, pairs: Positions
) -> tuple[Positions, Positions]:
    """One pair for each distinct row among some pairs, and for each of those its row's place."""
    assert dynamics.probabilities is not None
    start, values, _, exact, _ = dynamics.probabilities
    lengths, model = np.diff(start), np.arange(dynamics.n_pairs)
    # Equal rows have equal keys, and the entries are then compared.
    keys = (matrix @ np.random.default_rng(0).random(dynamics.n_states))[pairs]
    order = keys.argsort()
    is_new = np.diff(keys[order], prepend=-1) != 0
    if np.count_nonzero(is_new) > ROWS_PER_STATE * dynamics.n_states:
        return pairs, np.arange(len(pairs))
    model[pairs[order]] = pairs[order[is_new]][is_new.cumsum() - 1]
    model = np.where(lengths[model] == lengths, model, np.arange(len(model)))
    twin = np.arange(len(values)) + np.repeat(start[model] - start[:-1], lengths)
    for entries in (
        dynamics.target,
        *((exact.numerators, exact.denominators) if exact else [values]),
    ):
        differs = np.logical_or.reduceat(entries[twin] != entries, start[:-1])
        model[differs] = np.flatnonzero(differs)
    is_model = np.zeros(len(model), bool)
    is_model[model[pairs]] = True
    return np.flatnonzero(is_model), (is_model.cumsum() - 1)[model[pairs]]


def _count_levels(state: States, row: Positions, is_empty: Mask) -> int:
    """Du = 0 gives all rows of a state one level of Pu. This counts the levels that shared rows do
    not tie to each other, nor an empty row to zero."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    follows = np.flatnonzero(state[1:] == state[:-1])
    links = np.ones(len(follows), bool), (row[follows], row[follows + 1])
    count, level = connected_components(coo_array(links, (len(is_empty),) * 2), directed=False)
    return int(count) - len(np.unique(level[is_empty]))


def _triangular_rank(
    question: Question, dynamics: Dynamics, rows: Matrix, match: States
) -> tuple[int, Evidence]:
    """A lower bound on the rank: the matched rows and columns are block triangular, so it is the
    sum over those diagonal blocks that are clearly regular."""
    from scipy.sparse.csgraph import connected_components

    square = rows[match >= 0][:, match[match >= 0]]
    block = connected_components(square, connection="strong")[1]
    is_inner = np.repeat(block, np.diff(square.indptr)) == block[square.indices]
    start = np.append(0, is_inner.cumsum())[square.indptr]
    inner = Csr(start, square.indices[is_inner].astype(np.int32), square.data[is_inner], 0)
    sizes = np.bincount(block)
    assert dynamics.probabilities is not None
    is_regular, evidence = independent_blocks(
        inner.take(block.argsort(stable=True)),
        np.append(0, sizes.cumsum()),
        question.tolerance,
        dynamics.probabilities,
        "equal_rows",
    )
    return int(sizes @ is_regular), evidence
