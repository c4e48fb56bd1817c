"""The cache lines that cores would pass each other, counted in a replay and not timed.

The real kernels note the rows that they touch. The steps of N workers are then interleaved, and a
row's lines move whenever a worker needs them and another wrote them last. Caches are taken to be
endless. The hottest line's writes a second are for N cores that each run as fast as this one.

"Plain" is the same kernel with two centres in a step, a fresh set of negatives for each step, no
shared top nodes, and thread-local rows only where the mean of all threads' changes suffices.

With --subwords the model is FastText, and only the input side is counted: the rows of words and
n-grams, and the shared sums. "Plain" then has no shared sums, so every token writes its whole bag.

python bench/traffic.py CORPUS --simulated 2 16 64 128
python bench/traffic.py CORPUS --subwords --modes skipgram cbow --simulated 2 64
"""

import random
from argparse import Namespace
from itertools import islice

import harness
import numpy as np
from simulation import take_turns
from word2vec import MODES

import fastlm
from fastlm._native.isa import kernels
from fastlm._native.training.records import NegativeSampling, SharedRows
from fastlm.models.counts.tiling import as_cells
from fastlm.models.glove.job import GloveJob
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.models.word2vec.job import Word2VecJob
from fastlm.models.word2vec.minibatch import plan_minibatches, split_top_nodes
from fastlm.training.epochs import epoch_random

RUNS = 1536  # of tokens, by all workers together
MIN_TOKENS = 200_000  # which takes more runs, if they are short
PIECE_SEGMENTS = 8
CELLS = 2_000_000


def count_moves(events: list[tuple[np.ndarray, ...]], skipped: float) -> tuple[int, int, int]:
    """Take each worker's steps, rows and whether it writes them. Count from step `skipped` on.

    Return the rows that move, the steps, and the most steps that write one row.
    """
    workers = np.concatenate([np.full(len(own[0]), n) for n, own in enumerate(events)])
    steps, rows, writes = map(np.concatenate, zip(*events, strict=True))
    order = np.lexsort((workers, steps, rows))
    workers, steps, rows, writes = (array[order] for array in (workers, steps, rows, writes))
    latest = np.maximum.accumulate(np.where(writes, np.arange(len(rows)), 0))
    before = np.concatenate([[0], latest[:-1]])  # the write that each access finds
    foreign = np.flatnonzero(writes[before] & (rows[before] == rows) & (workers[before] != workers))
    _, first_needs = np.unique(before[foreign] * len(events) + workers[foreign], return_index=True)
    written = np.flatnonzero(writes & (steps >= skipped))
    turns = np.unique((rows * (steps.max() + 1) + steps)[written] * len(events) + workers[written])
    hottest = np.bincount(turns // len(events) // (steps.max() + 1)).max()
    taken = sum(max(0, own[0][-1] - skipped) for own in events)
    return int((steps[foreign[first_needs]] >= skipped).sum()), taken, hottest


def shared_rows(matrices: list[np.ndarray], trace: np.ndarray) -> tuple[np.ndarray, ...]:
    """Number the steps and the rows of a trace. Private rows and scratch rows drop out."""
    rows, first = np.full(len(trace), -1), 0
    for matrix in matrices:
        own = (trace - matrix.ctypes.data) // matrix.strides[0]
        rows = np.where((own >= 0) & (own < len(matrix)), own + first, rows)
        first += len(matrix)
    return tuple(a[rows >= 0] for a in (np.cumsum(trace == 0), rows, trace % 2 == 1))


def plain(task, state, kept: np.ndarray):
    settings, threads, counts = state.settings, state.settings.workers, state.vocabulary.counts
    output_visits = (
        plan_minibatches(settings, counts, kept / kept.sum(), 0.025).output_visits * kept.sum()
    )

    def rows(matrix, visits, needed: int) -> SharedRows:
        most = min(585, len(matrix))
        private = (np.minimum.accumulate(visits[:most]) >= needed * threads).sum()
        return SharedRows(matrix, np.ones(most if threads == 2 else private, np.float32), 16_384)

    if isinstance(task.objective, NegativeSampling):
        task, needed = task._replace(objective=task.objective._replace(uses=1), centres=2), 8000
    else:
        task, needed = task._replace(objective=split_top_nodes(huffman_paths(counts), 0)), 2000
    inputs = rows(task.inputs.matrix, kept, 8000)
    return task._replace(inputs=inputs, outputs=rows(task.outputs.matrix, output_visits, needed))


def word2vec(mode: str, corpus, threads: int, is_plain: bool) -> tuple[float, float, float]:
    architecture, objective = MODES[mode]
    model = fastlm.Word2Vec.classic(architecture=architecture, objective=objective, workers=threads)
    job = Word2VecJob(state := model._new_state(corpus), corpus)
    kept = kept_counts(job, state)
    task = plain(job.task, state, kept) if is_plain else job.task
    matrices = [task.inputs.matrix, task.outputs.matrix]
    return replay(job, task, job.chunks(epoch_random(1, 0), (0, 1)), matrices, threads, kept)


def subwords(mode: str, corpus, threads: int, is_plain: bool) -> tuple[float, float, float]:
    architecture, objective = MODES[mode]
    model = fastlm.FastText.classic(architecture=architecture, objective=objective, workers=threads)
    job = Word2VecJob(state := model._new_state(corpus), corpus, in_rounds=is_plain)
    matrices = [job.task.inputs.matrix]
    if shared := job.task.bags.shared_sums:
        matrices += [shared.sums, shared.snapshots]
    with job.caching():
        chunks = pieces_of_run(job, model.epochs)
        return replay(job, job.task, chunks, matrices, threads, kept_counts(job, state))


def pieces_of_run(job, epochs: int) -> list:
    """Return short chunks from all over a run, since sums are synchronised less as it goes on."""
    pieces = [
        chunk._replace(starts=chunk.starts[at : at + PIECE_SEGMENTS])
        for epoch in range(epochs)
        for chunk in job.chunks(epoch_random(1, epoch), (epoch / epochs, (epoch + 1) / epochs))
        for at in range(0, len(chunk.starts), PIECE_SEGMENTS)
    ]
    random.Random(0).shuffle(pieces)
    return pieces


def kept_counts(job, state) -> np.ndarray:
    counts = state.vocabulary.counts
    return counts * (job.task.text.subsampling_table[: len(counts), 1] / 2**31)


def replay(
    job, task, chunks, matrices, threads: int, kept: np.ndarray
) -> tuple[float, float, float]:
    """Return the lines for each kept token, the hottest's share of the steps, and their speed."""
    workers = [kernels().Word2VecWorker(task, traced=True) for _ in range(threads)]
    runs = len(
        list(islice(take_turns(workers, iter(chunks)), max(RUNS, MIN_TOKENS // job.segment_size)))
    )
    events = [shared_rows(matrices, worker.take_trace().astype(np.int64)) for worker in workers]
    steps_per_run = sum(own[0][-1] for own in events) / runs
    # At first, most rows have no writer yet.
    moves, steps, hottest = count_moves(events, steps_per_run * runs / threads / 2)
    tokens = steps / steps_per_run * job.segment_size * kept.sum() / job.size
    worker, (starts, *rest) = (
        kernels().Word2VecWorker(task),
        next(job.chunks(epoch_random(1, 0), (0.5, 1))),
    )
    seconds = min(harness.timed(worker.train, starts, *rest).seconds for _ in range(3))
    lines = task.inputs.matrix.strides[0] // 64
    return moves * lines / tokens, hottest / steps, steps_per_run * len(starts) / seconds


def glove(counts, threads: int) -> tuple[float, float, float]:
    """A step is a cell, whose two rows the kernel writes. Return the same, for each cell."""
    state = fastlm.GloVe(workers=threads)._new_state(counts, counts._lexicon)
    job, events = GloveJob(state, counts._cells), []
    chunks = list(job.chunks(epoch_random(1, 0), (0, 1)))
    for number in range(threads):
        pieces = np.concatenate(chunks[number::threads])[: max(4, CELLS // threads >> 13)]
        cells = as_cells(np.concatenate([counts._cells[piece] for piece in pieces]))
        rows = np.column_stack([cells["row"], cells["column"] + len(counts.vocabulary)]).ravel()
        events.append((np.arange(len(rows)) // 2, rows.astype(np.int64), np.ones(len(rows), bool)))
    moves, steps, hottest = count_moves(events, np.median([own[0][-1] for own in events]) // 2)
    run = harness.timed(job.train, job.new_worker(), chunks[0])
    lines = state.weights.inputs.strides[0] // 64
    return moves * lines / steps, hottest / steps, run.result.tokens / run.seconds


def rows(options: Namespace):
    def cell(threads: int, lines: float, share: float, speed: float) -> str:
        return f"{lines:.1f}; 1 in {1 / share:,.0f}; {share * speed * threads / 1000:,.0f}k"

    corpus = fastlm.Corpus(options.corpus)
    count = subwords if options.subwords else word2vec
    for mode in options.modes:
        if mode == "glove":
            counts = fastlm.Cooccurrence().fit(corpus)
            yield "glove, for each cell", *(cell(n, *glove(counts, n)) for n in options.simulated)
            continue
        for is_plain in (True, False):
            cells = (cell(n, *count(mode, corpus, n, is_plain)) for n in options.simulated)
            yield mode + ", plain" * is_plain, *cells


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--simulated", nargs="+", type=int, default=[2, 16, 64, 128])
    parser.add_argument("--modes", nargs="+", choices=[*MODES, "glove"], default=[*MODES, "glove"])
    parser.add_argument("--subwords", action="store_true", help="FastText, instead of Word2Vec")
    options = parser.parse_args()
    harness.print_machine()
    print("Lines for each kept token; steps that write the hottest line; its writes a second\n")
    harness.print_table(["Mode", *(f"{n} workers" for n in options.simulated)], rows(options))


if __name__ == "__main__":
    main()
