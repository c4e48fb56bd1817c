"""The default classifier against a linear SVM: from 2 to 100,000 labels, calibration, and sizes.

python bench/labels.py --data DATA
python bench/labels.py --data DATA --parts sweep --cases articles:1500:8:1000 topics:10000:3:12

A case is KIND:LABELS:TEXTS:WORDS, with TEXTS for each label and at most WORDS in each. Its kind is
"articles" (the labels are Wikipedia articles, and the texts their paragraphs), "topics" (made-up
texts) or "tags" (the same with two labels each). The SVM is run on words and, up to
`--bigram-labels`, on words and bigrams too. Past `--svm-labels` it is not run, as its time grows
with labels times texts. Times are CPU seconds over all threads, on both sides.

ECE is the expected calibration error of the best label, in ten bins. Its floor is what exact
probabilities would get on so many test texts, by chance alone.
"""

import lzma
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import classifier
import harness
import numpy as np
from linear_svm import time_svm

SWEEP = [
    *("topics:2:2000:12", "topics:2:1000:300", "articles:20:40:1000", "articles:150:2:1000"),
    *("articles:150:20:1000", "articles:500:8:15", "tags:1100:4:40", "articles:1500:8:1000"),
    *("topics:10000:2:12", "tags:10000:2:12"),
]
LARGE = ["topics:100000:3:40"]
ONLY_WORDS = classifier.WORDS | {"ngram_range": (1, 1)}
TEST_TEXTS = 3000
MIN_PARAGRAPH_WORDS = 20
OWN_WORDS, COMMON_WORDS, WORD_LETTERS = 8, 5000, 6  # of made-up texts
OWN_WORDS_PER_TEXT = 3  # on average
CALIBRATION_BINS = 10
FLOOR_DRAWS = 100


def articles(options: Namespace, count: int, each: int, length: int):
    with lzma.open(options.data / "corpora" / "wiki-en.txt.xz", "rt", encoding="utf-8") as file:
        lines = file.readlines()
    random, train, test = np.random.default_rng(0), [], []
    tested = min(each, max(2, TEST_TEXTS // count))
    index = (options.data / "corpora" / "wiki-en.articles.tsv").read_text("utf-8")
    for row in index.splitlines():
        name, _, first, size = row.split("\t")
        paragraphs = map(str.split, lines[int(first) : int(first) + int(size)])
        texts = [
            " ".join(words[:length]) for words in paragraphs if len(words) >= MIN_PARAGRAPH_WORDS
        ]
        if len(texts) >= each + tested and len(train) < count * each:
            pairs = [(texts[i], [name]) for i in random.permutation(len(texts))]
            train += pairs[:each]
            test += pairs[each : each + tested]
    return [list(map(list, zip(*pairs, strict=True))) for pairs in (train, test)]


def topics(count: int, each: int, length: int, labels_per_text: int):
    """A label has a few words, and shares half of them with the next. Other words are common."""
    random = np.random.default_rng(0)
    first_common = OWN_WORDS * (count + 1) // 2
    shape = first_common + COMMON_WORDS, WORD_LETTERS
    words = (
        random.choice(list("abcdefghijklmnopqrstuvwxyz"), shape).view(f"U{WORD_LETTERS}").ravel()
    )

    def text(labels):
        size = random.binomial(length, min(1, len(labels) * OWN_WORDS_PER_TEXT / length))
        own = random.choice(labels, size) * OWN_WORDS // 2 + random.integers(OWN_WORDS, size=size)
        common = first_common + random.zipf(1.2, length - size) % COMMON_WORDS
        return " ".join(words[random.permutation(np.append(own, common))])

    def draw(firsts):
        others = random.integers(count, size=(len(firsts), labels_per_text - 1))
        labels = np.column_stack([firsts, others]).tolist()
        return list(map(text, labels)), [list(map(str, set(own))) for own in labels]

    return draw(np.arange(count * each) % count), draw(random.integers(count, size=TEST_TEXTS))


def calibration_error(probabilities, is_right) -> float:
    bins = np.minimum(CALIBRATION_BINS * probabilities, CALIBRATION_BINS - 1).astype(int)
    return np.abs(np.bincount(bins, probabilities - is_right)).sum() / len(bins)


def run_fastlm(options: Namespace, train, test):
    """Its result is the precision at 1, the calibration error, its floor and the file's size."""
    from fastlm import Classifier

    start = time.process_time()
    job = harness.timed(Classifier(workers=options.workers).fit, *train)
    job = job._replace(seconds=time.process_time() - start)
    indices, probabilities = (part[:, 0] for part in job.result.rank(test[0], 1))
    best = job.result.classes_[indices]
    is_right = np.array([label in own for label, own in zip(best, test[1], strict=True)])
    error = calibration_error(probabilities, is_right)
    draws = np.random.default_rng(0).random((FLOOR_DRAWS, len(best))) < probabilities
    floor = np.mean([calibration_error(probabilities, draw) for draw in draws])
    job.result.save(path := Path(options.folder, "model.fastlm"))
    return job._replace(result=(is_right.mean(), error, floor, path.stat().st_size / 1e6))


def compare(options: Namespace, data, feature_sets: list[dict | None]):
    """Yield our cells, and then one for the SVM on each set of features."""
    ours = harness.in_fresh_process(run_fastlm, options, *data)
    precision, error, floor, size = ours.result
    yield f"{precision:.3f}, {ours.seconds:.2f} s, {ours.peak_mb:,.0f} MB"
    yield f"{error:.3f} ({floor:.3f})"
    yield f"{size:.2f}"
    for features in feature_sets:
        if features is None:
            yield ""
            continue
        svm = harness.in_fresh_process(time_svm, features, *data, options.workers)
        yield f"{svm.result:.3f}, {svm.seconds:.2f} s, {svm.seconds / ours.seconds:.1f}x"


def sweep(options: Namespace, cases: list[str]):
    for case in cases:
        kind, *numbers = case.split(":")
        count, each, length = map(int, numbers)
        if kind == "articles":
            data = articles(options, count, each, length)
        else:
            data = topics(count, each, length, 2 if kind == "tags" else 1)
        words = ONLY_WORDS if count <= options.svm_labels else None
        bigrams = classifier.WORDS if words and count <= options.bigram_labels else None
        yield case, *compare(options, data, [words, bigrams])


def real_sets(options: Namespace):
    for name in options.sets:
        data = list(map(classifier.read, classifier.files(options, name)))
        yield name, *compare(options, data, [classifier.SVM_FEATURES[name]])


OURS = ["fastlm: P@1, fit, peak", "ECE (floor)", "File, MB"]
THEIRS = "P@1, fit, our speed"
CASES = ["Case", *OURS, f"SVM on words: {THEIRS}", f"With bigrams: {THEIRS}"]
PARTS = {
    "sets": (["Set", *OURS, f"SVM: {THEIRS}"], real_sets),
    "sweep": (CASES, lambda options: sweep(options, options.cases)),
    "large": (CASES, lambda options: sweep(options, LARGE)),
}


def main() -> None:
    parser = harness.parser(__doc__)
    sets = list(classifier.SVM_FEATURES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--cases", nargs="+", default=SWEEP, help="those of the sweep")
    parser.add_argument("--svm-labels", type=int, default=10_000, help="the most for the SVM")
    parser.add_argument("--bigram-labels", type=int, default=500, help="the same with bigrams")
    options = parser.parse_args()
    if options.data is None:
        parser.error("--data is required")
    harness.print_machine()
    with tempfile.TemporaryDirectory() as options.folder:
        if "sets" in options.parts:
            classifier.unpack(options)
        for header, rows in map(PARTS.get, options.parts):
            harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
