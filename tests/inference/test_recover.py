import math
import pickle
import random
import re
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import eye_array

import irlid
from bench.families import FAMILIES
from irlid import Domain, Expert, InputError, recover, soft_policy
from irlid.budget import progress
from irlid.inference.recovery import solve
from irlid.tuning import tuned
from tests import oracle
from tests.maxent.domains import chain, grid, random_domain, random_reward
from tests.maxent.plain_planning import visible
from tests.models import random_model, successor_model, to_domain

LOOP = Domain.from_edges(list("AABB"), ["go", "stay"] * 2, list("BAAB"), initial="A")
SETTINGS = [(1, 1), (2, 1), (4, Fraction(9, 10)), (9, 1), (40, 1), (math.inf, Fraction(1, 2))]


def policies_of(experts, reward, temperature=1, log=False):
    return [soft_policy(e.domain, reward, e.horizon, e.discount, temperature, log) for e in experts]


def assert_round_trip(experts, reward, /, shifts=True, **options):
    found = recover(experts, policies_of(experts, reward, log=True), log=True, **options)
    error = found.reward - reward
    assert abs(error - shifts * error.mean()).max() < 1e-8
    assert found.residual < 1e-8
    return found


def random_class(rng, model):
    """A class, a reward of it, and the pairs that are known."""
    pairs = oracle.pairs_of(model)
    kind = rng.choice(["state-action", "state-action", "state", "features"])
    if kind == "features":
        kind = [[rng.randint(-1, 1) for _ in range(3)] for _ in pairs]
    basis = np.array(oracle.reward_space(model, kind), float)
    known = rng.sample(range(len(pairs)), min(len(pairs), rng.choice([0, 0, 1, 2])))
    return kind, [rng.uniform(-1, 1) for _ in basis] @ basis, known


ROUTES = {
    "direct": {},
    "iterative": {"widest_factorised": -1},
    "few visits": {"first_equations": 0, "cheap_equations": 0},
}


@pytest.fixture(params=ROUTES)
def every_route(request):
    with tuned(**ROUTES[request.param]):
        yield request.param


@contextmanager
def visits_solved():
    """The numbers of visits to each state that `recover` tries."""
    tried = []
    with progress(
        lambda stage: tried.extend(map(int, re.findall(r"last (\d+) (?:visits|decisions)", stage)))
    ):
        yield tried


@pytest.mark.parametrize("stochastic", [False, True])
def test_the_error_is_always_an_invisible_change(every_route, stochastic, count=20):
    rng, identified = random.Random(f"{every_route} {stochastic}"), 0
    for _ in range(count):
        model, initial = random_model(rng, 6, stochastic)
        domain, temperature = to_domain(model, initial), rng.choice([0.5, 1, 3])
        kind, reward, known = random_class(rng, model)
        settings = rng.sample(SETTINGS, rng.choice([1, 1, 2]))
        experts = [Expert(domain, *setting) for setting in settings]
        space, policies = oracle.reward_space(model, kind, known), []
        for expert, policy in zip(experts, policies_of(experts, reward, temperature), strict=True):
            seen = visible(model, initial, expert.horizon).reshape(policy.shape)
            policies.append(np.where(seen, policy, np.nan))
            if expert.horizon == 40:  # too slow for the oracle, and it shows at least as much
                continue
            invisible = oracle.invisible_space(model, initial, expert.horizon, expert.discount)
            space = oracle.intersect(space, invisible, len(reward))
        values = np.where(np.isin(range(len(reward)), known), reward, np.nan)

        found = recover(experts, policies, temperature, reward=kind, known=values)
        assert found.residual < 1e-9
        assert (found.reward[known] == reward[known]).all()
        for policy, again in zip(
            policies, policies_of(experts, found.reward, temperature), strict=True
        ):
            assert np.nanmax(abs(policy - again)) < 1e-9
        scaled = [[entry / (max(map(abs, row)) or 1) for entry in row] for row in space]
        basis, error = np.array(scaled, float).reshape(-1, len(reward)).T, found.reward - reward
        assert_allclose(basis @ np.linalg.lstsq(basis, error)[0], error, 0, 1e-8)
        if isinstance(kind, list):
            assert_allclose(kind @ found.coefficients, found.reward, 0, 1e-10)
        identified += oracle.ambiguity_of(space, len(reward)) == 0
    assert identified > count // 5


@pytest.mark.parametrize(
    ("name", "horizon"),
    [("FrozenLake-v1", 6), ("FrozenLake8x8-v1", 200), ("Taxi-v4", 8), ("Taxi-v4", 200)],
)
def test_gymnasium(name, horizon):
    domain = Domain.from_gymnasium(pytest.importorskip("gymnasium").make(name))
    assert_round_trip([Expert(domain, horizon)], random_reward(domain), shifts=False)


@pytest.mark.parametrize("stochastic", [False, True])
def test_the_report_tells_a_round_trip_from_an_invisible_witness(stochastic, count=100):
    rng, identified = random.Random(stochastic), 0
    for _ in range(count):
        model, initial = random_model(rng, 7, stochastic)
        domain = to_domain(model, initial, rng.choice([Fraction, float]))
        kind, reward, known = random_class(rng, model)
        values = np.where(np.isin(range(len(reward)), known), reward, np.nan)
        experts = [Expert(domain, *each) for each in rng.sample(SETTINGS, rng.choice([1, 1, 2]))]
        policies = policies_of(experts, reward)
        found = recover(experts, policies, reward=kind, known=values)
        if found.report.identifiable:
            identified += 1
            assert np.ptp(found.reward - reward) < 1e-8
            continue
        witness = found.report.witness
        changed = policies_of(experts, reward + witness / abs(witness).max())
        for expert, before, after in zip(experts, policies, changed, strict=True):
            assert abs((after - before) * visible(model, initial, expert.horizon)).max() < 1e-10
    assert count // 5 < identified < count - count // 5


@pytest.mark.parametrize("stochastic", [False, True])
def test_anchors_need_no_linear_system(stochastic):
    rng = random.Random(stochastic)
    for _ in range(40):
        model, initial = random_model(rng, 7, stochastic)
        domain, horizon, stages = to_domain(model, initial), rng.choice([1, 2, 3, 9]), []
        reward, start = random_reward(domain), domain.dynamics.pair_start
        is_known = np.array([rng.random() < 0.2 for _ in reward])
        is_known[[rng.randrange(*ends) for ends in pairwise(start) if ends[0] < ends[1]]] = True
        seen = visible(model, initial, horizon).reshape(horizon, -1)
        policy = np.where(seen, soft_policy(domain, reward, horizon, 0.9, 2), np.nan)
        with tuned(cheap_equations=0), progress(stages.append):
            found = recover(
                Expert(domain, horizon, 0.9), policy, 2, known=np.where(is_known, reward, np.nan)
            )
        assert stages == ["fitting the last visit to each state"]
        assert_allclose(found.reward, reward * (is_known | seen.any(axis=0)), 0, 1e-10)
        assert (found.reward == reward)[is_known].all()


def slipping(actions):
    """Each of some sure moves turns into the next one a quarter of the time."""
    ends = [next(iter(action)) for action in actions]
    turns = zip(ends, ends[1:] + ends[:1], strict=True)
    return [{y: Fraction(3, 4), z: Fraction(1, 4)} if y != z else {y: 1} for y, z in turns]


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ([(2, 0.9)], "state-action"),
        ([(7, 1)], "state-action"),
        ([(7, 0.5)], "state"),
        ([(math.inf, 0.9)], "state"),
        ([(math.inf, 0.9), (math.inf, 0.5)], "state-action"),
        ([(math.inf, 0.01), (math.inf, 0.99)], "state-action"),
    ],
)
@pytest.mark.parametrize("slips", [False, True])
def test_a_steered_domain_needs_only_differences(settings, kind, slips):
    rng, alone = random.Random(0), 0
    for _ in range(60):
        model, initial = random_model(rng, 9, False)
        model = [slipping(actions) for actions in model] if slips else model
        domain, stages = to_domain(model, initial), []
        if settings[0][0] < math.inf:
            domain = domain.replace(initial=~domain.dynamics.terminal)
        reward = np.random.default_rng(0).normal(size=domain.n_pairs + domain.n_states)
        reward = reward[domain.dynamics.pair_state if kind == "state" else slice(domain.n_pairs)]
        experts = [Expert(domain, *setting) for setting in settings]
        policies = policies_of(experts, reward, 2)
        with tuned(cheap_equations=0), progress(stages.append):
            found = recover(experts, policies, 2, reward=kind)
        alone += "following the differences of the values" in stages and not any(
            stage.startswith("solving") for stage in stages
        )
        for expert, given, own in zip(
            experts, policies, policies_of(experts, found.reward, 2), strict=True
        ):
            seen = visible(model, domain.dynamics.initial.tolist(), expert.horizon)
            assert abs(given - own)[seen.reshape(given.shape)].max(initial=0) < 1e-9
        first = domain.dynamics.pair_start[domain.dynamics.pair_state]
        assert kind != "state" or (found.reward == found.reward[first]).all()
    assert alone >= (60 if settings[0][0] == math.inf else 5)


@pytest.mark.parametrize("horizon", [4, 12])
@pytest.mark.parametrize("kind", ["state-action", "state"])
def test_a_state_that_recalls_its_moves_needs_as_many_decisions(kind, horizon):
    domain, stages = FAMILIES["history"](4 * 2**7).domain().replace(initial=irlid.ALL), []
    reward = np.cos(domain.dynamics.pair_state if kind == "state" else np.arange(domain.n_pairs))
    (policy,) = policies_of([expert := Expert(domain, horizon, 0.9)], reward)
    with tuned(cheap_equations=0), progress(stages.append):
        found = recover(expert, policy, reward=kind)
    assert stages == ["following the differences of the values"] and found.residual < 1e-11
    assert (np.ptp(found.reward - reward) < 1e-9) == (horizon > 7)


def test_a_wrong_early_decision_is_not_left_to_the_differences():
    domain = grid(5).replace(initial=irlid.ALL)
    (policy,) = policies_of([expert := Expert(domain, 6)], random_reward(domain))
    policy[0, :4] = 0.25
    with tuned(cheap_equations=0):
        assert recover(expert, policy).residual > 0.01


def test_features_are_evaluated_in_blocks_of_states():
    domain, stages = random_domain(40_000, 2, 2).replace(initial=irlid.ALL), []
    features = np.random.default_rng(0).normal(size=(domain.n_pairs, 2))
    features[:, 1] = features[domain.dynamics.pair_state, 1]  # only the values show it
    with progress(stages.append):
        assert_round_trip([Expert(domain, 4, 0.9)], features @ [1, -2], False, reward=features)
    assert stages == ["evaluating the features"]


def test_wrong_anchors_still_give_the_least_squares_compromise():
    domain = grid(4, slippery=True)
    (policy,) = policies_of([expert := Expert(domain, 2)], random_reward(domain))
    known = np.where(np.arange(domain.n_pairs) % 4, np.nan, 0)
    with tuned(cheap_equations=domain.n_pairs - 1):
        found = recover(expert, policy, known=known)
    assert found.residual > 0.01
    assert_allclose(found.reward, recover(expert, policy, known=known).reward, 0, 1e-9)


@pytest.mark.parametrize("kind", ["state-action", "state"])
@pytest.mark.parametrize("family", FAMILIES)
def test_substitution_fits_every_family(family, kind, monkeypatch):
    monkeypatch.setattr(solve, "by_differences", lambda *_: None)
    domain, stages = FAMILIES[family](600).domain(), []
    domain = domain.replace(initial=~domain.dynamics.terminal)
    reward = random_reward(domain)[domain.dynamics.pair_state if kind == "state" else slice(None)]
    policy = soft_policy(domain, reward, 6, 0.9)
    with tuned(cheap_equations=0, first_equations=0), progress(stages.append):
        found = recover(Expert(domain, 6, 0.9), policy, reward=kind)
    assert "substituting the values of earlier visits" in stages
    for time, row in enumerate(soft_policy(domain, found.reward, 6, 0.9) - policy):
        assert abs(row[domain.layers()[time][domain.dynamics.pair_state]]).max(initial=0) < 1e-7


@pytest.mark.parametrize("kind", ["state-action", "state"])
def test_long_rows_are_substituted_by_dense_products(kind):
    domain, stages = random_domain(120, actions=2, successors=90), []
    reward = random_reward(domain)[domain.dynamics.pair_state if kind == "state" else slice(None)]
    with tuned(cheap_equations=0), progress(stages.append):
        assert_round_trip([Expert(domain, 9, 0.9)], reward, reward=kind)
    assert "substituting dense rows" in stages


@pytest.mark.parametrize("temperature", [0.5, 2])
@pytest.mark.parametrize("size", [10_000, 40_000])
def test_states_that_are_left_early_are_mended(size, temperature):
    domain, stages = FAMILIES["mountain_car"](size).domain(), []
    domain = domain.replace(initial=~domain.dynamics.terminal)
    reward = random_reward(domain)[domain.dynamics.pair_state]
    known = np.where(np.arange(len(reward)) % 997, np.nan, reward)
    policy = soft_policy(domain, reward, 15, 0.9, temperature)
    with tuned(cheap_equations=0), progress(stages.append):
        found = recover(Expert(domain, 15, 0.9), policy, temperature, reward="state", known=known)
    assert stages[-2] == "mending the states that are left early"
    assert (found.reward == reward)[::997].all()
    assert not np.ptp(found.reward.reshape(-1, 3), axis=1).any()
    for time, row in enumerate(soft_policy(domain, found.reward, 15, 0.9, temperature) - policy):
        assert abs(row[domain.layers()[time][domain.dynamics.pair_state]]).max() < 1e-9


def test_the_report_is_of_the_question_as_it_was_asked():
    features = np.eye(4)[:, :2]
    found = recover(Expert(LOOP, 5), soft_policy(LOOP, features @ [1, 2], 5), reward=features)
    features[:] = 0
    assert pickle.loads(pickle.dumps(found)).report.identifiable


@pytest.mark.parametrize("family", ["garnet", "lifecycle"])
@pytest.mark.parametrize("temperature", [0.5, 1])
def test_states_that_are_left_early_need_no_more_visits(family, temperature):
    domain = FAMILIES[family](70_000).domain()
    expert = Expert(domain.replace(initial=~domain.dynamics.terminal), 30, 0.9)
    policy = irlid.soft_policy(domain, random_reward(domain), 30, 0.9, temperature)
    with visits_solved() as tried:
        found = irlid.recover(expert, policy, temperature)
    again = irlid.soft_policy(domain, found.reward, 30, 0.9, temperature)
    for time, row in enumerate(again - policy):
        assert abs(row[expert.domain.layers()[time][domain.dynamics.pair_state]]).max() < 1e-9
    assert len(tried) == 1


@pytest.mark.parametrize(
    ("family", "horizons", "is_enough"),
    [("windy", [9], True), ("option", [2, 30], True), ("lifecycle", [400], False)],
)
def test_the_last_decisions_fit_a_few_features(family, horizons, is_enough):
    model = FAMILIES[family](100_000)
    domain, features = model.domain(), model.features()
    domain = domain.replace(initial=~domain.dynamics.terminal) if is_enough else domain
    reward, experts = features @ [1, -0.3, 0.5, 2], [Expert(domain, h, 0.9) for h in horizons]
    policies = [irlid.soft_policy(domain, reward, h, 0.9, 2) for h in horizons]
    with visits_solved() as tried:
        found = irlid.recover(experts, policies, 2, reward=features)
    assert (found.residual < 1e-9, not tried) == (True, is_enough)
    np.testing.assert_allclose(found.coefficients, [1, -0.3, 0.5, 2], 1e-6)


def test_a_system_that_iterates_slowly_takes_more_visits():
    two = random_domain(1000, actions=2, successors=3)
    moves = two.transitions()
    twice = Domain.from_transitions([moves[::2], moves[1::2], moves[1::2]], initial=0)
    for domain, visits in (two, [3]), (twice, [2, 4]):
        with tuned(widest_factorised=0), visits_solved() as tried:
            assert_round_trip([Expert(domain, 40)], random_reward(domain))
        assert tried == visits


@pytest.mark.parametrize("discounts", [(0.95, 0.25), (0.9999, 0.999)])
def test_two_discounts(discounts):
    for domain in grid(15), grid(15, slippery=True), chain(500, resets=True), random_domain(2000):
        experts = [Expert(domain, math.inf, discount) for discount in discounts]
        assert_round_trip(experts, random_reward(domain))


def test_two_dynamics_and_three_experts():
    plain, slippery = grid(8, terminal=[63]), grid(8, slippery=True, terminal=[63])
    experts = [
        Expert(plain, math.inf, 0.9),
        Expert(slippery, math.inf, 0.5),
        Expert(plain, math.inf, 0.7),
    ]
    for team in experts[:2], experts[::2], experts:
        found = recover(team, policies_of(team, random_reward(plain)))
        assert found.residual < 1e-10
    assert_allclose(found.reward, random_reward(plain), 0, 1e-8)


def test_a_long_horizon_needs_few_visits():
    domain = grid(40, slippery=True)
    with visits_solved() as tried:
        assert_round_trip([Expert(domain, 300)], random_reward(domain))
    assert tried == [2]


def test_visits_double_until_the_reward_fits(monkeypatch):
    monkeypatch.setattr(solve, "by_differences", lambda *_: None)
    model = successor_model([[x + 1] for x in range(49)] + [[0, 1]])
    domain = to_domain(model, range(50))
    experts, reward = [Expert(domain, 500)], random_reward(domain)
    with tuned(cheap_equations=0), visits_solved() as tried:
        assert_round_trip(experts, reward)
    assert tried == [19, 38, 76]
    with tuned(most_recovery_entries=100), pytest.raises(irlid.UndecidedError, match="too large"):
        recover(experts, policies_of(experts, reward))


def test_rewards_and_policies_may_be_tables():
    domain = grid(3)
    table = random_reward(domain).reshape(9, 4)
    policy = soft_policy(domain, table, 12)
    assert (
        np.ptp(recover(Expert(domain, 12), policy.reshape(12, 9, 4)).reward - table.ravel()) < 1e-9
    )


def test_route_choice_with_features_of_any_scale():
    domain = grid(12, terminal=[143])
    rng = np.random.default_rng(0)
    features = rng.uniform(1, 2, (domain.n_pairs, 3)) * [1e-9, 1, 1e9]
    coefficients = np.array([-1e9, -0.5, -2e-9])
    experts = [Expert(domain, math.inf)]
    found = assert_round_trip(experts, features @ coefficients, False, reward=features)
    assert_allclose(found.coefficients, coefficients, 1e-9)


def test_few_features_are_fitted_by_policy_evaluation():
    domain, stages = grid(9, slippery=True, terminal=[80]), []
    features = np.random.default_rng(0).uniform(1, 2, (domain.n_pairs, 3)) * [1e-9, 1, 1e9]
    features = np.column_stack([features, 2 * features[:, 1]])
    reward = features @ [-1e9, -0.5, -2e-9, 0]
    known = np.where(np.arange(len(reward)) == 7, reward, np.nan)
    experts = [Expert(domain, math.inf), Expert(domain, math.inf, 0.9)]
    with tuned(cheap_equations=0), progress(stages.append):
        assert_round_trip(experts, reward, False, reward=features)
        assert_round_trip(experts[1:], reward, False, reward=features, known=known)
    assert stages == ["evaluating the features"] * 2
    policy = soft_policy(domain, random_reward(domain), math.inf, 0.9)
    with tuned(cheap_equations=0):
        compromise = recover(experts[1], policy, reward=features)
    assert_allclose(compromise.reward, recover(experts[1], policy, reward=features).reward)


def test_known_values_with_repeated_and_with_sparse_features():
    domain = grid(4)
    reward, experts = random_reward(domain), [Expert(domain, math.inf, 0.9)]
    known = np.where(np.arange(domain.n_pairs) % 4 == 0, reward, np.nan)
    assert_round_trip(experts, reward, False, known=known)
    assert_round_trip(experts, reward, False, known=known, reward=eye_array(domain.n_pairs))
    repeated = np.column_stack([reward, reward / 3, reward * math.pi])
    found = assert_round_trip(experts, reward, False, known=known, reward=repeated)
    assert_allclose(repeated @ found.coefficients, reward, 0, 1e-12)


def test_experts_are_matched_by_labels():
    rows = [("A", "go", "B"), ("A", "stay", "A"), ("B", "go", "A"), ("B", "quit", "C")]
    reward, parts = np.array([0.3, -1, 2, 0.5]), [[0, 1, 2], [0, 2, 3]]
    domains = [
        Domain.from_edges(*zip(*[rows[i] for i in part], strict=True), initial="A")
        for part in parts
    ]
    policies = [
        soft_policy(d, reward[part], 7, 0.9) for d, part in zip(domains, parts, strict=True)
    ]
    found = recover([Expert(domain, 7, 0.9) for domain in domains], policies)
    assert_allclose(found.reward, reward, 0, 1e-9)


def test_an_unreachable_trap_does_not_matter_without_discount():
    domain = Domain.from_successors([[0, 1], [-1, -1], [2, 2]], initial=0)
    found = recover(Expert(domain, math.inf), [0.25, 0.75, np.nan, np.nan], reward="state")
    assert_allclose(found.reward, [math.log(0.25)] * 2 + [0, 0])
    assert found.residual < 1e-12


def test_the_residual_shows_that_nothing_fits(every_route):
    domain = grid(5, slippery=True)
    reward, other = random_reward(domain), random_reward(domain, 1)
    finite, infinite = Expert(domain, 30), Expert(domain, math.inf, 0.9)
    for expert in finite, infinite:
        (policy,) = policies_of([expert], reward, log=True)
        assert recover(expert, policy, log=True, reward="state").residual > 0.1
        assert recover(expert, policy, log=True, reward=other).residual > 0.1
    mixed = policies_of([finite], reward) + policies_of([infinite], other)
    assert recover([finite, infinite], mixed).residual > 0.1


def test_the_residual_covers_times_that_were_not_solved():
    domain = grid(10)
    (policy,) = policies_of([Expert(domain, 500)], random_reward(domain))
    policy[0, :4] = policy[0, :4][::-1]
    gap = abs(np.log(policy[0, :4] / policy[0, :4][::-1])).max()
    with visits_solved() as tried:
        assert recover(Expert(domain, 500), policy).residual == pytest.approx(gap)
    assert max(tried) < 100


def test_noise_does_not_unroll_the_horizon():
    domain = grid(20)
    expert, reward = Expert(domain, 200), random_reward(domain)
    with tuned(cheap_equations=0, most_recovery_entries=0):
        found = recover(expert, policies_of([expert], reward)[0].astype(np.float32))
    assert np.ptp(found.reward - reward) < 1e-5


def test_single_precision_gives_single_precision(every_route):
    domain = grid(6, slippery=True, terminal=[35])
    expert, reward = Expert(domain, 25), random_reward(domain)
    found = recover(expert, policies_of([expert], reward)[0].astype(np.float32))
    assert abs(found.reward - reward).max() < 1e-4
    assert 1e-9 < found.residual < 1e-4


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_logarithms_carry_policies_that_underflow(unit):
    domain = grid(4, terminal=[15])
    expert, reward = Expert(domain, 12), random_reward(domain) * unit
    (logs,) = policies_of([expert], reward, unit / 1e4, log=True)
    assert_allclose(recover(expert, logs, unit / 1e4, log=True).reward, reward, 0, unit * 1e-9)
    with pytest.raises(InputError, match="underflowed"):
        recover(expert, np.exp(logs), unit / 1e4)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0.5, 0.5, np.nan, 0.5], "time 1 gives nan to state 'B', action 'go'"),
        ([0.5, 0.5, 1, 0], "time 1 gives 0 to state 'B', action 'stay'; a MaxEnt"),
        ([-0.7, -0.7, -0.7, -0.7], "log=True"),
        ([0.5, 0.5, 0.5, 0.6], "time 1 has probabilities that sum to 1.1 in state 'B'"),
    ],
)
def test_bad_rows_are_named(row, message):
    policy = np.full((900, 4), 0.5)
    policy[1] = row
    with pytest.raises(InputError, match=message):
        recover(Expert(LOOP, 900), policy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"experts": LOOP}, "Expert"),
        ({"experts": np.array(1.0)}, "Expert"),
        ({"policies": np.array(1.0)}, "each of the 1 experts"),
        ({"policies": np.full((3, 4), 0.5)}, "each of the 1 experts"),
        ({"policies": [[0.5] * 4]}, r"shape \(3, 4\)"),
        ({"policies": [[["a"] * 4] * 3]}, "real numbers"),
        ({"log": True}, "reads it as logarithms"),
        ({"log": "False"}, "True or False"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": 1e307}, "overflow"),
        ({"known": [1e308, np.nan, np.nan, np.nan]}, "overflow"),
        ({"reward": [1e-320, 0, 0, 0], "known": [1, np.nan, np.nan, np.nan]}, "overflow"),
        ({"reward": "state", "known": [1, 2, np.nan, np.nan]}, "conflicts"),
        ({"reward": [1, 1, 0, 0], "known": [np.nan, np.nan, 1, np.nan]}, "conflicts"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        recover(**{"experts": [Expert(LOOP, 3)], "policies": [np.full((3, 4), 0.5)]} | change)
