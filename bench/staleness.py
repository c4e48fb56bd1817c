"""Word2Vec's quality with more workers than this machine has cores.

The workers take turns on one thread, a run of tokens each, so every private row is as stale as on
a real machine. Oversubscribed threads would not show that: each runs alone for milliseconds.

python bench/staleness.py CORPUS --data DATA --simulated 32 128
"""

from argparse import Namespace
from itertools import cycle

import harness
from word2vec import MODES

import fastlm
from fastlm.training.epochs import epoch_random
from fastlm.training.state import State
from fastlm.word2vec.job import Word2VecJob


def simulate(model, corpus) -> None:
    model.adopt(State.start(model.settings, corpus))
    job = Word2VecJob(model.state, corpus)
    for epoch in range(model.epochs):
        workers = [job.new_worker() for _ in range(job.threads)]
        turns, span = cycle(workers), (epoch / model.epochs, (epoch + 1) / model.epochs)
        for starts, key, rate in job.chunks(epoch_random(model.seed, epoch), span):
            for run in starts.reshape(-1, 1):
                next(turns).train(run, key, rate)
        for worker in workers:
            job.finish(worker)


def rows(options: Namespace):
    corpus = fastlm.Corpus(options.corpus)
    make = fastlm.Word2Vec if options.defaults else fastlm.Word2Vec.classic
    for mode in options.modes:
        scores = []
        for workers in options.simulated:
            model = make(architecture=MODES[mode][0], objective=MODES[mode][1], workers=workers)
            simulate(model, corpus)
            scores.append("{:.1f}, {:.3f}".format(*harness.quality(model.vectors, options.data)))
        yield mode, *scores


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--simulated", nargs="+", type=int, default=[1, 32, 128])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--defaults", action="store_true", help="fastlm's, instead of gensim's")
    options = parser.parse_args()
    header = ["analogy, rho", *(f"{workers} workers" for workers in options.simulated)]
    harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
