"""Can inverse reinforcement learning identify the reward of a finite MDP?"""

from irlid.errors import InputError, IrlidError, TimeLimitError, UndecidedError
from irlid.model.domain import Domain
from irlid.model.selection import ALL, Text

__all__ = [
    "ALL",
    "Domain",
    "InputError",
    "IrlidError",
    "Text",
    "TimeLimitError",
    "UndecidedError",
]
