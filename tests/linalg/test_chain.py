import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array, eye_array, random_array
from scipy.sparse.csgraph import minimum_spanning_tree

from bench.families import FAMILIES
from irlid import Domain, TimeLimitError
from irlid._kernels import ordering
from irlid._kernels.heaviest_forest import HeaviestForest
from irlid._kernels.krylov import IncompleteFactors
from irlid._kernels.supernodal import Factors
from irlid.budget import time_limit
from irlid.graph.components import strong_components
from irlid.linalg.chain import Chain, DivergentError
from irlid.linalg.csr import Csr
from irlid.linalg.factorisation import Factorisation, SlowConvergenceError, factorise
from irlid.model.dynamics import Graph
from irlid.tuning import tuned
from tests.maxent.domains import chain, grid, random_domain


def random_policy(dynamics, seed=0, sharpness=1):
    weights = np.exp(sharpness * np.random.default_rng(seed).standard_normal(dynamics.n_pairs))
    return weights / np.bincount(dynamics.pair_state, weights)[dynamics.pair_state]


def system(dynamics, policy, discount=1):
    choice = csr_array((policy, np.arange(dynamics.n_pairs), dynamics.pair_start))
    return csr_array(eye_array(dynamics.n_states) - discount * choice @ dynamics.matrix())


def assert_solves(solve, matrix, columns=37):
    for transposed in False, True:
        for shape in (matrix.shape[0],), (matrix.shape[0], columns):
            rhs = np.random.default_rng(1).standard_normal(shape)
            x = solve(rhs, transposed)
            left = rhs - (matrix.T if transposed else matrix) @ x
            assert x.shape == shape
            assert abs(left).mean() < 1e-14 * abs(matrix).max() * abs(x).max()


@pytest.fixture(params=[0, 1, 2], ids=["portable", "avx2", "avx512"])
def level(request):
    with tuned(simd_level=request.param):
        yield request.param


def test_factors_solve_random_patterns(level):
    rng = np.random.default_rng(level)
    for _ in range(60):
        n = int(rng.integers(1, 120))
        moves = random_array((n, n), density=min(1, rng.choice([0.5, 1.5, 3, 30]) / n), rng=rng)
        moves = moves.toarray()
        moves[:, rng.integers(n, size=rng.integers(3))] = 0.1  # hubs
        moves /= 1.001 * moves.sum(axis=1, keepdims=True) + 1e-9
        matrix = csr_array(np.eye(n) - moves)
        assert_solves(factorise(matrix).solve, matrix)
        normal = csr_array(matrix.T @ matrix)
        assert_solves(factorise(normal, symmetric=True).solve, normal)


@pytest.mark.parametrize("domain", [grid(130), random_domain(1200), random_domain(300, 2, 200)])
def test_factors_with_wide_supernodes(domain, level):
    matrix = system(domain.dynamics, random_policy(domain.dynamics), 0.9999)
    assert_solves(factorise(matrix).solve, matrix)
    normal = csr_array(matrix.T @ matrix)
    assert_solves(factorise(normal, symmetric=True).solve, normal)


def test_dissection_solves_meshes_with_hubs_and_several_components():
    rng = np.random.default_rng(0)
    for _ in range(12):
        parts = []
        for family in rng.choice(["grid3d", "tandem", "road", "queue", "forest", "garnet"], 3):
            dynamics = FAMILIES[family](int(rng.integers(300, 4000))).domain().dynamics
            parts.append(system(dynamics, random_policy(dynamics), 0.99))
        order = rng.permutation(sum(part.shape[0] for part in parts))
        matrix = block_diag(parts, format="csr")[order][:, order].sorted_indices()
        with tuned(dissect_from=0):
            assert_solves(factorise(matrix).solve, matrix, 3)


def kernel_factors(matrix):
    """The kernel's factors of an M-matrix, and each unknown's group."""
    pattern = Csr.from_scipy(csr_array(matrix))
    block = strong_components(Graph(*pattern[:2])).of.copy()
    links = ordering.links(*pattern[:2], block)
    position, group = ordering.minimum_degree(*links, block, np.inf)
    factors = Factors(pattern[:2], block, links, position, group, False)
    factors.factorise(pattern.value, 0)
    return factors, group


def test_the_columns_of_a_band_share_panels_although_no_two_have_one_pattern():
    matrix = 41 * np.eye(400) - (abs(np.subtract.outer(range(400), range(400))) <= 15)
    factors, group = kernel_factors(matrix)
    assert len(set(group)) < 200
    assert factors.solve(x := np.ones((400, 1)), False, 0) == 0
    assert abs(matrix @ x - 1).max() < 1e-12


def test_a_block_of_one_unknown_takes_only_a_division():
    matrix = 2 * np.eye(10) - np.eye(10, k=1)
    matrix[4, 2] = -0.5  # so three unknowns share a block
    assert kernel_factors(matrix)[0].solve(x := np.ones((10, 2)), False, 0) == 7
    assert abs(matrix @ x - 1).max() < 1e-14


def test_dissection_is_chosen_for_a_cube():
    dynamics = FAMILIES["grid3d"](50_000).domain().dynamics
    matrix = system(dynamics, random_policy(dynamics), 0.99)
    with tuned(dissect_from=np.inf):
        by_degree = Factorisation.of(matrix).price
    assert Factorisation.of(matrix).price < 0.75 * by_degree
    assert_solves(factorise(matrix).solve, matrix, 3)


def test_the_heaviest_forest_is_solved_exactly():
    rng = np.random.default_rng(0)
    for _ in range(100):
        n = int(rng.integers(1, 12))
        # Weights that differ by a fifth keep their order when they are rounded.
        moves = 0.8 ** rng.permutation(n * n).reshape(n, n) / 6 * (rng.random((n, n)) < 2 / n)
        np.fill_diagonal(moves, 0)
        tree = minimum_spanning_tree(-np.maximum(moves, moves.T) * 1e20).toarray() != 0
        columns = [np.r_[x, np.flatnonzero(row)].astype(np.int32) for x, row in enumerate(moves)]
        values = [(np.eye(n) - moves)[x, own] for x, own in enumerate(columns)]
        start = np.cumsum([0, *map(len, columns)])
        forest = HeaviestForest(start, np.concatenate(columns), np.concatenate(values))
        matrix, rhs = np.eye(n) - moves * (tree | tree.T), rng.standard_normal(n)
        assert abs(matrix @ forest.solve(rhs, False) - rhs).max() < 1e-14
        assert abs(matrix.T @ forest.solve(rhs, True) - rhs).max() < 1e-14


def test_a_factorisation_stops_at_the_time_limit():
    dynamics = random_domain(3000).dynamics
    matrix = system(dynamics, random_policy(dynamics), 0.9)
    factors = Factorisation.of(matrix)
    assert factors.price > 1000
    with pytest.raises(TimeLimitError), time_limit(1e-9):
        factors.factorise(matrix.data)


def test_separators_tell_grids_and_trees_from_random_graphs():
    def width(domain):
        return Factorisation.of(system(domain.dynamics, np.ones(domain.n_pairs), 0.1)).width

    assert (width(chain(2500)), width(chain(2500, resets=True)), width(grid(50))) == (1, 2, 50)
    assert width(random_domain(2500)) > 1000


def acyclic(n):
    later = np.arange(n)[:, None] + np.random.default_rng(0).integers(1, n // 4, (n, 4))
    return Domain.from_successors(np.where(later < n, later, -1), initial=0)


@pytest.mark.parametrize(
    ("domain", "discount", "sharpness", "method"),
    [
        (acyclic(20_000), 1, 1, "factors"),
        (chain(20_000), 0.9999, 1, "factors"),
        (chain(20_000, resets=True), 0.9999, 1, "factors"),
        (grid(9, slippery=True, terminal=[3]), 1, 1, "factors"),
        (random_domain(10_000, 4, 2), 0.9999, 1, "iteration"),
        (random_domain(10_000, 3), 0.9999, 40, "forest"),
    ],
)
def test_each_kind_of_chain_takes_its_method(domain, discount, sharpness, method):
    solver = Chain(domain.dynamics)
    for seed in 0, 1:
        policy = random_policy(domain.dynamics, seed, sharpness)
        solver.follow(policy, discount)
        assert_solves(solver.solve, system(domain.dynamics, policy, discount), columns=2)
        assert solver.method == method


def test_a_fractal_is_factorised_although_it_looks_wide():
    dynamics = FAMILIES["hanoi"](20_000).domain().dynamics
    with tuned(widest_factorised=50):
        solver, policy = Chain(dynamics), random_policy(dynamics)
        solver.follow(policy, 0.9999)
        assert_solves(solver.solve, system(dynamics, policy, 0.9999), columns=2)
    assert solver.method == "factors"


@pytest.mark.parametrize("transposed", [False, True])
def test_sweeps_follow_a_flow(transposed):
    dynamics = FAMILIES["mountain_car"](100_000).domain().dynamics
    policy, rhs = random_policy(dynamics), np.ones(dynamics.n_states)
    with tuned(fill_bytes=0):
        solver = Chain(dynamics)
        solver.follow(policy, 0.99)
        x, matrix = solver.solve(rhs, transposed), system(dynamics, policy, 0.99)
    assert abs(rhs - (matrix.T if transposed else matrix) @ x).max() < 1e-10
    assert (solver.method, solver.cost < 200) == ("iteration", True)


def test_incomplete_factors_match_their_definition_and_are_exact_on_a_path():
    rng = np.random.default_rng(0)
    for n in range(1, 40):
        moves = rng.random((n, n)) * (rng.random((n, n)) < 4 / n)
        if is_path := n % 2:
            moves = np.triu(np.tril(rng.random((n, n)), 1), -1)
        matrix = np.eye(n) - moves / (1.01 * moves.sum(axis=1, keepdims=True) + 1e-9)
        factors = IncompleteFactors(*Csr.from_scipy(csr_array(matrix))[:3])
        vector, step, image, scratch = rng.standard_normal((4, n))
        factors.apply(vector, step, image, scratch)
        factors.enter(expected := matrix @ step)
        assert abs(image - expected).max() < 1e-12
        assert not is_path or abs(image - vector).max() < 1e-12


@pytest.mark.parametrize(
    ("discount", "sharpness", "fill_bytes", "method"),
    [(0.9999, 1, 1 << 30, "factors"), (0.9, 1, 0, "iteration"), (0.99999, 3, 0, "forest")],
)
def test_a_scattered_network_is_renumbered(discount, sharpness, fill_bytes, method):
    dynamics = FAMILIES["road"](30_000).domain().dynamics
    policy = random_policy(dynamics, 0, sharpness)
    matrix = system(dynamics, policy, discount)
    with tuned(renumber_from_states=0, fill_bytes=fill_bytes, sweep_work_per_thread=1):
        numbering = Factorisation.of(matrix).numbering
        solver = Chain(dynamics)
        solver.follow(policy, discount)
        assert_solves(solver.solve, matrix, 3)
        rhs = np.random.default_rng(0).random((dynamics.n_states, 2))
        assert np.allclose(solver.solve(rhs), solver.solve(rhs.copy(), overwrite=True))
    rows = np.arange(dynamics.n_states).repeat(np.diff(numbering.start))
    assert (solver.method, abs(numbering.column - rows).max() < 500) == (method, True)


@pytest.mark.parametrize("domain", [grid(100), random_domain(10_000)])
def test_a_good_or_a_hopeless_numbering_stays(domain):
    matrix = system(domain.dynamics, random_policy(domain.dynamics), 0.9)
    with tuned(renumber_from_states=0):
        assert Factorisation.of(matrix).numbering.order is None


def test_one_action_a_state_needs_no_iteration():
    dynamics = random_domain(20_000).dynamics
    taken = np.arange(dynamics.n_pairs) % 4 == 1
    solver = Chain(dynamics, taken)
    solver.follow(1.0 * taken, 0.9999)
    assert_solves(solver.solve, system(dynamics, 1.0 * taken, 0.9999))
    assert solver.method == "factors"


def test_old_factors_serve_a_nearby_policy():
    dynamics = random_domain(2000).dynamics
    solver, policy = Chain(dynamics), random_policy(dynamics)
    solver.follow(policy, 0.99)
    solver.solve(np.ones((2000, 500)) + np.eye(2000, 500))
    assert solver.method == "factors"
    nearby = 0.999 * policy + 0.001 * random_policy(dynamics, 1)
    solver.follow(nearby, 0.99)
    rhs = np.arange(2000.0)
    left = rhs - system(dynamics, nearby, 0.99) @ solver.solve(rhs)
    assert (solver.method, abs(left).max() < 1e-8) == ("old factors", True)


@pytest.mark.parametrize("discount", [1, 1.01])
def test_sums_that_diverge_are_refused(discount):
    dynamics = grid(6).dynamics
    solver = Chain(dynamics)
    solver.follow(random_policy(dynamics), discount)
    with pytest.raises(DivergentError):
        solver.solve(np.ones(36))


def test_a_system_that_fits_neither_method_is_refused():
    dynamics = grid(4).dynamics
    with tuned(widest_factorised=0), pytest.raises(SlowConvergenceError):
        solver = Chain(dynamics)
        solver.follow(random_policy(dynamics), 1)
        solver.solve(np.ones(16))


def test_direct_solutions_keep_their_tiny_entries():
    dynamics = chain(200, terminal=[199]).dynamics
    solver = Chain(dynamics, direct=True)
    solver.follow(np.tile([0.1, 0.0], 199), 1)
    np.testing.assert_allclose(
        solver.solve(np.eye(200), overwrite=True)[:, 199], 0.1 ** np.arange(200)[::-1], 1e-13
    )
