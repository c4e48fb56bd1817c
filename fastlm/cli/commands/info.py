"""fastlm info."""

import os
import platform
import textwrap
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import click

import fastlm
from fastlm._base.escaping import printable
from fastlm._base.threads import usable_cores
from fastlm._native.isa import available_isas, chosen_isa
from fastlm.cli.options import JSON, Arguments, Option, Values, argument, command
from fastlm.cli.output import print_result, print_table
from fastlm.io.container import Contents, is_container, open_container
from fastlm.io.files import is_compressed, local_name, open_bytes

_MAX_LISTED = 10
_VALUE_WIDTH = 62  # with the names, that fills 80 columns


@command(
    argument("path", "[FILE]"),
    Option("--benchmark", "Time Word2Vec on 1, 2, 4 and up to all cores.", bool),
    JSON,
    decoding=[Option("--encoding", "The encoding of word vectors in text.", str, "utf-8")],
)
def info(args: Arguments) -> None:
    """Describe a file or, without one, the version, instruction set and threads that fastlm uses.

    FILE is one that fastlm saved, a fastText model, or word2vec or GloVe vectors.

    \b
    fastlm info model.fastlm
    fastlm info
    FASTLM_ISA=avx2 fastlm info --benchmark
    """
    if args.path is not None and args.benchmark:
        raise click.UsageError("--benchmark times this machine: give no FILE with it")
    facts = _describe_machine() if args.path is None else _describe_file(args.path, args.decoding)
    speeds = _measure_speeds() if args.benchmark else {}
    print_result(args.json, facts | ({"tokens_a_second": speeds} if speeds else {}), _rows(facts))
    if speeds and not args.json:
        click.echo("\nMillions of tokens a second, and the speed-up over one thread:")
        rows = (
            [threads, *(f"{s / 1e6:.1f} ({s / speeds[1][mode]:.1f}x)" for mode, s in modes.items())]
            for threads, modes in speeds.items()
        )
        print_table(rows, ["threads", *(mode.replace("_", " ") for mode in speeds[1])])


def _describe_machine() -> Values:
    return {
        "version": fastlm.__version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "isa": chosen_isa(),
        "available_isas": list(available_isas()),
        "threads": usable_cores(),
    }


def _measure_speeds() -> dict[int, dict[str, float]]:
    from fastlm.models.word2vec import benchmark

    corpus = benchmark.synthetic_corpus()
    counts = benchmark.thread_counts(usable_cores())
    return {threads: benchmark.measure(corpus, threads) for threads in counts}


def _describe_file(path: str, decoding: Values) -> Values:
    """Describe a file from its header or its first block, so that its size does not matter."""
    from fastlm.formats import fasttext, word2vec  # slow to import, and only for a FILE

    reading = word2vec.ReadOptions(errors="replace", **decoding)
    size = {"bytes": os.path.getsize(local_name(path))} if os.path.isfile(local_name(path)) else {}
    if is_container(path):
        with open_container(path, mapped=True, verify=False) as contents:
            return {"kind": contents.kind, "format": "fastlm", **size, **_describe_saved(contents)}
    with open_bytes(path) as file:
        if fasttext.starts_as_fasttext(file.peek()):
            header, words, labels, tokens = fasttext.read_start(file.peek(), file.name)
            kind = "classifier" if header.model == "supervised" else "fasttext"
            facts: Values = {"kind": kind, "format": "fastText", "vector_size": header.vector_size}
            facts.update(words=words, labels=labels, tokens=tokens)
            if size and not is_compressed(path):  # otherwise all of the file would be read
                inputs = fasttext.read_fasttext(file, path).inputs
                facts["quantised"] = isinstance(inputs, fasttext.QuantisedMatrix)
            return {**facts, "settings": header._asdict(), **size}
        try:
            layout, rows = word2vec.open_rows(file, reading)
            with closing(rows):
                next(rows, None)  # which fails unless the file starts with vectors
        except fastlm.InputError:
            return {"kind": "unknown", "format": "not fastlm's, fastText's or word2vec's", **size}
    facts = {"kind": "vectors", "format": "GloVe text"}
    if layout.word_count is not None:
        facts["format"] = "word2vec binary" if layout.binary else "word2vec text"
        facts["words"] = layout.word_count
    return {**facts, "vector_size": layout.vector_size, **size}


def _describe_saved(contents: Contents) -> Values:
    """Go by the names that kinds share, so that a new kind is described too."""
    details = dict(contents.facts)
    shapes = {name: list(array.shape) for name, array in sorted(contents.arrays.items())}
    settings = details.pop("settings", {}) | details.pop("worked_out", {})
    facts: Values = {}
    matrix = shapes.get("vectors") or details.get("vectors_parts", {}).get("shape")
    if "word_count" in details:
        facts["words"] = details.pop("word_count")
    elif words := shapes.get("word_counts") or matrix:
        facts["words"] = words[0]
    if vector_size := matrix[1] if matrix else settings.get("vector_size"):
        facts["vector_size"] = vector_size
    if "ids" in shapes and "offsets" in shapes:
        facts.update(lines=shapes["offsets"][0] - 1, tokens=shapes["ids"][0])
    if "labels" in details:
        facts["labels"] = len(details.pop("labels"))
    facts |= {name: details.pop(name) for name in ("documents", "tokenizer") if name in details}
    history = details.pop("history", None)
    first_epoch = details.pop("run", {}).get("first_epoch", 0)
    if history and settings.get("epochs"):
        left = max(0, first_epoch + settings["epochs"] - len(history))
        facts.update(epochs_done=len(history), epochs_left=left, loss=history[-1]["loss"])
    parts = {"settings": _abridge(settings), "details": _abridge(details), "arrays": shapes}
    return facts | {name: part for name, part in parts.items() if part}


def _abridge(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _abridge(inner) for name, inner in value.items()}
    is_long = isinstance(value, list) and len(value) > _MAX_LISTED
    return f"{len(value):,} items" if is_long else value


def _rows(facts: Values) -> Iterator[tuple[str, str]]:
    """Yield a row for each fact, and more where its value is long."""
    wrapper = textwrap.TextWrapper(_VALUE_WIDTH, break_long_words=False, break_on_hyphens=False)
    for name, value in facts.items():
        for number, line in enumerate(wrapper.wrap(printable(_format(value)))):
            yield "" if number else name.replace("_", " "), line


def _format(value: Any, prefix: str = "") -> str:
    if isinstance(value, dict):  # as in tokenizer.name=words, with no space at which to wrap
        return " ".join(
            _format(v, f"{k}.") if isinstance(v, dict) else f"{prefix}{k}={v}".replace(", ", ",")
            for k, v in value.items()
        )
    if isinstance(value, list):
        return ", ".join(map(_format, value))
    return format(value, {int: ",", float: ".6g"}.get(type(value), ""))
