"""GloVe against Stanford's programs: window 10, x_max 10, min count 5, 100 dimensions, 5 epochs.

python bench/glove.py CORPUS.txt --stanford FOLDER_OF_ITS_PROGRAMS --data DATA
"""

import os
import re
import subprocess
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import harness

EPOCHS = 5


def run_fastlm(options: Namespace, memory: str = "2GB", rate: float | None = 0.05):
    from fastlm import Cooccurrence, Corpus, GloVe

    workers = options.workers
    reading = harness.timed(Corpus, options.corpus, workers=workers)
    counting = harness.timed(Cooccurrence(memory=memory, workers=workers).fit, reading.result)
    model = GloVe(learning_rate=rate, epochs=EPOCHS, workers=workers)
    training = harness.timed(lambda: model.fit(counting.result).vectors)
    seconds = reading.seconds, counting.seconds, training.seconds
    cells, cost = counting.result.cell_count, model.history[-1].loss
    return seconds, training.peak_mb, cells, cost, scores(training.result, options)


def run_stanford(options: Namespace):
    from fastlm import WordVectors

    def run(command: str, source: str, target: str) -> tuple[float, float, str]:
        program, *arguments = command.split()
        start = time.perf_counter()
        with open(folder / source) as stdin, open(folder / target, "w") as stdout:
            streams = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE, "text": True}
            path = (options.stanford / program).resolve()
            process = subprocess.Popen([path, "-verbose", "0", *arguments], cwd=folder, **streams)
            log = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(log)
        return time.perf_counter() - start, usage.ru_maxrss / 1024, log

    train = (
        f"glove -input-file shuffled -vocab-file vocab -save-file vectors -binary 0 -x-max 10 "
        f"-vector-size 100 -iter {EPOCHS} -threads {options.workers}"
    )
    with tempfile.TemporaryDirectory() as name:
        folder, corpus = Path(name), os.path.abspath(options.corpus)
        steps = [
            run("vocab_count -min-count 5", corpus, "vocab"),
            run("cooccur -memory 4 -vocab-file vocab -window-size 10", corpus, "cells"),
            run("shuffle -memory 4", "cells", "shuffled"),
            run(train, os.devnull, "log"),
        ]
        (reading, counting, shuffling, training), peaks, logs = zip(*steps, strict=True)
        cells = (folder / "cells").stat().st_size // 16
        cost = float(re.findall(r"cost: ([\d.]+)", logs[-1])[-1])
        quality = scores(WordVectors.load(folder / "vectors.txt"), options)
    return (reading, counting + shuffling, training), max(peaks), cells, cost, quality


def scores(vectors, options: Namespace) -> str:
    return "{:.1f}, {:.3f}".format(*harness.quality(vectors, options.data)) if options.data else "-"


def rows(options: Namespace):
    for _ in range(options.rounds):
        results = {"fastlm": harness.in_fresh_process(run_fastlm, options)}
        if options.checkout:
            results["checkout"] = harness.in_checkout(options.checkout, run_fastlm, options)
        if options.stanford:
            results["Stanford"] = harness.in_fresh_process(run_stanford, options)
        results["fastlm, own defaults"] = harness.in_fresh_process(run_fastlm, options, "2GB", None)
        results["fastlm, `memory='256MB'`"] = harness.in_fresh_process(run_fastlm, options, "256MB")
        peer = "Stanford" if options.stanford else "fastlm"
        for side in dict.fromkeys([peer, *results]):
            seconds, peak, cells, cost, quality = results[side]
            times = (f"{time:.1f}" for time in (seconds[1], seconds[2] / EPOCHS, sum(seconds)))
            speed = f"{sum(results[peer][0]) / sum(seconds):.1f}x"
            yield side, *times, speed, f"{peak:,.0f}", f"{cells:,}", f"{cost:.4f}", quality


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", help="plain text, already tokenised")
    parser.add_argument("--stanford", type=Path, help="the folder of its built programs")
    parser.add_argument("--checkout", help="a built checkout of another fastlm, to run too")
    options = parser.parse_args()
    harness.warm(options.corpus)
    harness.print_machine()
    times = ["Counting, s", "An epoch, s", "Whole job, s", "Speed"]
    harness.print_table(["Side", *times, "Peak MB", "Cells", "Loss", "Analogy, rho"], rows(options))


if __name__ == "__main__":
    main()
