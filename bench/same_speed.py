"""Times one job of each kind here and in another checkout, in turns, to find regressions.

python bench/same_speed.py CORPUS.txt LABELLED.txt --checkout FOLDER --rounds 5 [--only NAME...]

Each side's figure is its median. "Spread" is the wider of the two sides' ranges, over the median: a
ratio nearer to 1 than that is noise. Only names from the manual are used.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import harness

PART = 4  # the slower jobs take this fraction of the corpus
CALLS = 2000  # of a job that calls in a loop


def jobs(options: Namespace, folder: Path) -> dict[str, tuple[Callable[..., Any], ...]]:
    """Name each job's function, and the functions that prepare its arguments without the clock."""
    import fastlm
    from fastlm import compat

    threads = {"workers": options.workers}
    once = {"epochs": 1, **threads}

    def written(name: str, write: Callable[[Path], object]) -> Callable[[], Path]:
        return cache(lambda: [write(folder / name), folder / name][1])

    def write_csv(path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(lines())])

    def write_json(path: Path) -> None:
        path.write_text("".join(json.dumps({"text": line}) + "\n" for line in lines()))

    def in_a_loop(call: Callable[[Any, Any], object], count: int = CALLS) -> Callable[..., Any]:
        return lambda model, items: [call(model, item) for item in items[:count]]

    def command(*words: object) -> None:
        path = {"PYTHONPATH": str(Path(fastlm.__file__).parent.parent)}
        line = [sys.executable, "-m", "fastlm", *map(str, words)]
        subprocess.run(line, check=True, capture_output=True, cwd=folder, env=os.environ | path)

    lines = cache(lambda: options.corpus.read_text("utf-8").splitlines()[::PART])
    short = cache(lambda: [" ".join(line.split()[:12]) for line in lines()[:CALLS]])
    corpus = cache(lambda: fastlm.Corpus(options.corpus, tokenizer="whitespace"))
    part = cache(lambda: fastlm.Corpus(lines(), tokenizer="whitespace"))
    counts = cache(lambda: fastlm.Cooccurrence().fit(part()))
    vectors = cache(lambda: fastlm.Word2Vec(architecture="cbow", epochs=1).fit(corpus()).vectors)
    words = cache(lambda: vectors().words[:CALLS])
    classifier = cache(lambda: fastlm.Classifier(epochs=1).fit(options.labelled))
    doc2vec = cache(lambda: fastlm.Doc2Vec(epochs=2).fit(part()))
    index = cache(lambda: fastlm.InvertedIndex(**threads).fit(part()))
    tfidf = cache(lambda: fastlm.TfIdf(**threads).fit(part()))
    ngram = cache(lambda: fastlm.NGram(order=4, **threads).fit(part()))
    text_file = written("part.txt", lambda path: part().save_text(path))
    vector_file = written("vectors.txt", lambda path: vectors().save_word2vec(path))
    binary_file = written("vectors.bin", lambda path: vectors().save_word2vec(path, binary=True))
    model_file = written("classifier.fastlm", lambda path: classifier().save(path))
    keyed = cache(lambda: compat.KeyedVectors.load_word2vec_format(binary_file(), binary=True))
    read = partial(fastlm.Corpus, **threads)
    named = {
        f"word2vec {architecture} {objective}": (
            fastlm.Word2Vec.classic(architecture=architecture, objective=objective, **once).fit,
            corpus,
        )
        for architecture in ("skipgram", "cbow")
        for objective in ("negative", "hierarchical")
    }
    return named | {
        "read tokens": (partial(read, options.corpus),),
        "read within 16MB": (partial(read, options.corpus, memory="16MB"),),
        "read words": (partial(read, tokenizer="words"), text_file),
        "read csv": (partial(read, field="text"), written("part.csv", write_csv)),
        "read json": (partial(read, field="text"), written("part.jsonl", write_json)),
        "phrases": (fastlm.Phrases(**threads).fit_transform, corpus),
        "fasttext": (fastlm.FastText(**once).fit, part),
        "glove counts": (fastlm.Cooccurrence(**threads).fit, part),
        "glove counts within 64MB": (fastlm.Cooccurrence(memory="64MB", **threads).fit, part),
        "glove": (fastlm.GloVe(epochs=3, **threads).fit, counts),
        "doc2vec": (fastlm.Doc2Vec(epochs=5, **threads).fit, part),
        "doc2vec singly": (in_a_loop(fastlm.Doc2Vec.infer), doc2vec, short),
        "classifier": (partial(fastlm.Classifier(**threads).fit, options.labelled),),
        "classifier batch": (fastlm.Classifier.predict, classifier, lines),
        "classifier singly": (in_a_loop(fastlm.Classifier.predict), classifier, short),
        "tfidf": (fastlm.TfIdf(**threads).fit_transform, corpus),
        "tfidf singly": (in_a_loop(lambda model, text: model.transform([text]), 200), tfidf, short),
        "bm25 batch": (fastlm.InvertedIndex.search_batch, index, short),
        "bm25 singly": (in_a_loop(fastlm.InvertedIndex.search), index, short),
        "lsa": (fastlm.LSA(min_count=5, **threads).fit, part),
        "lda": (fastlm.LDA(min_count=5, sweeps=30, **threads).fit, part),
        "ngram": (fastlm.NGram(order=4, **threads).fit, part),
        "ngram within 64MB": (fastlm.NGram(order=4, memory="64MB", **threads).fit, part),
        "ngram score": (fastlm.NGram.perplexity, ngram, part),
        "ngram arpa": (fastlm.NGram.load_arpa, written("m.arpa", lambda p: ngram().save_arpa(p))),
        "vectors write": (lambda own: own.save_word2vec(folder / "out.txt"), vectors),
        "vectors read text": (fastlm.WordVectors.load, vector_file),
        "vectors read binary": (fastlm.WordVectors.load, binary_file),
        "vectors batch": (fastlm.WordVectors.most_similar_batch, vectors, words),
        "vectors singly": (in_a_loop(fastlm.WordVectors.most_similar), vectors, words),
        "vectors compress": (partial(fastlm.WordVectors.compress, **threads), vectors),
        "compat look-ups": (lambda wv, keys: [wv[key] for key in 50 * keys], keyed, words),
        "command start": (partial(command, "similar", "--limit", 100), vector_file, lambda: "the"),
        "command predict": (partial(command, "predict"), model_file, text_file),
    }


def measure(options: Namespace) -> dict[str, float]:
    warnings.simplefilter("ignore")
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, (function, *preparations) in jobs(options, Path(folder)).items():
            if name.startswith(tuple(options.only)):
                arguments = [prepare() for prepare in preparations]
                seconds[name] = harness.timed(function, *arguments).seconds
    return seconds


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=lambda path: Path(path).resolve(), help="plain text")
    parser.add_argument("labelled", help="lines of labels and a text")
    parser.add_argument("--checkout", type=Path, required=True, help="built in place")
    parser.add_argument("--only", nargs="+", default=[""], help="jobs whose names start so")
    options = parser.parse_args()
    harness.print_machine()
    ours, theirs = [], []
    for _ in range(options.rounds):
        theirs.append(harness.in_checkout(options.checkout, measure, options))
        ours.append(harness.in_fresh_process(measure, options))

    def row(name: str) -> list[str]:
        sides = [[seconds[name] for seconds in side] for side in (theirs, ours)]
        before, after = map(statistics.median, sides)
        spread = max((max(side) - min(side)) / statistics.median(side) for side in sides)
        return [name, f"{before:.3f}", f"{after:.3f}", f"{before / after:.2f}x", f"{spread:.0%}"]

    harness.print_table(["job", "checkout, s", "here, s", "speed", "spread"], map(row, ours[0]))


if __name__ == "__main__":
    main()
