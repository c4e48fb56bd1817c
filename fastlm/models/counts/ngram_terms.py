"""Word and character n-grams as terms. They are written out as text, and counted as tokens are."""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from fastlm._base.arrays import Int32s, Int64s, offsets_of
from fastlm._base.errors import MemoryLimitError
from fastlm._base.memory import require_memory
from fastlm._base.threads import map_slices
from fastlm._native.counts.ngram_terms import DOCUMENT_END, TERM_END, TermWriter
from fastlm._native.text import strings
from fastlm._native.text.reader import Reader
from fastlm._native.text.rules import TokenRules
from fastlm._native.text.tokens import Role, TokenBlock
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded, encode, sort_by_count
from fastlm.text.corpora.resources import Resources
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary

_TERMS_AT_ONCE = 1 << 18
_TOKENS_AT_ONCE = 1 << 14
_TYPICAL_WORD_LENGTH = 6
_ADVICE = "lower `word_ngrams` or `max_n`"


def extract_ngrams(
    corpus: Corpus, lengths: tuple[int, int, int], stop_words: Sequence[str], workers: int
) -> Corpus:
    """Return the same documents with their n-grams for tokens, after dropping the stop words."""
    word_ngrams, min_n, max_n = lengths
    resources = Resources.of(workers, None, None)
    text, types = corpus._encoded, corpus.vocabulary
    if word_ngrams <= 1:  # a word has the same terms wherever it is, so extract each type's once
        offsets = np.arange(len(types) + 1, dtype=np.int64)
        text = Encoded(offsets[:-1].astype(np.int32), offsets, types)
    kept = types._frequent(0, stop_words).view(np.uint8)
    writer = TermWriter(text.ids, text.offsets, types.text, types.offsets, kept, *lengths)

    def scan(chunk: tuple[int, int, int, int]) -> TokenBlock:
        block = TokenBlock()
        block.add_text(writer.write(*chunk), _character_rules())
        return block

    terms_per_token = int(word_ngrams + _TYPICAL_WORD_LENGTH * (max_n and max_n - min_n + 1))
    chunks = _chunks(text.offsets, _TERMS_AT_ONCE // terms_per_token)
    try:
        terms = encode(chunks, scan, resources)
    except MemoryLimitError as error:
        raise MemoryLimitError(f"the n-grams do not fit in memory: {_ADVICE}") from error
    if word_ngrams <= 1:
        terms = _expand_tokens(corpus._encoded, terms, resources.threads)
    return Corpus._of_encoded(terms, corpus.tokenizer)


def count_ngrams(
    texts: list[Any], lengths: tuple[int, int, int], lexicon: Lexicon
) -> tuple[Int32s, Int64s, Int64s]:
    """Return the bags of the known terms of a few texts, which need no corpus."""
    ids, offsets, text, text_offsets, counts = lexicon.word_reader.tabulate(texts)
    if lexicon.stemming is not None:
        words = strings.unpack(text, text_offsets)
        text, text_offsets = strings.pack(map(lexicon.stemming.stem, words))
    writer = TermWriter(ids, offsets, text, text_offsets, np.ones(len(counts), np.uint8), *lengths)
    return writer.count(Reader(lexicon.vocabulary._table, _character_rules()))


def _expand_tokens(words: Encoded, by_type: Encoded, threads: int) -> Encoded:
    """Replace each token by the terms of its type, which are one sentence of `by_type`."""
    sizes = np.diff(by_type.offsets)
    terms = by_type.vocabulary
    counts = np.bincount(by_type.ids, np.repeat(words.vocabulary.counts, sizes), len(terms))
    terms = Vocabulary(terms.text, terms.offsets, counts.astype(np.int64))
    by_type = sort_by_count(by_type._replace(vocabulary=terms), threads)
    require_memory(4 * int(counts.sum()), "the list of character n-grams", _ADVICE)
    starts = offsets_of(sizes[words.ids])
    ids = np.empty(starts[-1], np.int32)
    packed = by_type.ids.view(np.uint8), 4 * by_type.offsets  # each type's ids, as a byte string

    def fill(tokens: slice) -> None:
        taken, _ = strings.take(*packed, words.ids[tokens].astype(np.int64))
        ids[starts[tokens.start] : starts[tokens.stop]] = taken.view(np.int32)

    map_slices(fill, len(words.ids), _TOKENS_AT_ONCE, threads)
    return Encoded(ids, starts[words.offsets], by_type.vocabulary)


def _chunks(offsets: Int64s, step: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield ranges of tokens, each with the range of the documents that end in it."""
    tokens = int(offsets[-1])
    first = 0
    for start in range(0, max(1, tokens), step):
        stop = min(start + step, tokens)
        last = int(np.searchsorted(offsets[1:], stop, "right"))
        yield start, stop, first, last
        first = last


@cache
def _character_rules() -> TokenRules:
    roles = np.full(sys.maxunicode + 1, Role.LETTER, np.uint8)
    roles[[TERM_END, DOCUMENT_END]] = Role.SEPARATOR, Role.NEWLINE
    return TokenRules(roles)
