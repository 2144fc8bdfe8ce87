"""`check`: confirms or refutes a claimed ambiguity.

The ambiguity is the dimension of the invisible changes, less that of the constant ones among them.
For exact input both come from ranks modulo two random primes. For other input each is bounded:
it is the dimension after a random shake of the numbers, plus the number of faint directions that
the shake makes visible. A shake of a few times the rounding finds those that count for certain,
and one of several times the doubt finds all that may.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from irlid import budget
from irlid.arguments import whole_number
from irlid.arrays import Array, Floats, Matrix, Positions
from irlid.certify.definition import Definition
from irlid.certify.spaces import FloatSpace, ModularSpace, Space, Table, count_faint, lifted
from irlid.errors import InputError, Option, UndecidedError
from irlid.labels import quote
from irlid.model.align import align
from irlid.model.domain import Domain
from irlid.model.dynamics import Dynamics
from irlid.model.features import Features
from irlid.model.numbers import Discount, read_discount
from irlid.model.precision import read_precision
from irlid.model.rationals import Rationals
from irlid.model.reward_class import read_reward_class
from irlid.model.tolerance import Tolerance

MOST_ENTRIES = 1 << 26  # pairs x unknowns
LONGEST_ROW = 1 << 14
LEAST_SHAKE = 1e-10


class Member(NamedTuple):
    dynamics: Dynamics
    horizon: int | float
    discount: Discount
    positions: Positions | None


class Variant(NamedTuple):
    """The input after a random change by `times` a tolerance, which keeps equal numbers equal."""

    tolerance: Tolerance = Tolerance(0.0)
    times: float = 0
    seed: int = 0
    without_tiny: bool = False

    def of(self, values: Floats, error: Floats | float | None, most: Any = math.inf) -> Floats:
        """The very array if it is left as it is."""
        if error is None or not self.times or not np.any(error):
            return values
        distinct, which = np.unique(abs(values), return_inverse=True)
        shares = np.random.default_rng(self.seed).uniform(-1, 1, len(distinct))[which]
        size = np.maximum(self.times * error, LEAST_SHAKE * abs(values) * (np.asarray(error) > 0))
        return np.asarray(values + np.sign(values) * shares * np.minimum(size, most))


def check(
    experts: Any,
    ambiguity: int,
    *,
    reward: Any = "state-action",
    known: Any = None,
    precision: float | None = None,
    time_limit: float | None = None,
) -> bool:
    """Is this the ambiguity? Decided from the definition, with none of the audit's code.

    Raises `UndecidedError` if the model is too large for dense arithmetic, or if rounding leaves
    both this ambiguity and another one possible.

    >>> from irlid import Expert
    >>> ring = Expert(Domain.from_successors([[1, 3], [2, 0], [3, 1], [0, 2]], initial=0), 10)
    >>> check(ring, 2), check(ring, 0)
    (True, False)
    """
    if (claim := whole_number(ambiguity)) is None or claim < 0:
        raise InputError(f"the ambiguity must be a whole number, not {quote(ambiguity)}")
    members, first, union = _read_members(experts)
    kind, features, values, coefficients = read_reward_class(reward, known, union.pairs, first)
    if features is not None and coefficients is not None:
        features = features.take(np.isnan(coefficients))
    state = first.dynamics.pair_state if union is first else union.pair_state
    group = np.unique(state, return_inverse=True)[1] if kind == "state" else np.arange(len(state))
    table = Table(group, np.zeros(len(state), bool) if values is None else ~np.isnan(values))
    with budget.time_limit(time_limit):
        return has_ambiguity(members, table, features, read_precision(precision), claim)


def has_ambiguity(
    members: Sequence[Member],
    table: Table,
    features: Features | None,
    precision: float | None,
    claim: int,
) -> bool:
    """`check`, once the arguments are read."""
    lower, upper = Checker(members, table, features).bounds(precision, claim)
    if lower <= claim <= upper and lower < upper:
        raise UndecidedError(
            f"the rounding of the input leaves any ambiguity from {lower:,} to {upper:,} possible; "
            "pass ",
            Option("precision", 0),
            " to check the numbers as they stand",
        )
    return lower == claim


def _read_members(experts: Any) -> tuple[list[Member], Domain, Any]:
    """The experts, the first one's domain, and what holds the pairs of all."""
    team = experts if isinstance(experts, Sequence) else [experts]
    if not (len(team) and (hasattr(team, "trips") or all(map(_is_expert, team)))):
        raise InputError(
            "experts must be an Expert(domain, horizon, discount), a list of them, or Routes"
        )
    union: Any
    if hasattr(team, "trips"):
        first = union = experts.domain
        _require_room(len(team) * first.n_pairs, first.n_states)
        positions = [np.flatnonzero(experts.trips.available(k)) for k in range(len(team))]
    else:
        first, union = team[0].domain, align([expert.domain for expert in team])
        positions = list(union.positions)
    members = [
        Member(e.domain.dynamics, e.horizon, read_discount(e.discount, allow_zero=True), place)
        for e, place in zip(team, positions, strict=True)
    ]
    return members, first, union


def _is_expert(expert: Any) -> bool:
    return isinstance(getattr(expert, "domain", None), Domain) and hasattr(expert, "horizon")


def _require_room(pairs: int, unknowns: int) -> None:
    if pairs * unknowns > MOST_ENTRIES * 64:
        raise UndecidedError("the model is too large for the checker's dense arithmetic")


class Checker:
    """Each dimension is a pair: that of all invisible changes, and that of the constant ones."""

    def __init__(self, members: Sequence[Member], table: Table, features: Features | None) -> None:
        states = sorted(
            m.dynamics.n_states for m in members if features is None or m.horizon == math.inf
        )
        unknowns = sum(states[-2:]) + (features.width if features else 0)
        longest = max(int(np.diff(m.dynamics.edge_start).max()) for m in members)
        if len(table.group) * unknowns > MOST_ENTRIES or longest > LONGEST_ROW:
            raise UndecidedError(
                f"{len(table.group):,} pairs by {unknowns:,} unknowns are too many for the "
                f"checker, whose limit is {MOST_ENTRIES:,} numbers"
            )
        self.table, self.features = table, features
        self.definitions = [Definition(member, Tolerance(0.0)) for member in members]
        # A table holds the constants unless a reward is known, and only an ending can show them.
        self._plain_constants: int | None = None
        if features is None and table.is_known.any():
            self._plain_constants = 0
        elif features is None and not any(m.dynamics.terminal.any() for m in members):
            self._plain_constants = 1

    def bounds(self, precision: float | None, claim: int) -> tuple[int, float]:
        """The least and the greatest ambiguity that the input allows, or wider bounds that are
        enough to refute the claim."""
        visible, doubted = Tolerance(precision), Tolerance(precision, with_doubt=True)
        lower = upper = self.exact_dimensions(Variant())
        # Rounding only hides changes, and in a table at most one of those is constant.
        if self.features is None and claim < (least := int(lower[0] - lower[1]) - 1):
            return least, math.inf
        if self._is_rounded(doubted):
            lasting = self.exact_dimensions(Variant(doubted, 1))
            given = self.singular_values(Variant())
            # No shake lifts a lasting direction, so shakes are needed only if others are faint.
            if (lasting < list(map(count_faint, given))).any():
                upper = np.maximum(lower, lasting + self._lifted(given, doubted, 8).max(axis=1))
            if (upper > lower).any():
                lower = np.maximum(lower, lasting + self._lifted(given, visible, 3).min(axis=1))
            if any(doubted.tiny(d.dynamics.probabilities) is not None for d in self.definitions):
                upper = upper + (
                    self.exact_dimensions(Variant(doubted, 1, 0, True)) - lasting
                ).clip(0)
            upper = np.maximum(lower, upper)
        return int(max(lower[0] - upper[1], 0)), int(upper[0] - lower[1])

    def exact_dimensions(self, variant: Variant) -> Array:
        """A prime can only overstate a dimension, and about one in 2^18 does."""
        from flint import fmpz

        found: list[tuple[int, int]] = []
        while len(found) < 2:
            prime = int(np.random.default_rng().integers(1 << 18, 1 << 19))
            if not fmpz(prime).is_prime():
                continue
            try:
                futures = [
                    self._future(definition, variant, prime) for definition in self.definitions
                ]
                space = ModularSpace(self.table, self._features(variant, prime), prime)
            except ZeroDivisionError:
                continue
            invisible = self._observe(space, futures).dimension
            if (constants := self._plain_constants) is None:
                space.keep_constants()
            found.append((invisible, space.dimension if constants is None else constants))
        return np.asarray(np.min(found, axis=0))

    def singular_values(self, variant: Variant) -> tuple[Floats, Floats]:
        space = FloatSpace(self.table, self._features(variant, 0))
        self._observe(
            space, [self._future(definition, variant, 0) for definition in self.definitions]
        )
        invisible = space.singular_values()
        if self._plain_constants is not None:
            return invisible, np.empty(0)
        space.keep_constants()
        return invisible, space.singular_values()

    def _lifted(self, given: tuple[Floats, Floats], tolerance: Tolerance, times: float) -> Array:
        shaken = [self.singular_values(Variant(tolerance, times, seed)) for seed in range(3)]
        return np.array([lifted(given[k], [sizes[k] for sizes in shaken]) for k in (0, 1)])

    def _observe(self, space: Space, futures: list[Matrix]) -> Space:
        for definition, future in zip(self.definitions, futures, strict=True):
            space.observe(definition, future)
        return space

    def _is_rounded(self, tolerance: Tolerance) -> bool:
        return bool(self.features and tolerance.of_features(self.features).any()) or any(
            tolerance.touches(d.dynamics.probabilities) or tolerance.of_discount(d.discount)
            for d in self.definitions
        )

    def _future(self, definition: Definition, variant: Variant, prime: int) -> Matrix:
        """γ P, with rows that sum to γ: modulo the prime, or in floats if that is 0."""
        future, given = definition.transitions.copy(), definition.dynamics.probabilities
        discount, tolerance = definition.discount, variant.tolerance
        values = variant.of(future.data, tolerance.of_probabilities(given), future.data / 2)
        exact = given.exact if given is not None and values is future.data else None
        if variant.without_tiny and (tiny := tolerance.tiny(given)) is not None:
            values = values * ~tiny
        value = np.array([discount.value])
        shaken = variant.of(value, tolerance.of_discount(discount))
        ratio = (discount.exact or discount.value) if shaken is value else float(shaken[0])
        if prime:
            values, (top, bottom) = _residues(values, exact, prime), ratio.as_integer_ratio()
            totals = np.add.reduceat(values, future.indptr[:-1]).astype(np.int64) % prime
            scale = _inverses(totals * (bottom % prime), prime) * (top % prime) % prime
        else:
            scale = float(ratio) / np.add.reduceat(values, future.indptr[:-1])
        values = values * np.repeat(scale, np.diff(future.indptr))
        future.data = values % prime if prime else values
        return future

    def _features(self, variant: Variant, prime: int) -> Floats | None:
        if (features := self.features) is None:
            return None
        floats, _, exact = features.numbers
        values = variant.of(floats, variant.tolerance.of_features(features)[features.column])
        if prime and (exact is None or values is not floats):
            # No column's scale matters, and this one makes a designed column whole.
            bottom = features.columns.denominator[features.column]
            is_kept = (bottom > 1) & (values == floats)
            values, exact = np.where(is_kept, np.rint(values * bottom), values * bottom), None
        matrix = np.zeros((features.height, features.width))
        scaled = (
            _residues(values, exact, prime) if prime else values / features.scale[features.column]
        )
        matrix[features.row, features.column] = scaled
        return matrix


def _residues(floats: Floats, exact: Rationals | None, prime: int) -> Floats:
    """Of the fractions if there are such, and else of the binary fractions in the floats."""
    if exact is not None:
        tops, scale = exact.numerators % prime, _inverses(exact.denominators, prime)
    else:
        mantissas, exponents = np.frexp(floats)
        powers = np.array([pow(2, exponent, prime) for exponent in range(-1127, 972)])
        tops, scale = np.ldexp(mantissas, 53).astype(np.int64) % prime, powers[exponents + 1074]
    return np.asarray(tops.astype(np.float64) * scale % prime)


def _inverses(numbers: Array, prime: int) -> Array:
    distinct, which = np.unique((numbers % prime).astype(np.int64), return_inverse=True)
    if not distinct.all():
        raise ZeroDivisionError
    return np.array([pow(number, -1, prime) for number in distinct.tolist()], np.int64)[which]
