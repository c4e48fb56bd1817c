"""Word2Vec's quality on simulated workers, whose thread-local rows are as stale as real ones.

python bench/staleness.py CORPUS --data DATA --simulated 2 16 64 128

Each score is the mean of --rounds seeds.
"""

from argparse import Namespace

import harness
import numpy as np
from simulation import simulate
from word2vec import MODES

import fastlm


def rows(options: Namespace):
    corpus = fastlm.Corpus(options.corpus)
    kind = fastlm.FastText if options.subwords else fastlm.Word2Vec
    make = kind if options.defaults else kind.classic
    for mode in options.modes:
        scores = []
        for workers in options.simulated:
            model = make(architecture=MODES[mode][0], objective=MODES[mode][1], workers=workers)
            rounds = []
            for seed in range(1, options.rounds + 1):
                simulate(model.set_params(seed=seed), corpus)
                rounds.append(harness.quality(model.vectors, options.data))
            scores.append("{:.1f}, {:.3f}".format(*np.mean(rounds, axis=0)))
        yield mode, *scores


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--simulated", nargs="+", type=int, default=[2, 16, 64, 128])
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--defaults", action="store_true", help="fastlm's, instead of the peer's")
    parser.add_argument("--subwords", action="store_true", help="FastText, instead of Word2Vec")
    options = parser.parse_args()
    header = ["Analogy, rho", *(f"{workers} workers" for workers in options.simulated)]
    harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
