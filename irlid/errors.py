"""Every error that irlid raises on purpose."""

from collections.abc import Callable
from typing import NamedTuple


class Option(NamedTuple):
    """A keyword argument that a message names, so that the command can name its option instead."""

    name: str
    value: object = None  # None if the message suggests no particular value

    def __str__(self) -> str:
        return f"{self.name}=" + ("" if self.value is None else repr(self.value))


IF_EXACT = "; pass ", Option("precision", 0), " to take the numbers as exact"


class IrlidError(Exception):
    """The base of all of irlid's errors. Its arguments are the parts of its message.

    >>> str(InputError("the file names no start; pass ", Option("initial", 0)))
    'the file names no start; pass initial=0'
    """

    def __str__(self) -> str:
        return self.message(str)

    def message(self, spell: Callable[[Option], str]) -> str:
        """The message, with each keyword argument written by `spell`."""
        return "".join(spell(part) if isinstance(part, Option) else str(part) for part in self.args)


class InputError(IrlidError, ValueError):
    """The input is malformed, ambiguous or past a stated limit."""


class NeedsDiscountError(InputError):
    """An undiscounted infinite horizon was asked for where some episode cannot end."""


class UndecidedError(IrlidError):
    """The answer could not be established, so it is withheld."""


class TimeLimitError(UndecidedError):
    """The time limit ran out."""
