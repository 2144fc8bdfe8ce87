import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array, diags_array, random_array

from bench.families import FAMILIES
from irlid.linalg.factorisation import SlowConvergenceError
from irlid.linalg.least_squares import LeastSquares
from irlid.linalg.normal_equations import NormalEquations
from irlid.tuning import tuned


@pytest.fixture(params=[True, False], ids=["factors", "iteration"])
def factorises(request):
    with tuned(widest_factorised=8000 if request.param else -1):
        yield request.param


def random_matrices(rng):
    for _ in range(15):
        shape = rng.integers(5, 40, 2)
        yield random_array(shape, density=0.25, rng=rng, format="csr")


def unexplained(matrix, rhs):
    return rhs - matrix @ np.linalg.lstsq(matrix, rhs)[0]


def test_the_cost_is_least_whatever_the_rank(factorises):
    rng = np.random.default_rng(0)
    for matrix in random_matrices(rng):
        height = matrix.shape[0]
        group = rng.integers(-1, rng.integers(height), height)
        solver, rhs = LeastSquares(matrix, group=group), rng.standard_normal(height)
        effects = 1.0 * (group[:, None] == np.arange(height))
        left = unexplained(effects, rhs - matrix @ solver.solve(rhs))
        least = unexplained(np.hstack([matrix.toarray(), effects]), rhs)
        np.testing.assert_allclose(left, least, 0, 1e-6)
        assert solver.is_factorised == factorises


def test_shifted_normal_equations(factorises):
    rng = np.random.default_rng(1)
    for matrix in random_matrices(rng):
        rhs = rng.standard_normal((matrix.shape[1], rng.integers(1, 10)))
        rhs *= 10.0 ** rng.integers(-100, 100, rhs.shape[1]) * (rng.random(rhs.shape[1]) < 0.8)
        with tuned(steps_before_normal_matrix=0):
            x = (solver := NormalEquations(matrix, 1e-4)).solve(rhs, 1e-10)
        assert (abs(matrix.T @ (matrix @ x) + 1e-4 * x - rhs) <= 1e-8 * abs(rhs).max(axis=0)).all()
        assert solver.is_factorised == factorises


def test_the_normal_matrix_is_formed_only_if_iteration_is_slow():
    rng = np.random.default_rng(4)
    random = random_array((3000, 1000), density=0.006, rng=rng, format="csr")
    path = diags_array([np.ones(999), -np.ones(999)], offsets=[0, 1], shape=(999, 1000)).tocsr()
    for matrix in random, path:
        solver, rhs = NormalEquations(matrix, 1e-6), rng.standard_normal(1000)
        x = solver.solve(rhs, 1e-9)
        np.testing.assert_allclose(matrix.T @ (matrix @ x) + 1e-6 * x, rhs, 0, 1e-7)
        assert solver.is_formed == (matrix is path)


def test_many_columns_are_solved_with_a_shift_that_rounding_rivals():
    rng = np.random.default_rng(2)
    path = diags_array([np.ones(399), -np.ones(399)], offsets=[0, 1], shape=(399, 400)).tocsr()
    for shift in 1e-4, 1e-14:
        solver, rhs = NormalEquations(path, shift), rng.standard_normal((400, 9))
        rhs -= rhs.mean(axis=0)
        x = solver.solve(rhs, 1e-12)
        np.testing.assert_allclose(path.T @ (path @ x) + shift * x, rhs, 0, 1e-9)


def test_long_rows_are_factorised_densely():
    rng = np.random.default_rng(3)
    dense = rng.standard_normal((2500, 400)) * np.geomspace(1, 1e-4, 400) @ rng.random((400, 400))
    solver, rhs = LeastSquares(csr_array(dense), block=np.arange(400) // 2), dense.sum(axis=1)
    np.testing.assert_allclose(dense @ solver.solve(rhs), rhs, 0, 1e-7)
    assert solver.is_factorised


def test_a_slow_iteration_that_cannot_end_in_factors_is_refused():
    path = diags_array([np.ones(500), -np.ones(499)], offsets=[0, 1], format="csr")
    with tuned(widest_factorised=0), pytest.raises(SlowConvergenceError, match="ill-conditioned"):
        LeastSquares(path, hurry=100).solve(np.ones(500))


def test_resets_do_not_hide_that_a_lattice_can_be_factorised():
    """A reset is a short cut, so a search from one state meets most others at once."""
    dynamics = FAMILIES["machines"](60_000).domain().dynamics
    rows = dynamics.matrix()[dynamics.pair_start[:-1][:, None].repeat(3, 1).ravel()]
    rows = rows - dynamics.matrix()[np.flatnonzero(np.arange(dynamics.n_pairs) % 4)]
    rhs = rows @ np.random.default_rng(0).normal(size=dynamics.n_states)
    with tuned(widest_factorised=1200):
        solver = LeastSquares(rows, hurry=1000)
        assert solver._normal[0].is_hopeless
        assert abs(rows @ solver.solve(rhs) - rhs).max() < 1e-9
    assert solver.is_factorised


def test_directions_far_below_the_ridge_are_resolved():
    rng, n = np.random.default_rng(0), 300
    blocks = [[[1, 1], [1, 1 + gap]] for gap in np.geomspace(2e-8, 1e-5, n)]
    matrix, x = csr_array(block_diag(blocks)), rng.standard_normal(2 * n)
    assert abs(LeastSquares(matrix).solve(matrix @ x) - x).max() < 1e-5
