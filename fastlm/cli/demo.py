"""fastlm demo."""

import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import click

import fastlm
from fastlm.cli import outputs, results
from fastlm.cli.printing import print_table

_PROSE = re.compile(r'"""(.*?)"""|((?:^[ \t]*#[^\n]*\n)+)', re.DOTALL | re.MULTILINE)
_SKIPPED = {"site-packages", "dist-packages", "test", "tests", "encodings"}
_SHOWN = ("file", "error", "string", "thread", "socket", "integer", "directory", "two")


def _standard_library_prose() -> Iterator[str]:
    """Yield the paragraphs of the docstrings and comments that every Python carries."""
    root = Path(sysconfig.get_path("stdlib"))
    for entry in sorted(set(root.iterdir()) - {root / name for name in _SKIPPED}):
        for path in sorted(entry.rglob("*.py")) if entry.is_dir() else [entry]:
            if path.suffix == ".py":
                for docstring, comment in _PROSE.findall(path.read_text("utf-8", "replace")):
                    yield from (docstring or comment).split("\n\n")


@click.command()
@click.option("-o", "--output", metavar="FILE", default="demo-vectors.txt", show_default=True)
def demo(output: str) -> None:
    """Train on the English in Python's own docstrings, with nothing to download.

    \b
    fastlm demo
    """
    from fastlm._base.threads import usable_cores
    from fastlm._native.isa import chosen_isa

    outputs.check_outputs([output], [])
    results.check_vector_output(output, {"binary": False})
    corpus = fastlm.Corpus(_standard_library_prose(), tokenizer="words")
    click.echo(f"Read {corpus.token_count:,} tokens of the standard library's docs and comments.")
    model = fastlm.Word2Vec(epochs=30, min_count=10).fit(corpus)
    tokens = sum(epoch.tokens for epoch in model.history)
    seconds = sum(epoch.seconds for epoch in model.history)
    click.echo(
        f"Trained skip-gram for {model.epochs} epochs in {seconds:.1f} s: "
        f"{tokens / seconds / 1e6:.1f}M tokens/s on {usable_cores()} threads with {chosen_isa()}.\n"
    )
    vectors = model.vectors
    words = [word for word in _SHOWN if word in vectors]
    neighbours = vectors.most_similar_batch(words, topn=6, restrict_vocab=1500)
    nearest = [", ".join(word for word, _ in near) for near in neighbours]
    print_table(zip(words, nearest, strict=True), ["word", "nearest"])
    outputs.write_vectors(vectors, output)
    click.echo(f"\nWrote {len(vectors):,} vectors. Try: fastlm similar {output} list")


COMMANDS = [demo]
