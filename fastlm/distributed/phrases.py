"""Phrases on a cluster. Each part counts its own pairs, and sums one share of all parts' pairs.

A pair travels as a "word" whose bytes are the ids of its words in the whole vocabulary, so that
`Vocabulary.plus` adds the counts up.
"""

from dataclasses import replace
from functools import partial, reduce
from operator import getitem

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import MemoryLimitError
from fastlm._base.progress import progress_bar
from fastlm.distributed.shards import Shards
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources
from fastlm.text.phrases.collocations import Pairs, count_pairs
from fastlm.text.phrases.finder import PhraseFinder
from fastlm.text.phrases.table import require_strings
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.vocabulary import Vocabulary


def learn(finder: PhraseFinder, shards: Shards, progress: bool) -> Lexicon:
    """Return what `finder.learn` would. The shards are left without the last pass joined."""
    require_strings(shards.vocabulary)
    lexicon = choose_words(finder, shards.vocabulary, shards.tokenizer)

    def count(connector: NDArray[np.bool_]) -> Pairs:
        return shards.cluster.retrying(partial(_count, finder, shards, connector))

    with progress_bar("phrases", total=finder.passes, unit="passes", show=progress) as bar:
        for left in reversed(range(finder.passes)):
            tables = *lexicon.tokenizer.phrases, finder.find(shards.vocabulary, count, lexicon)
            lexicon = lexicon._replace(tokenizer=replace(lexicon.tokenizer, phrases=tables))
            if left:
                shards.join(lexicon.tokenizer)
            bar.update(1)
    return lexicon


def _count(finder: PhraseFinder, shards: Shards, connector: NDArray[np.bool_]) -> Pairs:
    cluster, dealt = shards.cluster, []
    for part, corpus in enumerate(shards.corpora()):
        words, marks = cluster.send(part, shards.vocabulary), cluster.send(part, connector)
        limits = shards.threads(part), finder.memory, finder.temp_dir
        dealt.append(cluster.submit(part, _deal, corpus, words, marks, len(cluster.parts), *limits))
    shares = [cluster.submit_each(getitem, dealt, owner) for owner in cluster.parts]
    parts, lengths, counts, distinct = zip(
        *cluster.on_each(_add_up, shares, finder.min_count), strict=True
    )
    return Pairs(
        np.concatenate(parts), np.concatenate(lengths), np.concatenate(counts), sum(distinct)
    )


def _deal(
    corpus: Corpus,
    words: Vocabulary,
    connector: NDArray[np.bool_],
    owners: int,
    workers: int,
    memory: int | str | None,
    temp_dir: str | None,
) -> list[Vocabulary]:
    """Count every pair, since one that is rare here may be frequent in all. Cut them by owner."""
    ids, resources = corpus.vocabulary.ids_in(words), Resources.of(workers, memory, temp_dir)
    try:
        pairs = count_pairs(corpus._encoded, connector[ids], 1, resources)
    except MemoryLimitError as error:  # whose advice, a higher `min_count`, would not help
        raise MemoryLimitError(
            "the distinct pairs of one worker's text do not fit in the `memory` budget: raise it, "
            "add workers, or learn the phrases on one machine"
        ) from error
    parts, cuts = ids[pairs.parts], np.concatenate([np.zeros(1, np.int64), pairs.lengths.cumsum()])
    spelt = Vocabulary(parts.view(np.uint8), cuts * parts.itemsize, pairs.counts)
    owner = (parts[cuts[:-1]].astype(np.int64) + parts[cuts[1:] - 1]) % owners
    return [spelt.take(np.flatnonzero(owner == number)) for number in range(owners)]


def _add_up(shares: list[Vocabulary], min_count: int) -> Pairs:
    every = reduce(Vocabulary.plus, shares)
    frequent = every.take(np.flatnonzero(every.counts >= min_count))
    parts = frequent.text.view(np.int32)
    return Pairs(parts, np.diff(frequent.offsets) // parts.itemsize, frequent.counts, len(every))
