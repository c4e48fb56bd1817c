"""The random walks on a graph, which take the place of a corpus. They are drawn when needed."""

import numpy as np

from fastlm._base.arrays import Int32s, Int64s, offsets_of
from fastlm._base.threads import count_threads, map_in_threads, map_slices
from fastlm._native.graphs.walks import Walker
from fastlm._native.text.tokens import add_counts, renumber
from fastlm.models.node2vec.graph import Graph
from fastlm.models.node2vec.settings import Node2VecSettings
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded, count_ids
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, order_by_count
from fastlm.training.epochs import draw_key

_BATCH_TOKENS = 1 << 16  # that are drawn at a time, and then are still in the cache
_COUNTED_TOKENS = 1 << 24  # or one walk from each node, if that is more


class RandomWalks:
    """An epoch's walks, numbered from 0. They hold the graph's ids, and `padding` after a dead end.

    `vocabulary` has the nodes by their visits in an epoch, as a sample of walks predicts
    them. A node's id in it is `ranks[node]`.
    """

    tokenizer = Tokenizer.of("whitespace")

    def __init__(self, graph: Graph, settings: Node2VecSettings) -> None:
        self.length = settings.walk_length
        self.count = settings.walk_count * len(graph.nodes)
        self.batch_size = min(self.count, -(-_BATCH_TOKENS // self.length))
        self.padding = len(graph.nodes)
        self.mean_degree = len(graph.neighbours) / len(graph.nodes)
        self.fingerprint = graph.fingerprint
        self._nodes = graph.nodes
        self._threads = count_threads(settings.workers)
        self._walker = Walker(
            graph.offsets, graph.neighbours, graph.weights, settings.p, settings.q
        )
        random = np.random.default_rng(settings.seed)
        self._starts = random.permutation(len(graph.nodes)).astype(np.int32)
        self._key = draw_key(random)
        self.vocabulary, self.ranks = self._by_count(self._estimate_visits())
        self.token_count = int(self.vocabulary.counts.sum())

    def draw(self, first: int, key: int, out: Int32s) -> int:
        """Fill the rows of `out` with the walks from number `first` on. Return their tokens."""
        return self._walker.walk(self._starts, first, key, out)

    def _estimate_visits(self) -> Int64s:
        """Count each node's visits in an epoch. On a large graph, scale up those of fewer walks."""
        nodes = len(self._nodes)
        rounds = max(1, min(self.count, _COUNTED_TOKENS // self.length) // nodes)
        sampled = rounds * nodes

        def draw(first: int) -> Int32s:
            walks = np.empty((min(self.batch_size, sampled - first), self.length), np.int32)
            self.draw(first, self._key, walks)
            return walks.ravel()

        counts = np.zeros(nodes, np.int64)
        for ids in map_in_threads(draw, range(0, sampled, self.batch_size), self._threads):
            add_counts(ids, 0, counts)
        return counts * (self.count // nodes) // rounds

    def _by_count(self, counts: Int64s) -> tuple[Vocabulary, Int32s]:
        """Return the nodes in the order of their counts, and where each is in that order."""
        order = order_by_count(counts)
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        nodes = self._nodes
        return Vocabulary(nodes.text, nodes.offsets, counts, nodes.integer).take(order), ranks

    def to_corpus(self) -> Corpus:
        """Draw a whole epoch."""
        walks = np.empty((self.count, self.length), np.int32)

        def draw(span: slice) -> None:
            self.draw(span.start, self._key, walks[span])

        map_slices(draw, self.count, self.batch_size, self._threads)
        is_node = walks != self.padding
        ids = walks[is_node]
        vocabulary, ranks = self._by_count(count_ids(ids, len(self._nodes)))
        renumber(ids, ranks)
        encoded = Encoded(ids, offsets_of(is_node.sum(axis=1)), vocabulary)
        return Corpus._of_encoded(encoded, self.tokenizer)
