"""Each route against the oracle on random models, chosen through the tuning."""

import math
import random
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest

import irlid
from bench.families import FAMILIES
from irlid import budget
from irlid.audits.ambiguity import Ambiguity
from irlid.nullity.loop import ROUTES, PostponedError
from irlid.nullity.seen_part import seen_part
from irlid.problem.question import read_question
from irlid.tuning import Tuning, tuned
from tests import oracle
from tests.models import random_model
from tests.questions import AS_IF_LARGE, Case, random_case, without

SHORTCUTS = "potentials", "anchor", "ties", "intervals", "last_decision", "cholesky", "frontier"
FLOATS = "singular_values", "whole_horizon"


def exact(seed):
    return random_case(seed)


def rounded(seed):
    return random_case(seed, inexact=True)


def anchored(seed):
    case = random_case(seed, inexact=seed % 2)
    first = [k for k, (_, action) in enumerate(oracle.pairs_of(case.model)) if not action]
    return case._replace(reward=random.Random(seed).choice(["state-action", "state"]), known=first)


def generic(rng, outcomes):
    weights = [rng.randint(10**8, 10**9) for _ in outcomes]
    return {y: Fraction(weight, sum(weights)) for y, weight in zip(outcomes, weights, strict=True)}


def with_shock(seed, has_memory=True, stochastic=False):
    """A random model times a shock that no action moves."""
    rng = random.Random(seed)
    (model, initial), k = random_model(rng, 3, stochastic=stochastic), rng.randint(2, 3)
    shock = (
        [generic(rng, range(k)) for _ in range(k)] if has_memory else [generic(rng, range(k))] * k
    )
    product = [
        [
            {k * y + w: chance * shock[z][w] for y, chance in action.items() for w in range(k)}
            for action in actions
        ]
        for actions in model
        for z in range(k)
    ]
    horizon, reward = rng.choice([4, 7, math.inf]), rng.choice(["state", "state-action"])
    return Case(product, [k * x for x in initial], horizon, Fraction(9, 10), reward, [], True)


def with_fresh_shock(seed):
    return with_shock(seed, has_memory=False)


def with_shock_and_chance(seed):
    return with_shock(seed, stochastic=True)


def with_shared_rows(seed):
    """Each action picks one of a few lotteries."""
    rng = random.Random(seed)
    n = rng.randint(2, 7)
    supports = [
        rng.sample(range(n), rng.randint(1, min(n, 3))) for _ in range(rng.randint(1, n + 1))
    ]
    rows = [generic(rng, support) for support in supports]
    model = [rng.choices(rows, k=rng.choice([0, 1, 2, 2, 2, 3]) or int(not x)) for x in range(n)]
    initial, horizon = (
        rng.choice([[0], list(range(n))]),
        rng.choice([1, 2, 3, 7, math.inf, math.inf]),
    )
    reward, known = rng.choice(["state", "state", "state-action"]), rng.choice([[], [], [0]])
    return Case(model, initial, horizon, Fraction(9, 10), reward, known, rng.random() < 0.7)


def decaying(seed):
    """A chain that mostly stays put, so that its far end shows only faintly."""
    rng = random.Random(seed)
    n, stay = rng.randint(12, 16), generic(rng, range(30))[0]
    stay = 1 - stay if seed % 2 else stay
    model = [[{x: stay, x + 1: 1 - stay}, {0: stay, 1: 1 - stay}] for x in range(n - 1)]
    model.append([{n - 1: Fraction(1)}, model[0][1]])
    return Case(model, list(range(n)), math.inf, Fraction(9, 10), "state", [], True)


# For each route: models that reach it, and a tuning that keeps earlier routes from answering.
TRIALS = {
    "unseen": (exact, {}),
    "potentials": (exact, {}),
    "anchor": (anchored, {}),
    "ties": (exact, {}),
    "intervals": (exact, without("ties")),
    "last_decision": (exact, {}),
    "frontier": (exact, {}),
    "equal_rows": (with_fresh_shock, {"equal_rows_from_length": 0}),
    "cholesky": (exact, without(*SHORTCUTS[:5])),
    "fold": (exact, {"fold_from_pairs": 0} | without(*SHORTCUTS)),
    "lumping": (with_shock, {}),
    "elimination": (exact, without(*SHORTCUTS)),
    "forcing": (rounded, {"forcing_from_pairs": 0} | without(*SHORTCUTS)),
    "just_reached": (rounded, {"forcing_from_pairs": 0} | without(*SHORTCUTS, "fold", "lumping")),
    "singular_values": (rounded, without(*SHORTCUTS)),
    "hidden_structure": (with_shock_and_chance, without("lumping")),
    "decay": (decaying, {}),
    "as_given": (rounded, without(*SHORTCUTS, "fold", "lumping")),
    "whole_horizon": (rounded, without(*SHORTCUTS, "singular_values")),
    "long_elimination": (exact, without(*SHORTCUTS, "elimination", *FLOATS)),
}


def test_every_route_has_a_trial():
    assert {route.__name__ for route in ROUTES} == set(TRIALS)


@pytest.mark.parametrize("is_large", [False, True], ids=["small", "as if large"])
@pytest.mark.parametrize("route", TRIALS)
def test_a_route_meets_the_oracle(route, is_large):
    (make, tuning), answered = TRIALS[route], 0
    for seed in range(1000, 1600):
        case = make(seed)
        with tuned(**(AS_IF_LARGE if is_large else {}) | tuning):
            report = irlid.audit(case.domain, case.horizon, case.discount, **case.options)
        if route in report.routes and report.to_dict()["ambiguity"] is not None:
            assert report.ambiguity == case.ambiguity(), seed
            if (answered := answered + 1) == 10:
                break
    assert answered >= 3


def test_shared_rows_give_both_bounds():
    closed = set()
    for seed in range(400):
        case = with_shared_rows(seed)
        domain, discounts = case.domain, [0.9, 0.5, 0.7][: 1 + seed % 3]
        experts = [irlid.Expert(domain, case.horizon, discount) for discount in discounts]
        with tuned(equal_rows_from_length=0, **without(*SHORTCUTS)):
            report = irlid.audit_experts(experts, **case.options)
        if set(report.routes) == {"equal_rows"}:
            closed.add((case.horizon == math.inf, len(experts)))
        if len(experts) == 1:
            assert report.ambiguity == case.ambiguity(), seed
        elif "equal_rows" in report.routes:
            assert irlid.check(experts, report.ambiguity, **case.options), seed
    assert closed >= {(False, 1), (True, 1), (True, 2)}


def drifting_grid(side, spell=lambda rows: rows, tied=False):
    """Two actions, each with its own drift in each cell. If `tied`, they move the column alike."""
    rng, cells = np.random.default_rng(side), np.arange(side**2).reshape(side, side)
    steps = [np.clip(np.arange(side) + step, 0, side - 1) for step in (1, -1)]
    moved = np.column_stack([cells.take(s, axis).ravel() for axis in (0, 1) for s in steps])
    drift = rng.dirichlet([3] * 4, (side**2, 2))
    if tied:
        drift[..., 2:] = rng.dirichlet([3] * 3, side)[cells.ravel() % side, None, :2]
        drift[..., :2] *= (1 - drift[..., 2:].sum(-1, keepdims=True)) / drift[..., :2].sum(
            -1, keepdims=True
        )
    x, a, b = np.indices(drift.shape).reshape(3, -1)
    return irlid.Domain.from_edges(x, a, moved[x, b], spell(drift).ravel(), initial=irlid.ALL)


@pytest.mark.parametrize("spell", [np.float64, np.float32, lambda rows: rows.round(6)])
@pytest.mark.parametrize("side", [7, 10])
def test_forcing_crosses_a_mesh_unless_something_is_hidden(side, spell):
    with tuned(forcing_from_pairs=0, **without("cholesky", "lumping")):
        domain = drifting_grid(side, spell)
        report = irlid.audit(domain, 6, 0.9)
        assert (report.routes, report.verify()) == (("forcing",), True)
        report = irlid.audit(drifting_grid(side, spell, tied=True), 6, 0.9)
        assert report.ambiguity_at_least == side - 1


@pytest.mark.parametrize("reward", ["state", "state-action"])
def test_forcing_starts_at_the_destination_of_a_network(reward):
    domain = FAMILIES["congested"](20_000).domain().replace(initial=range(2, 3000))
    report = irlid.audit(domain, 60, 0.9, reward=reward)
    with tuned(**without("forcing")):
        assert irlid.audit(domain, 60, 0.9, reward=reward)
    assert report and report.routes == ("forcing",)


@pytest.mark.parametrize("reward", ["state", "state-action"])
def test_one_solution_is_a_no_where_the_constant_shows(reward):
    """The chance of reaching the far corner is invisible until a decision can follow there."""
    domain = FAMILIES["bandit"](6000).domain()
    horizon = int(domain.dynamics.distance.max()) + 1
    verdict = Ambiguity(read_question(irlid.Expert(domain, horizon, 0.9), reward, None)).verdict()
    assert (verdict.lower, verdict.is_met) == (1, False)
    assert "just_reached" in {step.route for step in verdict.below}
    assert irlid.audit(domain, horizon, 0.9, reward=reward).ambiguity == 1
    assert irlid.min_horizon(domain, 0.9, reward=reward) == horizon + 1


def test_features_are_audited_on_the_part_that_is_seen():
    """A feature that is within the doubt of zero on that part gives no yes."""
    n, rng = 3000, np.random.default_rng(0)
    domain = irlid.Domain.from_successors((np.arange(n)[:, None] + [1, 2]) % n, initial=0)
    features = rng.random((2 * n, 2))
    question = read_question(irlid.Expert(domain, 4, 0.9), features, None)
    assert seen_part(question, Tuning()).n_pairs == 14
    assert irlid.audit(domain, 4, 0.9, reward=features).identified_features.all()
    features[:100, 0] *= 1e-6
    with pytest.raises(irlid.UndecidedError, match="within about"):
        irlid.audit(domain, 4, 0.9, reward=features)


def test_a_costly_count_waits_until_it_is_asked_for():
    waited = 0
    for seed in range(300):
        case = rounded(seed)
        with tuned(counted_edges=0, **without(*SHORTCUTS)):
            report = irlid.audit(case.domain, case.horizon, case.discount, **case.options)
            first = report.to_dict()
            with suppress(irlid.UndecidedError), budget.time_limit(1e-9):
                _ = report.ambiguity
            assert first["ambiguity_at_least"] <= report.ambiguity == case.ambiguity(), seed
        assert sum(cause.ambiguity for cause in report.causes) == report.to_dict()["ambiguity"]
        waited += first["ambiguity"] is None
    assert waited >= 5


@pytest.mark.parametrize(("size", "waits"), [(1000, False), (20_000, True)])
def test_a_count_waits_sooner_if_many_directions_are_left_open(size, waits):
    domain = FAMILIES["option"](size).domain()
    expert = irlid.Expert(domain.replace(initial=~domain.dynamics.terminal), 20, 0.95)
    found = Ambiguity(read_question(expert, "state", None)).count(is_hurried=True)
    assert found.lower and isinstance(found.failure, PostponedError) == waits


def test_a_count_that_waited_goes_on_where_it_stopped():
    resumed = 0
    for seed in range(300):
        case, heard = rounded(seed), {}
        for edges in 0, 10**9:
            stages = heard[edges] = []
            limits = {"counted_edges": edges, "presolve_from_columns": 0, **without(*SHORTCUTS)}
            with tuned(**limits), budget.progress(stages.append):
                report = irlid.audit(case.domain, case.horizon, case.discount, **case.options)
                resumed += report.to_dict()["ambiguity"] is None and "faint" in "".join(stages)
                assert report.ambiguity == case.ambiguity(), seed
        assert len({sum("faint" in stage for stage in own) for own in heard.values()}) == 1, seed
    assert resumed


def test_floats_take_over_where_elimination_is_too_costly():
    rng = np.random.default_rng(0)
    P = np.zeros((3, 400, 400))
    for action, x in np.ndindex(3, 400):
        P[action, x, rng.choice(400, 3, replace=False)] = 0.2, 0.3, 0.5
    domain = irlid.Domain.from_transitions(P, initial=irlid.ALL)
    assert "elimination" in irlid.audit(domain, math.inf, 0.9, reward="state").routes
    with tuned(patience=100):
        report = irlid.audit(domain, math.inf, 0.9, reward="state")
    assert (report.identifiable, report.method) == (True, "numerical")
    assert "singular_values" in report.routes


def test_an_expert_who_never_looks_ahead():
    for seed in range(150):
        case = random_case(seed, inexact=seed % 2)._replace(discount=0)
        report = irlid.audit(case.domain, case.horizon, 0, **case.options)
        assert report.ambiguity == case.ambiguity(), seed
        assert report.verify(), seed


@pytest.mark.parametrize("gap", [0, Fraction(1, 10**15), Fraction(1, 10**30)])
def test_exact_input_is_lumped_only_if_it_holds_exactly(gap):
    shock = [[Fraction(1, 4), Fraction(3, 4)], [Fraction(3, 5), Fraction(2, 5)]]
    model = [
        [{2 * y + w: shock[z][w] for w in (0, 1)} for y in (0, min(x + 1, 2))]
        for x in range(3)
        for z in (0, 1)
    ]
    model[0][0] = {0: shock[0][0] + gap, 1: shock[0][1] - gap}
    case = Case(model, [0], 9, Fraction(9, 10), "state-action", [], False)
    with tuned(fold_from_pairs=0):
        report = irlid.audit(case.domain, 9, case.discount)
    assert (report.ambiguity, "lumping" in report.routes) == (case.ambiguity(), not gap)
    assert report.method == "exact"


def test_plain_changes_answer_where_the_count_is_withheld():
    """Tauchen's chain is singular in floats, so only a bound on the ambiguity is known."""
    domain = FAMILIES["entry_exit"](10_000).domain()
    report = irlid.audit(domain, 20, 0.9)
    assert report.to_dict()["ambiguity"] is None
    assert not report.identifies({(0, 0): 1, (1, 0): -1})


def test_bonuses_on_groups_need_no_solver():
    domain = FAMILIES["savings"](5000).domain()
    report = irlid.audit(domain, 500, 0.9)
    assert report.identifies({(0, 2): 1, (5, 2): -1})
    assert not report.identifies({(0, 2): 1, (1, 2): -1})
    assert np.count_nonzero(report.freedom()) == domain.n_pairs * 4 // 5
    assert "_solutions" not in vars(report._vectors)
