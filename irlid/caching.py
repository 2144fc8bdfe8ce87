"""`cached_property` without a lock.

In Python 3.11 the standard one holds a lock for all instances of the class while it computes. One
long audit would then stall those of other threads past their time limits, and a process forked
meanwhile would wait for ever. Here two threads may both compute, and the first result is kept.
"""

from typing import TYPE_CHECKING

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        def __init__(self, compute):
            self.compute, self.__doc__ = compute, compute.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.compute.__name__, self.compute(instance))
