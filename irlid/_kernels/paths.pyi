from irlid.arrays import Array, Positions, States

def count_paths(
    pair_start: Positions,
    edge_start: Positions,
    target: States,
    may_end: Array,
    initial: States,
    horizon: int,
    most_cells: int,
) -> tuple[int, int] | None: ...
def list_paths(
    pair_start: Positions,
    edge_start: Positions,
    target: States,
    may_end: Array,
    initial: States,
    n_paths: int,
    length: int,
) -> States: ...
