from irlid.arrays import Array, Positions, States

def multiply_lists(
    left_start: Positions,
    left_column: States,
    right_start: Positions,
    right_column: States,
    n_columns: int,
    most_steps: int,
) -> tuple[Positions, States] | None: ...
def gather_blocks(start: Positions, column: States, right: Array, result: Array) -> None: ...
