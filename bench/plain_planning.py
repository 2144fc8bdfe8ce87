"""The peer of `soft_policy`, on which the plain fit stands too: soft backups in NumPy and SciPy."""

import numpy as np
from scipy.sparse import csr_array


def narrowed(matrix):
    """With 32-bit indices, which make each product a fifth faster."""
    indices = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return csr_array((matrix.data, *indices), matrix.shape)


def plan(future, reward, horizon):
    """The policy, as (horizon, actions, states). Actions come first, so NumPy reduces whole rows.

    `future` is the discount times P, with row a * states + x, and `reward` is (actions, states).
    """
    policy, value = np.empty((horizon, *reward.shape)), np.zeros(reward.shape[1])
    for q in policy[::-1]:
        np.add((future @ value).reshape(q.shape), reward, out=q)
        best = q.max(axis=0)
        q -= best
        total = np.exp(q, out=q).sum(axis=0)
        q /= total
        value = np.log(total, out=total)
        value += best
    return policy
