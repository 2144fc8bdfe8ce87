"""Threads, fork, pickling and interruptions change no answer."""

import copy
import math
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import irlid
from irlid import BitMatrix, Domain, Expert, budget
from irlid.linalg.chain import Chain
from irlid.linalg.normal_equations import NormalEquations
from tests.workloads import JOBS, grid, grid_table, random_table, slippery

HANG = 120  # seconds; no test comes near it
SIZE = 36
ROUNDED = (1 - 2 / math.pi**2, 1 / math.pi**2, 1 / math.pi**2)
FEATURES = np.random.default_rng(0).random((4 * SIZE, 2)) @ [[1, 0, 1], [0, 1, 1]]
KNOWN = np.where(np.arange(4 * SIZE) % 9, np.nan, 1)
REPORTS = {
    "yes": lambda: irlid.audit(grid(SIZE), 30),
    "short": lambda: irlid.audit(grid(SIZE), 4, 0.9),
    "some, yes": lambda: irlid.audit(grid(SIZE), "some"),
    "some, no": lambda: irlid.audit(grid(SIZE, stay=False), "some"),
    "some, states": lambda: irlid.audit(slippery(grid_table(SIZE)), "some", reward="state"),
    "stochastic": lambda: irlid.audit(slippery(grid_table(SIZE)), 5),
    "rounded": lambda: irlid.audit(slippery(grid_table(SIZE), ROUNDED), math.inf, 0.9),
    "features": lambda: irlid.audit(grid(SIZE), 1, reward=FEATURES),
    "known": lambda: irlid.audit(grid(SIZE), math.inf, 0.5, known=KNOWN),
    "experts": lambda: irlid.audit_experts(
        [Expert(grid(SIZE, stay=False), 4), Expert(grid(SIZE), math.inf, 0.9)]
    ),
}


def read_all(report):
    """Every lazy part that the report has."""
    found = [report.reason, report.verify(), report.witness_horizon]
    found.append(None if report.witness is None else report.verify(report.witness))
    with suppress(irlid.UndecidedError):
        found += [report.basis().shape, report.identifies(np.eye(len(report.pairs))[0])]
    return [*found, report.to_dict()]


def together(function, threads=4):
    barrier = threading.Barrier(threads)

    def run(_):
        barrier.wait(HANG)
        return function()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(run, range(threads), timeout=HANG))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
def test_threads_share_a_report(make):
    report = make()
    assert together(lambda: read_all(report)) == [read_all(make())] * 4


def test_threads_share_a_domain():
    def ask(domain):
        reports = irlid.audit(domain, 9), irlid.audit(domain, math.inf, 0.5, reward="state")
        return irlid.min_horizon(domain), domain.fingerprint, [r.ambiguity for r in reports]

    for make in (lambda: grid(2500), lambda: slippery(grid_table(100))):
        assert together(lambda shared=make(): ask(shared)) == [ask(make())] * 4  # noqa: B008


def test_threads_share_a_solver_that_has_yet_to_factorise():
    domain = slippery(grid_table(10_000))
    dynamics, ones = domain.dynamics, np.ones(domain.n_states)
    moves = domain.transitions()
    for _ in range(3):
        chain = Chain(dynamics, direct=True)
        chain.follow(1 / np.diff(dynamics.pair_start)[dynamics.pair_state], 0.9)
        np.testing.assert_allclose(together(partial(chain.solve, ones)), 10)
        solve = partial(NormalEquations(moves, 1e-6).solve, moves.T @ (moves @ ones), 1e-12)
        np.testing.assert_allclose(together(solve), 1, 1e-3)


def test_threads_share_layers():
    domain = Domain.from_successors(random_table(200_000), initial=0)
    layers = domain.layers()
    assert together(lambda: layers[12].sum()) == [domain.layers()[12].sum()] * 4


def test_a_waiting_audit_holds_up_no_other_thread():
    entered, released = threading.Event(), threading.Event()

    def wait(stage):
        entered.set()
        released.wait(HANG)

    def ask():
        return irlid.audit(
            Domain.from_successors(random_table(50), initial=0), "some", reward="state"
        ).min_horizon

    def ask_and_wait():
        with budget.progress(wait):
            return ask()

    with ThreadPoolExecutor(2) as pool:
        waiting = pool.submit(ask_and_wait)
        try:
            assert entered.wait(HANG)
            other = pool.submit(ask).result(HANG / 4)
        finally:
            released.set()
        assert waiting.result() == other


def run_jobs():
    return [job(SIZE) for job in JOBS.values()], JOBS["bit_products"](30_000)


@pytest.mark.skipif(sys.platform != "linux", reason="only there is fork safe with system libraries")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_works_after_its_parent_has():
    expected = run_jobs()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run_jobs).get(HANG) == expected


def copies(value):
    protocols = (2, pickle.HIGHEST_PROTOCOL)
    return [copy.deepcopy(value), *(pickle.loads(pickle.dumps(value, p)) for p in protocols)]


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
def test_reports_pickle_before_and_after_use(make):
    report = make()
    before = copies(report)
    expected = read_all(report)
    assert all(read_all(twin) == expected for twin in before + copies(report))


def test_other_objects_pickle():
    domain = slippery(grid_table(SIZE))
    expert = Expert(domain, math.inf, 0.9)
    for twin in copies(expert):
        assert (twin.domain.fingerprint, twin.discount) == (domain.fingerprint, 0.9)
        assert not twin.domain.dynamics.target.flags.writeable
    assert all((twin[3] == domain.layers()[3]).all() for twin in copies(domain.layers()))
    assert copies(irlid.ALL) == [irlid.ALL] * 3
    for matrix in (BitMatrix(np.eye(200)), BitMatrix(np.tri(200))):
        assert all(twin @ twin == matrix for twin in copies(matrix))

    recovery = irlid.recover(expert, irlid.soft_policy(domain, FEATURES[:, 0], math.inf, 0.9))
    before = copies(recovery)
    assert recovery.report.ambiguity == SIZE - 1
    for twin in before + copies(recovery):
        assert np.array_equal(twin.reward, recovery.reward) and twin.report.ambiguity == SIZE - 1
    for repair in irlid.repair(grid(SIZE, stay=False), "some"):
        assert {str(twin) for twin in copies(repair)} == {str(repair)}


def test_errors_pickle():
    kinds = [irlid.IrlidError]
    for kind in kinds:  # which grows as the loop runs
        kinds += kind.__subclasses__()
        error = kind("why")
        for twin in copies(error):
            assert (type(twin), str(twin), vars(twin)) == (type(error), str(error), vars(error))


def interrupted_at(stage_number):
    """Ctrl-C, as it strikes at one progress message."""
    numbers = count()

    def listen(stage):
        if next(numbers) == stage_number:
            raise KeyboardInterrupt

    return budget.progress(listen)


@contextmanager
def out_of_time():
    with budget.time_limit(1e-9):
        with suppress(irlid.TimeLimitError):
            while True:
                budget.check()
        yield


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
def test_a_report_survives_an_interruption_at_any_stage(make):
    report, stages = make(), []
    with budget.progress(stages.append):
        expected = read_all(report)
    assert stages
    for number in range(0, len(stages), len(stages) // 6 + 1):
        report = make()
        with pytest.raises(KeyboardInterrupt), interrupted_at(number):
            read_all(report)
        assert read_all(report) == expected


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
def test_a_report_survives_a_time_limit(make):
    report = make()
    with pytest.raises(irlid.TimeLimitError), out_of_time():
        read_all(report)
    # Words that were written in a hurry may say less.
    assert read_all(report)[1:-1] == read_all(make())[1:-1]


def test_layers_survive_a_time_limit():
    dense = Domain.from_successors(np.tile(random_table(100_000), 20), initial=0)
    layers, expected = dense.layers(), dense.layers()[12]
    with pytest.raises(irlid.TimeLimitError), out_of_time():
        layers[12]
    assert np.array_equal(layers[12], expected)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_call_that_would_run_for_long():
    script = """
import signal
from irlid import budget
from tests.workloads import *
signal.signal(signal.SIGINT, signal.default_int_handler)
matrix = adjacency(np.random.default_rng(0).integers(0, 10**5, (10**5, 6)))
try:
    with budget.progress(lambda stage: print("running", flush=True)):
        irlid.exact_rank(matrix)
except KeyboardInterrupt:
    print("then", irlid.exact_rank([[1, 2], [2, 4]]))
"""
    command, root = [sys.executable, "-c", script], Path(__file__).parents[1]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root) as child:
        try:
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=HANG)[0].endswith("then 1\n")
        finally:
            child.kill()
