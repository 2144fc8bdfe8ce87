from typing import final

from irlid.arrays import Floats, Positions, States

@final
class HeaviestForest:
    def __init__(self, start: Positions, column: States, value: Floats) -> None: ...
    def solve(self, rhs: Floats, transposed: bool) -> Floats: ...
