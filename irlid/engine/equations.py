"""The question as one sparse system.

Each source of equations writes the reward change as linear forms in unknowns of its own: the class
in its parameters, an infinite horizon in a potential, a finite one in the values of its last
decisions. The system says that all forms of a pair agree. A finite horizon is unrolled only as far
as asked, so the system may allow too much; `System.pending` lists the settings still to be checked.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from irlid._kernels import forms
from irlid._kernels.blocks import full_rank_blocks
from irlid._kernels.intervals import Unrolling
from irlid._kernels.ties import count_ties
from irlid.algebra.gap import Gap
from irlid.algebra.sparse import Sparse
from irlid.arrays import Array, Positions, States
from irlid.engine.arithmetic import Arithmetic
from irlid.engine.question import Question
from irlid.engine.setting import Setting
from irlid.model.dynamics import Dynamics
from irlid.model.layers import Chunks

TIE_FROM = 200  # states; below that, unrolling is as quick
TIE_STEPS = 3


class System(NamedTuple):
    matrix: Sparse
    block_start: Positions | None  # runs of rows over the successors of one state
    changes: Callable[[], Sparse]  # from unknowns to changes; in a plain question, to last values
    pending: list[Setting]
    powers: int  # of the discounts, that a row can span
    longest: int  # terms in a form


class Equations:
    """The arithmetic-free part of the system, which can be extended back in time."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.steering = Gap(question.precision or 2.0**-52)
        self.work_limit = 0
        self._unrollings: dict[Setting, Unrolling] = {}
        self._steers: dict[Dynamics, Array] = {}

    def extend(self, work_limit: int, floor: int = -1) -> None:
        """Unroll the finite horizons. A plain question stops once `floor` dimensions are left."""
        self.work_limit = max(self.work_limit, work_limit)
        plain = self.question.is_plain
        for setting in self.question.settings:
            if setting.is_finite:
                if setting not in self._unrollings:
                    self._unrollings[setting] = Unrolling(
                        setting.dynamics,
                        self._steering_states(setting),
                        setting.chunks,
                        setting.span,
                        setting.visits.n_seen,
                        not plain,
                    )
                stop = floor - setting.visits.unseen_pairs if plain else -1
                self._unrollings[setting].extend(self.work_limit, stop)

    def counted_dimension(self, work_limit: int, floor: int) -> int | None:
        """A plain question's dimension, where union-find alone settles it."""
        (setting,) = self.question.settings
        steers, visits = self._steering_states(setting), setting.visits
        if steers is None or steers.all():
            for ties, is_complete in _ties(setting):
                bound = visits.unseen_pairs + visits.n_seen - ties
                if is_complete or bound <= floor:
                    return bound
        self.extend(work_limit, floor)
        unrolling = self._unrollings[setting]
        bound = unrolling.free_parameters + visits.unseen_pairs
        is_whole = unrolling.steps == setting.span and not unrolling.n_rows
        return bound if bound <= floor or is_whole else None

    def _steering_states(self, setting: Setting) -> Array | None:
        """States with as many independent actions as successors, which act as if deterministic."""
        dynamics = setting.dynamics
        if dynamics.chances is None:
            return None
        if dynamics not in self._steers:
            rows = Sparse(dynamics.edge_start, dynamics.target, dynamics.chances.values, 0)
            steers, pivot = full_rank_blocks(rows, dynamics.pair_start, self.steering.least_pivot)
            self.steering.rely_on(pivot, self.steering.precision)
            self._steers[dynamics] = steers
        return self._steers[dynamics]

    def system(self, arithmetic: Arithmetic) -> System:
        if self.question.is_plain and self._unrollings:
            return self._plain_system(arithmetic)
        question, p = self.question, arithmetic.prime
        n_pairs, pair_state = question.n_pairs, question.pair_state
        parts: list[Sparse] = []
        row_pairs: list[Positions] = []
        if question.features is not None:
            parts.append(arithmetic.features(question.features))
        elif question.state_only:
            state = np.cumsum(np.diff(pair_state, prepend=pair_state[0]) != 0)
            parts.append(Sparse.selecting(state, int(state[-1]) + 1, p))
        row_pairs += [np.arange(n_pairs)] * len(parts)
        width = parts[0].width if parts else 0
        shared = np.full(pair_state[-1] + 1, -1, np.int32)
        pending, powers, longest = [], 0, 0
        # Finite horizons go first: their forms are short, and so make the best owners.
        for setting in sorted(question.settings, key=lambda setting: not setting.is_finite):
            if setting in self._unrollings:
                start, terms, pairs, added, _ = self._unrollings[setting].equations()
                terms[:, 0] += width
                if self._unrollings[setting].steps < setting.span:
                    pending.append(setting)
            elif setting.is_finite or (not p and self.sieves_features(arithmetic)):
                pending.append(setting)
                continue
            else:
                dynamics, keys = setting.dynamics, _state_keys(setting, pair_state)
                start, terms, pairs, added = forms.shaping_terms(
                    dynamics, dynamics.distance, keys, shared, width
                )
            width += added
            part, span = _evaluate(setting, start, terms, width, arithmetic)
            powers = max(powers, span)
            parts.append(part)
            if setting.positions is not None:
                pairs = np.where(pairs < 0, -1, setting.positions[pairs])
            row_pairs.append(pairs)
        if (
            not question.state_only
            and question.features is None
            and (pending or question.unseen.any())
        ):
            is_free = np.ones(n_pairs + 1, bool)  # the last entry takes the rows of no pair
            for pairs in row_pairs:
                is_free[pairs] = False
            if len(free := is_free[:-1].nonzero()[0]):
                parts.append(Sparse.selecting(np.arange(width, width + len(free)), 0, p))
                row_pairs.append(free)
                width += len(free)
        stacked = Sparse.stack(parts, width)
        longest = len(stacked.column)
        known = None if question.is_known is None else question.is_known.view(np.uint8)
        start, row, sign, block_start, owner = forms.relations(
            np.concatenate(row_pairs), pair_state, known
        )
        matrix = Sparse(start, row, arithmetic.signs(sign), stacked.height).times(stacked, p)

        def changes() -> Sparse:
            return Sparse.selecting(owner, stacked.height, p).times(stacked, p)

        return System(matrix, block_start, changes, pending, powers, longest)

    def sieves_features(self, arithmetic: Arithmetic) -> bool:
        """Whether the features are so few that each is best tried by itself."""
        features = self.question.features
        most = max(32, arithmetic.sieve_width(self.question.n_pairs))
        return features is not None and features.width <= most

    def _plain_system(self, arithmetic: Arithmetic) -> System:
        """Any values at the states' last decisions make a change, so no forms need agree."""
        (setting,), p = self.question.settings, arithmetic.prime
        unrolling, visits = self._unrollings[setting], setting.visits
        start, terms, _, width, parameter = unrolling.equations()
        not_met = np.flatnonzero((parameter == -2) & setting.seen)
        total = width + len(not_met) + visits.unseen_pairs
        rows, powers = _evaluate(setting, start, terms, total, arithmetic)

        def last_values() -> Sparse:
            parameter[not_met] = np.arange(width, width + len(not_met))
            column = parameter[setting.dynamics.pair_state]
            column[self.question.unseen] = np.arange(total - visits.unseen_pairs, total)
            return Sparse.selecting(column, total, p)

        matrix = Sparse.selecting(np.arange(rows.height), rows.height, p).times(rows, p)
        pending = [setting] if unrolling.steps < setting.span else []
        return System(matrix, None, last_values, pending, powers, len(terms))


def _ties(setting: Setting) -> Iterator[tuple[int, bool]]:
    """Counts of equations between parameters that a forward pass finds, and if they are all."""
    graph, span, chunks = setting.dynamics.graph, setting.span, setting.chunks
    if chunks.period == 1:
        yield count_ties(*graph, chunks, span)
    if setting.dynamics.n_states < TIE_FROM or (
        chunks.period == 1 and chunks.onset < span - TIE_STEPS
    ):
        return
    # The states that can be occupied at every decision from some time on form growing layers.
    staying, added = setting.visits.last == span - 1, []
    for time in range(span - 2, max(span - 2 - TIE_STEPS, -1), -1):
        layer = setting.layers[time]
        added.append(np.flatnonzero(staying & ~layer))
        staying &= layer
    parts = [np.flatnonzero(staying), *added[:0:-1]]
    start = np.cumsum([0, *map(len, parts)])
    growing = Chunks(np.concatenate(parts, dtype=np.int32), start, 0, 1, True)
    yield count_ties(*graph, growing, len(added) + 1)[0], False


def _evaluate(
    setting: Setting, start: Positions, terms: States, width: int, arithmetic: Arithmetic
) -> tuple[Sparse, int]:
    probabilities = arithmetic.probabilities(setting.dynamics.chances)
    discount = arithmetic.discount(setting.discount)
    column, value, powers = forms.evaluate(terms, probabilities, discount, arithmetic.prime)
    return Sparse(start, column, value, width), powers


def _state_keys(setting: Setting, pair_state: States) -> Positions:
    """The question's number for each of the setting's non-terminal states."""
    dynamics = setting.dynamics
    if setting.positions is None:
        return np.arange(dynamics.n_states)
    first = setting.positions.take(dynamics.pair_start[:-1], mode="clip")
    return pair_state[first].astype(np.int64)
