from irlid.arrays import Array, Positions, States

def validate(start: Positions, column: States, value: Array, n: int, p: int) -> None: ...
def to_dense(start: Positions, column: States, value: Array, n: int, p: int) -> Array: ...
def take(
    start: Positions, column: States, value: Array, rows: States, omit: States | None = None
) -> tuple[Positions, States, Array, Array]: ...
def scale(start: Positions, value: Array, factor: Array, p: int) -> None: ...
def multiply(
    start: Positions,
    column: States,
    value: Array,
    vectors: Array,
    target: States,
    out: Array,
    p: int,
) -> None: ...
def pull_back(
    start: Positions, column: States, value: Array, target: States, forms: Array, p: int
) -> None: ...
