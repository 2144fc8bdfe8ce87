"""Draws trips along `Routes`."""

from typing import Any

import numpy as np

from irlid._kernels.steps import draw_episodes
from irlid.arrays import Floats, Positions, States
from irlid.errors import InputError, Option
from irlid.inference.demonstrations import Demonstrations
from irlid.inference.occupancy import read_length
from irlid.inference.routes.block import Block
from irlid.inference.routes.model import refuse_starts, solve_origins
from irlid.inference.steps import Steps
from irlid.labels import Indices
from irlid.model.derive import keep_pairs
from irlid.problem.routes import Routes


def simulate_routes(
    routes: Routes,
    reward: Floats,
    count: int,
    length: Any,
    starts: Any,
    generator: np.random.Generator,
    most_decisions: int,
) -> Demonstrations:
    """`count` trips to each destination in turn, from origins drawn by the weights.

    They are paths on the network, with turns too, as observed ones would be.
    """
    refuse_starts(starts)
    trips, longest = routes.trips, read_length(length, routes.merged) or most_decisions + 1
    dynamics, room = trips.dynamics, most_decisions // len(trips)
    too_many = InputError(
        f"the trips would take over {most_decisions:,} links; draw fewer, or cut them short with ",
        Option("length"),
    )
    if count > room:
        raise too_many
    # Each destination has its own generator, so the result does not depend on the threads.
    seeds, owner = generator.integers(0, 2**63, len(trips)), trips.arrival[dynamics.pair_state]
    link = routes.links.astype(np.int32)

    def draw(k: int, z: Floats, weights: Floats) -> tuple[int, States, Positions]:
        own, goes_on = np.random.default_rng(seeds[k]), owner != k
        share = trips.share[trips.start[k] : trips.start[k + 1]]
        first = own.choice(trips.origins_of(k), count, p=share)
        policy = (weights * z[dynamics.target] / z[dynamics.pair_state])[goes_on]
        stopping = keep_pairs(dynamics, goes_on)
        drawn = draw_episodes(stopping, policy[None], first, longest, room, own.bit_generator)
        if drawn is None:
            raise too_many
        return k, link[goes_on][drawn[0]], np.diff(drawn[1])

    def draw_block(block: Block) -> list[tuple[int, States, Positions]]:
        columns = zip(block.destinations.tolist(), block.z.T.copy(), strict=True)
        return [draw(k, z, block.weights) for k, z in columns]

    solver, values = solve_origins(routes, reward)
    drawn = [part for parts in solver.map(values, draw_block) for part in parts]
    _, links, lengths = zip(*sorted(drawn, key=lambda part: part[0]), strict=True)
    start = np.append(0, np.concatenate(lengths).cumsum())
    steps = Steps(Indices(count * len(trips)), start, np.concatenate(links))
    return Demonstrations.of(routes.network, steps)
