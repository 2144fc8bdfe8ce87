"""`Routes` as a model of behaviour, for `information` and `fit`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from irlid.arrays import Floats
from irlid.errors import InputError, Option
from irlid.inference.curvature import Total
from irlid.inference.likelihood import Curvature
from irlid.inference.occupancy import ExpectedInformation, read_length
from irlid.inference.routes.likelihood import Flows, RouteLikelihood, expected_visits
from irlid.inference.routes.network import Network, Points
from irlid.inference.routes.paths import read_paths
from irlid.inference.routes.values import KEPT_PAIRS, RouteSolver, Values
from irlid.maxent.stationary import InfiniteValueError
from irlid.model.parts import Pairs
from irlid.problem.question import read_question
from irlid.problem.reward_space import RewardSpace
from irlid.problem.routes import Routes


@dataclass(frozen=True, eq=False)
class RouteModel:
    routes: Routes
    rewards: RewardSpace

    @classmethod
    def read(cls, routes: Routes, reward: Any, known: Any) -> Self:
        return cls(routes, read_question(routes, reward, known).rewards)

    @property
    def experts(self) -> Routes:
        return self.routes

    @property
    def pairs(self) -> Pairs:
        return self.routes.domain.pairs

    def at_discount(self, discount: float) -> Self:
        return replace(self, routes=self.routes.at_discount(discount))

    def likelihood(self, demonstrations: Any) -> RouteLikelihood:
        paths = read_paths(self.routes, demonstrations)
        return RouteLikelihood(replace(self, routes=paths.routes), paths)

    def information(self, reward: Floats, length: Any, starts: Any) -> Curvature:
        """That of one trip to each destination, from an origin drawn by the weights."""
        routes = self.routes
        refuse_starts(starts)
        if length is None and routes.discount == 1:
            solver, values = solve_origins(routes, reward)
            return Flows(solver, values, expected_visits(solver, routes.trips.share))
        terms: Any = _EachInformation(routes, reward, read_length(length, routes.merged))
        return Total(list(terms) if len(routes) * len(reward) <= KEPT_PAIRS else terms)


@dataclass(frozen=True, eq=False)
class _EachInformation(Iterable[Curvature]):
    """The destinations' terms, made anew on each pass so that only one is held at a time."""

    routes: Routes
    reward: Floats
    length: int | None

    def __iter__(self) -> Iterator[Curvature]:
        for k in range(len(self.routes)):
            starts, setting = self.routes.trips.start_distribution(k), self.routes.setting(k)
            yield ExpectedInformation(setting, self.reward, starts, self.length, self.routes.name)


def refuse_starts(starts: Any) -> None:
    if starts is not None:
        raise InputError(
            "the origins and weights of Routes tell where trips start, so leave out ",
            Option("starts"),
        )


def solve_origins(routes: Routes, reward: Floats) -> tuple[RouteSolver, Values]:
    """All destinations' values, accurate at their origins."""
    solver = RouteSolver(Network.of(routes), Points(routes.trips.start, routes.trips.origins))
    if (values := solver.solve(np.array(reward, np.float64))) is None:
        raise InfiniteValueError(
            "at this reward the soft values are infinite: driving in circles costs nothing once "
            "the entropy is counted. Give each link a cost, that is, a negative reward"
        )
    return solver, values
