"""Can inverse reinforcement learning identify the reward of a finite MDP?"""

from irlid.errors import InputError, IrlidError, TimeLimitError, UndecidedError
from irlid.model.domain import Domain
from irlid.model.selection import ALL, Text
from irlid.structure.coverable import is_coverable, mdp_id_test
from irlid.structure.period import period

__all__ = [
    "ALL",
    "Domain",
    "InputError",
    "IrlidError",
    "Text",
    "TimeLimitError",
    "UndecidedError",
    "is_coverable",
    "mdp_id_test",
    "period",
]
