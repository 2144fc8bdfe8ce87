"""Every error that irlid raises on purpose."""


class IrlidError(Exception):
    """The base of all of irlid's errors."""


class InputError(IrlidError, ValueError):
    """The input is malformed, ambiguous or past a stated limit."""


class UndecidedError(IrlidError):
    """The answer could not be established, so it is withheld."""


class TimeLimitError(UndecidedError):
    """The time limit ran out."""
