"""Filters .jsonl.zst pages by language on one core, beside a script that uses fastText.

    python bench/filtering.py lid.176.ftz wiki-en.txt.xz novels-de.txt.xz wiki-zh.txt.xz

Pages of about 3 kB are made of the corpora's paragraphs in turn, and none repeats. Each side is a
new process, timed from its start to its end, and both must keep the same pages.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import cycle
from pathlib import Path

import harness

from fastlm.io.decoding import read_lines
from fastlm.io.files import write_bytes

PAGE_BYTES = 3000
THRESHOLD = 0.65  # FineWeb's
TOLERANCE = 0.001  # of the pages, since fastText adds 0.00001 to each factor of a probability

# It writes the kept lines as they came, and calls fastText's compiled method directly.
SCRIPT = """
import json, sys
import fasttext
try:
    from compression import zstd
except ImportError:
    from backports import zstd

path, source, output, language, threshold = sys.argv[1:]
predict = fasttext.load_model(path).f.predict
label, threshold = "__label__" + language, float(threshold)
with zstd.open(source) as lines, zstd.open(output, "wb") as kept:
    kept.write(b"")  # which starts a frame, even if no page is kept
    for line in lines:
        best = predict(json.loads(line)["text"].replace("\\n", " ") + "\\n", 1, threshold, "strict")
        if best and best[0][1] == label:
            kept.write(line)
"""
# A child's peak includes that of its parent, so a small process starts each side.
LAUNCHER = """
import os, resource, subprocess, sys
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""


def pages(corpus: str) -> Iterator[str]:
    paragraphs: list[str] = []
    size = 0
    for paragraph in read_lines(corpus):
        paragraphs.append(paragraph)
        size += len(paragraph.encode())
        if size >= PAGE_BYTES:
            yield "\n".join(paragraphs)
            paragraphs, size = [], 0


def write_shard(path: Path, corpora: list[str], megabytes: float) -> float:
    """Return its size before compression, in MB."""
    size = 0
    with write_bytes(path) as file:
        for number, source in enumerate(cycle(map(pages, corpora))):
            if size >= megabytes * 1e6:
                break
            if text := next(source, None):
                metadata = {"url": f"https://example.org/{number}", "date": "2024-05-01"}
                record = {"id": number, "text": text, "metadata": metadata}
                size += file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
                last_number = number
            elif not size or number - last_number > len(corpora):
                break
    return size / 1e6


def run(*arguments: object) -> tuple[float, float, float]:
    """Return the seconds, the CPU seconds and the peak MB of a Python program."""
    command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    start = time.perf_counter()
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout
    cpu_seconds, peak = map(float, printed.split())
    return time.perf_counter() - start, cpu_seconds, peak


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("model", help="a classifier in fastText's format")
    parser.add_argument("corpora", nargs="+", help="with a paragraph on each line")
    parser.add_argument("--language", default="en", help="the label to keep")
    parser.add_argument("--megabytes", type=float, default=150, help="of the larger shard")
    args = parser.parse_args()

    def rows(folder: Path) -> Iterator[list[str]]:
        source, ours, theirs = (folder / f"{name}.jsonl.zst" for name in ("in", "ours", "theirs"))
        command = "-m", "fastlm", "predict", args.model, source, "-o", ours, "--workers", 1
        limits = "--keep", args.language, "--threshold", THRESHOLD
        script = "-c", SCRIPT, args.model, source, theirs, args.language, THRESHOLD
        for megabytes in (args.megabytes / 10, args.megabytes):
            size = write_shard(source, args.corpora, megabytes)
            turns = [(run(*script), run(*command, *limits)) for _ in range(args.rounds)]
            peer, own = map(min, zip(*turns, strict=True))
            kept, expected = (set(map(hash, read_lines(path))) for path in (ours, theirs))
            if len(kept ^ expected) > TOLERANCE * len(expected):
                raise SystemExit(f"the two sides differ in {len(kept ^ expected):,} pages")
            for name, lines, times in ("fastText script", expected, peer), ("fastlm", kept, own):
                seconds, cpu_seconds, peak = times
                cells = [f"{size:,.0f}", name, f"{len(lines):,}", f"{seconds:.2f}"]
                speed = f"{size / seconds:.1f}", f"{peer[0] / seconds:.1f}x"
                yield [*cells, f"{cpu_seconds:.2f}", *speed, f"{peak:.0f}"]

    with redirect_stdout(sys.stderr):
        harness.print_machine()
    header = ["MB", "Side", "Pages kept", "Seconds", "CPU seconds", "MB/s", "Speed", "Peak MB"]
    with tempfile.TemporaryDirectory() as scratch:
        harness.print_table(header, rows(Path(scratch)))


if __name__ == "__main__":
    main()
