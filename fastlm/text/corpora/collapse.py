"""Collapses the words that a model ignores into one id, so that they take none of its memory."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.pages import release_pages, scan_slices
from fastlm._base.spill import concatenate_chunks
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.corpora.resources import Resources
from fastlm.text.vocab.vocabulary import Vocabulary, Word

_MAX_COPY_THREADS = 4  # one thread makes the chunks, so more would only wait


class CollapsedVocabulary(Vocabulary):
    """Some words of the `full` vocabulary. The last stands for all others, and is never chosen."""

    full: Vocabulary

    def _frequent(self, min_count: int, stop_words: Collection[Word] = ()) -> NDArray[np.bool_]:
        mask = super()._frequent(min_count, stop_words)
        mask[-1] = False
        return mask


def collapse(encoded: Encoded, kept: Int64s, resources: Resources) -> Encoded:
    """Keep the words with the ascending ids `kept`, and give the tokens of all others one id."""
    ids, offsets, full = encoded
    # If none is kept, keep the top word, so that `choose_words` can report its count.
    kept = kept if len(kept) else np.zeros(1, np.int64)
    if len(kept) == len(full):
        return encoded
    # The length of the prefix in which kept[i] == i. Those ids stay the same.
    first_dropped = int(np.count_nonzero(kept == np.arange(len(kept))))
    words = full.take(np.append(kept, first_dropped))
    counts = np.append(words.counts[:-1], len(ids) - words.counts[:-1].sum())
    collapsed = CollapsedVocabulary(words.text, words.offsets, counts, full.integer)
    collapsed.full = full
    release_pages(full.text, full.offsets, full.counts)

    def renumbered(old: Int32s) -> Int32s:
        new = np.minimum(old, first_dropped)
        if first_dropped < len(kept):
            moved = np.flatnonzero(old >= first_dropped)
            indices = np.searchsorted(kept, old[moved])
            is_kept = kept.take(indices, mode="clip") == old[moved]
            new[moved] = np.where(is_kept, indices, len(kept))
        return new

    chunks = (renumbered(ids[span]) for span in scan_slices(len(ids), ids))
    threads = min(resources.threads, _MAX_COPY_THREADS)
    new_ids = concatenate_chunks(chunks, resources.id_memory, resources.temp_dir, threads)
    return Encoded(new_ids, offsets, collapsed)
