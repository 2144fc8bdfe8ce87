from typing import final

from irlid.linalg.csr import Csr

@final
class Forcing:
    @property
    def least_pivot(self) -> float: ...
    def __init__(self, matrix: Csr, error: float) -> None: ...
    def count_forced(self, seed: int) -> int: ...
