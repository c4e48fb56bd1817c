"""fastlm demo."""

import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import click

from fastlm._base.threads import usable_cores
from fastlm._native.isa import chosen_isa
from fastlm.cli.options import Arguments, command, output_option
from fastlm.cli.output import print_table
from fastlm.cli.vector_files import check_suffix, write_vectors
from fastlm.models.word2vec.model import Word2Vec
from fastlm.text.corpora.corpus import Corpus

_PROSE = re.compile(r'"""(.*?)"""|((?:^[ \t]*#[^\n]*\n)+)', re.DOTALL | re.MULTILINE)
_SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "encodings"}
_QUERIES = ("file", "error", "string", "thread", "socket", "integer", "directory", "two")
_EPOCHS = 30
_MIN_COUNT = 10
_NEIGHBOURS = 6
_CANDIDATES = 1500  # rarer words have poor vectors in so small a corpus


def _standard_library_prose() -> Iterator[str]:
    """Yield the paragraphs of the docstrings and comments that every Python carries."""
    root = Path(sysconfig.get_path("stdlib"))
    for entry in sorted(set(root.iterdir()) - {root / name for name in _SKIPPED_FOLDERS}):
        for path in sorted(entry.rglob("*.py")) if entry.is_dir() else [entry]:
            if path.suffix == ".py":
                for docstring, comment in _PROSE.findall(path.read_text("utf-8", "replace")):
                    yield from (docstring or comment).split("\n\n")


@command(output_option("Write the vectors to this file.", default="demo-vectors.txt"))
def demo(args: Arguments) -> None:
    """Train word vectors on the English in Python's own docstrings, with nothing to download.

    \b
    fastlm demo
    """
    check_suffix(args.output, {})
    corpus = Corpus(_standard_library_prose(), tokenizer="words")
    click.echo(f"Read {corpus.token_count:,} tokens of the standard library's docs and comments.")
    model = Word2Vec(epochs=_EPOCHS, min_count=_MIN_COUNT).fit(corpus)
    tokens = sum(epoch.tokens for epoch in model.history)
    seconds = sum(epoch.seconds for epoch in model.history)
    click.echo(
        f"Trained skip-gram for {model.epochs} epochs in {seconds:.1f} s: "
        f"{tokens / seconds / 1e6:.1f}M tokens/s on {usable_cores()} threads with {chosen_isa()}.\n"
    )
    vectors = model.vectors
    words = [word for word in _QUERIES if word in vectors]
    neighbours = vectors.most_similar_batch(words, topn=_NEIGHBOURS, restrict_vocab=_CANDIDATES)
    nearest = [", ".join(word for word, _ in hits) for hits in neighbours]
    print_table(zip(words, nearest, strict=True), ["word", "nearest"])
    write_vectors(vectors, args.output, {})
    click.echo(f"\nWrote {len(vectors):,} vectors. Try: fastlm similar {args.output} list")
