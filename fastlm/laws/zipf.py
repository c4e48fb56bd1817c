"""Zipf's law, and the random typing that obeys it too."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import InputError
from fastlm.laws.power import fit_power
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import TokenizerLike

_WORDS_IN_A_LINE = 1 << 16


@dataclass(frozen=True, eq=False)
class ZipfFit:
    """count = `constant` / rank ^ `exponent`, fitted from `min_rank` to `max_rank`.

    `counts` has the count of every word, the most frequent first.
    """

    exponent: float
    constant: float
    r_squared: float
    min_rank: int
    max_rank: int
    counts: NDArray[np.int64] = field(repr=False)


def fit_zipf(
    source: Source,
    *,
    min_rank: int | None = None,
    max_rank: int = 10_000,
    tokenizer: TokenizerLike | None = None,
) -> ZipfFit:
    """Fit Zipf's law to a corpus, over the middle ranks where it holds best.

    `min_rank` is 10 by default, or 1 if there are fewer than 100 ranks to fit.
    """
    if min_rank is not None:
        check_int("min_rank", min_rank, 1)
    check_int("max_rank", max_rank, (min_rank or 1) + 1)
    corpus = Corpus.of(source, tokenizer=tokenizer)
    corpus.require_tokens()
    counts = corpus.vocabulary.counts
    last = min(int(max_rank), len(counts))
    first = int(min_rank or (10 if last >= 100 else 1))
    if last <= first:
        raise InputError(
            f"Zipf's law from rank {first:,} needs {first + 1:,} distinct words, and the text "
            f"has {len(counts):,}"
        )
    constant, slope, r_squared = fit_power(np.arange(first, last + 1), counts[first - 1 : last])
    return ZipfFit(0 - slope, constant, r_squared, first, last, counts)


def random_typing(
    tokens: int, *, letters: int = 26, space_probability: float = 0.18, seed: int = 1
) -> Corpus:
    """Let Miller's monkey type `tokens` words: each key is the space bar or a random letter.

    Its Zipf exponent tends to 1 - ln(1 - `space_probability`) / ln(`letters`).
    """
    check_int("tokens", tokens, 1)
    check_int("letters", letters, 1, 26)
    check_number("space_probability", space_probability, 0.01, 1)
    check_int("seed", seed, 0)
    random = np.random.default_rng(seed)

    def lines() -> Iterator[str]:
        for done in range(0, tokens, _WORDS_IN_A_LINE):
            lengths = random.geometric(space_probability, min(_WORDS_IN_A_LINE, tokens - done))
            ends = np.cumsum(lengths + 1)
            keys = random.integers(ord("a"), ord("a") + letters, ends[-1], np.uint8)
            keys[ends - 1] = ord(" ")
            yield keys.tobytes().decode()

    return Corpus(lines())
