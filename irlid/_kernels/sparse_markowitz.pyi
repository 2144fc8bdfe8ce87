from irlid.arrays import Array, Positions, States

def eliminate(
    start: Positions, column: States, value: Array, n: int, p: int, max_work: int, max_bytes: int
) -> tuple[tuple[Positions, States, Array], States, States, int, int]: ...
