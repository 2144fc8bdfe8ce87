"""What the invisible changes are, and what they leave fixed."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from irlid.arrays import Array, Floats, Mask
from irlid.audits.ambiguity import Ambiguity, dependencies, dependency_question
from irlid.audits.plain_changes import PlainChanges
from irlid.audits.solutions import Solutions
from irlid.caching import cached_property
from irlid.errors import IF_EXACT, TimeLimitError, UndecidedError
from irlid.linalg import modular
from irlid.linalg.stoppable import pivoted_qr
from irlid.model.features import Features
from irlid.model.numbers import Numbers
from irlid.nullity.bounds import Bounds
from irlid.nullity.certificate import ARITHMETIC, accepted
from irlid.nullity.forms import Draw
from irlid.nullity.loop import nullity
from irlid.nullity.tiny_probabilities import without_tiny_probabilities
from irlid.problem.arithmetic import Arithmetic, Modular
from irlid.problem.reward_space import FeatureRewards

WELL_CONDITIONED = 1e-6
NEAR_ROUNDING = "its dependence on the invisible changes is too near the rounding", *IF_EXACT


class Vectors:
    def __init__(self, ambiguity: Ambiguity) -> None:
        self._ambiguity, self._question = ambiguity, ambiguity.question
        self._plain = PlainChanges(ambiguity.question)

    def witness(self) -> Floats:
        """An invisible change that is not constant, with largest magnitude 1.

        If it came from rounded input, the checker has accepted it.
        """
        question, count = self._question, int(self._ambiguity.survey.redundant.upper) + 2
        for changes, unknowns in self._solutions.draws(count):
            for column in np.argsort(-np.ptp(changes, axis=0))[:3]:
                change: Floats | None = changes[:, column]
                assert change is not None
                if not np.ptp(change) > 1e-9 * abs(change).max():
                    break
                if not question.is_exact:
                    weights = unknowns[: question.rewards.width, column]
                    change = accepted(question, change, weights, 100 * ARITHMETIC, may_move=True)
                if change is not None:
                    if self._ambiguity.constant().lower and question.rewards.has_intercept:
                        change = change - np.median(change)
                    return np.asarray(change / change[abs(change).argmax()] + 0.0)
        raise UndecidedError("no witness could be found in floats")

    def basis(self) -> Floats:
        ambiguity, count = self._ambiguity, self._ambiguity.count().value
        if not count:
            return np.empty((self._question.n_pairs, 0))
        for changes, _ in self._solutions.draws(ambiguity.nullity().value):
            size = abs(changes).max(axis=0)
            if ambiguity.constant().value:
                changes = changes - changes[0]
            # A combination of dependent features is noise, which must not be scaled up.
            changes = changes / np.maximum(size, 1e-6 * size.max() * (self._features is not None))
            triangle, order = pivoted_qr(changes)
            if abs(triangle[count - 1, count - 1]) > WELL_CONDITIONED:
                break
        chosen = changes[:, np.sort(order[:count])]
        return np.asarray(chosen / abs(chosen).max(axis=0))

    def free_combinations(self) -> Floats:
        """A basis of the coefficient changes that are invisible, each 1 where the others are 0."""
        assert self._features is not None
        scale, solutions = self._features.scale, self._coefficients
        if not (count := solutions.nullity.value):
            return np.empty((len(scale), 0))
        scaled = next(solutions.draws(count)).unknowns[: len(scale)].copy()
        with suppress(UndecidedError):  # then their small entries stay
            scaled[self.fixed_coefficients] = 0
        pivots = np.sort(pivoted_qr(scaled.T)[1][:count])
        reduced = np.linalg.solve(scaled[pivots].T, scaled.T).T
        reduced[pivots] = np.eye(count)
        return np.asarray(reduced * scale[pivots] / scale[:, None] + 0.0)

    @cached_property
    def fixed_coefficients(self) -> Mask:
        """Where the sums leave it open, the routes decide: a coefficient is fixed just if all
        solutions remain without its feature."""
        assert self._features is not None
        width, solutions = self._features.width, self._coefficients
        if not (count := solutions.nullity.value):
            return np.ones(width, bool)
        is_zero = np.full(width, np.nan)
        try:
            is_zero = solutions.are_zero(lambda draw, _: draw.unknowns[:width])
        except TimeLimitError:
            raise
        except UndecidedError:
            pass
        rewards, is_open = solutions.question.rewards, np.isnan(is_zero)
        assert isinstance(rewards, FeatureRewards)

        def without(dropped: Mask) -> Bounds:
            kept = np.append(~dropped, np.ones(rewards.width - width, bool))
            if not kept.any():
                return Bounds(0, 0)
            return nullity(solutions.question.about(rewards.keeping(kept)), enough=count)

        if is_open.any() and without(is_open).lower < count:
            for j in np.flatnonzero(is_open):
                found = without(np.arange(width) == j)
                if found.lower < count <= found.upper:
                    raise UndecidedError(*NEAR_ROUNDING)
                is_zero[j] = found.lower >= count
        return np.asarray(is_zero != 0)

    def fixes(self, contrast: Numbers) -> bool:
        """Whether every invisible change of the class leaves this weighted sum as it is."""
        pairs = np.flatnonzero(contrast.floats)
        weights, precision, exact = contrast.take(pairs)
        weights = np.ldexp(weights, -np.frexp(abs(weights).max(initial=0))[1])  # no sum overflows
        total = abs(weights).sum()
        if not len(pairs):
            return True
        question = self._question
        if self._ambiguity.verdict().lower and self._plain.move_sum(contrast.floats):
            return False
        if not self._ambiguity.count().is_met and (found := without_tiny_probabilities(question)):
            # Tiny probabilities leave the count open. With them no more is invisible.
            if found[0] and Vectors(Ambiguity(found[0])).fixes(contrast):
                return True
            if Vectors(Ambiguity(replace(question, precision=0.0))).fixes(contrast):
                raise found[1]
            return False
        if (label := self._free_sets) is not None:
            # The constant moves all pairs together, and each set its own.
            order = np.flatnonzero(label[pairs] >= 0)
            order = order[label[pairs[order]].argsort(stable=True)]
            moved = np.split(order, np.flatnonzero(np.diff(label[pairs[order]])) + 1)
            moved += [np.arange(len(pairs))] * self._ambiguity.constant().value
            return all(
                sum(exact.take(part).fractions()) == 0
                if exact
                else abs(math.fsum(weights[part])) <= 4 * precision * total
                for part in moved
            )

        def sums(draw: Draw, field: Arithmetic) -> Array:
            row = field.residues(weights, exact) if isinstance(field, Modular) else weights / total
            return field.matmul(row[None], draw.changes[pairs])

        def terms(draw: Draw, _: Arithmetic) -> Array:
            return np.asarray(weights[:, None] / total * draw.changes[pairs])

        is_rounded = exact is None and len(set(abs(weights))) > 1
        if np.isnan(is_zero := self._solutions.are_zero(sums, terms if is_rounded else None)[0]):
            raise UndecidedError(*NEAR_ROUNDING)
        return bool(is_zero)

    def freedom(self) -> Floats:
        """How far the invisible changes move each pair's reward, as a share of the farthest."""
        if (label := self._free_sets) is not None:
            fixed, is_seen = -1, ~self._question.unseen | self._question.unseen.all()
            if self._ambiguity.constant().value:
                fixed = int(np.bincount(label[is_seen] + 1).argmax()) - 1
            return np.asarray(label != fixed, np.float64)
        solutions, pinned = self._solutions, -1
        if self._ambiguity.constant().value:
            seen = np.flatnonzero(~self._question.unseen | self._question.unseen.all())
            pinned = seen[_most_common_row(solutions.sample.changes[seen])]

        def moves(draw: Draw, field: Arithmetic) -> Array:
            if pinned < 0:
                return draw.changes
            if field.prime:
                return modular.subtract(draw.changes, draw.changes[pinned], field.prime)
            return np.asarray(draw.changes - draw.changes[pinned])

        is_free, sizes = 1 - solutions.are_zero(moves), solutions.sizes(moves)
        rewards, unseen = self._question.rewards, self._question.unseen
        sizes[rewards.rows_of(rewards.hidden_columns(unseen)) & (self._features is None)] = (
            sizes.max()
        )
        return np.asarray(is_free * (sizes / sizes.max()).clip(min=1e-12))

    @property
    def _features(self) -> Features | None:
        return self._question.rewards.features

    @cached_property
    def _free_sets(self) -> Array | None:
        """Each pair's set or -1, if only bonuses on disjoint sets and the constant are free."""
        if not (count := self._ambiguity.count().value):
            return np.full(self._question.n_pairs, -1)
        sizes = np.bincount(self._plain.free_sets + 1)
        hold_constant = not sizes[0] and self._ambiguity.constant().value
        is_all = count == np.count_nonzero(sizes[1:]) - hold_constant
        return self._plain.free_sets if is_all else None

    @cached_property
    def _solutions(self) -> Solutions:
        return Solutions(self._question, self._ambiguity.nullity())

    @cached_property
    def _coefficients(self) -> Solutions:
        """On a yes, the only invisible combinations of the features are zero or constant."""
        ambiguity, features, precision = self._ambiguity, self._features, self._question.precision
        assert features is not None
        if ambiguity.count().upper or not ambiguity.nullity().upper:
            return self._solutions
        if ambiguity.constant().value:
            features = features.with_constant()
        return Solutions(
            dependency_question(features, precision), dependencies(features, precision)
        )


def _most_common_row(rows: Floats) -> int:
    """A member of the largest set of rows that are about equal."""
    keys = rows @ np.random.default_rng(0).standard_normal(rows.shape[1])
    order = keys.argsort(stable=True)
    ends = keys[order].searchsorted(keys[order] + 1e-8, "right")
    first = int((ends - np.arange(len(keys))).argmax())
    return int(order[first : ends[first]].min())
