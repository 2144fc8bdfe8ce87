"""An edge table as its file holds it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from irlid.arrays import Array, Mask
from irlid.readers.fields import Fields

Column: TypeAlias = Fields | Array | list[Any]


@dataclass
class Table:
    """`roles` gives the column of the state, the next state, and any action and probability."""

    header: Sequence[str]
    roles: dict[str, int]
    columns: Sequence[Column]
    place: Callable[[int], str]
    delimiter: str = ","

    def keep(self, kept: Mask) -> None:
        rows, place = np.flatnonzero(kept), self.place
        self.place = lambda row: place(int(rows[row]))
        self.columns = [
            column.select(kept)
            if isinstance(column, Fields)
            else (column[rows] if isinstance(column, np.ndarray) else [column[i] for i in rows])
            for column in self.columns
        ]
