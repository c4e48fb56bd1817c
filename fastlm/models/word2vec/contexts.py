"""Estimates the size of a corpus's windows, which the ends of its sentences cut short."""

import math
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._native.training.records import MAX_REACH
from fastlm.models.word2vec.settings import Word2VecSettings, mean_context_size

WHOLE_SENTENCE = 0.6  # the fraction of its sentence from which a window counts as all of it


class Contexts(NamedTuple):
    size: int  # the mean number of context words, rounded up
    reach: int  # the greatest distance between a centre and a context word
    are_whole_sentences: bool  # as in baskets, where all centres have nearly the same context


def measure_contexts(settings: Word2VecSettings, offsets: Int64s, kept: float) -> Contexts:
    """`kept` is the fraction of the tokens that subsampling keeps."""
    length_counts = np.bincount(np.diff(offsets).clip(max=MAX_REACH + 1), minlength=2)
    lengths = np.arange(len(length_counts))
    others = np.maximum(lengths - 1, 0) * kept  # the kept tokens in a centre's sentence
    reach = max(1, min(settings.window, int(lengths[-1]) - 1))
    # A sentence has 2 * (others + 1 - d) pairs at the distance d, of which windows hold a fraction.
    distances = np.arange(1, reach + 1)
    slope = 0 if settings.fixed_window else 1 / settings.window
    probabilities = 1 - (distances - 1) * slope
    sums = np.append(0, np.cumsum(probabilities))
    moments = np.append(0, np.cumsum(probabilities * distances))
    widest = np.minimum(np.ceil(others), reach).astype(int)
    sizes = 2 * (sums[widest] - moments[widest] / (others + 1))
    token_shares = length_counts * lengths / max(int(length_counts @ lengths), 1)
    size = float(sizes @ token_shares)
    rounded = min(max(1, math.ceil(size)), mean_context_size(settings))
    return Contexts(rounded, reach, size > WHOLE_SENTENCE * float(others @ token_shares))
