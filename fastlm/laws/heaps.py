"""Heaps's law: how a vocabulary grows with its text."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_number
from fastlm._base.errors import InputError
from fastlm.laws.power import fit_power
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import TokenizerLike

_PREFIXES = 40
_SHORTEST_PREFIX = 1000


@dataclass(frozen=True, eq=False)
class HeapsFit:
    """types = `constant` * tokens ^ `exponent`.

    `tokens` has the lengths of the prefixes that were fitted, and `types` their distinct words.
    """

    exponent: float
    constant: float
    r_squared: float
    tokens: NDArray[np.int64] = field(repr=False)
    types: NDArray[np.int64] = field(repr=False)

    def forecast(self, tokens: float) -> int:
        """Return the distinct words that the law expects in so many tokens."""
        check_number("tokens", tokens, 0, 1e30)
        return round(min(tokens, self.constant * tokens**self.exponent))


def fit_heaps(source: Source, *, tokenizer: TokenizerLike | None = None) -> HeapsFit:
    """Fit Heaps's law to log-spaced prefixes, from 1,000 tokens or a tenth of a short corpus."""
    corpus = Corpus.of(source, tokenizer=tokenizer)
    corpus.require_tokens()
    if corpus.token_count < 2:
        raise InputError("Heaps's law needs 2 tokens, and the text has 1")
    shortest = min(_SHORTEST_PREFIX, max(1, corpus.token_count // 10))
    tokens = np.unique(np.geomspace(shortest, corpus.token_count, _PREFIXES).astype(np.int64))
    seen, types = np.zeros(len(corpus.vocabulary), bool), np.zeros_like(tokens)
    for prefix, ids in enumerate(np.split(corpus.ids, tokens[:-1])):
        seen[ids] = True
        types[prefix] = np.count_nonzero(seen)
    constant, exponent, r_squared = fit_power(tokens, types)
    return HeapsFit(exponent, constant, r_squared, tokens, types)
