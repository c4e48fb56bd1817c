"""The back-off trie: n-grams and their probabilities in sorted arrays, one table for each order.

An n-gram's node is its index in its table, and its key is the node of its context times the
vocabulary's size, plus its last word. So a node's children are adjacent, and are found by binary
search. All logarithms are to base 10.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.errors import InputError
from fastlm._base.pages import is_mapped
from fastlm._base.threads import map_slices
from fastlm._native.ngram.lookup import TrieSearcher, fill_directory
from fastlm.formats.arpa import MAX_BACKOFF, MAX_ORDER
from fastlm.io.container import Contents
from fastlm.models.ngram.sentences import START

_STEP = 1 << 18
_KEYS_PER_ENTRY = 4  # of a directory, at the least
_KEYS_PER_SEARCH = 64  # a directory costs as much for this many keys as it saves in one search
_ONE_ENTRY = 63  # the shift that maps every node to a directory's first entry
_DAMAGED = "the file that this model maps is damaged: copy it again"


class NGramTable(NamedTuple):
    """The n-grams of one order."""

    keys: Int64s  # ascending
    log_probs: Float64s
    backoffs: Float64s  # the log weight of an unseen word after each n-gram; none at the top order


@dataclass
class BackoffTrie:
    """The first table has every id, so a unigram's node is its id.

    An unseen n-gram gets its context's back-off weight times its probability after a shorter
    context if the trie `backs_off`, and otherwise times the uniform probability.
    """

    tables: list[NGramTable]
    backs_off: bool

    def __post_init__(self) -> None:
        self.vocab_size = len(self.tables[0].keys)
        self._uniform = -np.log10(self.vocab_size - 1)  # <s> is never predicted
        self._directories: list[tuple[Int64s, int]] = []
        self._searches = 0
        self._make_searcher()

    @property
    def sizes(self) -> list[int]:
        return [len(table.keys) for table in self.tables]

    def _make_searcher(self) -> None:
        """A table without a directory is searched whole, which reads little of a mapped one."""
        whole = [(np.array([0, size], np.int64), _ONE_ENTRY) for size in self.sizes]
        directories = self._directories + whole[len(self._directories) :]
        self._searcher = TrieSearcher(self.tables, directories, self.backs_off)
        self.nodes = self._searcher.nodes  # gives the node of each row of ids, or -1

    def replace_from(self, depth: int, *tables: NGramTable) -> None:
        """Replace the table at `depth` and all above it."""
        self.tables[depth:] = tables
        del self._directories[depth:]
        self._make_searcher()

    def prepare(self, searches: int, threads: int) -> None:
        """Announce searches. Once enough have come, build directories that shorten them."""
        self._searches += searches
        depths = range(len(self._directories), len(self.tables))
        if depths and self._searches * _KEYS_PER_SEARCH >= sum(self.sizes):
            self._directories[depths.start :] = [self._directory(d, threads) for d in depths]
            self._make_searcher()

    def _directory(self, depth: int, threads: int) -> tuple[Int64s, int]:
        """Return where the children of every (2 ** shift)-th parent start, and that shift."""
        keys, parents = self.tables[depth].keys, [1, *self.sizes][depth]
        shift = min(_KEYS_PER_ENTRY * parents // (len(keys) + 1), parents).bit_length()
        out, step = np.empty((parents >> shift) + 2, np.int64), self.vocab_size << shift
        map_slices(lambda p: fill_directory(keys, step, p.start, out[p]), len(out), _STEP, threads)
        return out, shift

    def score(self, tokens: Int32s, is_start: NDArray[np.bool_]) -> Float64s:
        """Return each token's log probability. A context begins where `is_start` is set."""
        return _checked_scores(self._searcher.score(tokens, is_start, self._uniform))

    def score_last(self, ngrams: Int32s) -> Float64s:
        """Return the log probability of each row's last id after its others."""
        is_start = np.arange(ngrams.size) % ngrams.shape[1] == 0
        return self.score(ngrams.ravel(), is_start).reshape(ngrams.shape)[:, -1]

    def distribution(self, context: list[int]) -> Float64s:
        """Return the log probability of every id after `context`."""
        log_probs, size = self.tables[0].log_probs.copy(), self.vocab_size
        for length in range(1, min(len(context) + 1, len(self.tables))):
            if not self.backs_off:
                log_probs.fill(self._uniform)
            node = self.nodes(np.array([context[-length:]], np.int32))[0]
            if node >= 0:
                table, first = self.tables[length], node * size
                children = slice(*np.searchsorted(table.keys, [first, first + size]))
                log_probs += self.tables[length - 1].backoffs[node]
                log_probs[_in_range(table.keys[children] - first, size)] = table.log_probs[children]
        log_probs[START] = -np.inf
        return _checked_scores(log_probs)

    def ngrams(self, order: int, nodes: Int64s | slice) -> Int32s:
        """Return the n-grams at some nodes of one order, as rows of ids."""
        keys, columns = self.tables[order - 1].keys[nodes], []
        for table in reversed(self.tables[: order - 1]):
            contexts, words = np.divmod(keys, self.vocab_size)
            columns.append(words.astype(np.int32))
            keys = table.keys[_in_range(contexts, len(table.keys))]
        return np.column_stack([keys.astype(np.int32), *reversed(columns)])

    def store(self, contents: Contents) -> None:
        contents.facts.update(levels=len(self.tables), backs_off=self.backs_off)
        for n, table in enumerate(self.tables, 1):
            names = f"keys_{n}", f"logs_{n}", f"backoffs_{n}"
            contents.arrays.update(zip(names, table, strict=True))

    @staticmethod
    def restore(contents: Contents, vocab_size: int) -> "BackoffTrie":
        top, backs_off = contents.facts["levels"], contents.facts["backs_off"]
        if not 1 <= top <= MAX_ORDER or not isinstance(backs_off, bool):
            raise ValueError("no n-gram model has this form")
        tables: list[NGramTable] = []
        for n in range(1, top + 1):
            keys = contents.array(f"keys_{n}", np.int64, vocab_size if n == 1 else None)
            log_probs = contents.array(f"logs_{n}", np.float64, len(keys))
            backoffs = contents.array(f"backoffs_{n}", np.float64, len(keys) * (n < top))
            limit = vocab_size * (len(tables[-1].keys) if tables else 1)
            if len(keys) and (n == 1 or not is_mapped(keys)):  # a check would read a mapped table
                if keys[0] < 0 or keys[-1] >= limit or (keys[1:] <= keys[:-1]).any():
                    raise ValueError(f"the {n}-grams are out of order")
                if not ((log_probs <= 0).all() and (backoffs <= MAX_BACKOFF).all()):
                    raise ValueError(f"a {n}-gram has an impossible probability")
            tables.append(NGramTable(keys, log_probs, backoffs))
        return BackoffTrie(tables, backs_off)


def _in_range(indices: Int64s, size: int) -> Int64s:
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        raise InputError(_DAMAGED)
    return indices


def _checked_scores(log_probs: Float64s) -> Float64s:
    if not log_probs.max(initial=0) <= MAX_ORDER * MAX_BACKOFF:
        raise InputError(_DAMAGED)
    return log_probs
