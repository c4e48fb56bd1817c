"""Compare ways to cut Chinese, in classification, word similarity and search.

python bench/unspaced.py --data DATA
"""

import lzma
import random
import re
import statistics
from pathlib import Path

import harness
from scipy.stats import spearmanr
from sklearn.svm import LinearSVC

import fastlm
from fastlm.text.tokenization.normalization import HAN

HAN_OR_OTHER_RUN = re.compile(rf"([{HAN}]+)|[^\W_{HAN}]+")
QUERY_LENGTHS = (1, 2, 3, 4)
QUERIES = 200  # of each length


def pairs_alone(text: str) -> list[str]:
    """Cut as `words` does, but keep a single character only where it has no neighbour."""
    tokens = []
    for match in HAN_OR_OTHER_RUN.finditer(text.lower()):
        run = match[0]
        tokens += [run[i : i + 2] for i in range(max(1, len(run) - 1))] if match[1] else [run]
    return tokens


TOKENIZERS = {
    "words": fastlm.Tokenizer("words"),
    "pairs alone": fastlm.Tokenizer.of(pairs_alone),
    "chinese": fastlm.Tokenizer("chinese"),
}


def read_headlines(data: Path, part: str) -> tuple[list[str], list[str]]:
    with lzma.open(data / f"labelled/thucnews.{part}.txt.xz", "rt", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split(" ", 1) for line in file]
    return [text for _, text in rows], [label for label, _ in rows]


def svm_accuracy(data: Path, tokenizer: fastlm.Tokenizer) -> float:
    texts, labels = read_headlines(data, "train")
    test_texts, test_labels = read_headlines(data, "test")
    tfidf = fastlm.TfIdf(tokenizer=tokenizer).fit(texts)
    svm = LinearSVC().fit(tfidf.transform(texts), labels)
    return float(svm.score(tfidf.transform(test_texts), test_labels))


def r_precisions(texts: list[str], tokenizer: fastlm.Tokenizer) -> list[float]:
    """Search for rjieba's words of each length. A text is relevant if it contains the word."""
    index = fastlm.InvertedIndex(tokenizer=tokenizer).fit(texts)
    words = fastlm.Corpus(texts, tokenizer="chinese").vocabulary.words

    def r_precision(word: str) -> float:
        hits = index.search(word, topn=sum(word in text for text in texts))
        return sum(word in texts[hit.id] for hit in hits) / sum(word in text for text in texts)

    means = []
    for length in QUERY_LENGTHS:
        candidates = list(filter(re.compile(f"[{HAN}]{{{length}}}").fullmatch, words))
        queries = random.Random(0).choices(candidates, k=QUERIES)
        means.append(statistics.mean(map(r_precision, queries)))
    return means


def known_pairs(vectors: fastlm.WordVectors, pairs: list[list[str]]) -> list[list[str]]:
    return [pair for pair in pairs if pair[0] in vectors and pair[1] in vectors]


def rho(vectors: fastlm.WordVectors, pairs: list[list[str]]) -> float:
    cosines = [vectors.similarity(first, second) for first, second, _ in pairs]
    return float(spearmanr(cosines, [float(score) for _, _, score in pairs])[0])


def compare_on_headlines(data: Path) -> None:
    texts = read_headlines(data, "test")[0]
    rows = (
        (name, *(f"{x:.3f}" for x in [svm_accuracy(data, cut), *r_precisions(texts, cut)]))
        for name, cut in TOKENIZERS.items()
    )
    searches = [f"R-precision, length {length}" for length in QUERY_LENGTHS]
    harness.print_table(["thucnews", "SVM accuracy", *searches], rows)


def compare_skipgram(data: Path, workers: int) -> None:
    lines = (data / "similarity/zh-wordsim297.tsv").read_text("utf-8").splitlines()
    pairs = common = [line.split() for line in lines]
    source = data / "corpora/wiki-zh.txt.xz"
    results = {}
    for name, tokenizer in TOKENIZERS.items():
        reading = harness.timed(fastlm.Corpus, source, tokenizer=tokenizer, workers=workers)
        training = harness.timed(fastlm.Word2Vec(workers=workers).fit, reading.result)
        results[name] = reading, training
        common = known_pairs(training.result.vectors, common)
    rows = []
    for name, (reading, training) in results.items():
        vectors = training.result.vectors
        known = known_pairs(vectors, pairs)
        seconds = f"{reading.seconds:.1f}", f"{training.seconds:.1f}"
        rhos = f"{rho(vectors, known):.3f}", f"{rho(vectors, common):.3f}"
        rows.append((name, f"{reading.result.token_count:,}", *seconds, len(known), *rhos))
    similarity = [f"pairs of {len(pairs)}", "rho", f"rho on the common {len(common)}"]
    harness.print_table(["wiki-zh", "tokens", "reading, s", "training, s", *similarity], rows)


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    harness.print_machine()
    compare_on_headlines(options.data)
    compare_skipgram(options.data, options.workers)


if __name__ == "__main__":
    main()
