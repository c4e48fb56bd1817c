"""gensim knows a pair only by its key, as in bank_of_america. This goes to and from such keys."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, compress, count, pairwise

import numpy as np

from fastlm._native.text import strings
from fastlm._native.text.tokens import Types
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources
from fastlm.text.phrases.collocations import count_pairs
from fastlm.text.phrases.table import PhraseTable, require_strings
from fastlm.text.vocab.vocabulary import Vocabulary


def count_keys(corpus: Corpus, connectors: Collection[str], delimiter: str) -> Vocabulary:
    """Count the words that are no connectors, and their pairs. Keys that are spelt alike add up."""
    require_strings(words := corpus.vocabulary)
    is_word = words._frequent(0, connectors)
    keys = words.take(np.flatnonzero(is_word))
    if not len(keys):
        return keys
    pairs = count_pairs(corpus._encoded, ~is_word, 1, Resources.of(-1, None, None))
    # The delimiter is one more word, which follows each part but a pair's last.
    ends, glue = np.cumsum(pairs.lengths), np.frombuffer(delimiter.encode(), np.uint8)
    pieces = np.full(2 * len(pairs.parts), len(words), np.int64)
    pieces[::2] = pairs.parts
    cuts = np.append(words.offsets, len(words.text) + len(glue))
    text, cuts = strings.take(np.append(words.text, glue), cuts, np.delete(pieces, 2 * ends - 1))
    types = Types()
    types.merge(keys.text, keys.offsets, keys.counts)
    types.merge(text, cuts[np.append(0, 2 * ends - np.arange(1, len(ends) + 1))], pairs.counts)
    return Vocabulary(*types.arrays())


def readings(key: str, connectors: Collection[str], delimiter: str) -> Iterator[list[str]]:
    """Yield each way in which a key is two tokens, with any connectors between them."""
    pieces = key.split(delimiter) if delimiter else list(key)
    for left in range(1, len(pieces)):
        first = delimiter.join(pieces[:left])
        for right in range(left, len(pieces)):
            last = delimiter.join(pieces[right:])
            if first and last and first not in connectors and last not in connectors:
                yield [first, *pieces[left:right], last]
            if pieces[right] not in connectors:
                break


class PhraseSet:
    """Scripts join a sentence at a time, for which a call of the kernels would take too long."""

    def __init__(
        self, phrases: Sequence[list[str]], scores: Sequence[float], delimiter: str
    ) -> None:
        self.scores, self._delimiter = (
            dict(zip(map(tuple, phrases), scores, strict=True)),
            delimiter,
        )
        self._starts = {phrase[:2] for phrase in self.scores}
        self._inner = {word for phrase in self.scores for word in phrase[1:-1]}

    def find(self, tokens: list[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Yield each phrase with its place. Of two that overlap, the left one wins."""
        done = 0
        for start in compress(count(), map(self._starts.__contains__, pairwise(tokens))):
            last = start + 1
            while last + 1 < len(tokens) and tokens[last] in self._inner:
                last += 1
            if start >= done and (phrase := tuple(tokens[start : last + 1])) in self.scores:
                done = last + 1
                yield start, phrase

    def join(self, tokens: list[str]) -> list[str]:
        joined, done = [], 0
        for start, phrase in self.find(tokens):
            joined += [*tokens[done:start], self._delimiter.join(phrase)]
            done = start + len(phrase)
        return joined + tokens[done:]

    @cached_property
    def table(self) -> PhraseTable:
        """The same phrases, for a whole corpus."""
        parts = list(chain.from_iterable(self.scores))
        words = Vocabulary.of(list(dict.fromkeys(parts)))
        ids = np.array(list(map(words.index.get, parts)), np.int32)
        cuts = np.array([0, *accumulate(map(len, self.scores))], np.int64)
        return PhraseTable(words, ids, cuts, np.array([*self.scores.values()]), self._delimiter)
