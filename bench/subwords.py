"""FastText against the `fasttext` package and gensim at fastText's settings: the whole job.

python bench/subwords.py CORPUS.txt --data DATA
python bench/subwords.py --mapped FOLDER     # needs 7.2 GB of disk there
"""

import statistics
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import harness
import numpy as np

MODES = ("skipgram", "cbow")


def run_fastlm(options: Namespace, mode: str, classic: bool = True):
    from fastlm import FastText

    make = FastText.classic if classic else FastText
    model = make(architecture=mode, workers=options.workers)
    job = harness.timed(lambda: model.fit(options.corpus).vectors)
    return summary(options, job, job.result)


def run_fasttext(options: Namespace, mode: str):
    from fasttext import train_unsupervised

    job = harness.timed(
        train_unsupervised, options.corpus, model=mode, thread=options.workers, verbose=0
    )
    return summary(options, job, exported(job.result.save_model))


def run_gensim(options: Namespace, mode: str):
    from gensim.models.fasttext import FastText, save_facebook_model

    settings = {"alpha": 0.05, "sample": 1e-4, "ns_exponent": 0.5, "workers": options.workers}
    job = harness.timed(FastText, corpus_file=options.corpus, sg=mode == "skipgram", **settings)
    return summary(options, job, exported(partial(save_facebook_model, job.result)))


def exported(save):
    from fastlm import WordVectors  # only now, so that its memory is not counted as the peer's

    with tempfile.TemporaryDirectory() as folder:
        save(f"{folder}/model.bin")
        return WordVectors.load(f"{folder}/model.bin")


def summary(options: Namespace, job, vectors) -> tuple[float, ...]:
    """The last figure is for the pairs of rare words, where one without a vector scores 0."""
    from fastlm.evaluate import evaluate_similarities

    path = options.data / "similarity" / harness.SETS[options.language][1][-1]
    rare = evaluate_similarities(vectors, path, count_unknown=True).spearman
    return job.seconds, job.peak_mb, *harness.quality(vectors, options.data, options.language), rare


SIDES = {
    "fastText": run_fasttext,
    "gensim": run_gensim,
    "fastlm": run_fastlm,
    "fastlm, own defaults": partial(run_fastlm, classic=False),
}


def rows(options: Namespace):
    for mode in options.modes:
        runs = {side: [] for side in SIDES if side not in options.without}
        # A short run feels the machine's noise more, so ours go both before and after.
        for side in ["fastlm", *list(runs) * options.rounds]:
            runs[side].append(harness.in_fresh_process(SIDES[side], options, mode))
        means = [list(map(statistics.mean, zip(*own, strict=True))) for own in runs.values()]
        for side, (whole, peak, analogy, rho, rare) in zip(runs, means, strict=True):
            figures = f"{whole:.1f}", f"{means[0][0] / whole:.1f}x", f"{peak:,.0f}"
            yield mode, side, *figures, f"{analogy:.1f}, {rho:.3f}", f"{rare:.3f}"


def write_large_file(path: Path, count: int = 2_000_000, size: int = 300) -> None:
    """It has the shape of the published models, and one random row throughout."""
    from fastlm import Vocabulary
    from fastlm.formats.fasttext import FastTextFile, Header, write_fasttext

    header = Header(size, 5, 5, 5, 10, 1, "ns", "cbow", count, 5, 5, 100, 1e-4)
    words = Vocabulary.of([f"word{n}" for n in range(count)], np.arange(count, 0, -1))
    rows = np.broadcast_to(np.random.default_rng(0).random(size, np.float32), (2 * count, size))
    write_fasttext(path, FastTextFile(header, words, words.take([]), 0, None, rows, rows[:count]))


def first_vector(path: Path):
    from fastlm import WordVectors

    return harness.timed(lambda: WordVectors.load(path, mmap=True)["unseen"])


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", nargs="?", help="plain text, already tokenised")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--without", nargs="+", choices=SIDES.keys() - {"fastlm"}, default=[])
    parser.add_argument("--language", choices=harness.SETS, default="en")
    parser.add_argument("--mapped", metavar="FOLDER", help="time opening a large file there")
    options = parser.parse_args()
    harness.print_machine()
    if options.corpus:
        harness.warm(options.corpus)
        header = ["Mode", "Side", "Whole job, s", "Speed", "Peak MB", "Analogy, rho", "Rare words"]
        harness.print_table(header, rows(options))
    if options.mapped:
        with tempfile.TemporaryDirectory(dir=options.mapped) as folder:
            write_large_file(path := Path(folder, "large.bin"))
            _, seconds, peak = harness.in_fresh_process(first_vector, path)
            row = f"{path.stat().st_size / 1e9:.1f}", f"{seconds:.2f}", f"{peak:.0f}"
            harness.print_table(["Mapped file, GB", "First vector, s", "Peak MB"], [row])


if __name__ == "__main__":
    main()
