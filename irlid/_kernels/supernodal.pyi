from typing import final

from irlid.arrays import Floats, Positions, States

@final
class Factors:
    def __init__(
        self,
        matrix: tuple[Positions, States],
        block: States,
        links: tuple[Positions, States],
        position: States,
        group: States,
        symmetric: bool,
    ) -> None: ...
    @property
    def multiplications(self) -> float: ...
    @property
    def size(self) -> int: ...
    @property
    def longest(self) -> int: ...
    def factorise(self, value: Floats, level: int) -> float: ...
    def solve(self, x: Floats, transposed: bool, level: int) -> int: ...
