"""A corpus in shards, which workers read, encode and keep. The client sees only the counts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import chain, pairwise, takewhile
from typing import Any

import numpy as np

from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.distributed.cluster import Cluster, Future
from fastlm.distributed.partitioning import list_everywhere, partition_files, paths_of
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.default_tokenizer import (
    WORDS_FOR_PROSE,
    choose_tokenizer,
    take_sample,
)
from fastlm.text.corpora.encoder import Encoded, count_ids
from fastlm.text.corpora.resources import Resources
from fastlm.text.sources.reader import SourceReader
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.tokenization.unsegmented import warn_if_unsegmented
from fastlm.text.vocab.vocabulary import Vocabulary

_BATCH_TOKENS = 1 << 17
_SAMPLE_TOKENS = 1000

Loader = Callable[[int, Any], Future]  # from a shard and its source to its `Corpus`


class Shards:
    """Stands for the whole corpus, with its vocabulary and none of its tokens.

    `reading` has the options of `Corpus`. With `workers` at -1, each uses its Dask threads.

    Attributes:
        vocabulary, tokenizer, token_count, fingerprint: as of a `Corpus`.
        sizes: the tokens of each shard.
    """

    def __init__(self, source: Any, cluster: Cluster, reading: Mapping[str, Any]) -> None:
        self.cluster = cluster
        self._reading = dict(reading)
        self._limits: dict[str, Any] = {name: reading.get(name) for name in ("memory", "temp_dir")}
        self._worker_count = len(cluster.hosts)
        # This checks the options, and loads any phrases that are ready.
        self._tokenizer = Corpus([], **reading).tokenizer
        self._phrase_tokenizer: Tokenizer | None = None  # with all phrases that were learnt since
        self._loader, self._sources = cluster.retrying(lambda: self._partition(source))
        self._keep_only(range(len(self._sources)))
        if not self.token_count:
            raise InputError("the corpus is empty: it has no tokens")
        if not all(self.sizes):
            self._keep_only(np.flatnonzero(self.sizes).tolist())
        self._warn()

    def threads(self, shard: int) -> int:
        return self.cluster.threads(shard, self._reading["workers"])

    def corpora(self) -> list[Future]:
        """Return each shard's `Corpus`, which is read again if its worker has died."""
        corpora = self.cluster.cached("corpus", lambda shards: list(map(self._load, shards)))
        fingerprints = self.cluster.run_each(getattr, corpora, "fingerprint")
        if self._fingerprints and fingerprints != self._fingerprints:
            raise InputError("the text has changed since it was first read: start again")
        self._fingerprints: list[str] = fingerprints
        return corpora

    def join_phrases(self, tokenizer: Tokenizer) -> None:
        """Join the phrases that a tokeniser has beyond ours."""

        def join_cached() -> None:
            for shard, cache in enumerate(self.cluster.caches):
                if "corpus" in cache:
                    cache["corpus"] = self._submit_join(shard, cache["corpus"])

        self._phrase_tokenizer = tokenizer
        self.cluster.retrying(join_cached)
        self._count()

    def _submit_join(self, shard: int, corpus: Future) -> Future:
        join = partial(_joined, **self._limits, workers=self.threads(shard))
        tokenizer = self.cluster.send(shard, self._phrase_tokenizer)
        return self.cluster.submit(shard, join, corpus, tokenizer)

    def _load(self, shard: int) -> Future:
        """Take the same steps as the first time, since they decide the order of the types."""
        corpus = self._loader(shard, self._sources[shard])
        return corpus if self._phrase_tokenizer is None else self._submit_join(shard, corpus)

    def _keep_only(self, shards: Sequence[int]) -> None:
        self._sources = [self._sources[shard] for shard in shards]
        self.cluster.keep_only(shards)
        self._count()

    def _count(self) -> None:
        cluster = self.cluster
        self._fingerprints = []
        found = cluster.retrying(lambda: cluster.run_each(_types_in_order, self.corpora()))
        vocabularies, tokenizers = zip(*found, strict=True)
        self.sizes = [int(vocabulary.counts.sum()) for vocabulary in vocabularies]
        self.token_count = sum(self.sizes)
        self.tokenizer: Tokenizer = tokenizers[0]
        self.vocabulary = reduce(Vocabulary.plus, vocabularies)._sorted_by_count()
        self.fingerprint = self.vocabulary.fingerprint  # which does not depend on the sharding

    def _warn(self) -> None:
        """Say here what a worker would only write to its log, and what none can know."""
        ranks = np.linspace(0, self.token_count - 1, min(self.token_count, _SAMPLE_TOKENS))
        sample = np.searchsorted(np.cumsum(self.vocabulary.counts), ranks, "right")
        warn_if_unsegmented(sample.astype(np.int32), self.vocabulary, self.tokenizer.name)
        if max(self.sizes) * self._worker_count >= 2 * self.token_count:
            warn(
                f"one of {self._worker_count} workers has {max(self.sizes) / self.token_count:.0%} "
                "of the text, so others will be idle: give plain text, or more files or partitions"
            )

    def _partition(self, source: Any) -> tuple[Loader, list[Any]]:
        """Split a source into at most one shard for each worker, and say how to load those."""
        count = self._worker_count
        if hasattr(source, "to_delayed") and not hasattr(source, "columns"):  # a Dask bag
            partitions = source.to_delayed()
            self._choose_tokenizer(self._bag_samples(partitions))
            offsets = np.unique(np.linspace(0, len(partitions), count + 1).astype(int))
            return self._load_bag, [partitions[start:stop] for start, stop in pairwise(offsets)]
        if paths := paths_of(source):
            # UTF-16 has other line ends, and a table's rows need its header.
            has_lines = "\n\n".encode(self._reading.get("encoding", "utf-8")).endswith(b"\n\n")
            may_split = has_lines and not any(map(self._reading.get, ("field", "whole_files")))
            task = partial(partition_files, list_everywhere(self.cluster, paths), count, may_split)
            shards = self._run(task)
            self._choose_tokenizer(self._file_samples(list(chain.from_iterable(shards))))
            return self._load_files, shards
        corpus = Corpus.of(source, **self._reading)  # only the client has this text
        corpus.require_tokens()
        return self.cluster.send, split_corpus(corpus, count)

    def _run(self, task: Callable[[], Any]) -> Any:
        return self.cluster.gather([self.cluster.submit(0, task)])[0]

    def _choose_tokenizer(self, samples: Iterator[str | None]) -> None:
        """Apply the model's default once, for all shards. Only then are the `samples` read."""
        if self._reading.get("tokenizer") == WORDS_FOR_PROSE and not self._tokenizer.phrases:
            texts = takewhile(lambda text: text is not None, samples)  # up to any token lists
            sample, _ = take_sample(str(text).encode(errors="replace") for text in texts)
            self._tokenizer = choose_tokenizer(WORDS_FOR_PROSE, sample)

    def _file_samples(self, ranges: list[Any]) -> Iterator[str | None]:
        yield self._run(partial(_sample_of, self._reading, ranges))

    def _bag_samples(self, partitions: list[Any]) -> Iterator[str | None]:
        from dask import delayed

        sampler = delayed(partial(_sample_of, self._reading), pure=False)
        for partition in partitions:
            yield self.cluster.gather([self.cluster.client.compute(sampler(partition))])[0]

    def _reader(self, shard: int) -> Callable[[Any], Corpus]:
        reader = partial(Corpus, **self._reading)
        return partial(reader, tokenizer=self._tokenizer, phrases=None, workers=self.threads(shard))

    def _load_files(self, shard: int, ranges: Any) -> Future:
        return self.cluster.submit(shard, partial(self._reader(shard), ranges))

    def _load_bag(self, shard: int, partitions: Any) -> Future:
        from dask import delayed

        tasks = list(map(delayed(self._reader(shard), pure=False), partitions))
        workers = [self.cluster.hosts[shard].address]
        corpora = self.cluster.client.compute(tasks, workers=workers, allow_other_workers=True)
        return self.cluster.submit(shard, partial(_concatenate, **self._limits), corpora)


def split_corpus(corpus: Corpus, count: int) -> list[Corpus]:
    """Split a corpus between sentences, into at most `count` shards of about equal size."""
    types = corpus.vocabulary
    targets = np.linspace(0, corpus.token_count, count + 1)
    shards = []
    for start, stop in pairwise(np.unique(np.searchsorted(corpus.offsets, targets))):
        offsets = corpus.offsets[start : stop + 1]
        ids = corpus.ids[offsets[0] : offsets[-1]]
        counted = Vocabulary(types.text, types.offsets, count_ids(ids, len(types)), types.integer)
        encoded = Encoded(ids, offsets - offsets[0], counted)
        shards.append(Corpus._of_encoded(encoded, corpus.tokenizer))
    return shards


def _sample_of(reading: Mapping[str, Any], source: Any) -> str | None:
    options = {name: reading[name] for name in ("field", "whole_files") if name in reading}
    reader = SourceReader(Tokenizer.of(None), reading.get("encoding", "utf-8"), **options)
    return take_sample(reader.pieces(source))[0]


def _joined(corpus: Corpus, tokenizer: Tokenizer, **limits: Any) -> Corpus:
    return Corpus(corpus, tokenizer=tokenizer, **limits)


def _concatenate(corpora: list[Corpus], **limits: Any) -> Corpus:
    types = reduce(Vocabulary.plus, [corpus.vocabulary for corpus in corpora])
    with Resources.of(1, **limits).open_arrays() as (ids, offsets):
        for corpus in corpora:
            offsets.extend(corpus.offsets[1:] + ids.size)
            ids.extend(corpus.vocabulary.ids_in(types)[corpus.ids])
        encoded = Encoded(ids.finish(), offsets.finish(), types)
    return Corpus._of_encoded(encoded, corpora[0].tokenizer)


def _types_in_order(corpus: Corpus) -> tuple[Vocabulary, Tokenizer]:
    """Return the types by first occurrence, which breaks ties of count; and the tokeniser."""
    first_positions = np.full(len(corpus.vocabulary), corpus.token_count)
    is_unseen = np.ones(len(first_positions), bool)
    for start in range(0, corpus.token_count, _BATCH_TOKENS):
        ids = corpus.ids[start : start + _BATCH_TOKENS]
        new = np.flatnonzero(is_unseen.take(ids))
        np.minimum.at(first_positions, ids[new], new + start)
        is_unseen[ids[new]] = False
    order = np.argsort(first_positions)[: np.count_nonzero(corpus.vocabulary.counts)]
    return corpus.vocabulary.take(order), corpus.tokenizer
