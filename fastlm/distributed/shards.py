"""A corpus in parts, which workers read, encode and keep. The client sees only the counts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.distributed import partitioning
from fastlm.distributed.cluster import Cluster, Future
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded, Resources, tally
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.tokenization.unsegmented import warn_if_unsegmented
from fastlm.text.vocab.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 1 << 17


class Shards:
    """Stands for the whole corpus, with its vocabulary and none of its tokens.

    `reading` holds the options of `Corpus`. With `workers` at -1, each uses its Dask threads.
    """

    def __init__(self, source: Any, cluster: Cluster, reading: Mapping[str, Any]) -> None:
        self.cluster, self._reading = cluster, dict(reading)
        # This checks the options, and loads any phrases that are ready.
        self.tokenizer, self._workers = Corpus([], **reading).tokenizer, len(cluster.hosts)
        self._reads_with = self.tokenizer
        self._joins: Tokenizer | None = None  # the latest, which has the phrases of all before
        self._read, self._portions = cluster.retrying(lambda: self._plan(source))
        self._narrow(range(len(self._portions)))
        self._count()
        if not self.token_count:
            raise InputError("the corpus is empty: it has no tokens")
        if not all(self.sizes):
            self._narrow(np.flatnonzero(self.sizes).tolist())
            self._count()
        self._warn()

    def join(self, tokenizer: Tokenizer) -> None:
        """Join the phrases that a tokeniser has beyond ours."""
        self._joins = tokenizer
        self.cluster.retrying(lambda: self.cluster.replace("corpus", self._join))
        self._count()

    def _join(self, part: int, corpus: Future) -> Future:
        limits: Any = {name: self._reading.get(name) for name in ("memory", "temp_dir")}
        joined = partial(_joined, **limits, workers=self.threads(part))
        return self.cluster.submit(part, joined, corpus, self.cluster.send(part, self._joins))

    def _load(self, part: int) -> Future:
        """Take the same steps as the first time, since they decide the order of the types."""
        corpus = self._read(part, self._portions[part])
        return corpus if self._joins is None else self._join(part, corpus)

    def _narrow(self, parts: Sequence[int]) -> None:
        self._portions = [self._portions[part] for part in parts]
        self.cluster.narrow(parts)

    def _count(self) -> None:
        cluster = self.cluster
        self._prints: list[str] = []
        found = cluster.retrying(lambda: cluster.on_each(_types_in_order, self.corpora()))
        vocabularies, tokenizers = zip(*found, strict=True)
        self.sizes = [int(vocabulary.counts.sum()) for vocabulary in vocabularies]
        self.vocabulary = reduce(Vocabulary.plus, vocabularies)._sorted_by_count()
        self.tokenizer, self.token_count = tokenizers[0], sum(self.sizes)
        self.fingerprint = self.vocabulary.fingerprint  # which any cut of the text gives

    def _warn(self) -> None:
        """Say here what a worker would only write to its log, and what none can know."""
        places = np.linspace(0, self.token_count - 1, min(self.token_count, 1000))
        sample = np.searchsorted(np.cumsum(self.vocabulary.counts), places, "right")
        warn_if_unsegmented(sample.astype(np.int32), self.vocabulary, self.tokenizer.name)
        if max(self.sizes) * self._workers >= 2 * self.token_count:
            warn(
                f"one of {self._workers} workers has {max(self.sizes) / self.token_count:.0%} of "
                "the text, so others will be idle: give plain text, or more files or partitions"
            )

    def threads(self, part: int) -> int:
        return self.cluster.threads(part, self._reading["workers"])

    def corpora(self) -> list[Future]:
        """Return each part's `Corpus`, which is read again if its worker has died."""
        corpora = self.cluster.keep("corpus", lambda parts: list(map(self._load, parts)))
        prints = self.cluster.on_each(getattr, corpora, "fingerprint")
        if self._prints and prints != self._prints:
            raise InputError("the text has changed since it was first read: start again")
        self._prints = prints
        return corpora

    def _plan(self, source: Any) -> tuple[Callable[[int, Any], Future], list[Any]]:
        """Return what loads a portion of the source, and a portion for each worker at most."""
        if hasattr(source, "to_delayed") and not hasattr(source, "columns"):
            return self._load_partitions, self._deal_partitions(source)
        if paths := partitioning.paths_of(source):
            return self._load_files, self._deal_files(paths)
        return self.cluster.send, self._deal_corpus(source)

    def _deal_files(self, paths: list[str]) -> list[Any]:
        cluster, listing = self.cluster, partitioning.list_everywhere(self.cluster, paths)
        # UTF-16 has other line ends, and a table's rows need its header.
        has_lines = "\n\n".encode(self._reading.get("encoding", "utf-8")).endswith(b"\n\n")
        may_cut = has_lines and not any(map(self._reading.get, ("field", "whole_files")))
        deal = partial(partitioning.partition_files, listing, self._workers, may_cut)
        return cluster.gather([cluster.submit(0, deal)])[0]

    def _load_files(self, part: int, ranges: Any) -> Future:
        return self.cluster.submit(part, partial(self._reader(part), ranges))

    def _deal_partitions(self, bag: Any) -> list[Any]:
        partitions = bag.to_delayed()
        cuts = np.unique(np.linspace(0, len(partitions), self._workers + 1).astype(int))
        return [partitions[first:stop] for first, stop in pairwise(cuts)]

    def _load_partitions(self, part: int, partitions: Any) -> Future:
        from dask import delayed

        encode, place = delayed(self._reader(part), pure=False), self.cluster.hosts[part].address
        corpora = self.cluster.client.compute(
            list(map(encode, partitions)), workers=[place], allow_other_workers=True
        )
        where = self._reading.get("memory"), self._reading.get("temp_dir")
        return self.cluster.submit(part, _concatenate, corpora, *where)

    def _deal_corpus(self, source: Any) -> list[Any]:
        """Cut text that only the client has."""
        corpus = Corpus.of(source, **self._reading)
        corpus.require_tokens()
        marks = np.linspace(0, corpus.token_count, self._workers + 1)
        cuts = np.unique(np.searchsorted(corpus.offsets, marks))
        return [take_sentences(corpus, first, stop) for first, stop in pairwise(cuts)]

    def _reader(self, part: int) -> Callable[[Any], Corpus]:
        reader = partial(Corpus, **self._reading)
        return partial(reader, tokenizer=self._reads_with, phrases=None, workers=self.threads(part))


def _joined(corpus: Corpus, tokenizer: Tokenizer, **limits: Any) -> Corpus:
    return Corpus(corpus, tokenizer=tokenizer, **limits)


def take_sentences(corpus: Corpus, first: int, stop: int) -> Corpus:
    offsets, types = corpus.offsets[first : stop + 1], corpus.vocabulary
    ids = corpus.ids[offsets[0] : offsets[-1]]
    own = Vocabulary(types.text, types.offsets, tally(ids, len(types)), types.integer)
    return Corpus._of_encoded(Encoded(ids, offsets - offsets[0], own), corpus.tokenizer)


def _concatenate(corpora: list[Corpus], memory: Any, temp_dir: Any) -> Corpus:
    types = reduce(Vocabulary.plus, [corpus.vocabulary for corpus in corpora])
    with Resources.of(1, memory, temp_dir).spools() as (ids, offsets):
        for corpus in corpora:
            offsets.extend(corpus.offsets[1:] + ids.size)
            ids.extend(corpus.vocabulary.ids_in(types)[corpus.ids])
        encoded = Encoded(ids.finish(), offsets.finish(), types)
    return Corpus._of_encoded(encoded, corpora[0].tokenizer)


def _types_in_order(corpus: Corpus) -> tuple[Vocabulary, Any]:
    """Return the types by first occurrence, which breaks ties of count; and the tokeniser."""
    firsts = np.full(len(corpus.vocabulary), corpus.token_count)
    unseen = np.ones(len(firsts), bool)
    for start in range(0, corpus.token_count, _TOKENS_AT_ONCE):
        ids = corpus.ids[start : start + _TOKENS_AT_ONCE]
        new = np.flatnonzero(unseen.take(ids))
        np.minimum.at(firsts, ids[new], new + start)
        unseen[ids[new]] = False
    order = np.argsort(firsts)[: np.count_nonzero(corpus.vocabulary.counts)]
    return corpus.vocabulary.take(order), corpus.tokenizer
