from irlid.arrays import Floats, Positions, States

def back_up(
    pair_start: Positions,
    state: States,
    row_start: Positions,
    term_start: Positions,
    terms: States,
    targets: States,
    chances: Floats,
    reward: Floats,
    discount: float,
    temperature: float,
    most_actions: int,
    level: int,
    is_large: bool,
    values: Floats,
    cuts: Positions,
    policy: Floats | None,
    as_log: bool,
    done: int,
    steps: int,
    counters: Positions,
    share: float,
) -> None: ...
def drop_common_part(numbers: Floats) -> None: ...
def measure_residual(
    pair_start: Positions,
    reward: Floats,
    policy: Floats,
    value: Floats,
    gain: Floats,
    temperature: float,
    is_endless: bool,
) -> tuple[float, float, float, float]: ...
