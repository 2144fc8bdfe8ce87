import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

import irlid
from bench.families import FAMILIES
from irlid import Domain
from irlid.budget import progress
from irlid.tuning import tuned
from tests import oracle
from tests.models import model_of, table_of
from tests.questions import random_case

RING = [[1, 3], [2, 0], [3, 1], [0, 2]]


def oracle_agrees(fix):
    horizon = fix.horizon
    if horizon == "some":
        horizon = irlid.min_horizon(fix.domain, fix.discount, reward=fix.reward, known=fix.known)
    known = [] if fix.known is None else np.flatnonzero(~np.isnan(fix.known)).tolist()
    reward = fix.reward.tolist() if isinstance(fix.reward, np.ndarray) else fix.reward
    initial = fix.domain.dynamics.initial.tolist()
    discount = Fraction(str(fix.discount))
    return not oracle.ambiguity(model_of(fix.domain), initial, horizon, discount, reward, known)


def kinds(fixes):
    return [[change.kind for change in fix.changes] for fix in fixes]


def only(fixes, *wanted):
    return fixes[kinds(fixes).index(list(wanted))]


def check_case(seed):
    case = random_case(seed, horizons=(1, 2, 3, 5, 8, math.inf))
    horizon = "some" if seed % 3 == 0 else case.horizon
    domain, before = case.domain, table_of(case.domain)
    fixes = irlid.repair(domain, horizon, case.discount, **case.options)
    if horizon == "some":
        assert bool(fixes) != bool(irlid.audit(domain, horizon, case.discount, **case.options))
    else:
        assert bool(fixes) == bool(case.ambiguity())
    assert [fix.size for fix in fixes] == sorted(fix.size for fix in fixes)
    for fix in fixes:
        assert fix.report and oracle_agrees(fix), fix
        # The changes that it lists are all that was done.
        expected, starts = dict(before), set(domain.initial)
        known = {domain.pairs[pair]: 1.5 for pair in case.known}
        for change in fix.changes:
            for item in change.items:
                if "next_state" in item:
                    assert (item["state"], item["action"]) not in expected
                    expected[item["state"], item["action"]] = {item["next_state"]: 1}
                elif change.kind == "unreachable":
                    expected = {p: row for p, row in expected.items() if p[0] != item["state"]}
                elif change.kind == "start":
                    starts.add(item["state"])
                elif change.kind == "known":
                    known[item["state"], item["action"]] = 0
        assert (table_of(fix.domain), set(fix.domain.initial)) == (expected, starts)
        values = [known.get(pair, np.nan) for pair in fix.domain.pairs]
        np.testing.assert_array_equal(np.nan if fix.known is None else fix.known, values)
        if kinds([fix]) == [["known"]] and horizon != "some":
            assert fix.size == oracle.rank(case.space())
        if kinds([fix]) == [["feature"]] and horizon != "some":
            assert fix.size >= case.ambiguity()
    return fixes


def test_every_no_gets_repairs_that_the_oracle_accepts():
    seen = {kind for seed in range(200) for steps in kinds(check_case(seed)) for kind in steps}
    assert seen >= {
        *("stay", "link", "return", "start", "horizon"),
        *("unreachable", "known", "feature"),
    }


@pytest.mark.parametrize("horizon", [4, "some", math.inf])
@pytest.mark.parametrize("reward", ["state-action", "state"])
def test_a_large_life_cycle_gets_known_rewards(horizon, reward):
    domain = FAMILIES["lifecycle"](300).domain()
    with tuned(searched_edges=0):
        fixes = irlid.repair(domain, horizon, 0.95, reward=reward)
    assert fixes and all(fix.report.verify() for fix in fixes)
    if reward == "state-action" or horizon == math.inf:
        assert kinds(fixes)[0][-1] == "known" and "link" not in str(kinds(fixes))


@pytest.mark.parametrize("is_hurried", [False, True])
def test_large_domains_get_repairs_that_the_oracle_accepts(is_hurried):
    stages = []
    hurry = {"thorough_edges": 0, "thorough_horizon_edges": 10} if is_hurried else {}
    with tuned(searched_edges=0, **hurry), progress(stages.append):
        for seed in range(100):
            case = random_case(seed, horizons=(1, 2, 3, 5, math.inf))
            fixes = irlid.repair(case.domain, case.horizon, case.discount, **case.options)
            assert bool(fixes) == bool(case.ambiguity()) and all(map(oracle_agrees, fixes)), seed
            fixes = irlid.repair(case.domain, "some", case.discount, **case.options)
            assert all(map(oracle_agrees, fixes)), seed
    assert any("quicker routes" in stage for stage in stages) == is_hurried


def test_a_large_model_is_not_searched_for_its_faint_directions_again_and_again():
    domain, stages = FAMILIES["mountain_car"](250_000).domain(), []
    with tuned(thorough_horizon_edges=0), progress(stages.append):
        fixes = irlid.repair(domain, math.inf, 0.95)
    assert ["unreachable", "stay", "horizon"] in kinds(fixes)
    assert sum("looking for faint changes among" in stage for stage in stages) == 1


def test_an_identifiable_reward_needs_none():
    assert irlid.repair(Domain.from_successors([[0, 1], [1, 0]], initial=0), 5) == []


def test_a_stay_comes_with_the_horizon_that_it_needs():
    fix = only(irlid.repair(Domain.from_successors(RING, initial=0), 2), "stay", "horizon")
    assert fix.description == (
        "Add an action that stays in place in state 0; and lengthen the horizon from 2 to 3 "
        "decisions."
    )
    assert fix.horizon == irlid.min_horizon(fix.domain) == 3


def test_a_return_from_the_goal():
    domain = Domain.from_edges(list("sabb"), [0, 0, 0, 1], list("abbg"), initial="s")
    fix = irlid.repair(domain, "some")[1]
    assert fix.changes[0].items == [{"state": "g", "action": "return", "next_state": "s"}]
    assert not fix.domain.terminal and oracle_agrees(fix)


def test_an_undiscounted_infinite_horizon():
    domain = Domain.from_edges(list("ssab"), [0, 1, 0, 0], list("sabg"), initial="s")
    fixes = irlid.repair(domain, math.inf)
    assert all(map(oracle_agrees, fixes))
    assert only(fixes, "known").changes[0].items[0] == {"state": "a", "action": 0}
    assert only(fixes, "known").size == 3


def test_many_separate_parts_take_one_link_each():
    count = 3000
    domain = Domain.from_successors((np.arange(2 * count) ^ 1)[:, None], initial=irlid.ALL)
    fix = irlid.repair(domain, "some")[0]
    assert {change.kind: change.size for change in fix.changes} == {"link": count - 1, "stay": 1}
    assert irlid.min_horizon(fix.domain) < 10


def test_probabilities_that_hide_everything():
    domain = Domain.from_transitions(np.full((20, 2, 20), 1 / 20), initial=irlid.ALL)
    fix = only(irlid.repair(domain, 4), "stay")
    assert fix.size <= 20 and oracle_agrees(fix)


@pytest.fixture(params=[{}, {"searched_edges": 0}], ids=["small", "large"])
def any_size(request):
    with tuned(**request.param):
        yield


def test_the_anchor_is_the_action_that_restarts(any_size):
    domain = Domain.explore(lambda x: {"keep": min(x + 1, 9), "replace": 0}, initial=0)
    fix = only(irlid.repair(domain, math.inf, 0.9), "known")
    assert fix.description == "Fix the reward of action 'replace' in 10 states, such as 0."
    known = np.where(np.arange(20) == 0, 2.0, np.nan)
    fix = only(irlid.repair(domain, math.inf, 0.9, known=known), "known")
    assert (fix.size, fix.known[0]) == (9, 2) and np.isnan(known[1:]).all()


def test_labels_fractions_and_files_survive(tmp_path):
    odds = Fraction(1, 10**30)
    rows = [
        ((0, 1), "stay", "b", odds),
        ((0, 1), "stay", 7, 1 - odds),
        ((0, 1), "zig", 7, 1),
        ("b", 3, (0, 1), 1),
        (7, ("x",), (0, 1), 1),
    ]
    domain = Domain.from_edges(*map(list, zip(*rows, strict=True)), initial=(0, 1))
    fix = only(irlid.repair(domain, "some"), "stay")
    rows.append(((0, 1), "stay 2", (0, 1), 1))
    by_hand = Domain.from_edges(*map(list, zip(*rows, strict=True)), initial=(0, 1))
    assert fix.domain.pairs == by_hand.pairs and fix.domain.fingerprint == by_hand.fingerprint
    fix.domain.save(tmp_path / "fixed.npz")
    assert table_of(irlid.load(tmp_path / "fixed.npz")) == table_of(by_hand)
    data = json.loads(json.dumps(pickle.loads(pickle.dumps(fix)).to_dict(), allow_nan=False))
    assert data["changes"][0]["items"] == [
        {"state": [0, 1], "action": "stay 2", "next_state": [0, 1]}
    ]
    assert data["horizon"] == "some" and data["report"]["identifiable"]


@pytest.fixture
def roads(tmp_path):
    path = tmp_path / "roads.csv"
    path.write_text(
        "state,action,next_state,time,climb,x,y\n"
        "a,fast,b,1,2,0,0\na,slow,b,3,2,0,0\nb,on,c,1,-1,1,0\nb,skip,d,5,1,1,0\nc,on,d,2,2,1,1\n"
    )
    return irlid.load(path, initial="a", coordinates=["x", "y"])


def test_columns_and_coordinates_survive(roads):
    fixed = only(irlid.repair(roads, "some"), "stay").domain
    np.testing.assert_array_equal(fixed.columns["time"], [1, 3, np.nan, 1, 5, 2])
    np.testing.assert_array_equal(fixed.coordinates, roads.coordinates)


def test_features_get_no_new_actions_and_keep_their_form(roads):
    fixes = irlid.repair(roads, math.inf, reward=["time", "climb"])
    assert all(fix.domain.n_pairs == roads.n_pairs for fix in fixes)
    assert only(fixes, "feature").reward == ["time"]
    matrix = np.column_stack([roads.columns["climb"], roads.columns["time"]])
    fix = only(irlid.repair(roads, math.inf, reward=coo_array(matrix)), "feature")
    np.testing.assert_array_equal(fix.reward.toarray(), matrix[:, 1:])


@pytest.mark.parametrize("form", ["names", "dict", "frame", "matrix"])
def test_a_known_coefficient_stays_known(roads, form):
    columns = {name: roads.columns[name] for name in ("climb", "time")}
    columns["toll"] = np.array([1.0, 0, 0, 0, 0])
    roads = Domain(roads.parts._replace(columns=columns))
    reward = {"names": list(columns), "dict": columns, "frame": pd.DataFrame(columns)}.get(form)
    before, after = (2, 1) if reward is None else ("toll", "toll")
    reward = np.column_stack(list(columns.values())) if reward is None else reward
    fixes = irlid.repair(roads, math.inf, reward=reward, known={before: -1})
    assert only(fixes, "feature").known == {after: -1}
    assert len(only(fixes, "known").known) == 2
    for fix in fixes:
        assert irlid.audit(fix.domain, fix.horizon, reward=fix.reward, known=fix.known)


def test_rounding_is_no_repair():
    ring = Domain.from_successors(RING, initial=0)
    height = np.array([0, math.e, math.pi, math.tau])
    climb = (0.9 * height[np.ravel(RING)] - height.repeat(2)).round(4)
    reward = {"climb": climb, "right": np.tile([1, 0], 4)}
    assert irlid.repair(ring, math.inf, 0.9, reward=reward, precision=0) == []
    fix = only(irlid.repair(ring, math.inf, 0.9, reward=reward), "feature")
    assert list(fix.reward) == ["right"]
    fix = irlid.repair(ring, math.inf, 0.9, reward=reward, precision=1e-3)[0]
    assert fix.report.precision == 1e-3


def test_rounding_is_no_second_expert():
    shock = np.array([[1 / math.e, 1 - 1 / math.e], [2 / math.pi, 1 - 2 / math.pi]])
    moves = np.array([[[0.3, 0.7], [0.9, 0.1]], [[0.6, 0.4], [0.2, 0.8]]])
    table = np.stack([np.kron(move, shock) for move in moves], axis=1).round(6)
    domain = Domain.from_transitions(table, initial=irlid.ALL)
    assert irlid.second_expert(domain, math.inf, 0.9) is None


def test_an_intercept_is_not_dropped():
    features = [[1, state % 2, action] for state in range(4) for action in range(2)]
    fixes = irlid.repair(Domain.from_successors(RING, initial=0), 6, reward=features)
    assert only(fixes, "feature").changes[0].items == [{"feature": 1}]


def test_a_second_expert():
    lazy = Domain.from_successors([[0, 1], [0, 2], [1, 2]], initial=0)
    assert irlid.second_expert(lazy, math.inf, 0.5).discount == 0.9
    assert irlid.second_expert(Domain.from_successors(RING, initial=0), math.inf, 0.9) is None


def test_a_second_discount_is_tried_only_where_it_may_differ():
    spared = 0
    for seed in range(200):
        case, stages = random_case(seed, horizons=(3, math.inf)), []
        first = irlid.Expert(case.domain, case.horizon, case.discount)
        others = [other for other in (0.5, 0.9, 0.25) if other != float(case.discount)][:2]
        teams = ([first, irlid.Expert(case.domain, case.horizon, other)] for other in others)
        working = [team[1].discount for team in teams if irlid.audit_experts(team, **case.options)]
        with progress(stages.append):
            found = irlid.second_expert(case.domain, case.horizon, case.discount, **case.options)
        assert ([found.discount] if found else []) == working[:1], seed
        spared += not found and sum("trying discount" in stage for stage in stages) == 1
    assert spared > 5


@pytest.mark.parametrize("horizon", [5, "some"])
def test_a_large_domain_that_only_needs_trimming(horizon):
    domain = Domain.from_successors([[0, 1], [0, 2], [-1, -1], [0, 3]], initial=0)
    with tuned(searched_edges=0):
        assert kinds(irlid.repair(domain, horizon))[0] == ["unreachable"]


def test_running_out_of_time_is_not_an_empty_list():
    with pytest.raises(irlid.TimeLimitError):
        irlid.repair(Domain.from_successors(RING, initial=0), 9, time_limit=1e-9)


@pytest.mark.parametrize(
    "arguments",
    [{"domain": RING}, {"horizon": 0}, {"horizon": math.inf}, {"known": [1]}, {"reward": "x"}],
)
def test_bad_input(arguments):
    with pytest.raises(irlid.InputError):
        irlid.repair(
            **{"domain": Domain.from_successors(RING, initial=0), "horizon": 3} | arguments
        )


def test_on_a_map_a_link_is_a_door_in_the_thinnest_wall(tmp_path):
    path = tmp_path / "rooms.map"
    path.write_text("type octile\nheight 2\nwidth 6\nmap\n..@@..\n...@..\n")
    fix = only(irlid.repair(irlid.load(path, initial="0,0"), "some"), "link")
    assert fix.changes[0].items == [{"state": "1,2", "action": "link", "next_state": "1,4"}]


def test_when_only_a_goal_is_initial():
    fixes = irlid.repair(Domain.from_successors([[1, 2], [0, 2], [-1, -1]], initial=2), 4)
    assert fixes and all(map(oracle_agrees, fixes)) and "start" in kinds(fixes)[0]


def test_two_fates_that_no_choice_sways_need_a_link():
    rows = [(0, 0, 0, 0.5), (0, 0, 1, 0.25), (0, 0, 2, 0.25), (1, 0, 1, 1), (2, 0, 2, 1)]
    fix = irlid.repair(Domain.from_edges(*map(list, zip(*rows, strict=True)), initial=0), 9)[0]
    assert "link" in kinds([fix])[0] and oracle_agrees(fix)


def test_a_second_start_spares_a_longer_horizon():
    hall = Domain.explore(lambda x: {"w": max(x - 1, 0), "e": min(x + 1, 9)}, initial=0)
    fixes = irlid.repair(hall, 6)
    assert only(fixes, "horizon").horizon == 10
    assert only(fixes, "start").domain.initial == [0, 9]


def test_horizons_by_name():
    ring = Domain.from_successors(RING, initial=0)
    for name, horizon in ("inf", math.inf), ("least", "some"):
        assert kinds(irlid.repair(ring, name, 0.9)) == kinds(irlid.repair(ring, horizon, 0.9))
