"""The whole command, from the start of its process. The peer is pandas, then SciPy's period."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.test_inputs import pandas_and_scipy, table  # noqa: F401

MAZE = Path(__file__).parents[1] / "examples" / "maze.csv"


def command(*arguments):
    words = [sys.executable, "-m", "irlid", "audit", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def irlid_audit(path):
    start = "node_0" if "strings" in path.name else "0"
    first = json.loads(command(path, "--initial", start, "--json").splitlines()[0])
    return first["identifiable"] and first["min_horizon"] > 1


# The peer runs in this process, so it pays for neither Python's start nor its imports.
@pytest.mark.parametrize("method", [irlid_audit, pandas_and_scipy])
def test_large_table(benchmark, table, method):  # noqa: F811
    benchmark.group = f"the command on a CSV of 1e7 rows, {table.stem}"
    assert benchmark.pedantic(method, (table,), rounds=2)


def test_small_table(benchmark):
    benchmark.group = "the command on a small file"
    page = benchmark.pedantic(command, (MAZE, "--initial", "entrance"), rounds=7)
    assert "yes, least horizon 7" in page
