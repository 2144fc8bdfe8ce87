from irlid.arrays import Array, Floats, Positions
from irlid.model.dynamics import Dynamics
from irlid.model.layers import Chunks

def sweep(
    dynamics: Dynamics,
    chunks: Chunks,
    probabilities: Array | None,
    discount: float,
    changes: Array,
    values: Array,
    differences: Array,
    largest: Floats | None,
    time: int,
    stop: int,
    last: Positions | None,
    completed: Array | None,
    prime: int,
) -> tuple[int, int]: ...
