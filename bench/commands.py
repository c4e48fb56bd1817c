"""Times each command from its start to its first output, on tiny inputs and on large models.

    python bench/commands.py [--words 1000000] [--only similar predict search]

The inputs are synthetic. The yardstick is the time that Python takes to import NumPy and
scipy.sparse. A command that prints no result is timed to its end.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import harness
import numpy as np

import fastlm
from fastlm.cli.app import _PATHS as COMMANDS

YARDSTICK = ["-c", "import numpy, scipy.sparse"]
VECTOR_SIZE = 100
TINY_WORDS = 500
NEW_WORDS_PER_TEXT = COMMON_WORDS_PER_TEXT = 25
COMMON_WORDS = 100
LABELS = 10

# The arguments of each command. Those that open a saved model are timed on the large one too.
ON_MODELS = {
    "similar": "vectors.fastlm w1",
    "analogy": "vectors.fastlm w1 w2 w3",
    "predict": "classifier.fastlm query.txt",
    "search": "index.fastlm w1",
    "perplexity": "ngram.fastlm query.txt",
    "info": "vectors.fastlm",
}
ON_TINY_INPUTS = {
    "train skipgram": "corpus.txt -o out.txt",
    "train cbow": "corpus.txt -o out.txt",
    "train glove": "corpus.txt -o out.txt",
    "train lsa": "corpus.txt -o out.txt --vector-size 5",
    "train doc2vec": "corpus.txt -o out.txt",
    "train node2vec": "pairs.txt -o out.txt",
    "train classifier": "labelled.txt -o out.fastlm",
    "train ngram": "corpus.txt -o out.fastlm",
    "train encoder": "corpus.txt -o encoder.fastlm",
    "embed": "encoder.fastlm query.txt -o out.npy",  # needs the one before
    "cluster": "vectors.fastlm --clusters 5",
    "plot": "vectors.fastlm w1 w2 w3 -o out.png",
    "evaluate": "vectors.fastlm pairs.txt",
    "convert": "vectors.fastlm out.txt",
    "compress": "vectors.fastlm -o out.fastlm --ratio 2",
    "build-index": "vectors.fastlm -o out.fastlm",
    "align": "vectors.fastlm vectors.fastlm",
    "topics": "corpus.txt --topics 2",
    "encode": "corpus.txt -o out.fastlm",
    "phrases": "corpus.txt -o out.txt",
    "stats": "corpus.txt",
    "demo": "",
}


def write_inputs(folder: Path, word_count: int, commands: list[str]) -> None:
    """Write texts with so many distinct words, and the models that the commands open."""
    random = np.random.default_rng(0)
    words = np.array([f"w{number}" for number in range(word_count)], object)
    new = np.resize(words, (-(-word_count // NEW_WORDS_PER_TEXT), NEW_WORDS_PER_TEXT))
    common = random.choice(words[:COMMON_WORDS], (len(new), COMMON_WORDS_PER_TEXT))
    texts = [" ".join(row) for row in np.hstack([new, common])]
    labels = [number % LABELS for number in range(len(texts))]
    files = {
        "corpus.txt": texts,
        "query.txt": texts[:1],
        "labelled.txt": [f"__label__{a} {text}" for a, text in zip(labels, texts, strict=True)],
        "pairs.txt": [f"w{n}\tw{n + 1}\t{n % 7 + 1}" for n in range(COMMON_WORDS)],
    }
    folder.mkdir()
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    def vectors() -> fastlm.WordVectors:
        matrix = random.standard_normal((word_count, VECTOR_SIZE), np.float32)
        return fastlm.WordVectors(words.tolist(), matrix)

    models = {
        "vectors.fastlm": vectors,
        "classifier.fastlm": lambda: fastlm.Classifier.classic(epochs=1).fit(texts, labels),
        "index.fastlm": lambda: fastlm.InvertedIndex().fit(texts),
        "ngram.fastlm": lambda: fastlm.NGram(order=3).fit(texts),
    }
    arguments = ON_MODELS | ON_TINY_INPUTS
    for name, make in models.items():
        if any(name in arguments[command].split() for command in commands):
            make().save(folder / name)


def time_to_first_output(arguments: list[str], folder: Path) -> float:
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        command = [sys.executable, *arguments]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as child:
            child.stdout.read(1)
            seconds = time.perf_counter() - start
            child.stdout.read()
        if child.returncode:
            errors.seek(0)
            raise SystemExit(f"{' '.join(arguments)} failed: {errors.read().decode()}")
    return seconds


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--words", type=int, default=1_000_000, help="in the large models")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.set_defaults(rounds=3)
    args = parser.parse_args()
    if unlisted := set(args.only) - ON_MODELS.keys() - ON_TINY_INPUTS.keys():
        raise SystemExit(f"add the arguments of {', '.join(unlisted)} to this script")
    on_models = [command for command in ON_MODELS if command in args.only]
    on_tiny_inputs = [command for command in ON_TINY_INPUTS if command in args.only]

    def best(arguments: list[str], folder: Path, rounds: int) -> float:
        return min(time_to_first_output(arguments, folder) for _ in range(rounds))

    def rows(tiny: Path, large: Path) -> Iterator[list[str]]:
        yardstick = best(YARDSTICK, tiny, args.rounds)

        def cells(line: str, folder: Path, rounds: int) -> list[str]:
            seconds = best(["-m", "fastlm", *line.split()], folder, rounds)
            return [f"{seconds:.2f}", f"{seconds / yardstick:.1f}x"]

        yield [f"`{YARDSTICK[1]}`", f"{yardstick:.2f}", "1.0x", "", "", ""]
        yield ["`--help`", *cells("--help", tiny, 1), "", "", ""]
        for command in on_models:
            line = f"{command} {ON_MODELS[command]}"
            megabytes = (large / ON_MODELS[command].split()[0]).stat().st_size / 2**20
            times = *cells(line, tiny, args.rounds), *cells(line, large, args.rounds)
            yield [f"`{command}`", *times, f"{megabytes:,.0f}"]
        for command in on_tiny_inputs:
            line = f"{command} {ON_TINY_INPUTS[command]}"
            yield [f"`{command}`", *cells(line, tiny, 1), "", "", ""]

    harness.print_machine()
    warnings.simplefilter("ignore", fastlm.FastlmWarning)  # that synthetic text is too regular
    with tempfile.TemporaryDirectory() as scratch:
        tiny, large = Path(scratch, "tiny"), Path(scratch, "large")
        write_inputs(tiny, TINY_WORDS, args.only)
        write_inputs(large, args.words, on_models)
        header = ["Command", "Tiny, s", "To the imports", f"{args.words:,} words, s"]
        harness.print_table([*header, "To the imports", "Large model, MB"], rows(tiny, large))


if __name__ == "__main__":
    main()
