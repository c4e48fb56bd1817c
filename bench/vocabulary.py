"""Reading within a budget against reading without one: time per token, memory and equality.

python bench/vocabulary.py CORPUS.txt --only corpus copies distinct --folder FOLDER

Each run is a fresh process. A bounded one is under `ulimit -d`: the system refuses it memory past
the budget and --slack. "Peak" is the most that was resident, mapped files included. The made-up
texts stay in --folder for the next time, and need 2.2 GB. It needs Linux, and 10 GB of memory.
"""

import resource
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import harness
import numpy as np
import scale

import fastlm
from fastlm._base.memory import parse_budget
from fastlm.text.vocab.vocabulary import fingerprint_of

CASES = ("corpus", "copies", "distinct")
STAGES = ("training", "phrases", "joining")
UNBOUNDED = "1TB"
LINE, STEP = 30, 1_000_000  # tokens, and new types at a time
SPELLINGS = np.array([[97 + byte // 16, 97 + byte % 16] for byte in range(256)], np.uint8)


def write_distinct(target: Path, distinct: int) -> None:
    """Two tokens in three are new. Most others follow Zipf's law; the rest repeat any type."""
    random = np.random.default_rng(0)
    with target.open("wb") as file:
        for start in range(0, distinct, STEP):
            common = np.exp(random.uniform(0, np.log(100_000), STEP * 4 // 10)).astype(np.int64)
            again = random.integers(start + STEP, size=STEP // 10)
            numbers = np.concatenate([np.arange(start, start + STEP), common, again])
            random.shuffle(numbers)
            scrambled = numbers * 0x5DEECE66D  # odd, so the low six bytes stay distinct
            text = np.full((len(numbers), 13), ord(" "), np.uint8)
            pairs = SPELLINGS.view(np.uint16)[scrambled.view(np.uint8).reshape(-1, 8)[:, :6], 0]
            text[:, :12] = np.ascontiguousarray(pairs).view(np.uint8)
            text[LINE - 1 :: LINE, 12] = ord("\n")
            file.write(text.data)


def measure(path: Path, memory: str, options: Namespace) -> tuple[list[str], list[str]]:
    """Return the cells of a row, and checksums of all that was made."""
    if memory != UNBOUNDED:
        cap = parse_budget(memory) + parse_budget(options.slack)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    limits = {"workers": options.workers, "memory": memory, "temp_dir": options.folder}
    model = fastlm.Word2Vec.classic(epochs=1, workers=options.workers)
    copies = scale.COPIES if path.stem.endswith("-copies") else 1  # or every pair would be frequent
    phrases, spent = fastlm.Phrases(min_count=5 * copies, **limits), []

    def stage(function, *arguments, **keywords):
        Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
        start = time.process_time()
        run = harness.timed(function, *arguments, **keywords)
        spent.append((run.seconds, time.process_time() - start, run.peak_mb))
        return run.result

    corpus = stage(fastlm.Corpus, path, **limits)
    checksums = []
    if "training" in options.stages:
        checksums.append(stage(model.fit, corpus).vocabulary.fingerprint)
        assert model.history[0].tokens == corpus.token_count and model.history[0].loss > 0
        model = None
    if {"phrases", "joining"} & {*options.stages}:
        (table,) = stage(phrases.fit, corpus)._lexicon.tokenizer.phrases
        checksums.append(fingerprint_of(table.words.text, table.word_ids, table.scores))
    if "joining" in options.stages:
        checksums.append(stage(phrases.transform, corpus).fingerprint)
    ns = 1e9 / corpus.token_count
    cells = [f"{ns * wall:.0f} ns ({ns * cpu:.0f}), {peak:,.0f} MB" for wall, cpu, peak in spent]
    sizes = [f"{corpus.token_count:,}", f"{len(corpus.vocabulary):,}"]
    return sizes + cells, [*checksums, corpus.fingerprint]


def made(path: Path, write, *arguments) -> Path:
    if not path.exists():
        harness.in_fresh_process(write, path.with_suffix(".part"), *arguments)
        path.with_suffix(".part").rename(path)
    return path


def write_copies(target: Path, source: Path) -> None:
    scale.write_copies(str(source), target, scale.RARE)


def rows(options: Namespace, folder: Path):
    for case in options.only:
        path, budget = options.corpus, options.small_memory
        if case == "copies":
            path = made(folder / f"{path.stem}-copies.txt", write_copies, path)
        elif case == "distinct":
            name, budget = f"distinct-{options.distinct}.txt", options.memory
            path = made(folder / name, write_distinct, options.distinct)
        harness.warm(path)
        results = set()
        for memory in [budget, UNBOUNDED] * options.rounds:
            cells, checksums = harness.in_fresh_process(measure, path, memory, options)
            results.add(tuple(checksums))
            yield case, "no bound" if memory == UNBOUNDED else memory, *cells
        if len(results) > 1:
            sys.exit(f"The results differ: {results}")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path, help="plain text")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--stages", nargs="*", choices=STAGES, default=["training"])
    parser.add_argument(
        "--distinct", type=int, default=60_000_000, help="types in the made-up text"
    )
    parser.add_argument("--memory", default="1GB", help="the budget for those")
    parser.add_argument("--small-memory", default="256MB", help="for the corpus and its copies")
    parser.add_argument("--slack", default="512MB", help="for Python, the threads and the model")
    parser.add_argument("--folder", type=Path, help="for made-up texts and temporary files")
    options = parser.parse_args()
    if "joining" in options.stages:
        options.stages.append("phrases")
    harness.print_machine()
    print("Each cell has the wall time for a token, the CPU time in brackets, and the peak.\n")
    stages = [stage for stage in STAGES if stage in options.stages]
    header = ["Text", "`memory`", "Tokens", "Types", "Reading", *map(str.title, stages)]
    with tempfile.TemporaryDirectory() as name:
        harness.print_table(header, rows(options, options.folder or Path(name)))
    print("Bounded and unbounded runs gave the same ids, words, counts and phrases.")


if __name__ == "__main__":
    main()
