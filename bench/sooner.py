"""How soon the defaults reach the quality of gensim's skip-gram, with no setting but the epochs.

    python bench/sooner.py CORPUS.txt --data DATA --chart docs/sooner.svg

Each run is the whole job, from a text file to vectors, in a fresh process. gensim runs once, at its
defaults. Our rows are means of --rounds seeds, and of two more for one epoch.
"""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

import harness
import numpy as np
from word2vec import SHAPE, run_gensim

ARCHITECTURES = {"cbow": "CBOW", "skipgram": "skip-gram"}
ANALOGY_MARGIN, RHO_MARGIN = 0.5, 0.005  # below gensim's scores, that count as reaching them
EXTRA_SHORT_ROUNDS = 2


class Run(NamedTuple):
    side: str
    epochs: int
    seconds: float
    analogy: float
    rho: float


def run_fastlm(options: Namespace, architecture: str, epochs: int, seed: int):
    from fastlm import Word2Vec

    model = Word2Vec(architecture=architecture, epochs=epochs, seed=seed, workers=options.workers)
    job = harness.timed(lambda: model.fit(options.corpus).vectors)
    return job.seconds, *harness.quality(job.result, options.data, options.language)


def measure(options: Namespace) -> list[Run]:
    """Return gensim's run, and then ours."""
    runs = []
    for architecture, name in ARCHITECTURES.items():
        for epochs in options.epochs:
            seeds = range(1, 1 + options.rounds + EXTRA_SHORT_ROUNDS * (epochs == 1))
            jobs = ((options, architecture, epochs, seed) for seed in seeds)
            results = [harness.in_fresh_process(run_fastlm, *job) for job in jobs]
            runs.append(Run(f"fastlm, {name}", epochs, *np.mean(results, axis=0)))
    defaults = Namespace(**vars(options) | SHAPE)
    _, seconds, _, *scores = harness.in_fresh_process(run_gensim, defaults, "skipgram", 1)
    return [Run("gensim, skip-gram", SHAPE["epochs"], seconds, *scores), *runs]


def describe(run: Run, peer: Run) -> list[object]:
    reaches = run.analogy >= peer.analogy - ANALOGY_MARGIN and run.rho >= peer.rho - RHO_MARGIN
    speed, quality = f"{peer.seconds / run.seconds:.1f}x", f"{run.analogy:.1f}, {run.rho:.3f}"
    return [run.side, run.epochs, f"{run.seconds:.2f}", speed, quality, "yes" if reaches else "no"]


def draw(runs: list[Run], path: Path) -> None:
    from chart import OWN_COLOURS, PEER_COLOUR, new_figure, save

    figure, peer = new_figure(), runs[0]
    titles = {"analogy": "analogy accuracy, %", "rho": "word similarity, mean rho"}
    for axes, (score, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        axes.axhline(getattr(peer, score), color=PEER_COLOUR, linestyle=":")
        sides = dict.fromkeys(run.side for run in runs)
        for side, colour in zip(sides, [PEER_COLOUR, *OWN_COLOURS], strict=True):
            own = [run for run in runs if run.side == side]
            points = [(run.seconds, getattr(run, score)) for run in own]
            axes.plot(*zip(*points, strict=True), "o-", color=colour, label=side)
            for run, point in zip(own, points, strict=True):
                axes.annotate(run.epochs, point, (5, -10), textcoords="offset points", color=colour)
        axes.set(xscale="log", xlabel="seconds for the whole job, on a log scale", ylabel=title)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.1)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, title="numbers are epochs", loc="upper right")
    save(figure, path)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", help="plain text, already tokenised")
    parser.add_argument("--epochs", nargs="+", type=int, default=[1, 2, 5])
    parser.add_argument("--language", choices=harness.SETS, default="en")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw quality against seconds in")
    options = parser.parse_args()
    if options.data is None:
        parser.error("--data is needed")
    harness.warm(options.corpus)
    harness.print_machine()
    runs = measure(options)
    header = ["side", "epochs", "whole job, s", "speed", "analogy, rho", "reaches gensim"]
    harness.print_table(header, (describe(run, runs[0]) for run in runs))
    if options.chart:
        draw(runs, options.chart)


if __name__ == "__main__":
    main()
