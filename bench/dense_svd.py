"""The two published checkers, written from their descriptions: one dense matrix and its SVD.

P has shape (actions, states, states).
"""

import numpy as np
from scipy.linalg import null_space


def finite_horizon_ambiguity(P, start, horizon, discount):
    """Shehab et al. 2024: the null space of the unrolled equations, projected on the reward."""
    n_actions, n, _ = P.shape
    m, future = n_actions * n, discount * P.reshape(-1, n)
    owner, layer, rows = np.tile(np.eye(n), (n_actions, 1)), np.arange(n) == start, []
    for time in range(horizon):
        block = np.zeros((m, m + (horizon + 1) * n))
        block[:, :m] = np.eye(m)
        block[:, m + time * n : m + (time + 2) * n] = np.hstack([-owner, future])
        rows.append(block[np.tile(layer, n_actions), :-n])
        layer = P[:, layer].any(axis=(0, 1))
    return int(np.linalg.matrix_rank(null_space(np.vstack(rows))[:m], tol=1e-9)) - 1


def experts_ambiguity(Ps, discounts):
    """Rolland et al. 2022: the rank of the block matrix that equates the experts' shapings."""
    n = Ps[0].shape[1]
    first, *others = (
        (np.eye(n) - g * P).reshape(-1, n) for P, g in zip(Ps, discounts, strict=True)
    )
    zero = np.zeros_like(first)
    matrix = np.block(
        [
            [first, *(-other if j == i else zero for j, other in enumerate(others))]
            for i in range(len(others))
        ]
    )
    return matrix.shape[1] - int(np.linalg.matrix_rank(matrix)) - 1
