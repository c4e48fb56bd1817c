"""Word2Vec's quality on a cluster, without the cost of running one.

The replicas, rounds and merges are a cluster's, but in one process, so nothing is sent.

python bench/replicas.py CORPUS --data DATA --simulated 4 16 --modes skipgram cbow-tree
"""

from types import SimpleNamespace

import harness
from word2vec import MODES

import fastlm
from fastlm.distributed.cluster import Cluster
from fastlm.distributed.replicas import ReplicasJob
from fastlm.distributed.shards import split_corpus
from fastlm.training.loop import Hooks


class Simulation(Cluster):
    """Does each task at once, so that a value stands for its future."""

    def __init__(self, size: int) -> None:
        self.hosts, self.moves = [None] * size, 0

    def submit(self, part, function, *arguments):
        return function(*arguments)

    def send(self, part, value):
        return value

    def gather(self, futures):
        return futures

    def retrying(self, step):
        return step()


def fit(model, corpus, size: int):
    parts = split_corpus(corpus, size)
    shards = SimpleNamespace(
        cluster=Simulation(size),
        vocabulary=corpus.vocabulary,
        token_count=corpus.token_count,
        sizes=[part.token_count for part in parts],
        corpora=lambda: parts,
        threads=lambda part: 1,
    )
    state = model._new_state(corpus)
    return model._train(state, ReplicasJob(state, shards, False), Hooks(corpus))


def rows(options):
    corpus = fastlm.Corpus(options.corpus)
    kind = fastlm.FastText if options.subwords else fastlm.Word2Vec
    for mode in options.modes:
        for size in options.simulated:
            settings = dict(zip(("architecture", "objective"), MODES[mode][:2], strict=True))
            make = kind if options.defaults else kind.classic
            model = make(**settings, workers=options.workers, seed=options.seed)
            model = model.fit(corpus) if size == 1 else fit(model, corpus, size)
            yield mode, size, "{:.1f}, {:.3f}".format(*harness.quality(model.vectors, options.data))


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--simulated", nargs="+", type=int, default=[1, 4], help="1 is plain fit")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--defaults", action="store_true", help="fastlm's, instead of gensim's")
    parser.add_argument("--subwords", action="store_true", help="FastText")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    harness.print_table(["Mode", "Workers", "Analogy, rho"], rows(options))


if __name__ == "__main__":
    main()
