"""How near each kernel comes to one core's peak, and how much of a run cannot use more cores.

The peaks are those of a large matrix product and of a large copy, taken in turns with the kernel.
Operations are those of the textbook formulas, without padding.

python bench/kernels.py CORPUS --threads 32
"""

import time
from argparse import Namespace
from types import SimpleNamespace

import harness
import numpy as np
from threadpoolctl import threadpool_limits
from word2vec import MODES

import fastlm
from fastlm.models.glove.job import GloveJob
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.models.word2vec.job import Word2VecJob
from fastlm.training.epochs import WorkerPool, epoch_random

SIZE = 100


def peaks() -> tuple[float, float]:
    """Return one core's operations a second, and its bytes read and written a second."""
    square, source = np.ones((2048, 2048), np.float32), np.ones(1 << 26, np.float32)
    target = source.copy()
    with threadpool_limits(1):
        product = min(harness.timed(np.matmul, square, square).seconds for _ in range(3))
    copy = min(harness.timed(np.copyto, target, source).seconds for _ in range(3))
    return 2 * 2048**3 / product, 2 * source.nbytes / copy


def job_of(model, data):
    model._set_state(model._new_state(data, getattr(data, "_lexicon", None)))
    return (
        GloveJob(model._state, data._cells)
        if model.kind == "glove"
        else Word2VecJob(model._state, data)
    )


def work(model, job, terms: int) -> tuple[float, float]:
    """Count an epoch's operations, and the bytes of rows that it reads and writes."""
    if model.kind == "glove":  # a dot product, and 7 operations for each weight
        return terms * 16 * SIZE, terms * 2 * 2 * 8 * SIZE
    outputs = model.negative + 1
    if model.objective == "hierarchical":
        counts = model.vocabulary.counts
        kept = counts * job.task.text.subsampling_table[: len(counts), 1].astype(float)
        outputs = np.average(np.diff(huffman_paths(counts).offsets), weights=kept)
    context = model.window + 1
    centres = terms if model.architecture == "cbow" else terms / context
    means = 2 * context * centres if model.architecture == "cbow" else 0
    return (6 * outputs * terms + means) * SIZE, centres * (context + outputs) * 2 * 4 * SIZE


def serial_seconds(model, data) -> tuple[float, float]:
    """Time the set-up, and an epoch whose kernel does nothing: what is left holds the GIL."""
    setting_up = harness.timed(lambda: job_of(model, data))
    job, idle = setting_up.result, SimpleNamespace(train=lambda *_: (0.0, 0))
    train = job.train
    job.train = lambda worker, chunk: train(idle, chunk)
    chunks = job.chunks(epoch_random(1, 0), (0, 1))
    return setting_up.seconds, harness.timed(WorkerPool(job).run, chunks).seconds


def rows(options: Namespace):
    corpus = fastlm.Corpus(options.corpus)
    for mode in [*MODES, "glove"]:
        if mode == "glove":
            model, data = fastlm.GloVe(workers=1), fastlm.Cooccurrence().fit(corpus)
        else:
            architecture, objective = MODES[mode]
            model = fastlm.Word2Vec.classic(architecture=architecture, objective=objective)
            model, data = model.set_params(workers=1), corpus
        job = job_of(model, data)
        worker, before, start = job.new_worker(), peaks(), time.perf_counter()
        chunks = job.chunks(epoch_random(1, 0), (0, 1))
        terms = sum(job.train(worker, chunk).terms for chunk in chunks)
        seconds = time.perf_counter() - start
        rates = np.divide(work(model, job, terms), seconds)
        shares = rates / np.mean([before, peaks()], axis=0)
        cells = [
            f"{rate / 1e9:.1f} ({share:.0%})" for rate, share in zip(rates, shares, strict=True)
        ]
        setting_up, idle = serial_seconds(model.set_params(workers=options.threads), data)
        yield mode, f"{seconds:.1f}", *cells, f"{setting_up:.2f}", f"{idle / seconds:.2%}"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--threads", type=int, default=32, help="to plan the idle epoch for")
    options = parser.parse_args()
    harness.print_machine()
    header = ["Kernel", "Epoch, s", "GFLOP/s", "Rows, GB/s", "Set-up, s", "Python's share"]
    harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
