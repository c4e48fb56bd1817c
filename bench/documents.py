"""TF-IDF, its n-grams and LSA against scikit-learn, and BM25 queries against bm25s.

CORPUS is a plain file with a document on each line. --data adds mean average precision.
"""

from functools import partial
from itertools import islice
from pathlib import Path

import harness
import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import fastlm
from fastlm.evaluate import evaluate_run
from fastlm.models.counts.collection import read_collection

RANK, QUERIES, QUERY_WORDS, TOP = 100, 1000, 5, 10
SPLIT = {"tokenizer": "whitespace"}  # as the peers are given their tokens


def peer_tfidf(path, **options):
    """Split at white space and keep the case, as we do. It is also the peer's fastest way."""
    with open(path, encoding="utf-8") as lines:
        return TfidfVectorizer(analyzer=str.split, **options).fit_transform(lines)


def row(work, peer, runs, target, note):
    ours, theirs = runs["fastlm"].seconds, runs["peer"].seconds
    return work, peer, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x", target, note


def tfidf(options):
    def with_default_tokens():
        with open(options.corpus, encoding="utf-8") as lines:
            return TfidfVectorizer().fit_transform(lines)

    def ours(**settings):
        return fastlm.TfIdf(workers=options.workers, **settings).fit_transform(options.corpus)

    contenders = {
        "fastlm": partial(ours, **SPLIT),
        "peer": lambda: peer_tfidf(options.corpus),
        "our default": ours,
        "default": with_default_tokens,
    }
    runs = harness.alternate(contenders, options.rounds)
    sums = [np.asarray(run.result.sum(axis=1)) for run in runs.values()]
    note = f"row sums differ by {np.abs(sums[0] - sums[1]).max():.0e}"
    yield row("TF-IDF", "scikit-learn, split at spaces", runs, "5x", note)
    runs = {"fastlm": runs["our default"], "peer": runs["default"]}
    yield row("TF-IDF", "scikit-learn, each side with its default tokens", runs, "5x", "")


def ngrams(options):
    """On the first lines only, since the peer takes minutes over a whole corpus."""
    with open(options.corpus, encoding="utf-8") as lines:
        texts = list(islice(lines, options.lines))
    words = {"tokenizer": str.split, "token_pattern": None, "ngram_range": (1, 2)}
    characters = {"analyzer": "char_wb", "ngram_range": (2, 4)}
    for work, ours, theirs in (
        ("words and bigrams", {"word_ngrams": 2}, words),
        ("2 to 4 characters", {"word_ngrams": 0, "min_n": 2, "max_n": 4}, characters),
    ):
        models = {
            "fastlm": fastlm.TfIdf(workers=options.workers, **SPLIT, **ours),
            "peer": TfidfVectorizer(lowercase=False, **theirs),
        }
        contenders = {name: partial(model.fit_transform, texts) for name, model in models.items()}
        runs = harness.alternate(contenders, options.rounds)
        order = [models["peer"].vocabulary_[term] for term in models["fastlm"].vocabulary]
        error = abs(runs["fastlm"].result - runs["peer"].result[:, order]).max()
        terms = f"{len(order):,} of its {runs['peer'].result.shape[1]:,} terms"
        note = f"{terms}; weights differ by {error:.0e}"
        yield row(f"TF-IDF of {work}", "scikit-learn", runs, "5x", note)


def lsa(options):
    def ours(**settings):
        model = fastlm.LSA(vector_size=RANK, workers=options.workers, **SPLIT, **settings)
        return model.fit(options.corpus).singular_values

    def theirs():
        matrix = peer_tfidf(options.corpus, sublinear_tf=True)
        return TruncatedSVD(RANK, random_state=1).fit(matrix).singular_values_

    runs = harness.alternate({"fastlm": ours, "peer": theirs}, options.rounds)
    exact = ours(solver="exact")
    errors = [np.abs(run.result / exact - 1) for run in runs.values()]
    note = "singular values off by " + " against ".join(
        f"{error.mean():.2%} (at worst {error.max():.2%})" for error in errors
    )
    yield row(f"LSA of rank {RANK}", "scikit-learn", runs, "2x", note)


def bm25(options):
    import bm25s

    corpus = fastlm.Corpus(options.corpus, **SPLIT)
    documents = list(corpus)
    long = [document for document in documents if len(document) >= QUERY_WORDS]
    random = np.random.default_rng(1)
    queries = [
        random.choice(long[i], QUERY_WORDS, replace=False).tolist()
        for i in random.integers(len(long), size=QUERIES)
    ]
    index, peer = fastlm.InvertedIndex(workers=options.workers).fit(corpus), bm25s.BM25()
    peer.index(documents, show_progress=False)
    index.search(queries[0])  # weighs the postings, which bm25s does while indexing

    def theirs(threads):
        return peer.retrieve(queries, k=TOP, n_threads=threads, show_progress=False).scores

    for way, contenders in {
        "one thread": (lambda: [index.search(q, TOP) for q in queries], lambda: theirs(0)),
        "all threads": (lambda: index.search_batch(queries, TOP), lambda: theirs(options.workers)),
    }.items():
        runs = harness.alternate(
            dict(zip(("fastlm", "peer"), contenders, strict=True)), options.rounds
        )
        best = np.array([hits[0].score for hits in runs["fastlm"].result])
        note = f"best scores differ by {np.abs(best - runs['peer'].result[:, 0]).max():.0e}"
        yield row(f"{QUERIES:,} BM25 queries, {way}", "bm25s", runs, "1x", note)


def peer_scores(method, documents, queries):
    if method == "bm25":
        import bm25s

        peer = bm25s.BM25()
        peer.index(documents, show_progress=False)
        return np.array([peer.get_scores(query) for query in queries])
    vectorizer = TfidfVectorizer(analyzer=list, sublinear_tf=True)
    rows, asked = vectorizer.fit_transform(documents), vectorizer.transform(queries)
    if method == "tfidf":
        return (asked @ rows.T).toarray()
    svd = TruncatedSVD(RANK, random_state=1).fit(rows)
    return svd.transform(asked) @ normalize(svd.transform(rows)).T


def precisions(folder):
    docs, queries = (read_collection(folder / f"{name}.tsv", True) for name in ("docs", "queries"))
    tokens = [list(fastlm.Corpus(part.texts, tokenizer="words")) for part in (docs, queries)]
    for method in ("tfidf", "bm25", "lsa"):
        model = fastlm.LSA() if method == "lsa" else fastlm.InvertedIndex(method=method)
        ours = model.fit(tokens[0], ids=docs.ids).search_batch(tokens[1], len(docs.ids))
        theirs = [
            {name: s for name, s in zip(docs.ids, scores, strict=True) if s}
            for scores in peer_scores(method, *tokens).tolist()
        ]
        runs = (dict(zip(queries.ids, found, strict=True)) for found in (ours, theirs))
        scores = (evaluate_run(run, folder / "qrels.tsv") for run in runs)
        yield folder.name, method, *(f"{score.mean_average_precision:.3f}" for score in scores)


def main():
    parts = {"tfidf": tfidf, "ngrams": ngrams, "lsa": lsa, "bm25": bm25}
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--lines", type=int, default=40_000, help="for the n-grams")
    options = parser.parse_args()
    harness.print_machine()
    with threadpool_limits(options.workers):
        harness.print_table(
            ["Work", "Peer", "fastlm, s", "Peer, s", "Speed", "Target", "Agreement"],
            (line for name in options.only for line in parts[name](options)),
        )
        if options.data:
            folders = (options.data / "retrieval" / name for name in ("med", "cran"))
            harness.print_table(
                ["Collection", "Method", "fastlm, MAP", "Peer, MAP"],
                (line for folder in folders for line in precisions(folder)),
            )


if __name__ == "__main__":
    main()
