"""Reading and drawing demonstrations."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import irlid
from irlid import Demonstrations, Domain, Expert, InputError
from tests.inference import plain_likelihood as plain
from tests.maxent.plain_planning import log_policy

HOUSE = Domain.from_edges(
    ["hall", "hall", "den", "den", "den", "den"],
    ["stay", "enter", "leave", "nap", "nap", "out"],
    ["hall", "den", "hall", "den", "hall", "garden"],
    [1, 1, 1, 0.5, 0.5, 1],
    initial="hall",
)
ROWS = {
    "episode": ["b", "a", "b", "a", "b", "b"],
    "state": ["hall", "hall", "den", "hall", "den", "garden"],
    "action": ["enter", "stay", "nap", "enter", "out", None],
}
READ = [
    ("a", 0, "hall", "stay"),
    ("a", 1, "hall", "enter"),
    ("b", 0, "hall", "enter"),
    ("b", 1, "den", "nap"),
    ("b", 2, "den", "out"),
]


def rows_of(demonstrations):
    return list(demonstrations.to_frame().itertuples(index=False, name=None))


def test_every_source_gives_the_same_episodes(tmp_path):
    frame = pd.DataFrame(ROWS)
    timed = frame.assign(time=[0, 0, 1, 1, 2, 3]).iloc[::-1]
    frame.to_csv(tmp_path / "runs.csv", index=False)
    timed.to_csv(tmp_path / "timed.tsv.gz", sep="\t", index=False)
    timed.to_parquet(tmp_path / "runs.parquet")
    sources = [frame, timed, pa.table(ROWS), *tmp_path.iterdir()]
    found = [irlid.load_demonstrations(source, HOUSE) for source in sources]
    found.append(Demonstrations(HOUSE, **ROWS))
    found.append(Demonstrations(HOUSE, timed.episode, timed.state, timed.action, time=timed.time))
    found.append(irlid.load_demonstrations(found[0].to_frame(), HOUSE))
    renamed = frame.rename(columns={"episode": "Mouse"})
    found.append(irlid.load_demonstrations(renamed, HOUSE, names={"episode": "mouse"}))
    for demonstrations in found:
        assert rows_of(demonstrations) == READ
        assert demonstrations.lengths.tolist() == [2, 3]


def test_numbered_actions_with_a_gap_at_the_end():
    ring = Domain.from_successors([[0, 1], [1, 0]], initial=0)
    for actions in ([1, 0, None], np.array([1, 0, np.nan]), pd.array([1, 0, None], "Int64")):
        assert Demonstrations(ring, [7] * 3, [0, 1, 1], actions).counts().tolist() == [0, 1, 1, 0]


def test_a_last_row_may_name_a_state_that_ends_a_gymnasium_episode():
    lake = irlid.load("gym:FrozenLake-v1?is_slippery=False")
    assert Demonstrations(lake, [0] * 3, [0, 1, 5], [2, 1, None]).n_decisions == 2
    with pytest.raises(InputError, match="step 0: action 2 cannot lead from state 0"):
        Demonstrations(lake, [0] * 2, [0, 5], [2, None])


def test_paths_tell_their_actions():
    paths = {"x": ["hall", "den", "den", "garden"], "y": ["hall"]}
    found = Demonstrations.from_paths(HOUSE, paths, weight=[2, 5])
    assert [row[3:] for row in rows_of(found)] == [("enter", 2), ("nap", 2), ("out", 2)]
    assert found.lengths.tolist() == [3, 0]
    with pytest.raises(InputError, match="episode 0, step 1: several actions"):
        Demonstrations.from_paths(HOUSE, [["hall", "den", "hall"]])
    with pytest.raises(InputError, match="episode 1, step 0: no action leads"):
        Demonstrations.from_paths(HOUSE, [["hall"], ["hall", "garden"]])


def test_episodes_can_be_selected():
    both = Demonstrations(HOUSE, **ROWS)
    assert rows_of(both.select(["b"])) == rows_of(both.select([False, True])) == READ[2:]
    with pytest.raises(InputError, match="no episode 'c'"):
        both.select(["c"])


@pytest.mark.parametrize(
    ("column", "row", "value", "message"),
    [
        ("state", 2, "attic", "episode 'b', step 1: 'attic' is not a state"),
        ("action", 2, "stay", "episode 'b', step 1: state 'den' has no action 'stay'; it has 'le"),
        ("action", 5, "nap", "episode 'b', step 3: .* it is terminal"),
        ("action", 2, "leave", "episode 'b', step 1: action 'leave' cannot lead from state 'den'"),
        ("action", 2, None, "episode 'b', step 1 has no action"),
        ("time", 2, 0, "episode 'b', step 0 is listed twice"),
        ("time", 2, 0.5, "row 2 has the time 0.5"),
        ("time", 2, -1, "row 2 has the time -1"),
        ("weight", 2, -1, "episode 'b', step 1 has the weight -1"),
        ("weight", 2, math.nan, "episode 'b', step 1 has the weight nan"),
    ],
)
def test_a_bad_step_is_named(column, row, value, message):
    columns = {**ROWS, "time": [0, 0, 1, 1, 2, 3], "weight": [1] * 6}
    columns[column] = [*columns[column][:row], value, *columns[column][row + 1 :]]
    with pytest.raises(InputError, match=message):
        Demonstrations(HOUSE, **columns)


def test_a_file_is_named_in_its_errors(tmp_path):
    (file := tmp_path / "runs.csv").write_text("episode,state,action\n1,hall,stay\n1,den,nap\n")
    with pytest.raises(InputError, match=r"runs\.csv: episode 1, step 0: action 'stay' cannot"):
        irlid.load_demonstrations(file, HOUSE)


def test_a_fit_checks_each_time():
    def fit(horizon, state, action, time=None):
        data = Demonstrations(HOUSE, [4] * len(state), state, action, time=time)
        return irlid.fit(Expert(HOUSE, horizon), data, prior=1)

    with pytest.raises(InputError, match="episode 4, step 1 is past the horizon"):
        fit(1, ["hall", "hall"], ["stay", "stay"])
    with pytest.raises(InputError, match="episode 4, step 0: state 'den' is not initial"):
        fit(3, ["den"], ["nap"])
    assert fit(3, ["den"], ["nap"], [2]).experts[0].domain is HOUSE
    assert fit(3, ["den"], ["nap"], [0]).report.experts[0].domain.initial == ["den", "hall"]
    swing = Domain.from_successors([[1, 1], [0, 0]], initial=0)
    data = Demonstrations(swing, [0, 0], [0, 0], [0, 1], time=[0, 3])
    with pytest.raises(InputError, match="step 3: state 0 cannot be occupied after 3 decisions"):
        irlid.fit(Expert(swing, 5), data)


def test_demonstrations_serve_another_domain_with_the_same_labels():
    data = Demonstrations(HOUSE, [0, 1, 2], ["hall"] * 3, ["stay", "enter", "enter"])
    hall = Domain.from_edges(["hall"] * 2, ["stay", "enter"], ["hall", "x"], initial="hall")
    found = irlid.fit(Expert(hall, 1), data)
    assert found.estimate({("hall", "enter"): 1, ("hall", "stay"): -1}) == pytest.approx(
        math.log(2)
    )


@pytest.mark.parametrize("seed", range(12))
def test_simulation_follows_the_policy_and_the_dynamics(seed):
    expert, model, initial = plain.random_expert(seed)
    domain, rng = expert.domain, np.random.default_rng(seed)
    reward, count = rng.normal(size=domain.n_pairs), 20_000
    chance = np.zeros(domain.n_states)
    chance[initial] = rng.dirichlet(np.ones(len(initial)))
    options = {"length": 4, "starts": chance, "temperature": 2, "seed": seed}
    data, again = (irlid.simulate(expert, reward, count, **options) for _ in range(2))
    assert np.array_equal(data.steps.pair, again.steps.pair) and len(data) == count
    policy = np.exp(log_policy(model, reward, expert.horizon, expert.discount, 2).real)
    for time in range(4):
        wanted = chance[domain.dynamics.pair_state] * policy[time % len(policy)]
        wanted *= time < expert.horizon
        seen = np.bincount(data.steps.pair[data.steps.time == time], minlength=len(wanted))
        assert_allclose(seen / count, wanted, atol=0.015)
        chance = wanted @ domain.dynamics.matrix()


def test_simulation_starts_as_the_source_does_or_as_told():
    taxi = irlid.load("gym:Taxi-v4")
    first = irlid.simulate(Expert(taxi, 3), "reward", 5000, length=1, seed=0).to_frame().state
    assert set(first) == set(taxi.initial)
    data = irlid.simulate(Expert(HOUSE, 2), np.zeros(5), 50, starts="den", seed=0)
    assert set(data.to_frame().query("time == 0").state) == {"den"}
    assert irlid.fit(Expert(HOUSE, 2), data, prior=1).n_episodes == 50


def test_endless_episodes_need_a_length():
    coin = Expert(Domain.from_successors([[0, 0]], initial=0), math.inf, 0.5)
    with pytest.raises(InputError, match="length="):
        irlid.simulate(coin, [0, 0], 1)
    with pytest.raises(InputError, match="draw fewer"):
        irlid.simulate(coin, [0, 0], 10**6, length=10**6)


def test_times_that_count_from_1_are_not_taken_for_late_starts():
    coin = irlid.Domain.from_successors([[0, 0]], initial=0)
    data = Demonstrations(coin, [0, 0, 1], [0, 0, 0], [0, 1, 1], time=[1, 2, 1])
    with pytest.raises(InputError, match="times count from 0"):
        irlid.fit(Expert(coin, 5), data)
    assert irlid.fit(Expert(coin, "inf", 0.5), data).n_decisions == 3


def test_hubs_draw_by_their_probabilities_and_tell_each_move():
    """Both hubs have 200 ways out; one chooses among them, and the other leaves it to chance."""
    leaves, chances = np.arange(2, 202), np.tile([0, 0.004, 0.006, 0.01], 50)
    state = np.r_[np.zeros(200, int), np.ones(200, int), leaves]
    action = np.r_[leaves, np.zeros(400, int)]
    target = np.r_[leaves, leaves, leaves % 2]
    probability = np.r_[np.ones(200), chances[::-1], np.ones(200)]
    domain = Domain.from_edges(state, action, target, probability, initial=[0, 1])
    reward = np.r_[np.log(chances + 1e-300) * 2 - np.log(chances + 1e-3), np.zeros(201)]
    data = irlid.simulate(irlid.Expert(domain, 3), reward, 40_000, seed=0)
    states = domain.dynamics.pair_state[data.steps.pair].reshape(-1, 3)
    for hub, weights in enumerate([irlid.soft_policy(domain, reward, 3)[0, :200], chances[::-1]]):
        counts = np.bincount(states[states[:, 0] == hub, 1] - 2, minlength=200)
        expected = weights * counts.sum()
        assert (abs(counts - expected) <= 5 * np.sqrt(expected)).all()
    read = Demonstrations.from_paths(domain, states)
    assert (read.steps.pair == data.steps.pair.reshape(-1, 3)[:, :2].ravel()).all()
    with pytest.raises(InputError, match="no action leads from state 1 to 5"):
        Demonstrations.from_paths(domain, [[0, 5, 1, 5]])
    twice = Domain.from_successors([[*range(100), 7]] * 100, initial=0)
    with pytest.raises(InputError, match="step 1: several actions"):
        Demonstrations.from_paths(twice, [[0, 3, 7]])
