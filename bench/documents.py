"""TF-IDF, its n-grams and LSA against scikit-learn.

CORPUS is a plain file with a document on each line.
"""

from functools import partial
from itertools import islice
from pathlib import Path

import harness
import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

import fastlm

RANK = 100
SPLIT = {"tokenizer": "whitespace"}  # as the peers are given their tokens


def peer_tfidf(path, **options):
    """Split at white space and keep the case, as we do. It is also the peer's fastest way."""
    with open(path, encoding="utf-8") as lines:
        return TfidfVectorizer(analyzer=str.split, **options).fit_transform(lines)


def row(work, peer, runs, note):
    ours, theirs = runs["fastlm"].seconds, runs["peer"].seconds
    return work, peer, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x", note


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
    yield row("TF-IDF", "scikit-learn, split at spaces", runs, note)
    runs = {"fastlm": runs["our default"], "peer": runs["default"]}
    yield row("TF-IDF", "scikit-learn, each side with its default tokens", runs, "")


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
        yield row(f"TF-IDF of {work}", "scikit-learn", runs, note)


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
    yield row(f"LSA of rank {RANK}", "scikit-learn", runs, note)


def main():
    parts = {"tfidf": tfidf, "ngrams": ngrams, "lsa": lsa}
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--lines", type=int, default=40_000, help="for the n-grams")
    options = parser.parse_args()
    harness.print_machine()
    with threadpool_limits(options.workers):
        harness.print_table(
            ["Work", "Peer", "fastlm, s", "Peer, s", "Speed", "Agreement"],
            (line for name in options.only for line in parts[name](options)),
        )


if __name__ == "__main__":
    main()
