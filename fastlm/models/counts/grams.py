"""Word and character n-grams as terms. They are spelled out and counted as any tokens are."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Bytes, Int64s
from fastlm._base.errors import InputError, MemoryLimitError
from fastlm._base.memory import require_memory
from fastlm._base.progress import progress_bar
from fastlm._base.threads import map_slices
from fastlm._native.counts.grams import DOCUMENT_END, TERM_END, Speller
from fastlm._native.text import strings
from fastlm._native.text.tokens import Block, Role
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded, Resources, encode, sort_by_count
from fastlm.text.vocab.vocabulary import Vocabulary

_TERMS_AT_ONCE = 1 << 18
_TOKENS_AT_ONCE = 1 << 14
_USUAL_CHARACTERS = 6  # of a word
_ADVICE = "lower `word_ngrams` or `max_n`"


class Grams(NamedTuple):
    """Which terms a document has. `TermModel` explains the settings."""

    word_ngrams: int
    min_n: int
    max_n: int

    @property
    def are_words(self) -> bool:
        return self.word_ngrams == 1 and not self.max_n

    def terms_of(self, corpus: Corpus, stopped: Sequence[str], workers: int) -> Corpus:
        """Return the same documents, with their terms for tokens. `stopped` words go first."""
        resources, types = Resources.of(workers, None, None), corpus.vocabulary
        if self.word_ngrams > 1:
            terms = self._encode(corpus._encoded, stopped, resources)
        else:  # a word has the same terms wherever it stands, so spell each type once
            alone = Encoded(
                np.arange(len(types), dtype=np.int32),
                np.arange(len(types) + 1, dtype=np.int64),
                types,
            )
            bags = self._encode(alone, stopped, resources)
            terms = _replace_tokens(corpus._encoded, bags, resources.threads)
        return Corpus._of_encoded(terms, corpus.tokenizer)

    def _encode(self, words: Encoded, stopped: Sequence[str], resources: Resources) -> Encoded:
        speller = Speller(words, words.vocabulary._frequent(0, stopped).view(np.uint8), *self)

        def scan(piece: Any) -> Block:
            block = Block()
            block.add_text(speller.spell(*piece), _roles())
            return block

        lengths = self.max_n and self.max_n - self.min_n + 1
        step = _TERMS_AT_ONCE // int(self.word_ngrams + _USUAL_CHARACTERS * lengths)
        try:
            with progress_bar("n-grams", total=None, unit="terms", show=False) as bar:
                return encode(_pieces(words.offsets, step), scan, resources, bar)
        except MemoryLimitError as error:
            raise MemoryLimitError(f"the n-grams do not fit in memory: {_ADVICE}") from error
        except InputError as error:
            raise InputError(f"an n-gram of huge tokens is too long: {_ADVICE}") from error


WORDS = Grams(1, 1, 0)


def _replace_tokens(words: Encoded, bags: Encoded, threads: int) -> Encoded:
    """Put in each token's place the terms of its type, which are a sentence of the `bags`."""
    sizes, terms = np.diff(bags.offsets), bags.vocabulary
    counts = np.bincount(bags.ids, np.repeat(words.vocabulary.counts, sizes), len(terms))
    terms = Vocabulary(terms.text, terms.offsets, counts.astype(np.int64))
    bags = sort_by_count(bags._replace(vocabulary=terms), threads)
    require_memory(4 * int(counts.sum()), "the list of character n-grams", _ADVICE)
    starts = np.concatenate([[0], np.cumsum(sizes[words.ids])])
    ids, packed = np.empty(starts[-1], np.int32), (bags.ids.view(np.uint8), 4 * bags.offsets)

    def fill(part: slice) -> None:
        own = strings.take(*packed, words.ids[part].astype(np.int64))[0].view(np.int32)
        ids[starts[part.start] :][: len(own)] = own

    map_slices(fill, len(words.ids), _TOKENS_AT_ONCE, threads)
    return Encoded(ids, starts[words.offsets], bags.vocabulary)


def _pieces(offsets: Int64s, step: int) -> Iterator[Any]:
    """Yield ranges of tokens, each with the range of the documents that end in it."""
    tokens, done = int(offsets[-1]), 0
    for start in range(0, max(1, tokens), step):
        stop = min(start + step, tokens)
        ended = int(np.searchsorted(offsets[1:], stop, "right"))
        yield start, stop, done, ended
        done = ended


@cache
def _roles() -> Bytes:
    roles = np.full(sys.maxunicode + 1, Role.LETTER, np.uint8)
    roles[[TERM_END, DOCUMENT_END]] = Role.SEPARATOR, Role.NEWLINE
    return roles
