"""N-grams and their probabilities, as a trie in sorted arrays. All logarithms are to base 10."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError
from fastlm._base.memory import is_mapped
from fastlm._base.threads import map_slices
from fastlm._native.ngram.lookup import TrieSearcher, fill_directory
from fastlm.io.container import Contents
from fastlm.models.ngram.sentences import START

MAX_ORDER = 6
MAX_BACKOFF = 50  # far above any real one, and low enough that no product of them overflows
_STEP = 1 << 18
_KEYS_A_START = 4
_KEYS_A_SEARCH = 64  # a directory takes as long for so many keys as it saves for one token
_DAMAGED = "the file that this model maps is damaged: copy it again"


class Level(NamedTuple):
    """The n-grams of one length. An n-gram's node is its place in these arrays."""

    keys: NDArray[np.int64]
    """Ascending: the node of all words but the last, times the number of ids, plus the last."""
    logs: NDArray[np.float64]
    backoffs: NDArray[np.float64]
    """The weight of an unlisted word after each n-gram. The top level has none."""


@dataclass
class Trie:
    """The first level lists every id, so a unigram's node is its id.

    An unlisted word gets its context's weight times its probability after a shorter context if
    the trie `backs_off`, and otherwise times the uniform probability.
    """

    levels: list[Level]
    backs_off: bool

    @property
    def width(self) -> int:
        return len(self.levels[0].keys)

    @property
    def _uniform(self) -> float:
        return -np.log10(self.width - 1)  # <s> is never predicted

    def __post_init__(self) -> None:
        self._directories: list[tuple[Int64s, int]] = []
        self._searches = 0
        self._connect()

    def _connect(self) -> None:
        """A level without a directory is searched whole, which reads little of a mapped one."""
        whole = [(np.array([0, len(level.keys)], np.int64), 63) for level in self.levels]
        directories = self._directories + whole[len(self._directories) :]
        self._finder = TrieSearcher(self.levels, directories, self.backs_off)

    def replace_from(self, depth: int, *levels: Level) -> None:
        """Put other levels in the place of that at `depth` and all above it."""
        self.levels[depth:] = levels
        del self._directories[depth:]
        self._connect()

    def prepare(self, searches: int, threads: int) -> None:
        """Once it pays, note where the children of every few nodes start."""
        self._searches += searches
        depths = range(len(self._directories), len(self.levels))
        if depths and self._searches * _KEYS_A_SEARCH >= sum(len(keys) for keys, *_ in self.levels):
            self._directories[depths.start :] = [
                self._directory(depth, threads) for depth in depths
            ]
            self._connect()

    def _directory(self, depth: int, threads: int) -> tuple[Int64s, int]:
        keys, parents = self.levels[depth].keys, len(self.levels[depth - 1].keys) if depth else 1
        shift = min(_KEYS_A_START * parents // (len(keys) + 1), parents).bit_length()
        starts, step = np.empty((parents >> shift) + 2, np.int64), self.width << shift
        map_slices(
            lambda p: fill_directory(keys, step, p.start, starts[p]), len(starts), _STEP, threads
        )
        return starts, shift

    def nodes(self, grams: NDArray[np.int32]) -> Int64s:
        """Return the node of each row of ids, or -1."""
        return self._finder.nodes(grams)

    def score(self, tokens: NDArray[np.int32], opens: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return each token's log probability. No context reaches back past one that `opens`."""
        return _checked(self._finder.score(tokens, opens, self._uniform))

    def score_last(self, grams: NDArray[np.int32]) -> NDArray[np.float64]:
        """Return the log probability of each row's last id after its others."""
        opens = np.arange(grams.size) % grams.shape[1] == 0
        return self.score(grams.ravel(), opens).reshape(grams.shape)[:, -1]

    def distribution(self, context: list[int]) -> NDArray[np.float64]:
        """Return the log probability of every id after `context`."""
        logs = self.levels[0].logs.copy()
        for length in range(1, min(len(context) + 1, len(self.levels))):
            if not self.backs_off:
                logs.fill(self._uniform)
            if (node := self.nodes(np.array([context[-length:]], np.int32))[0]) >= 0:
                level, first = self.levels[length], node * self.width
                children = slice(*np.searchsorted(level.keys, [first, first + self.width]))
                logs += self.levels[length - 1].backoffs[node]
                logs[_within(level.keys[children] - first, self.width)] = level.logs[children]
        logs[START] = -np.inf
        return _checked(logs)

    def grams(self, order: int, nodes: Any) -> NDArray[np.int32]:
        """Spell out the n-grams at `nodes` of one level, as rows of ids."""
        columns: list[NDArray[np.int32]] = []
        for level in reversed(self.levels[:order]):
            nodes = _within(nodes, len(level.keys)) if columns else nodes
            nodes, words = np.divmod(level.keys[nodes], self.width)
            columns.append(words.astype(np.int32))
        return np.column_stack(columns[::-1])

    def store(self, contents: Contents) -> None:
        contents.facts.update(levels=len(self.levels), backs_off=self.backs_off)
        for order, level in enumerate(self.levels, 1):
            for name, array in level._asdict().items():
                contents.arrays[f"{name}_{order}"] = array

    @staticmethod
    def restore(contents: Contents, width: int) -> "Trie":
        top, backs_off = contents.facts["levels"], contents.facts["backs_off"]
        if not 1 <= top <= MAX_ORDER or not isinstance(backs_off, bool):
            raise ValueError("no n-gram model has this form")
        levels, parents = [], 1
        for order in range(1, top + 1):
            keys = contents.array(f"keys_{order}", np.int64, width if order == 1 else None)
            logs = contents.array(f"logs_{order}", np.float64, len(keys))
            backoffs = contents.array(f"backoffs_{order}", np.float64, len(keys) * (order < top))
            if order == 1 or not is_mapped(keys):  # or it would have to be read whole
                _check_level(Level(keys, logs, backoffs), order, parents * width)
            levels.append(Level(keys, logs, backoffs))
            parents = len(keys)
        return Trie(levels, backs_off)


def _check_level(level: Level, order: int, limit: int) -> None:
    keys, logs, backoffs = level
    if len(keys) and (keys[0] < 0 or keys[-1] >= limit or (keys[1:] <= keys[:-1]).any()):
        raise ValueError(f"the {order}-grams are out of order")
    if not ((logs <= 0).all() and (backoffs <= MAX_BACKOFF).all()):
        raise ValueError(f"a {order}-gram has an impossible probability")


def _within(places: Int64s, size: int) -> Int64s:
    if len(places) and not 0 <= places.min() <= places.max() < size:
        raise InputError(_DAMAGED)
    return places


def _checked(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    if not logs.max(initial=0) <= MAX_ORDER * MAX_BACKOFF:
        raise InputError(_DAMAGED)
    return logs
