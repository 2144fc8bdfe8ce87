from irlid.algebra.sparse import Sparse
from irlid.arrays import Array, Positions, States

def full_rank_blocks(
    matrix: Sparse, block_start: Positions, least_pivot: float
) -> tuple[Array, float]: ...
def simplify(
    matrix: Sparse, block_start: Positions, prime: int, least_pivot: float
) -> tuple[Positions, States, Array, float]: ...
