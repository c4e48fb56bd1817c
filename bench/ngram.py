"""Time and peak memory of a Kneser-Ney model, from a text file to ARPA and back.

python bench/ngram.py CORPUS
"""

import tempfile
from pathlib import Path

from harness import in_fresh_process, parser, print_machine, print_table, timed

import fastlm


def train(corpus: Path, arpa: Path, order: int, workers: int) -> list[tuple[str, float, float]]:
    fitted = timed(fastlm.NGram(order=order, workers=workers).fit, corpus)
    model = fitted.result
    return [
        (f"read, count and smooth {sum(model.ngram_counts):,} n-grams", *fitted[1:]),
        ("write ARPA", *timed(model.save_arpa, arpa)[1:]),
        ("score the corpus", *timed(model.perplexity, corpus)[1:]),
    ]


def reopen(arpa: Path) -> list[tuple[str, float, float]]:
    return [("read ARPA, in a new process", *timed(fastlm.NGram.load_arpa, arpa)[1:])]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("corpus", type=Path)
    options.add_argument("--order", type=int, default=5)
    given = options.parse_args()
    print_machine()
    for _ in range(given.rounds):
        with tempfile.TemporaryDirectory() as folder:
            arpa = Path(folder, "model.arpa")
            steps = in_fresh_process(train, given.corpus, arpa, given.order, given.workers)
            steps += in_fresh_process(reopen, arpa)
        print_table(
            [f"Order {given.order}", "Seconds", "Peak MB so far"],
            [(step, f"{seconds:.1f}", f"{peak:,.0f}") for step, seconds, peak in steps],
        )


if __name__ == "__main__":
    main()
