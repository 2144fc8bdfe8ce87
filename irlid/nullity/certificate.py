"""Finds the values W with which the checker can see that a change is invisible within rounding.

Values that follow one policy gather the rounding along its paths, so they may fail where better
ones would not. Those are sought here. The search is not trusted: the checker has the last word.
"""

import numpy as np

from irlid.arrays import Floats, Mask, Matrix
from irlid.budget import check
from irlid.certify.definition import Definition
from irlid.certify.witness import Allowance, is_invisible
from irlid.errors import TimeLimitError, UndecidedError
from irlid.model.tolerance import Tolerance
from irlid.nullity.forms import Draw
from irlid.problem.advantage import AdvantageMap
from irlid.problem.arithmetic import FLOATS
from irlid.problem.question import Question

ARITHMETIC = 1e-13  # the share of the magnitudes by which an equation may fail in any case
MOST_CHECKED = 12  # directions; of more, random combinations are checked
# Entries of the equations of all decisions, if they are searched: for a verdict, and for a count.
MOST_ENTRIES, COUNTING_ENTRIES = 3e7, 1e5
ROUNDS = 25
WEIGHT_RANGE = 300
LEASH = 300  # times the rounding, by which the search may move the change itself


def count_invisible(question: Question, draw: Draw, is_only_count: bool) -> int:
    """How many of some independent directions are invisible within the visible rounding."""
    width, count = question.rewards.width, draw.changes.shape[1]
    is_many = count > MOST_CHECKED
    mix = np.random.default_rng(0).standard_normal((count, 3)) if is_many else np.eye(count)
    most = COUNTING_ENTRIES if is_only_count else MOST_ENTRIES
    passed = sum(
        accepted(question, change, unknowns[:width], ARITHMETIC, True, most) is not None
        for change, unknowns in zip((draw.changes @ mix).T, (draw.unknowns @ mix).T, strict=True)
    )
    return count if is_many and passed == 3 else min(passed, 1) if is_many else passed


def accepted(
    question: Question,
    change: Floats,
    weights: Floats,
    slack: float,
    may_move: bool = False,
    most_entries: float = MOST_ENTRIES,
) -> Floats | None:
    """The change, or if it `may_move` one of the class close by, if the checker accepts it.

    `weights` are its coefficients on the scaled features, if the class has features.
    """
    tolerance, rewards = Tolerance(question.precision), question.rewards
    definitions = [Definition(s, tolerance, s.is_saturated) for s in question.settings]
    movable = np.full(rewards.width, may_move)
    if may_move and rewards.features is None and rewards.is_known is not None:
        movable[rewards.column_of[rewards.is_known]] = False
        change = change * movable[rewards.column_of]

    def allowance(weights: Floats) -> Allowance:
        if rewards.features is None:
            return Allowance(0.0, slack, float(abs(change).max()))
        of_features = tolerance.of_features(rewards.features) / rewards.features.scale
        return Allowance(float(of_features @ abs(weights)), slack, float(abs(weights).sum()))

    values = [
        None if s.is_finite else AdvantageMap(s).stationary(change[:, None])[1].T
        for s in question.settings
    ]
    if is_invisible(definitions, change, values, rewards.is_known, allowance(weights)):
        return change
    if question.is_exact or sum(d.transitions.nnz * d.times for d in definitions) > most_entries:
        return None
    try:
        found, moved, values = _search(
            question, definitions, change, values, allowance(weights), movable
        )
    except TimeLimitError:
        raise
    except UndecidedError:
        return None
    has_weights = may_move and rewards.features is not None
    before, after = (weights, weights + moved) if has_weights else (change, found)
    if np.linalg.norm(after - before) > np.linalg.norm(before) / 2:
        return None  # it may have shrunk towards zero, which passes every check
    weights = after if has_weights else weights
    is_accepted = is_invisible(definitions, found, values, rewards.is_known, allowance(weights))
    return found if is_accepted else None


def _search(
    question: Question,
    definitions: list[Definition],
    change: Floats,
    values: list[Floats | None],
    allowance: Allowance,
    movable: Mask,
) -> tuple[Floats, Floats, list[Floats | None]]:
    """The change, how its weights moved, and each expert's values, after the method of multipliers
    has pushed every residual towards the range that is allowed for it."""
    from scipy.sparse import block_diag, csr_array, diags_array, eye_array, hstack

    from irlid.linalg.normal_equations import NormalEquations

    rewards, n_pairs = question.rewards, question.n_pairs
    starts, shapings, pairs, allowed = [], [], [], []
    for definition, given in zip(definitions, values, strict=True):
        own, shaping, pair, limits = definition.equations(change, given, allowance.features)
        starts.append(own)
        shapings.append(shaping)
        pairs.append(pair)
        allowed.append(limits)
    known = np.flatnonzero(False if rewards.is_known is None else rewards.is_known)
    shapings.append(csr_array((len(known), 0)))
    pair, limit = (
        np.concatenate([*pairs, known]),
        np.concatenate([*allowed, np.full(len(known), allowance.features)]),
    )
    if not limit.any():
        return change, np.zeros(rewards.width), values
    weight = 1 / limit.clip(min=np.median(limit[limit > 0]) / WEIGHT_RANGE)
    shaping = block_diag(shapings, format="csr")
    residual = change[pair] + shaping @ np.concatenate([[], *(own.ravel() for own in starts)])

    spanning = rewards.columns(FLOATS)
    columns: Matrix = eye_array(n_pairs, format="csr") if spanning is None else spanning.to_scipy()
    columns = columns[:, movable]
    # A small ridge keeps the change near where it was, and settles the values that nothing does.
    leash = LEASH * max(question.rounding, 1e-12) * abs(change).max()
    matrix = csr_array(diags_array(weight) @ hstack([shaping * 1e4, columns[pair]]) * leash)
    solver, step = NormalEquations(matrix, 1.0), np.zeros(matrix.shape[1])
    goal, excess = np.zeros((2, len(pair)))
    for _ in range(ROUNDS):
        check("looking for a witness within the rounding")
        now = residual + matrix @ step / weight
        step -= solver.solve(matrix.T @ (weight * (now - goal + excess)), 1e-9)
        now = residual + matrix @ step / weight
        if (abs(now) <= 1.2 * limit + allowance.slack * allowance.size / 2).all():
            break
        goal = np.clip(now + excess, -limit, limit)
        excess += now - goal
    *moves, moved = np.split(step * leash, np.cumsum([own.size for own in starts], dtype=int))
    found = [own + 1e4 * move.reshape(own.shape) for own, move in zip(starts, moves, strict=True)]
    return change + columns @ moved, moved, [*found]
