"""An expert's policy where it can be seen, and the linear equations that it gives."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from irlid.arrays import Array, Floats, Mask, Matrix, Positions
from irlid.budget import check
from irlid.errors import InputError
from irlid.labels import quote
from irlid.linalg.chain import Chain
from irlid.linalg.csr import Csr, renumber
from irlid.maxent.planner import LARGEST_REWARD, Planner
from irlid.maxent.stationary import InfiniteValueError, Stationary
from irlid.model.domain import Domain
from irlid.model.per_pair import per_pair
from irlid.problem.setting import Setting

# Enough for probabilities printed with four decimals.
SUM_TOLERANCE = 1e-3
ENTRIES_PER_BLOCK, STATES_PER_BLOCK = 1 << 18, 1 << 14

# From log probabilities to the error that each may have.
Tolerance: TypeAlias = Callable[[Floats], Floats]


class Equations(NamedTuple):
    """reward[pair] = λ logs + (present - γ future) W, with an unknown in W for each `state`."""

    pair: Positions
    logs: Floats
    present: Matrix
    future: Matrix
    state: Array
    is_complete: bool


class Observation:
    """One expert's policy. It is read, and checked, a few times at once and only where seen."""

    def __init__(self, domain: Domain, setting: Setting, policy: Any, log: bool, name: str) -> None:
        self._domain, self._setting, self._log, self._name = domain, setting, log, name
        self._dynamics = domain.dynamics
        array = per_pair(policy, domain.pairs, name, "rows", fill=np.nan).values
        shape = (setting.horizon, domain.n_pairs) if setting.is_finite else (domain.n_pairs,)
        if array.shape != shape:
            raise InputError(f"{name} must have the shape {shape}, not {array.shape}")
        if array.dtype.kind not in "fiuO":
            raise InputError(f"{name} must hold real numbers, not {array.dtype}")
        self._policy = np.atleast_2d(array)

    def equations(self, visits: int, since: int = 0) -> Equations:
        """Those of the last `visits` times at which each state is seen, from `since` on."""
        room = np.where(self._setting.seen, visits, 0)
        times, pairs, logs, is_complete = [], [], [], True
        for time in reversed(range(len(self._policy))):
            check()
            if not room.any() or time < since:
                is_complete = False
                break
            seen = self._seen(time)
            taken = seen & (room > 0)
            is_complete &= bool((taken == seen).all())
            if taken.any():
                room -= taken
                pair, own = self._read_states(time, taken)
                pairs.append(pair)
                times.append(np.full(len(pair), time))
                logs.append(own)
        return self._equations(times, pairs, logs, ~self._dynamics.terminal, is_complete)

    def sample(self, count: int, decisions: int, most: int) -> Equations | None:
        """Those of the last decisions, from `count` random states and all that they lead to.

        None if there is no deadline, if that time is never reached, or if they have over `most`
        entries.
        """
        dynamics, first = self._dynamics, len(self._policy) - decisions
        if first < 0 or not len(seen := np.flatnonzero(self._seen(first))):
            return None
        moves = Csr(*dynamics.graph, dynamics.target, dynamics.n_states)
        reached = np.random.default_rng(0).choice(seen, count)
        times, pairs, logs = [], [], []
        for time in range(first, len(self._policy)):
            states = np.zeros(dynamics.n_states, bool)
            states[reached] = True
            states &= self._seen(time)
            reached = moves.take(np.flatnonzero(states)).column
            if (most := most - len(reached)) < 0:
                return None
            pair, own = self._read_states(time, states)
            pairs.append(pair)
            times.append(np.full(len(pair), time))
            logs.append(own)
        return self._equations(times[::-1], pairs[::-1], logs[::-1], ~dynamics.terminal, False)

    def corrections(self, reward: Floats, temperature: float, states: Mask) -> Equations:
        """Those of all visits to some states, for a change to `reward` that keeps other values."""
        times, pairs, logs = [], [], []
        for start, planned in self._plan(reward, temperature):
            for time in reversed(range(start, start + len(planned))):
                pair, own = self._read_states(time, self._seen(time) & states)
                pairs.append(pair)
                times.append(np.full(len(pair), time))
                logs.append(own - planned[time - start, pair])
        return self._equations(times, pairs, logs, states, False)

    def _equations(
        self,
        times: list[Array],
        pairs: list[Array],
        logs: list[Floats],
        has_value: Mask,
        is_complete: bool,
    ) -> Equations:
        """It empties `times` and `pairs`, to save memory."""
        dynamics, n, none = self._dynamics, self._dynamics.n_states, np.empty(0, np.int64)
        pair, when = np.concatenate([none, *pairs]), np.concatenate([none, *times])
        pairs.clear()
        times.clear()

        # The unknown W_t(x) is keyed by t n + x. It is 0 at the horizon, and outside `has_value`.
        moves = Csr.from_scipy(dynamics.matrix()).take(pair)
        later = (when + self._setting.is_finite).repeat(np.diff(moves.start))
        free = has_value[moves.column] & (later < self._setting.horizon)
        keys = np.append(when * n + dynamics.pair_state[pair], (later * n + moves.column)[free])
        check()
        del later
        keys, column = renumber(keys)
        check()
        present, future = np.split(column.astype(np.int32), [len(pair)])
        start = np.append(0, free.cumsum())[moves.start]
        return Equations(
            pair if self._setting.positions is None else self._setting.positions[pair],
            np.concatenate([none, *logs], dtype=float),
            Csr.selecting(present, len(keys), 0).to_scipy(),
            Csr(start, future, moves.value[free], len(keys)).to_scipy(),
            keys % n,
            is_complete,
        )

    def seen_logs(self, time: int) -> tuple[Positions, Floats]:
        """The pairs that are seen at this time, and their log probabilities."""
        return self._read_states(time, self._seen(time))

    def values_of(self, rewards: Floats) -> Floats:
        """At an infinite horizon, the values under this policy of columns over the seen pairs."""
        seen = self._setting.seen
        taken = seen[self._dynamics.pair_state]
        policy = np.where(taken, np.exp(self._read(0, 1)[0]), 0)
        chain = Chain(self._dynamics, taken)
        chain.follow(policy, self._setting.discount.value)
        start = np.append(0, taken.cumsum())[self._dynamics.pair_start]
        choice = Csr(start, np.arange(len(rewards), dtype=np.int32), policy[taken], len(rewards))
        return chain.solve(choice.apply(rewards, 0))[seen]

    def last_advantages(
        self, columns: Callable[[Positions, Floats], Floats], count: int
    ) -> Iterator[Floats]:
        """At each of the last `count` times, the seen advantages of some rewards under this policy.

        `columns` gives the rewards, from some seen pairs and their log probabilities. The result
        comes in blocks of rows.
        """
        dynamics, setting = self._dynamics, self._setting
        moves, later = Csr.from_scipy(dynamics.matrix()), None
        for time in range(len(self._policy))[: -count - 1 : -1]:
            pairs, logs = self.seen_logs(time)
            start = np.append(0, (np.diff(dynamics.pair_start) * self._seen(time)).cumsum())
            values = []
            for first in range(0, dynamics.n_states, STATES_PER_BLOCK):
                rows = start[first : first + STATES_PER_BLOCK + 1]
                pair, own = pairs[rows[0] : rows[-1]], logs[rows[0] : rows[-1]]
                gains = columns(pair if setting.positions is None else setting.positions[pair], own)
                if later is not None:
                    gains += moves.take(pair).apply(later, 0)
                index = np.arange(len(pair), dtype=np.int32)
                values.append(Csr(rows - rows[0], index, np.exp(own), len(pair)).apply(gains, 0))
                yield gains - values[-1].repeat(np.diff(rows), axis=0)
            later = np.concatenate(values)
            later *= setting.discount.value

    def misfit(
        self,
        reward: Floats,
        temperature: float,
        guess: Floats,
        tolerance: Tolerance | None = None,
        most: float = math.inf,
    ) -> float:
        """The largest gap between a seen log probability and that of `reward`'s own policy.

        `guess` holds the unknowns W of `equations`; at infinite horizon planning starts from them.
        With `tolerance`, each gap is in units of its own. It may stop at a gap over `most`.
        """
        if not self._setting.is_finite:
            return self._stationary_misfit(self._own(reward), temperature, guess, tolerance)
        worst = 0.0
        for start, logs in self._plan(reward, temperature):
            worst = max(worst, _largest_gap(logs, self._read(start, start + len(logs)), tolerance))
            if worst > most:
                break
        return worst

    def completed(self, reward: Floats, temperature: float, is_known: Mask | None) -> Floats:
        """The reward, changed in each state so that the policy of its last visit fits.

        The last visits to a state's successors may come long after its own, and the equations then
        lack the values between. Planning supplies them. The change keeps the state's known rewards
        if it has any, and else the value of that visit.
        """
        dynamics = self._dynamics
        planner = Planner(dynamics, reward, self._setting.discount.value, temperature)
        reward, waiting, now = reward.copy(), self._setting.seen.copy(), len(self._policy)
        planned = np.empty((1, len(reward)))
        known = np.flatnonzero(False if is_known is None else is_known)
        for time in reversed(range(len(self._policy))):
            if not waiting.any():
                break
            if (is_last := self._seen(time) & waiting).any():
                planner.step(now - time - 1)
                planner.step(1, planned, log=True)
                pair, logs = self._read_states(time, is_last)
                largest_log(logs, temperature)
                change, shift = np.zeros(len(reward)), np.zeros(dynamics.n_states)
                change[pair] = temperature * (logs - planned[0, pair])
                shift[dynamics.pair_state[known]] = change[known]
                change[pair] -= shift[dynamics.pair_state[pair]]
                change[known] = 0
                planner.add_to_reward(change)
                planner.value[:] -= planner.scale * shift
                reward += change
                waiting, now = waiting & ~is_last, time
        return reward

    def effect(self, change: Floats) -> float:
        """How far a change to the zero reward moves a seen log probability, at a finite horizon."""
        worst, owner = 0.0, self._dynamics.pair_state
        plans = zip(self._plan(change, 1), self._plan(0 * change, 1), strict=True)
        for (start, changed), (_, unchanged) in plans:
            seen = self._seen_between(start, start + len(changed))[:, owner]
            worst = max(worst, _largest_gap(changed, np.where(seen, unchanged, np.nan)))
        return worst

    def _plan(self, reward: Floats, temperature: float) -> Iterator[tuple[int, Floats]]:
        """The log policy of a reward, from the end, as first times and blocks in one buffer."""
        own = self._own(reward)
        planner = Planner(self._dynamics, own, self._setting.discount.value, temperature)
        stride = min(len(self._policy), 1 + ENTRIES_PER_BLOCK // len(own))
        buffer = np.empty((stride, len(own)))
        for end in range(len(self._policy), 0, -stride):
            block = buffer[: min(stride, end)]
            planner.step(len(block), block, log=True)
            yield end - len(block), block

    def _own(self, reward: Floats) -> Floats:
        return reward if self._setting.positions is None else reward[self._setting.positions]

    def _stationary_misfit(
        self, reward: Floats, temperature: float, guess: Floats, tolerance: Tolerance | None
    ) -> float:
        seen = self._setting.seen[self._dynamics.pair_state]
        if not seen.any():
            return 0.0
        dynamics = self._dynamics if seen.all() else self._domain.reachable().dynamics
        start, discount = np.zeros(dynamics.n_states), self._setting.discount.value
        start[~dynamics.terminal] = guess
        try:
            found = Stationary(dynamics).solve(reward[seen], discount, temperature, start)
        except InfiniteValueError:
            return math.inf
        return _largest_gap(found.log_policy, self._read(0, 1)[0, seen], tolerance)

    def _seen(self, time: int) -> Mask:
        setting = self._setting
        return setting.layers[time] & setting.seen if setting.is_finite else setting.seen

    def _seen_between(self, start: int, end: int) -> Mask:
        return np.array([self._seen(time) for time in range(start, end)])

    def _read_states(self, time: int, states: Mask) -> tuple[Positions, Floats]:
        """The pairs of some states that are seen at this time, and their log probabilities."""
        pair = np.flatnonzero(states[self._dynamics.pair_state])
        return pair, self._logs(time, np.ones((1, 1), bool), states, pair)[0]

    def _read(self, start: int, end: int) -> Floats:
        """The log probabilities at these times; NaN where they are not seen."""
        seen = self._seen_between(start, end).take(self._dynamics.pair_state, axis=1)
        return self._logs(start, seen, ~self._dynamics.terminal, slice(None))

    def _logs(self, start: int, seen: Mask, states: Mask, pairs: Positions | slice) -> Floats:
        """Checked and normalised, on the `pairs` of some states. `seen` has a row for each time."""
        actions = np.diff(self._dynamics.pair_start)[states]
        check()
        try:
            given = np.where(seen, self._policy[start : start + len(seen), pairs], np.nan)
            given = given.astype(float, copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self._name} must hold real numbers: {error}") from None
        with np.errstate(all="ignore"):
            logs, probabilities = (given, np.exp(given)) if self._log else (np.log(given), given)
            sums = np.add.reduceat(probabilities, actions.cumsum() - actions, axis=1)
        if (bad := seen & ~np.isfinite(logs)).any():
            time, index = divmod(int(bad.argmax()), given.shape[1])
            pair = np.arange(self._dynamics.n_pairs)[pairs][index]
            state, action = map(quote, self._domain.pair_label(pair))
            value = given[time, index]
            raise InputError(
                f"{self._at(start + time)} gives {value:g} to state {state}, action {action}"
                + _hint(value, self._log)
            )
        if (bad := abs(sums - 1) > SUM_TOLERANCE).any():
            time, index = divmod(int(bad.argmax()), len(actions))
            state = quote(self._domain.state_label(np.flatnonzero(states)[index]))
            raise InputError(
                f"{self._at(start + time)} has probabilities that sum to {sums[time, index]:g} in "
                f"state {state}" + ("; log=True reads it as logarithms" if self._log else "")
            )
        logs -= np.log(sums).repeat(actions, axis=1)
        return np.asarray(logs)

    def _at(self, time: int) -> str:
        return f"{self._name} at time {time}" if self._setting.is_finite else self._name


def largest_log(logs: Floats, temperature: float) -> float:
    largest = float(np.abs(logs).max(initial=0))
    if largest * temperature > LARGEST_REWARD:
        raise InputError("the reward would overflow: scale the temperature down")
    return largest


def _largest_gap(planned: Floats, seen: Floats, tolerance: Tolerance | None = None) -> float:
    """It skips the NaNs of `seen`, and overwrites `planned`."""
    planned -= seen
    if tolerance is not None:
        planned /= tolerance(seen)
    return float(np.fmax.reduce(np.abs(planned, out=planned), axis=None, initial=0))


def _hint(value: float, log: bool) -> str:
    if value == (-math.inf if log else 0):
        return (
            "; a MaxEnt expert gives every action some probability. If this underflowed, pass "
            "logarithms with log=True; if it was counted from data, use irlid.fit"
        )
    if value < 0:
        return "; for logarithms pass log=True"
    return ", where the expert can be seen"
