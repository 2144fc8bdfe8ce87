from typing import final

from irlid.arrays import Array, Positions, States

@final
class Interner:
    def add(self, data: Array, begin: States, end: States, codes: States) -> None: ...
    def finish(self) -> tuple[Array, Positions, States]: ...
