"""fastlm embed."""

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import click
import numpy as np

import fastlm
from fastlm._base.arrays import Float32s
from fastlm._base.progress import progress_bar
from fastlm._base.threads import count_threads, map_in_threads
from fastlm._base.warning import warn
from fastlm.cli import corpora, options
from fastlm.cli.classifier_files import is_classifier
from fastlm.cli.options import Arguments, Option, argument, command
from fastlm.cli.output import report_written
from fastlm.cli.records.batch import Batch
from fastlm.cli.records.text_file import open_texts
from fastlm.cli.vector_files import read_vectors
from fastlm.formats import text_vectors
from fastlm.io.container import container_kind, is_container
from fastlm.io.files import STDIN, STDOUT_NAMES, is_stream, write_bytes
from fastlm.io.output_formats import JSON_LINES, NUMPY, PARQUET, choose_format
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.fields import as_string, read_document
from fastlm.text.sources.listing import list_all_files
from fastlm.vectors.sentences import WEIGHTINGS

Embed = Callable[[list[Any]], Any]

_WRITERS = {
    JSON_LINES: text_vectors.write_json_lines,
    NUMPY: text_vectors.write_npy,
    PARQUET: text_vectors.write_parquet,
}
_TRANSFORMING_KINDS = ("encoder", "semantic_index", "doc2vec", "lsa", "lda")
_WORD_KINDS = (None, "vectors", "word2vec", "fasttext", "glove")  # None is another tool's file
_BATCH_FLOATS = 1 << 19
_BATCH_FILES = 16


@command(
    argument("path", "MODEL"),
    argument("files", "[TEXT]..."),
    options.output_option(
        "Write the vectors to this .npy, .parquet or .jsonl file, or with - to standard output.",
        default="-",
    ),
    Option(
        "--weighting",
        "Average word vectors plainly (mean), or weighted by idf.",
        WEIGHTINGS,
        "mean",
    ),
    corpora.WHOLE_FILES,
    corpora.WORKERS,
    options.PROGRESS,
    Option("--json", "With -o, print a summary as JSON.", bool),
    reading=[corpora.FIELD, options.ENCODING],
)
def embed(args: Arguments) -> None:
    """Write a vector for each line or record of files or of standard input, in order.

    MODEL is an encoder, a semantic index, Doc2Vec, LSA, LDA, a classifier, or word vectors.

    \b
    fastlm embed encoder.fastlm texts.txt -o vectors.npy
    fastlm embed vectors.txt reviews.csv --field review --weighting idf -o reviews.parquet
    """
    output_format = choose_format(args.output, *_WRITERS)
    if output_format is NUMPY and is_stream(args.output):
        raise click.UsageError("A .npy file starts with its size, so it cannot go to a pipe")
    if args.whole_files:
        options.refuse(args.reading.keys() & {"field"}, "--whole-files takes all of each file")
    files = list_all_files(args.files or [STDIN])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no word is known")  # one warning counts all batches
        embedder = _Embedder(_read_model(args.path, args.weighting), output_format is JSON_LINES)
        with (
            write_bytes(args.output) as stream,
            closing(embedder.batches(files, args)) as batches,
        ):
            _WRITERS[output_format](stream, batches, embedder.size)
    texts = embedder.texts
    if zeros := embedder.zeros:
        warn(f"no word is known in {zeros:,} of {texts:,} texts, whose vectors are zeros")
    if args.output not in STDOUT_NAMES:
        what = f"{texts:,} texts x {embedder.size}"
        report_written(args, what, texts=texts, vector_size=embedder.size)


def _read_model(path: str, weighting: str | None) -> Embed:
    """Return the function from texts to their vectors. It keeps to the thread that calls it."""
    kind = container_kind(path)
    has_labels = is_classifier(path)
    if kind in _WORD_KINDS and not has_labels:
        return partial(read_vectors(path, {}).sentence_vectors, weighting=weighting or "mean")
    if kind not in _TRANSFORMING_KINDS and not has_labels:
        raise fastlm.InputError(
            f"the model comes first, and the {kind} in {path} gives no dense vectors of texts: "
            "see 'fastlm train encoder'"
        )
    if weighting is not None:
        options.refuse(["weighting"], "it is for word vectors")
    if kind == "semantic_index":
        return fastlm.load(path, mmap=True).encoder.set_params(workers=1).transform
    model = fastlm.load(path).set_params(workers=1)
    return model.text_vectors if has_labels else model.transform


class _Texts(NamedTuple):
    texts: list[Any]
    records: list[dict[str, Any]] | None = None


class _Result(NamedTuple):
    data: bytes
    texts: int
    zeros: int  # of those, with no known word


class _Embedder:
    """Turns batches of texts into the bytes of their vectors, and counts them."""

    def __init__(self, embed: Embed, as_json: bool) -> None:
        self._embed = embed
        self._as_json = as_json
        self.size = embed([""]).shape[1]
        self.texts = self.zeros = 0

    def batches(self, files: list[str], args: Arguments) -> Generator[bytes, None, None]:
        with progress_bar("embedding", total=None, unit="texts", show=args.progress) as bar:
            for data, texts, zeros in self._results(files, args):
                self.texts += texts
                self.zeros += zeros
                bar.update(texts)
                yield data

    def _results(self, files: list[str], args: Arguments) -> Iterator[_Result]:
        threads = count_threads(-1 if args.workers is None else args.workers)
        max_texts = max(1, _BATCH_FLOATS // self.size)
        if args.whole_files:
            batches = _whole_files(files, args.encoding or "utf-8")
            yield from map_in_threads(self._encode, batches, threads)
            return
        for file in files:
            if is_container(file):
                yield from map_in_threads(self._encode, _saved_texts(file, max_texts), threads)
                continue
            with open_texts(file, **args.reading) as texts:
                yield from texts.map(self._encode, max_texts, threads)

    def _encode(self, batch: Batch | _Texts) -> _Result:
        if not batch.texts:
            return _Result(b"", 0, 0)
        vectors: Float32s = np.ascontiguousarray(self._embed(batch.texts), np.float32)
        as_json = self._as_json
        data = text_vectors.json_lines(vectors, batch.records) if as_json else vectors.tobytes()
        return _Result(data, len(vectors), int(np.count_nonzero(~vectors.any(axis=1))))


def _whole_files(files: list[str], encoding: str) -> Iterator[_Texts]:
    for start in range(0, len(files), _BATCH_FILES):
        names = files[start : start + _BATCH_FILES]
        texts = [read_document(name, encoding) for name in names]
        yield _Texts(texts, [{"file": name} for name in names])


def _saved_texts(path: str, max_texts: int) -> Iterator[_Texts]:
    """Text that was only split at white space is joined again, for the model's tokeniser."""
    corpus = Corpus.load(path)
    texts: Iterator[Any] = map(as_string, corpus) if corpus._is_provisional else iter(corpus)
    while batch := list(islice(texts, max_texts)):
        yield _Texts(batch)
