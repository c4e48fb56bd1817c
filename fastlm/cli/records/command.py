"""The options that `predict` and `perplexity --each` share, and how such a command runs."""

import atexit
import gc
import os
from collections.abc import Callable
from contextlib import closing

import click

import fastlm
from fastlm._base.errors import SettingError
from fastlm._base.threads import count_threads
from fastlm.cli import corpora, options
from fastlm.cli.options import Arguments, Option
from fastlm.cli.records.filtering import Filter, Scorer, write_output
from fastlm.cli.saving import check_outputs
from fastlm.io.decoding import check_encoding
from fastlm.io.files import STDIN, is_stream, local_name
from fastlm.io.output_formats import OutputFormat, choose_format
from fastlm.text.sources.fields import check_field
from fastlm.text.sources.listing import list_files

FIELD = Option(
    "--field --text-field NAME",
    "The column or key with the text: a heading, a number from 1, a nested key such as page.text, "
    "or several, as in 2,3.",
    str,
    "text",
)
OPTIONS = [
    Option(
        "-o --output PATH",
        "Write to this file. Given a folder, write one output file for each input file.",
        str,
        "standard output",
    ),
    Option("--key NAME", "Add the result to each record, in a field of this name."),
    Option(
        "--errors",
        "Replace invalid bytes, or stop at them (strict).",
        ("strict", "replace"),
        "replace",
    ),
    Option("--skip-bad-lines", "Skip malformed lines, and report how many.", bool),
    Option("--overwrite", "Also redo the shards whose output is already in the folder.", bool),
    options.PROGRESS,
]

_FOLDER = OutputFormat("a folder's", ("/",), is_compressible=False)


def filter_files(args: Arguments, read_model: Callable[[], Scorer]) -> None:
    """Run a command with these options. What can be refused is, before the model is read."""
    atexit.register(gc.freeze)  # Python's last collections take as long as megabytes of text
    args.files = args.files or (STDIN,)
    args.output = args.output or "-"
    reading = {
        "field": args.field,
        "encoding": args.encoding or "utf-8",
        "errors": args.errors or "replace",
        "skip_bad_lines": bool(args.skip_bad_lines),
    }
    check_encoding(reading["encoding"])
    check_field(args.field)
    if args.key == "":
        raise click.UsageError("--key needs a name")
    workers = -1 if args.workers is None else args.workers
    threads = count_threads(workers)
    scheduler = getattr(args, "scheduler", None)

    def make_filter() -> Filter:
        return Filter(read_model(), reading, args.output, bool(args.json), args.key)

    if _names_folder(args.output, args.files):
        if scheduler or any(map(is_stream, args.files)):
            raise click.UsageError("A pipe or a cluster has one output: name a file with --output")
        from fastlm.cli.records import shards  # slow to import

        shards.filter_shards(shards.list_shards(args), make_filter(), args, threads)
        return
    check_outputs([args.output], [args.path, *args.files])
    if scheduler:
        map_files = fastlm.distributed.prediction.map_files
        source = corpora.as_source(args.files)
        results = map_files(Filter.all_batches, make_filter(), source, scheduler, workers)
        batches = (batch for result in results for batch in result)
    else:
        files = [file for name in args.files for file in list_files(name)]
        file_filter = make_filter()
        batches = (batch for file in files for batch in file_filter.batches(file, threads))
    with closing(batches):
        write_output(args.output, batches)


def _names_folder(output: str, inputs: tuple[str, ...]) -> bool:
    """A new name is that of a folder if an input is one, unless its suffix stands for a format."""
    path = local_name(output)
    if os.path.isdir(path) or path.endswith(("/", os.sep)):
        return True
    if os.path.exists(path) or is_stream(path):
        return False
    try:
        choose_format(path, _FOLDER)
    except SettingError:
        return False
    return any(os.path.isdir(local_name(name)) for name in inputs)
