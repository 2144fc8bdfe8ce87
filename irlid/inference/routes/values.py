"""Solves all destinations of some routes at one reward, with as few factorisations as will do.

One usually serves all. Where exp(V) would underflow, nearby destinations share one, with the values
of one of them taken out. A destination gets its own only at a discount below 1, or where the paths
that pass through destinations have an infinite sum.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from irlid._kernels.path_sums import WIDTH
from irlid.arrays import Array, Floats, Mask, Positions, States
from irlid.budget import check
from irlid.inference.routes.block import Block, Group
from irlid.inference.routes.flow_sum import FlowSum, Part
from irlid.inference.routes.links import Links
from irlid.inference.routes.network import Network, Points
from irlid.linalg.chain import DivergentError
from irlid.linalg.factorisation import SlowConvergenceError
from irlid.machine import in_threads
from irlid.maxent.stationary import InfiniteValueError, Stationary

Result = TypeVar("Result")

# What underflows is below 1e-308, and the paths before and after it multiply that by at most the
# largest z each. A z that is this much larger is right to rounding.
LEAST_Z = 1e-270
MOST_RETURNS = 1e5
NEARBY = 280.0  # in value; the way there and back then costs a z no more than LEAST_Z allows
BLOCKS_AT_ONCE = 32
KEPT_PAIRS = 2_000_000  # in all the single destinations' models that are kept for reuse


class Values(NamedTuple):
    """A reward, groups that solve it accurately, and V at each of the solver's points."""

    reward: Floats
    groups: Sequence[Group]
    at_points: Floats


class RouteSolver:
    """Solves the destinations that have `points`. V is accurate there, and at all of `needed`.

    It shares the analysis of the network with a solver `like` it.
    """

    def __init__(
        self,
        network: Network,
        points: Points,
        needed: Points | None = None,
        like: "RouteSolver | None" = None,
    ) -> None:
        self.network, self.points, self._needed = network, points, needed or points
        self._trips, self._is_taken = network.trips, network.taken
        self._discount = network.discount.value
        count = int(np.count_nonzero(np.diff(points.start)))
        self._links: Links = (
            like._links if like else Links(self._trips.dynamics, self._is_taken, count)
        )
        self._planners: dict[int, tuple[Stationary, Positions]] = {}
        self._plain = np.zeros(self._trips.dynamics.n_states)
        self._last: Values | None = None

    def solve(self, reward: Floats, total: FlowSum | None = None) -> Values | None:
        """None if a value is infinite. It starts from the last solution.

        On the way, it adds to `total` each block whose destinations it solves together.
        """
        near = self._last
        is_pending = np.diff(self.points.start) > 0
        found = Values(reward, groups := [], np.empty(len(self.points.state)))
        earlier = near.groups if near else []
        guesses = {int(group.destinations[0]): group.potential for group in earlier if group.is_own}
        can_share, has_costs = self._discount == 1, bool(reward.max() <= 0)

        def attempt(destinations: Array, potential: Floats) -> bool:
            """Solve what this potential can. False if the sum over all paths diverges."""
            group = Group(destinations.astype(np.int32), potential)
            try:
                solved = self._evaluate(found, group, total)
            except (DivergentError, SlowConvergenceError):
                return False
            if len(solved):
                groups.append(group._replace(destinations=solved))
                is_pending[solved] = False
            return True

        def attempt_near(potential: Floats) -> bool:
            ends = self._trips.ends_table(np.arange(len(is_pending), dtype=np.int32))[0]
            is_nearby = abs(potential[ends[:, 0]]) < NEARBY
            return attempt(np.flatnonzero(is_pending & is_nearby), potential)

        shared = [group for group in earlier if not group.is_own]
        if near and can_share and shared and (size := abs(near.at_points).max()) > NEARBY:
            # After a short step, the potentials that served before usually still do.
            if size * abs(reward - near.reward).sum() <= NEARBY * abs(near.reward).sum():
                for group in shared:
                    if not attempt(group.destinations, group.potential):
                        break
        elif can_share:
            has_costs &= attempt(np.flatnonzero(is_pending), self._plain)
        for k in range(len(is_pending)):
            if is_pending[k] and can_share and has_costs:
                # Where values underflow, the cheapest paths are most of them.
                check("finding the cheapest paths")
                ends = self._trips.ends_table(np.array([k], np.int32))[0][0]
                can_share = attempt_near(best := self._links.best_rewards(reward, ends))
                if is_pending[k]:
                    raised = self._with_entropy(k, reward, best, overflows=not can_share)
                    can_share = can_share if raised is None else attempt_near(raised)
            if not is_pending[k]:
                continue
            if (own := self._own_values(k, reward, guesses.get(k))) is None:
                return None
            if can_share:
                can_share = attempt_near(self._extended(k, own))
            if is_pending[k]:
                groups.append(Group(np.array([k], np.int32), own, is_own=True))
                rows, states, _ = self.points.of(groups[-1].destinations)
                found.at_points[rows], is_pending[k] = own[states], False
        self._last = found
        return found

    def map(self, values: Values, task: Callable[[Block], Result]) -> Iterator[Result]:
        """The results of a task for each block of destinations, in a fixed order."""
        for group in values.groups:
            yield from self._map_group(values.reward, group, task)

    def _map_group(
        self, reward: Floats, group: Group, task: Callable[[Block], Result]
    ) -> Iterator[Result]:
        def run(first: int) -> Result:
            check()
            part = group._replace(destinations=group.destinations[first : first + WIDTH])
            with np.errstate(all="ignore"):
                return task(Block(self._trips, self._links, weights, self._discount, part))

        firsts = range(0, len(group.destinations), WIDTH)
        for done in range(0, len(firsts), BLOCKS_AT_ONCE):
            with self._links.turn:
                weights = self._factorise(reward, group)
                results = in_threads(run, firsts[done : done + BLOCKS_AT_ONCE], most=8)
            yield from results

    def _factorise(self, reward: Floats, group: Group) -> Floats:
        """Make `_links` follow the weights of this group, and return them."""
        held, potential, dynamics = self._links.source, group.potential, self._trips.dynamics
        if held and held[0] is reward and held[1] is potential:
            return held[2]
        pairs: Array = (
            self._planner(int(group.destinations[0]))[1] if group.is_own else self._is_taken
        )
        gain = self._discount * potential[dynamics.target] - potential[dynamics.pair_state]
        weights = np.zeros(len(reward))
        with np.errstate(all="ignore"):
            weights[pairs] = np.exp((reward + gain)[pairs])
            self._links.follow(weights, self._discount)
        self._links.source = reward, potential, weights
        return weights

    def _evaluate(self, found: Values, group: Group, total: FlowSum | None) -> States:
        """Write V at the group's points, and return the destinations for which it is accurate."""

        def evaluate(block: Block) -> tuple[Mask, Part | None]:
            rows, states, lanes = self.points.of(block.destinations)
            found.at_points[rows] = block.values(states, lanes)
            _, states, lanes = self._needed.of(block.destinations)
            least = LEAST_Z * np.maximum(block.z.max(axis=0), 1) ** 2
            is_accurate = block.returns < MOST_RETURNS
            is_accurate[lanes[~(block.z[states, lanes] > least[lanes])]] = False
            return is_accurate, total.part(block) if total and is_accurate.all() else None

        accurate, left_out = [np.empty(0, bool)], [np.empty(0, bool)]
        for is_accurate, part in self._map_group(found.reward, group, evaluate):
            accurate.append(is_accurate)
            left_out.append(is_accurate & (part is None))
            if total and part:
                total.add(part)
        if total:  # while the factors are at hand
            rest = group._replace(destinations=group.destinations[np.concatenate(left_out)])
            for part in self._map_group(found.reward, rest, total.part):
                total.add(part)
        return np.compress(np.concatenate(accurate), group.destinations)

    def _with_entropy(self, k: int, reward: Floats, best: Floats, overflows: bool) -> Floats | None:
        """Destination k's values, where they are far above the `best` rewards; None if it fails.

        If z `overflows`, a ball around the destination tells the entropy for each unit of cost.
        """
        check("adding the entropy to the cheapest paths")
        if overflows:
            is_inside = (best > -2 * NEARBY)[self._trips.dynamics.pair_state]
            inner = self._values_by(k, np.where(is_inside, reward, -np.inf), best)
            shell = (best < -NEARBY) & (best > -1.5 * NEARBY)
            if inner is None or not shell.any():
                return None
            best = best * np.median(inner[shell] / best[shell])
        return self._values_by(k, reward, best)

    def _values_by(self, k: int, reward: Floats, potential: Floats) -> Floats | None:
        """Roughly destination k's values, by one solve with this potential; None if z overflows."""
        alone = Group(np.array([k], np.int32), potential)
        try:
            (z,) = self._map_group(reward, alone, lambda block: block.z[:, 0])
        except (DivergentError, SlowConvergenceError):
            return None
        if not np.isfinite(z).all():
            return None
        return potential + self._links.extended(np.log(np.where(z > 0, z, 1)), z > 0)

    def _own_values(self, k: int, reward: Floats, guess: Floats | None) -> Floats | None:
        """One destination's values, planned in logarithms; 0 where it is not seen."""
        check()
        planner, pairs = self._planner(k)
        if self._discount == 1 and guess is None and reward[pairs].max() <= 0:
            # No weight overflows, so one factorisation shows if the paths have an infinite sum.
            try:
                self._factorise(reward, Group(np.array([k], np.int32), 0 * self._plain, True))
            except DivergentError:
                return None
        try:
            return planner.solve(reward[pairs], self._discount, start=guess).value
        except InfiniteValueError:
            return None

    def _planner(self, k: int) -> tuple[Stationary, Positions]:
        if k not in self._planners:
            if len(self._planners) * len(self._is_taken) > KEPT_PAIRS:
                self._planners.popitem()
            setting = self._trips.setting(k, self.network.discount)
            assert setting.positions is not None
            self._planners[k] = Stationary(setting.dynamics, self.network.name), setting.positions
        return self._planners[k]

    def _extended(self, k: int, values: Floats) -> Floats:
        """Destination k's values, copied to each state that it does not see from a nearest one."""
        dynamics, pairs = self._trips.dynamics, self._planner(k)[1]
        is_seen = np.zeros(dynamics.n_states, bool)
        is_seen[dynamics.pair_state[pairs]] = is_seen[dynamics.target[pairs]] = True
        return self._links.extended(values, is_seen)
