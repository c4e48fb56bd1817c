"""A graph as compressed sparse rows, from an edge list, a matrix or networkx."""

import os
import re
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.errors import InputError, WrongTypeError
from fastlm.formats.edge_columns import EXPECTED
from fastlm.formats.edge_list import (
    BATCH_ROWS,
    EdgeCollector,
    Edges,
    check_sides,
    check_weights,
    choose_columns,
    read_edge_list,
)
from fastlm.io.dataframes import is_dataframe
from fastlm.io.tables.table import SAMPLE_ROWS, TableFile
from fastlm.models.node2vec.settings import Node2VecSettings
from fastlm.text.vocab.vocabulary import Vocabulary, fingerprint_of

GraphSource = Any
"""A path, a data frame, rows of two nodes and any weight, a SciPy matrix or a networkx graph."""

_INTEGER = re.compile("0|-?[1-9][0-9]*")


class Graph(NamedTuple):
    """Node i has edges to `neighbours[offsets[i]:offsets[i + 1]]`, which ascend."""

    nodes: Vocabulary
    offsets: Int64s
    neighbours: Int32s
    weights: Float64s | None  # positive, or None if all are equal

    @property
    def fingerprint(self) -> str:
        weights = [] if self.weights is None else [self.weights]
        return fingerprint_of(self.offsets, self.neighbours, *weights, self.nodes.text)

    def named_like(self, known: Vocabulary) -> "Graph":
        """Make the nodes strings or integers as a model's are, if they can be: 7 is "7"."""
        nodes = self.nodes
        if nodes.integer == known.integer:
            return self
        if known.integer and not all(map(_INTEGER.fullmatch, nodes.words)):
            raise InputError("the model's nodes are integers, and some of this graph's are not")
        renamed = Vocabulary(nodes.text, nodes.offsets, nodes.counts, known.integer)
        return self._replace(nodes=renamed)


def read_graph(source: GraphSource, settings: Node2VecSettings) -> Graph:
    if isinstance(source, Graph):
        return source
    if isinstance(source, str | os.PathLike):
        source = read_edge_list(source, settings.encoding, settings.columns, settings.weighted)
    is_directed = False
    if isinstance(source, Edges):
        edges = source
    elif sparse.issparse(source):
        edges = _edges_of_matrix(source, settings.weighted)
        is_directed = True  # a symmetric matrix has both directions already
    elif hasattr(source, "is_directed") and hasattr(source, "adj"):
        edges = _edges_of_networkx(source, settings.weighted)
        is_directed = source.is_directed()
    elif is_dataframe(source):
        edges = _edges_of_frame(source, settings)
    else:
        edges = _edges_of_rows(source, settings.weighted)
    return _compress(edges, is_directed if settings.directed is None else settings.directed)


def _compress(edges: Edges, is_directed: bool) -> Graph:
    """The weights of a repeated edge add up, but one that is listed both ways counts once."""
    size = len(edges.nodes)
    weights = edges.weights
    values = np.ones(len(edges.ends), bool) if weights is None else weights
    if weights is not None and weights.any():
        values = weights / weights.max()  # so that no sum overflows
    matrix = sparse.csr_array((values, tuple(edges.ends.T)), shape=(size, size))
    if not is_directed:
        matrix = matrix.maximum(matrix.T)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    if not matrix.nnz:
        raise InputError("the graph has no edges, or all their weights are 0")
    is_uniform = matrix.data.min() == matrix.data.max()
    offsets = matrix.indptr.astype(np.int64)
    neighbours = matrix.indices.astype(np.int32, copy=False)
    return Graph(edges.nodes, offsets, neighbours, None if is_uniform else matrix.data)


def _edges_of_matrix(matrix: Any, weighted: bool | None) -> Edges:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"an adjacency matrix is square, and this one has the shape {matrix.shape}. For a "
            "bipartite graph B, give scipy.sparse.bmat([[None, B], [B.T, None]])"
        )
    cells = sparse.coo_array(matrix)
    ends = np.column_stack([cells.row, cells.col])
    nodes = Vocabulary.of(range(matrix.shape[0]))
    if weighted is False:
        return Edges(nodes, ends[cells.data != 0], None)
    weights = check_weights(cells.data, lambda i: "row {:,}, column {:,}".format(*ends[i]))
    return Edges(nodes, ends, weights)


def _edges_of_networkx(graph: Any, weighted: bool | None) -> Edges:
    edges = EdgeCollector()
    nodes = list(graph)
    if len(set(edges.add_nodes(nodes, lambda i: f"the node {nodes[i]!r}"))) < len(nodes):
        raise InputError("two nodes are written alike, such as 1 and '1': give them distinct names")
    rows = iter(graph.edges() if weighted is False else graph.edges(data="weight", default=1))
    while batch := list(islice(rows, BATCH_ROWS)):
        edges.add_columns(list(zip(*batch, strict=True)), lambda i: f"the edge {batch[i][:2]}")
    return edges.finish()


def _edges_of_frame(native_frame: Any, settings: Node2VecSettings) -> Edges:
    import narwhals  # slow to import

    frame = narwhals.from_native(native_frame, eager_only=True)
    sample = enumerate(map(list, frame.head(SAMPLE_ROWS).iter_rows()))
    table = TableFile("the data frame", list(map(str, frame.columns)), sample, "row")
    indices = choose_columns(table, settings.columns, settings.weighted)
    edges = EdgeCollector()
    for start in range(0, len(frame), BATCH_ROWS):
        columns = [frame[start : start + BATCH_ROWS, index].to_list() for index in indices]
        edges.add_columns(columns, lambda row, start=start: table.where(start + row))  # type: ignore[misc]
    return check_sides(edges.finish(), table, indices)


def _edges_of_rows(source: Iterable[Any], weighted: bool | None) -> Edges:
    if isinstance(source, bytes | dict) or not np.iterable(source):
        raise WrongTypeError(
            "a graph is a path, a data frame, rows of edges, a SciPy matrix or a networkx graph, "
            f"not a {type(source).__name__}"
        )
    if isinstance(source, np.ndarray):
        if source.ndim == 2 and source.shape[0] == source.shape[1]:
            raise InputError(
                "a square array may be edges or an adjacency matrix: give its tolist() for the "
                "first, or a scipy.sparse.csr_array of it for the second"
            )
        starts = range(0, len(source), BATCH_ROWS)
        source = chain.from_iterable(map(np.ndarray.tolist, np.split(source, starts[1:])))
    edges = EdgeCollector()
    rows = iter(source)
    width = done = 0
    while batch := list(islice(rows, BATCH_ROWS)):
        widths = [len(row) if isinstance(row, tuple | list | np.ndarray) else 0 for row in batch]
        width = width or widths[0]
        allowed = {width} & ({3} if weighted else {2, 3})
        if set(widths) != allowed:
            bad = next(i for i, size in enumerate(widths) if size not in allowed)
            raise InputError(f"row {done + bad:,}: expected {EXPECTED}, not {batch[bad]!r:.80}")
        columns = list(zip(*batch, strict=True))[: 2 if weighted is False else 3]
        edges.add_columns(columns, lambda row, done=done: f"row {done + row:,}")  # type: ignore[misc]
        done += len(batch)
    return edges.finish()
