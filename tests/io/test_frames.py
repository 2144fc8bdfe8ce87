"""Labelled objects in memory, Parquet data sets, workbooks and mappings."""

import json
import random
from fractions import Fraction
from functools import partial

import gymnasium
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from irlid import ALL, Domain, InputError, load
from irlid.io.columns import read_columns
from irlid.io.files import NotAModelError
from tests.models import random_model, table_of, to_domain

COLUMNS = {
    "state": ["b", "a", "a", "a"],
    "action": [0, 1, 0, 0],
    "next_state": ["a", "end", "b", "a"],
    "probability": [1, 1, 0.75, 0.25],
    "cost": [3, None, 1, 1],
}
FRAME = pd.DataFrame(COLUMNS)
TABLE = {("a", 0): {"a": 0.25, "b": 0.75}, ("a", 1): {"end": 1}, ("b", 0): {"a": 1}}
FRAMES = {
    "dict": COLUMNS,
    "pandas": FRAME,
    "objects": FRAME.astype(object),
    "nullable": FRAME.convert_dtypes(),
    "categories": FRAME.astype({"state": "category", "action": "category"}),
    "indexed": FRAME.set_index(["state", "action"]),
    "shuffled": FRAME.iloc[[2, 0, 3, 1]],
    "joined": pd.concat([FRAME[:1], FRAME[1:]]),
    "Arrow": pa.table(COLUMNS),
    "polars": pl.DataFrame(COLUMNS, strict=False),
    "polars' categories": pl.DataFrame(COLUMNS, strict=False).cast({"state": pl.Categorical}),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_from_table(kind):
    domain = Domain.from_table(FRAMES[kind], initial="a")
    assert table_of(domain) == TABLE
    np.testing.assert_equal(dict(domain.columns), {"cost": [1, np.nan, 3]})


def test_a_domain_comes_back_from_its_frame_and_its_matrix():
    rng = random.Random(1)
    for _ in range(30):
        domain = to_domain(*random_model(rng, stochastic=True))
        assert table_of(Domain.from_table(domain.to_frame(), initial=ALL)) == table_of(domain)
        rows = [[float(row.get(y, 0)) for y in domain.states] for row in table_of(domain).values()]
        assert domain.transitions().toarray().tolist() == rows
    lake = load("gym:FrozenLake-v1")
    copy = Domain.from_table(lake.to_frame(), initial=0)
    assert copy.fingerprint == lake.fingerprint
    assert np.array_equal(copy.columns["reward"], lake.columns["reward"])


@pytest.mark.parametrize("null", [None, np.nan, pd.NA, pd.NaT])
def test_nulls_are_never_labels(null):
    for targets in (["b", null], pd.Series(["b", null]), pd.Series([1, null], dtype=object)):
        with pytest.raises(InputError, match="missing"):
            Domain.from_edges(["a", "b"], None, targets, initial=ALL)
        with pytest.raises(InputError, match="row 2 has no next_state"):
            Domain.from_table({"from": ["a", "b"], "to": targets}, initial=ALL)


def test_an_integer_beside_its_text_is_one_label_or_an_error():
    columns = {"from": np.array([1, 2]), "to": ["2", "end"]}
    assert Domain.from_table(columns, initial=ALL).states == ["1", "2", "end"]
    with pytest.raises(InputError, match="the labels 2 and '2' may be one or two"):
        Domain.from_edges(columns["from"], None, columns["to"], initial=ALL)


def test_columns_and_masks_are_aligned_by_their_index():
    state, action, target, chance = (FRAME[name] for name in list(COLUMNS)[:4])
    domain = Domain.from_edges(state, action, target[::-1], chance.sort_values(), initial="a")
    assert table_of(domain) == TABLE
    with pytest.raises(InputError, match="indexes differ"):
        Domain.from_edges(state[1:], None, target[:-1], initial=ALL)
    for mask in ({"b": True}, pd.Series({"end": False, "b": True, "a": False})):
        assert domain.replace(initial=mask).initial == ["b"]
    assert domain.replace(initial=pd.Series([False, True, False])).initial == ["b"]
    assert domain.replace(initial=pd.Series(["b"], [7])).initial == ["b"]
    with pytest.raises(InputError, match="'c' is not a state"):
        domain.replace(initial=pd.Series({"a": True, "b": False, "c": False}))


def test_matrices_are_aligned_by_label():
    ring = pd.DataFrame(np.eye(3), list("abc"), list("bca"))
    assert Domain.from_graph(ring, initial=ALL).pairs == [("a", "b"), ("b", "c"), ("c", "a")]
    from_file = pd.DataFrame([[0, 1], [0, 1]], [10, 9], ["9", "10"])
    assert Domain.from_graph(from_file, initial=ALL).pairs == [(9, 10), (10, 10)]
    with pytest.raises(InputError, match="a row 'a', but no such column"):
        Domain.from_graph(ring.rename(columns={"a": "d"}), initial=ALL)
    wide = FRAME.pivot(index=["state", "action"], columns="next_state", values="probability")
    by_action = [wide.xs(action, level="action").iloc[::-1, ::-1] for action in (0, 1)]
    for P in (wide, wide.swaplevel(), wide.rename_axis([None, None]), by_action):
        assert table_of(Domain.from_transitions(P, initial="a")) == TABLE
    assert table_of(Domain.from_table(wide, initial="a")) == TABLE
    for missing in (None, -1):
        moves = pd.DataFrame({"up": [missing, 7], "down": [5, 5]}, [7, 5])
        wanted = {(5, "down"): {5: 1}, (5, "up"): {7: 1}, (7, "down"): {5: 1}}
        domain = Domain.from_successors(moves, initial=5)
        assert (table_of(domain), domain.states) == (wanted, [5, 7])


def test_a_matrix_of_counts(tmp_path):
    log = pd.DataFrame({"state": [0, 0, 0, 1, 0, 0], "action": 0})
    counts = pd.crosstab([log.state, log.action], log.state.shift(-1).rename("next_state"))
    np.save(path := tmp_path / "counts.npy", counts.to_numpy()[:, None])
    for read in (partial(Domain.from_table, counts), partial(load, path)):
        with pytest.raises(InputError, match="if they are counts, pass kind='counts'"):
            read(initial=0)
        domain = read(initial=0, kind="counts")
        assert table_of(domain) == {(0, 0): {0: 0.75, 1: 0.25}, (1, 0): {0: 1}}
        assert domain.dynamics.probabilities.rounding[0] == 1 / 8


def test_infinity_is_no_link_and_a_doubtful_zero_is_asked_about():
    inf = np.inf
    assert Domain.from_graph([[0, 5], [inf, inf]], initial=0).pairs == [(0, 1)]
    for graph in ([[0, 0], [2, inf]], sparse.csr_array(([0.0, 2], ([0, 1], [1, 0])))):
        with pytest.raises(InputError, match=r"at \(0, 1\) may be a link of length 0"):
            Domain.from_graph(graph, initial=0)
        assert Domain.from_graph(graph, initial=0, zero_is_link=True).pairs == [(0, 1), (1, 0)]
        assert Domain.from_graph(graph, initial=0, zero_is_link=False).pairs == [(1, 0)]


def test_parquet_data_sets_and_indexes(tmp_path):
    FRAME.to_parquet(tmp_path / "parts.parquet", partition_cols=["action"])
    (tmp_path / "parts.parquet" / "_SUCCESS").touch()
    FRAME.set_index(["state", "action"]).to_parquet(tmp_path / "index.parquet")
    for name in ("parts", "index"):
        assert table_of(load(tmp_path / f"{name}.parquet", initial=ALL)) == TABLE
    pd.DataFrame({"next_state": [1, 0]}).rename_axis("state").to_parquet(tmp_path / "range.pq")
    assert load(tmp_path / "range.pq", initial=0).pairs == [(0, 1), (1, 0)]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "model.xlsx"
    for row in [[], ["My model"], list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]:
        book.active.append([None, *row])
    book.create_sheet("empty")
    book.create_sheet("notes", 0).append(["Exported from R"])
    book.save(path)
    assert table_of(load(path, initial="a")) == TABLE
    book.create_sheet("old").append(["from", "to"])
    book["Sheet"]["D6"] = "#N/A"
    book.save(path)
    with pytest.raises(InputError, match="'empty', 'old'; pass sheet="):
        load(path, initial="a")
    with pytest.raises(InputError, match="line 6"):
        load(path, initial="a", sheet="Sheet")


@pytest.mark.parametrize(
    "outcomes",
    [{"a": 0.25, "b": Fraction(3, 4)}, [(0.75, "b"), [0.25, "a"]], ((0.25, "a"), (0.75, "b"))],
)
def test_from_mapping(outcomes):
    domain = Domain.from_mapping({"b": ["a"], "a": {1: "end", 0: outcomes}, "z": {}}, initial="a")
    assert (table_of(domain), domain.terminal) == (TABLE, ["end", "z"])


def test_gymnasiums_table_as_a_mapping_and_as_json(tmp_path):
    table, lake = gymnasium.make("FrozenLake-v1").unwrapped.P, load("gym:FrozenLake-v1")
    (tmp_path / "lake.json").write_text(json.dumps(table))
    for domain in (Domain.from_mapping(table, initial=0), load(tmp_path / "lake.json", initial=0)):
        assert domain.reachable().fingerprint == lake.fingerprint
        assert np.array_equal(domain.reachable().columns["reward"], lake.columns["reward"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({0: {"go": [(1, 0.5), (0, 0.5)]}}, "0.5 looks like a probability"),
        ({0: {0: 0.5, 1: 0.5}}, "0.5 looks like a probability"),
        ({"a": {"b": 3}, "b": {"a": 1}}, "a graph with weights"),
        ({0: {"go": [(1, 0, 0, "no")]}}, "state 0 must map"),
        ({0: {1: 1.0}, 1: {0: 1.0}}, "a graph with weights"),
        ({(0, "go"): {1: 1}, (1, "go"): {0: 1}}, "look like pairs"),
        ({"terminal": {"go": [(1, 0, 0, True)]}}, "but that has actions"),
        ({0: "a"}, "state 0 must map"),
        ({0: {"go": {0: 0.5}}}, "sum to 0.5"),
    ],
)
def test_mappings_of_other_shapes_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        Domain.from_mapping(table, initial=ALL)


def test_json(tmp_path):
    path = tmp_path / "model.json"
    path.write_text('{"1": {"go": {"1": "1/3", "2": "2/3"}, "0": 2}, "2": null}')
    wanted = {(1, "0"): {2: 1}, (1, "go"): {1: Fraction(1, 3), 2: Fraction(2, 3)}}
    assert table_of(load(path, initial=1)) == wanted
    path.write_text('{"a": {"go": "a", "go": "b"}}')
    with pytest.raises(InputError, match="the key 'go' twice"):
        load(path, initial=ALL)
    path.write_text('{"hall": {"go": " hall ", "back": "Hall"}}')
    with pytest.raises(
        InputError, match="action 'back': 'Hall' may or may not be the label 'hall'"
    ):
        load(path, initial=ALL)
    assert load(path, initial=ALL, verbatim=True).states == ["Hall", "hall"]
    path.write_text(' {"a\\u00e9\\"": {"go": "a\\u00e9\\""} ,\n"b:": null }\n')
    assert load(path, initial=ALL).states == ['aé"', "b:"]
    for text in ('{"a": {"go": "a"}', '{"a": {"go": "a"},}', '{"a": {"go": "a"}}{}', '{"\\x": {}}'):
        path.write_text(text)
        with pytest.raises(InputError, match=r"not JSON.*line 1"):
            load(path, initial=ALL)
    path.write_text('{"states": ["a"], "transitions": {"a": {"go": "a"}}}')
    with pytest.raises(NotAModelError):
        load(path, initial=ALL)


def test_a_slip_in_an_episodes_name_does_not_split_it():
    def episodes(*names):
        return read_columns({"episode": names}, labels={"episode": ["episode"]}).labels("episode")

    with pytest.raises(InputError, match="row 3: 'Monday' may or may not be the label 'monday'"):
        episodes("monday", "monday", "Monday")
    with pytest.raises(InputError, match="row 2: '1' may or may not be the label '\uff11'"):
        episodes("\uff11", "1", "2")
    assert len(episodes("aB", "Ab", "xKcd", "b", "XkCD")[0]) == 5


def test_named_columns_of_any_table(tmp_path):
    path, lake = tmp_path / "trips.csv", load("gym:FrozenLake-v1")
    path.write_text("Trip;at;action;w\n7;4;2;0,5\n7;terminal;NA;\n3;0;;1\n")
    wanted = {"episode": ["episode", "trip"], "state": ["state"], "action": ["action"]}
    options = {"labels": wanted, "numbers": {"weight": ["w"]}, "names": {"state": "at"}}
    for source in (path, pd.read_csv(path, sep=";", decimal=",")):
        found = read_columns(source, may_be_empty=["action"], **options)
        assert found.labels("episode")[0] == [3, 7]
        assert found.indices("state", lake.states, "a state").tolist() == [4, 11, 0]
        assert found.indices("action", lake.actions, "an action").tolist() == [2, -1, -1]
        np.testing.assert_equal(found.numbers("weight"), [0.5, np.nan, 1])
    with pytest.raises(InputError, match="line 3 has no action"):
        read_columns(path, **options).labels("action")
    with pytest.raises(InputError, match="line 2: 7 is not a state"):
        read_columns(path, **options).indices("episode", lake.states, "a state")
