"""Classifier against fastText and a linear SVM: training, defaults, prediction and small models.

python bench/classifier.py --data DATA
python bench/classifier.py --data DATA --parts training --sets cooking langid75
"""

import lzma
import statistics
import tempfile
from argparse import Namespace
from pathlib import Path

import harness
import numpy as np

TUNED = {
    "20ng": {"epochs": 50, "word_ngrams": 2},
    "cooking": {"epochs": 25, "word_ngrams": 2},
    "langid75": {"epochs": 10, "vector_size": 16, "min_n": 2, "max_n": 4},
}
FASTTEXT_NAMES = {
    "epochs": "epoch",
    "word_ngrams": "wordNgrams",
    "vector_size": "dim",
    "min_n": "minn",
    "max_n": "maxn",
}
WORDS = {"ngram_range": (1, 2), "token_pattern": r"\S+"}
SVM_FEATURES = {
    "20ng": WORDS,
    "cooking": WORDS,
    "langid75": {"analyzer": "char_wb", "ngram_range": (1, 4)},
    "thucnews": {"analyzer": "char", "ngram_range": (1, 2)},
}


def files(options: Namespace, name: str) -> tuple[str, str]:
    return f"{options.folder}/{name}.train.txt", f"{options.folder}/{name}.test.txt"


def read(path: str) -> tuple[list[str], list[list[str]]]:
    with open(path, encoding="utf-8") as file:
        lines = [line.split() for line in file]
    texts = [" ".join(w for w in line if not w.startswith("__label__")) for line in lines]
    return texts, [[w[9:] for w in line if w.startswith("__label__")] for line in lines]


def run_fastlm(options: Namespace, name: str, tuned: bool):
    from fastlm import Classifier

    model = Classifier.classic(learning_rate=1.0, **TUNED[name]) if tuned else Classifier()
    train, test = files(options, name)
    job = harness.timed(model.set_params(workers=options.workers).fit, train)
    return job._replace(result=model.score(*read(test)))


def run_fasttext(options: Namespace, name: str):
    from fasttext import train_supervised

    train, test = files(options, name)
    settings = {FASTTEXT_NAMES[setting]: value for setting, value in TUNED[name].items()}
    job = harness.timed(
        train_supervised, train, lr=1, thread=options.workers, verbose=0, **settings
    )
    return job._replace(result=job.result.test(test)[1])


def run_svm(options: Namespace, name: str):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    train, test = files(options, name)
    vectorizer = TfidfVectorizer(sublinear_tf=True, **SVM_FEATURES[name])

    def fit():
        texts, labels = read(train)
        rows = vectorizer.fit_transform(texts)
        if max(map(len, labels)) == 1:
            return (svm := LinearSVC().fit(rows, np.ravel(labels))), svm.classes_
        marks = (binarizer := MultiLabelBinarizer()).fit_transform(labels)
        return OneVsRestClassifier(LinearSVC()).fit(rows, marks), binarizer.classes_

    job, (texts, labels) = harness.timed(fit), read(test)
    best = job.result[1][job.result[0].decision_function(vectorizer.transform(texts)).argmax(1)]
    return job._replace(result=np.mean([b in own for b, own in zip(best, labels, strict=True)]))


def against(options: Namespace, peer, names, tuned: bool):
    for name in (name for name in names if name in options.sets):
        # A short run feels the machine's noise more, so ours go both before and after.
        ours, theirs = [harness.in_fresh_process(run_fastlm, options, name, tuned)], []
        for _ in range(options.rounds):
            theirs.append(harness.in_fresh_process(peer, options, name))
            ours.append(harness.in_fresh_process(run_fastlm, options, name, tuned))
        sides = [list(map(statistics.mean, zip(*runs, strict=True))) for runs in (theirs, ours)]
        cells = (
            f"{precision:.3f}, {time:.2f} s, {peak:,.0f} MB" for precision, time, peak in sides
        )
        yield name, *cells, f"{sides[0][1] / sides[1][1]:.1f}x"


def prediction(options: Namespace):
    from fasttext import load_model

    from fastlm import Classifier

    path, texts = options.data / "models" / "lid.176.ftz", read(files(options, "langid75")[1])[0]
    peer = load_model(str(path))
    calls = {
        "1 thread": (1, lambda predict: predict(texts)),
        f"{options.workers} threads": (options.workers, lambda predict: predict(texts)),
        "singly": (1, lambda predict: [predict([text]) for text in texts]),
    }
    for title, (workers, call) in calls.items():
        times = []
        for _ in range(5):  # a new model remembers no word
            model = Classifier.load(path).set_params(workers=workers)
            model.predict("")
            times.append(
                [harness.timed(call, p).seconds for p in (peer.predict, model.predict_top)]
            )
        theirs, ours = np.median(times, 0)
        yield (
            title,
            f"{len(texts) / theirs:,.0f}",
            f"{len(texts) / ours:,.0f}",
            f"{theirs / ours:.1f}x",
        )
    (names, expected), (labels, probabilities) = peer.predict(texts), model.predict_top(texts)
    same = np.mean(np.char.add("__label__", labels) == names)
    yield (
        "same labels; largest gap",
        "",
        f"{same:.2%}; {np.abs(np.subtract(probabilities, expected)).max():.1e}",
        "",
    )


def small_models(options: Namespace):
    from fastlm import Classifier

    for name in options.sets:
        (train, test), path = files(options, name), Path(options.folder, "model.fastlm")
        full, cells = Classifier(workers=options.workers).fit(train), []
        job, examples = harness.timed(full.compress, "2MB"), read(test)
        for model in (full, job.result):
            model.save(path)
            cells.append(f"{model.score(*examples):.3f}, {path.stat().st_size / 1e6:.2f} MB")
        yield name, *cells, f"{job.seconds:.1f}"


PARTS = {
    "training": (
        ["equal settings", "fastText: P@1, whole job, peak", "fastlm", "speed"],
        lambda options: against(options, run_fasttext, TUNED, True),
    ),
    "defaults": (
        ["no settings", "SVM: P@1, whole job, peak", "fastlm", "speed"],
        lambda options: against(options, run_svm, SVM_FEATURES, False),
    ),
    "prediction": (["lid.176.ftz", "fastText, texts/s", "fastlm", "speed"], prediction),
    "small": (["compress", "full: P@1, file", "compressed", "seconds"], small_models),
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", choices=SVM_FEATURES, default=list(SVM_FEATURES))
    options = parser.parse_args()
    if options.data is None:
        parser.error("--data is required")
    harness.print_machine()
    with tempfile.TemporaryDirectory() as options.folder:
        for path in (options.data / "labelled").glob("*.txt.xz"):
            Path(options.folder, path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        for header, rows in map(PARTS.get, options.parts):
            harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
