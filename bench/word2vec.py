"""Word2Vec against gensim at its default settings: the whole job, from a text file to vectors.

python bench/word2vec.py CORPUS.txt --data DATA [--defaults 1 2 5]
"""

import statistics
from argparse import Namespace
from functools import partial

import harness

MODES = {
    "skipgram": ("skipgram", "negative"),
    "skipgram-tree": ("skipgram", "hierarchical"),
    "cbow": ("cbow", "negative"),
    "cbow-tree": ("cbow", "hierarchical"),
}
SHAPE = {"vector_size": 100, "window": 5, "negative": 5, "epochs": 5}


def shape(options: Namespace) -> dict:
    return {name: getattr(options, name) for name in (*SHAPE, "workers")}


def run_fastlm(options: Namespace, mode: str, seed: int, own_epochs: int | None = None):
    """Train at gensim's settings, or with fastlm's own defaults for so many epochs."""
    from fastlm import Corpus, Word2Vec

    def train(corpus):
        architecture, objective = MODES[mode]
        settings = {"architecture": architecture, "objective": objective, "seed": seed}
        if own_epochs:
            model = Word2Vec(epochs=own_epochs, workers=options.workers, **settings)
        else:
            model = Word2Vec.classic(**settings, **shape(options))
        return model.fit(corpus).vectors

    reading = harness.timed(Corpus, options.corpus, workers=options.workers)
    training = harness.timed(train, reading.result)
    return summary(options, reading, training, training.result)


def run_gensim(options: Namespace, mode: str, seed: int):
    from gensim.models import Word2Vec

    architecture, objective = MODES[mode]
    tree = {"hs": 1, "negative": 0} if objective == "hierarchical" else {}
    model = Word2Vec(sg=int(architecture == "skipgram"), seed=seed, **shape(options) | tree)
    reading = harness.timed(model.build_vocab, corpus_file=options.corpus)
    totals = {"total_words": model.corpus_total_words, "epochs": options.epochs}
    training = harness.timed(model.train, corpus_file=options.corpus, **totals)

    from fastlm import WordVectors  # only now, so that its memory is not counted as gensim's

    return summary(options, reading, training, WordVectors(model.wv.index_to_key, model.wv.vectors))


def summary(options: Namespace, reading, training, vectors) -> tuple[float, ...]:
    scores = harness.quality(vectors, options.data, options.language) if options.data else ()
    return reading.seconds, reading.seconds + training.seconds, training.peak_mb, *scores


def rows(options: Namespace):
    for mode in options.modes:
        fresh = harness.in_fresh_process
        sides = {} if options.no_gensim else {"gensim": partial(fresh, run_gensim)}
        if options.checkout:
            sides["checkout"] = partial(harness.in_checkout, options.checkout, run_fastlm)
        sides["fastlm"] = partial(fresh, run_fastlm)
        for epochs in options.defaults:
            side = f"fastlm, own defaults, `epochs={epochs}`"
            sides[side] = partial(fresh, partial(run_fastlm, own_epochs=epochs))
        runs = {side: [] for side in sides}
        # A short run feels the machine's noise more, so ours go both before and after.
        runs["fastlm"].append(sides["fastlm"](options, mode, 100))
        for seed in range(1, options.rounds + 1):
            for side, run in sides.items():
                runs[side].append(run(options, mode, seed))
        means = {
            side: list(map(statistics.mean, zip(*own, strict=True))) for side, own in runs.items()
        }
        for side, (reading, whole, peak, *scores) in means.items():
            quality = "{:.1f}, {:.3f}".format(*scores) if scores else "-"
            speed = f"{means[next(iter(sides))][1] / whole:.1f}x"
            yield mode, side, f"{reading:.2f}", f"{whole:.1f}", speed, f"{peak:.0f}", quality


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", help="plain text, already tokenised")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument(
        "--defaults", nargs="+", type=int, default=[], help="epochs to run fastlm's defaults for"
    )
    parser.add_argument("--checkout", help="a built checkout of another fastlm, to run too")
    parser.add_argument("--no-gensim", action="store_true")
    parser.add_argument("--language", choices=harness.SETS, default="en")
    for name, default in SHAPE.items():
        parser.add_argument("--" + name.replace("_", "-"), type=int, default=default)
    options = parser.parse_args()
    harness.warm(options.corpus)
    harness.print_machine()
    header = ["Mode", "Side", "Reading, s", "Whole job, s", "Speed", "Peak MB", "Analogy, rho"]
    harness.print_table(header, rows(options))


if __name__ == "__main__":
    main()
