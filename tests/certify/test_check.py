"""The checker confirms the oracle's answer and refutes all others, also inside a forged report."""

import math

import numpy as np
import pytest

import irlid
from bench.domains import slippery_grid
from bench.families import FAMILIES
from irlid import Domain, Expert, budget
from irlid.certify.spaces import few_faint_directions
from irlid.tuning import tuned
from tests.questions import random_case


@pytest.fixture(params=[{}, {"checker_iterates_from": 1}], ids=["narrow", "wide"])
def any_width(request):
    with tuned(**request.param):
        yield


@pytest.mark.parametrize("faint", [0, 5, 32, 33])
def test_iteration_finds_the_faint_directions_or_declines(faint):
    rng = np.random.default_rng(faint)
    left, right = (np.linalg.qr(rng.standard_normal((n, 200)))[0] for n in (1100, 200))
    sizes = np.append(np.geomspace(1e-16, 1e-3, faint), np.geomspace(0.06, 50, 200 - faint))
    residuals = left * sizes @ right.T
    basis = few_faint_directions(residuals)
    assert (basis is None) == (faint > 32)
    if basis is not None:
        found = np.linalg.svd(residuals @ basis, compute_uv=False)[::-1]
        np.testing.assert_allclose(found[:faint], sizes[:faint], 1e-6, 1e-13)
        assert (found[faint:] > 0.05).all()


@pytest.mark.parametrize("inexact", [False, True])
def test_only_the_true_ambiguity_passes(inexact, any_width):
    undecided = 0
    for seed in range(40 if inexact else 100):
        case = random_case(seed, inexact, horizons=(1, 2, 3, 5, 8, math.inf))
        expert, truth = Expert(case.domain, case.horizon, case.discount), case.ambiguity()
        for claim in {0, max(truth - 1, 0), truth, truth + 1}:
            try:
                assert irlid.check(expert, claim, **case.options) == (claim == truth), seed
            except irlid.UndecidedError:
                undecided += 1
    assert undecided <= 4 * inexact


def test_no_forged_yes_passes():
    forged = 0
    for seed in range(150):
        case = random_case(seed, inexact=seed % 3 == 0, horizons=(2, 4, 7, math.inf))
        report = irlid.audit(case.domain, case.horizon, case.discount, **case.options)
        if not report:
            report.identifiable, forged = True, forged + 1
            assert not report.verify(), seed
    assert forged > 50


@pytest.mark.parametrize("places", [6, 20])
def test_a_yes_that_rests_on_rounding_is_refuted(places, any_width):
    rng = np.random.default_rng(0)
    shock = rng.dirichlet([5] * 3, 3)
    P = np.stack([np.kron(Q, shock) for Q in rng.dirichlet([5] * 4, (3, 4))]).round(places)
    expert = Expert(Domain.from_transitions(P, initial=irlid.ALL, action_axis=0), 6, 0.9)
    assert [irlid.check(expert, claim) for claim in range(4)] == [False, False, True, False]
    assert irlid.check(expert, 0, precision=0)


def test_what_rounding_leaves_open_is_withheld():
    rng = np.random.default_rng(0)
    domain = Domain.from_successors(rng.integers(30, size=(30, 3)), initial=irlid.ALL)
    height, dynamics = rng.random(30), domain.dynamics
    climb = 0.9 * height[dynamics.target] - height[dynamics.pair_state] + 1e-6 * rng.random(90)
    with pytest.raises(irlid.UndecidedError, match="from 0 to 1"):
        irlid.check(Expert(domain, math.inf, 0.9), 0, reward=climb)
    assert not irlid.check(Expert(domain, math.inf, 0.9), 2, reward=climb)


def test_unseen_rewards_do_not_pass_for_directions_that_rounding_hides():
    """Beside the shock's two hidden dimensions, the rewards of an island are free."""
    rng = np.random.default_rng(0)
    shock = rng.dirichlet([5] * 3, 3)
    P = np.tile(np.eye(14), (3, 1, 1))
    P[:, :12, :12] = [np.kron(Q, shock).round(6) for Q in rng.dirichlet([5] * 4, (3, 4))]
    expert = Expert(Domain.from_transitions(P, initial=range(12), action_axis=0), 6, 0.9)
    assert [claim for claim in range(10) if irlid.check(expert, claim)] == [2 + 6]


@pytest.mark.parametrize("horizon", [6, math.inf])
def test_dense_rows_that_repeat(horizon):
    """Any bonus on the offers is invisible but for their mean, as is any shaping."""
    domain = FAMILIES["job_search"](1600).domain().replace(initial=irlid.ALL)
    truth = 80 if horizon == math.inf else 39
    claims = 0, truth - 1, truth, truth + 1
    assert [c for c in claims if irlid.check(Expert(domain, horizon, 0.9), c)] == [truth]


def test_several_experts_and_routes():
    first = Domain.from_successors([[0, 1], [0, 2], [1, 2]], initial=0)
    second = Domain.from_successors([[0, 1], [0, 0]], initial=0)
    ring = Domain.from_graph(np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0), initial=0)
    for experts in (
        [Expert(first, math.inf, 0.9), Expert(second, 3)],
        irlid.Routes(ring, [0, 1], [2, 4]),
    ):
        truth = irlid.audit_experts(experts).ambiguity
        assert irlid.check(experts, truth)
        assert not irlid.check(experts, truth + 1)


def test_five_thousand_pairs_are_checked_and_a_million_refused():
    domain = slippery_grid(36)
    assert domain.n_pairs > 5000
    assert irlid.check(Expert(domain, 20, 0.9), irlid.audit(domain, 20, 0.9).ambiguity)
    large = Domain.from_successors(np.arange(10**6).reshape(-1, 4) % 250_000, initial=0)
    with pytest.raises(irlid.UndecidedError, match="too many for the checker"):
        irlid.check(Expert(large, 50), 0)


def test_the_check_of_a_witness_stops_once_its_values_repeat():
    """A worker's offers are drawn afresh, so a bonus on them with a mean of 0 is invisible."""
    domain, stages = FAMILIES["job_search"](100).domain(), []
    report = irlid.audit(domain, 5000, 0.9)
    witness = report.witness
    with budget.progress(stages.append):
        assert report.verify(witness + 3)
    assert 0 < len(stages) < 10
    witness[0] += 1e-3
    assert not report.verify(witness)
