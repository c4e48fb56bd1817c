"""Topic coherence: how often a topic's words occur together (Röder, Both and Hinneburg, 2015).

With p the fraction of the windows that contain the words, each measure is a mean over a topic:

    npmi     of the NPMI of each pair, by whole documents (Lau, Newman and Baldwin, 2014)
    u_mass   of log p(a | b), for each word a and each b before it (Mimno et al., 2011)
    c_uci    of the PMI of each pair (Newman et al., 2010)
    c_npmi   of the NPMI of each pair (Aletras and Stevenson, 2013)
    c_v      of the cosine between each word's NPMIs with all the words, and the sum of those

All but the first are smoothed as in gensim. A pair scores 0 if no text has one of its words.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float64s, Int32s, Int64s
from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import SettingError
from fastlm._base.memory import require_memory
from fastlm._native.topics.windows import count_documents, count_windows
from fastlm.text.count_matrix import map_row_blocks
from fastlm.text.weighting import inverse

_EPSILON = 1e-12
_MAX_WINDOW = 2**62
_TOKENS_AT_ONCE = 1 << 21
_UNCHECKED_PAIRS = 1 << 22


def _where_known(p: Float64s, scores: Float64s) -> Float64s:
    is_known = p.diagonal() > 0
    return np.where(np.outer(is_known, is_known), scores, 0)


def _pmi(p: Float64s) -> Float64s:
    return _where_known(p, np.log((p + _EPSILON) / np.outer(p.diagonal(), p.diagonal())))


def _npmi(p: Float64s) -> Float64s:
    return _pmi(p) / -np.log(p + _EPSILON)


def _off_diagonal(scores: Float64s) -> Float64s:
    return scores[~np.eye(len(scores), dtype=bool)]


def _unsmoothed_npmi(p: Float64s, _: Int32s) -> Float64s:
    """Words that never co-occur score -1, and those that are in every document 0."""
    independent = np.outer(p.diagonal(), p.diagonal())
    npmi = np.log(independent) / np.log(p) - 1
    return _off_diagonal(np.where((independent > 0) & (independent < 1), npmi, 0))


def _log_conditional(p: Float64s, _: Int32s) -> Float64s:
    given = p.diagonal()
    scores = np.where(given > 0, np.log((p + _EPSILON) / given), 0)
    return scores[np.tri(len(p), k=-1, dtype=bool)]


def _indirect_cosine(p: Float64s, words: Int32s) -> Float64s:
    repeats = (words[:, None] == words).sum(axis=0)  # a repeated word is one, longer dimension
    vectors = _npmi(p) * np.sqrt(repeats)
    total = vectors.sum(axis=0)
    return vectors @ total * inverse(np.linalg.norm(vectors, axis=1) * np.linalg.norm(total))


class Measure(NamedTuple):
    window: int | None  # the usual size, or None for whole documents
    confirm: Callable[[Float64s, Int32s], Float64s]  # of a topic's joint probabilities and words


MEASURES = {
    "npmi": Measure(None, _unsmoothed_npmi),
    "u_mass": Measure(None, _log_conditional),
    "c_uci": Measure(10, lambda p, _: _off_diagonal(_pmi(p))),
    "c_npmi": Measure(10, lambda p, _: _off_diagonal(_npmi(p))),
    "c_v": Measure(110, _indirect_cosine),
}


def window_size(measure: str, window: int | None) -> int | None:
    """Check the two settings, and return the size to use."""
    check_choice("measure", measure, MEASURES)
    if window is None:
        return MEASURES[measure].window
    check_int("window", window, 1, _MAX_WINDOW)
    if MEASURES[measure].window is None:
        raise SettingError(f"`window` cannot apply to {measure}, which goes by whole documents")
    return window


def confirmations(
    topics: Sequence[Sequence[int]],
    ids: Int32s,
    offsets: Int64s,
    measure: str,
    window: int | None,
    workers: int,
) -> list[Float64s]:
    """Return each topic's scores, whose mean is its coherence. The texts are `ids` at `offsets`."""
    padded = np.full((len(topics), max(map(len, topics))), -1, np.int32)
    for row, topic in zip(padded, topics, strict=True):
        row[: len(topic)] = topic
    pairs = padded.size * padded.shape[1]
    if pairs > _UNCHECKED_PAIRS:
        require_memory(32 * pairs, f"{pairs:,} pairs of words", "lower `topn`")
    ids = np.asarray(ids, np.int32)
    offsets = np.asarray(offsets, np.int64)

    def count(texts: slice) -> tuple[Int64s, int]:
        block = offsets[texts.start : texts.stop + 1]
        if window is None:
            return count_documents(ids, block, padded)
        return count_windows(ids, block, padded, window)

    joint = np.zeros((*padded.shape, padded.shape[1]))
    windows = 0
    size = max(_TOKENS_AT_ONCE, pairs)
    for block_joint, block_windows in map_row_blocks(count, offsets, size, workers):
        joint += block_joint
        windows += block_windows
    joint /= max(windows, 1)
    confirm = MEASURES[measure].confirm
    with np.errstate(divide="ignore", invalid="ignore"):
        return [
            confirm(p[:size, :size], words[:size])
            for p, words, size in zip(joint, padded, map(len, topics), strict=True)
        ]
