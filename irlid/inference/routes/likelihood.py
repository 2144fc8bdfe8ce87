"""The likelihood of observed paths, and its curvatures, summed over blocks of destinations."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irlid import tuning
from irlid._kernels.path_sums import WIDTH
from irlid.arrays import Array, Floats, Positions, States
from irlid.budget import check
from irlid.inference.likelihood import Curvature, Kind, Sample
from irlid.inference.routes.block import Block
from irlid.inference.routes.flow_sum import FlowSum, Visits
from irlid.inference.routes.network import Corridor, Network, runs
from irlid.inference.routes.paths import Paths
from irlid.inference.routes.values import RouteSolver, Values

if TYPE_CHECKING:
    from irlid.inference.likelihood import Model

STEPS_AT_ONCE = 1 << 19


class RouteLikelihood:
    """That of the `paths`. It may be confined to a `corridor`, and is then over its links alone.

    It shares the analysis of the network with a solver `like` its own.
    """

    def __init__(
        self,
        model: "Model",
        paths: Paths,
        like: RouteSolver | None = None,
        corridor: Corridor | None = None,
    ) -> None:
        self.model, self.paths, self._corridor = model, paths, corridor
        self.tally = tally = paths.tally.within(corridor) if corridor else paths.tally
        self._n_trips = paths.n_trips
        self.n_episodes, self.n_decisions = float(self._n_trips.sum()), float(tally.counts.sum())
        near = corridor or like
        network = near.network if near else Network.of(paths.routes)
        self.solver = RouteSolver(network, tally.points, tally.seen, like)
        # Then it is that of a logit model over whole paths.
        self.is_concave = paths.routes.discount == 1 and bool((tally.net >= 0).all())
        self._asked: list[Floats] = []  # the columns of a Hessian formed since the last `at`

    def samples(self) -> Iterator[Sample]:
        """The network near the paths, and the paths to the busiest destinations."""
        count, tally = int(np.count_nonzero(self._n_trips)), self.tally
        size = 2 * WIDTH  # a block for each of two threads
        is_large = len(self.paths.tally.counts) >= tuning.current().sampled_route_links
        if count < 4 * size and is_large:
            size, network = max(count // 8, 1), self.solver.network
            near = tally.seen.state, tally.visits, tally.points
            if not self._corridor and (corridor := network.corridor(*near)):
                check("fitting on the links near the paths")
                yield Sample(
                    RouteLikelihood(self.model, self.paths, None, corridor), corridor.links
                )
        if count >= 4 * size:
            is_kept = np.zeros(len(self._n_trips), bool)
            is_kept[self._n_trips.argsort(stable=True)[-size:]] = True
            fewer = self.paths.to(is_kept)
            yield Sample(RouteLikelihood(self.model, fewer, self.solver, self._corridor))

    def expect_hessian(self, columns: Floats) -> None:
        self._asked[:] = [columns]

    def at(self, reward: Floats) -> "RoutePoint | None":
        """After a step that needed the Hessian, the next is formed from the values' own solves."""
        solver, visits = self.solver, expected_visits(self.solver, self.tally.net)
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
        tally = likelihood.tally
        gains = np.append(tally.counts * values.reward, -tally.net * values.at_points)
        self.log_likelihood = float(gains.sum())

    def gradient(self) -> Floats:
        """The counts less the expected flows, which forming the Hessian has often found."""
        return self._likelihood.tally.counts - self._hessian.sum(None).flows

    def curvature(self, kind: Kind) -> Curvature:
        likelihood, paths = self._likelihood, self._likelihood.paths
        if kind == "hessian":
            return self._hessian
        if kind != "information":
            return Scores(likelihood.solver, self.values, paths, by_episode=kind == "episodes")

        def observed_visits(block: Block) -> Floats:
            rows, states, lanes = likelihood.tally.seen.of(block.destinations)
            return block.over_z(states, lanes, likelihood.tally.visits[rows])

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


class _Decisions(NamedTuple):
    """Steps by pair, states and column; where each score's run of them starts, and its weight."""

    pair: States
    tail: States
    head: States
    lanes: Array
    first: Positions
    weight: Floats

    def scores(self, block: Block, changes: Floats, slopes: Floats) -> Floats:
        before, after = slopes[:, self.tail, self.lanes], slopes[:, self.head, self.lanes]
        each = changes[self.pair].T + (block.discount * after - before)
        return np.add.reduceat(each, self.first, axis=1)


class Scores:
    """The weighted sum of the outer products of the scores of single decisions, or of paths."""

    def __init__(self, solver: RouteSolver, values: Values, paths: Paths, by_episode: bool) -> None:
        self._solver, self._values, self._paths = solver, values, paths
        self._by_episode = by_episode
        if by_episode:
            paths.steps.episode_weights()  # refuses a weight that changes along a path

    def matrix(self, columns: Floats) -> Floats:
        changes = np.ascontiguousarray(columns, np.float64)
        empty = np.zeros((columns.shape[1],) * 2)

        def task(block: Block) -> Floats:
            slopes, total = block.slopes(changes), empty.copy()
            for some in self._decisions(block):
                scores = some.scores(block, changes, slopes)
                total += np.einsum("is,js->ij", scores * some.weight, scores)
            return total

        return sum(self._solver.map(self._values, task), empty) if empty.size else empty

    def times(self, changes: Floats) -> Floats:
        def task(block: Block) -> Floats:
            result = np.zeros(changes.shape[::-1])
            for product, change in zip(result, _single_columns(changes), strict=True):
                slopes, starts = block.slopes(change), np.zeros_like(block.z)
                for some in self._decisions(block):
                    amounts = some.scores(block, change, slopes)[0] * some.weight
                    amounts = np.repeat(amounts, np.diff(some.first, append=len(some.pair)))
                    product += np.bincount(some.pair, amounts, len(product))
                    starts += block.over_z(some.head, some.lanes, block.discount * amounts)
                    starts -= block.over_z(some.tail, some.lanes, amounts)
                block.sums.flows(block.visits(starts), product)
            return result.T

        return sum(self._solver.map(self._values, task), np.zeros(changes.shape))

    def _decisions(self, block: Block) -> Iterator[_Decisions]:
        """Those of the block, some whole paths at a time."""
        steps, dynamics = self._paths.steps, self._solver.network.trips.dynamics
        _, episodes, lanes = self._paths.episodes.of(block.destinations)
        cuts = np.flatnonzero(np.diff(steps.lengths[episodes].cumsum() // STEPS_AT_ONCE)) + 1
        for some, columns in zip(np.split(episodes, cuts), np.split(lanes, cuts), strict=True):
            check()
            rows, path = runs(steps.start, some)
            first = np.flatnonzero(np.diff(path if self._by_episode else rows, prepend=-1))
            weight = np.ones(len(first)) if steps.weight is None else steps.weight[rows[first]]
            pair = steps.pair[rows]
            ends = dynamics.pair_state[pair], dynamics.target[pair]
            yield _Decisions(pair, *ends, columns[path], first, weight)


def _single_columns(changes: Floats) -> Floats:
    """Each column as a contiguous array of one column."""
    return np.ascontiguousarray(changes.T, np.float64)[:, :, None]
