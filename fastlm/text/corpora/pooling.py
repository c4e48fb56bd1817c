"""A corpus as a model needs it, so that the types which it ignores take none of its memory."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int32s, Int64s
from fastlm._base.gather import gather
from fastlm._base.memory import pass_over, release_pages
from fastlm.text.corpora.encoder import Encoded, Resources
from fastlm.text.vocab.vocabulary import Vocabulary, Word


class Pooled(Vocabulary):
    """Some types of the `whole`. The last has the tokens of all others too, and is never chosen."""

    whole: Vocabulary

    def _frequent(self, min_count: int, stop_words: Collection[Word] = ()) -> NDArray[np.bool_]:
        kept = super()._frequent(min_count, stop_words)
        kept[-1] = False
        return kept


def pool(encoded: Encoded, needed: Int64s, resources: Resources) -> Encoded:
    """Keep the `needed` types, which ascend, and give the tokens of all others one id."""
    ids, offsets, whole = encoded
    needed = needed if len(needed) else np.zeros(1, np.int64)  # an error will cite the top count
    if len(needed) == len(whole):
        return encoded
    leading = int(np.count_nonzero(needed == np.arange(len(needed))))  # these keep their ids
    types = whole.take(np.append(needed, leading))
    counts = np.append(types.counts[:-1], len(ids) - types.counts[:-1].sum())
    pooled = Pooled(types.text, types.offsets, counts, whole.integer)
    pooled.whole = whole
    release_pages(whole.text, whole.offsets, whole.counts)

    def renumbered(old: Int32s) -> Int32s:
        new = np.minimum(old, leading)
        if leading < len(needed):
            far = np.flatnonzero(old >= leading)
            places = np.searchsorted(needed, old[far])
            new[far] = np.where(needed.take(places, mode="clip") == old[far], places, len(needed))
        return new

    parts = (renumbered(ids[part]) for part in pass_over(len(ids), ids))
    ids = gather(parts, resources.spool_bytes, resources.temp_dir, min(resources.threads, 4))
    return Encoded(ids, offsets, pooled)
