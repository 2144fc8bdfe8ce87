from irlid.arrays import Array, Positions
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
    time: int,
    stop: int,
    last: Positions | None,
    completed: Array | None,
    prime: int,
) -> tuple[int, int]: ...
