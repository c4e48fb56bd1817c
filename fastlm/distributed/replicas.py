"""Word2Vec on a cluster: replicas train a round on their own text, and then merge their changes."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from fastlm.distributed.cluster import Future, Resident
from fastlm.distributed.consensus import Change, Consensus, add_up
from fastlm.distributed.rounds import Blueprint, Round, RoundsJob
from fastlm.distributed.shards import Shards
from fastlm.text.corpus import Corpus
from fastlm.training.epochs import Crew, Outcome
from fastlm.training.state import State
from fastlm.word2vec.job import MIN_CHUNK, Word2VecJob

ROUNDS_PER_REPLICA = 25  # in a run, at least: a change takes about a round for each to come out
TOKENS_PER_WORD = 200  # in a thread's round, at most: by then the exchange costs little
HIGHEST_RAISED_RATE = 0.05  # past it, a higher rate gave worse vectors


class Replica(Resident):
    def __init__(
        self, corpus: Corpus, blueprint: Blueprint, consensus: Consensus, part: int
    ) -> None:
        state, self.consensus, self._part = blueprint.build(), deepcopy(consensus), part
        self._job = Word2VecJob(state, corpus, is_shard=True)
        self._crew = Crew(self._job)
        self._own = list(state.weights.parts().values())
        self.restart()

    def train(self, round_: Round) -> Outcome:
        random = np.random.default_rng([round_.seed, self._part])
        chunks = list(self._job.chunks(random, round_.span))
        first, stop = (len(chunks) * n // round_.of for n in (round_.number, round_.number + 1))
        return self._crew.run(chunks[first:stop])

    def changes(self, stretch: int) -> list[Change]:
        return self.consensus.changes(self._own, stretch)

    def follow(self, sums: list[list[Change]]) -> None:
        self.consensus.advance(sums)
        self.restart()

    def restart(self) -> None:
        for own, agreed in zip(self._own, self.consensus.weights, strict=True):
            own[...] = agreed


class ReplicasJob(RoundsJob):
    unit = "tokens"

    def __init__(self, state: State[Any], shards: Shards, progress: bool) -> None:
        super().__init__(state, shards)
        settings = state.settings
        self.size, longest, replicas = shards.token_count, max(shards.sizes), len(shards.sizes)
        self.consensus = Consensus(list(state.weights.parts().values()), replicas)
        rate = settings.rate(state.most_tokens, state.vocabulary.counts)
        if settings.objective == "negative":  # merging delays learning, and a low rate can make up
            rate = max(rate, min(rate * min(2, math.sqrt(replicas)), HIGHEST_RAISED_RATE))
        sample = min(1.0, settings.threshold(self.size))  # the highest setting; it keeps all
        self.settings = replace(self.settings, learning_rate=rate, sample=sample)
        wanted = max(
            ROUNDS_PER_REPLICA * replicas / settings.epochs,
            longest / (TOKENS_PER_WORD * len(state.vocabulary) * shards.threads(0)),
        )
        self.rounds = math.ceil(min(wanted, longest / MIN_CHUNK))

    def _start(self) -> list[Future]:
        cluster, corpora = self.cluster, self.shards.corpora()
        return [
            cluster.submit(
                p, Replica, corpora[p], self.blueprint(p), cluster.send(p, self.consensus), p
            )
            for p in cluster.parts
        ]

    def _round(self, states: list[Future], round_: Round) -> list[Outcome]:
        cluster = self.cluster
        outcomes = cluster.on_each(Replica.train, states, round_)
        sums = []
        for stretch in cluster.parts:
            changes = cluster.submit_each(Replica.changes, states, stretch)
            sums.append(cluster.submit(stretch, add_up, changes))
        followed = cluster.submit_each(Replica.follow, states, sums)
        self.consensus.advance(cluster.gather(sums + followed)[: len(sums)])
        return outcomes
