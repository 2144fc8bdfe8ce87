"""`fit`, `information` and `simulate` on `Routes`."""

import random

import numpy as np
import pandas as pd
import pytest

import irlid
from irlid import Demonstrations, Domain, InputError, Routes
from irlid.inference.experts import ExpertModel
from irlid.inference.routes.likelihood import STEPS_AT_ONCE
from irlid.inference.routes.model import RouteModel
from irlid.inference.routes.paths import read_paths
from irlid.tuning import tuned
from tests.models import reference
from tests.problem.networks import Network, random_network
from tests.problem.test_merged_routes import grid


def town(side=5, count=6, **options):
    """Routes on a grid, features of their pairs, and a reward."""
    network, rng = grid(side), np.random.default_rng(0)
    ends = rng.permutation(side * side)[:count].repeat(5)
    routes = Routes(network, rng.integers(0, side * side, len(ends)), ends, **options)
    minutes, toll = rng.uniform(1, 2, network.n_pairs), rng.random(network.n_pairs) < 0.3
    features = np.column_stack([minutes, toll])[routes.links]
    return routes, features, features @ [-1.5, -0.5]


def by_destination(routes, paths):
    paths = Demonstrations.of(routes.domain, read_paths(routes, paths).steps)
    count = len(paths) // len(routes)
    return [paths.select(range(k * count, (k + 1) * count)) for k in range(len(routes))]


def on_the_union(routes, features):
    pairs = sorted({pair for expert in routes for pair in expert.domain.pairs})
    return features[[routes.domain.pair_index(*pair) for pair in pairs]]


@pytest.mark.parametrize(("turns", "discount"), [(False, 1), (True, 1), (False, 0.9), (False, 0)])
def test_it_is_the_fit_of_the_experts(turns, discount):
    routes, features, reward = town(4, 3, turns=turns, discount=discount)
    paths = irlid.simulate(routes, reward, 40, seed=1)
    for errors in ("hessian", "information", "opg", "robust"):
        ours = irlid.fit(routes, paths, reward=features, errors=errors, temperature=0.5)
        theirs = irlid.fit(
            list(routes),
            by_destination(routes, paths),
            reward=on_the_union(routes, features),
            errors=errors,
            temperature=0.5,
        )
        assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=1e-6)
        assert ours.coefficients == pytest.approx(theirs.coefficients, abs=1e-5)
        assert ours.standard_errors == pytest.approx(theirs.standard_errors, rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"length": 3}, {"discount": 0.8}])
def test_it_has_the_information_of_the_experts(options):
    rng, numbers = random.Random(6), np.random.default_rng(6)
    for turns in [False, True] * 4:
        routes = random_network(rng, 6).routes(turns=turns, discount=options.get("discount", 1))
        features = numbers.uniform(2, 3, (routes.domain.n_pairs, 2))
        own, length = on_the_union(routes, features), options.get("length")
        ours = irlid.information(routes, -features[:, 0], reward=features, length=length)
        theirs = irlid.information(list(routes), -own[:, 0], reward=own, length=length)
        assert ours.matrix() == pytest.approx(theirs.matrix(), abs=1e-10)
        assert ours.operator @ [1, 2] == pytest.approx(ours.matrix() @ [1, 2], abs=1e-10)


def test_simulated_trips_have_the_errors_that_the_information_predicts():
    routes, features, reward = town(7, 40)
    paths = irlid.simulate(routes, reward, 500, seed=2)
    assert paths.n_episodes == 20_000
    assert (paths.counts() == irlid.simulate(routes, reward, 500, seed=2).counts()).all()
    found = irlid.fit(routes, paths, reward=features)
    expected = irlid.information(routes, reward, reward=features).standard_error([1, 0], 500)
    assert found.standard_errors[0] == pytest.approx(expected, rel=0.05)
    assert (abs(found.coefficients - [-1.5, -0.5]) < 3.5 * found.standard_errors).all()
    assert irlid.simulate(routes, reward, 5, length=2, seed=0).lengths.max() == 2


def test_turns_without_features_of_their_own_change_nothing():
    (nodes, features, reward), (turns, lifted, _) = town(), town(turns=True)
    paths = irlid.simulate(nodes, reward, 30, seed=3)
    plain, turned = irlid.fit(nodes, paths, reward=features), irlid.fit(turns, paths, reward=lifted)
    assert turned.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-7)
    assert turned.covariance == pytest.approx(plain.covariance, rel=1e-3)


@pytest.mark.parametrize("turns", [False, True])
def test_what_the_paths_leave_free_is_named(turns):
    routes, features, reward = town(turns=turns)
    network, paths = routes.network.dynamics, irlid.simulate(routes, reward, 30, seed=4)
    rise = (network.target**2 - network.pair_state**2)[routes.links] / 50
    unused = paths.counts() == 0
    extra = np.column_stack([features, rise, unused[routes.links]])
    found = irlid.fit(routes, paths, reward=extra)
    assert np.isinf(found.standard_errors).tolist() == [False, False, True, True]
    assert "invisible" in found.summary() and "no maximum" in found.summary()


def test_a_reward_for_each_link_with_a_prior():
    routes, _, reward = town(3, 4)
    paths = irlid.simulate(routes, reward, 200, seed=5)
    ours = irlid.fit(routes, paths, prior=3.0)
    theirs = irlid.fit(list(routes), by_destination(routes, paths), prior=3.0)
    assert ours.reward == pytest.approx(theirs.reward, abs=1e-4)


def test_paths_may_start_elsewhere_and_skip_steps():
    network = grid(3)
    paths = Demonstrations.from_paths(network, [[0, 1, 2, 5, 8], [6, 7, 4, 5, 8], [6, 7, 8]])
    frame, links = paths.to_frame().drop(index=1), np.ones((network.n_pairs, 1))
    gapped = Demonstrations(network, frame.episode, frame.state, frame.action, time=frame.time)
    for data in (paths, gapped):
        ours = irlid.fit(Routes(network, 0, 8), data, reward=links)
        expert = Routes(network, [0, 6], 8)[0]
        theirs = irlid.fit(expert, data, reward=links[: expert.domain.n_pairs])
        assert ours.coefficients == pytest.approx(theirs.coefficients, abs=1e-5)
        assert ours.report.experts[0].domain.initial[:1] == [0]
        assert 6 in ours.report.experts[0].domain.initial


@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ([0, 1], "step 0 ends its path at 1, which is no destination"),
        ([0, 1, 2, 1, 2], "step 2 leaves 2, where its path ends"),
        ([0, 3, 2], "step 1 passes through zone 3"),
    ],
)
def test_paths_that_break_the_rules(path, message, turns):
    ends = [(0, 1), (0, 3), (1, 2), (2, 1), (3, 2)]
    routes = Network([(x, y, y) for x, y in ends], {3}, [(0, 2)]).routes(turns=turns)
    paths = Demonstrations.from_paths(routes.network, {"good": [0, 1, 2], "odd": path})
    with pytest.raises(InputError, match=f"episode 'odd', {message}"):
        irlid.fit(routes, paths)


def test_other_refusals():
    routes, features, reward = town(turns=True)
    stranger = min(set(range(25)) - {state[0] for state in routes.domain.initial})
    elsewhere = irlid.simulate(
        Routes(routes.network, stranger, routes.destinations), -np.full(80, 2), 1
    )
    with pytest.raises(InputError, match=f"starts at {stranger}, which is no origin"):
        irlid.fit(routes, elsewhere, reward=features)
    with pytest.raises(InputError, match="one Demonstrations"):
        irlid.fit(routes, [elsewhere, elsewhere])
    with pytest.raises(InputError, match="soft values are infinite"):
        irlid.information(routes, reward=features)
    with pytest.raises(InputError, match="leave out starts"):
        irlid.simulate(routes, reward, 1, starts=[0])


def test_borlange():
    turns = pd.read_csv(reference("data/borlange_turns.csv")).sort_values(["link", "next"])
    trips = pd.read_csv(reference("data/borlange_trips.csv"))
    network = Domain.from_edges(turns.link, turns.next, turns.next, initial=1)
    paths, ends = Demonstrations(network, trips.trip, trips.link, None), trips.groupby("trip").link
    routes = Routes(network, ends.first(), ends.last())
    features = turns[["travel_time", "left_turn", "link_constant", "u_turn"]].to_numpy()
    found = irlid.fit(routes, paths, reward=features)
    assert found.log_likelihood == pytest.approx(-6302.929, abs=1e-3)
    assert found.coefficients == pytest.approx(
        [-2.494121, -0.933081, -0.411123, -4.458823], abs=5e-6
    )
    assert found.standard_errors == pytest.approx(
        [0.064434, 0.026288, 0.010319, 0.112850], abs=2e-6
    )
    robust = irlid.fit(routes, paths, reward=features, errors="robust").standard_errors
    assert robust == pytest.approx([0.097974, 0.029720, 0.012703, 0.114004], abs=2e-6)


@pytest.mark.parametrize("turns", [False, True])
def test_starting_from_the_busiest_destinations_saves_steps(turns):
    routes, features, reward = town(16, 256, turns=turns)
    paths = irlid.simulate(routes, reward, 10, seed=6)
    started = irlid.fit(routes, paths, reward=features)
    # A parameter that no sample pins down makes the fit start afresh.
    plain = irlid.fit(routes, paths, reward=np.column_stack([features, features[:, 0]]))
    assert started.n_steps < plain.n_steps
    assert started.reward == pytest.approx(plain.reward, abs=1e-5)
    assert (started.n_episodes, started.n_decisions) == (2560, paths.n_decisions)


@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize("scale", [1, 100], ids=["short", "long"])
def test_a_hessian_formed_with_the_values_is_the_same(scale, turns):
    routes, features, reward = town(8, 40, turns=turns)
    paths = irlid.simulate(routes, reward, 5, seed=7)
    likelihood = RouteModel.read(routes, features, None).likelihood(paths)
    first = likelihood.at(scale * reward)
    wanted = first.curvature("hessian").matrix(features)
    second = likelihood.at(scale * reward)
    is_shared = not any(group.is_own for group in second.values.groups)
    assert (second.curvature("hessian").last is not None) == is_shared and (is_shared or scale > 1)
    assert second.curvature("hessian").matrix(features) == pytest.approx(wanted, abs=1e-8)
    assert second.gradient() == pytest.approx(first.gradient(), abs=1e-8)


def test_a_large_network_starts_from_its_busiest_destination():
    routes, features, reward = town()
    paths, stages = irlid.simulate(routes, reward, 200, seed=0), []
    plain = irlid.fit(routes, paths, reward=features)
    with tuned(sampled_route_links=0), irlid.budget.progress(stages.append):
        sampled = irlid.fit(routes, paths, reward=features)
    assert sum(stage.startswith("fitting: step 1,") for stage in stages) == 2
    assert sampled.coefficients == pytest.approx(plain.coefficients, abs=1e-6)
    assert sampled.standard_errors == pytest.approx(plain.standard_errors, rel=1e-4)


@pytest.mark.parametrize(("turns", "discount"), [(False, 1), (True, 1), (False, 0.9)])
def test_a_few_trips_start_from_the_links_near_them(turns, discount):
    network, rng = grid(30), np.random.default_rng(0)
    routes = Routes(network, [0, 62, 93, 5], [95, 4, 1, 64], turns=turns, discount=discount)
    features = rng.uniform(1, 2, (network.n_pairs, 2))[routes.links]
    paths, stages = irlid.simulate(routes.at_discount(1), features @ [-2, -1], 60, seed=0), []
    plain = irlid.fit(routes, paths, reward=features)
    with tuned(sampled_route_links=0), irlid.budget.progress(stages.append):
        started = irlid.fit(routes, paths, reward=features)
    assert "fitting on the links near the paths" in stages
    assert started.n_steps < plain.n_steps
    assert started.coefficients == pytest.approx(plain.coefficients, abs=1e-5)
    assert started.standard_errors == pytest.approx(plain.standard_errors, rel=1e-4)


def test_the_scores_of_many_steps_are_summed_in_parts():
    routes, features, reward = town(5, 2)
    paths = irlid.simulate(routes, reward, 100_000, seed=0)
    assert paths.n_decisions > STEPS_AT_ONCE
    point = RouteModel.read(routes, features, None).likelihood(paths).at(reward)
    experts = ExpertModel.read(list(routes), on_the_union(routes, features), None)
    theirs = experts.likelihood(by_destination(routes, paths)).at(on_the_union(routes, reward))
    for kind in ("opg", "episodes"):
        wanted = theirs.curvature(kind).matrix(on_the_union(routes, features))
        assert point.curvature(kind).matrix(features) == pytest.approx(wanted)
        assert features.T @ point.curvature(kind).times(features) == pytest.approx(wanted)
