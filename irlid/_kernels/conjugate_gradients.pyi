from typing import final

from irlid.arrays import Floats
from irlid.linalg.csr import Csr

SIDES: int

@final
class ConjugateGradients:
    @property
    def x(self) -> Floats: ...
    @property
    def gradient(self) -> Floats: ...
    def __init__(
        self, matrix: Csr, shift: Floats, gradient: Floats, weight: Floats, goal: Floats
    ) -> None: ...
    def restart(self) -> None: ...
    def step(self, guided: Floats) -> bool: ...
