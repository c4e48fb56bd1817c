"""N-grams and their probabilities, as a trie in sorted arrays. All logarithms are to base 10."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.container import Contents
from fastlm._base.threads import map_in_threads
from fastlm.ngram.sentences import START

MAX_ORDER = 6
MAX_BACKOFF = 50  # far above any real one, and low enough that no product of them overflows
_TOKENS_AT_ONCE = 1 << 19


class Level(NamedTuple):
    """The n-grams of one length. An n-gram's node is its place in these arrays."""

    keys: NDArray[np.int64]
    """Ascending: the node of all words but the last, times the number of ids, plus the last."""
    logs: NDArray[np.float64]
    backoffs: NDArray[np.float64]
    """The weight of an unlisted word after each n-gram. The top level has none."""


def find(keys: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the place of each wanted key, or -1."""
    places = np.full(len(wanted), -1, np.int64)
    if len(keys):
        order = np.argsort(wanted)  # searches in ascending order stay in cache
        places[order] = np.minimum(np.searchsorted(keys, wanted[order]), len(keys) - 1)
        places[keys[places] != wanted] = -1
    return places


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

    def score(self, tokens: NDArray[np.int32], opens: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return each token's log probability. No context reaches back past one that `opens`."""
        logs = self.levels[0].logs[tokens]
        nodes, has_context = tokens.astype(np.int64), np.ones(len(tokens), bool)
        for lower, level in zip(self.levels, self.levels[1:], strict=False):
            if not self.backs_off:
                has_context = np.append(False, has_context[:-1]) & ~opens
                logs[has_context] = self._uniform
            places = np.flatnonzero((nodes[:-1] >= 0) & ~opens[1:]) + 1
            contexts = nodes[places - 1]
            found = find(level.keys, contexts * self.width + tokens[places])
            logs[places] += lower.backoffs[contexts]
            logs[places[found >= 0]] = level.logs[found[found >= 0]]
            nodes.fill(-1)
            nodes[places] = found
        return logs

    def score_stream(self, tokens: NDArray[np.int32], threads: int) -> NDArray[np.float64]:
        """Score marked sentences in blocks. Each <s> is given, so its log is 0."""

        def score_block(start: int) -> NDArray[np.float64]:
            overlap = min(start, len(self.levels) - 1)
            block = tokens[start - overlap : start + _TOKENS_AT_ONCE]
            return np.where(block == START, 0, self.score(block, block == START))[overlap:]

        starts = range(0, len(tokens), _TOKENS_AT_ONCE)
        return np.concatenate(list(map_in_threads(score_block, starts, threads)))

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
            if (node := self._node(context[-length:])) >= 0:
                level, first = self.levels[length], node * self.width
                children = slice(*np.searchsorted(level.keys, [first, first + self.width]))
                logs += self.levels[length - 1].backoffs[node]
                logs[level.keys[children] - first] = level.logs[children]
        logs[START] = -np.inf
        return logs

    def _node(self, gram: list[int]) -> int:
        node = 0
        for level, word in zip(self.levels, gram, strict=False):
            node = int(find(level.keys, np.array([node * self.width + word]))[0])
        return node  # a miss makes every later key negative, so it stays a miss

    def grams(self, order: int, nodes: Any) -> NDArray[np.int32]:
        """Spell out the n-grams at `nodes` of one level, as rows of ids."""
        columns = []
        for level in reversed(self.levels[:order]):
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
            inside = not len(keys) or (keys[0] >= 0 and keys[-1] < parents * width)
            if not inside or (keys[1:] <= keys[:-1]).any():
                raise ValueError(f"the {order}-grams are out of order")
            if not ((logs <= 0).all() and (backoffs <= MAX_BACKOFF).all()):
                raise ValueError(f"a {order}-gram has an impossible probability")
            levels.append(Level(keys, logs, backoffs))
            parents = len(keys)
        return Trie(levels, backs_off)
