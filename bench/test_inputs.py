"""From a file or an array to a `Domain`. For tables the peer is pandas, then SciPy's period."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy import sparse

import irlid
from bench import graphs
from bench.test_graph import scipy_period

ROWS = 10**7
TRANSITIONS = 10**6


@pytest.fixture(
    scope="module",
    params=[
        (labels, order) for labels in ("integers", "strings") for order in ("sorted", "shuffled")
    ],
    ids="-".join,
)
def table(request, tmp_path_factory):
    labels, order = request.param
    successors = graphs.random_graph(ROWS)
    rows = np.arange(ROWS) if order == "sorted" else np.random.default_rng(0).permutation(ROWS)
    names = pa.array(np.arange(len(successors)))
    if labels == "strings":
        names = pa.array([f"node_{x}" for x in range(len(successors))])
    columns = {
        "state": names.take(rows // 4),
        "action": rows % 4,
        "next_state": names.take(successors.ravel()[rows]),
    }
    path = tmp_path_factory.mktemp("tables") / f"{labels}-{order}.csv"
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))
    yield path
    path.unlink()


def pandas_and_scipy(path):
    frame = pd.read_csv(path)
    source, target = frame["state"], frame["next_state"]
    if not pd.api.types.is_integer_dtype(source):
        source, target = np.split(pd.factorize(pd.concat([source, target]))[0], 2)
    return scipy_period(sparse.csr_matrix((np.ones(len(frame)), (source, target)))) == 1


def load_and_audit(path):
    return irlid.audit(irlid.load(path, initial=irlid.ALL), "some").identifiable


@pytest.mark.parametrize("method", [load_and_audit, pandas_and_scipy])
def test_table(benchmark, table, method):
    benchmark.group = f"CSV of 1e7 rows, {table.stem}"
    assert benchmark.pedantic(method, (table,), rounds=2)


def tntp(table):
    links = (
        f"\t{x + 1}\t{y + 1}\t2590.25\t6\t0.15\t;\n" for x, row in enumerate(table) for y in row
    )
    return "<END OF METADATA>\n" + "".join(links), 4 * len(table)


def tra(table):
    lines = (
        f"{x} {i // 2} {y} {1 + i % 2}/3 a{i // 2}\n"
        for x, row in enumerate(table)
        for i, y in enumerate(row)
    )
    return f"{len(table)} {2 * len(table)} {4 * len(table)}\n" + "".join(lines), 2 * len(table)


def open_map(table):
    height = len(table) // 500
    return f"height {height}\nwidth 500\nmap\n" + ("." * 500 + "\n") * height, 2000 * height


@pytest.mark.parametrize(("suffix", "write"), [("tntp", tntp), ("tra", tra), ("map", open_map)])
def test_text_reader(benchmark, tmp_path, suffix, write):
    benchmark.group = "1e6 transitions of text"
    text, n_pairs = write(graphs.random_graph(TRANSITIONS).tolist())
    (path := tmp_path / f"model.{suffix}").write_text(text)
    assert (
        benchmark.pedantic(irlid.load, (path,), {"initial": irlid.ALL}, rounds=2).n_pairs == n_pairs
    )


@pytest.mark.parametrize("edges", [80, 10**7])
def test_from_successors(benchmark, edges):
    benchmark.group = f"from_successors, {edges:,} edges"
    table = graphs.random_graph(edges)
    domain = benchmark(irlid.Domain.from_successors, table, initial=0)
    assert np.array_equal(domain.dynamics.target, table.ravel())
