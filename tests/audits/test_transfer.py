"""Counterfactuals and sums of coefficients, against the oracle."""

import json
import math
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import irlid
from irlid import Domain, Expert, Routes
from irlid.budget import progress
from irlid.tuning import tuned
from tests import oracle
from tests.models import to_domain
from tests.problem.networks import random_network
from tests.questions import AS_IF_LARGE, distance_to, random_case

CORRIDOR = Domain.from_successors([[0, 1], [0, 2], [1, 2]], initial=0)
FACTORS = [1, 1, 1, 0, 2, -1, Fraction(4, 5), Fraction(1001, 3)]


@pytest.fixture(params=["small", "large"])
def route(request):
    with tuned(**(AS_IF_LARGE if request.param == "large" else {})):
        yield


def random_target(rng, case):
    initial = sorted({0, rng.choice(case.initial)}) if rng.random() < 0.3 else case.initial
    horizon = rng.choice([case.horizon, case.horizon, 1, 3, math.inf])
    discount = case.discount if horizon == case.horizon else Fraction(rng.choice([0, 3, 3]), 4)
    domain = to_domain(case.model, initial, float if case.inexact else Fraction)
    hidden = oracle.invisible_space(case.model, initial, horizon, discount)
    return Expert(domain, horizon, discount), hidden


def free_coefficients(case):
    """The combinations of the features that are invisible, and zero on the known pairs."""
    invisible = oracle.invisible_space(case.model, case.initial, case.horizon, case.discount)
    features = np.array(case.reward, object)
    normals = np.array(oracle.null_space(invisible, case.n_pairs), object).reshape(-1, case.n_pairs)
    rows = [*(normals @ features).tolist(), *features[case.known].tolist()]
    return oracle.null_space(rows, features.shape[1])


def named(case):
    return {f"f{j}": column for j, column in enumerate(np.array(case.reward).T)}


@pytest.mark.parametrize("inexact", [False, True])
def test_a_scale_for_each_pair(route, inexact):
    verdicts = []
    for seed in range(250):
        rng, case = random.Random(seed), random_case(seed, inexact)
        target, hidden = random_target(rng, case)
        some = rng.sample(FACTORS, rng.randint(1, 2))
        scale = np.array([rng.choice(some) for _ in range(case.n_pairs)], object)
        space, expert = case.space(), Expert(case.domain, case.horizon, case.discount)
        expected = all(oracle.contains(hidden, list(scale * change)) for change in space)
        given = scale.astype(float) * (math.pi if seed % 5 == 0 and 1 in some else 1)
        found = irlid.audit_transfer(expert, target, scale=given, **case.options)
        assert bool(found) == expected, seed
        assert json.loads(json.dumps(found.to_dict()))["reason"].endswith(".")
        verdicts.append(expected)
        if expected:
            assert found.witness is None
            continue
        witness = found.witness[:, None] / abs(found.witness).max()
        scaled = witness * scale.astype(float)[:, None]
        assert distance_to(space, witness) < 1e-8, seed
        assert distance_to(hidden, scaled / abs(scaled).max()) > 1e-8, seed
    assert 25 < sum(verdicts) < 225


@pytest.mark.parametrize("inexact", [False, True])
def test_a_scale_that_spares_an_action_in_each_state(route, inexact):
    shortened = []
    for seed in range(200):
        rng, case, stages = random.Random(seed), random_case(seed, inexact), []
        expert, dynamics = Expert(case.domain, case.horizon, case.discount), case.domain.dynamics
        scale = np.array([rng.choice(FACTORS) for _ in range(case.n_pairs)], object)
        scale[dynamics.pair_start[:-1][~dynamics.terminal]] = 1
        hidden = oracle.invisible_space(case.model, case.initial, case.horizon, case.discount)
        expected = all(oracle.contains(hidden, list(scale * change)) for change in case.space())
        with progress(stages.append):
            found = irlid.audit_transfer(expert, expert, scale=scale.astype(float), **case.options)
        assert bool(found) == expected and found.reason, seed
        if not expected:
            assert distance_to(hidden, found.scaled_witness[:, None]) > 1e-8, seed
        shortened += [expected] * any("scaled rewards" in stage for stage in stages)
    assert min(shortened.count(True), shortened.count(False)) > 15


@pytest.mark.parametrize("inexact", [False, True])
@pytest.mark.parametrize(("reward", "fewest"), [("state-action", 30), ("state", 3)])
def test_another_discount_on_a_large_domain_needs_no_count(inexact, reward, fewest):
    verdicts, uncounted = [], 0
    for seed in range(150 if reward == "state-action" else 600):
        case = random_case(seed, inexact, [math.inf])._replace(reward=reward, known=[])
        domain, other = case.domain, Fraction(3, 4)
        hidden = oracle.invisible_space(case.model, case.initial, math.inf, other)
        experts = Expert(domain, math.inf, case.discount), Expert(domain, math.inf, other)
        with tuned(second_audit_edges=0):
            found = irlid.audit_transfer(*experts, reward=reward)
        assert bool(found) == all(oracle.contains(hidden, row) for row in case.space()), seed
        assert found or distance_to(hidden, found.witness[:, None]) > 1e-8, seed
        verdicts.append(bool(found))
        uncounted += "at least 1 changes" in found.reason
    assert uncounted > fewest and sum(verdicts) > 5


@pytest.mark.parametrize("inexact", [False, True])
def test_a_scale_for_each_feature_and_sums_of_coefficients(route, inexact):
    transfers, sums = [], []
    for seed in range(500):
        rng, case = random.Random(seed), random_case(seed, inexact)
        if isinstance(case.reward, str):
            continue
        options, free = case.options | {"reward": named(case)}, free_coefficients(case)
        target, hidden = random_target(rng, case)
        scale = {name: rng.choice(FACTORS) for name in options["reward"]}
        scaled = np.array(case.reward, object) * list(scale.values())
        expert = Expert(case.domain, case.horizon, case.discount)
        transfers.append(found := irlid.audit_transfer(expert, target, scale=scale, **options))
        assert bool(found) == all(oracle.contains(hidden, list(scaled @ c)) for c in free), seed
        if not found:
            assert distance_to(case.space(), found.witness[:, None]) < 1e-8, seed
            assert distance_to(hidden, found.scaled_witness[:, None]) > 1e-8, seed

        report = irlid.audit_experts(expert, **options)
        anything = [rng.choice([0, 1, -2]) for _ in scale]
        fixed = [w for w in oracle.null_space(free, len(scale)) if max(map(abs, w)) < 1000]
        for weights in (anything, *fixed):
            expected = not any(np.dot(weights, c) for c in np.array(free, object))
            assert report.identifies(dict(zip(scale, weights, strict=True))) == expected, seed
            sums.append((expected, np.count_nonzero(weights * ~report.identified_features) > 1))
    assert 15 < sum(map(bool, transfers)) < len(transfers) - 15
    assert min(sums.count((True, True)), sums.count((False, True))) > 15


def test_a_known_coefficient_is_a_feature_less():
    for seed in range(300):
        case = random_case(seed)
        if isinstance(case.reward, str) or len(case.reward[0]) < 2:
            continue
        rest = case._replace(reward=[row[1:] for row in case.reward], known=[])
        report = irlid.audit(
            case.domain, case.horizon, case.discount, reward=named(case), known={"f0": -1.5}
        )
        fixed = [not any(c[j] for c in free_coefficients(rest)) for j in range(len(rest.reward[0]))]
        assert report.ambiguity == rest.ambiguity(), seed
        assert report.identified_features.tolist() == [True, *fixed], seed
        assert report.identifies({"f0": 3, "f1": 1}) == fixed[0], seed


@pytest.mark.parametrize("spell", [lambda x: x, np.float32, lambda x: x.round(4)])
def test_one_length_in_two_units(spell):
    miles = np.random.default_rng(0).uniform(1, 9, 6)
    reward = pd.DataFrame({"miles": spell(miles), "km": spell(miles * 1.609344), "one": 1})
    report = irlid.audit(CORRIDOR, math.inf, 0.9, reward=reward)
    assert report.identifies({"miles": 1, "km": 1.609344})
    assert report.identifies(pd.Series({"miles": math.pi, "km": math.pi * 1.609344}))
    assert not report.identifies({"miles": 1, "km": 1.6})
    assert not report.identifies({"miles": 1, "km": 1.609344, "one": 1})
    assert not report.identifies({"km": 1})
    expert = Expert(CORRIDOR, math.inf, 0.9)
    assert irlid.audit_transfer(expert, expert, scale={"miles": 2, "km": 2}, reward=reward)
    found = irlid.audit_transfer(expert, expert, scale={"km": 2}, reward=reward)
    assert not found and np.ptp(found.witness) < 1e-3 < np.ptp(found.scaled_witness)


def test_a_subsidy_needs_the_level_and_a_known_reward_gives_it():
    expert, subsidy = Expert(CORRIDOR, 9), {(x, 1): 0.8 for x in range(3)}
    found = irlid.audit_transfer(expert, expert, scale=subsidy)
    assert not found and "only up to a constant" in found.reason and "true one" in found.reason
    assert irlid.audit_transfer(expert, expert, scale=subsidy, known={(1, 0): 2})
    assert irlid.audit_transfer(expert, expert, scale=0.8)


def test_a_new_action_is_named():
    wider = Domain.from_successors([[0, 1, 2], [0, 2, -1], [1, 2, -1]], initial=0)
    found = irlid.audit_transfer(Expert(CORRIDOR, 9), Expert(wider, 9))
    assert "action 2 in state 0" in found.reason
    assert found.witness.tolist() == [pair == (0, 2) for pair in found.pairs]


@pytest.mark.parametrize("turns", [False, True])
def test_routes_on_either_side_are_their_experts(turns):
    rng, verdicts = random.Random(3), []
    for _ in range(80):
        network = random_network(rng, 4 if turns else 7)
        routes = network.routes(turns=turns)
        if {pair for expert in routes for pair in expert.domain.pairs} != set(routes.domain.pairs):
            continue
        scale = [rng.choice([1, 1, 1, 0.5]) for _ in routes.domain.pairs]
        other = routes.at_discount(rng.choice([1, 0.5]))
        for sides in (routes, other), (routes[0], other), (routes, other[-1]):
            listed = [list(side) if isinstance(side, Routes) else side for side in sides]
            for factors in (None, scale):
                found = irlid.audit_transfer(*sides, scale=factors)
                assert bool(found) == bool(irlid.audit_transfer(*listed, scale=factors))
                assert found.reason.endswith(".")
                assert (found.witness is None) == bool(found)
                verdicts.append(bool(found))
    assert 10 < sum(verdicts) < len(verdicts) - 10


def test_a_number_may_be_a_feature_or_a_state():
    with pytest.raises(irlid.InputError, match="a feature or a state"):
        irlid.audit(CORRIDOR, 3, reward=np.eye(6)).identifies({0: 1, 1: -1})


@pytest.mark.parametrize(
    ("scale", "words"),
    [
        ({"a": 2, "c": 1}, "also 'c'"),
        ({"a": [1, 2]}, "one number for 'a'"),
        ({"a": math.nan}, "not a finite"),
        ("subsidy", "subsidy"),
        ([1, 2], "each of the 6 pairs"),
    ],
)
def test_a_bad_scale(scale, words):
    expert, reward = Expert(CORRIDOR, 3), {"a": range(6), "b": [1, 0] * 3}
    with pytest.raises(irlid.InputError, match=words):
        irlid.audit_transfer(expert, expert, scale=scale, reward=reward)
