"""Classifier against fastText: training, prediction and small models.

python bench/classifier.py --data DATA
python bench/classifier.py --data DATA --parts training --sets cooking langid75
python bench/classifier.py --data DATA --parts prediction --turbo FOLDER

fasttext-turbo is imported as `fasttext` too, so install it with `pip install --target FOLDER`.
"""

import lzma
import statistics
import sys
import tempfile
from argparse import Namespace
from importlib import import_module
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

COMPRESSED_SIZE = "1MB"
PAGE_SENTENCES = 30
MANY_LABELS = 2000
MANY_LABELS_TRAINING = 20_000  # texts
MANY_LABELS_TEXTS = 3000  # that are predicted
MANY_LABELS_SETTINGS = {
    "epochs": 3,
    "learning_rate": 1.0,
    "vector_size": 256,
    "min_n": 2,
    "max_n": 5,
}


def files(options: Namespace, name: str) -> tuple[str, str]:
    return f"{options.folder}/{name}.train.txt", f"{options.folder}/{name}.test.txt"


def unpack(options: Namespace) -> None:
    for path in (options.data / "labelled").glob("*.txt.xz"):
        Path(options.folder, path.stem).write_bytes(lzma.decompress(path.read_bytes()))


def read(path: str) -> tuple[list[str], list[list[str]]]:
    with open(path, encoding="utf-8") as file:
        lines = [line.split() for line in file]
    texts = [" ".join(w for w in line if not w.startswith("__label__")) for line in lines]
    return texts, [[w[9:] for w in line if w.startswith("__label__")] for line in lines]


def run_fastlm(options: Namespace, name: str):
    from fastlm import Classifier

    model = Classifier.classic(learning_rate=1.0, **TUNED[name])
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


def training(options: Namespace):
    for name in (name for name in TUNED if name in options.sets):
        # A short run feels the machine's noise more, so ours go both before and after.
        ours, theirs = [harness.in_fresh_process(run_fastlm, options, name)], []
        for _ in range(options.rounds):
            theirs.append(harness.in_fresh_process(run_fasttext, options, name))
            ours.append(harness.in_fresh_process(run_fastlm, options, name))
        sides = [list(map(statistics.mean, zip(*runs, strict=True))) for runs in (theirs, ours)]
        cells = (
            f"{precision:.3f}, {time:.2f} s, {peak:,.0f} MB" for precision, time, peak in sides
        )
        yield name, *cells, f"{sides[0][1] / sides[1][1]:.1f}x"


def time_prediction(side: str, options: Namespace, jobs: list[tuple[Path, list[str]]]):
    """For each job, return the seconds of each way to call, and the best label of each text."""
    if side == "fasttext-turbo":
        sys.path.insert(0, str(options.turbo))
    module = import_module("fastlm.compat.fasttext" if side == "fastlm" else "fasttext")

    def seconds(path: Path, inputs: list, workers: int = 1) -> float:
        model = module.load_model(str(path))  # a new model remembers no word
        if side == "fastlm":
            model.native.set_params(workers=workers)
        model.predict([""])
        return harness.timed(list, map(model.predict, inputs)).seconds

    def run(path: Path, texts: list[str]):
        # fastText's call on a string fails under NumPy 2.
        singly = [[text] for text in texts] if side == "fastText" else texts
        ways = [([texts], 1), (singly, 1), *[([texts], options.workers)] * (side == "fastlm")]
        times = [min(seconds(path, *way) for _ in range(options.rounds)) for way in ways]
        return times, np.ravel(module.load_model(str(path)).predict(texts)[0])

    return [run(*job) for job in jobs]


def train_many_labels(options: Namespace, path: Path) -> None:
    """Divide each language into made-up classes, so that there are as many as in a large model."""
    from fastlm import Classifier

    texts, labels = read(files(options, "langid75")[0])
    texts, labels = texts[:MANY_LABELS_TRAINING], labels[:MANY_LABELS_TRAINING]
    ranks = np.argsort(np.argsort(np.ravel(labels), kind="stable"))
    classes = ranks * MANY_LABELS // len(texts)
    model = Classifier.classic(buckets=10 * len(texts), **MANY_LABELS_SETTINGS)
    model.set_params(workers=options.workers).fit(texts, classes).save_fasttext(path)


def prediction(options: Namespace):
    sentences = read(files(options, "langid75")[1])[0]  # grouped by language
    starts = range(0, len(sentences), PAGE_SENTENCES)
    pages = [" ".join(sentences[start : start + PAGE_SENTENCES]) for start in starts]
    lid, many = options.data / "models" / "lid.176.ftz", Path(options.folder, "many.bin")
    train_many_labels(options, many)
    step = max(1, len(sentences) // MANY_LABELS_TEXTS)
    jobs = {
        "lid.176.ftz, sentences": (lid, sentences),
        "lid.176.ftz, pages": (lid, pages),
        f"{MANY_LABELS:,} labels, sentences": (many, sentences[::step]),
        f"{MANY_LABELS:,} labels, pages": (many, pages[::step]),
    }
    sides = ["fastlm", "fastText", *["fasttext-turbo"] * bool(options.turbo)]
    runs = [harness.in_fresh_process(time_prediction, s, options, [*jobs.values()]) for s in sides]
    for (title, (_, texts)), (ours, labels), *peers in zip(jobs.items(), *runs, strict=True):
        same = f"{np.mean(labels == peers[0][1]):.2%}"
        ways = [("batch", 0), ("singly", 1), (f"batch, our {options.workers} threads", 0)]
        for (how, column), own in zip(ways, ours, strict=True):
            theirs = [times[column] for times, _ in peers]
            rates = [f"{len(texts) / seconds:,.0f}" for seconds in theirs] + [""] * (
                not options.turbo
            )
            speed = f"{min(theirs) / own:.1f}x"
            yield f"{title}, {how}", *rates, f"{len(texts) / own:,.0f}", speed, same


def small_models(options: Namespace):
    from fastlm import Classifier

    for name in options.sets:
        (train, test), path = files(options, name), Path(options.folder, "model.fastlm")
        full, cells = Classifier(workers=options.workers).fit(train), []
        job, examples = harness.timed(full.compress, COMPRESSED_SIZE), read(test)
        for model in (full, job.result):
            model.save(path)
            cells.append(f"{model.score(*examples):.3f}, {path.stat().st_size / 1e6:.2f} MB")
        yield name, *cells, f"{job.seconds:.1f}"


PARTS = {
    "training": (
        ["Set", "fastText: P@1, whole job, peak", "fastlm", "Speed"],
        training,
    ),
    "prediction": (
        ["Texts a second", "fastText", "fasttext-turbo", "fastlm", "Speed", "Same label"],
        prediction,
    ),
    "small": (["Set", "Default model: P@1, file", "Compressed", "Seconds"], small_models),
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", choices=SVM_FEATURES, default=list(SVM_FEATURES))
    parser.add_argument("--turbo", type=Path, help="the folder that has fasttext-turbo")
    options = parser.parse_args()
    if options.data is None:
        parser.error("--data is required")
    harness.print_machine()
    with tempfile.TemporaryDirectory() as options.folder:
        unpack(options)
        for header, rows in map(PARTS.get, options.parts):
            harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
