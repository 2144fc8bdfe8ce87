"""The likelihood of paths and its derivatives, against plain value iteration."""

import math
import random

import numpy as np
import pytest

from bench.families import FAMILIES
from irlid import Domain, Routes, budget
from irlid.inference.demonstrations import Demonstrations
from irlid.inference.routes.likelihood import RouteLikelihood
from irlid.inference.routes.links import Links
from irlid.inference.routes.paths import read_paths
from irlid.linalg.chain import DivergentError
from irlid.tuning import tuned
from tests.inference import plain_routes
from tests.problem.networks import Network, random_network


def likelihood_of(routes, paths, weight=None):
    rows = [(number, *pair) for number, (_, path) in enumerate(paths) for pair in path]
    columns = map(list, zip(*rows, strict=True))
    return RouteLikelihood(
        None, read_paths(routes, Demonstrations(routes.domain, *columns, weight=weight))
    )


def check_point(network, routes, turns, paths, reward, weight, rng):
    """Compare a point with plain values and their differences, and return it."""
    likelihood = likelihood_of(routes, paths, weight)
    point, columns = likelihood.at(reward), rng.standard_normal((len(reward), 2))

    def plain(change):
        return plain_routes.log_probabilities(network, routes, turns, paths, reward + change)

    def close(expected):
        return pytest.approx(expected, rel=1e-5, abs=1e-5)

    assert point.log_likelihood == pytest.approx(weight @ plain(0), rel=1e-9, abs=1e-9)
    scores = np.array([(plain(1e-4 * c) - plain(-1e-4 * c)) / 2e-4 for c in columns.T])
    assert point.gradient() @ columns == close(scores @ weight)
    slopes = [
        likelihood.at(reward - 1e-5 * c).gradient() - likelihood.at(reward + 1e-5 * c).gradient()
        for c in columns.T
    ]
    assert point.curvature("hessian").times(columns) == close(np.transpose(slopes) / 2e-5)
    assert point.curvature("opg").matrix(columns) == close(scores * weight @ scores.T)
    kinds = ["hessian", "opg", "information"]
    first = likelihood.paths.steps.first
    if (weight == weight[0]).all():
        whole = np.add.reduceat(scores, first, axis=1)
        assert point.curvature("episodes").matrix(columns) == close(whole @ whole.T * weight[0])
        kinds.append("episodes")
    for kind in kinds:
        curvature = point.curvature(kind)
        assert columns.T @ curvature.times(columns) == close(curvature.matrix(columns))
    return point


@pytest.fixture(params=["factors", "sweeps"])
def _method(request):
    """Runs a test with each way to sum the paths."""
    stages, price = [], math.inf if request.param == "factors" else 0
    with tuned(swept_routes_price=price), budget.progress(stages.append):
        yield
    assert ("summing the paths by sweeps" in stages) == (request.param == "sweeps")


both_ways = pytest.mark.usefixtures("_method")


@both_ways
@pytest.mark.parametrize("discount", [1, 0.7])
@pytest.mark.parametrize("turns", [False, True])
def test_values_and_derivatives(turns, discount):
    rng, numbers = random.Random(2), np.random.default_rng(2)
    for case in range(12 if discount == 1 else 4):
        network = random_network(rng, 6)
        routes = network.routes(discount=discount, turns=turns)
        paths = plain_routes.random_paths(network, turns, rng, 5)
        count = sum(len(path) for _, path in paths)
        weight = numbers.random(count) if case % 2 else np.full(count, 2.0)
        reward = numbers.uniform(-4, -2, routes.domain.n_pairs)
        with tuned(simd_level=case % 3):
            point = check_point(network, routes, turns, paths, reward, weight, numbers)
        assert [group.is_own for group in point.values.groups][:1] == [discount < 1]


def test_the_scoring_matrix_averages_the_scores_over_each_choice():
    rng, numbers = random.Random(3), np.random.default_rng(3)
    for turns in [False, True] * 3:
        network = random_network(rng, 6)
        routes = network.routes(turns=turns)
        paths = plain_routes.random_paths(network, turns, rng, 3)
        reward, change = numbers.uniform(-4, -2, (2, routes.domain.n_pairs))
        expected = 0
        for destination, path in paths:
            low, middle, high = (
                plain_routes.log_policy(network, routes, turns, destination, reward + step * change)
                for step in (-1e-5, 0, 1e-5)
            )
            for pair in (pair for state, _ in path for pair in middle if pair[0] == state):
                expected += np.exp(middle[pair]) * ((high[pair] - low[pair]) / 2e-5) ** 2
        curvature = likelihood_of(routes, paths).at(reward).curvature("information")
        assert curvature.matrix(change[:, None])[0, 0] == pytest.approx(expected, abs=1e-7)


def ladder(length):
    """Two parallel streets with rungs; nodes 2i and 2i + 1 face each other."""
    ends = [(x, x + 2) for x in range(2 * length - 2)] + [
        (x, x + 1) for x in range(0, 2 * length, 2)
    ]
    links = sorted((x, y, y) for end in ends for x, y in (end, end[::-1]))
    return Network(links, set(), [(x, y) for x in (0, 2 * length - 1) for y in range(2 * length)])


@both_ways
@pytest.mark.parametrize("turns", [False, True])
def test_long_trips_do_not_underflow(turns):
    network, numbers = ladder(14), np.random.default_rng(4)
    routes = network.routes(turns=turns)
    paths = []
    for end in (10, 22, 24, 26):
        states = [(0,), *((x, x + 2) for x in range(0, end, 2))] if turns else range(0, end, 2)
        paths.append((end, list(zip(states, range(2, end + 2, 2), strict=False))))
    tail, head = np.array(routes.network.pairs)[routes.links].T
    # A link along a street costs 100, so the far values are about -1,300. Rungs are cheap.
    reward = np.where(abs(head - tail) == 2, -100, -1.5) + numbers.uniform(-0.3, 0, len(tail))
    weight = np.ones(sum(len(path) for _, path in paths))
    groups = check_point(network, routes, turns, paths, reward, weight, numbers).values.groups
    assert [len(group.destinations) for group in groups] == [1, 3]
    assert not any(group.is_own for group in groups)
    with budget.progress((stages := []).append):
        likelihood_of(routes, paths).at(reward)
    assert "finding the cheapest paths" in stages


@both_ways
def test_each_destination_may_be_finite_where_the_sum_over_all_paths_is_not():
    network = Network(
        [(x, y, y) for x in range(3) for y in range(3) if x != y], set(), [(0, 1), (0, 2)]
    )
    routes, numbers = network.routes(), np.random.default_rng(5)
    paths = [(1, [(0, 2), (2, 0), (0, 1)]), (2, [(0, 2)])]
    point = check_point(network, routes, False, paths, np.full(6, -0.4), np.ones(4), numbers)
    assert [group.is_own for group in point.values.groups] == [True, True]
    assert likelihood_of(routes, paths).at(np.full(6, 0.1)) is None


@pytest.mark.parametrize("radius", [0.3, 0.999, 1.001, 1.5, 50])
def test_sweeps_give_the_inverse_or_see_that_there_is_none(radius):
    dynamics, rng = FAMILIES["powerlaw"](400).domain().dynamics, np.random.default_rng(0)
    weights, matrix = rng.random(dynamics.n_pairs) ** 8, np.zeros((dynamics.n_states,) * 2)
    np.add.at(matrix, (dynamics.pair_state, dynamics.target), weights)
    scale = radius / abs(np.linalg.eigvals(matrix)).max()
    with tuned(swept_routes_price=0):
        links = Links(dynamics, np.ones(dynamics.n_pairs, bool), 1)

    def solved(transposed):
        links.follow(weights * scale, 1.0)
        links.solve(columns := np.eye(len(matrix), 31), transposed)
        return columns

    if radius > 1:
        with pytest.raises(DivergentError):
            solved(False)
        return
    inverse = np.linalg.inv(np.eye(len(matrix)) - scale * matrix)
    np.testing.assert_allclose(solved(False), inverse[:, :31], rtol=1e-8)
    np.testing.assert_allclose(solved(True), inverse.T[:, :31], rtol=1e-8)


@pytest.mark.parametrize("length", [500, 3000])
def test_long_trips_with_much_entropy_share_their_factors(length):
    """Three lanes lead each way, so each step adds over log 3 to the best path's reward."""
    links = [
        (x, y, 3 * y + lane) for x in range(length) for y in (x - 1, x + 1) for lane in range(3)
    ]
    state, target, action = np.array([link for link in links if 0 <= link[1] < length]).T
    routes = Routes(Domain.from_edges(state, action, target, initial=0), [0], [length - 1])
    paths = [(length - 1, [(x, 3 * x + 3) for x in range(length - 1)])]
    with budget.progress((stages := []).append):
        point = likelihood_of(routes, paths).at(np.full(len(state), -2.5))
    assert "adding the entropy to the cheapest paths" in stages
    assert not any(group.is_own for group in point.values.groups)
    # z(x) / z(x + 1) = w / (1 - w z(x - 1) / z(x)), for the weight w of three lanes.
    weight, ratio, value = 3 * math.exp(-2.5), 0.0, 0.0
    for _ in range(length - 1):
        ratio = weight / (1 - weight * ratio)
        value += math.log(ratio)
    assert point.log_likelihood == pytest.approx(-2.5 * (length - 1) - value, rel=1e-12)
