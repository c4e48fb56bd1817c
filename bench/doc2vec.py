"""Doc2Vec against gensim on a labelled set, and its growth with the corpus.

    python bench/doc2vec.py 20ng.train.txt 20ng.test.txt --modes dbow dm --growth wiki-en.txt

Training is the whole job, from a file. Inference starts from lists of tokens. The accuracy is that
of a logistic regression from the trained vectors to the inferred ones of the test set, as they are
and at unit length. "Find themselves" is over a sample of training documents of 50 words or more.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import Measured, in_fresh_process, parser, print_machine, print_table, timed

MODES = {  # fastlm's settings, and gensim's
    "dbow": ({"architecture": "dbow"}, {"dm": 0}),
    "dbow-words": ({"architecture": "dbow", "train_words": True}, {"dm": 0, "dbow_words": 1}),
    "dm": ({"architecture": "dm"}, {"dm": 1}),
}
SAMPLED = 1000
Lists = list[list[str]]


def run_gensim(path: str, test: Lists, again: Lists, mode: str, workers: int) -> tuple[Any, ...]:
    from gensim.models import Doc2Vec

    def infer(texts: Lists) -> Any:
        return np.array([model.infer_vector(text) for text in texts])

    model, *training = timed(Doc2Vec, corpus_file=path, workers=workers, **MODES[mode][1])
    return Measured(model.dv.vectors, *training), timed(infer, test), infer(again)


def run_fastlm(
    path: str, test: Lists, again: Lists, mode: str, workers: int, classic: bool
) -> tuple[Any, ...]:
    from fastlm import Doc2Vec

    model = (Doc2Vec.classic if classic else Doc2Vec)(workers=workers, **MODES[mode][0])
    model.set_params(tokenizer="whitespace")  # as the test lists and gensim are split
    training = timed(lambda: model.fit(path).document_vectors.matrix)
    return training, timed(model.transform, test), model.transform(again)


def read_labelled(path: Path) -> tuple[list[str], Lists]:
    with path.open(encoding="utf-8") as file:
        lines = [line.split() for line in file]
    return [line[0] for line in lines], [line[1:] for line in lines]


def compare(arguments: Any, folder: Path) -> Iterator[list[str]]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    (labels, texts), (answers, test) = map(read_labelled, (arguments.train, arguments.test))
    (path := folder / "train.txt").write_text("".join(" ".join(t) + "\n" for t in texts), "utf-8")
    long = [row for row, text in enumerate(texts) if len(text) >= 50]
    rows = long[:: len(long) // SAMPLED + 1]

    def describe(training: Measured, inference: Measured, again: Any) -> list[str]:
        accuracies = (
            LogisticRegression(max_iter=1000)
            .fit(scale(training.result), labels)
            .score(scale(inference.result), answers)
            for scale in (np.asarray, normalize)
        )
        found = (normalize(again) @ normalize(training.result).T).argmax(axis=1) == rows
        return [
            f"{training.seconds:.1f} ({peer[0].seconds / training.seconds:.1f}x)",
            f"{inference.seconds:.2f} ({peer[1].seconds / inference.seconds:.1f}x)",
            ", ".join(f"{accuracy:.3f}" for accuracy in accuracies),
            f"{found.mean():.1%}",
        ]

    for mode in arguments.modes:
        job = str(path), test, [texts[row] for row in rows], mode, arguments.workers
        peer = in_fresh_process(run_gensim, *job)
        yield [mode, "gensim", *describe(*peer)]
        for name, classic in (("fastlm", True), ("fastlm, own defaults", False)):
            yield [mode, name, *describe(*in_fresh_process(run_fastlm, *job, classic))]


def run_part(path: str, workers: int) -> tuple[int, int, float, float]:
    from fastlm import Doc2Vec

    model, seconds, peak = timed(Doc2Vec.classic(architecture="dbow", workers=workers).fit, path)
    return len(model.document_vectors), model.history[0].tokens, seconds, peak


def grow(corpus: Path, workers: int, folder: Path) -> Iterator[list[str]]:
    lines = corpus.read_bytes().splitlines(keepends=True)
    for part in (4, 2, 1):
        (path := folder / "part.txt").write_bytes(b"".join(lines[: len(lines) // part]))
        documents, tokens, seconds, peak = in_fresh_process(run_part, str(path), workers)
        per_million = f"{1e6 * seconds / tokens:.2f}"
        yield [f"{documents:,}", f"{tokens:,}", f"{seconds:.1f}", per_million, f"{peak:.0f}"]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("train", type=Path, help="lines of a label and its text")
    options.add_argument("test", type=Path)
    options.add_argument("--modes", nargs="*", choices=MODES, default=["dbow"])
    options.add_argument("--growth", type=Path, help="a large corpus, to train on parts of")
    arguments = options.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        header = ["Mode", "Side", "Training, s", "Inference, s", "Accuracy", "Find themselves"]
        print_table(header, compare(arguments, Path(folder)))
        if arguments.growth:
            header = ["Documents", "Tokens", "Seconds", "For 1M tokens", "Peak MB"]
            print_table(header, grow(arguments.growth, arguments.workers, Path(folder)))


if __name__ == "__main__":
    main()
