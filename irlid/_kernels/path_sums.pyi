from typing import final

from irlid.arrays import Floats, Positions, States

WIDTH: int

def add_columns(array: Floats, columns: Floats, factors: Floats) -> None: ...
def sweep(
    start: Positions, other: States, weight: Floats, rhs: Floats, x: Floats, simd_level: int
) -> bool: ...

@final
class PathSums:
    def __init__(
        self,
        start: Positions,
        target: States,
        weight: Floats,
        z: Floats,
        discount: float,
        simd_level: int,
    ) -> None: ...
    def look_ahead(self, changes: Floats, out: Floats) -> None: ...
    def flows(
        self,
        visits: Floats,
        by_link: Floats,
        changes: Floats | None = None,
        slopes: Floats | None = None,
    ) -> Floats: ...
    def shifts(
        self, visits: Floats, by_link: Floats, change: Floats, slopes: Floats, by_state: Floats
    ) -> None: ...
