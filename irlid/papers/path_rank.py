"""The rank of Kim's path matrix, from the changes that no path's return shows."""

from fractions import Fraction

import numpy as np

from irlid import budget, tuning
from irlid.arrays import States
from irlid.audits.ambiguity import Ambiguity
from irlid.audits.compare import by_paths
from irlid.errors import InputError
from irlid.model.domain import Domain
from irlid.model.dynamics import Dynamics
from irlid.model.edge_list import require_size
from irlid.model.numbers import read_discount
from irlid.nullity.bounds import Bounds
from irlid.nullity.counting import ties
from irlid.problem.expert import Expert
from irlid.problem.question import Question, read_question
from irlid.problem.reward_space import BarePairs
from irlid.problem.setting import Setting


def path_rank(
    domain: Domain, horizon: int, discount: float | Fraction = 1, *, time_limit: float | None = None
) -> int:
    """The rank of `path_matrix(domain, horizon, discount)`, without listing a path.

    >>> path_rank(Domain.from_successors([[0, 1], [0, 1]], initial=0), 3)
    4
    """
    with budget.time_limit(time_limit):
        return rank_of_returns(finite_question(domain, horizon, discount, "state-action"))


def finite_question(
    domain: Domain,
    horizon: int,
    discount: float | Fraction,
    reward: str,
    precision: float | None = None,
) -> Question:
    if (expert := Expert(domain, horizon, discount)).horizon == float("inf"):
        raise InputError("paths need a finite horizon")
    read_discount(discount)
    return read_question([expert], reward, None, precision)


def rank_of_returns(question: Question) -> int:
    """The rank of the map from a class's rewards to the returns of all paths."""
    (setting,) = question.settings
    dynamics, paths = setting.dynamics, by_paths(setting)
    starts = dynamics.initial[~dynamics.terminal[dynamics.initial]]
    size = question.rewards.width
    if not len(starts):
        return 0
    # If a path may start anywhere and then take a shortest way to the end, the rows are triangular.
    if len(starts) == np.count_nonzero(~dynamics.terminal) and setting.steps_to_end.min() >= 0:
        return size
    if len(starts) == 1 and not setting.ends_early:
        # A change is invisible if it adds the same to all returns. The constant change adds more
        # than zero, so those that add exactly zero have one dimension less.
        # Where the actions tell the successors apart, the expected returns may already show all.
        if paths is not setting and ties(question, Bounds(), tuning.current()).upper == 1:
            return size
        same = question if paths is setting else question.within(paths)
        return size - Ambiguity(same).nullity().value + 1
    return size - Ambiguity(_with_entrance(question, paths, starts)).nullity().value


def _with_entrance(question: Question, paths: Setting, starts: States) -> Question:
    """Add a first decision, of known reward, between the starts and ending at once.

    A change is then invisible exactly when it adds zero to every path.
    """
    old, added, n_pairs = paths.dynamics, len(starts) + 1, question.n_pairs
    budget.check("adding a first decision between the starts")
    require_size(max(old.n_states + 2, len(old.target) + added), "states or transitions")
    entrance, end = old.n_states, old.n_states + 1
    dynamics = Dynamics(
        np.append(old.pair_start, [old.n_pairs + added] * 2),
        np.concatenate([old.target, starts, [end]], dtype=np.int32),
        np.array([entrance], np.int32),
    )
    positions = paths.positions
    if positions is not None:
        positions = np.append(positions, np.arange(n_pairs, n_pairs + added))
    setting = Setting(dynamics, paths.horizon + 1, paths.discount, positions)
    owners = np.append(question.pair_state, np.full(added, entrance, np.int32))
    known = np.append(np.full(n_pairs, np.nan), np.zeros(added))
    return Question(
        (setting,),
        type(question.rewards)(BarePairs(n_pairs + added, owners), known),
        question.precision,
    )
