"""The conditions of Cao, Cohen and Szpruch: full access, action rank and decomposability."""

import math
from fractions import Fraction

import numpy as np

from irlid import budget
from irlid.arrays import Array, Floats, Positions
from irlid.errors import InputError, Option, UndecidedError
from irlid.graph.verdict import examine
from irlid.linalg import modular
from irlid.linalg.csr import Csr
from irlid.linalg.stoppable import pivoted_qr, svd, triangle
from irlid.model.domain import Domain, require_domain
from irlid.nullity.modular_solution import random_primes
from irlid.nullity.prime_bounds import primes_needed, row_bits
from irlid.papers.path_rank import finite_question, rank_of_returns
from irlid.problem.arithmetic import FLOATS, Arithmetic, Floating, Modular
from irlid.problem.expert import Expert
from irlid.problem.question import Question
from irlid.problem.shake import Shake

MOST_DENSE_ENTRIES = 1 << 25


def has_full_access(domain: Domain, horizon: int | None = None) -> bool:
    """Can the last of `horizon` decisions be made in every non-terminal state?

    Without a horizon: does that hold for all long ones? Identification needs it (Theorem 3).

    >>> ring = Domain.from_successors([[0, 1], [2, -1], [0, -1]], initial=0)
    >>> has_full_access(ring, 2), has_full_access(ring, 3), has_full_access(ring)
    (False, True, True)
    """
    dynamics = require_domain(domain).dynamics
    if horizon is None or (decisions := Expert(domain, horizon).horizon) == math.inf:
        return examine(dynamics).fills
    return bool((domain.layers()[int(decisions) - 1] | dynamics.terminal).all())


def is_decomposable(domain: Domain) -> bool:
    """Does "shares a predecessor" link all states? Terminal states that are entered count as one.

    In a deterministic domain without terminal or unreachable states, this decides whether one
    infinite-horizon policy identifies a state-only reward (Corollary 4).

    >>> is_decomposable(Domain.from_successors([[0, 1], [0, 0]], initial=0))
    True
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    dynamics = require_domain(domain).dynamics
    (start, target), live, n = dynamics.graph, ~dynamics.terminal, dynamics.n_states
    target = np.where(live[target], target, n)
    sibling = np.repeat(target[start[:-1][live]], np.diff(start)[live])
    links = coo_array((np.ones(len(target), bool), (sibling, target)), (n + 1, n + 1))
    label = connected_components(links, directed=False)[1]
    return bool(np.ptp(label[np.append(live, (target == n).any())]) == 0)


def action_rank(
    domain: Domain,
    horizon: int,
    discount: float | Fraction = 1,
    *,
    precision: float | None = None,
    time_limit: float | None = None,
) -> int:
    """The rank of the expected discounted visits to each non-terminal state.

    There is a row for each initial state and fixed sequence of actions; a state that lacks an
    action takes its first one. Full rank and full access suffice for identification (Theorem 4).

    >>> action_rank(Domain.from_successors([[1, 2], [0, -1], [1, -1]], initial=0), 7)
    3
    """
    question = finite_question(domain, horizon, discount, "state", precision)
    dynamics, factor = domain.dynamics, question.settings[0].discount
    with budget.time_limit(time_limit):
        # Repeating one action gives the rows (I - (γP)^H) (I - γP)⁻¹, and γP is a contraction.
        if (factor.exact or factor.value) < 1 and np.delete(
            dynamics.terminal, dynamics.initial
        ).all():
            return int(np.count_nonzero(~dynamics.terminal))
        if domain.is_deterministic:  # every path is some sequence's
            return rank_of_returns(question)
        choices = _choices(domain)
        bits = (
            choices.shape[1] * question.settings[0].horizon * row_bits(question, 1, domain.n_states)
        )
        rank, needed = 0, primes_needed(bits)
        for used, prime in enumerate(random_primes(), 1):
            rows = _visits(question, choices, Modular(prime))
            rank = max(rank, len(modular.row_reduce(rows, prime).pivots))
            if rank == choices.shape[1] or used >= needed:
                break
        return _confirmed(question, choices, rank) if not question.is_exact else rank


def _choices(domain: Domain) -> Positions:
    """For each action, the pair that it selects in each non-terminal state."""
    dynamics = domain.dynamics
    live, n_actions = ~dynamics.terminal, len(domain.parts.actions)
    if 4 * n_actions * int(live.sum()) ** 2 > MOST_DENSE_ENTRIES:
        raise InputError(
            f"the action rank of a stochastic domain is dense work, and {live.sum():,} states with "
            f"{n_actions:,} actions are past its limit; irlid.audit decides identifiability itself"
        )
    choices = np.tile(dynamics.pair_start[:-1], (n_actions, 1))
    choices[domain.parts.action_codes(), dynamics.pair_state] = np.arange(dynamics.n_pairs)
    return choices[:, live]


def _visits(question: Question, choices: Positions, arithmetic: Arithmetic) -> Array:
    """Rows that span the visits. The pair (present mass, visits so far) evolves linearly."""
    (setting,), p, n = question.settings, arithmetic.prime, choices.shape[1]
    dynamics = setting.dynamics
    probabilities = arithmetic.probabilities(dynamics.probabilities)
    assert probabilities is not None
    discount, live = arithmetic.discount(setting.discount), ~dynamics.terminal
    weights = modular.multiply(probabilities, int(discount), p) if p else probabilities * discount
    moves = Csr(dynamics.edge_start, dynamics.target, weights, dynamics.n_states)
    arrivals = [moves.take(pairs).transposed().take(np.flatnonzero(live)) for pairs in choices]
    rows: Array = np.tile(np.eye(n, dtype=arithmetic.dtype)[dynamics.distance[live] == 0], 2)
    for _ in range(int(setting.horizon) - 1):
        earlier, blocks = rows, []
        for arrival in arrivals:
            budget.check()
            mass, visits = arrival.apply(rows[:, :n].T, p).T, rows[:, n:]
            blocks.append([mass, modular.add(visits, mass, p) if p else visits + mass])
        rows = np.block(blocks)
        rows = modular.row_reduce(rows, p).rows if p else _fewer(rows) / math.sqrt(len(choices))
        if np.array_equal(rows, earlier):
            break
    return rows[:, n:]


def _fewer(rows: Floats) -> Floats:
    """Rows with the same singular values, but for those that are lost in the arithmetic."""
    if len(rows) > rows.shape[1] or not len(rows):
        return triangle(rows)
    upper, order = pivoted_qr(rows)
    sizes = abs(upper.diagonal())
    return np.asarray(upper[sizes >= 1e-15 * sizes[0]][:, order.argsort()])


def _confirmed(question: Question, choices: Positions, rank: int) -> int:
    """The rank of the floats as they are, if it does not rest on their rounding."""
    if not rank:
        return 0

    def sizes(floats: Floating) -> Floats:
        return np.pad(svd(_visits(question, choices, floats))[1], (0, rank))[:rank]

    given = sizes(FLOATS)
    shaken = (sizes(Floating(Shake(question.tolerance, seed)))[-1] for seed in range(3))
    if given[-1] < 1e-12 * given[0] or any(10 * abs(s - given[-1]) > given[-1] for s in shaken):
        raise UndecidedError(
            "the action rank depends on the rounding of the input; pass ",
            Option("precision", 0),
            " to take its numbers as exact",
        )
    return rank
