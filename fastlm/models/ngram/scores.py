"""Perplexity and cross-entropy: how well a model predicts a text."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._base.threads import map_in_threads
from fastlm._native.text.tokens import StringTable
from fastlm.models.ngram.sentences import END, START, UNKNOWN, Sentences
from fastlm.models.ngram.trie import BackoffTrie
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.vocab.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 1 << 16
# Scoring one short text after another must not hash the model's words each time.
_HASH_TABLES: WeakKeyDictionary[Vocabulary, StringTable] = WeakKeyDictionary()


@dataclass(frozen=True)
class TextScore:
    """How well an n-gram model predicts a text: the result of `NGram.evaluate`.

    Each word and each sentence's end is one prediction.

    Attributes:
        perplexity: infinite if the model gives anything in the text the probability 0.
        cross_entropy: in bits for each prediction.
        unknown_rate: the fraction of the words that were scored as <unk>.
        known_perplexity: the perplexity without the predictions of those words.
        sentences: the number of lines that are not blank.
        words: the number of tokens in the text.
        unknown_words: the number of those that were scored as <unk>.

    Example:
        >>> import fastlm
        >>> model = fastlm.NGram(order=2, smoothing="add-k").fit(["the cat sat", "the dog sat"])
        >>> score = model.evaluate(["the cow sat down"])
        >>> score.words, score.unknown_rate
        (4, 0.5)
    """

    perplexity: float
    cross_entropy: float
    unknown_rate: float
    known_perplexity: float
    sentences: int
    words: int
    unknown_words: int


def score_text(
    trie: BackoffTrie, words: Vocabulary, corpus: Corpus, threads: int, by_line: Float64s | None
) -> TextScore:
    """Also add each line's log probability to `by_line`. No sum depends on the threads."""
    if words not in _HASH_TABLES:
        _HASH_TABLES[words] = StringTable.of(words.text, words.offsets)
    types = corpus.vocabulary
    text = Sentences(corpus, _HASH_TABLES[words].find_all(types.text, types.offsets))
    spans = text.spans(_TOKENS_AT_ONCE)
    trie.prepare(corpus.token_count, threads)

    def score(span: slice) -> tuple[slice, Float64s, Float64s]:
        tokens, overlap, starts = text.tokens(span, len(trie.tables) - 1)
        is_start = tokens == START
        log_probs = trie.score(tokens, is_start)
        predicted = ~is_start
        predicted[:overlap] = False
        log_probs[~predicted] = 0
        line_sums = np.zeros(len(starts))
        if by_line is not None:
            line_sums[starts >= 0] = np.add.reduceat(log_probs, starts[starts >= 0])
        unknown = np.flatnonzero(predicted & (tokens == UNKNOWN))
        unknown_sum = log_probs[unknown].sum()
        log_probs[unknown] = 0
        counts = np.count_nonzero(predicted), np.count_nonzero(tokens == END), len(unknown)
        return span, np.array([log_probs.sum(), unknown_sum, *counts]), line_sums

    totals = np.zeros(5)  # unpacked below
    results = map_in_threads(score, spans, threads) if len(spans) > 1 else map(score, spans)
    for span, sums, line_sums in results:
        totals += sums
        if by_line is not None:
            by_line[text.lines(span)] += line_sums
    known_sum, unknown_sum, predictions, sentences, unknown = totals
    mean_loss = 0 - (known_sum + unknown_sum) / predictions  # unlike negation, this never gives -0
    with np.errstate(over="ignore"):
        return TextScore(
            perplexity=float(10**mean_loss),
            cross_entropy=float(mean_loss * np.log2(10)),
            unknown_rate=float(unknown / (predictions - sentences)),
            known_perplexity=float(10 ** -(known_sum / (predictions - unknown))),
            sentences=int(sentences),
            words=int(predictions - sentences),
            unknown_words=int(unknown),
        )
