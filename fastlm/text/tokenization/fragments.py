"""Finds the pairs of Han characters that are no words, but pieces of one: 俄罗 of 俄罗斯."""

import re

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Int32s
from fastlm.text.tokenization.normalization import HAN
from fastlm.text.tokenization.unsegmented import has_unspaced_words
from fastlm.text.vocab.vocabulary import Vocabulary

_SAMPLED_TOKENS = 1 << 23
_MIN_COUNT = 20
_MIN_PAIRS = 500  # with that count. A smaller text has too few contexts even for its words
_FRAGMENT_SHARE = 0.5  # of a pair's occurrences, beside the same character
_HAN_PAIR = re.compile(f"[{HAN}]{{2}}")


def find_fragments(ids: Int32s, vocabulary: Vocabulary) -> list[str]:
    """Return the pairs that mostly follow one character, or precede one, in a corpus of `words`."""
    if not has_unspaced_words(vocabulary):
        return []
    sample = ids[:_SAMPLED_TOKENS]
    counts = np.bincount(sample, minlength=len(vocabulary))
    frequent = np.flatnonzero(counts >= _MIN_COUNT)
    is_pair = [bool(_HAN_PAIR.fullmatch(word)) for word in vocabulary.take(frequent).words]
    pairs = frequent[np.array(is_pair, bool)]
    if len(pairs) < _MIN_PAIRS:
        return []
    # Two pairs that overlap have their common character as a token between them.
    ones = np.ones(len(sample) - 2, np.int32)
    following = csr_matrix((ones, (sample[:-2], sample[2:])), shape=(len(counts), len(counts)))
    following = following[pairs][:, pairs]
    most = np.maximum(*(following.max(axis).toarray().ravel() for axis in (0, 1)))
    return vocabulary.take(pairs[most > _FRAGMENT_SHARE * counts[pairs]]).words
