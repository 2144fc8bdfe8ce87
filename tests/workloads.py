"""Seeded work of each kind, on about n states. `python -m tests.workloads N [NAME...]` runs it.

Each job returns plain values that depend only on n. Large sizes reach the kernels' paths that
small models do not: growing buffers, threads, prefetching and blocks.
"""

import math
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse

import irlid
from bench.families import FAMILIES
from bench.graphs import cycle_with_chord, ring_of_groups
from irlid import BitMatrix, Domain, Expert
from irlid.tuning import tuned

JOBS = {}


def job(function):
    JOBS[function.__name__] = function
    return function


def grid_table(n, stay=True):
    """Four moves on a square grid with shuffled states. A blocked move stays, or is missing."""
    side = math.isqrt(n)
    cell = np.random.default_rng(n).permutation(side * side).reshape(side, side)
    padded = np.pad(cell, 1, "edge") if stay else np.pad(cell, 1, constant_values=-1)
    moves = padded[:-2, 1:-1], padded[1:-1, 2:], padded[2:, 1:-1], padded[1:-1, :-2]
    return np.stack(moves, axis=2).reshape(-1, 4)[cell.ravel().argsort()]


def grid(n, stay=True):
    return Domain.from_successors(grid_table(n, stay), initial=0)


def random_table(n):
    table = np.random.default_rng(n).integers(0, n, (n, 3))
    table[:, 0] = np.roll(np.arange(n), 1)
    return table


def slippery(table, chances=(0.8, 0.1, 0.1)):
    """Each action may turn into one of its two neighbours."""
    n, width = table.shape
    state, action, slip = np.indices((n, width, 3)).reshape(3, -1)
    target = table[state, (action + np.array([0, 1, -1])[slip]) % width]
    return Domain.from_edges(state, action, target, np.array(chances)[slip], initial=0)


def adjacency(table):
    n, width = table.shape
    start = np.arange(0, table.size + 1, width)
    return sparse.csr_array((np.ones(table.size), table.ravel(), start), shape=(n, n))


def outline(report):
    if not report or len(report.pairs) < 1000:  # a large yes is past the checker's limit
        assert report.verify()
    return report.ambiguity_at_least, report.reason


@job
def graphs(n):
    chain = np.roll(np.arange(n), 1)[:, None]
    order = np.random.default_rng(n).permutation(n)
    tables = [random_table(n), grid_table(n), order[chain][order.argsort()], chain // 2 * 2]
    tables.append(ring_of_groups(4 * n + 1024))
    domains = [Domain.from_successors(table, initial=0) for table in tables]
    return (
        [irlid.period(adjacency(table)) for table in tables],
        [irlid.audit(domain, "some").reason for domain in domains],
        [(irlid.is_coverable(domain), irlid.is_decomposable(domain)) for domain in domains],
    )


@job
def horizons(n):
    domains = [grid(n), grid(n, stay=False), Domain.from_successors(random_table(n), initial=0)]
    least = [irlid.min_horizon(domain, 0.9) for domain in domains]
    return least, [outline(irlid.audit(domain, 12, 0.9)) for domain in domains]


@job
def long_horizons(n):
    side = math.isqrt(n)
    return [irlid.audit(grid(n, stay), 2 * side).ambiguity for stay in (True, False)]


@job
def stochastic(n):
    domain, side = slippery(grid_table(n)), math.isqrt(n)
    reports = irlid.audit(domain, side), irlid.audit(domain, math.inf, 0.9, reward="state")
    return [report.ambiguity for report in reports]


@job
def unstructured(n):
    return irlid.audit(slippery(random_table(n // 10 + 3)), 8, 0.5).ambiguity


@job
def rounded(n):
    slip = 1 / math.pi**2
    domain = slippery(grid_table(n // 4 + 4), (1 - 2 * slip, slip, slip))
    experts = [Expert(domain, math.inf, discount) for discount in (0.9, 0.5)]
    with tuned(skipped_routes={"equal_rows", "cholesky", "forcing"}):
        by_singular_values = irlid.audit_experts(experts).routes
    return outline(irlid.audit_experts(experts)), by_singular_values


@job
def features(n):
    table = grid_table(n)
    rng = np.random.default_rng(n)
    height = rng.random(len(table))
    climb = (height[table] - height[:, None]).ravel()
    domain = Domain.from_successors(table, initial=irlid.ALL).replace(terminal=0)
    columns = np.column_stack([rng.random((table.size, 3)), climb])[4:]
    report = irlid.audit(domain, math.inf, reward=columns)
    return outline(report), report.identified_features.tolist()


@job
def planning(n):
    domain = slippery(grid_table(n // 4 + 4))
    reward = np.random.default_rng(n).random(domain.n_pairs)
    experts = [Expert(domain, math.inf, discount) for discount in (0.9, 0.5)]
    policies = [irlid.soft_policy(domain, reward, math.inf, e.discount) for e in experts]
    finite = irlid.soft_policy(domain, reward, 9)
    flow = FAMILIES["mountain_car"](n + 300).domain()
    with tuned(fill_bytes=0):  # so that it iterates
        patient = irlid.soft_policy(flow, np.cos(np.arange(flow.n_pairs)), math.inf, 0.99)
    is_recovered = irlid.recover(experts, policies).residual < 1e-6
    return is_recovered, round(finite.sum()), round(patient.sum())


@job
def fitting(n):
    domain = slippery(grid_table(n // 4 + 4)).replace(initial=irlid.ALL)
    columns, found = np.random.default_rng(n).random((domain.n_pairs, 11)), []
    for horizon, width in [(6, 11), (math.inf, 11), (math.inf, 3)]:
        expert, own = Expert(domain, horizon, 0.9), columns[:, :width]
        data = irlid.simulate(expert, own.sum(axis=1), 500, length=6, seed=0)
        found.append(round(irlid.fit(expert, data, reward=own).log_likelihood))
    return found


@job
def routes(n):
    table, rng, found = grid_table(n // 16 + 9, stay=False), np.random.default_rng(n), []
    ends = rng.permutation(len(table))[:40]
    for turns in (False, True):
        network = Domain.from_successors(table, initial=0)
        trips = irlid.Routes(network, ends, np.roll(ends, 1), turns=turns)
        lengths = 1 + rng.random((trips.domain.n_pairs, 2))
        data = irlid.simulate(trips, lengths @ [-2, -1], 300, seed=0)
        found.append(round(irlid.fit(trips, data, reward=lengths).log_likelihood))
        found.append(irlid.audit_experts(trips, reward=lengths).ambiguity)
    return found


@job
def demonstrations(n):
    table, rng = grid_table(n, stay=False), np.random.default_rng(n)
    domain, state = Domain.from_successors(table, initial=irlid.ALL), np.arange(len(table))
    action = np.where(table < 0, -1, rng.random(table.shape)).argmax(axis=1)
    paths = np.column_stack([state, table[state, action]])
    actions = np.column_stack([action, action[paths[:, 1]]]).ravel()
    columns = {"episode": state.repeat(2), "state": paths.ravel(), "action": actions}
    found = (
        irlid.Demonstrations.from_paths(domain, paths),
        irlid.load_demonstrations(columns, domain),
    )
    return [data.counts().sum() for data in found]


@job
def textbook_models(n):
    found = []
    for name in "bus", "lifecycle", "tandem", "mountain_car", "gambler", "road":
        model = FAMILIES[name](n + 300)
        domain, columns = model.domain(), model.features()
        experts = [Expert(domain, math.inf, discount) for discount in (0.9, 0.5)]
        for team, reward in (experts, "state-action"), (Expert(domain, 30, 0.9), columns):
            with suppress(irlid.UndecidedError):  # at some sizes they lie near another answer
                found.append(bool(irlid.audit_experts(team, reward=reward)))
        found.append(round(irlid.soft_policy(domain, columns.sum(axis=1), math.inf, 0.9999).sum()))
    return found


@job
def repairs(n):
    return len(irlid.repair(grid(n, stay=False), "some"))


@job
def covering(n):
    domains = grid(n // 16 + 4), Domain.from_successors(random_table(n // 16 + 4), initial=0)
    ring = Domain.from_successors(cycle_with_chord(n // 16 + 9), initial=0)
    shuffles = np.random.default_rng(n).permuted(np.indices((n // 40 + 9, 3))[0], axis=0)
    domains += ring, Domain.from_successors(shuffles, initial=irlid.ALL)
    return [(irlid.mdp_cover_test(domain), irlid.covering_time(domain)) for domain in domains]


@job
def paths(n):
    horizon = n.bit_length() - 2
    matrix = irlid.path_matrix(Domain.from_successors([[0, 1], [1, 0]], initial=0), horizon)
    return irlid.exact_rank(matrix), irlid.path_rank(grid(n), math.isqrt(n))


@job
def bit_products(n):
    rng, side, counts = np.random.default_rng(n), 7 * math.isqrt(n), []
    for density in (2 / side, 0.01, 0.1, 0.6):
        a = rng.random((side + 1, side + 65), np.float32) < density
        b = rng.random((side + 65, side - 3), np.float32) < density
        a[:, ::2], b[::2, ::3] = False, False
        b[1::2, 1::3] = False  # so that no row fills
        product = (BitMatrix(a) @ BitMatrix(sparse.csr_array(b) if density < 0.1 else b)).to_dense()
        assert np.array_equal(product[-3:], a[-3:] @ b)
        counts.append(np.count_nonzero(product))
    return counts


@job
def ranks(n):
    rng, side = np.random.default_rng(n), 2 * math.isqrt(n) + 1
    left, right = rng.integers(-9, 10, (2, side, side - side // 10)).astype(float)
    large = (left[: side // 8] @ right[: side // 8].T).astype(int).astype(object) * 10**30 + 1
    cut = adjacency(random_table(n // 10 + 3))
    mesh = adjacency(grid_table(n // 10 + 9))
    long_rows = sparse.vstack([mesh[3:], rng.integers(1, 9, (3, mesh.shape[1]))])
    matrices = left, left @ right.T, large, cut[:, 1:], long_rows
    return [irlid.exact_rank(matrix) for matrix in matrices]


@job
def files(n):
    table = random_table(n)
    rows = [
        (f"s{x}é", "abc"[a], f"s{y}é", chance, x / 7)
        for (x, a), first in np.ndenumerate(table)
        for y, chance in ((first, "1/4"), (x, "0.75"))
    ]
    lines = ["state,action,next_state,probability,cost", *(",".join(map(str, r)) for r in rows)]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "edges.csv")).write_text("\n".join(lines), "utf-8")
        irlid.load(path, initial="s0é").save(saved := Path(folder, "edges.npz"))
        prism = [f"{x} {a} {y} 1" for (x, a), y in np.ndenumerate(table)]
        (path := Path(folder, "edges.tra")).write_text("\n".join([f"{n} {3 * n} {3 * n}", *prism]))
        return irlid.load(saved).fingerprint, irlid.load(path, initial=0).fingerprint


if __name__ == "__main__":
    for name in sys.argv[2:] or JOBS:
        print(name, end=" ", flush=True)
        print(str(JOBS[name](int(sys.argv[1])))[:70])
