"""A table of rewards from exact policies, with no large linear system.

Let action a lead from x to y. In each case below some known number of the pair is u(x) - z(y),
for vectors u and z that give the values. A spanning forest of those equations solves them. A state
with as many independent actions as successors gives the same, once its own block is solved.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from irlid._kernels.potentials import potentials
from irlid.arrays import Floats, States
from irlid.budget import check
from irlid.inference.recovery.observation import Observation, largest_log
from irlid.linalg.factorisation import factorise
from irlid.nullity.equations import steering
from irlid.problem.question import Question
from irlid.problem.setting import Setting

# The values are z over a discount, or over a difference of two. A smaller one magnifies rounding.
LEAST_DIVISOR = 1e-3
LEAST_WEIGHT = 1e-9  # of the last decision, in an earlier one that is still read

# A reward, each expert's values where it has no deadline, and the largest error to accept.
Candidate: TypeAlias = tuple[Floats, list[Floats], float]


class _Links:
    """The moves from a seen `state` to the one `after`, which is n for any terminal one."""

    def __init__(self, setting: Setting) -> None:
        dynamics, self._blocks = setting.dynamics, None
        self.n = n = dynamics.n_states
        pair = np.flatnonzero(setting.seen[dynamics.pair_state])
        self.state = dynamics.pair_state[pair]
        if dynamics.is_deterministic:
            self.after = dynamics.target[pair]
        else:
            moves = dynamics.matrix()[pair]
            keys = self.state.astype(np.int64).repeat(np.diff(moves.indptr)) * n + moves.indices
            keys, link = np.unique(keys, return_inverse=True)
            self.state, self.after = (part.astype(np.int32) for part in np.divmod(keys, n))
            self._blocks = csr_array((moves.data, link, moves.indptr)).T.tocsr()
            self._solve = factorise(self._blocks @ self._blocks.T.tocsr(), symmetric=True).solve
        self.after[dynamics.terminal[self.after]] = n

    def spread(self, of_pairs: Floats) -> Floats:
        """The number for each link whose expectations under the seen pairs are these."""
        if self._blocks is None:
            return of_pairs
        return self._solve(np.asarray(self._blocks @ of_pairs))

    def solve(
        self, place: States, difference: Floats, allowed: float
    ) -> tuple[Floats, Floats, States] | None:
        """`potentials` for u[state] - z[place], if all equations hold to the `allowed` error."""
        u, z, tied = potentials(self.state, place, difference, self.n)
        error = abs(u[self.state] - z[place] - difference).max(initial=0)
        return (u, z, tied) if error <= allowed else None


def by_differences(
    question: Question, observations: Sequence[Observation], temperature: float, accuracy: float
) -> Candidate | None:
    """None unless the equations that it uses hold to `accuracy` times their largest logarithm."""
    (setting, *others), rewards = question.settings, question.rewards
    if not (_applies(question) and _is_steered(question, setting)):
        return None
    discount = setting.discount.value
    divisor = discount - (others[0].discount.value if others else 0)
    if abs(divisor) < LEAST_DIVISOR:
        return None
    check("following the differences of the values")
    pair, logs = observations[0].seen_logs(int(setting.horizon) - 1 if setting.is_finite else 0)
    other = np.zeros(1)
    if others or setting.is_finite:
        other = observations[-1].seen_logs(int(setting.horizon) - 2 if not others else 0)[1]
    allowed = accuracy * (1 + max(largest_log(each, temperature) for each in (logs, other)))
    dynamics, links, n = setting.dynamics, _Links(setting), setting.dynamics.n_states
    if (found := links.solve(links.after, links.spread(logs - other), allowed)) is None:
        return None
    u, z, tied = found
    if others:  # u = W2 - W1 and z = γ2 W2 - γ1 W1
        first = (others[0].discount.value * u - z) / divisor
        values = [first, first + u]
    elif setting.is_finite:  # z = γ W at the last decision
        values = [z / discount]
        if not _tie_further(setting, observations[0], links, values[0], u, tied, allowed):
            return None
    else:  # z = -γ W
        values = [z / -discount]
    logs += values[0][dynamics.pair_state[pair]]
    if not setting.is_finite:
        logs -= discount * np.asarray(dynamics.matrix() @ values[0][:n])[pair]
    reward = np.zeros(dynamics.n_pairs)
    reward[pair] = temperature * logs
    if rewards.kind == "state":
        reward = reward[dynamics.pair_start[dynamics.pair_state]]
    return reward, [temperature * own[:n][setting.seen] for own in values], allowed


def _tie_further(
    setting: Setting,
    observation: Observation,
    links: _Links,
    values: Floats,
    gains: Floats,
    group: States,
    allowed: float,
) -> bool:
    """Shift each `group` of the last `values` to fit earlier decisions; False if none can.

    `gains` are what the last decision but one adds to each state's value. A state that recalls its
    last k moves needs k decisions. One that ties no groups shows that no earlier one does.
    """
    discount, time, later = setting.discount.value, int(setting.horizon) - 2, None
    place, weight = group[links.after], discount
    while time and setting.layers[time - 1][setting.seen].all():
        followed = np.full(links.n + 1, links.n, np.int32)  # the group whose shift moves each gain
        followed[links.state] = place
        place, weight = followed[links.after], weight * discount
        if place.min() == place.max() or weight < LEAST_WEIGHT:
            break
        check()
        later = observation.seen_logs(time)[1] if later is None else later
        earlier = observation.seen_logs(time := time - 1)[1]
        difference = links.spread(later - earlier) + discount * gains[links.after]
        if (found := links.solve(place, difference, allowed)) is None:
            return False
        gains, shifts, tied = found
        if np.array_equal(tied[place], place):
            break
        values += shifts[group] / weight
        group, place, later = tied[group], tied[place], earlier
    return True


def _applies(question: Question) -> bool:
    """One expert's last two decisions, one with a reward of the states, or two discounts."""
    (setting, *others), rewards = question.settings, question.rewards
    if rewards.known is not None or any(s.positions is not None for s in question.settings):
        return False
    if others:
        is_pair = len(others) == 1 and not (setting.is_finite or others[0].is_finite)
        return is_pair and rewards.kind == "state-action" and _move_alike(setting, others[0])
    if not setting.is_finite:
        return rewards.kind == "state"
    times = range(int(setting.horizon))[-2:]
    is_table = rewards.kind in ("state", "state-action") and len(times) == 2
    return is_table and all(setting.layers[time][setting.seen].all() for time in times)


def _is_steered(question: Question, setting: Setting) -> bool:
    steers = steering(question, setting, "")[0]
    return steers is None or bool(steers[setting.seen].all())


def _move_alike(first: Setting, second: Setting) -> bool:
    ours, theirs = first.dynamics, second.dynamics
    arrays = (ours.pair_start, theirs.pair_start), (first.seen, second.seen)
    if not all(np.array_equal(a, b) for a, b in arrays):
        return False
    return ours is theirs or not (ours.matrix() - theirs.matrix()).count_nonzero()
