"""Search: BM25's speed against bm25s's numba backend, the command's start, and ranking quality.

CORPUS is a plain file of English tokens with a document on each line. It is also searched at ten
times its size, as copies that are cut into documents at other places, so that no document repeats.
Queries are runs of its words. Their times are CPU time, with one thread on both sides.
--data adds the quality of each method on the retrieval collections.
"""

import os

os.environ["NUMBA_NUM_THREADS"] = "1"

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import bm25s
import harness
import numpy as np
from bm25s.stopwords import STOPWORDS_EN

import fastlm
from fastlm._base.arrays import offsets_of
from fastlm.evaluate import evaluate_run
from fastlm.models.counts.collection import read_collection
from fastlm.text.corpora.encoder import Encoded

TOP = 10
# The fewest and the most words of a query, and whether stop words are among them.
QUERIES = [(1, 3, True), (2, 11, True), (30, 60, True), (300, 600, True)]
QUERIES += [(2, 11, False), (30, 60, False)]
METHODS = {
    "BM25, unstemmed": partial(fastlm.InvertedIndex, stemmer="none"),
    "BM25": fastlm.InvertedIndex,
    "TF-IDF": partial(fastlm.InvertedIndex, method="tfidf"),
    "LSA": partial(fastlm.LSA, stemmer="auto"),
    "Semantic": partial(fastlm.SemanticIndex, method="semantic"),
    "Hybrid": fastlm.SemanticIndex,
}


def enlarged(corpus, copies):
    ids, offsets, words = corpus._encoded
    all_ids = np.concatenate([np.roll(ids, copy * len(ids) // copies) for copy in range(copies)])
    words = fastlm.Vocabulary(words.text, words.offsets, copies * words.counts)
    encoded = Encoded(all_ids, offsets_of(np.tile(np.diff(offsets), copies)), words)
    return corpus._of_encoded(encoded, corpus.tokenizer, None)


def peer_index(index):
    """Fill bm25s's arrays from the same counts, since its own indexing would take many minutes."""
    offsets, documents, counts, size = index._postings
    peer = bm25s.BM25(backend="numba")
    frequencies = np.diff(offsets)
    lengths = np.bincount(documents, counts, size)
    norms = (peer.k1 * (1 - peer.b + peer.b * lengths / lengths.mean())).astype(np.float32)
    idf = np.log(1 + (size - frequencies + 0.5) / (frequencies + 0.5)).astype(np.float32)
    weights = np.repeat(idf, frequencies) * counts / (counts + norms[documents])
    peer.scores = {"data": weights, "indices": documents, "indptr": offsets, "num_docs": size}
    peer.vocab_dict = index.vocabulary.index
    peer.nonoccurrence_array = None
    return partial(peer.retrieve, k=TOP, n_threads=1, show_progress=False)


def draw_queries(corpus, fewest, most, has_stop_words, words_in_all):
    random = np.random.default_rng(most)
    words = corpus.vocabulary.words
    left_out = () if has_stop_words else STOPWORDS_EN
    queries = []
    for _ in range(max(2, 2 * words_in_all // (fewest + most))):
        start = random.integers(len(corpus.ids) - 4 * most)
        run = (words[id] for id in corpus.ids[start : start + 4 * most])
        queries.append([word for word in run if word not in left_out])
        del queries[-1][random.integers(fewest, most + 1) :]
    return list(filter(None, queries))


def time_queries(index, peer, queries, rounds):
    sides = [
        partial(index.search_batch, queries, TOP),
        lambda: [index.search(query, TOP) for query in queries],
        partial(peer, queries),
    ]
    found = index.search_batch(queries, TOP)
    ours = [[hit.score for hit in hits] + [0] * (TOP - len(hits)) for hits in found]
    np.testing.assert_allclose(ours[:5], peer(queries[:5]).scores, rtol=1e-4)
    timers = [timeit.Timer(side, timer=time.process_time) for side in sides]
    turns = [[timer.timeit(1) / len(queries) for timer in timers] for _ in range(rounds)]
    batch, loop, theirs = map(min, zip(*turns, strict=True))
    times = (f"{1e6 * seconds:,.0f}" for seconds in (batch, loop, theirs))
    return *times, f"{theirs / batch:.1f}x", f"{theirs / loop:.1f}x"


def time_command(index, query, rounds):
    """Time fresh processes by the clock, with the file in the page cache."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "index.fastlm")
        index.save(path)
        commands = {
            "search": ["-m", "fastlm", "search", path, " ".join(query)],
            "import": ["-c", "import numpy, scipy.sparse"],
        }
        run = partial(subprocess.run, check=True, capture_output=True)
        contenders = {
            name: partial(run, [sys.executable, *rest]) for name, rest in commands.items()
        }
        ours, base = (run.seconds for run in harness.alternate(contenders, rounds).values())
        megabytes = path.stat().st_size / 1e6
    return f"{megabytes:,.0f}", f"{ours:.2f}", f"{base:.2f}", f"{ours / base:.1f}x"


def speed(options):
    corpus = fastlm.Corpus(options.corpus, tokenizer="whitespace")
    starts = []

    def rows():
        for copies in options.copies:
            index = fastlm.InvertedIndex().fit(enlarged(corpus, copies)).set_params(workers=1)
            peer = peer_index(index)
            size = f"{index.document_count:,}"
            for fewest, most, has_stop_words in QUERIES:
                queries = draw_queries(corpus, fewest, most, has_stop_words, options.words)
                words = f"{fewest} to {most}" + ", no stop words" * (not has_stop_words)
                yield size, words, *time_queries(index, peer, queries, options.rounds)
            query = draw_queries(corpus, 8, 8, True, 1)[0]
            starts.append((size, *time_command(index, query, 2 * options.rounds - 1)))

    times = ["In a batch, µs", "In a loop, µs", "bm25s in a batch, µs"]
    harness.print_table(["Documents", "Query's words", *times, "Batch", "Loop"], rows())
    header = [
        "Documents",
        "File, MB",
        "`fastlm search`, s",
        "Importing NumPy and SciPy, s",
        "Ratio",
    ]
    harness.print_table(header, starts)


def measure(model, folder):
    """Return the nDCG at 10, the mean average precision, and the CPU time of fitting."""
    docs, queries = (read_collection(folder / f"{name}.tsv", True) for name in ("docs", "queries"))
    start = time.process_time()
    model.fit(docs.texts, ids=docs.ids)
    seconds = time.process_time() - start
    run = dict(zip(queries.ids, model.search_batch(queries.texts, 1000), strict=True))
    score = evaluate_run(run, folder / "qrels.tsv")
    return score.ndcg_at_k, score.mean_average_precision, seconds


def quality(options):
    folders = sorted((options.data / "retrieval").iterdir())

    def row(name):
        results = [measure(METHODS[name](workers=1), folder) for folder in folders]
        ndcgs, precisions, seconds = zip(*results, strict=True)
        scores = *ndcgs, statistics.mean(ndcgs), statistics.mean(precisions)
        return name, *(f"{score:.3f}" for score in scores), f"{sum(seconds):.1f}"

    names = [folder.name for folder in folders]
    header = ["nDCG at 10", *names, "Mean", "Mean MAP", "Fitting, CPU s"]
    harness.print_table(header, map(row, METHODS))


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--copies", type=int, nargs="*", default=[1, 10], help="sizes to search")
    parser.add_argument("--words", type=int, default=2000, help="in all the queries of a row")
    parser.set_defaults(rounds=3)
    options = parser.parse_args()
    harness.print_machine()
    if options.copies:
        speed(options)
    if options.data:
        quality(options)


if __name__ == "__main__":
    main()
