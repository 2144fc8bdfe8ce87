"""Small systems that a large one implies. What they exclude is excluded."""

from collections.abc import Iterator

import numpy as np

from irlid import tuning
from irlid._kernels.reach import distances
from irlid.arrays import Floats, Positions
from irlid.inference.discounts.evaluation import Evaluation, Root
from irlid.inference.discounts.pencil import Pencil
from irlid.inference.discounts.search import WIDEST, Fitting, Search
from irlid.inference.discounts.series import Series
from irlid.inference.likelihood import NARROW
from irlid.inference.recovery.observation import Equations
from irlid.model.precision import DOUBT
from irlid.problem.question import Question


class Narrowing:
    """The arguments are those of the whole system's `Pencil`."""

    def __init__(
        self,
        equations: Equations,
        question: Question,
        temperature: float,
        tolerance: Floats,
        is_endless: bool,
    ) -> None:
        self._equations, self._question, self._temperature = equations, question, temperature
        self._tolerance, self._is_endless = tolerance, is_endless
        self._evaluation = None
        if question.rewards.dimension <= NARROW:
            self._evaluation = Evaluation(equations, question, temperature, tolerance)

    def roots(self) -> list[Root] | None:
        """Every discount that fits, if each that some small system leaves is seen to."""
        if (evaluation := self._evaluation) is None:
            return None
        for system in self._systems(self._tolerance):
            places = Search(system, True, True).narrow_places(with_rounded_model=False)
            if places is None:
                continue
            if not places:
                return None
            roots = []
            for place, last in zip(places, [-1, *places], strict=False):
                if place - last > 1e-6:
                    root = evaluation.root_near(place)
                    if root is None or abs(root.discount - place) > WIDEST:
                        break
                    roots.append(root)
            else:
                is_distinct = (np.diff([root.discount for root in roots]) > WIDEST).all()
                return roots if is_distinct else None
        return None

    def places(self) -> list[float] | None:
        """Every discount that fits, or that would but for hidden errors, is near one of these."""
        for system in self._systems(np.maximum(self._tolerance, DOUBT)):
            if (places := Search(system, True, True).narrow_places()) is not None:
                return places
        return None

    def _systems(self, tolerance: Floats) -> Iterator[Fitting]:
        equations, evaluation = self._equations, self._evaluation
        centres = [0, len(tolerance) // 2]
        for centre in centres if evaluation is None else [evaluation.loudest[0], *centres]:
            rows = self._near(centre)
            fields = "pair", "logs", "present", "future"
            part = equations._replace(**{name: getattr(equations, name)[rows] for name in fields})
            yield Pencil(part, self._question, self._temperature, tolerance[rows], self._is_endless)
        if evaluation and (series := Series.of(evaluation, tolerance, self._is_endless)):
            yield series

    def _near(self, centre: int) -> Positions:
        """The equations that stay among the states that are soonest reached from this one's."""
        dynamics, equations = self._question.settings[0].dynamics, self._equations
        state = dynamics.pair_state[equations.pair]
        # As an unsigned number, the distance -1 is the largest.
        distance = distances(*dynamics.graph, state[[centre]]).astype(np.uint32)
        rank = np.empty(len(distance), np.int32)
        rank[distance.argsort(stable=True)] = np.arange(len(rank))
        future, farthest = equations.future, rank[state]
        moves = np.flatnonzero(np.diff(future.indptr))
        reached = np.maximum.reduceat(rank[equations.state][future.indices], future.indptr[moves])
        farthest[moves] = np.maximum(farthest[moves], reached)
        return np.sort(farthest.argsort(stable=True)[: tuning.current().nearby_equations])
