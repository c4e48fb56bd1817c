"""fastlm predict."""

from collections.abc import Iterator
from contextlib import closing

import click

import fastlm
from fastlm._base.threads import count_threads
from fastlm.cli import corpora, options
from fastlm.cli.classifier_files import RANKING, read_classifier
from fastlm.cli.line_batches import Batch, TextFile
from fastlm.cli.options import Arguments, Option, argument, command
from fastlm.cli.pipes import open_if_pipe
from fastlm.cli.prediction_format import Formatter
from fastlm.io.files import STDIN, format_suffix, is_stream, write_bytes
from fastlm.io.output_formats import JSON_LINES, TEXT, OutputFormat, choose_format
from fastlm.models.classifier.model import Classifier
from fastlm.text.sources.reader import list_files

_BATCH_PREDICTIONS = 1 << 16
_FIELD_HELP = "The column or key with the text: a heading, a number from 1, or several, as in 2,3."


@command(
    argument("path", "MODEL"),
    argument("files", "[TEXT]..."),
    options.output_option("Write the results to this file; - is standard output.", default="-"),
    Option("--probabilities", "Print each label's probability after it.", bool),
    Option("--keep LABEL", "Print only the lines with this label. May be repeated.", multiple=True),
    Option("--json", "Print JSON lines, which include any input record.", bool),
    corpora.WORKERS,
    options.SCHEDULER,
    ranking=RANKING,
    reading=[
        Option("--field --text-field NAME", _FIELD_HELP, str, "text"),
        options.ENCODING,
        Option("--errors", "What to do with invalid bytes.", ("strict", "replace"), TextFile),
    ],
)
def predict(args: Arguments) -> None:
    """Label each line of files or of standard input, in order.

    \b
    fastlm predict model.fastlm texts.txt --top 3 --probabilities
    fastlm predict lid.176.ftz pages.jsonl.gz --keep de --threshold 0.8 -o german.jsonl.gz
    """
    if args.keep and args.probabilities and not args.json:
        raise click.UsageError("--keep prints the lines as they are: for probabilities, add --json")
    if args.json or not args.keep:
        formats = [JSON_LINES] if args.json else [TEXT, JSON_LINES]
        args.json = choose_format(args.output, *formats) is JSON_LINES
    names = args.files or (STDIN,)
    files = [] if args.scheduler else [file for name in names for file in list_files(name)]
    workers = -1 if args.workers is None else args.workers
    threads = count_threads(workers)
    # The pickle of a mapped model only names the file, which a cluster's workers may not have.
    model = read_classifier(args.path, mmap=not args.scheduler).set_params(workers=1)
    labeller = _Labeller(model, args)
    if args.scheduler:
        map_files = fastlm.distributed.prediction.map_files
        source = corpora.as_source(names)
        results = map_files(_Labeller.label_whole, labeller, source, args.scheduler, workers)
    else:
        results = (result for file in files for result in labeller.label(file, threads))
    is_awaited = is_stream(args.output)
    with write_bytes(args.output) as stream, closing(results):
        for result in results:
            stream.write(result)
            if is_awaited:
                stream.flush()


class _Labeller:
    """All that it takes to label a file. A cluster's workers get a copy."""

    def __init__(self, model: Classifier, args: Arguments) -> None:
        self._model = model
        self._args = args
        self._format = Formatter(model.classes_.tolist(), args.keep, args.probabilities, args.json)
        # This also refuses a bad option before any input is read.
        labels_per_text = model.rank([""], **args.ranking)[0].shape[1]
        self._batch_lines = max(1, _BATCH_PREDICTIONS // labels_per_text)

    def label(self, path: str, threads: int) -> Iterator[bytes]:
        with open_if_pipe(path) as pipe:
            file = TextFile(path, pipe=pipe, **self._args.reading)
            self._check_output(file)
            yield from file.map(self._label_batch, self._batch_lines, threads)

    def _check_output(self, file: TextFile) -> None:
        path = file.path
        if self._args.keep and file.is_table:
            raise click.UsageError(f"--keep copies lines, and {path} is a table: give JSON lines")
        if self._args.keep and not self._args.json:
            same = OutputFormat("the input's", (format_suffix(path) or ".txt",))
            choose_format(self._args.output, JSON_LINES if file.is_json else TEXT, same)

    def label_whole(self, path: str, threads: int) -> bytes:
        return b"".join(self.label(path, threads))

    def _label_batch(self, batch: Batch) -> bytes:
        return self._format(batch, *self._model.rank(batch.texts, **self._args.ranking)).encode()
