from typing_extensions import disjoint_base

from irlid.arrays import Mask, Positions, States
from irlid.model.layers import Chunks

@disjoint_base
class Growth:
    n_chunks: int
    onset: int
    period: int
    nested: bool
    settled: bool
    def __init__(self, start: Positions, target: States, initial: States) -> None: ...
    def advance(self, horizon: int, max_entries: int) -> tuple[States, Positions] | None: ...

def members(chunks: Chunks, time: int, n_states: int) -> Mask: ...
def visits(
    chunks: Chunks, pair_start: Positions, horizon: int
) -> tuple[Positions, Mask, int, int, int, bool]: ...
