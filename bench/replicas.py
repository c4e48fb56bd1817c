"""Word2Vec's quality on more cluster workers than this machine can run.

The replicas, rounds and merges are a cluster's, but in one process, so nothing is sent.

python bench/replicas.py CORPUS --data DATA --simulated 8 16
"""

from dataclasses import replace
from functools import reduce
from itertools import pairwise
from types import SimpleNamespace

import harness
import numpy as np

import fastlm
from fastlm._base.threads import map_in_threads
from fastlm.distributed.consensus import add_up
from fastlm.distributed.replicas import Replica, ReplicasJob
from fastlm.distributed.rounds import Blueprint
from fastlm.distributed.shards import take_sentences
from fastlm.training.epochs import Outcome
from fastlm.training.hooks import Hooks
from fastlm.training.state import State


class SimulatedJob(ReplicasJob):
    def __init__(self, state, size: int, corpus) -> None:
        cuts = np.searchsorted(corpus.offsets, np.linspace(0, corpus.token_count, size + 1))
        parts = [take_sentences(corpus, first, stop) for first, stop in pairwise(cuts)]
        sizes = [part.token_count for part in parts]
        shards = SimpleNamespace(token_count=sum(sizes), sizes=sizes, cluster=None)
        shards.threads = lambda part: 1
        super().__init__(state, shards, False)
        blueprint = Blueprint(
            replace(self.settings, workers=1), state.vocabulary, state.weights.layout, state.frozen
        )
        self.replicas = [Replica(p, blueprint, self.consensus, n) for n, p in enumerate(parts)]
        for replica in self.replicas:  # their copies would all take the same step
            replica.consensus = self.consensus

    def train(self, worker, chunk) -> Outcome:
        def each(function, items) -> list:
            return list(map_in_threads(function, items, self.settings.workers))

        replicas = self.replicas
        outcomes = each(lambda replica: replica.train(chunk), replicas)
        sums = each(lambda n: add_up([r.changes(n) for r in replicas]), range(len(replicas)))
        self.consensus.advance(sums)
        each(Replica.restart, replicas)
        return reduce(Outcome.plus, outcomes)


def rows(options):
    corpus = fastlm.Corpus(options.corpus)
    for size in options.simulated:
        model = fastlm.Word2Vec.classic(architecture="skipgram", workers=options.workers)
        state = State.start(model.settings, corpus)
        model.run(state, SimulatedJob(state, size, corpus), Hooks(corpus))
        yield size, "{:.1f}, {:.3f}".format(*harness.quality(model.vectors, options.data))


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--simulated", nargs="+", type=int, default=[4, 8, 16])
    options = parser.parse_args()
    harness.print_table(["workers", "analogy, rho"], rows(options))


if __name__ == "__main__":
    main()
