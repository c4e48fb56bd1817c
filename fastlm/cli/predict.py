"""fastlm predict."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, outputs
from fastlm.cli.options import Options, choice, take

_BATCH_PREDICTIONS = 1 << 16


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("files", metavar="[TEXT]...", nargs=-1)
@options.ranking
@click.option("--probabilities", is_flag=True, help="Print each label's after it.")
@click.option(
    "--keep",
    metavar="LABEL",
    multiple=True,
    help="Print just the lines that get this label, as they are. May be repeated.",
)
@click.option(
    "--field",
    "--text-field",
    metavar="NAME",
    help="The key of JSON lines, or the column of a table.  [default: text]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines, with any input record.")
@click.option("-o", "--output", metavar="FILE", default="-", help="[default: standard output]")
@options.encoding
@click.option("--errors", type=choice("strict", "replace"), help="replace: read any bytes.")
@options.workers
@click.option("--scheduler", metavar="ADDRESS", help="Label the files on this Dask cluster.")
def predict(
    model_file: str,
    files: tuple[str, ...],
    keep: tuple[str, ...],
    probabilities: bool,
    as_json: bool,
    output: str,
    **rest: Any,
) -> None:
    """Label each line of files or of standard input, in order.

    \b
    fastlm predict model.fastlm texts.txt --top 3 --probabilities
    fastlm predict lid.176.ftz pages.jsonl.gz --keep de --threshold 0.8 -o german.jsonl.gz
    """
    from fastlm._base.threads import count_threads
    from fastlm.cli.predictions import Formatter
    from fastlm.io.files import write_bytes

    if keep and probabilities and not as_json:
        raise click.UsageError("--keep prints the lines as they are: for probabilities, add --json")
    files, scheduler = files or ("-",), rest["scheduler"]
    reading = {"field": rest["field"], **take(rest, "encoding", "errors")}
    inputs = [] if scheduler else [_input(file, reading, bool(keep)) for file in _list(files)]
    outputs.check_outputs([output], [model_file, *files])
    threads = count_threads(workers := -1 if rest["workers"] is None else rest["workers"])
    model = opening.read_classifier(model_file).set_params(workers=1)
    classes, ranking = model.classes_.tolist(), take(rest, "topn", "threshold")
    formatter = Formatter(classes, keep, probabilities, as_json)
    width = model.rank([""], **ranking)[0].shape[1]  # a bad option is refused before any input
    labeller = _Labeller(model, formatter, ranking, max(1, _BATCH_PREDICTIONS // width))

    if scheduler:
        from fastlm.distributed.prediction import map_files

        work = partial(_label_whole, reading=reading, keeps=bool(keep))
        results: Any = map_files(work, labeller, opening.as_source(files), scheduler, workers)
    else:
        results = (result for one in inputs for result in labeller.label(one, threads))
    with write_bytes(output) as file, closing(results):
        for result in results:
            file.write(result)
            if output == "-":
                file.flush()


@dataclass(frozen=True)
class _Labeller:
    model: Any
    formatter: Any
    ranking: Options
    batch_lines: int

    def label(self, source: Any, threads: int) -> Iterator[bytes]:
        return source.map(self._label_batch, self.batch_lines, threads)

    def _label_batch(self, batch: Any) -> bytes:
        ranked = self.model.rank(batch.texts[:-1].split("\n"), **self.ranking)
        return self.formatter(batch, *ranked).encode()


def _label_whole(
    labeller: _Labeller, file: str, threads: int, reading: Options, keeps: bool
) -> bytes:
    return b"".join(labeller.label(_input(file, reading, keeps), threads))


def _input(file: str, reading: Options, keeps: bool) -> Any:
    from fastlm.cli.batches import Input

    source = Input(file, **reading)
    if keeps and source.is_table:
        raise click.UsageError(f"--keep copies lines, and {file} is a table: give JSON lines")
    return source


def _list(names: tuple[str, ...]) -> list[str]:
    from fastlm.text.sources.reader import list_files

    try:
        return [file for name in names for file in list_files(name)]
    except FileNotFoundError as error:
        if " " not in error.filename or os.sep in error.filename:
            raise
        raise fastlm.InputError(
            f"no file is called {error.filename[:60]!r}: pipe a text in, as with echo"
        ) from error


COMMANDS = [predict]
