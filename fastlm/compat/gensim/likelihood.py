"""How likely a model with a Huffman tree finds sentences (Taddy, 2015)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.state import EmbeddingState

_CENTRES_AT_ONCE = 2048


def log_likelihoods(
    state: EmbeddingState[Any],
    inputs: Float32s,
    nodes: Float32s,
    corpus: Corpus,
    window: int,
    cbow: bool,
) -> Float32s:
    """Sum each sentence's predictions, with whole windows and without its unknown words."""
    rows = corpus.vocabulary.ids_in(state.vocabulary)[corpus.ids]
    sentences = np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets))[rows >= 0]
    rows, paths = rows[rows >= 0], huffman_paths(state.vocabulary.counts)
    steps, scores = np.delete(np.arange(-window, window + 1), window), np.zeros(len(corpus))
    for centres in _batches(len(rows)):
        places = centres[:, None] + steps
        inside = places.clip(0, len(rows) - 1)
        counted = (places == inside) & (sentences[inside] == sentences[centres, None])
        hidden = inputs[rows[inside]] * counted[..., None]
        if cbow:
            sizes = counted.sum(1, keepdims=True)
            hidden, counted = hidden.sum(1, keepdims=True) / sizes.clip(1)[..., None], sizes > 0
        starts, ends = paths.offsets[rows[centres]], paths.offsets[rows[centres] + 1]
        turns = starts[:, None] + np.arange((ends - starts).max())
        on_path, turns = turns < ends[:, None], turns.clip(0, len(paths.nodes) - 1)
        margins = hidden @ nodes[paths.nodes[turns]].swapaxes(1, 2) * paths.signs[turns][:, None]
        losses = np.logaddexp(0, -margins) * (counted[..., None] & on_path[:, None])
        np.subtract.at(scores, sentences[centres], losses.sum((1, 2)))
    return scores.astype(np.float32)


def _batches(count: int) -> Iterator[Int64s]:
    for start in range(0, count, _CENTRES_AT_ONCE):
        yield np.arange(start, min(start + _CENTRES_AT_ONCE, count))
