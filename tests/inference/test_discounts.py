"""`discounts`, against the exact polynomial whose roots they are."""

import json
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import irlid
from bench.families import FAMILIES
from irlid import budget
from irlid.inference.discounts.exact import discounts
from irlid.tuning import tuned
from tests import oracle
from tests.models import random_model, reference, to_domain


def system(model, initial, horizon, discount, space):
    """The matrix of log π = Φθ + γ P W' - W, and the (time, pair) of each row."""
    index = {pair: i for i, pair in enumerate(oracle.pairs_of(model))}
    step = int(horizon != math.inf)
    layers = oracle.layers_of(model, initial, horizon if step else len(model))
    layers = layers if step else [set().union(*layers)]
    points = [(t, x) for t, layer in enumerate(layers) for x in sorted(layer) if model[x]]
    rows, places = [], []
    for t, x in points:
        for a, action in enumerate(model[x]):
            values = [
                (s == t + step) * discount * action.get(y, 0) - ((s, y) == (t, x))
                for s, y in points
            ]
            rows.append([vector[index[x, a]] for vector in space] + values)
            places.append((t, index[x, a]))
    return rows, places


def distance(question, logs, discount):
    """How far the logarithms are from those that fit, by a rational basis of the conditions."""
    model, initial, horizon, space, offset = question
    rows, places = system(model, initial, horizon, Fraction(discount), space)
    conditions = oracle.null_space(
        [list(map(Fraction, c)) for c in zip(*rows, strict=True)], len(rows)
    )
    if not conditions:
        return 0.0
    basis = fmpq_mat(conditions)
    wanted = [np.atleast_2d(logs)[place] - offset[place[1]] for place in places]
    unmet = basis * fmpq_mat([[fmpq(*float(b).as_integer_ratio())] for b in wanted])
    return math.sqrt((unmet.transpose() * (basis * basis.transpose()).solve(unmet))[0, 0])


def random_case(rng):
    model, initial = random_model(rng, 5, stochastic=rng.random() < 0.6)
    domain, m = to_domain(model, initial), len(oracle.pairs_of(model))
    features = [[rng.randint(-2, 2) for _ in range(2)] for _ in range(m)]
    reward = rng.choice(["state-action", "state", features])
    whole = np.array(oracle.reward_space(model, reward), float)
    true = np.array([rng.uniform(-1, 1) for _ in whole]) @ whole
    fixed = rng.sample(range(m), rng.choice([0, 1, min(m, len(model) + 1), m]))
    known = np.where(np.isin(np.arange(m), fixed), true, np.nan)
    horizon = rng.choice([2, 3, 6, math.inf, math.inf])
    question = model, initial, horizon, oracle.reward_space(model, reward, fixed), true
    return domain, question, {"reward": reward, "known": known}


@pytest.fixture(params=["whole", "narrowed"])
def _narrowing(request):
    with tuned(narrow_from_entries=math.inf if request.param == "whole" else 0):
        yield


both_ways = pytest.mark.usefixtures("_narrowing")


@both_ways
def test_random_policies_get_their_own_discount_and_no_false_one():
    rng, answers = random.Random(0), []
    for _ in range(120):
        domain, question, options = random_case(rng)
        horizon, true = question[2], question[4]
        discount = rng.choice([0.3, 0.9, 0.999, 1.0 if horizon < math.inf else 0.5])
        logs = irlid.soft_policy(domain, true, horizon, discount, log=True)
        found = discounts(domain, np.exp(logs), horizon, **options)
        assert (found is irlid.ALL) == (distance(question, logs, Fraction(5, 7)) < 1e-10)
        if found is not irlid.ALL:
            assert min(abs(root - discount) for root in found) < 1e-6
            assert all(distance(question, logs, root) < 1e-7 for root in found)
        answers.append(-1 if found is irlid.ALL else len(found))
    assert {-1, 1} <= set(answers)


def anchored(Q1, QK, p1):
    """Two actions; the second has reward 0, and the first the same reward in states 0 and 1."""
    domain = irlid.Domain.from_transitions(np.array([Q1, QK]), initial=irlid.ALL, action_axis=0)
    features = np.zeros((len(p1), 2, len(p1) - 1))
    features[np.arange(len(p1)), 0, np.arange(len(p1)).clip(1) - 1] = 1
    policy = np.column_stack([p1, 1 - np.array(p1)]).ravel()
    return domain, policy, features.reshape(len(policy), -1)


@both_ways
def test_every_root_of_an_exclusion_restriction_is_found():
    rng, counts = np.random.default_rng(0), []
    grid = np.linspace(0, 1 - 1e-9, 4001)
    for _ in range(60):
        Q1, QK = rng.dirichlet(np.full(5, 0.15), (2, 5)).clip(1e-3)
        Q1, QK = (Q / Q.sum(axis=1, keepdims=True) for Q in (Q1, QK))
        p1 = rng.uniform(0.1, 0.9, 5)
        p1[1] = p1[0] + rng.normal(0, 0.003)
        inverses = np.linalg.inv(np.eye(5) - grid[:, None, None] * (QK - QK[0]))
        moment = grid * (inverses @ -np.log(1 - p1) @ ((Q1 - QK)[0] - (Q1 - QK)[1]))
        moment -= np.diff(np.log(p1 / (1 - p1))[1::-1])
        expected = grid[np.flatnonzero(np.diff(np.sign(moment)))]
        domain, policy, features = anchored(Q1, QK, p1)
        found = discounts(domain, policy, reward=features, precision=0)
        assert found == pytest.approx(expected.tolist(), abs=3e-4)
        counts.append(len(found))
    assert {0, 1, 2} <= set(counts)


@pytest.mark.parametrize("name", ["figure1", "figure2", "figure3", "figure4"])
def test_abbring_and_daljords_examples(name):
    case = json.loads(reference("data/abbring_daljord_examples.json").read_text())[name]
    Q1 = [case["Q1_x1"], case["Q1_x2"], [0, 0, 1]]
    domain, policy, features = anchored(Q1, case["QK"], case["p1"])
    assert discounts(domain, policy, reward=features) == pytest.approx(case["computed"], abs=1e-6)


def line(n=6):
    """A walk that slips back, with two features."""
    edges = [
        (x, a, min(max(x + move, 0), n - 1), chance)
        for x in range(n)
        for a, step in enumerate([-1, 1])
        for move, chance in [(step, 0.8), (-step, 0.2)]
    ]
    features = np.array([[x / n, a] for x in range(n) for a in range(2)])
    return irlid.Domain.from_edges(*zip(*edges, strict=True), initial=0), features


@pytest.mark.parametrize("horizon", [math.inf, 8, 300])
@pytest.mark.parametrize(
    ("rounded", "accuracy"),
    [(np.float64, 1e-9), (np.float32, 1e-5), (lambda policy: policy.round(5), 1e-3)],
)
@both_ways
def test_a_rounded_policy_fits_to_within_its_rounding(horizon, rounded, accuracy):
    domain, features = line()
    policy = rounded(irlid.soft_policy(domain, features @ [2, -0.5], horizon, 0.9, 0.7))
    found = discounts(domain, policy, horizon, reward=features, temperature=0.7)
    assert found == pytest.approx([0.9], abs=accuracy)
    if horizon == math.inf:
        assert discounts(domain, policy) is irlid.ALL


@both_ways
def test_hidden_errors_withhold_the_answer_until_the_precision_is_stated():
    domain, features = line()
    logs = irlid.soft_policy(domain, features @ [2, -0.5], math.inf, 0.9, log=True)
    noise = np.random.default_rng(0).uniform(-1, 1, len(logs))
    with pytest.raises(irlid.UndecidedError, match=r"discount 0\.(9|89).*precision="):
        discounts(domain, logs + 1e-6 * noise, reward=features, log=True)
    options = {"reward": features, "log": True}
    assert discounts(domain, logs + 1e-6 * noise, precision=0, **options) == []
    found = discounts(domain, logs + 1e-6 * noise, precision=2e-6, **options)
    assert found == pytest.approx([0.9], abs=1e-4)
    with pytest.raises(irlid.UndecidedError, match="a range of discounts"):
        discounts(domain, logs, precision=0.005, **options)


@both_ways
def test_the_ends_of_the_range():
    domain, features = line()
    reward = features @ [2, -0.5]
    myopic = irlid.soft_policy(domain, reward, 1)[0]
    assert discounts(domain, myopic, known=reward) == [0]
    assert discounts(domain, irlid.soft_policy(domain, reward, 9), 9, reward=features) == [1]
    patient = irlid.soft_policy(domain, reward, math.inf, 0.999999)
    assert discounts(domain, patient, reward=features) == [0.999999]
    # The limit at 1 is no policy of an endless expert, but is one where episodes end.
    assert discounts(domain, irlid.soft_policy(domain, reward, 3000)[0], reward=features) == []
    ending = domain.replace(terminal=5)
    policy = irlid.soft_policy(ending, reward[:10] - 3, math.inf)
    assert discounts(ending, policy, known=reward[:10] - 3) == [1]


@both_ways
def test_an_early_decision_can_rule_out_what_the_last_ones_allow():
    domain, features = line()
    policy = irlid.soft_policy(domain, features @ [2, -0.5], 200, 0.9)
    policy[0, :2] = 0.5
    assert discounts(domain, policy, 200, reward=features) == []


@pytest.mark.parametrize("horizon", [9, math.inf])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
@both_ways
def test_the_unit_of_a_feature_does_not_matter(horizon, unit):
    line = irlid.Domain.from_successors([[0, 1], [0, 2], [1, 2]], initial=0)
    prize = np.array([0, 0, 0, 0, 1, 1.0])
    policy = irlid.soft_policy(line, prize, horizon, 0.8)
    assert irlid.discounts(line, policy, horizon, reward=unit * prize) == pytest.approx([0.8])


@pytest.mark.parametrize("horizon", [math.inf, 8])
@pytest.mark.parametrize("rounded", ["probabilities", "features"])
@pytest.mark.parametrize("n", [6, 800])
def test_a_rounded_model_does_not_rule_out_the_true_discount(n, rounded, horizon):
    rng = np.random.default_rng(0)
    chance, features = rng.uniform(0.6, 0.9, 2 * n), rng.normal(size=(2 * n, 2))

    def walk(chance):
        state, step = np.arange(n).repeat(4), np.tile([-1, 1, 1, -1], n)
        chances = np.column_stack([chance, 1 - chance]).ravel()
        edges = state, np.tile([0, 0, 1, 1], n), (state + step) % n, chances
        return irlid.Domain.from_edges(*edges, initial=irlid.ALL)

    policy = irlid.soft_policy(walk(chance), features @ [2, -1], horizon, 0.9)
    domain = walk(chance.round(3) if rounded == "probabilities" else chance)
    features = features.round(3) if rounded == "features" else features
    with pytest.raises(irlid.UndecidedError, match=r"discount 0\.(9|89).*precision="):
        discounts(domain, policy, horizon, reward=features)
    found = discounts(domain, policy, horizon, reward=features, precision=0.002)
    assert found == pytest.approx([0.9], abs=2e-3)
    assert discounts(domain, policy, horizon, reward=features[::-1]) == []


def with_stages(*arguments, **options):
    """The answer, whether a series was formed, and whether the whole system was solved."""
    stages = []
    with budget.progress(stages.append):
        found = discounts(*arguments, log=True, **options)
    return found, *(any(s.startswith(word) for s in stages) for word in ("expand", "solving all"))


def dense_errors(domain, logs, features, grid):
    """For each discount, the length of what least squares leaves of a stationary policy."""
    dynamics = domain.dynamics
    seen = (dynamics.distance >= 0)[dynamics.pair_state]
    own = np.eye(domain.n_states)[dynamics.pair_state][:, ~dynamics.terminal]
    future = domain.transitions().toarray()[:, ~dynamics.terminal]
    matrices = (np.hstack([features, discount * future - own])[seen] for discount in grid)
    fitted = [matrix @ np.linalg.lstsq(matrix, logs[seen])[0] for matrix in matrices]
    return np.linalg.norm(fitted - logs[seen], axis=1)


@pytest.mark.parametrize("family", ["bus", "powerlaw", "garnet", "tree"])
@pytest.mark.parametrize("nearby", [100, 4])
def test_a_small_system_finds_what_the_whole_allows(family, nearby):
    """Four nearby equations exclude nothing, so the series has to."""
    model, rng = FAMILIES[family](300), np.random.default_rng(0)
    domain, grid = model.domain(), np.linspace(0, 1, 11)[:-1]
    features = rng.normal(size=(domain.n_pairs, 3))
    for discount in (0.1, 0.9):
        logs = irlid.soft_policy(domain, features @ [1, -1, 0.5], math.inf, discount, log=True)
        for columns in (features, features[:, :2]):
            with tuned(narrow_from_entries=0, nearby_equations=nearby):
                found, has_series, is_whole = with_stages(domain, logs, reward=columns)
            expected = grid[dense_errors(domain, logs, columns, grid) < 1e-9]
            assert found == pytest.approx(expected.tolist(), abs=1e-9)
            assert len(found) == (columns is features) and not is_whole
            assert has_series or nearby > 4


@pytest.mark.parametrize("family", ["garnet", "bus", "lifecycle", "entry_exit"])
@pytest.mark.parametrize("horizon", [math.inf, 12])
def test_a_small_system_serves_a_rounded_policy_and_sees_one_wrong_state(family, horizon):
    domain, rng = (
        FAMILIES[family](2000).domain().replace(initial=irlid.ALL),
        np.random.default_rng(0),
    )
    features = rng.normal(size=(domain.n_pairs, 3))
    logs = irlid.soft_policy(domain, features @ [1, -1, 0.5], horizon, 0.8, log=True)
    with tuned(narrow_from_entries=0):
        found, _, is_whole = with_stages(domain, np.float32(logs), horizon, reward=features)
    assert found == pytest.approx([0.8], abs=1e-6)
    assert not is_whole
    own = np.flatnonzero(domain.dynamics.pair_state == domain.dynamics.pair_state[-1])
    np.atleast_2d(logs)[0, own] = -np.log(len(own))
    assert discounts(domain, logs, horizon, reward=features, log=True) == []


@pytest.mark.parametrize("family", ["garnet", "road", "tree"])
@pytest.mark.parametrize("spelling", [np.float64, np.float32])
def test_a_sample_finds_the_discount_and_the_whole_policy_confirms_it(family, spelling):
    domain, rng = FAMILIES[family](8000).domain(), np.random.default_rng(0)
    domain, features = domain.replace(initial=irlid.ALL), rng.normal(size=(domain.n_pairs, 3))
    logs = spelling(irlid.soft_policy(domain, features @ [1, -1, 0.5], 16, 0.8, log=True))
    stages = []
    with tuned(sampled_edges=40):
        with budget.progress(stages.append):
            found = discounts(domain, logs, 16, reward=features, log=True)
        assert found == pytest.approx([0.8], abs=1e-6)
        assert any(stage.startswith("solving a sample") for stage in stages)
        assert not any(stage.startswith("solving the last") for stage in stages)
        own = np.flatnonzero(domain.dynamics.pair_state == domain.dynamics.pair_state[-1])
        logs[-1 if family != "tree" else 11, own] = -np.log(len(own))
        assert discounts(domain, logs, 16, reward=features, log=True) == []


def test_one_known_reward_in_each_state_allows_every_discount_and_a_second_does_not():
    model = FAMILIES["garnet"](600)
    domain, known = model.domain(), model.anchor()
    reward = np.where(known == 0, 0, np.random.default_rng(0).normal(size=len(known)))
    logs = irlid.soft_policy(domain, reward, math.inf, 0.7, log=True)
    with tuned(narrow_from_entries=0):
        assert with_stages(domain, logs, known=known) == (irlid.ALL, False, False)
        known[1:3] = reward[1:3]
        assert with_stages(domain, logs, known=known)[0] == [0.7]


def test_a_reward_of_the_states_fits_at_all_discounts_or_none():
    domain, rng = FAMILIES["grid3d"](1500).domain(), np.random.default_rng(0)
    states = np.eye(domain.n_states)[domain.dynamics.pair_state]
    for noise, expected in [(0, (irlid.ALL, False, False)), (0.1, ([], False, False))]:
        reward = states @ rng.normal(size=domain.n_states) + rng.normal(0, noise, domain.n_pairs)
        logs = irlid.soft_policy(domain, reward, math.inf, 0.9, log=True)
        assert (dense_errors(domain, logs, states, [0.2, 0.7]) < 1e-9).all() == (not noise)
        with tuned(narrow_from_entries=0):
            assert with_stages(domain, logs, reward="state") == expected


@pytest.mark.parametrize("horizon", [math.inf, 15])
def test_a_tree_is_narrowed_by_its_series(horizon):
    model = FAMILIES["tree"](30_000)
    domain, features = model.domain().replace(initial=irlid.ALL), model.features()
    logs = irlid.soft_policy(domain, features @ [1, -0.3, 0.5, -0.8], horizon, 0.7, log=True)
    assert with_stages(domain, logs, horizon, reward=features) == ([0.7], True, False)
