from typing_extensions import disjoint_base

from irlid.arrays import Array, Positions, States
from irlid.model.dynamics import Dynamics
from irlid.model.layers import Chunks

@disjoint_base
class Unrolling:
    n_rows: int
    steps: int
    work: int
    free_parameters: int
    def __init__(
        self,
        dynamics: Dynamics,
        steers: Array | None,
        chunks: Chunks,
        horizon: int,
        n_seen: int,
        with_changes: bool,
    ) -> None: ...
    def extend(self, work_limit: int, floor: int) -> None: ...
    def equations(self) -> tuple[Positions, States, Positions, int, States]: ...
