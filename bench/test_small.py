"""What a suite of thousands of small models pays for each, and what the import costs."""

import math
import subprocess
import sys

import pytest

import irlid
from bench import graphs
from tests import oracle
from tests.models import successor_model


@pytest.mark.parametrize("horizon", [3, 10, 100, math.inf])
@pytest.mark.parametrize("ends", [False, True])
def test_twenty_states(benchmark, ends, horizon):
    benchmark.group = "20 deterministic states, construction included"
    table = graphs.random_graph(80)
    if ends:
        table[7] = -1
    model = successor_model([[y for y in row if y >= 0] for row in table.tolist()])
    report = benchmark(
        lambda: irlid.audit(irlid.Domain.from_successors(table, initial=0), horizon, 0.5)
    )
    # This graph's answer is the same at every horizon from 10 on.
    assert report.ambiguity == oracle.ambiguity(model, [0], 12 if horizon == 100 else horizon, 0.5)


@pytest.mark.parametrize(
    "program", ["import numpy", "import numpy, irlid", "from irlid import audit"]
)
def test_import(benchmark, program):
    benchmark.group = "a process that only imports"
    benchmark.pedantic(subprocess.check_call, ([sys.executable, "-c", program],), rounds=10)
