"""TextEncoder against BM25, Doc2Vec, LSA and the transformer all-MiniLM-L6-v2.

    python bench/encoder.py wiki-en.txt --data FOLDER [--fraction 0.03] [--only search pairs]

CORPUS is a large English text with a paragraph on each line, for word vectors and for growth.
CPU times are on one thread. MiniLM is downloaded from Hugging Face, and needs a quarter of an hour
for the retrieval collections: --fraction times it on a random part of each, and 0 leaves it out.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gzip
import lzma
import math
import random
import re
import statistics
import string
import tempfile
import time
from collections import defaultdict
from copy import copy
from functools import partial
from pathlib import Path

import harness
import numpy as np

import fastlm
from fastlm.evaluate import evaluate_run
from fastlm.models.counts.collection import read_collection

TOP = 10
TYPO_RATE = 0.4  # of a query's words of five letters or more
TIMED_QUERIES = 50  # of each collection
TEST_SHARE, SMALL_TEST = 0.2, 300  # of the answers; and how many of those MiniLM gets
FEW_PAIRS = 300
SHORT_TEXTS, SHORT_WORDS = 500, slice(40, 65)  # a post's words, after most of its header

Encoder = partial(fastlm.TextEncoder, workers=1)


def cpu_timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def nearest(model, queries, documents):
    """Return the best rows for each query. One that is all zeros has none."""
    scores = model.transform(queries) @ documents.T
    return [np.argsort(-row)[:TOP].tolist() if row.any() else [] for row in scores]


def hit_rows(index, queries):
    return [[hit.id for hit in hits] for hits in index.search_batch(queries, TOP)]


def with_typos(text):
    draws = random.Random(text)

    def misspell(match):
        word = match[0]
        at = draws.randrange(len(word) - 1)
        first, second, other = *word[at : at + 2], draws.choice(string.ascii_lowercase)
        pair = draws.choice([second, other + first + second, other + second, second + first])
        return word[:at] + pair + word[at + 2 :] if draws.random() < TYPO_RATE else word

    return re.sub("[A-Za-z]{5,}", misspell, text)


def search_collection(folder, minilm, fraction):
    """Return each method's nDCG, the CPU seconds to index, and those of a single query."""
    docs, queries = (read_collection(folder / f"{name}.tsv", True) for name in ("docs", "queries"))
    texts, asked = list(docs.texts), list(queries.texts)
    runs, seconds = {}, {}

    def add(name, model, encode):
        vectors, seconds[name] = cpu_timed(encode, texts)
        runs[name] = nearest(model, asked, vectors)
        return vectors

    def time_queries(model):
        model.transform(asked[:TIMED_QUERIES])
        calls = (cpu_timed(model.transform, [query]) for query in asked[:TIMED_QUERIES])
        return statistics.mean(spent for _, spent in calls)

    index, seconds["BM25"] = cpu_timed(fastlm.InvertedIndex(workers=1).fit, texts)
    runs["BM25"] = hit_rows(index, asked)
    add("TextEncoder, `epochs=0`", start := Encoder(epochs=0), start.fit_transform)
    vectors = add("TextEncoder", model := Encoder(), model.fit_transform)
    index, spent = cpu_timed(fastlm.SemanticIndex(workers=1).fit, texts, encoder=model)
    runs["Hybrid of it and BM25"], seconds["Hybrid of it and BM25"] = (
        hit_rows(index, asked),
        seconds["TextEncoder"] + spent,
    )
    misspelt = list(map(with_typos, asked))
    runs["TextEncoder, typos in the queries"] = nearest(model, misspelt, vectors)
    literal = copy(model).set_params(correct_spelling=False)
    runs["The same, `correct_spelling=False`"] = nearest(literal, misspelt, vectors)
    single = {"TextEncoder": time_queries(model)}
    if minilm:
        single["MiniLM"] = time_queries(minilm)
        sample = random.Random(0).sample(texts, math.ceil(fraction * len(texts)))
        if fraction == 1:
            add("MiniLM", minilm, minilm.transform)
        else:
            seconds["MiniLM"] = cpu_timed(minilm.transform, sample)[1] * len(texts) / len(sample)

    def ndcg(run):
        ids = ([docs.ids[row] for row in rows] for rows in run)
        return evaluate_run(
            dict(zip(queries.ids, ids, strict=True)), folder / "qrels.tsv"
        ).ndcg_at_k

    return {name: ndcg(run) for name, run in runs.items()}, seconds, single


def search(options, minilm):
    """Score each method on the retrieval collections, with no query or judgement in training."""
    folders = sorted((options.data / "retrieval").iterdir())
    Encoder(epochs=1).fit(["so that no", "import is timed"])
    results = [search_collection(folder, minilm, options.fraction) for folder in folders]
    ndcgs, seconds, single = zip(*results, strict=True)
    totals = {name: sum(times[name] for times in seconds) for name in seconds[0]}

    def row(name):
        scores = [found[name] for found in ndcgs if name in found]
        cells = [f"{s:.3f}" for s in [*scores, statistics.mean(scores)]] if scores else []
        label = name if scores else f"{name}, timed on {options.fraction:.1%} and scaled up"
        spent = f"{totals[name]:.1f}" if name in totals else ""
        return label, *(cells or [""] * (len(folders) + 1)), spent

    header = ["nDCG at 10", *(folder.name for folder in folders), "Mean", "Indexing, CPU s"]
    harness.print_table(header, map(row, ndcgs[0] | totals))
    if minilm:
        sides = ("TextEncoder", "MiniLM")
        micros = [1e6 * statistics.mean(times[side] for times in single) for side in sides]
        jobs = {"Fitting and encoding, s": [totals[side] for side in sides], "A query, µs": micros}
        rows = ([job, f"{a:,.1f}", f"{b:,.1f}", f"{b / a:.0f}x"] for job, (a, b) in jobs.items())
        harness.print_table(["CPU time", *sides, "Times as fast"], rows)


def pairs(options, minilm):
    """Split MedQuAD so that no answer and no question is on both sides."""
    with gzip.open(options.data / "pairs/medquad.tsv.gz", "rt", encoding="utf-8") as file:
        all_pairs = [line.rstrip("\n").split("\t") for line in file]
    distinct = list(dict.fromkeys(answer for _, answer in all_pairs))
    answers = random.Random(0).sample(distinct, int(TEST_SHARE * len(distinct)))
    rows, relevant = {answer: row for row, answer in enumerate(answers)}, defaultdict(set)
    for question, answer in all_pairs:
        if answer in rows:
            relevant[question].add(rows[answer])
    training = [(q, a) for q, a in all_pairs if a not in rows and q not in relevant]
    few = random.Random(0).sample(training, min(FEW_PAIRS, len(training)))

    def ndcg(model, count):
        judged = {q: kept for q, ids in relevant.items() if (kept := [i for i in ids if i < count])}
        if isinstance(model, fastlm.InvertedIndex):
            run = hit_rows(model.fit(answers[:count]), list(judged))
        else:
            run = nearest(model, list(judged), model.transform(answers[:count]))
        return f"{evaluate_run(dict(zip(judged, run, strict=True)), judged).ndcg_at_k:.3f}"

    def models():
        yield "BM25", fastlm.InvertedIndex()
        yield "`fit` on the test's answers alone", (alone := Encoder().fit(answers))
        for given in (few, training):
            updated = copy(alone).update(*map(list, zip(*given, strict=True)))
            yield f"then `update` on {len(given):,} other pairs", updated
        yield "`fit` on those pairs alone", Encoder().fit(*map(list, zip(*training, strict=True)))

    counts = len(answers), min(SMALL_TEST, len(answers))
    table = [[name, *(ndcg(model, count) for count in counts)] for name, model in models()]
    table += [["MiniLM", "", ndcg(minilm, counts[1])]] if minilm else []
    harness.print_table(["MedQuAD, nDCG at 10", *(f"Among {n:,} answers" for n in counts)], table)


def read_labelled(data, name):
    with lzma.open(data / f"labelled/{name}.txt.xz", "rt", encoding="utf-8") as file:
        labels, texts = zip(*(line.rstrip("\n").split(" ", 1) for line in file), strict=True)
    return list(texts), list(labels)


def accuracy(model, training, test):
    """Score a ridge classifier on unit vectors."""
    from sklearn.linear_model import RidgeClassifier
    from sklearn.preprocessing import normalize

    classifier = RidgeClassifier().fit(normalize(model.transform(training[0])), training[1])
    return f"{classifier.score(normalize(model.transform(test[0])), test[1]):.3f}"


def features(options, minilm):
    def rows():
        for name in ("20ng", "thucnews"):
            training, test = (read_labelled(options.data, f"{name}.{s}") for s in ("train", "test"))
            models = fastlm.TextEncoder(), fastlm.Doc2Vec(), fastlm.LSA()
            fitted = (
                model.set_params(workers=options.workers).fit(training[0]) for model in models
            )
            yield name, *(accuracy(model, training, test) for model in fitted)

    harness.print_table(["Accuracy as features", "TextEncoder", "Doc2Vec", "LSA"], rows())


def short(options, minilm):
    """A few short texts say little about their words, so what was learnt elsewhere counts."""

    def excerpts(name, count):
        posts = list(zip(*read_labelled(options.data, name), strict=True))
        texts, labels = zip(*random.Random(0).sample(posts, min(count, len(posts))), strict=True)
        return [" ".join(re.findall(r"\w+", text)[SHORT_WORDS]) for text in texts], labels

    training, test = excerpts("20ng.train", SHORT_TEXTS), excerpts("20ng.test", 2 * SHORT_TEXTS)
    words = fastlm.Word2Vec(architecture="cbow", workers=options.workers).fit(options.corpus)
    models = {
        "TextEncoder": Encoder().fit(training[0]),
        "from the corpus's word vectors": Encoder().fit(training[0], pretrained=words.vectors),
        "MiniLM": minilm,
    }
    rows = ([name, accuracy(model, training, test)] for name, model in models.items() if model)
    harness.print_table([f"{len(training[0])} excerpts of 20ng", "Accuracy as features"], rows)


def fit_file(path, workers):
    model, seconds, peak = harness.timed(fastlm.TextEncoder(workers=workers).fit, path)
    epochs = sum(epoch.seconds for epoch in model.history)
    return model.history[0].tokens, len(model.history), seconds, epochs, peak


def growth(options, minilm):
    """Time `fit` on parts and copies of the corpus. Up to one copy, also on one thread."""
    lines = options.corpus.read_bytes().splitlines(keepends=True)

    def rows(path):
        for copies in options.copies:
            with path.open("wb") as file:
                file.writelines(lines[i % len(lines)] for i in range(int(copies * len(lines))))
            for workers in sorted({1 if copies <= 1 else options.workers, options.workers}):
                tokens, epochs, *times, peak = harness.in_fresh_process(fit_file, path, workers)
                times.append(1e6 * times[0] / tokens)
                yield f"{tokens:,}", workers, epochs, *(f"{t:.2f}" for t in times), f"{peak:,.0f}"

    header = ["Tokens", "Threads", "Epochs", "Seconds", "In the epochs", "For 1M tokens", "Peak MB"]
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(header, rows(Path(folder, "corpus.txt")))


PARTS = {part.__name__: part for part in (search, pairs, features, short, growth)}


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--fraction", type=float, default=1, help="of the documents, for MiniLM")
    parser.add_argument("--copies", type=float, nargs="+", default=[1, 10], help="for growth")
    options = parser.parse_args()
    harness.print_machine()
    minilm = None
    if options.fraction:
        from minilm import MiniLM

        minilm = MiniLM()
    for name in options.only:
        PARTS[name](options, minilm)


if __name__ == "__main__":
    main()
