"""A Dask cluster of one-thread processes on loopback, against one process at the same settings.

Bytes are all that crossed the loopback interface during the epochs, so run nothing else.

python bench/cluster.py CORPUS.txt --data DATA --cluster 4 16 --modes skipgram glove
"""

import logging
from argparse import Namespace

import harness
import psutil
from distributed import Client, LocalCluster
from word2vec import MODES

import fastlm
from fastlm.distributed.rounds import RoundsJob


def make_model(mode: str, options: Namespace, workers: int):
    if mode == "glove":
        return fastlm.GloVe(workers=workers)
    make = fastlm.Word2Vec if options.defaults else fastlm.Word2Vec.classic
    return make(architecture=MODES[mode][0], objective=MODES[mode][1], workers=workers)


def loopback_bytes() -> int:
    counters = psutil.net_io_counters(pernic=True)
    return sum(counter.bytes_sent for name, counter in counters.items() if name.startswith("lo"))


def run(mode: str, options: Namespace, size: int | None) -> tuple:
    traffic, train = [], RoundsJob.train

    def metered(*arguments):
        before, outcome = loopback_bytes(), train(*arguments)
        traffic.append(loopback_bytes() - before)
        return outcome

    if size is None:
        fitted = harness.timed(make_model(mode, options, options.workers).fit, options.corpus)
    else:
        RoundsJob.train = metered
        place = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
        place["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its status page
        shape = {"n_workers": size, "threads_per_worker": 1, "memory_limit": 0}
        with LocalCluster(**place, **shape, silence_logs=logging.ERROR) as c, Client(c) as client:
            model = make_model(mode, options, 1)
            fitted = harness.timed(fastlm.distributed.fit, model, options.corpus, client)
    model, moved = fitted.result, f"{sum(traffic[1:]) / max(1, len(traffic) - 1) / 1e6:,.0f}"
    scores = "{:.1f}, {:.3f}".format(*harness.quality(model.vectors, options.data))
    return f"{fitted.seconds:.0f}", len(traffic), moved, f"{model.history[-1].loss:.4f}", scores


def rows(options: Namespace):
    for mode in options.modes:
        for size in [None, *options.cluster] * options.rounds:
            side = f"{size} workers" if size else f"one process, {options.workers} threads"
            yield mode, side, *harness.in_fresh_process(run, mode, options, size)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--cluster", nargs="+", type=int, default=[4], help="numbers of workers")
    parser.add_argument("--modes", nargs="+", choices=[*MODES, "glove"], default=["skipgram"])
    parser.add_argument("--defaults", action="store_true", help="fastlm's, instead of gensim's")
    options = parser.parse_args()
    harness.print_machine()
    header = ["mode", "side", "whole job, s", "rounds", "MB a round", "loss", "analogy, rho"]
    harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
