"""A fit names what the data leave free, and the other coefficients keep their errors."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import irlid
from irlid import Demonstrations, Domain, Expert, InputError, UndecidedError, budget
from irlid.tuning import tuned
from tests.inference import plain_likelihood as plain

KINDS = ["hessian", "information", "opg", "robust"]


def grid_data(setting):
    domain, rng = plain.grid(4), np.random.default_rng(0)
    features, expert = rng.normal(size=(domain.n_pairs, 2)), Expert(domain, *setting)
    return expert, irlid.simulate(expert, features @ [0.5, -1], 200, length=4, seed=0), features


@pytest.mark.parametrize("errors", KINDS)
@pytest.mark.parametrize("discount", [0.5, 0.9999])
def test_invisible_features_leave_the_others_alone(errors, discount):
    expert, data, features = grid_data((math.inf, discount))
    dynamics, height = expert.domain.dynamics, np.random.default_rng(1).normal(size=16)
    shaping = discount * dynamics.matrix() @ height - height[dynamics.pair_state]
    extra = np.column_stack([features, np.ones(64), shaping, np.zeros(64), 2 * features[:, 1]])
    usual, found = (irlid.fit(expert, data, reward=f, errors=errors) for f in (features, extra))
    assert found.status.tolist() == ["estimated", *["invisible"] * 5]
    assert np.isinf(found.standard_errors[1:]).all()
    assert found.standard_errors[0] == pytest.approx(usual.standard_errors[0], 1e-4)
    assert found.interval({1: 1, 5: 2}) == pytest.approx(usual.interval(1), 1e-4)
    assert found.interval({1: 1, 5: 1}) == (-math.inf, math.inf)
    assert found.free_directions["invisible"].shape == (6, 4)
    assert np.isnan(found.covariance[0, 1]) and found.covariance[1, 1] == math.inf
    assert "Invisible" in found.summary() and "coefficients 1, 2, 3, 4, 5" in " ".join(found.notes)


@pytest.mark.parametrize("errors", KINDS)
def test_one_direction_of_each_kind(errors):
    """From the start one can go left, right or up. Only the cellar offers the last choice."""
    rooms = Domain.from_edges(
        ["start"] * 3 + ["cellar"] * 2,
        ["left", "right", "up", "left", "right"],
        ["end"] * 5,
        initial=["start", "cellar"],
    )
    features = {
        "right": {("start", "right"): 1},
        "up": {("start", "up"): 1},
        "cellar": {("cellar", "left"): 1},
        "start": {("start", action): 1 for action in ("left", "right", "up")},
    }
    features = {name: [cell.get(p, 0) for p in rooms.pairs] for name, cell in features.items()}
    data = Demonstrations(rooms, [0, 1], ["start"] * 2, ["left", "right"], weight=[30, 10])
    found = irlid.fit(Expert(rooms, 1), data, reward=features, errors=errors)
    assert found.status.tolist() == ["estimated", "no maximum", "untouched", "invisible"]
    assert found.coefficients[0] == pytest.approx(-math.log(3))
    assert_allclose(found.standard_errors, [(1 / 30 + 1 / 10) ** 0.5, *[math.inf] * 3], 1e-5)
    assert found.log_likelihood == pytest.approx(30 * math.log(0.75) + 10 * math.log(0.25))
    assert_allclose(found.free_directions["no maximum"][:, 0], [0, -1, 0, 0], atol=1e-6)
    invisible, untouched, unbounded = found.notes
    assert "[+1 'start']" in invisible and "[+1 'cellar']" in untouched and "[-1 'up']" in unbounded

    found = irlid.fit(Expert(rooms, 1), data, reward=features, errors=errors, prior=3)
    assert found.status.tolist() == ["estimated", "estimated", "untouched", "invisible"]
    assert_allclose(found.standard_errors[2:], 3)


@pytest.mark.parametrize("seed", range(80))
def test_separation_is_what_a_linear_program_finds(seed):
    """With one decision an episode, the fit is a conditional logit."""
    rng = np.random.default_rng(seed)
    n, width = rng.integers(2, 9), rng.integers(2, 6)
    domain = Domain.from_successors(np.zeros((n, 3), int), initial=irlid.ALL)
    features = rng.integers(-2, 3, (n, 3, width)) * (rng.random((n, 3, width)) < 0.5)
    state, action = rng.integers(n, size=2 * n), rng.integers(3, size=2 * n)
    data = Demonstrations(
        domain, np.arange(2 * n), state, action, weight=10.0 ** rng.integers(4, size=2 * n)
    )
    scale = 10.0 ** rng.integers(-3, 4, width)
    found = irlid.fit(Expert(domain, 1), data, reward=features.reshape(-1, width) * scale)

    # The likelihood never falls along d exactly when no alternative gains on a chosen action.
    gains = (features[state] - features[state, action][:, None]).reshape(-1, width)
    reach = [
        -linprog(sign * unit, gains, np.zeros(len(gains)), bounds=(-1, 1)).fun
        for unit in np.eye(width)
        for sign in (1, -1)
    ]
    is_free = np.reshape(reach, (width, 2)).max(axis=1) > 1e-7
    assert np.isinf(found.standard_errors).tolist() == is_free.tolist()
    assert (found.status != "estimated").tolist() == is_free.tolist()
    n_flat = sum(
        span.shape[1] for kind, span in found.free_directions.items() if kind != "no maximum"
    )
    assert n_flat == width - np.linalg.matrix_rank(gains)


def test_a_choice_that_was_never_faced_can_lack_a_maximum():
    """Episodes are cut short before the room, and avoid it more than its best reward explains."""
    domain = Domain.from_successors([[1, 2], [2, 2], [-1, -1]], initial=0)
    data = Demonstrations(domain, [0, 1], [0, 0], [0, 1], weight=[10, 90])
    found = irlid.fit(Expert(domain, 2), data, known=[0, 0, 0, np.nan])
    assert found.status[3] == "no maximum" and found.standard_errors[3] == math.inf
    assert found.log_likelihood == pytest.approx(-100 * math.log(2))


def test_data_that_fix_a_curved_set_fix_no_coefficient_of_it():
    """Only the soft maximum of the room's two rewards shows."""
    domain = Domain.from_successors([[1, 2], [2, 2], [-1, -1]], initial=0)
    data = Demonstrations(domain, [0, 1], [0, 0], [0, 1], weight=[900, 100])
    found = irlid.fit(Expert(domain, 2), data, reward=[[0, 0], [0, 0], [1, 0], [0, 3]])
    assert found.status.tolist() == ["untouched"] * 2 and np.isinf(found.standard_errors).all()
    assert np.logaddexp(*found.reward[2:]) == pytest.approx(math.log(9))


def test_a_saddle_is_not_taken_for_a_maximum():
    domain = Domain.from_successors([[1, 2], [2, 2], [-1, -1]], initial=0)
    data = Demonstrations(domain, [0, 1], [0, 0], [0, 1], weight=[900, 100])
    found = irlid.fit(Expert(domain, 2), data, reward=[[0], [0], [1], [-1]])
    assert abs(found.coefficients[0]) == pytest.approx(math.acosh(4.5))


def test_a_table_is_shown_against_a_baseline():
    expert, data, _ = grid_data((4, 1))
    found = irlid.fit(expert, data, reward="state")
    assert np.isinf(found.standard_errors).all() and found.coefficients[found.baseline] == 0
    known = np.where(expert.domain.dynamics.pair_state == found.baseline, 0, np.nan)
    anchored = irlid.fit(expert, data, reward="state", known=known)
    is_fixed = np.isfinite(anchored.standard_errors)
    assert 5 < is_fixed.sum() < 16 and set(found.status[is_fixed]) == {"relative"}
    assert_allclose(found.relative_errors, anchored.standard_errors, 1e-4)
    assert_allclose(found.coefficients[is_fixed], anchored.coefficients[is_fixed], atol=1e-6)
    assert_allclose(found.reward_errors, np.repeat(found.relative_errors, 4))
    assert found.status[15] == "invisible" and "baseline" in found.summary()


def test_a_wide_class_names_what_no_decision_touches():
    line = Domain.from_successors([[x, min(x + 1, 19)] for x in range(20)], initial=irlid.ALL)
    data = irlid.simulate(Expert(line, 4), np.zeros(40), 100, starts=[0], seed=0)
    dense = irlid.fit(Expert(line, 4), data, reward="state", prior=2)
    with tuned(most_dense_parameters=10):
        wide = irlid.fit(Expert(line, 4), data, reward="state", prior=2)
    assert wide.status.tolist() == ["unexamined"] * 4 + ["untouched"] * 16
    assert_allclose(wide.standard_errors[4:], dense.standard_errors[4:])
    assert "states 4, 5, 6, 7, 8, 9 and 10 more" in " ".join(wide.notes)


def test_a_wide_class_without_a_prior_converges_or_says_that_it_did_not():
    expert = Expert(plain.grid(4, initial=irlid.ALL), 5)
    data = irlid.simulate(expert, np.repeat(np.linspace(0, 1, 16), 4), 500, seed=0)
    dense = irlid.fit(expert, data, reward="state")
    with tuned(most_dense_parameters=10):
        wide = irlid.fit(expert, data, reward="state")
        assert wide.interval({0: 1, 9: -1}) == pytest.approx(
            dense.interval({0: 1, 9: -1}), abs=2e-3
        )
        assert wide.standard_error(0) == math.inf
        with pytest.raises(UndecidedError, match=r"did not converge.*prior="):
            irlid.fit(expert, data.select(range(5)))


def test_robust_errors_need_episodes():
    expert, data, features = grid_data((4, 1))
    frame = data.to_frame()
    one = Demonstrations(expert.domain, frame.episode, frame.state, frame.action, weight=frame.time)
    with pytest.raises(InputError, match="episode 0, step 1 has another weight"):
        irlid.fit(expert, one, reward=features, errors="robust")
    coin = Domain.from_successors([[0, 0]], initial=0)
    data = Demonstrations(coin, [0] * 3, [0] * 3, [0, 1, 1])
    with pytest.raises(InputError, match="more episodes"):
        irlid.fit(Expert(coin, 3), data, reward=[[0], [1]], errors="robust")


@pytest.mark.parametrize(
    ("decimals", "scale", "precision", "status"),
    [
        *((decimals, 1, None, "invisible") for decimals in (3, 4, 6, 7, 9)),
        (6, math.pi, None, "untouched"),
        (2, 1, 0.01, "invisible"),
    ],
)
def test_a_rounded_shaping_is_no_estimate(decimals, scale, precision, status):
    """Rescaling hides the rounding, and the audit then withholds its verdict."""
    domain, rng = plain.grid(4), np.random.default_rng(0)
    potential, cost = rng.normal(size=16), rng.normal(size=64)
    shaping = 0.9 * domain.transitions() @ potential - np.repeat(potential, 4)
    features = {"cost": cost, "shaping": shaping.round(decimals) * scale}
    expert = Expert(domain, math.inf, 0.9)
    data = irlid.simulate(expert, cost, 100, length=20, seed=0)
    found = irlid.fit(expert, data, reward=features, precision=precision)
    assert found.status.tolist() == ["estimated", status]
    assert found.standard_errors[0] < 0.1 and found.standard_errors[1] == math.inf
    assert ("audit is undecided" in found.summary()) == (status == "untouched")
    if status == "invisible":
        planned = irlid.information(expert, cost, reward=features, length=20, precision=precision)
        errors = [planned.standard_error(name, 100) for name in features]
        assert errors == pytest.approx(found.standard_errors, 0.2)


def test_a_named_direction_is_flat_at_the_estimate():
    """At a reward of 0 a taxi never delivers, so other directions are flat there."""
    taxi = irlid.load("gym:Taxi-v4")
    expert, reward = Expert(taxi, 200), taxi.columns["reward"]
    features = {"step": np.ones(len(reward)), "illegal": reward == -10, "done": reward == 20}
    data = irlid.simulate(expert, reward, 300, temperature=0.5, seed=0)
    found = irlid.fit(expert, data, reward=features, temperature=0.5)
    assert found.status.tolist() == ["estimated", "no maximum", "untouched"]
    assert_allclose(abs(found.free_directions["untouched"][:, 0]), [0, 0, 1], atol=1e-3)
    assert_allclose(found.free_directions["no maximum"][:, 0], [0, -1, 0], atol=1e-3)


def test_a_faint_direction_is_climbed_to_its_end():
    """At a tiny discount a state reward must be huge to explain the choices."""
    domain = plain.grid(3)
    data = irlid.simulate(Expert(domain, 8), np.repeat(np.arange(9.0), 4) / 9, 200, seed=0)
    faint, plainer = (irlid.fit(Expert(domain, 8, g), data, reward="state") for g in (1e-6, 1e-4))
    assert faint.log_likelihood == pytest.approx(plainer.log_likelihood, abs=0.05)


def sparse_table(side, episodes):
    expert = Expert(plain.grid(side), 2 * side)
    truth = np.random.default_rng(0).normal(0, 0.5, side * side)
    return expert, irlid.simulate(expert, np.repeat(truth, 4), episodes, seed=0)


def test_a_table_on_sparse_data_is_climbed_along_its_valley():
    (expert, data), stages = sparse_table(8, 30), []
    with budget.progress(stages.append):
        found = irlid.fit(expert, data, reward="state")
    assert "fitting: following a valley" in stages and "no maximum" in found.status

    def log_likelihood(theta):
        logs = irlid.soft_policy(expert.domain, np.repeat(theta, 4), expert.horizon, log=True)
        return logs[data.steps.time, data.steps.pair].sum()

    assert log_likelihood(found.coefficients) == pytest.approx(found.log_likelihood, abs=1e-5)
    for step in 0.01 * np.r_[np.eye(64), -np.eye(64)]:
        assert log_likelihood(found.coefficients + step) < found.log_likelihood + 1e-5


def test_rewards_that_run_away_are_given_up_with_advice_that_works():
    expert, data = sparse_table(10, 30)
    with tuned(runaway_work=0), pytest.raises(UndecidedError, match=r"spread over.*prior="):
        irlid.fit(expert, data, reward="state")
    with tuned(runaway_work=0):
        assert np.ptp(irlid.fit(expert, data, reward="state", prior=1).coefficients) < 10
