"""Files, queries and analogies, against gensim: python bench/vectors.py VECTORS ANALOGIES"""

import argparse
import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import harness
import numpy as np

from fastlm import WordVectors
from fastlm.evaluate import evaluate_analogies


def compare(path: Path, analogies: Path, folder: Path, rounds: int) -> Iterator[list[str]]:
    from gensim.models import KeyedVectors

    text, binary, out = (str(folder / name) for name in ("in.txt", "in.bin", "out.txt"))
    ours = WordVectors.load(path)
    ours.save_word2vec(text)
    ours.save_word2vec(binary, binary=True)
    read = KeyedVectors.load_word2vec_format
    theirs = read(binary, binary=True)
    words = ours.words[:: max(1, len(ours) // 1000)][:1000]
    few = words[:100]
    for vectors in (ours, theirs):  # both work out the norms once
        vectors.most_similar(words[0])
    jobs = {
        "write text": (
            lambda: ours.save_word2vec(out),
            lambda: theirs.save_word2vec_format(out),
        ),
        "read text": (lambda: WordVectors.load(text).matrix, lambda: read(text).vectors),
        "read binary": (
            lambda: WordVectors.load(binary).matrix,
            lambda: read(binary, binary=True).vectors,
        ),
        f"{len(words):,} queries in a batch": (
            lambda: [hits[0][1] for hits in ours.most_similar_batch(words)],
            lambda: [theirs.most_similar(word)[0][1] for word in words],
        ),
        f"{len(few)} queries one by one": (
            lambda: [ours.most_similar(word)[0][1] for word in few],
            lambda: [theirs.most_similar(word)[0][1] for word in few],
        ),
        "analogy set": (
            lambda: evaluate_analogies(ours, analogies).accuracy,
            lambda: theirs.evaluate_word_analogies(str(analogies))[0],
        ),
    }
    for name, (our_job, their_job) in jobs.items():
        us, them = harness.alternate({"fastlm": our_job, "gensim": their_job}, rounds).values()
        if us.result is not None:
            np.testing.assert_allclose(us.result, them.result, atol=2e-4, err_msg=name)
        ratio = them.seconds / us.seconds
        yield [name, f"{us.seconds:.3f}", f"{them.seconds:.3f}", f"{ratio:.1f}x"]


def write_large(path: Path, rows: int, size: int) -> None:
    """Go through a mapped scratch file, so that the matrix need not fit in memory."""
    from fastlm import Vocabulary
    from fastlm.text.tokenization.tokenizer import Tokenizer

    matrix = np.memmap(path.with_suffix(".raw"), np.float32, "w+", shape=(rows, size))
    random = np.random.default_rng(0)
    for start in range(0, rows, 50_000):
        random.standard_normal(dtype=np.float32, out=matrix[start : start + 50_000])
    words = Vocabulary.of([f"word{row}" for row in range(rows)])
    WordVectors._of_matrix(words, matrix, Tokenizer.of(None)).save(path)
    path.with_suffix(".raw").unlink()


def query_mapped(path: Path) -> list[list[str]]:
    def first_vector() -> WordVectors:
        vectors = WordVectors.load(path, mmap=True)
        vectors["word7"].sum()
        return vectors

    opened = harness.timed(first_vector)
    vectors = opened.result
    tracemalloc.start()  # resident memory would count the file's own pages
    first, second = (harness.timed(vectors.most_similar, word) for word in ("word7", "word8"))
    vectors.most_similar_batch(vectors.words[:64])
    allocated = tracemalloc.get_traced_memory()[1]
    seconds = (f"{run.seconds:.2f}" for run in (opened, first, second))
    return [[f"{vectors.matrix.nbytes / 2**20:,.0f}", *seconds, f"{allocated / 2**20:,.0f}"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path, nargs="?")
    parser.add_argument("analogies", type=Path, nargs="?")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side")
    parser.add_argument("--mapped", action="store_true", help="map 3M x 300; needs 7.3 GB of disk")
    parser.add_argument("--mapped-shape", type=int, nargs=2, default=(3_000_000, 300))
    arguments = parser.parse_args()
    if not arguments.analogies and (arguments.vectors or not arguments.mapped):
        parser.error("give VECTORS and ANALOGIES, or --mapped")
    harness.print_machine()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.analogies:
            rows = compare(arguments.vectors, arguments.analogies, Path(folder), arguments.rounds)
            harness.print_table(["Job", "fastlm, s", "gensim, s", "Speed"], rows)
        if arguments.mapped:
            path = Path(folder) / "large.fastlm"
            harness.in_fresh_process(write_large, path, *arguments.mapped_shape)
            header = ["Mapped matrix, MB", "First vector, s", "First query, s", "Next query, s"]
            rows = harness.in_fresh_process(query_mapped, path)
            harness.print_table([*header, "Allocated by queries, MB"], rows)


if __name__ == "__main__":
    main()
