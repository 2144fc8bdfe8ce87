import math
import random
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve
from scipy.special import log_softmax, softmax

import irlid
from bench.families import FAMILIES
from irlid import Domain, InputError, soft_policy
from irlid.budget import time_limit
from irlid.errors import NeedsDiscountError
from irlid.linalg.numbering import Numbering
from irlid.maxent.planner import Planner
from irlid.maxent.slices import slices_of
from irlid.maxent.stationary import Stationary
from irlid.tuning import tuned
from tests.maxent.domains import chain, grid, random_domain, random_reward
from tests.maxent.plain_planning import log_policy
from tests.models import random_model, to_domain

STAY_OR_STOP = Domain.from_successors([[0, 1], [-1, -1]], initial=0)


@pytest.fixture(params=[0, 1, 2], ids=["portable", "avx2", "avx512"])
def every_level(request):
    with tuned(simd_level=request.param):
        yield


def numpy_log_policy(domain, reward, horizon, discount):
    dynamics, rows = domain.dynamics, []
    value, matrix, alive = np.zeros(domain.n_states), dynamics.matrix(), ~dynamics.terminal
    for _ in range(horizon):
        q = reward + discount * (matrix @ value)
        value[alive] = np.logaddexp.reduceat(q, dynamics.pair_start[:-1][alive])
        rows.append(q - value[dynamics.pair_state])
    return np.array(rows[::-1])


def assert_optimal(domain, reward, discount, temperature):
    """The optimal policy is the one that its own value gives back."""
    logs = soft_policy(domain, reward, math.inf, discount, temperature, log=True)
    dynamics = domain.dynamics
    choice = csr_array((np.exp(logs), np.arange(domain.n_pairs), dynamics.pair_start))
    future = discount * dynamics.matrix()
    system = eye_array(domain.n_states) - choice @ future
    value = spsolve(system.tocsc(), choice @ (reward - temperature * logs))
    advantage = reward + future @ value - value[dynamics.pair_state]
    assert abs(advantage - temperature * logs).max() < 1e-11 * (1 + abs(value).max())


@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize(("horizon", "discount"), [(1, 1), (7, 0.9), (70, 1), (math.inf, 0.6)])
def test_small_models_match_plain_iteration(horizon, discount, stochastic):
    rng = random.Random(horizon)
    for _ in range(20):
        model, initial = random_model(rng, 7, stochastic)
        domain, temperature = to_domain(model, initial), rng.choice([0.1, 1, 3])
        reward = [rng.uniform(-2, 2) for _ in range(domain.n_pairs)]
        expected = log_policy(model, reward, horizon, discount, temperature).real
        expected = expected[0] if horizon == math.inf else expected
        arguments = domain, reward, horizon, discount, temperature
        np.testing.assert_allclose(
            soft_policy(*arguments, log=True), expected, 0, 1e-10, strict=True
        )
        np.testing.assert_allclose(soft_policy(*arguments), np.exp(expected), 0, 1e-11)


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("actions", range(1, 11))
def test_every_row_length_across_blocks(actions):
    for successors in range(1, 7):
        domain = random_domain(601, actions, successors, terminal=[300] * (successors % 2))
        reward = 5 * random_reward(domain)
        expected = numpy_log_policy(domain, reward, 3, 0.9)
        np.testing.assert_allclose(
            soft_policy(domain, reward, 3, 0.9, log=True), expected, 0, 1e-13
        )
        np.testing.assert_allclose(soft_policy(domain, reward, 3, 0.9), np.exp(expected), 1e-13)


@pytest.mark.usefixtures("every_level")
def test_exp_and_log_are_good_to_rounding_on_a_state_wider_than_a_block():
    count = 5001
    domain = Domain.from_successors(np.zeros((1, count), int), initial=0)
    for depth in 1e-3, 1, 700:
        reward = np.linspace(0, -depth, count)
        policy = soft_policy(domain, reward, 1)[0]
        np.testing.assert_allclose(policy / policy[0], np.exp(reward), 1e-15)
        np.testing.assert_allclose(policy, softmax(reward), 1e-14)
        logs = soft_policy(domain, reward, 1, log=True)[0]
        np.testing.assert_allclose(logs, log_softmax(reward), 1e-14)


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("family", FAMILIES)
def test_textbook_models_of_every_shape(family):
    for size in 40, 4000:
        domain = FAMILIES[family](size).domain()
        reward = 5 * random_reward(domain)
        expected = numpy_log_policy(domain, reward, 4, 0.9)
        np.testing.assert_allclose(soft_policy(domain, reward, 4, 0.9, 1, True), expected, 0, 1e-13)
        np.testing.assert_allclose(soft_policy(domain, reward, 4, 0.9), np.exp(expected), 1e-13)


def test_a_regular_model_is_sliced_into_few_rows_of_chances_and_targets():
    dynamics = FAMILIES["bus"](60_000).domain().dynamics
    *_, terms, targets, chances = slices_of(dynamics).arrays
    assert len(terms) < 1.01 * len(dynamics.target) / 8
    assert len(targets) + len(chances) < 200


def test_threads_change_nothing():
    domain = random_domain(9000, 4, 3, terminal=[0, 8999], initial=1)
    reward = random_reward(domain)
    shared = soft_policy(domain, reward, 70, log=True)
    planner, alone = Planner(domain.dynamics, reward, 1, 1), np.empty_like(shared)
    for row in alone[::-1]:  # one step is too short to share
        planner.step(1, row[None], log=True)
    assert (shared == alone).all()
    np.testing.assert_allclose(shared, numpy_log_policy(domain, reward, 70, 1), 0, 1e-11)


def test_the_time_limit_stops_all_threads():
    domain = grid(150)
    with pytest.raises(irlid.TimeLimitError), time_limit(1e-9):
        soft_policy(domain, random_reward(domain), math.inf, 0.9999)


@pytest.mark.usefixtures("every_level")
@pytest.mark.parametrize("horizon", [200, math.inf])
@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1e12, 1e308])
def test_the_unit_of_reward_does_not_matter(scale, horizon):
    domain = grid(4, slippery=True, terminal=[15])
    reward = random_reward(domain)
    scaled = soft_policy(domain, reward * scale, horizon, 0.99, scale / 2)
    np.testing.assert_allclose(scaled, soft_policy(domain, reward, horizon, 0.99, 0.5), 0, 1e-11)


@pytest.mark.usefixtures("every_level")
def test_a_tiny_temperature_is_greedy_and_its_logarithm_does_not_underflow():
    assert soft_policy(STAY_OR_STOP, [0, 1], 1, 1, 1e-200, log=True).tolist() == [[-1e200, 0]]
    for temperature in 1e-3, 1e-200, 5e-324:
        assert soft_policy(STAY_OR_STOP, [0, 1e9], 1, 1, temperature).tolist() == [[0, 1]]
        assert soft_policy(STAY_OR_STOP, [1, 1], 1, 1, temperature).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("horizon", [1000, math.inf])
def test_a_large_constant_costs_no_digits(horizon):
    domain = grid(4, slippery=True)
    reward = np.round(64 * random_reward(domain)) / 64
    shifted = soft_policy(domain, reward + 2.0**44, horizon, 0.9999)
    np.testing.assert_allclose(shifted, soft_policy(domain, reward, horizon, 0.9999), 0, 1e-12)


def test_huge_rewards_elsewhere_cost_no_digits():
    alone = Domain.from_successors([[0, 1], [1, 0]], initial=0)
    both = Domain.from_successors([[0, 1], [1, 0], [2, 2]], initial=0)
    reward = [3, -9, 3.001, -9]
    expected = soft_policy(alone, reward, math.inf, 0.999)
    found = soft_policy(both, [*reward, 1e13, 0], math.inf, 0.999)
    np.testing.assert_allclose(found[:4], expected, 1e-8)


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: grid(20, **options),
        lambda **options: grid(20, slippery=True, **options),
        lambda **options: chain(400, **options),
        lambda **options: chain(400, resets=True, **options),
        lambda **options: random_domain(400, 3, 2, **options),
    ],
)
@pytest.mark.parametrize("temperature", [1, 1e-3])
def test_discounts_near_and_at_one(make, temperature):
    endless, episodic = make(), make(terminal=[399])
    assert_optimal(endless, random_reward(endless), 0.9999, temperature)
    assert_optimal(episodic, random_reward(episodic), 0.9999, temperature)
    assert_optimal(episodic, random_reward(episodic) - 2.5, 1, temperature)


def test_steps_alone_settle_a_model_that_is_costly_to_factorise():
    model = FAMILIES["grid3d"](100_000)
    found = Stationary(model.domain().dynamics).solve(model.features() @ [1, -0.3, 0.5, -1], 0.9999)
    assert found.newton_steps == 0


def test_newton_steps_need_no_factorisation():
    for domain in random_domain(500, 2), chain(500), grid(12, terminal=[5]):
        for temperature in 1, 1e-4:
            with tuned(widest_factorised=0):
                assert_optimal(domain, random_reward(domain), 0.9999, temperature)


def test_a_far_goal_takes_few_newton_steps():
    for domain, reward, discount, temperature in (
        (chain(10_000, terminal=[9999]), random_reward(chain(9999)) - 3, 1, 1),
        (chain(30_000), 1.0 * (np.arange(60_000) > 59_997), 0.9999, 0.01),
    ):
        assert_optimal(domain, reward, discount, temperature)
        assert Stationary(domain.dynamics).solve(reward, discount, temperature).newton_steps < 20


def test_a_warm_start_saves_steps_and_leaves_the_chain_on_the_policy():
    domain = grid(9, slippery=True, terminal=[80])
    dynamics, reward = domain.dynamics, random_reward(domain)
    planner = Stationary(dynamics)
    first = planner.solve(reward, 0.9999, 0.5)
    nearby = reward + 1e-4 * random_reward(domain, 1)
    second = planner.solve(nearby, 0.9999, 0.5, first.value)
    assert 0 < second.newton_steps < min(4, first.newton_steps)
    np.testing.assert_allclose(second.policy, soft_policy(domain, nearby, math.inf, 0.9999, 0.5))
    gains = np.bincount(dynamics.pair_state, second.policy * (nearby - 0.5 * second.log_policy), 81)
    np.testing.assert_allclose(planner.chain.solve(gains), second.value, 1e-10)


def test_horizons_by_name():
    lake = Domain.from_gymnasium(gymnasium.make("FrozenLake-v1"))
    reward = random_reward(lake)
    for name, horizon in ("own", 100), ("inf", math.inf):
        assert np.array_equal(*(soft_policy(lake, reward, h, 0.9) for h in (name, horizon)))


def test_a_dead_end_needs_a_discount():
    with pytest.raises(NeedsDiscountError, match="state 0 has none"):
        soft_policy(chain(3), np.zeros(6), math.inf)


@pytest.mark.parametrize("cost", [1, 1e-3, 1e-7])
def test_undiscounted_waiting_has_a_closed_form(cost):
    policy = soft_policy(STAY_OR_STOP, [-cost, 5], math.inf)
    np.testing.assert_allclose(policy, [math.exp(-cost), -math.expm1(-cost)], 1e-6)


@pytest.mark.parametrize("reward", [[1, 0], [1e-6, 0], [0, 0], [0, 1e6], [1e-3, 50], [1e9, -1e9]])
def test_waiting_for_free_is_infinite(reward):
    with pytest.raises(InputError, match="soft value of state 0 is infinite"):
        soft_policy(STAY_OR_STOP, reward, math.inf)


def test_undiscounted_values_are_finite_exactly_below_spectral_radius_one():
    rng, verdicts = random.Random(0), []
    while len(verdicts) < 80:
        domain = to_domain(*random_model(rng, 8))
        dynamics, reward = domain.dynamics, random_reward(domain, len(verdicts)) - 0.4
        if not dynamics.terminal.any():
            continue
        weights = np.zeros((domain.n_states, domain.n_states))
        np.add.at(weights, (dynamics.pair_state, dynamics.target), np.exp(reward))
        ends = np.linalg.matrix_power(np.eye(len(weights)) + weights, 8) @ dynamics.terminal > 0
        verdicts.append(ends.all() and abs(np.linalg.eigvals(weights)).max() < 1)
        if verdicts[-1]:
            assert_optimal(domain, reward, 1, 1)
        else:
            with pytest.raises(InputError, match="is infinite" if ends.all() else "has none"):
                soft_policy(domain, reward, math.inf)
    assert 10 < sum(verdicts) < 70


def test_any_array_of_real_numbers_is_a_reward():
    expected = soft_policy(STAY_OR_STOP, [1.0, 0.0], 2)
    frozen = np.array([1.0, 7, 0])[::2]
    frozen.flags.writeable = False
    for reward in frozen, [Fraction(1), 0], [True, False], np.float32([1, 0]):
        assert (soft_policy(STAY_OR_STOP, reward, np.int32(2)) == expected).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("temperature", [np.float16(0.5), np.longdouble(0.5), Fraction(1, 2)])
def test_any_real_number_is_a_temperature(temperature):
    expected = soft_policy(STAY_OR_STOP, [1, 0], 2, temperature=0.5)
    assert (soft_policy(STAY_OR_STOP, [1, 0], 2, temperature=temperature) == expected).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"domain": [[0]]}, "expected a Domain"),
        ({"reward": [0, math.nan]}, "state 0, action 1 is nan"),
        ({"reward": [-math.inf, 0]}, "state 0, action 0 is -inf"),
        ({"reward": [0, 0, 0]}, "shape"),
        ({"reward": ["a", "b"]}, "real numbers"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": "some"}, "horizon"),
        ({"horizon": "own"}, "sets no time limit"),
        ({"horizon": 10**15}, "more than this machine has"),
        ({"discount": 0}, "discount"),
        ({"log": "False"}, "True or False"),
        ({"log": np.ones(3)}, "True or False"),
        ({"temperature": 0}, "temperature"),
        ({"temperature": math.nan}, "temperature"),
        ({"temperature": Fraction(1, 10**400)}, "temperature"),
        ({"temperature": 10**400}, "temperature"),
        ({"temperature": np.timedelta64(1)}, "temperature"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        soft_policy(**{"domain": STAY_OR_STOP, "reward": [0, 0], "horizon": 1} | change)


@pytest.mark.parametrize("slippery", [False, True])
@pytest.mark.parametrize("discount", [0.99, 1])
def test_scattered_states_get_the_policy_of_ordered_ones(slippery, discount):
    domain = grid(40, slippery, terminal=[7])
    dynamics, reward = domain.dynamics, random_reward(domain) - 3
    number = np.random.default_rng(0).permutation(domain.n_states)
    edges, owner = domain.transitions().tocoo(), number[dynamics.pair_state]
    columns = owner[edges.row], edges.row % 4, number[edges.col], edges.data
    shuffled, order = Domain.from_edges(*columns, initial=0), owner.argsort(stable=True)
    with tuned(renumber_from_states=0):
        assert Numbering(*shuffled.dynamics.graph).order is not None
        found = soft_policy(shuffled, reward[order], math.inf, discount, log=True)
    expected = soft_policy(domain, reward, math.inf, discount, log=True)[order]
    assert abs(found - expected).max() < 1e-10
