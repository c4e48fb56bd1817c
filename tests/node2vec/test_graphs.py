import gzip
import json
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pytest
from scipy import sparse

import fastlm
from fastlm.formats import edge_list
from fastlm.models.node2vec.graph import read_graph

ROWS = [("ann", "bob", 2.0), ("bob", "cy", 0.5), ("cy", "ann", 1.0), ("cy", "di", 1.0)]
WEIGHTED = {(source, target): weight / 2 for source, target, weight in ROWS}
UNWEIGHTED = dict.fromkeys(WEIGHTED, 1)
NUMBERED = {("1", "2"): 1, ("2", "3"): 1, ("3", "1"): 1}


def edges_of(source, **settings):
    """Return each edge's weight over the greatest."""
    graph = read_graph(source, fastlm.Node2Vec(**{"directed": True} | settings))
    sources = np.repeat(np.arange(len(graph.nodes)), np.diff(graph.offsets))
    weights = np.ones(len(sources)) if graph.weights is None else graph.weights
    names = graph.nodes.words
    ends = ((names[a], names[b]) for a, b in zip(sources, graph.neighbours, strict=True))
    return dict(zip(ends, weights / weights.max(), strict=True))


def lines(template):
    return "".join(template.format(*row) + "\n" for row in ROWS)


@pytest.fixture
def file(tmp_path):
    def write(text, name="edges.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        lines("{} {} {}"),
        lines("  {}   {} {}  ").rstrip("\n"),
        "\ufeff" + lines("{}\t{}\t{}\r"),
        "# a graph\n% of four\n\n" + lines("{} {} {} # a note\n#ann di 9"),
        "source,target,weight\n" + lines("{},{},{},\n,,"),
        'Friends,,\n,,\n"Weight","To","From"\n' + lines('{2},"{1}", "{0}"'),
        "sep=;\nwho;whom;calls\n" + lines("{};{};{}").replace(".", ","),
        "protein1 protein2 combined_score\n" + lines("{} {} {}"),
        "The club's friends in May\n" + lines("{} {} {}"),
        ",0,1,2\n" + "".join("{},{},{},{}\n".format(i, *row) for i, row in enumerate(ROWS)),
        '"from" "to" "weight"\n'
        + "".join('"{}" "{}" "{}" {}\n'.format(i, *r) for i, r in enumerate(ROWS)),
        "Source,Target,Type,Id,Weight\n" + lines("{},{},Directed,7,{}"),
        lines("{} {} {} 1700000000"),
        lines("{} {} {{'kind': 'friend', 'weight': np.float64({})}}"),
        2 * ("\ufeffsrc|dst|weight\n" + lines("{}|{}|{}")),
        "".join(
            json.dumps(dict(zip(["from", "to", "weight"], row, strict=True))) + "\n" for row in ROWS
        ),
    ],
)
def test_weighted_files(text, file):
    assert edges_of(file(text)) == WEIGHTED
    assert edges_of(file(text), weighted=False) == UNWEIGHTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines("{} {}"), UNWEIGHTED),
        (lines("{} {} {{}}"), UNWEIGHTED),
        ("from to\n" + lines("{} {}"), UNWEIGHTED),
        ("node_1,node_2\n" + lines("{},{}"), UNWEIGHTED),
        ("head\trelation\ttail\n" + lines("{}\tknows\t{}"), UNWEIGHTED),
        ("source,target,year\n" + lines("{},{},199{:.0f}"), UNWEIGHTED),
        ("# FromNodeId\tToNodeId\n1\t2\n2 3\n3 \t1\n", NUMBERED),
        ("u,v\n1,2\n2,3\n3,1\n", NUMBERED),
        ("1.0 2\n2.000e+00 3\n3 1.0\n", NUMBERED),
        ("1.0 1.10\n1 1.1\n", {("1.0", "1.10"): 1, ("1", "1.1"): 1}),
        ("a b\n", {("a", "b"): 1}),
        ("u,v\n" + lines("{},{}"), UNWEIGHTED),
        ("0,1\n" + lines("{},{}"), UNWEIGHTED),
        ("0 1\n1 2\n2 0\n", {("0", "1"): 1, ("1", "2"): 1, ("2", "0"): 1}),
        ("0 1 1\n1 2 1\n2 0 1\n", {("0", "1"): 1, ("1", "2"): 1, ("2", "0"): 1}),
        ("user,item\n1,3\n2,3\n", {("1", "3"): 1, ("2", "3"): 1}),
        ("%Feb links\n%C3%85\ta\n%22b%22\ta\n", {("%C3%85", "a"): 1, ("%22b%22", "a"): 1}),
        ("%MatrixMarket matrix array real general\n2 2\n0\n1\n0\n0\n", {(1, 0): 1}),
        ("node1 node2\nnode3 node4\n", {("node1", "node2"): 1, ("node3", "node4"): 1}),
        ("start end\nend x\n", {("start", "end"): 1, ("end", "x"): 1}),
        ("root 1\n1 2\n2 3\n", {("root", "1"): 1, ("1", "2"): 1, ("2", "3"): 1}),
        ("# tags\n#a #b\n#b c#\n", {("#a", "#b"): 1, ("#b", "c#"): 1}),
        ("New York\tSão Paulo\n", {("New York", "São Paulo"): 1}),
        ('"Li, A.","the ""Ox"""\n007,7\n', {("Li, A.", 'the "Ox"'): 1, ("007", "7"): 1}),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 3\n", {(0, 2): 1}),
    ],
)
def test_other_files(text, expected, file):
    assert edges_of(file(text)) == expected


def test_a_decimal_comma_in_a_matrix_market_file_is_refused(file):
    with pytest.raises(fastlm.InputError, match="write decimal points"):
        edges_of(file("%%MatrixMarket matrix coordinate real general\n3 3 1\n1 3 1,5\n"))


def test_unknown_headings_are_told_by_being_an_isolated_edge(file):
    def read(rows):
        return list(edges_of(file("".join(f"{source},{target}\n" for source, target in rows))))

    path = list(pairwise(ascii_lowercase))
    with pytest.warns(fastlm.FastlmWarning, match="1 is taken for the header"):
        assert read([("drug", "disease"), *path]) == path
    matching = list(zip(ascii_lowercase, ascii_uppercase, strict=True))
    for rows in (path, matching, [("x1", "x2"), *path], [("ox", "elk"), *path[:3]]):
        assert read(rows) == rows


def test_columns_encodings_and_compression(file):
    text = "id,b,a,n\n" + lines("9,{1},{0},{2}")
    assert edges_of(file(text), columns="a,b,n") == WEIGHTED
    assert edges_of(file(lines("x {1} {0}")), columns=[3, 2]) == UNWEIGHTED
    assert edges_of(file(lines("{} {}").encode("utf-16")), encoding="utf-16") == UNWEIGHTED
    assert edges_of(file(gzip.compress(lines("{} {}").encode()), "edges.gz")) == UNWEIGHTED


@pytest.mark.parametrize("good_lines", [3, 300_000])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("1 2 -3", "the weight is -3"),
        ("1 2 nan", "the weight is nan"),
        ("1 2 heavy", "the weight is heavy"),
        ("1 2", "the weight is missing"),
        ("1", "a node is missing"),
        ("1 2 3 4", "expected two nodes.*'1 2 3 4'"),
        ('"1 2 3', "expected two nodes"),
    ],
)
def test_a_bad_line_is_named(bad, message, good_lines, file):
    path = file("# edges\n" + "1 2 3\n" * good_lines + f"\n{bad}\n4 5 6\n")
    with pytest.raises(fastlm.InputError, match=f"edges.txt, line {good_lines + 3:,}: {message}"):
        edges_of(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no edges"),
        ("# none\nsource,target\n", "holds no edges"),
        ("a\nb\n", "line 1: expected two nodes"),
        ("a\na b\nb c\n", "line 1: a node is missing"),
        ("a b\nb c 1\nc a 1\n", "line 1: the weight is missing"),
        (lines("{} knows {}"), "name them with `columns`"),
        ("0,1,1\n1,0,0\n1,0,0\n", "adjacency matrix"),
        (",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "adjacency matrix"),
        ("(0, 1)\n(1, 2)\n", "no brackets"),
        ("userId,movieId,rating\n1,2,4.0\n2,3,3.5\n", "'2' is under both 'userId' and 'movieId'"),
        ("1 2 0\n", "all their weights are 0"),
    ],
)
def test_refused_files(text, message, file):
    with pytest.raises(fastlm.InputError, match=message):
        edges_of(file(text))


def test_repeated_edges():
    rows = [("a", "b", 1), ("b", "a", 1), ("a", "c", 1), ("a", "c", 1)]
    both_ways = {("a", "b"): 0.5, ("b", "a"): 0.5, ("a", "c"): 1, ("c", "a"): 1}
    assert edges_of(rows, directed=None) == both_ways
    assert edges_of(rows, directed=None, weighted=False) == dict.fromkeys(both_ways, 1)


def test_frames_and_their_files(tmp_path, monkeypatch):
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    monkeypatch.setattr(edge_list, "BATCH_ROWS", 3)
    frame = pandas.DataFrame(ROWS, columns=["source", "target", "weight"])
    frame.to_parquet(tmp_path / "edges.parquet")
    for source in (
        frame,
        frame[["weight", "target", "source"]],
        pandas.DataFrame(ROWS),
        arrow.table(frame),
        frame.to_numpy(),
        tmp_path / "edges.parquet",
    ):
        assert edges_of(source) == WEIGHTED
    assert edges_of(pandas.DataFrame({"u": [1, 2], "v": [2.0, 3.0]})) == {(1, 2): 1, (2, 3): 1}
    with pytest.raises(fastlm.InputError, match="the data frame, row 1: a node is missing"):
        edges_of(pandas.DataFrame({"u": [1, 2], "v": [2, None]}))
    with pytest.raises(fastlm.InputError, match=r"row 1: the weight is -0\.5"):
        edges_of(frame.assign(weight=[1, -0.5, 1, 1]))
    with pytest.raises(fastlm.InputError, match="adjacency matrix"):
        edges_of(pandas.DataFrame(np.ones((5, 5))))
    with pytest.raises(fastlm.InputError, match="would be one node"):
        edges_of(pandas.DataFrame({"user_id": [1, 2], "item_id": [2, 3]}))


def test_networkx():
    networkx = pytest.importorskip("networkx")
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from(ROWS)
    assert edges_of(graph, directed=None) == WEIGHTED
    assert len(edges_of(graph.to_undirected(), directed=None)) == 2 * len(ROWS)
    assert ("(0, 0)", "(0, 1)") in edges_of(networkx.grid_2d_graph(2, 2))
    with pytest.raises(fastlm.InputError, match="written alike"):
        edges_of(networkx.Graph([(1, "1")]))
    with pytest.raises(fastlm.InputError, match=r"the edge \(1, 2\): the weight is -1"):
        edges_of(networkx.Graph([(1, 2, {"weight": -1})]))


def test_matrices():
    matrix = np.array([[0, 4, 0], [0, 0, 2], [0, 0, 0]])
    assert edges_of(sparse.csc_matrix(matrix), directed=None) == {(0, 1): 1, (1, 2): 0.5}
    assert len(edges_of(sparse.csr_array(matrix), directed=False)) == 4
    with pytest.raises(fastlm.InputError, match="row 0, column 1: the weight is -4"):
        edges_of(sparse.csr_array(-matrix))
    with pytest.raises(fastlm.InputError, match="is square"):
        edges_of(sparse.csr_array(matrix[:2]))
    with pytest.raises(fastlm.InputError, match="may be edges or an adjacency matrix"):
        edges_of(matrix)


def test_nodes_are_named_as_a_model_names_them():
    numbered, written, named = (
        read_graph(rows, fastlm.Node2Vec()) for rows in ([(1, -2)], [("1", "-2")], [("1", "02")])
    )
    assert list(written.named_like(numbered.nodes).nodes) == [1, -2]
    assert list(numbered.named_like(named.nodes).nodes) == ["1", "-2"]
    with pytest.raises(fastlm.InputError, match="the model's nodes are integers"):
        named.named_like(numbered.nodes)


def test_bad_rows():
    with pytest.raises(fastlm.InputError, match="row 1: expected two nodes"):
        edges_of([(1, 2), (1, 2, 3)])
    with pytest.raises(fastlm.InputError, match="row 0: expected two nodes"):
        edges_of(["ab", "bc"])
    with pytest.raises(fastlm.WrongTypeError, match="not a dict"):
        edges_of({1: [2]})
