"""QuantEcon's `DiscreteDP`, in its product form and its state-action form."""

from typing import Any

import numpy as np

from irlid.errors import InputError
from irlid.labels import Indices
from irlid.readers.coding import as_column, encode
from irlid.readers.edge_list import EdgeList
from irlid.readers.transitions import entries


def read_quantecon(ddp: Any) -> EdgeList:
    if not all(hasattr(ddp, name) for name in ("Q", "R", "s_indices", "a_indices")):
        raise InputError(f"expected a quantecon DiscreteDP, not a {type(ddp).__name__}")
    shape, indices, values = entries(ddp.Q, "Q")
    reward = np.asarray(ddp.R, np.float64)[indices[:-1]]
    # The row of Q for a pair whose reward is -inf is arbitrary.
    kept = reward != -np.inf
    pair, target = [axis[kept] for axis in indices[:-1]], indices[-1][kept]
    if ddp.s_indices is not None:
        pair = [ddp.s_indices[pair[0]], ddp.a_indices[pair[0]]]
    actions, (action,) = encode(as_column(pair[1], "a_indices"))
    source, target = pair[0].astype(np.int32), target.astype(np.int32)
    columns = {"reward": reward[kept]}
    return EdgeList(
        Indices(shape[-1]), source, target, actions, action, values[kept], columns=columns
    )
