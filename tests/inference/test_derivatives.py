"""The likelihood and its derivatives agree with their definitions."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import irlid
from bench.families import FAMILIES
from irlid.inference.models import read_model
from irlid.inference.planning import Planning
from irlid.tuning import tuned
from tests.inference import plain_likelihood as plain


def ragged(expert, reward, rng):
    """Weighted episodes that start late, skip steps and are cut short."""
    frame = irlid.simulate(expert, reward, 12, length=5, seed=rng).to_frame()
    frame = frame[(rng.random(len(frame)) < 0.7) | (np.arange(len(frame)) == 0)]
    weight = 1 + frame.episode % 3 / 2
    columns = frame.episode, frame.state, frame.action
    return irlid.Demonstrations(expert.domain, *columns, time=frame.time, weight=weight)


@pytest.mark.parametrize("seed", range(36))
def test_every_derivative_matches_the_definition(seed):
    expert, model, _ = plain.random_expert(seed)
    rng, n_pairs = np.random.default_rng(seed), expert.domain.n_pairs
    reward, setting = rng.normal(size=n_pairs), (expert.horizon, expert.discount)
    data = ragged(expert, rng.normal(size=n_pairs), rng)
    likelihood = read_model(expert, "state-action", None).likelihood(data)
    point = likelihood.at(reward)
    assert point.log_likelihood == pytest.approx(
        plain.log_likelihood(model, reward, *setting, data)
    )

    episode, row, pair, weight = plain.decisions(data, expert.horizon)
    slopes = plain.jacobian(model, reward, *setting)
    scores = slopes[row, pair]
    assert_allclose(point.gradient(), weight @ scores, atol=1e-9)

    nudges = 1e-5 * np.eye(n_pairs)
    up, down = ([likelihood.at(reward + s * n).gradient() for n in nudges] for s in (1, -1))
    policy = np.exp(plain.log_policy(model, reward, *setting).real)
    state = expert.domain.dynamics.pair_state
    visits = np.zeros((len(policy), expert.domain.n_states))
    np.add.at(visits, (row, state[pair]), weight)
    totals = [(scores[episode == e].sum(axis=0), weight[episode == e][0]) for e in set(episode)]
    wanted = {
        "hessian": (np.array(down) - np.array(up)) / 2e-5,
        "information": np.einsum("tp,tpi,tpj->ij", visits[:, state] * policy, slopes, slopes),
        "opg": scores.T @ (weight[:, None] * scores),
        "episodes": sum(w * np.outer(total, total) for total, w in totals),
    }
    columns = rng.normal(size=(n_pairs, [1, 3, 7, 10, 16, 21][seed % 6]))
    for kind, matrix in wanted.items():
        # The point has to hold after the likelihood has been evaluated elsewhere.
        curvature = point.curvature(kind)
        assert_allclose(curvature.times(columns), matrix @ columns, atol=2e-6, err_msg=kind)
        assert_allclose(curvature.matrix(columns), columns.T @ matrix @ columns, atol=1e-5)


@pytest.mark.parametrize("setting", [(7, 1), (math.inf, 0.9)])
@pytest.mark.parametrize("width", [1, 12, 32])
def test_threads_and_instruction_sets_agree(setting, width):
    domain, rng = plain.grid(46, initial=irlid.ALL), np.random.default_rng(0)
    expert, reward = irlid.Expert(domain, *setting), rng.normal(size=domain.n_pairs)
    data = irlid.simulate(expert, reward, 300, length=7, seed=0)
    columns = rng.normal(size=(domain.n_pairs, width))

    def derivatives(**tuning):
        with tuned(**tuning):
            point = read_model(expert, "state-action", None).likelihood(data).at(reward / 2)
            curvature = point.curvature("hessian")
            return point.gradient(), curvature.matrix(columns), curvature.times(columns)

    first = derivatives(simd_level=0, sweep_work_per_thread=10**9)
    assert_allclose(first[1], columns.T @ first[2], atol=1e-8)
    for one, other in zip(first, derivatives(sweep_work_per_thread=1), strict=True):
        assert_allclose(one, other, atol=1e-8)


def test_a_choice_whose_probability_underflows_keeps_its_logarithm():
    coin = irlid.Domain.from_successors([[0, 0]], initial=0)
    data = irlid.Demonstrations(coin, [0, 0], [0, 0], [0, 1])
    point = (
        read_model(irlid.Expert(coin, 2), "state-action", None)
        .likelihood(data)
        .at(np.array([0.0, -2000.0]))
    )
    assert point.log_likelihood == -2000
    assert point.gradient().tolist() == [-1, 1]


def test_a_guess_at_the_values_is_corrected():
    """The random graph is iterated on, so an accuracy leaves an error that the next solve mends."""
    domain, rng = FAMILIES["garnet"](24_000).domain(), np.random.default_rng(0)
    setting = read_model(irlid.Expert(domain, math.inf, 0.9), "state-action", None).settings[0]
    policy, changes = np.full(domain.n_pairs, 0.25), rng.normal(size=(domain.n_pairs, 2))
    moves = domain.transitions().toarray().reshape(-1, 4, domain.n_states).mean(axis=1)
    wanted = np.linalg.solve(np.eye(len(moves)) - 0.9 * moves, changes.reshape(-1, 4, 2).mean(1))
    derivative, values, errors = Planning(setting).under(policy, 1e-3), None, []
    for _ in range(5):
        values = derivative.stationary(changes, values)[1]
        errors.append(abs(values - wanted).max())
    assert errors[0] > 1e-9 and errors[-1] < 1e-12
