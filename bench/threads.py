"""Training speed by the number of threads and by instruction set: one epoch each, in turns.

python bench/threads.py CORPUS --threads 1 2 4 8 16 32 64
python bench/threads.py CORPUS --threads 2 --isas baseline avx2 avx512
"""

import os
import statistics
from argparse import Namespace
from itertools import product

import harness
from word2vec import MODES

import fastlm


def speed(mode: str, data, threads: int, isa: str) -> float:
    os.environ["FASTLM_ISA"] = isa
    if mode == "glove":
        model = fastlm.GloVe()
    else:
        model = fastlm.Word2Vec.classic(architecture=MODES[mode][0], objective=MODES[mode][1])
    epoch = model.set_params(epochs=1, workers=threads).fit(data).history[0]
    return epoch.tokens / epoch.seconds / 1e6


def rows(options: Namespace, columns: list[tuple[int, str]]):
    corpus = fastlm.Corpus(options.corpus)
    for mode in options.modes:
        data = fastlm.Cooccurrence().fit(corpus) if mode == "glove" else corpus
        rounds = [[speed(mode, data, *c) for c in columns] for _ in range(options.rounds)]
        medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
        yield mode, *(f"{median:.2f} ({median / medians[0]:.2f}x)" for median in medians)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--isas", nargs="+", default=[""])
    parser.add_argument("--modes", nargs="+", choices=[*MODES, "glove"], default=[*MODES, "glove"])
    options = parser.parse_args()
    harness.print_machine()
    columns = list(product(options.threads, options.isas))
    header = ["M tokens or cells a second", *(f"`workers={n}` {isa}".strip() for n, isa in columns)]
    harness.print_table(header, rows(options, columns))


if __name__ == "__main__":
    main()
