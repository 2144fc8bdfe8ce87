"""The time limit and the progress messages of the running call.

Both live in context variables, so that any loop or kernel can `check()` without being handed them.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any

import numpy as np

from irlid.errors import InputError, TimeLimitError
from irlid.labels import quote

_limit: ContextVar[tuple[float, float]] = ContextVar("limit", default=(math.inf, math.inf))
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Make `check()` raise after so many seconds. An enclosing limit that ends sooner stands."""
    seconds = math.inf if seconds is None else _read_seconds(seconds)
    token = _limit.set(min(_limit.get(), (time.monotonic() + seconds, seconds)))
    try:
        yield
    finally:
        _limit.reset(token)


def allowed_seconds() -> float:
    """The length of the time limit that is in force."""
    return _limit.get()[1]


def _read_seconds(seconds: Any) -> float:
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool | np.timedelta64)
    if not (is_number and seconds > 0):
        raise InputError(f"time_limit must be a positive number of seconds, not {quote(seconds)}")
    try:
        return float(seconds)
    except OverflowError:
        return math.inf


@contextmanager
def progress(listener: Callable[[str], None]) -> Iterator[None]:
    """Call `listener` with a few words whenever a long computation moves on."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def check(stage: str | None = None) -> None:
    """Raise `TimeLimitError` if time is up; otherwise tell the listener of `stage`."""
    deadline, seconds = _limit.get()
    if time.monotonic() > deadline:
        raise TimeLimitError(f"the time limit of {seconds:g} s ran out")
    if stage is not None and (listener := _listener.get()) is not None:
        listener(stage)


@contextmanager
def unlimited() -> Iterator[None]:
    """Lift the time limit, for the linear-time work of reporting what is known."""
    token = _limit.set((math.inf, math.inf))
    try:
        yield
    finally:
        _limit.reset(token)
