"""The question as one sparse system, with its finite horizons unrolled only as far as asked.

The system may therefore allow too much; `System.pending` lists the settings still to be swept.
"""

import math

import numpy as np

from irlid._kernels.blocks import full_rank_blocks
from irlid._kernels.intervals import Unrolling
from irlid.arrays import Array, Positions
from irlid.errors import UndecidedError
from irlid.linalg.csr import Csr
from irlid.linalg.near_null import Noise
from irlid.model.dynamics import Probabilities
from irlid.model.numbers import DOUBLE
from irlid.model.tolerance import Tolerance
from irlid.nullity.bounds import Evidence
from irlid.nullity.forms import Forms, System, evaluate
from irlid.problem.arithmetic import Arithmetic
from irlid.problem.question import Question
from irlid.problem.setting import Setting
from irlid.tuning import Tuning

MOST_EDGES = 1 << 28  # the kernels number terms and unknowns, several for each edge, in 32 bits
LEAST_NOISE = 1e-7  # a Gram matrix resolves nothing much finer
SAFETY = 4  # times the likely norm of the error, from which a singular value is clearly not zero
FLOAT_ENTRIES = 1 << 24  # of the changes that are swept together


def steering(question: Question, setting: Setting, route: str) -> tuple[Array | None, Evidence]:
    """The states with as many independent actions as successors; None if it is deterministic.

    They act as if they were. The pivots that show it allow for the input's tolerance (claim 5).
    """
    dynamics = setting.dynamics
    if (given := dynamics.probabilities) is None:
        return None, Evidence(route)
    rows = Csr(given.edge_start, dynamics.target, given.values, 0)
    return independent_blocks(rows, dynamics.pair_start, question.tolerance, given, route)


def independent_blocks(
    rows: Csr, block_start: Positions, tolerance: Tolerance, given: Probabilities, route: str
) -> tuple[Array, Evidence]:
    """The runs of rows of `given` numbers whose columns stay independent within the tolerance."""
    rounding = tolerance.of_any_probability(given)
    error = max(2 * rounding, tolerance.doubt) if rounding else 0.0
    is_full, pivot = full_rank_blocks(rows, block_start, error + 64 * DOUBLE)
    return is_full, Evidence(route, "numerical", pivot / rounding) if rounding else Evidence(route)


class Equations:
    """The arithmetic-free part of the system. The route that makes it extends it back in time."""

    def __init__(self, question: Question, tuning: Tuning) -> None:
        self.question, self.tuning, self.terms = question, tuning, 0
        self.unrollings: dict[Setting, Unrolling] = {}
        self._margin = math.inf
        if sum(len(setting.dynamics.target) for setting in question.settings) > MOST_EDGES:
            raise UndecidedError(f"the equations of more than {MOST_EDGES:,} edges are too many")

    def first_terms(self, exact: bool) -> int:
        """Enough for a few decisions; in floats for one, as long systems are badly conditioned."""
        edges = max((len(s.dynamics.target) for s in self.question.settings), default=0)
        terms = int(self.tuning.terms_per_edge * edges)
        return max(terms, self.tuning.fewest_terms) if exact else terms // 6 + 1

    def sweep_width(self, exact: bool) -> int:
        """How many changes are best swept at once."""
        usual, n_pairs = self.tuning.swept_changes, self.question.n_pairs
        if exact:
            return min(max(4, (1 << 19) // n_pairs), usual)
        return min(max(usual, FLOAT_ENTRIES // n_pairs), 8 * usual)

    def has_few_features(self, exact: bool) -> bool:
        """Whether the features are so few that each is best swept by itself."""
        features = self.question.rewards.features
        most = max(self.tuning.swept_changes, self.sweep_width(exact))
        return features is not None and features.width <= most

    def extend(self, terms: int, lower: int) -> None:
        """Unroll the finite horizons to so many terms, or until `lower` dimensions are left."""
        self.terms, question = max(self.terms, terms), self.question
        is_restricted = question.unrestricted_setting is None
        for setting in question.settings:
            if not setting.is_finite:
                continue
            if setting not in self.unrollings:
                steers, evidence = steering(question, setting, "")
                self._margin = min(self._margin, evidence.margin or math.inf)
                layers = setting.chunks, setting.span, setting.visits.n_seen
                self.unrollings[setting] = Unrolling(
                    setting.dynamics, steers, *layers, is_restricted
                )
            stop = -1 if is_restricted else lower - setting.visits.unseen_pairs
            self.unrollings[setting].extend(self.terms, stop)

    @property
    def terms_with_next_decision(self) -> int:
        return max((unrolling.work for unrolling in self.unrollings.values()), default=0) + 1

    def evidence(self, route: str, least: float = math.inf) -> Evidence:
        """For a result that rests on this system, and on floats down to `least` not being 0."""
        margin = min(self._margin, least / max(self.question.rounding, DOUBLE))
        return Evidence(route) if margin == math.inf else Evidence(route, "numerical", margin)

    def system(self, arithmetic: Arithmetic) -> System:
        """The system so far. Its solutions include those of the question (claims 2 and 9)."""
        question, pending = self.question, []
        if (setting := question.unrestricted_setting) in self.unrollings:
            assert setting is not None
            return self._system_of_last_values(setting, arithmetic)
        if not arithmetic.prime and self.has_few_features(exact=False):
            return self._system_of_features(arithmetic)
        forms = Forms(question, arithmetic)
        # A pair's first form is subtracted from its others, and those of finite horizons are short.
        for setting in sorted(question.settings, key=lambda setting: not setting.is_finite):
            unrolling = self.unrollings.get(setting)
            if not setting.is_finite:
                forms.add_shaping(setting)
            elif unrolling is not None:
                forms.add_unrolled(setting, unrolling)
            if setting.is_finite and (unrolling is None or unrolling.steps < setting.span):
                pending.append(setting)
        if pending or question.unseen.any():
            forms.add_free_pairs()
        return forms.equate(pending)

    def noise(self, system: System) -> Noise:
        """How far the entries of a system in floats may be off, within the question's tolerance."""
        question, tolerance, forms = self.question, self.question.tolerance, system.forms
        share = LEAST_NOISE if question.is_exact else max(tolerance.doubt, LEAST_NOISE)
        rounding, longest = question.rounding, int(np.diff(forms.start).max(initial=1))
        # Where only probabilities err, an entry errs as one of them does, and a row's squares sum
        # to at most the largest.
        givens, largest = [s.dynamics.probabilities for s in question.settings], 1.0
        is_plain = not question.rewards.features and all(
            s.discount.exact for s in question.settings
        )
        if is_plain and not (question.is_exact or self.unrollings):
            largest = max(float(given.values.max()) for given in givens if given)
        of_row = 2 * (share * math.sqrt(largest) + rounding * math.sqrt(longest))
        # A state's first form is subtracted from all its others, and so are its errors.
        reuse = max((np.diff(s.dynamics.pair_start).max() for s in question.settings), default=1)
        sizes = abs(forms.value).clip(max=largest if largest < 1 else math.inf)
        errors = np.bincount(forms.column, np.square(rounding + share * sizes), forms.width)
        scale = np.maximum(np.sqrt(errors * reuse) / of_row, 1)
        return Noise(2 * (rounding + share), scale, SAFETY * of_row)

    def _system_of_features(self, arithmetic: Arithmetic) -> System:
        """The unknowns are the coefficients, and only the known pairs give equations."""
        rewards = self.question.rewards
        columns = rewards.columns(arithmetic)
        assert columns is not None
        known = np.flatnonzero(False if rewards.is_known is None else rewards.is_known)
        rows = columns.take(known)
        return System(
            rows, np.zeros(1, np.int64), rows, lambda: columns, list(self.question.settings), 0
        )

    def _system_of_last_values(self, setting: Setting, arithmetic: Arithmetic) -> System:
        """With any reward allowed, any values at the states' last decisions belong to one change.

        So they are the unknowns, and `changes` gives them in place of the changes.
        """
        unrolling, visits, p = self.unrollings[setting], setting.visits, arithmetic.prime
        start, terms, _, width, parameter = unrolling.equations()
        not_met = np.flatnonzero((parameter == -2) & setting.seen)
        total = width + len(not_met) + visits.unseen_pairs
        rows, powers = evaluate(setting, start, terms, total, arithmetic)

        def last_values() -> Csr:
            parameter[not_met] = np.arange(width, width + len(not_met))
            column = parameter[setting.dynamics.pair_state]
            column[self.question.unseen] = np.arange(total - visits.unseen_pairs, total)
            return Csr.selecting(column, total, p)

        matrix = Csr.selecting(np.arange(rows.height), rows.height, p).times(rows, p)
        pending = [setting] if unrolling.steps < setting.span else []
        return System(matrix, np.zeros(1, np.int64), rows, last_values, pending, powers)
