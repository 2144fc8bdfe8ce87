"""Checks of plain arguments. Each tests the type first, as comparing an array raises."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np

from irlid.errors import InputError
from irlid.labels import quote


def whole_number(value: Any) -> int | None:
    """An integer of any type as an int; None for anything else, a bool or an array included."""
    is_whole = isinstance(value, int | Integral) and not isinstance(value, bool | np.timedelta64)
    return int(value) if is_whole else None


def read_index(index: Any, count: int, what: str) -> int:
    """A position among `count` items; a negative one counts from the end."""
    number = whole_number(index)
    if number is None or not -count <= number < count:
        raise InputError(f"the index of {what} is one of 0 to {count - 1}, not {quote(index)}")
    return number % count


def read_flag(value: Any, what: str) -> bool:
    """Text such as "False" would count as true, so it is refused."""
    if not (isinstance(value, bool | np.bool_) or whole_number(value) in (0, 1)):
        raise InputError(f"{what} must be True or False, not {quote(value)}")
    return bool(value)


def is_one_of(value: Any, choices: Collection[str | None]) -> bool:
    return isinstance(value, str | None) and value in choices


def is_listing(value: Any) -> bool:
    """Whether it yields items. A sparse matrix would too: its rows, however many it claims."""
    return bool(np.iterable(value)) and not hasattr(value, "nnz")
