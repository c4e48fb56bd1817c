"""Approximate neighbours and compressed vectors, against fastlm's exact queries and float32.

    python bench/shortcuts.py index VECTORS --keep index.fastlm [--rows copies]
    python bench/shortcuts.py compression VECTORS --data FOLDER

The index is over rows made of VECTORS at unit length, with noise of length 0.3 added. A row of
"blends" is a random word plus half of another, so its neighbours lie in many directions. A row of
"copies" is one random word.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import SETS, alternate, parser, print_machine, print_table, quality, timed

import fastlm
from fastlm.evaluate import evaluate_analogies
from fastlm.vectors.search.exact import normalize_rows

QUERIES = 2000
EXACT_QUERIES = 200


def made_rows(vectors, count, kind):
    random, words = np.random.default_rng(0), normalize_rows(vectors.matrix)
    rows = random.standard_normal((count, words.shape[1]), np.float32)
    rows *= 0.3 / words.shape[1] ** 0.5
    for weight in (1, 0.5) if kind == "blends" else (1,):
        rows += weight * words[random.integers(len(words), size=count)]
    return fastlm.WordVectors([f"w{number}" for number in range(count)], rows)


def recall(found, true):
    return np.mean([len(dict(a).keys() & dict(b)) / 10 for a, b in zip(found, true, strict=True)])


def measure_index(arguments, folder):
    path = arguments.keep or folder / "index.fastlm"
    costs = {}
    if not path.exists():
        rows = made_rows(
            fastlm.WordVectors.load(arguments.vectors), arguments.count, arguments.rows
        )
        start = time.process_time()
        index, seconds, _ = timed(rows.build_index, workers=arguments.workers)
        costs["Building, s"] = f"{seconds:.1f}"
        costs["CPU, s"] = f"{time.process_time() - start:.1f}"
        index.save(path)
        del rows, index
    exact, index = fastlm.WordVectors.load(path), fastlm.load(path)
    opening = timed(fastlm.VectorIndex.load, path, mmap=True)
    mapped, first = opening.result, timed(opening.result.most_similar, exact.words[0])
    costs["File, MB"] = f"{path.stat().st_size / 1e6:.0f}"
    costs["Mapping it, s"] = f"{opening.seconds:.3f}"
    costs["First query, s"] = f"{first.seconds:.2f}"
    print_table(list(costs), [list(costs.values())])
    random = np.random.default_rng(7)  # not the rows that the index was tuned on
    words = [exact.words[row] for row in random.choice(len(exact), QUERIES, replace=False)]
    true, cpu = exact.most_similar_batch(words), {}

    def asking(name, side, asked, batch=False):
        def ask():
            start = time.process_time()
            found = side.most_similar_batch(asked) if batch else [*map(side.most_similar, asked)]
            cpu[name] = min(cpu.get(name, np.inf), (time.process_time() - start) / len(asked))
            return found

        for word in exact.words[:40]:  # the exact side makes its sketch
            side.most_similar(word)
        return name, ask

    sides = [
        asking("exact", exact, words[:EXACT_QUERIES]),
        asking("index", index, words),
        asking("index, mapped", mapped, words),
        asking("exact, batch", exact, words[:EXACT_QUERIES], batch=True),
        asking("index, batch", index, words, batch=True),
    ]
    runs = alternate(dict(sides), arguments.rounds)
    each = {name: run.seconds / len(run.result) for name, run in runs.items()}
    print_table(
        ["Queries", "Recall at 10", "µs each", "Times the exact single query", "µs of CPU"],
        (
            [
                name,
                f"{recall(run.result, true[: len(run.result)]):.3f}",
                f"{each[name] * 1e6:.0f}",
                f"{each['exact'] / each[name]:.1f}",
                f"{cpu[name] * 1e6:.0f}",
            ]
            for name, run in runs.items()
        ),
    )


def measure_compression(arguments, folder):
    vectors, path = fastlm.WordVectors.load(arguments.vectors), folder / "vectors.fastlm"
    random, questions = np.random.default_rng(7), arguments.data / "analogy" / SETS["en"][0]
    words = [vectors.words[row] for row in random.choice(len(vectors), 200, replace=False)]
    true = vectors.most_similar_batch(words)

    def measure(ratio):
        small, seconds = vectors, 0
        if ratio > 1:
            small, seconds, _ = timed(vectors.compress, ratio, workers=arguments.workers)
        small.save(path)
        for word in words[:20]:
            small.most_similar(word)
        found, asking, _ = timed(lambda: [small.most_similar(word) for word in words])
        analogy, rho = quality(small, arguments.data)
        among_all = 100 * evaluate_analogies(small, questions).accuracy
        scores = f"{analogy:.1f} {among_all:.1f} {rho:.3f} {recall(found, true):.3f}".split()
        size = f"{path.stat().st_size / 1e6:.2f}"
        return [ratio, size, f"{seconds:.1f}", *scores, f"{asking / len(words) * 1e3:.2f}"]

    sizes = ["Ratio", "File, MB", "Seconds"]
    scores = ["Analogy", "Among all words", "Mean rho", "Recall at 10", "ms a query"]
    print_table(sizes + scores, map(measure, [1, *arguments.ratios]))


if __name__ == "__main__":
    command = parser(__doc__)
    command.add_argument("part", choices=["index", "compression"])
    command.add_argument("vectors")
    command.add_argument("--rows", choices=["blends", "copies"], default="blends")
    command.add_argument("--count", type=int, default=1_000_000, help="rows in the index")
    command.add_argument("--keep", type=Path, help="the index is read from here, if it was built")
    command.add_argument("--ratios", type=int, nargs="+", default=[2, 5, 10, 20])
    arguments = command.parse_args()
    if arguments.part == "compression" and arguments.data is None:
        command.error("compression needs --data")
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        {"index": measure_index, "compression": measure_compression}[arguments.part](
            arguments, Path(folder)
        )
