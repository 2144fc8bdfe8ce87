from irlid.arrays import Positions, States
from irlid.model.layers import Chunks

def count_ties(
    start: Positions, target: States, chunks: Chunks, horizon: int
) -> tuple[int, bool]: ...
