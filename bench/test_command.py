"""The whole command, from the start of its process. The peer is pandas, then SciPy's period."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

from bench.test_graph import scipy_levels, scipy_period
from bench.test_inputs import pandas_and_scipy, table  # noqa: F401

MAZE = Path(__file__).parents[1] / "examples" / "maze.csv"


def command(*arguments):
    words = [sys.executable, "-m", "irlid", "audit", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def first_line(path, *more):
    start = "node_0" if "strings" in path.name else "0"
    return json.loads(command(path, "--initial", start, "--json", *more).splitlines()[0])


def irlid_verdict(path):
    return first_line(path, "--horizon", "some")["identifiable"]


def irlid_side_by_side(path):
    """The default, which also finds the least horizon. The peer does not."""
    return first_line(path)["min_horizon"] > 1


def peer_script(path):
    """The same pipeline as a script of its own, which imports only what it uses."""
    imports = "import numpy as np, pandas as pd\nfrom scipy import sparse\n"
    imports += "from scipy.sparse import csgraph\n"
    functions = "".join(map(inspect.getsource, [scipy_levels, scipy_period, pandas_and_scipy]))
    script = f"{imports}{functions}assert pandas_and_scipy({str(path)!r})"
    return subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("method", [irlid_verdict, irlid_side_by_side, peer_script])
def test_large_table(benchmark, table, method):  # noqa: F811
    benchmark.group = f"the command on a CSV of 1e7 rows, {table.stem}"
    assert benchmark.pedantic(method, (table,), rounds=2)


def test_small_table(benchmark):
    benchmark.group = "the command on a small file"
    page = benchmark.pedantic(command, (MAZE, "--initial", "entrance"), rounds=7)
    assert "yes, least horizon 7" in page
