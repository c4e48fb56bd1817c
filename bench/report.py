"""Runs the commands of docs/benchmarks.md, and redoes its tables, its chart and the README's table.

    python bench/report.py --data DATA --peers PEERS [--only word2vec glove]

The commands run in a scratch folder, where the texts of DATA are unpacked. A table is replaced as
soon as its command ends, and a command that fails leaves its table as it was.
"""

import argparse
import lzma
import os
import re
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import chart
import harness
import page

BENCH = Path(__file__).resolve().parent
# The README's rows: a title, the section and mode of the table, and the peer's name there.
HEADLINES = [
    ("Word2Vec, skip-gram", "Word2Vec", "skipgram", "gensim"),
    ("Word2Vec, CBOW", "Word2Vec", "cbow", "gensim"),
    ("GloVe", "GloVe", None, "Stanford"),
    ("Skip-gram with subwords", "Subwords", "skipgram", "fastText"),
]


def prepare(folder: Path, options: argparse.Namespace, commands: list[str]) -> None:
    """Give the folder the files that the commands name."""
    for name, target in (("bench", BENCH), ("data", options.data), ("peers", options.peers)):
        if target:
            (folder / name).symlink_to(target.resolve())
    for path in options.data.glob("*/*.txt.xz"):
        (folder / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    lines = (folder / "wiki-en.txt").read_bytes().splitlines(keepends=True)
    (folder / "quarter.txt").write_bytes(b"".join(lines[: len(lines) // 4]))
    if any("vectors.bin" in command for command in commands):
        from fastlm import Word2Vec

        vectors = Word2Vec.classic(architecture="skipgram").fit(folder / "wiki-en.txt").vectors
        vectors.save_word2vec(folder / "vectors.bin", binary=True)


def run(command: str, folder: Path) -> str | None:
    """Return what a command prints, or None if it fails."""
    print("$", command, flush=True)
    environment = {name: value for name, value in os.environ.items() if name not in harness.UNSET}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        command, shell=True, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    )
    print(result.stdout, flush=True)
    return None if result.returncode else result.stdout


def headline_table(text: str) -> str:
    """Return the README's table, from the text of the page."""
    lines = [
        "| Model | Peer | Seconds: peer, fastlm | Times as fast | Analogies, %: peer, fastlm |",
        "|---|---|---|---|---|",
    ]
    for title, heading, mode, peer in HEADLINES:
        rows = {
            row["Side"]: row for row in page.rows_under(text, heading) if row.get("Mode") == mode
        }
        sides = rows[peer], rows["fastlm"]
        seconds = ", ".join(side["Whole job, s"] for side in sides)
        analogies = ", ".join(side["Analogy, rho"].partition(",")[0] for side in sides)
        lines.append(f"| {title} | {peer} | {seconds} | **{sides[1]['Speed']}** | {analogies} |")
    return "\n".join(lines) + "\n"


def with_machine(text: str) -> str:
    sentence = f"Measured on {harness.machine()}, in {date.today():%B %Y}."
    return re.sub("^Measured on .*", sentence, text, flags=re.MULTILINE)


def redo_summaries(checkout: Path) -> None:
    text = (checkout / "docs/benchmarks.md").read_text("utf-8")
    chart.draw(text, checkout / "docs/speed.svg")
    readme = (checkout / "README.md").read_text("utf-8")
    before, heading, after = readme.partition("## Speed\n")
    after = re.sub(page.TABLE, headline_table(text), after, count=1, flags=re.MULTILINE)
    (checkout / "README.md").write_text(with_machine(before + heading + after), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of texts and sets")
    parser.add_argument("--peers", type=Path, help="the folder of the peers that pip lacks")
    parser.add_argument(
        "--only", nargs="*", default=[""], help="commands that contain one of these"
    )
    parser.add_argument(
        "--checkout", type=Path, default=BENCH.parent, help="whose pages to rewrite"
    )
    options = parser.parse_args()
    path = options.checkout / "docs/benchmarks.md"
    commands = page.commands(path.read_text("utf-8"))
    commands = [command for command in commands if any(part in command for part in options.only)]
    failed = []
    with tempfile.TemporaryDirectory() as name:
        prepare(Path(name), options, commands)
        for command in commands:
            if output := run(command, Path(name)):
                text = page.with_output(path.read_text("utf-8"), command, output)
                path.write_text(with_machine(text), "utf-8")
            else:
                failed.append(command)
    redo_summaries(options.checkout)
    if failed:
        sys.exit("These commands failed:\n" + "\n".join(failed))


if __name__ == "__main__":
    main()
