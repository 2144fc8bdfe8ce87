"""The likelihood of observed paths, and its curvatures, summed over blocks of destinations."""

from typing import TYPE_CHECKING

import numpy as np

from irlid import tuning
from irlid._kernels.path_sums import WIDTH
from irlid.arrays import Array, Floats, Positions, States
from irlid.inference.likelihood import Curvature, Kind
from irlid.inference.routes.block import Block
from irlid.inference.routes.flow_sum import FlowSum, Visits
from irlid.inference.routes.paths import Paths
from irlid.inference.routes.values import RouteSolver, Values

if TYPE_CHECKING:
    from irlid.inference.likelihood import Model


class RouteLikelihood:
    def __init__(self, model: "Model", paths: Paths, like: RouteSolver | None = None) -> None:
        self.model, self.paths, self.counts = model, paths, paths.counts
        self._n_trips = paths.n_trips * (np.diff(paths.decisions.start) > 0)
        self.n_episodes, self.n_decisions = float(self._n_trips.sum()), float(self.counts.sum())
        self.solver = RouteSolver(paths.routes, paths.points, paths.decisions, like)
        # Then it is that of a logit model over whole paths.
        self.is_concave = paths.routes.discount == 1 and bool((paths.net >= 0).all())
        self._asked: list[Floats] = []  # the columns of a Hessian formed since the last `at`

    def sample(self) -> "RouteLikelihood | None":
        """The paths to the busiest destinations, if those are a small part of the work."""
        count = int(np.count_nonzero(self._n_trips))
        size = 2 * WIDTH  # a block for each of two threads
        if count < 4 * size and len(self.counts) >= tuning.current().sampled_route_links:
            size = max(count // 8, 1)
        if count < 4 * size:
            return None
        is_kept = np.zeros(len(self._n_trips), bool)
        is_kept[self._n_trips.argsort(stable=True)[-size:]] = True
        sample = RouteLikelihood(self.model, self.paths.to(is_kept), self.solver)
        sample._asked = self._asked
        return sample

    def at(self, reward: Floats) -> "RoutePoint | None":
        """After a step that needed the Hessian, the next is formed from the values' own solves."""
        solver, visits = self.solver, expected_visits(self.solver, self.paths.net)
        early = FlowSum(visits, len(reward), self._asked.pop()) if self._asked else None
        if (values := solver.solve(np.array(reward, np.float64), early)) is None:
            return None
        hessian = Flows(solver, values, visits)
        hessian.asked = self._asked
        if early and early.n_destinations == np.count_nonzero(np.diff(solver.points.start)):
            hessian.last = early
        return RoutePoint(self, values, hessian)


class RoutePoint:
    def __init__(self, likelihood: RouteLikelihood, values: Values, hessian: "Flows") -> None:
        self._likelihood, self.values, self._hessian = likelihood, values, hessian
        paths = likelihood.paths
        gains = np.append(likelihood.counts * values.reward, -paths.net * values.at_points)
        self.log_likelihood = float(gains.sum())

    def gradient(self) -> Floats:
        """The counts less the expected flows, which forming the Hessian has often found."""
        return self._likelihood.counts - self._hessian.sum(None).flows

    def curvature(self, kind: Kind) -> Curvature:
        likelihood, paths = self._likelihood, self._likelihood.paths
        if kind == "hessian":
            return self._hessian
        if kind != "information":
            return Scores(likelihood.solver, self.values, paths, by_episode=kind == "episodes")

        def observed_visits(block: Block) -> Floats:
            rows, states, lanes = paths.decisions.of(block.destinations)
            weight = paths.steps.weight
            amounts = np.ones(len(rows)) if weight is None else weight[paths.order[rows]]
            return block.over_z(states, lanes, amounts)

        return Flows(likelihood.solver, self.values, observed_visits)


def expected_visits(solver: RouteSolver, starts: Floats) -> Visits:
    """Those of trips that start at the solver's points. They give the Hessian of Σ starts V."""

    def visits(block: Block) -> Floats:
        rows, states, lanes = solver.points.of(block.destinations)
        return block.visits(block.over_z(states, lanes, starts[rows]))

    return visits


class Flows:
    """The sum of flow J Jᵀ over destinations and links, where `visits` are split by the policy."""

    def __init__(self, solver: RouteSolver, values: Values, visits: Visits) -> None:
        self._solver, self._values, self._visits = solver, values, visits
        self.last: FlowSum | None = None
        self.asked: list[Floats] = []  # gets the columns of each matrix

    def sum(self, columns: Floats | None) -> FlowSum:
        """Without columns, any sum will do."""
        if self.last is None or (columns is not None and self.last.columns is not columns):
            total = FlowSum(self._visits, len(self._values.reward), columns)
            for part in self._solver.map(self._values, total.part):
                total.add(part)
            self.last = total
        return self.last

    def matrix(self, columns: Floats) -> Floats:
        if not columns.shape[1]:
            return np.zeros((0, 0))
        self.asked[:] = [columns]
        return self.sum(columns).matrix.copy()

    def times(self, changes: Floats) -> Floats:
        def task(block: Block) -> Floats:
            visits, result = self._visits(block), np.zeros(changes.shape[::-1])
            for product, change in zip(result, _single_columns(changes), strict=True):
                starts = np.zeros_like(visits)
                block.sums.shifts(visits, product, change, block.slopes(change), starts)
                block.sums.flows(block.visits(starts), product)
            return result.T

        return sum(self._solver.map(self._values, task), np.zeros(changes.shape))


class Scores:
    """The weighted sum of the outer products of the scores of single decisions, or of paths."""

    def __init__(self, solver: RouteSolver, values: Values, paths: Paths, by_episode: bool) -> None:
        self._solver, self._values, self._paths = solver, values, paths
        steps = paths.steps
        self._is_first = np.ones(len(steps.pair), bool)
        self._weight = np.ones(len(steps.pair)) if steps.weight is None else steps.weight
        if by_episode:
            steps.episode_weights()  # refuses a weight that changes along a path
            self._is_first[:] = False
            self._is_first[steps.first] = True

    def matrix(self, columns: Floats) -> Floats:
        changes = np.ascontiguousarray(columns, np.float64)

        def task(block: Block) -> Floats:
            pair, _, lanes, first, weight = self._decisions(block)
            scores = np.add.reduceat(self._scores(block, pair, lanes, changes), first, axis=1)
            return np.asarray(np.einsum("is,js->ij", scores * weight, scores))

        empty = np.zeros((columns.shape[1],) * 2)
        return sum(self._solver.map(self._values, task), empty) if empty.size else empty

    def times(self, changes: Floats) -> Floats:
        target = self._solver.routes.trips.dynamics.target

        def task(block: Block) -> Floats:
            pair, tail, lanes, first, weight = self._decisions(block)
            result, lengths = np.zeros(changes.shape[::-1]), np.diff(first, append=len(pair))
            for product, change in zip(result, _single_columns(changes), strict=True):
                scores = np.add.reduceat(self._scores(block, pair, lanes, change)[0], first)
                amounts = np.repeat(scores * weight, lengths)
                product += np.bincount(pair, amounts, len(product))
                starts = block.over_z(target[pair], lanes, block.discount * amounts)
                starts -= block.over_z(tail, lanes, amounts)
                block.sums.flows(block.visits(starts), product)
            return result.T

        return sum(self._solver.map(self._values, task), np.zeros(changes.shape))

    def _decisions(self, block: Block) -> tuple[States, States, Array, Positions, Floats]:
        """The block's pairs, states and columns; where each score's run starts, and its weight."""
        rows, tail, lanes = self._paths.decisions.of(block.destinations)
        steps = self._paths.order[rows]
        first = np.flatnonzero(self._is_first[steps])
        return self._paths.steps.pair[steps], tail, lanes, first, self._weight[steps[first]]

    def _scores(self, block: Block, pair: States, lanes: Array, changes: Floats) -> Floats:
        dynamics, slopes = self._solver.routes.trips.dynamics, block.slopes(changes)
        before = slopes[:, dynamics.pair_state[pair], lanes]
        after = slopes[:, dynamics.target[pair], lanes]
        return np.asarray(changes[pair].T + (block.discount * after - before))


def _single_columns(changes: Floats) -> Floats:
    """Each column as a contiguous array of one column."""
    return np.ascontiguousarray(changes.T, np.float64)[:, :, None]
