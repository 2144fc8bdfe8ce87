"""The statements of Kim et al. and of Cao, Cohen and Szpruch, and the counterexamples to some."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import irlid
from bench.families import FAMILIES
from irlid import Domain, Expert
from irlid.budget import progress
from irlid.nullity.loop import ROUTES
from irlid.tuning import tuned
from tests import oracle
from tests.models import edge_model, random_model, reference_cases, successor_model, to_domain

NINE_TENTHS = Fraction(9, 10)
EXAMPLE_1 = to_domain(successor_model([[1, 2], [0], [1]]), [0])


def single_start_domains(count, stochastic=False):
    for seed in range(count):
        model, _ = random_model(random.Random(seed), stochastic=stochastic, terminals=False)
        yield model, to_domain(model, [0])


def test_path_rank_is_the_rank_of_the_path_matrix():
    for seed in range(300):
        rng = random.Random(seed)
        domain = to_domain(*random_model(rng, 5, stochastic=seed % 2))
        horizon, discount = rng.randint(1, 4), rng.choice([1, NINE_TENTHS])
        rows = np.asarray(irlid.path_matrix(domain, horizon, discount)).tolist()
        assert irlid.path_rank(domain, horizon, discount) == oracle.rank(rows), seed


def test_paths_from_everywhere_to_an_end_need_no_equations():
    spared = 0
    for seed in range(150):
        rng, stages = random.Random(seed), []
        domain = to_domain(*random_model(rng, 5, stochastic=seed % 2)).replace(initial=irlid.ALL)
        horizon, discount = rng.randint(1, 3), rng.choice([1, NINE_TENTHS])
        rows = np.asarray(irlid.path_matrix(domain, horizon, discount)).tolist()
        with progress(stages.append):
            assert irlid.path_rank(domain, horizon, discount) == oracle.rank(rows), seed
        spared += not stages and domain.n_states - len(domain.terminal) > 1
    assert spared > 10


def test_paths_need_no_equations_where_expected_returns_show_all():
    domain = FAMILIES["history"](16).domain()
    with tuned(skipped_routes={route.__name__ for route in ROUTES}):
        assert irlid.path_rank(domain, 5) == irlid.exact_rank(irlid.path_matrix(domain, 5))


@pytest.mark.parametrize("initial", [[0], [0, 1]])
def test_path_rank_adds_a_first_decision_only_for_several_starts(initial):
    domain, stages = Domain.from_successors([[0, 1], [0, 1]], initial=initial), []
    with progress(stages.append):
        assert irlid.path_rank(domain, 3) == 4
    assert any("first decision" in stage for stage in stages) == (len(initial) > 1)


def test_reference_path_ranks():
    for case in reference_cases():
        domain = to_domain(edge_model(case["edges"]), case["initial"])
        assert irlid.path_rank(domain, 3) == case["path_rank"]


def test_kim_theorem_1_and_its_stochastic_counterexample():
    for model, domain in single_start_domains(30):
        along_paths = oracle.invisible_space(model, [0], 4, 1, each_successor=True)
        assert irlid.audit(domain, 4).ambiguity + 1 == oracle.rank(along_paths)
        assert irlid.is_weakly_identifiable(domain, 4)
    uniform = Domain.from_transitions(np.full((3, 2, 3), 1 / 3), initial=0)
    assert irlid.period(uniform.graph()) == 1
    assert not irlid.is_weakly_identifiable(uniform, 5)
    assert irlid.audit(uniform, "some", reward="state").ambiguity == 2


def test_kim_proposition_1_strong_implies_weak():
    strong = [d for _, d in single_start_domains(60, stochastic=True) if irlid.audit(d, 6)]
    assert len(strong) > 10
    assert all(irlid.is_weakly_identifiable(domain, 6) for domain in strong)


def test_kim_proposition_2_returns_must_fix_the_reward():
    verdicts = set()
    for model, domain in single_start_domains(80, stochastic=True):
        if irlid.is_weakly_identifiable(domain, 4):
            along_paths = oracle.invisible_space(model, [0], 4, 1, each_successor=True)
            verdicts.add(verdict := bool(irlid.audit(domain, 4)))
            assert verdict == (oracle.ambiguity_of(along_paths, domain.n_pairs) == 0)
    assert verdicts == {True, False}


def test_kim_corollary_1_full_path_rank():
    verdicts = set()
    for (_, domain), horizon in itertools.product(single_start_domains(60), (2, 4, 6)):
        verdicts.add(verdict := bool(irlid.audit(domain, horizon)))
        assert verdict == (irlid.exact_rank(irlid.path_matrix(domain, horizon)) == domain.n_pairs)
    assert verdicts == {True, False}


def test_kim_theorem_2_twice_the_covering_time_suffices():
    covered = 0
    for _, domain in single_start_domains(300):
        covering = irlid.covering_time(domain)
        assert (covering is not None) == bool(irlid.audit(domain, "some"))
        if covering is not None:
            covered += 1
            for discount in (1, NINE_TENTHS):
                assert irlid.audit(domain, 2 * covering + 1, discount)  # T = 2 T0
    assert covered > 50


def test_kim_proposition_3_and_corollary_2_aperiodicity():
    verdicts = set()
    for model, domain in single_start_domains(200):
        if connected_components(domain.pair_graph(), connection="strong")[0] == 1:
            verdicts.add(is_aperiodic := irlid.period(domain.pair_graph()) == 1)
            assert irlid.is_coverable(domain) == bool(irlid.audit(domain, "some")) == is_aperiodic
            assert (oracle.ambiguity(model, [0], len(model) ** 2) == 0) == is_aperiodic
    assert verdicts == {True, False}


def test_kim_corollary_3_and_theorem_4_covering_only_suffices():
    one_way = Domain.from_successors([[0, 1], [1, 2], [2, -1]], initial=0)
    assert irlid.mdp_cover_test(one_way)
    shortest = 2 * irlid.covering_time(one_way) + 1
    assert all(irlid.audit(one_way, horizon) for horizon in range(shortest, shortest + 5))
    two_sources = Domain.from_successors([[0, 2], [1, 2], [2, -1]], initial=[0, 1])
    assert not irlid.mdp_cover_test(two_sources)
    assert irlid.audit(two_sources, "some")


def test_cao_theorem_1_every_potential_is_free():
    for _, domain in single_start_domains(40, stochastic=True):
        domain = domain.reachable()
        report = irlid.audit(domain, math.inf, 0.9)
        assert report.ambiguity == domain.n_states - 1
        potential = np.arange(domain.n_states) ** 2.0
        shaping = potential[domain.dynamics.pair_state] - 0.9 * domain.dynamics.matrix() @ potential
        assert report.identifiable or report.verify(shaping)


def test_cao_theorem_2_value_distinguishing():
    verdicts = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        P = [np.eye(4, dtype=int)[rng.integers(4, size=(2, 4))] for _ in range(2)]
        stacked = np.hstack([np.vstack(2 * np.eye(4, dtype=int) - p) for p in P])
        domains = [Domain.from_transitions(p, initial=irlid.ALL) for p in P]
        verdicts.add(
            verdict := bool(irlid.audit_experts([Expert(d, math.inf, 0.5) for d in domains]))
        )
        assert verdict == (oracle.rank(stacked.tolist()) == 2 * 4 - 1)
    assert verdicts == {True, False}


@pytest.mark.parametrize(("a", "b"), [(2, 3), (3, 5), (4, 7)])
def test_cao_lemma_1_coprime_cycles_give_every_long_return(a, b):
    successors = [[(x + 1) % b] + [0] * (x == a - 1) for x in range(b)]
    layers = to_domain(successor_model(successors), [0]).layers()
    assert not layers[a * b - a - b][0]
    assert all(layers[time][0] for time in range(a * b, 3 * a * b))
    # The lemma promises two ways to make up each such time.
    assert sum((a * b + 1 - laps * a) % b == 0 for laps in range(b + 1)) == 1


def test_cao_theorems_3_and_4_access_is_necessary_and_action_rank_suffices():
    sufficient = 0
    for _, domain in single_start_domains(120, stochastic=True):
        assert irlid.has_full_access(domain) or not irlid.audit(domain, "some")
        if irlid.has_full_access(domain, 6) and irlid.action_rank(domain, 6) == domain.n_states:
            sufficient += 1
            assert irlid.audit(domain, 6)
    assert sufficient > 20


def test_cao_theorem_4_has_no_converse():
    P = np.stack([np.eye(5), np.roll(np.eye(5), 1, axis=1)]) / 2 + 0.1
    domain = Domain.from_transitions(P, initial=0)
    assert irlid.action_rank(domain, 3, 0.9) == 3
    assert irlid.audit(domain, 3, 0.9).ambiguity == 0


@pytest.mark.parametrize("number", [Fraction, float])
def test_action_rank_against_all_sequences(number):
    for seed in range(80):
        rng = random.Random(seed)
        model, initial = random_model(rng, 4, stochastic=seed % 3)
        horizon, rows = rng.randint(1, 4), []
        for start, plan in itertools.product(initial, itertools.product(range(3), repeat=horizon)):
            mass, visits = {start: Fraction(1)}, [0] * len(model)
            for action in plan:
                now, mass = {x: share for x, share in mass.items() if model[x]}, {}
                for x, share in now.items():
                    visits[x] += share
                    for y, chance in model[x][action if action < len(model[x]) else 0].items():
                        mass[y] = mass.get(y, 0) + NINE_TENTHS * share * chance
            rows.append(visits)
        domain = to_domain(model, initial, number)
        assert irlid.action_rank(domain, horizon, 0.9) == oracle.rank(rows), seed


def test_action_rank_is_full_from_everywhere_only_with_a_discount():
    swap = Domain.from_transitions([[[0, 1, 0]], [[1, 0, 0]], [[0.5, 0.5, 0]]], initial=irlid.ALL)
    assert [irlid.action_rank(swap, 2, discount) for discount in (0.9, 1)] == [3, 2]
    queue = FAMILIES["queue_float"](10**5).domain().replace(initial=irlid.ALL)
    assert irlid.action_rank(queue, 20, 0.9) == queue.n_states
    with pytest.raises(irlid.InputError, match="past its limit"):
        irlid.action_rank(queue, 20)


def test_action_rank_when_only_a_goal_is_initial():
    for chance in 0.5, 1 / math.pi:
        domain = Domain.from_edges([0, 0], [0, 0], [0, 1], [chance, 1 - chance], initial=1)
        assert irlid.action_rank(domain, 3) == 0


def test_cao_example_1():
    assert irlid.action_rank(EXAMPLE_1, 7) == 3
    assert irlid.has_full_access(EXAMPLE_1, 7)
    assert [irlid.audit(EXAMPLE_1, h).ambiguity for h in (4, 5, 7)] == [1, 0, 0]
    assert irlid.min_horizon(EXAMPLE_1, 0.9) == 4


def _cycles_through_the_start(model, longest):
    layers = oracle.layers_of(model, [0], longest + 1)
    return [length for length in range(1, longest + 1) if 0 in layers[length]]


def test_cao_corollary_1_horizons_from_cycles():
    checked = 0
    for model, domain in single_start_domains(300):
        cycles = _cycles_through_the_start(model, 6)
        products = [a * b for a in cycles for b in cycles if math.gcd(a, b) == 1]
        if products and domain.dynamics.distance.min() >= 0:
            checked += 1
            assert irlid.audit(domain, int(domain.dynamics.distance.max()) + min(products))
    assert checked > 50


def test_cao_corollary_2_enough_independent_actions_act_as_deterministic():
    for model, crisp in single_start_domains(80):
        blurred = []
        for actions in model:
            targets = sorted({y for action in actions for y in action})
            share = Fraction(1, len(targets) + 1)
            blurred.append(
                [{y: share * (1 + (y in action)) for y in targets} for action in actions]
            )
        assert irlid.min_horizon(to_domain(blurred, [0])) == irlid.min_horizon(crisp)


def test_cao_theorem_5_which_policies_have_a_state_reward():
    verdicts = set()
    for seed, (model, _) in enumerate(single_start_domains(60, stochastic=True)):
        rng, n = random.Random(seed), len(model)
        domain = to_domain(model, list(range(n)))
        rows = [[a.get(y, 0) - acts[0].get(y, 0) for y in range(n)] for acts in model for a in acts]
        odds = [[0, *(rng.randint(-2, 2) for _ in actions[1:])] for actions in model]
        augmented = [[*row, gap] for row, gap in zip(rows, itertools.chain(*odds), strict=True)]
        verdicts.add(is_solvable := oracle.rank(augmented) == oracle.rank(rows))
        policy = np.concatenate([np.exp(logs) / np.exp(logs).sum() for logs in odds])
        found = irlid.recover(Expert(domain, math.inf, 0.9), policy, reward="state")
        assert (found.residual < 1e-8) == is_solvable, seed
    assert verdicts == {True, False}


def test_cao_corollaries_3_and_4_state_rewards():
    verdicts = set()
    for model, _ in itertools.chain(single_start_domains(80), single_start_domains(80, True)):
        domain, n = to_domain(model, list(range(len(model)))), len(model)
        rows = [[a.get(y, 0) - acts[0].get(y, 0) for y in range(n)] for acts in model for a in acts]
        report = irlid.audit(domain, math.inf, 0.9, reward="state")
        assert report.ambiguity == n - oracle.rank(rows) - 1
        if domain.is_deterministic:
            verdicts.add(irlid.is_decomposable(domain))
            assert irlid.is_decomposable(domain) == bool(report)
    assert verdicts == {True, False}


def test_the_conditions_take_the_sources_own_horizon():
    lake = irlid.load("gym:FrozenLake-v1")
    assert irlid.action_rank(lake, "own", 0.9) == irlid.action_rank(lake, lake.horizon, 0.9)
    assert irlid.has_full_access(lake, "own")
