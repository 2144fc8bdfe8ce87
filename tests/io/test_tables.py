import gzip
import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from irlid import ALL, InputError, load
from irlid.errors import Option
from irlid.io.files import NotAModelError
from tests.models import table_of

CLEAN = """state,action,next_state,probability,cost
NA,go,007,0.25,1.5
NA,go,Zürich,0.75,1.5
007,go,NA,1,
007,stay,007,1,-2
"""
TABLE = {
    ("007", "go"): {"NA": 1},
    ("007", "stay"): {"007": 1},
    ("NA", "go"): {"007": 0.25, "Zürich": 0.75},
}
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"').replace("1.5", '"1,5"'),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("state,action,next_state,p", " STATE ,Action,Next State,P"),
    "title": 'sep=,\nThe "model,,,,\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "blank rows": CLEAN.replace("\n", "\n  \n"),
    "padding": CLEAN.replace(",", " ,\xa0"),
    "spaced quotes": CLEAN.replace(",Zürich", ', "Zürich"').replace(",007", ', "007"'),
    "trailing delimiters": CLEAN.replace("1.5\n", "1.5,,\n").replace("1,\n", "1\n"),
    "fractions and percentages": CLEAN.replace("0.25", "1/4").replace("0.75", "75%"),
    "missing as NA": CLEAN.replace("1,\n", "1,NA\n"),
    "repeated header": CLEAN.replace("007,stay", CLEAN.splitlines()[0] + "\n007,stay"),
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "accents as on macOS": CLEAN.replace("ü", "u\u0308"),
    "no last newline": CLEAN.strip(),
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="edges.csv", initial=ALL, **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return load(tmp_path / name, initial=initial, **options)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_tables_as_people_save_them(read, way):
    domain = read(SAVED[way])
    assert list(table_of(domain).items()) == list(TABLE.items())
    np.testing.assert_equal(dict(domain.columns), {"cost": [np.nan, -2, 1.5]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("0,0,1\n", "no header row"),
        ("source,target\n", "no transitions"),
        ("state,State,next_state\n0,0,1\n", "two columns for state"),
        ("title\nsource,target\n\n0,1\n1,\n", "line 5 has no next_state"),
        ("source,target\n0,1\nTotal\n", "line 3 has no next_state"),
        ('source,target\n"a\nb",1\n1,"2\n2,0\n', "line 4 opens a quote"),
        ("source,target\n0,1\n1,0.0\n", "line 3: '0.0' may or may not be the label '0'"),
        ('source,target\n0,"1,300"\n1300,0\n', "line 2: '1,300' may or may not be"),
        ("source,target\n-,-\na,b\nb,a\n", "line 2: '-' looks like a unit"),
        ("source,target\n5,6\n6,5\nTotal,11\n", "line 4: 'Total' looks like a unit or a total"),
        (CLEAN.replace("0.75", "0,75"), "line 3 has 6 fields"),
        (CLEAN.replace("0.75", "high"), "line 3: the probability is 'high'"),
        (CLEAN.replace("0.75", "3/0"), "line 3: the probability is '3/0'"),
        (CLEAN.replace("0.75", "NA"), r"state 'NA', action 'go' \(line 3\) is nan"),
        (CLEAN.replace("0.75", "0.825"), r"action 'go' \(line 2\) sum to 1.075"),
        (CLEAN.encode("latin-1"), "line 3 is not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1 is not UTF-8"),
        (b"source,target\n0,1\0\n", "line 2 is not UTF-8 text, as it has a NUL character"),
    ],
)
def test_faults_name_the_line_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=f"edges.csv: .*{message}"):
        read(text)


def test_a_quoted_label_may_hold_delimiters_and_line_breaks(read):
    assert read('source,target\n0,"a,\n\n\n\n""b"\n1,0\n').states == ["0", "1", 'a,\n\n\n\n"b']


def test_a_label_keeps_the_control_characters_at_its_ends(read):
    assert read("source,target\n0,\x1b[1ma\x07\n").states == ["\x1b[1ma\x07", "0"]


def test_blocks_of_empty_rows_keep_the_count_of_lines(read):
    text = "from,to\n1,2\n" + ",\n" * 1_500_000 + "2,1\n"
    assert read(text).pairs == [(1, 2), (2, 1)]
    with pytest.raises(InputError, match="line 1500004 has no next_state"):
        read(text + "3,\n")


def test_gzip(read):
    zipped = gzip.compress(CLEAN.encode())
    assert table_of(read(zipped, "EDGES.CSV.GZ")) == TABLE
    with pytest.raises(InputError, match="not a whole gzip"):
        read(zipped[:-9], "edges.csv.gz")


def test_a_column_is_integers_only_if_every_label_is_plain(read):
    assert read("source,target\n10,9\n-1,5000000000\n").states == [-1, 9, 10, 5000000000]
    assert read(f"source,target\n10,9\n9,{2**70}\n").states == [9, 10, 2**70]
    assert read("source,target\nstart,0\n0,1\n1,goal\n").states == ["0", "1", "goal", "start"]
    assert read("source,target\n\xa010 ,9\n9,10\n").states == [9, 10]
    assert read("source,target\n10,7\n7,007\n").states == ["007", "10", "7"]


def test_small_and_fractional_probabilities_stay_exact(read):
    table = table_of(read("state,action,next_state,p\n0,0,0,1/3000017\n0,0,1,3000016/3000017\n"))
    assert table[0, 0][0] == Fraction(1, 3000017)
    assert table_of(read("state,action,next_state,p\n0,0,0,1e-400\n0,0,1,1\n"))[0, 0][0] > 0


def test_parallel_links_keep_file_order_and_columns_follow_their_pairs(read):
    text = "From,To,Length\n1,3,10\n2,1,20\n1,2,30\n1,2,40\n0,1,50\n1,2,35\n"
    domain = read(text, initial=1, terminal=2).reachable()
    assert domain.pairs == [(1, 2), (1, (2, 2)), (1, (2, 3)), (1, 3)]
    assert domain.columns["length"].tolist() == [30, 40, 35, 10]


def test_a_column_that_varies_within_a_pair_gives_its_expectation(read):
    domain = read("state,action,next_state,p,r,once\n0,0,0,0.25,4,\n0,0,1,0.75,8,5\n")
    assert (domain.columns["r"][0], domain.columns["once"][0]) == (7, 5)


def test_a_doubtful_column_stops_only_those_who_ask_for_it(read):
    text = "source;target;toll;note\n0;1;5;old\n1;0;1,250;new\n"
    columns = read(text).columns
    assert "toll" not in columns
    with pytest.raises(InputError, match=r"line 3: the ',' in '1,250' may be"):
        columns["toll"]
    with pytest.raises(InputError, match="line 2: 'note' is 'old', not a number"):
        columns["note"]
    assert read(text, decimal=",").columns["toll"].tolist() == [5, 1.25]
    assert read(text.replace(";5;", ";0,5;")).columns["toll"].tolist() == [0.5, 1.25]
    assert "toll" not in read(text.replace(";5;", ";0,5;").replace("1,250", "1.250")).columns


def test_thousands_that_cannot_be_decimals(read):
    values = ["1,500.5", "1.500,5", "1 500,5", "1'500", "1,500,000"]
    text = "source;target;toll\n" + "".join(f"0;{i};{v}\n" for i, v in enumerate(values))
    assert read(text).columns["toll"].tolist() == [1500.5, 1500.5, 1500.5, 1500, 1500000]


def test_names_and_coordinates(read):
    text = "u,v,lon,lat\n0,1,5,6\n1,2,7,8\n1,0,7,\n"
    options = {"names": {"state": "u", "next_state": "v"}, "coordinates": ("lon", "lat")}
    np.testing.assert_equal(read(text, **options).coordinates, [[5, 6], [7, 8], [np.nan] * 2])
    with pytest.raises(InputError, match="line 3: state 1 has another 'lon'"):
        read(text.replace("1,0,7", "1,0,9"), **options)


def test_initial_has_no_default(read):
    with pytest.raises(InputError, match="initial states are not given"):
        read(CLEAN, initial=None)


@pytest.mark.parametrize("text_type", [pa.string(), pa.large_string(), "dictionary"])
def test_parquet(tmp_path, text_type):
    text_type = pa.dictionary(pa.int32(), pa.string()) if text_type == "dictionary" else text_type
    columns = {
        "State": pa.array(["NA", "NA", "007", "007"], text_type),
        "action": pa.array(["go", "go", "go", "stay"], text_type),
        "next_state": pa.array(["007", "Zürich", "NA", "007"], text_type),
        "probability": pa.array([0.25, 0.75, 1, 1], pa.float32()),
        "cost": [1.5, 1.5, None, -2],
    }
    path = tmp_path / "edges.parquet"
    parquet.write_table(pa.table(columns), path, row_group_size=3)
    domain = load(path, initial="NA")
    assert table_of(domain) == TABLE
    np.testing.assert_equal(dict(domain.columns), {"cost": [np.nan, -2, 1.5]})
    parquet.write_table(pa.table({"source": [2**40, 1], "target": ["1", "2"]}), path)
    assert load(path, initial=1).pairs == [(1, 2), (2**40, 1)]
    parquet.write_table(pa.table({"source": [0, 1], "target": [1, None]}), path)
    with pytest.raises(InputError, match="row 2 has no next_state"):
        load(path, initial=0)


def test_a_table_of_many_blocks_loads_without_pandas_or_scipy(tmp_path):
    n = 150_000
    rows = (f"s{x},s{(x + 1) % n}\n" for x in np.random.default_rng(0).permutation(n).tolist())
    (tmp_path / "ring.csv").write_text("source,target\n" + "".join(rows))
    program = f"""
import sys, irlid
ring = irlid.load(sys.argv[1], initial="s0")
assert ring.dynamics.distance.tolist() == [int(state[1:]) for state in ring.states]
assert ring.n_pairs == {n} and not {{"pandas", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "ring.csv"], check=True)


LOOP = [("a", "a"), ("a", "b"), ("b", "a")]
PAIR = [(1, 2), (2, 1)]
CHANCY = {(0, "l"): {0: 0.5, 1: 0.5}, (0, "r"): {1: 1}, (1, "l"): {0: 0.25, 1: 0.75}}
BODY = "0,l,0,0.5\n0,l,1,0.5\n0,r,1,1\n1,l,0,0.25\n1,l,1,0.75\n"
GRAPHS = {
    "joined, each with a BOM": ("\ufefffrom,to\na,a\na,b\n\ufefffrom,to\nb,a\n", LOOP),
    "a header cell of two lines": ('from,to,"Cost\n(a, b)"\na,a,1\na,b,1\nb,a,2\n', LOOP),
    "a comment": ("from,to\na,a\n# upstairs\na,b\nb,a\n", LOOP),
    "a title with the header's words": ("Roads from A to B\nfrom,to\na,a\na,b\nb,a\n", LOOP),
    "a quote within a field": ('from,to,size\na,a,5" pipe\na,b,"x\ny"\nb,a,3" pipe\n', LOOP),
    "text without a header": ("a b\nb a\na a\n", LOOP),
    "an adjacency matrix": (",b,a\na,3,1\nb,,1\n", LOOP),
    "distances": ("state,a,b\na,1,2\nb,2,inf\n", LOOP),
    "spaces": ("from to\n1 2\n2 1\n", PAIR),
    "integers as floats": ("from,to\n1.0,2.0\n2.0,1.0\n", PAIR),
    "floats in one column, as after pandas' shift": ("from,to\n1,2.0\n2,1.0\n", PAIR),
    "a matrix with trailing commas": (",1,2,\n1,0,1,\n2,1,0,\n", PAIR),
    "no header, and trailing commas": ("1,2,\n2,1,\n", PAIR),
    "no header, and a first weight that is whole": ("1 2 4\n2 1 2.5\n", PAIR),
    "no header, and a comment of two words": ("#tail head\n1 2\n2 1\n", PAIR),
    "no header, and a first label with #": (
        "#a b\nb #a\nb b\n",
        [("#a", "b"), ("b", "#a"), ("b", "b")],
    ),
    "NetworkX, with CR": ("1 2 {'weight': 1}\r2 1 {}\r", PAIR),
    "aligned": ("  from   to\r\n     1 \t  2 \r\n \r\n     2    1", PAIR),
    "no header": ("# Nodes: 2 Edges: 2\n1\t2\n2\t1\n", PAIR),
    "a comment in prose": ("# links from x to y\n1 2\n2 1\n", PAIR),
    "SNAP": ("# Directed graph (each unordered pair)\n# FromNodeId\tToNodeId\n1\t2\n2\t1\n", PAIR),
    "SNAP, undirected": ("# Undirected graph: x.txt\n# FromNodeId\tToNodeId\n1 2\n", PAIR),
    "undirected, listed twice": ("# Undirected graph\n1 2\n2 1\n", PAIR),
    "KONECT": ("% sym unweighted\n% 1 2 2\n1 2\n", PAIR),
    "R's write.table": ('"from" "to"\n"1" 1 2\n"2" 2 1\n', PAIR),
    "a long field": ('from,to,shape\n1,2,"' + "1 2," * 400_000 + '"\n2,1,x\n', PAIR),
    "labels that begin with #": ("from,to\n#f00,b\nb,#f00\n", [("#f00", "b"), ("b", "#f00")]),
}


@pytest.mark.parametrize("way", GRAPHS)
def test_graphs_as_programs_write_them(read, way):
    text, pairs = GRAPHS[way]
    assert read(text, "links.txt").pairs == pairs


@pytest.mark.parametrize(
    "text",
    [
        "state,actions,next_state,probabilities\n" + BODY,
        "s,a,s',p\n" + BODY,
        "# state,action,next,prob\n" + BODY,
        "state,action,1,0\n0,l,0.5,1/2\n0,r,1,\n1,l,0.75,0.25\n",
        "state,action,0.0,1.0\n0,l,0.5,0.5\n0,r,0,1\n1,l,0.25,0.75\n",
        "1,0,action,state\n0.5,0.5,l,0\n1,0,r,0\n0.75,0.25,l,1\n",
        "state,action,next_state,proportion\n" + BODY,
        "state,action,0,1,cost\n0,l,0.5,0.5,1\n0,r,0,1,0\n1,l,0.25,0.75,0\n",
        "state,action,next_state,count\n0,l,0,7\n0,l,1,7\n0,r,1,3\n0,r,0,0\n1,l,0,1\n1,l,1,3\n",
    ],
)
def test_other_headers_and_shapes(read, text):
    assert table_of(read(text)) == CHANCY


def test_counts_are_as_precise_as_their_totals(read):
    domain = read("state,action,next_state,count\n0,0,0,10\n0,0,1,40\n1,0,0,1\n1,0,1,1\n")
    assert domain.dynamics.probabilities.rounding.tolist() == [0.01, 0.01, 0.25, 0.25]
    feature = read("state,action,next_state,count\n0,0,1,0\n1,0,0,5\n")
    assert feature.columns["count"].tolist() == [0, 5]


def test_a_wide_table_may_lead_to_a_terminal_state(read):
    domain = read("state,action,a,end\na,go,0.5,0.5\na,stop,0,1\n")
    assert table_of(domain) == {("a", "go"): {"a": 0.5, "end": 0.5}, ("a", "stop"): {"end": 1}}


def test_what_numpy_and_networkx_write(tmp_path):
    path = tmp_path / "edges.txt"
    np.savetxt(path, [[0, 0, 10], [10, 1, 0]], header="state action next_state")
    assert table_of(load(path, initial=0)) == {(0, 0): {10: 1}, (10, 1): {0: 1}}
    graph = nx.DiGraph([(1, 2, {"weight": 2.5, "name": "High Street"}), (2, 1, {"weight": 4.0})])
    for write in (nx.write_edgelist, nx.write_weighted_edgelist):
        write(graph, path)
        domain = load(path, initial=1)
        assert (domain.pairs, domain.columns["weight"].tolist()) == (PAIR, [2.5, 4])
    nx.write_edgelist(nx.path_graph([1, 2]), path)
    assert load(path, initial=1, undirected=True).pairs == PAIR


# The text, what its error says, the options that settle it, and the pairs that it then has.
ASKED = [
    (
        "from,move,to,Sum_Prob\n" + BODY,
        "'move' may be the action and 'Sum_Prob' may be the probability",
        {"names": {"action": "move", "probability": "Sum_Prob"}},
        list(CHANCY),
    ),
    ("from,to,w\n1,1,0.5\n1,2,0.5\n", "'w' may be the prob", {"names": {"action": None}}, None),
    ("from,how,to\n1,x,1\n1,y,2\n", "'how' may be the action", {"names": {"action": "how"}}, None),
    (
        "from,to,p\n1,1,0.5\n1,2,0.5\n",
        "without an action",
        {"names": {"probability": None, "action": None}},
        None,
    ),
    ("from,to\na,a\n# up, east\na,b\nb,a\n", "line 3 begins '# up'", {"comment": "#"}, LOOP),
    ("from,to,x\na,a,1\n#b,b\na,b,1\nb,a,1\n", "line 3 begins '#b'", {"comment": "#"}, LOOP),
    ("#N/A,2\n1,2\n2,1\n", "line 1: '#N/A' may be", {"verbatim": True}, None),
    ("#x y\na b\nb a\na a\n", "line 1", {"comment": "#"}, LOOP),
    (
        "state,action,0,1\n0,l,7,7\n0,r,0,3\n1,l,1,3\n",
        "are counts",
        {"kind": "counts"},
        list(CHANCY),
    ),
    ("1 2\n2 1 # back\n", "line 2 has 4 fields", {"comment": "#"}, PAIR),
    ("from,to\n1,2\n2,#N/A\n", "line 3: '#N/A' may be a label", {"verbatim": True}, None),
    ("from,to\na,b\nb,NA\n", "line 3: 'NA' may be a label", {"verbatim": True}, None),
    ("from,to\nhall,den\nden,Hall\n", "line 2: 'hall' may or may not", {"verbatim": True}, None),
    ("from;to\n1;1.300\n", "'1.300' may be text, or an integer", {"verbatim": True}, None),
    ("from,to\n1,1.23457E+11\n", "a spreadsheet has rounded", {"verbatim": True}, None),
    ("state,action,0,NaN\n0,0,0.5,0.5\n", "'NaN' may be a label", {"verbatim": True}, None),
    ("from,to\n1,2\nto,from\n1,3\n", "line 3 looks like a second header", {"verbatim": True}, None),
    ("1 5 2\n2 5 1\n", "'source', 'target'", {"header": ["source", "target", "weight"]}, None),
    ("x,y\n1,2\n2,1\n", "or else a header", {"names": {"state": "x", "next_state": "y"}}, PAIR),
    ("0,1\n1,2\n2,1\n", "pandas", {"names": {"state": "0", "next_state": "1"}}, PAIR),
    ("3 2\n1 2\n2 3\n", "numbers of nodes and edges", {"header": ["source", "target"]}, None),
    (",a,b\na,0.5,0.5\nb,1,0\n", "Markov chain", {"kind": "graph"}, LOOP),
    (",1,2\n1,2,1\n2,1,1\n", "or the next states", {"kind": "successors"}, None),
    (
        "from,to\nZürich,Bern\n".encode("cp1252"),
        "line 2 is not UTF-8",
        {"encoding": "cp1252"},
        [("Zürich", "Bern")],
    ),
    (
        "from\tto\r\n1\t2\r\n2\t1\r\n".encode("utf-16"),
        "line 1 is not",
        {"encoding": "utf-16"},
        PAIR,
    ),
]


@pytest.mark.parametrize(("text", "message", "options", "pairs"), ASKED, ids=[a[1] for a in ASKED])
def test_two_readings_are_named_with_the_option_that_settles_them(
    read, text, message, options, pairs
):
    with pytest.raises(InputError, match=message) as raised:
        read(text)
    assert options.keys() <= {part.name for part in raised.value.args if isinstance(part, Option)}
    domain = read(text, **options)
    assert pairs is None or domain.pairs == pairs


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("state,action,next_state,p\n0,0,0,25\n0,0,1,75\n", "percentages"),
        ("state,action,next_state,p\n0,0,0,2\n0,0,1,5\n", "if they are counts"),
        ("state,action,next_state,odds\n0,0,0,0.5\n0,0,1,0.5\n", "name their column"),
        ("from to travel time\n1 2 5\n", "line 1 has 4 names.* quote any name"),
        ("state,action,0,1\n0,0,0.5,1\n1,0,0.5,0\n", "transposed"),
    ],
)
def test_hints_at_the_usual_slips(read, text, hint):
    with pytest.raises(InputError, match=hint):
        read(text)


@pytest.mark.parametrize(
    "form", ["s{},s{}", '"s{}","s{}"', ' "s{}", "s{}"', "s{},s{},,", "s{} s{}"]
)
def test_lines_are_counted_across_blocks(read, form):
    n, header = 90_000, "from,to" if "," in form else "from to"
    text = f"title\n{header}\n\n" + "".join(form.format(x, (x + 1) % n) + "\n" for x in range(n))
    assert read(text).n_states == n
    with pytest.raises(InputError, match=f"line {n + 5} has"):
        read(text + "\nlast\n")


@pytest.mark.parametrize(
    "text",
    [
        "numpy>=2\nscipy\n",
        "numpy >= 2\nscipy >= 1\n",
        "To do\nwrite the paper\n",
        "name,score\na,1\n",
    ],
)
def test_other_text_is_no_model(read, text):
    with pytest.raises(NotAModelError):
        read(text, "notes.txt")


def test_truth_values_and_the_reading(read):
    domain = read("From,To,toll\n1,2,TRUE\n2,1,FALSE\n")
    assert domain.columns["toll"].tolist() == [1, 0]
    how = "state is 'From', next_state is 'To'; each row is an action, one way"
    assert domain.reading == {"columns": how}


def test_rows_without_a_next_state_hold_the_rewards_of_exits(read):
    text = (
        "state,action,next_state,p,reward\na,go,pit,0.2,-0.04\na,go,top,0.8,\ntop,,,,1\npit,,,,-1\n"
    )
    with pytest.raises(InputError, match=r"line 4 has no action.* exits=True"):
        read(text)
    domain = read(text, initial="a", exits=True)
    assert dict(zip(domain.pairs, domain.columns["reward"], strict=True)) == {
        ("a", "go"): -0.04,
        ("pit", "exit"): -1,
        ("top", "exit"): 1,
    }
    assert (domain.terminal, table_of(domain)["top", "exit"]) == (["terminal"], {"terminal": 1})
    with pytest.raises(InputError, match="line 6 has no next_state, but state 'a' has other rows"):
        read(text + "a,,,,3\n", exits=True)
