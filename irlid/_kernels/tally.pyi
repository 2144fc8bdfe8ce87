from irlid.arrays import Array, Floats, Positions, States
from irlid.inference.steps import Steps
from irlid.model.dynamics import Dynamics

def tally(
    dynamics: Dynamics,
    arrival: States,
    steps: Steps,
    start: Positions,
    episodes: States,
    discount: float,
) -> tuple[Floats, Array, Positions]: ...
def first_faults(
    node: States, is_zone: Array, pair: States, first: Positions, goal: States
) -> tuple[int, int]: ...
