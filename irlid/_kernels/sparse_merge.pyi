from irlid.arrays import Array, Positions, States

def merge_short_rows(
    start: Positions, column: States, value: Array, n: int, p: int
) -> tuple[States, Array]: ...
def rewrite_long_rows(
    start: Positions, column: States, value: Array, root: States, weight: Array, p: int
) -> tuple[Positions, States, Array]: ...
