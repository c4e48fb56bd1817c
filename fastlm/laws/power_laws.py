"""Zipf's law of word frequencies and Heaps's law of vocabulary growth.

Both are power laws, fitted by least squares on log-log axes. Random typing is the baseline of
Miller (1957), "Some effects of intermittent silence", which obeys Zipf's law without any language.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import InputError
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import TokenizerLike

_MIN_RANK = 10  # the few most frequent words depart from Zipf's law
_PREFIXES = 40
_SHORTEST_PREFIX = 1000
_WORDS_PER_LINE = 1 << 16


@dataclass(frozen=True, eq=False)
class ZipfFit:
    """Zipf's law as fitted to a text: count = constant / rank ** exponent.

    Attributes:
        exponent: the exponent s, which is near 1 for natural language.
        constant: the count that the law gives rank 1.
        r_squared: the coefficient of determination of the line on log-log axes.
        min_rank: the first rank that was fitted.
        max_rank: the last rank that was fitted.
        counts: the count of every word, the most frequent first.

    Example:
        >>> import fastlm
        >>> fit = fastlm.laws.fit_zipf(["the " * 12 + "of " * 6 + "and " * 4 + "to " * 3])
        >>> round(fit.exponent, 2), round(fit.constant)
        (1.0, 12)
    """

    exponent: float
    constant: float
    r_squared: float
    min_rank: int
    max_rank: int
    counts: Int64s = field(repr=False)


def fit_zipf(
    source: Source,
    *,
    min_rank: int | None = None,
    max_rank: int = 10_000,
    tokenizer: TokenizerLike | None = None,
) -> ZipfFit:
    """Fit Zipf's law to a corpus, over the middle ranks where it holds best.

    Args:
        source: a `Corpus`, or anything that one is made from.
        min_rank: the first rank to fit. By default it is 10, or 1 if there are under 100 ranks.
        max_rank: the last rank to fit, if the text has so many words.
        tokenizer: how raw text is split into tokens, as in `Corpus`.

    Returns:
        The fitted law.

    Raises:
        InputError: if the text has fewer than two ranks to fit.
        SettingError: if a rank is out of range.
    """
    if min_rank is not None:
        check_int("min_rank", min_rank, 1)
    check_int("max_rank", max_rank, (min_rank or 1) + 1)
    corpus = Corpus.of(source, tokenizer=tokenizer)
    corpus.require_tokens()
    counts = corpus.vocabulary.counts
    last = min(int(max_rank), len(counts))
    first = int(min_rank or (_MIN_RANK if last >= 10 * _MIN_RANK else 1))
    if last <= first:
        raise InputError(
            f"Zipf's law from rank {first:,} needs {first + 1:,} distinct words, and the text "
            f"has {len(counts):,}"
        )
    ranks = np.arange(first, last + 1)
    constant, slope, r_squared = _fit_power_law(ranks, counts[ranks - 1])
    return ZipfFit(0 - slope, constant, r_squared, first, last, counts)


def random_typing(
    tokens: int, *, letters: int = 26, space_probability: float = 0.18, seed: int = 1
) -> Corpus:
    """Generate text by random typing: each key is the space bar or a uniformly random letter.

    Its Zipf exponent tends to 1 - ln(1 - `space_probability`) / ln(`letters`).

    Args:
        tokens: the number of words to type.
        letters: the size of the alphabet, up to 26.
        space_probability: the probability that a word ends after each letter.
        seed: the random seed.

    Returns:
        The text, as a corpus.

    Raises:
        SettingError: if an argument is out of range.
    """
    check_int("tokens", tokens, 1)
    check_int("letters", letters, 1, 26)
    check_number("space_probability", space_probability, 0.01, 1)
    check_int("seed", seed, 0)
    random = np.random.default_rng(seed)

    def lines() -> Iterator[str]:
        for done in range(0, tokens, _WORDS_PER_LINE):
            lengths = random.geometric(space_probability, min(_WORDS_PER_LINE, tokens - done))
            ends = np.cumsum(lengths + 1)
            keys = random.integers(ord("a"), ord("a") + letters, ends[-1], np.uint8)
            keys[ends - 1] = ord(" ")
            yield keys.tobytes().decode()

    return Corpus(lines())


@dataclass(frozen=True, eq=False)
class HeapsFit:
    """Heaps's law as fitted to a text: types = constant * tokens ** exponent.

    Attributes:
        exponent: the exponent b.
        constant: the constant K.
        r_squared: the coefficient of determination of the line on log-log axes.
        tokens: the lengths of the prefixes that were fitted.
        types: the number of distinct words in each prefix.

    Example:
        >>> import fastlm
        >>> fit = fastlm.laws.fit_heaps(["every word here is new"])
        >>> round(fit.exponent, 2), fit.forecast(100)
        (1.0, 100)
    """

    exponent: float
    constant: float
    r_squared: float
    tokens: Int64s = field(repr=False)
    types: Int64s = field(repr=False)

    def forecast(self, tokens: float) -> int:
        """Predict the size of the vocabulary of a longer text.

        Args:
            tokens: the length of that text.

        Returns:
            The number of distinct words that the law expects.

        Raises:
            SettingError: if `tokens` is negative, or over 1e30.
        """
        check_number("tokens", tokens, 0, 1e30)
        return round(min(tokens, self.constant * tokens**self.exponent))


def fit_heaps(source: Source, *, tokenizer: TokenizerLike | None = None) -> HeapsFit:
    """Fit Heaps's law to 40 log-spaced prefixes, from 1,000 tokens or a tenth of a short corpus.

    Args:
        source: a `Corpus`, or anything that one is made from.
        tokenizer: how raw text is split into tokens, as in `Corpus`.

    Returns:
        The fitted law.

    Raises:
        InputError: if the text has fewer than two tokens.
    """
    corpus = Corpus.of(source, tokenizer=tokenizer)
    corpus.require_tokens()
    if corpus.token_count < 2:
        raise InputError("Heaps's law needs 2 tokens, and the text has 1")
    shortest = min(_SHORTEST_PREFIX, max(1, corpus.token_count // 10))
    tokens = np.unique(np.geomspace(shortest, corpus.token_count, _PREFIXES).astype(np.int64))
    seen = np.zeros(len(corpus.vocabulary), bool)
    types = np.zeros_like(tokens)
    for prefix, ids in enumerate(np.split(corpus.ids, tokens[:-1])):
        seen[ids] = True
        types[prefix] = np.count_nonzero(seen)
    constant, exponent, r_squared = _fit_power_law(tokens, types)
    return HeapsFit(exponent, constant, r_squared, tokens, types)


def _fit_power_law(x: Int64s, y: Int64s) -> tuple[float, float, float]:
    """Return c and b of y = c x^b by least squares, and the R squared of that line."""
    log_x = np.log(x)
    log_y = np.log(y)
    if np.ptp(log_y) == 0:  # a horizontal line fits exactly, but has no correlation
        return float(y[0]), 0.0, 1.0
    slope, intercept = np.polyfit(log_x, log_y, 1)
    return float(np.exp(intercept)), float(slope), float(np.corrcoef(log_x, log_y)[0, 1] ** 2)
