"""Phrases on a cluster, by map and reduce.

Each shard counts its pairs, which are hash-partitioned among the workers and summed there. A pair
is sent as a "word" whose bytes are the ids of its words in the whole vocabulary, so that
`Vocabulary.plus` adds the counts up.
"""

from dataclasses import replace
from functools import partial, reduce
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import offsets_of
from fastlm._base.errors import MemoryLimitError
from fastlm._base.progress import progress_bar
from fastlm.distributed.shards import Shards
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.resources import Resources
from fastlm.text.phrases.collocations import Pairs, count_pairs
from fastlm.text.phrases.learning import PhraseSettings, find_phrases
from fastlm.text.phrases.table import require_strings
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.vocabulary import Vocabulary

Mask = NDArray[np.bool_]


def learn(settings: PhraseSettings, shards: Shards, progress: bool) -> Lexicon:
    """Return what `learn_phrases` would. The shards are left without the last pass joined."""
    require_strings(shards.vocabulary)
    lexicon = choose_words(settings, shards.vocabulary, shards.tokenizer)

    def count(is_connector: Mask) -> Pairs:
        return shards.cluster.retrying(partial(_count, settings, shards, is_connector))

    with progress_bar("phrases", total=settings.passes, unit="passes", show=progress) as bar:
        for passes_left in reversed(range(settings.passes)):
            table = find_phrases(settings, shards.vocabulary, count, lexicon)
            tables = *lexicon.tokenizer.phrases, table
            lexicon = lexicon._replace(tokenizer=replace(lexicon.tokenizer, phrases=tables))
            if passes_left:
                shards.join_phrases(lexicon.tokenizer)
            bar.update(1)
    return lexicon


def _count(settings: PhraseSettings, shards: Shards, is_connector: Mask) -> Pairs:
    cluster = shards.cluster
    mapped = []
    for shard, corpus in enumerate(shards.corpora()):
        data = corpus, cluster.send(shard, shards.vocabulary), cluster.send(shard, is_connector)
        limits = shards.threads(shard), settings.memory, settings.temp_dir
        mapped.append(cluster.submit(shard, _map, *data, len(cluster.shards), *limits))
    partitions = [cluster.submit_each(getitem, mapped, shard) for shard in cluster.shards]
    return Pairs.concatenate(cluster.run_each(_reduce, partitions, settings.min_count))


def _map(
    corpus: Corpus, words: Vocabulary, is_connector: Mask, partitions: int, *limits: Any
) -> list[Any]:
    """Count and partition every pair, since one that is rare here may be frequent overall."""
    global_ids = corpus.vocabulary.ids_in(words)
    try:
        pairs = count_pairs(corpus._encoded, is_connector[global_ids], 1, Resources.of(*limits))
    except MemoryLimitError as error:  # whose advice, a higher `min_count`, would not help
        raise MemoryLimitError(
            "the distinct pairs of one worker's text do not fit in the `memory` budget: raise it, "
            "add workers, or learn the phrases on one machine"
        ) from error
    ids = global_ids[pairs.word_ids]
    offsets = offsets_of(pairs.lengths)
    keys = Vocabulary(ids.view(np.uint8), offsets * ids.itemsize, pairs.counts)
    partition = (ids[offsets[:-1]].astype(np.int64) + ids[offsets[1:] - 1]) % partitions
    taken = (keys.take(np.flatnonzero(partition == number)) for number in range(partitions))
    return [(some.text, some.offsets, some.counts) for some in taken]  # Dask sends these uncopied


def _reduce(of_shards: list[Any], min_count: int) -> Pairs:
    keys = reduce(Vocabulary.plus, [Vocabulary(*arrays) for arrays in of_shards])
    frequent = keys.take(np.flatnonzero(keys.counts >= min_count))
    ids = frequent.text.view(np.int32)
    return Pairs(ids, np.diff(frequent.offsets) // ids.itemsize, frequent.counts, len(keys))
