"""The options that take numbers, on a feature that is shaping but for its rounding."""

import numpy as np
import pytest

import irlid
from irlid.tuning import tuned
from tests.command import audit, table
from tests.questions import without

QUESTION = "--initial 0 --horizon inf --discount 1 --features length,climb"


def hills(path, spell):
    """Every route to node 5 climbs the same in all, so nothing tells what a climb costs."""
    rng = np.random.default_rng(0)
    height = 10 * rng.random(6)
    links = [(x, y) for x in range(5) for y in range(6) if x != y]
    rows = [(x, y, y, rng.random(), spell(height[y] - height[x])) for x, y in links]
    return table(path, rows, "length", "climb")


def test_a_stated_precision_replaces_the_one_that_is_read(tmp_path):
    path = hills(tmp_path / "hills.csv", lambda climb: round(climb, 2))
    (line,) = audit(path, QUESTION, "--json").lines
    assert (line["features"]["identified"], line["precision"] > 0) == ([True, False], True)
    assert "floating point, input +/-" in audit(path, QUESTION).words

    run = audit(path, QUESTION, "--precision 0 --report", tmp_path / "r.html")
    assert (run.status, run.err) == (0, "")
    assert "precision every number is exact as given" in run.words
    options = {"reward": ["length", "climb"], "initial": 0}
    assert [
        bool(irlid.audit_many([path], "inf", precision=e, **options)[0]) for e in (None, 0)
    ] == [
        False,
        True,
    ]
    with pytest.raises(irlid.InputError, match="precision"):
        irlid.audit_many([path], "inf", precision=2)


def test_a_withheld_answer_names_the_option_that_settles_it(tmp_path):
    path = hills(tmp_path / "hills.csv", lambda climb: round(climb, 4) / 3.14159)
    run = audit(path, QUESTION)
    assert run.status == 3 and "--precision 0" in run.words
    assert audit(path, QUESTION, "--precision 0").status == 0
    assert audit(path, QUESTION, "--precision 1e-3").status == 1


def test_a_known_coefficient(tmp_path):
    path = hills(tmp_path / "hills.csv", float)
    assert audit(path, QUESTION).status == 1
    run = audit(path, QUESTION, "--known-coefficient Climb=-1")
    assert run.status == 0 and "coefficients 'Climb' is -1" in run.words
    assert audit(path, QUESTION, "--known-coefficient length=-1").status == 1
    assert audit(path, QUESTION, "--known-coefficient length=-1 --known-action 5").status == 0


def test_an_expert_who_never_looks_ahead(tmp_path):
    path = hills(tmp_path / "hills.csv", float)
    assert audit(path, "--initial 0 --horizon 9 --discount 0 --json").values("ambiguity") == [4]


def test_the_episodes_are_counted_at_the_reward_that_is_assumed(tmp_path):
    path = hills(tmp_path / "hills.csv", float)
    question = path, "--initial 0 --horizon inf --features length"
    assert "name a likely one with --assume" in audit(*question).words
    (line,) = audit(*question, "--assume length=-9 --json").lines
    domain = irlid.load(path, initial=0)
    at = -9 * domain.columns["length"]
    needed = irlid.information(irlid.Expert(domain, "inf"), at, reward=["length"]).episodes_needed
    assert line["episodes_at_least"] == pytest.approx(needed(0.1))
    assert line["episodes_assumed"] == "the reward -9 'length'"
    assert audit(*question, "--assume width=1").status == 2


def test_a_costly_count_is_made_on_request(tmp_path):
    """Two starts that nothing enters give a no at once, and the other bonuses show only later."""
    rng = np.random.default_rng(0)
    P = np.zeros((5, 2, 5))
    P[:, :, 2:] = rng.dirichlet(np.ones(3), (5, 1))
    irlid.Domain.from_transitions(P, initial=irlid.ALL).save(path := tmp_path / "model.npz")
    question = "--horizon inf --discount 0.9 --reward state --json"
    with tuned(counted_edges=0, **without("lumping", "singular_values")):
        counts = [
            audit(path, question, more).lines[0]["ambiguity"]
            for more in ("", "--count", "--expect 4")
        ]
    assert counts == [None, 4, 4]
