"""Time reading raw text in each form, beside a plain file of the same tokens.

    python bench/reading.py english.txt russian.txt chinese.txt

Each file has a text on each line, with its capitals and punctuation, and may be compressed. Of a
line with tabs only the last cell is taken, and fastText's labels are left out. The texts are
repeated up to `--megabytes`. Every form must give the tokens of the plain file.
"""

import argparse
import csv
import json
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
from harness import alternate, print_machine, print_table

import fastlm
from fastlm.io.decoding import read_lines
from fastlm.io.files import write_bytes

PLAIN = "plain tokens"
_LABELS = re.compile(r"^(__label__\S+ )+")


def load_texts(name: str, size: float) -> list[str]:
    """Read the texts of PATH, or of PATH:LABEL,LABEL those with one of these labels."""
    path, _, labels = (name, "", "") if Path(name).exists() else name.rpartition(":")
    wanted = tuple(f"__label__{label} " for label in labels.split(",")) if labels else ""
    lines = (line for line in read_lines(path) if line.startswith(wanted))
    texts = []
    for line in cycle(lines):
        texts.append(_LABELS.sub("", line.rpartition("\t")[2]))
        size -= len(texts[-1].encode()) + 1
        if size <= 0:
            break
    return texts


def write_forms(texts: list[str], folder: Path, file_count: int) -> dict[str, Path]:
    """Write the texts in each form. In tables, a text's first sentence is a line of its own."""
    names = {
        PLAIN: "tokens.txt",
        "raw text": "raw.txt",
        "CSV": "raw.csv",
        "TSV": "raw.tsv",
        "JSON lines": "raw.jsonl",
        "JSON lines, escaped": "escaped.jsonl",
        "gzip": "raw.txt.gz",
        "zstd": "raw.txt.zst",
        f"{file_count:,} files": "files",
    }
    paths = {form: folder / name for form, name in names.items()}
    for form in ("raw text", "gzip", "zstd"):
        with write_bytes(paths[form]) as packed:
            packed.write(as_lines(texts))
    fastlm.Corpus(paths["raw text"], tokenizer="words").save_text(paths[PLAIN])
    records = [
        {"id": number, "text": text.replace(". ", ".\n", 1), "label": "a"}
        for number, text in enumerate(texts)
    ]
    for form, delimiter in (("CSV", ","), ("TSV", "\t")):
        with paths[form].open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, records[0], delimiter=delimiter)
            writer.writeheader()
            writer.writerows(records)
    for form, escapes in (("JSON lines", False), ("JSON lines, escaped", True)):
        paths[form].write_bytes(as_lines([json.dumps(r, ensure_ascii=escapes) for r in records]))
    (folder / "files").mkdir()
    edges = np.linspace(0, len(texts), file_count + 1).astype(int)
    for number, (start, stop) in enumerate(pairwise(edges)):
        (folder / "files" / f"{number:09}.txt").write_bytes(as_lines(texts[start:stop]))
    return paths


def as_lines(texts: list[str]) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()


def measure(name: str, options: argparse.Namespace) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        texts = load_texts(name, options.megabytes * 1e6)
        paths = write_forms(texts, Path(folder), options.files)
        cells = {form: [Path(name).name.partition(".")[0], form] for form in paths}
        for workers in options.threads:
            readers = {
                form: partial(
                    fastlm.Corpus,
                    path,
                    tokenizer="whitespace" if form == PLAIN else "words",
                    workers=workers,
                )
                for form, path in paths.items()
            }
            runs = alternate(readers, options.rounds)
            for form, run in runs.items():
                if run.result.fingerprint != runs[PLAIN].result.fingerprint:
                    raise SystemExit(f"{name}: {form} gives other tokens")
                cells[form] += [f"{run.seconds:.3f}", f"{run.seconds / runs[PLAIN].seconds:.2f}x"]
    yield from cells.values()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="+", help="PATH, or PATH:LABEL,LABEL for some of its lines")
    parser.add_argument("--megabytes", type=float, default=20, help="of each text")
    parser.add_argument("--files", type=int, default=10_000, help="how many small files")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3, help="turns for each form")
    options = parser.parse_args()
    print_machine()
    header = ["Text", "Form"]
    for workers in options.threads:
        header += [f"`workers={workers}`, s", "Times plain"]
    print_table(header, (row for name in options.texts for row in measure(name, options)))


if __name__ == "__main__":
    main()
