"""The peers of `fit`: maximum likelihood in plain NumPy and SciPy, with standard errors.

Both use Fisher scoring with exact derivatives, and then the exact Hessian. That beats BFGS on the
adjoint gradient, which takes three to five times as many evaluations.
"""

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from bench.plain_planning import narrowed, plan


def _climb(evaluate, size):
    """`evaluate(θ)` gives the log-likelihood, and a function for the gradient and a curvature."""
    theta, exact = np.zeros(size), False
    value, derivatives = evaluate(theta)
    while True:
        gradient, curvature = derivatives(exact)
        step = np.linalg.solve(curvature, gradient)
        if exact and gradient @ step < 1e-7:
            return theta + step, np.sqrt(np.linalg.inv(curvature).diagonal()), value
        exact = gradient @ step < 0.02
        while not (trial := evaluate(theta + step))[0] >= value - 1e-9 * abs(value):
            step /= 2
        theta, (value, derivatives) = theta + step, trial


def stationary_fit(P, features, discount, state, action):
    """Rust's nested fixed point, whose values come from Newton's method at a first-order guess.

    P is (actions, states, states), and `features` is (actions, states, K).
    """
    n_actions, n, size = features.shape
    counts = np.bincount(action * n + state, minlength=n_actions * n).reshape(n_actions, n)
    visits, future, identity = counts.sum(axis=0), discount * P, np.eye(n)
    last = {"theta": np.zeros(size), "value": np.zeros(n), "slope": np.zeros((n, size))}

    def evaluate(theta):
        reward, value = features @ theta, last["value"] + last["slope"] @ (theta - last["theta"])
        while True:
            q = reward + future @ (value - value[0])
            best = q.max(axis=0)
            backup = best + np.log(np.exp(q - best).sum(axis=0))
            policy, gain = np.exp(q - backup), backup - (value - value[0])
            system = identity - np.einsum("ax,axy->xy", policy, future)
            factors = lu_factor(system, overwrite_a=True, check_finite=False)
            if np.ptp(gain) < 1e-10:
                break
            value = value + lu_solve(factors, gain - gain[0], check_finite=False)

        def derivatives(exact):
            slope = lu_solve(factors, np.einsum("ax,axk->xk", policy, features), check_finite=False)
            last.update(theta=theta, value=value, slope=slope - slope[0])
            J = (features + future @ slope - slope).reshape(-1, size)
            weight = visits
            if exact:
                flow = (visits * policy - counts).ravel() @ future.reshape(-1, n)
                weight = visits + lu_solve(factors, flow, trans=1, check_finite=False)
            return counts.ravel() @ J, J.T @ ((weight * policy).reshape(-1, 1) * J)

        return (counts * (q - backup)).sum(), derivatives

    return _climb(evaluate, size)


def finite_fit(P, features, horizon, time, state, action):
    """P is sparse, with row a * states + x, and `features` is (actions, states, K). No discount."""
    n_actions, n, size = features.shape
    P = narrowed(P)
    back, flat = P.T.tocsr(), features.reshape(-1, size)
    counts = np.bincount((time * n_actions + action) * n + state, minlength=horizon * n_actions * n)
    counts = counts.reshape(horizon, n_actions, n).astype(float)
    visits, chosen = counts.sum(axis=1), np.flatnonzero(counts)
    seen = [np.flatnonzero(row) for row in visits]

    def evaluate(theta):
        policy = plan(P, features @ theta, horizon)

        def derivatives(exact):
            weights = visits
            if exact:
                weights = visits.copy()
                for t in range(horizon - 1):
                    weights[t + 1] += back @ (weights[t] * policy[t] - counts[t]).ravel()
            gradient, curvature, slope = np.zeros(size), np.zeros((size, size)), np.zeros((n, size))
            for t in range(horizon - 1, -1, -1):
                dq = P @ slope
                dq += flat
                dq = dq.reshape(features.shape)
                slope = np.einsum("ax,axk->xk", policy[t], dq)
                rows = slice(None) if exact else seen[t]
                J = (dq[:, rows] - slope[rows]).reshape(-1, size)
                gradient += counts[t][:, rows].ravel() @ J
                curvature += J.T @ ((weights[t, rows] * policy[t][:, rows]).reshape(-1, 1) * J)
            return gradient, curvature

        with np.errstate(divide="ignore"):
            return counts.take(chosen) @ np.log(policy.take(chosen)), derivatives

    return _climb(evaluate, size)
