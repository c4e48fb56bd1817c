"""Builds, loads and scores a Kneser-Ney model, in turns with KenLM.

python bench/ngram.py CORPUS.txt --lmplz PATH --only build load
python bench/ngram.py CORPUS.txt --only scale

The last tenth of the lines is held out in `load`. `scale` needs some 130 bytes for each token of
all copies in --temp-dir.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from itertools import pairwise
from pathlib import Path

import harness
import numpy as np
import psutil

import fastlm

PARTS = ("build", "load", "scale")
COMMON = 100  # the words that all copies share


def clocked(function, *arguments, **options):
    """Return the result, the seconds, the seconds of CPU, and the peak MB so far."""
    start = time.process_time()
    result, seconds, peak = harness.timed(function, *arguments, **options)
    return result, f"{seconds:.2f}", f"{time.process_time() - start:.2f}", f"{peak:,.0f}"


def run_command(command: list) -> list[str]:
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    child = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet)
    _, status, use = os.wait4(child.pid, 0)
    assert status == 0, command
    seconds, cpu = time.perf_counter() - start, use.ru_utime + use.ru_stime
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return [f"{seconds:.1f}", f"{cpu:.1f}", f"{use.ru_maxrss / unit:,.0f}"]


def build(name: str, text: Path, arpa: Path, options: Namespace) -> list[str]:
    """Run the whole command, from the text to the ARPA file."""
    order, memory, folder = options.order, options.memory, arpa.parent
    if name == "lmplz":
        command = [options.lmplz, "-o", order, "-S", memory.rstrip("B"), "-T", folder]
        return run_command([*command, "--skip_symbols", "--text", text, "--arpa", arpa])
    command = [sys.executable, "-m", "fastlm", "train", "ngram", text, "-o", arpa, "--order", order]
    return run_command(
        [*command, "--memory", memory, "--temp-dir", folder, "--workers", options.workers]
    )


def build_rows(options: Namespace, folder: Path):
    arpa = folder / "built.arpa"
    for name in ["fastlm", *["lmplz"] * bool(options.lmplz)] * options.rounds:
        figures = build(name, options.corpus, arpa, options)
        with arpa.open("rb") as file:
            header = [line for line in file.read(999).splitlines() if line.startswith(b"ngram ")]
        yield name, *figures, f"{sum(int(line.split(b'=')[1]) for line in header):,}"
        arpa.unlink()


def use_model(name: str, model_file: Path, text: Path, workers: int, copy_to: Path | None = None):
    if name == "kenlm":
        import kenlm

        config = kenlm.Config()
        config.show_progress = False
        model, *loading = clocked(kenlm.Model, str(model_file), config)
        with text.open("rb") as lines:
            # Its fastest path: bytes, both boundaries, and no Python between the calls.
            total, *scoring = clocked(sum, map(model.score, lines))
    else:
        if model_file.suffix == ".arpa":
            model, *loading = clocked(fastlm.NGram.load_arpa, model_file, workers=workers)
        else:
            model, *loading = clocked(fastlm.NGram.load, model_file, mmap=True)
        scores, *scoring = clocked(model.set_params(workers=workers).score_sentences, text)
        total = scores.sum()
        if copy_to:
            model.save(copy_to)
    return name, *loading, *scoring[:2], f"{total:,.0f}"


def hold_out(corpus: Path, train: Path, test: Path) -> None:
    lines = corpus.read_bytes().splitlines(keepends=True)
    train.write_bytes(b"".join(lines[: len(lines) * 9 // 10]))
    test.write_bytes(b"".join(lines[len(lines) * 9 // 10 :]))


def load_rows(options: Namespace, folder: Path):
    train, test, arpa, saved = (folder / name for name in ("train", "test", "m.arpa", "m.fastlm"))
    harness.in_fresh_process(hold_out, options.corpus, train, test)
    build(options.writer, train, arpa, options)
    for _ in range(options.rounds):
        yield harness.in_fresh_process(use_model, "kenlm", arpa, test, 1)
        yield harness.in_fresh_process(use_model, "fastlm", arpa, test, options.workers, saved)
        yield harness.in_fresh_process(use_model, "fastlm, mapped", saved, test, options.workers)


def write_copies(source: Path, target: Path, copies: int) -> None:
    """Each copy shuffles the words, but for the commonest, among those of a like frequency.

    So it keeps the shape of the text, and most of its n-grams are new.
    """
    corpus, random = fastlm.Corpus(source), np.random.default_rng(0)
    ranks = np.arange(len(corpus.vocabulary), dtype=np.int32)
    edges = [*(COMMON << np.arange((len(ranks) // COMMON).bit_length())), len(ranks)]
    ids = []
    for _ in range(copies):
        ids.append(ranks[corpus.ids])
        for start, stop in pairwise(edges):
            random.shuffle(ranks[start:stop])
    starts = [corpus.offsets[:-1] + copy * corpus.token_count for copy in range(copies)]
    offsets = np.append(starts, copies * corpus.token_count)
    encoded = corpus._encoded._replace(ids=np.concatenate(ids), offsets=offsets)
    fastlm.Corpus._of_encoded(encoded, corpus.tokenizer).save_text(target)


def fit_under_cap(text: Path, options: Namespace):
    cap = psutil.Process().memory_info().data + (options.cap << 20)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    local = {"workers": options.workers, "temp_dir": text.parent, "memory": options.memory}
    corpus = fastlm.Corpus(text, **local)
    model, seconds, cpu, peak = clocked(fastlm.NGram(order=options.order, **local).fit, corpus)
    each = (f"{1e9 * float(figure) / corpus.token_count:.0f}" for figure in (seconds, cpu))
    mapped = corpus.ids.nbytes / 2**20
    return f"{corpus.token_count:,}", f"{sum(model.ngram_counts):,}", *each, peak, f"{mapped:,.0f}"


def scale_rows(options: Namespace, folder: Path):
    for copies in (1, options.copies):
        harness.in_fresh_process(write_copies, options.corpus, folder / "copies.txt", copies)
        yield harness.in_fresh_process(fit_under_cap, folder / "copies.txt", options)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path, help="plain text")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--order", type=int, default=5)
    parser.add_argument("--memory", default="300MB", help="the budget on both sides")
    parser.add_argument("--lmplz", help="the path of KenLM's program")
    parser.add_argument("--writer", choices=("fastlm", "lmplz"), default="fastlm", help="in load")
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--cap", type=int, default=500, help="MB of ulimit -d in scale")
    parser.add_argument("--temp-dir")
    options = parser.parse_args()
    if options.writer == "lmplz" and not options.lmplz:
        parser.error("give --lmplz")
    harness.warm(options.corpus)
    harness.print_machine()
    tables = {
        "build": (build_rows, "Text to ARPA|Seconds|CPU|Peak MB|N-grams"),
        "load": (load_rows, "Model|Load, s|CPU|Peak MB|Score, s|CPU|log10 of the held-out text"),
        "scale": (scale_rows, "Tokens|N-grams|ns a token|of CPU|Peak MB|of which the text's ids"),
    }
    for part in options.only:
        rows, header = tables[part]
        with tempfile.TemporaryDirectory(dir=options.temp_dir) as folder:
            harness.print_table(header.split("|"), rows(options, Path(folder)))


if __name__ == "__main__":
    main()
