import math
import random
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import irlid
from bench import graphs
from irlid._kernels.colouring import colour_states
from irlid._kernels.components import cycle_gcd
from irlid._kernels.renumber import along_chains
from irlid.graph.adjacency import as_graph
from irlid.graph.components import short_search, strong_components
from irlid.graph.period import period_by_colours

FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]
TRIANGLE = np.roll(np.eye(3), 1, axis=1)


def random_matrices(count):
    rng = random.Random(1)
    for _ in range(count):
        n, step = rng.randint(1, 14), rng.choice([1, 1, 2, 3, 4])
        matrix = np.zeros((n, n), bool)
        for _ in range(rng.randint(0, 3 * n * step)):
            x, y = rng.randrange(n), rng.randrange(n)
            matrix[x, y] = (y - x - 1) % step == 0 or rng.random() < 0.03
        if rng.random() < 0.7:
            np.fill_diagonal(matrix, False)
        yield matrix | matrix.T if rng.random() < 0.1 else matrix


def powers_of(matrix):
    powers = [matrix]
    while len(powers) < len(matrix):
        powers.append(powers[-1] @ matrix)
    return powers


def brute_period(matrix):
    return math.gcd(*(k for k, power in enumerate(powers_of(matrix), 1) if power.trace()))


def test_period_and_its_bounds_agree_with_matrix_powers():
    for matrix in random_matrices(400):
        expected = brute_period(matrix)
        assert irlid.period(matrix) == expected
        graph = as_graph(matrix)
        found, _, is_final = cycle_gcd(*graph, 5)
        assert found == expected if is_final else math.gcd(found, expected) == expected
        found, member, _ = cycle_gcd(*graph, 9, 0)
        components = strong_components(graph)
        assert not found or found % components.period[components.of[member]] == 0


def test_a_short_search_of_a_large_graph_allocates_no_array_of_its_size():
    graph = as_graph(graphs.adjacency(graphs.torus(400_000)))
    tracemalloc.start()
    try:
        assert cycle_gcd(*graph, 100) == (2, -1, False)
        assert tracemalloc.get_traced_memory()[1] < len(graph.start)
    finally:
        tracemalloc.stop()


def divides_all_cycles(start, target, guess):
    colours, clash = colour_states(start, target, guess)
    return None if colours is None else clash is None


def test_a_colouring_accepts_only_divisors_and_all_of_them_in_one_component():
    accepted = 0
    for matrix in random_matrices(600):
        expected, graph = brute_period(matrix), as_graph(matrix)
        is_connected = len(strong_components(graph).period) == 1
        for guess in (2, 3, 4, 300):
            fits = divides_all_cycles(*graph, guess)
            assert fits == (expected % guess == 0) or not (fits or is_connected)
            accepted += fits and expected > 0
    assert accepted > 60


@pytest.mark.parametrize("period", [2, 3, 254, 255, 256])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_colouring_passes_over_edges_into_dead_ends_and_earlier_parts(period, copies):
    rng, n = np.random.default_rng(period), 20 * period
    part = np.arange(1, n + 1)[:, None] % period + period * rng.integers(20, size=(n, 4))
    part[:, 0] = np.arange(1, n + 1) % n
    table = np.vstack([part + k * n for k in range(copies)] + [np.full(4, -1)])
    table[::7, 2] = copies * n
    table[n:-1, 3] = rng.integers(np.arange(n, copies * n) // n * n)
    assert divides_all_cycles(*as_graph(graphs.adjacency(table)), period)
    table[-2, 1] = len(table) - 2
    assert divides_all_cycles(*as_graph(graphs.adjacency(table)), period) is False
    assert irlid.period(graphs.adjacency(table)) == 1


def test_clashes_lower_any_multiple_to_the_period():
    lowered = 0
    for matrix in random_matrices(600):
        expected, graph = brute_period(matrix), as_graph(matrix)
        is_connected = len(strong_components(graph).period) == 1
        for multiple in (0, 2, 6, 301):
            found, _ = period_by_colours(graph, multiple * expected)
            assert found in (expected, None)
            assert found or not (is_connected and multiple * expected)
            lowered += bool(found)
    assert lowered > 400


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    ("family", "period"),
    [(graphs.one_way_torus, 1), (graphs.ring_of_groups, 1), (graphs.square_one_way_torus, 447)],
)
def test_colours_find_what_the_short_search_misses(family, period, shuffle):
    table = graphs.shuffled(family(400_000)) if shuffle else family(400_000)
    graph = as_graph(graphs.adjacency(table))
    guess, _, is_final = short_search(graph)
    assert not is_final
    assert period_by_colours(graph, guess)[0] == period


def test_a_narrow_graph_is_left_to_the_depth_first_search():
    chain = graphs.cycle_with_chord(100_000)
    assert period_by_colours(as_graph(graphs.adjacency(chain)), 0) == (1, None)
    assert period_by_colours(as_graph(graphs.adjacency(graphs.shuffled(chain))), 0) == (None, None)
    ring = (np.arange(100_000)[:, None] + [1, -1]) % 100_000
    assert divides_all_cycles(*as_graph(graphs.adjacency(ring)), 2)  # the scan in order finishes it
    ring = graphs.shuffled(ring)
    assert divides_all_cycles(*as_graph(graphs.adjacency(ring)), 2) is None
    assert irlid.period(graphs.adjacency(ring)) == 2


def test_one_edge_among_many_changes_the_period():
    rng = np.random.default_rng(0)
    for _ in range(200):
        width, period = rng.integers(12, 20), rng.integers(2, 5)
        group = rng.permutation(np.arange(period).repeat(width))
        matrix = group == (group[:, None] + 1) % period
        assert divides_all_cycles(*as_graph(matrix), period)
        x, y = rng.integers(len(group), size=2)
        matrix[x, y], slack = True, (group[x] + 1 - group[y]) % period
        assert divides_all_cycles(*as_graph(matrix), period) == (not slack)


def test_rings_in_order_with_chords():
    rng = np.random.default_rng(0)
    for n in rng.integers(3, 400, size=60):
        table = np.stack([np.arange(1, n + 1) % n, np.full(n, -1)], axis=1)
        source, target = rng.integers(n, size=2)
        table[source, 1] = target
        assert irlid.period(graphs.adjacency(table)) == math.gcd(n, source + 1 - target)


def test_components_agree_with_the_transitive_closure():
    for matrix in random_matrices(300):
        found = strong_components(as_graph(matrix))
        reaches = np.any([np.eye(len(matrix), dtype=bool), *powers_of(matrix)], axis=0)
        cyclic_class = found.cyclic_class_of()
        for x, component in enumerate(found.of):
            assert (component < 0) == (not matrix[x].any() and not matrix[:, x].any())
            if component < 0:
                continue
            inside = reaches[x] & reaches[:, x]
            period = brute_period(matrix[inside][:, inside])
            assert np.array_equal(found.of == component, inside)
            assert found.period[component] == period
            assert found.entered[component] == matrix[~inside][:, inside].any()
            assert (found.of[matrix[x]] <= component).all()
            if period:
                assert (cyclic_class[matrix[x] & inside] == (cyclic_class[x] + 1) % period).all()


@pytest.mark.parametrize("n", [1, 2, 30, 31, 32, 63, 500])
def test_renumbering_keeps_the_graph(n):
    matrix = np.random.default_rng(n).random((n, n)) < 1.5 / n
    start, target, number = along_chains(*as_graph(matrix))
    assert sorted(number) == list(range(n))
    renumbered = sparse.csr_array((np.ones(len(target)), target, start), shape=(n, n)).toarray()
    assert np.array_equal(renumbered[number][:, number], matrix)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_every_sparse_format_drops_stored_zeros(form, kind):
    matrix = kind(([1e-300, -1, 2, 0], ([0, 1, 2, 1], [1, 2, 0, 1]))).asformat(form)
    stored = matrix.nnz
    assert irlid.period(matrix) == 3
    assert as_graph(matrix).target.tolist() == [1, 2, 0]
    assert matrix.nnz == stored


def test_repeated_entries_add_up():
    assert irlid.period(sparse.csr_array(([1, -1, 1, 1], [0, 0, 1, 0], [0, 3, 4]))) == 2


def test_wide_strided_and_read_only_indices():
    matrix = sparse.csr_array(TRIANGLE)
    matrix.indices = np.repeat(matrix.indices.astype(np.int64), 2)[::2]
    matrix.indptr = matrix.indptr.astype(np.int64)
    matrix.indptr.flags.writeable = False
    assert irlid.period(matrix) == 3


def test_distances_and_labelled_frames():
    assert irlid.period([[0, 2.5, np.inf], [np.inf, 0, 1], [4, np.inf, 0]]) == 3
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(TRIANGLE, index=list("abc"), columns=list("abc"))
    assert irlid.period(frame[list("bca")]) == 3


def test_networkx_and_empty_graphs():
    assert irlid.period(nx.cycle_graph("abcde", nx.MultiDiGraph)) == 5
    assert irlid.period(nx.path_graph(4)) == 2
    assert irlid.period(nx.path_graph(4, nx.DiGraph)) == 0
    for empty in (nx.DiGraph(), np.zeros((0, 0)), sparse.csr_array((5, 5))):
        assert irlid.period(empty) == 0


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("indices", [1, 3, 0], r"indices\[1\] is 3"),
        ("indices", [1, 2, -1], r"indices\[2\] is -1"),
        ("indices", [2**32 + 1, 2, 0], r"indices\[0\] is 4294967297"),
        ("indices", [1.0, 2.0, 0.0], "integers"),
        ("indptr", [0, 2, 1, 3], "decreases after position 1"),
        ("indptr", [0, 1, 2, 9], "ends at 9"),
        ("indptr", [0, 1, 3], "4 integers"),
        ("indptr", [-1, 1, 2, 3], "starting at 0"),
        ("data", [1.0], "past its 1 stored"),
        ("data", [1, np.nan, 1], "NaN in row"),
    ],
)
def test_malformed_sparse_matrix(form, field, value, words):
    matrix = sparse.csr_array(TRIANGLE).asformat(form)
    setattr(matrix, field, np.array(value))
    with pytest.raises(irlid.InputError, match=words):
        irlid.period(matrix)


def test_malformed_coordinates():
    matrix = sparse.coo_array(TRIANGLE)
    matrix.row[2] = 7
    with pytest.raises(irlid.InputError, match=r"row\[2\] is 7"):
        irlid.period(matrix)


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (np.ones((2, 3)), "square"),
        (None, "two dimensions"),
        ([[1], [1, 0]], "differ in length"),
        ([["a"]], "real numbers"),
        ([[0, np.nan], [1, 0]], "NaN in row 0, column 1"),
    ],
)
def test_malformed_dense_matrix(matrix, words):
    with pytest.raises(irlid.InputError, match=words):
        irlid.period(matrix)
