"""Time per token and memory as the job grows. It needs some 15 GB in --temp-dir.

python bench/scale.py CORPUS.txt --only copies line words huge
"""

import tempfile
import threading
import time
from argparse import Namespace
from functools import partial
from itertools import pairwise
from pathlib import Path

import harness
import numpy as np
import psutil

import fastlm

COPIES = 10
RARE = 5  # words below this count are respelled in each copy
CASES = ("copies", "line", "words", "huge")


class UnmappedPeak:
    """Samples the memory that is not a mapped file, which the system cannot take back."""

    def __init__(self) -> None:
        self.bytes = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            memory = psutil.Process().memory_info()
            self.bytes = max(self.bytes, memory.rss - memory.shared)
            time.sleep(0.02)


def measure(make_source, options: Namespace, settings: dict, count: bool) -> list[str]:
    peak, local = UnmappedPeak(), {"workers": options.workers, "temp_dir": options.temp_dir}

    def stage(function, *arguments, **keywords):
        peak.bytes = 0
        run = harness.timed(function, *arguments, **keywords)
        return run.result, (run.seconds, peak.bytes / 2**20)

    corpus, reading = stage(fastlm.Corpus, make_source(), **local)
    model = fastlm.Word2Vec.classic(epochs=1, workers=options.workers, **settings)
    words, training = stage(lambda: len(model.fit(corpus).vocabulary))
    assert model.history[0].tokens == corpus.token_count and 0 < model.history[0].loss < 5
    model = None
    stages = [reading, training]
    if count:
        stages.append(stage(fastlm.Cooccurrence(memory="256MB", **local).fit, corpus)[1])
    cells = [f"{1e9 * seconds / corpus.token_count:.0f} ns, {mb:,.0f} MB" for seconds, mb in stages]
    sizes = [f"{n:,}" for n in (corpus.token_count, len(corpus.vocabulary), words)]
    return [*sizes, *cells, "-"][:6]


def write_copies(source: str, target: Path, rare: int) -> None:
    corpus = fastlm.Corpus(source)
    words = np.array(corpus.vocabulary.words, object)
    is_rare = corpus.vocabulary.counts < rare
    with target.open("w", encoding="utf-8") as file:
        for copy in range(COPIES):
            tokens = np.where(is_rare, words + (str(copy) if copy else ""), words)[
                corpus.ids
            ].tolist()
            edges = corpus.offsets.tolist()
            file.writelines(" ".join(tokens[a:b]) + "\n" for a, b in pairwise(edges))


def three_million_words():
    random = np.random.default_rng(0)
    return random.permutation(np.tile(np.arange(3_000_000, dtype=np.int32), 5)).reshape(-1, 50)


def rows(options: Namespace, folder: Path):
    def row(name, make_source, count=True, **settings):
        return name, *harness.in_fresh_process(measure, make_source, options, settings, count)

    yield row("the corpus", partial(Path, options.corpus), architecture="skipgram")
    if "copies" in options.only:
        harness.in_fresh_process(write_copies, options.corpus, folder / "copies.txt", RARE)
        yield row(f"{COPIES} copies", partial(Path, folder / "copies.txt"), architecture="skipgram")
    if "line" in options.only:
        (folder / "line.txt").write_bytes(Path(options.corpus).read_bytes().replace(b"\n", b" "))
        yield row("on one line", partial(Path, folder / "line.txt"), architecture="skipgram")
    if "words" in options.only:
        wide = {"architecture": "skipgram", "vector_size": 300}
        yield row("3M words x 300", three_million_words, count=False, **wide)
    if "huge" in options.only:
        times = 2**31 // fastlm.Corpus(options.corpus).token_count + 1
        source = partial(list, [Path(options.corpus)] * times)
        yield row("past 2^31 tokens, CBOW x 16", source, count=False, vector_size=16, sample=1e-5)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", help="plain text")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--temp-dir")
    options = parser.parse_args()
    harness.warm(options.corpus)
    harness.print_machine()
    header = ["Text", "Tokens", "Types", "Words", "Reading", "A Word2Vec epoch", "Counting pairs"]
    with tempfile.TemporaryDirectory(dir=options.temp_dir) as folder:
        harness.print_table(header, rows(options, Path(folder)))


if __name__ == "__main__":
    main()
