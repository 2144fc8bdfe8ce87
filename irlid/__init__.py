"""Can inverse reinforcement learning identify the reward of a finite MDP?"""

from irlid.errors import InputError, IrlidError, TimeLimitError, UndecidedError

__all__ = [
    "InputError",
    "IrlidError",
    "TimeLimitError",
    "UndecidedError",
]
