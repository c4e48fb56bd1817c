"""gensim's readers of files with a sentence on each line, and the way from any to a corpus."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from fastlm._base.checks import check_int
from fastlm.compat.gensim.errors import SourceError
from fastlm.io.decoding import read_lines, read_open_lines, read_text
from fastlm.io.files import PathLike
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.sources.reader import list_files


class LineSentence:
    """The token lists of the first `limit` lines of a path or an open file.

    A line is cut into several sentences only if `max_sentence_length` is given.
    """

    def __init__(
        self,
        source: PathLike | IO[Any],
        max_sentence_length: int | None = None,
        limit: int | None = None,
    ) -> None:
        if max_sentence_length is not None:
            check_int("max_sentence_length", max_sentence_length, 1)
        if limit is not None:
            check_int("limit", limit, 0)
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit

    def __iter__(self) -> Iterator[list[str]]:
        for line in islice(self._lines(), self.limit):
            tokens = line.split()
            step = self.max_sentence_length or len(tokens) or 1
            yield from (tokens[start : start + step] for start in range(0, len(tokens), step))

    def _lines(self) -> Iterator[str]:
        """Yield every line, the empty ones too."""
        if isinstance(self.source, str | os.PathLike):
            return read_lines(self.source)
        self.source.seek(0)
        return read_open_lines(self.source)

    def _fastest_source(self) -> Any:
        """A whole file is tokenised natively."""
        is_whole = self.limit is None and self.max_sentence_length is None
        return self.source if is_whole and isinstance(self.source, str | os.PathLike) else self


class PathLineSentences:
    """The same for each file of a folder, in the order of their names, or for one file."""

    def __init__(
        self, source: PathLike, max_sentence_length: int | None = None, limit: int | None = None
    ) -> None:
        if not os.path.exists(source):
            raise SourceError(f"{os.fspath(source)} is neither a file nor a folder")
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit
        self.input_files = list_files(source)

    def __iter__(self) -> Iterator[list[str]]:
        for path in self.input_files:
            yield from LineSentence(path, self.max_sentence_length, self.limit)

    def _fastest_source(self) -> Any:
        is_whole = self.limit is None and self.max_sentence_length is None
        return list(map(Path, self.input_files)) if is_whole else self


class Text8Corpus:
    """All tokens of a file, whatever its lines, in sentences of `max_sentence_length`."""

    def __init__(self, fname: PathLike, max_sentence_length: int = 10_000) -> None:
        check_int("max_sentence_length", max_sentence_length, 1)
        self.fname, self.max_sentence_length = fname, max_sentence_length

    def __iter__(self) -> Iterator[list[str]]:
        tokens = chain.from_iterable(self._blocks())
        return iter(lambda: list(islice(tokens, self.max_sentence_length)), [])

    def _blocks(self) -> Iterator[list[str]]:
        rest = ""
        for text in chain(read_text(self.fname), " "):
            tokens = (rest + text).split()
            rest = "" if text[-1].isspace() else tokens.pop()
            yield tokens

    def _fastest_source(self) -> Corpus:
        corpus = Corpus(self.fname)
        ids, _, types = corpus._encoded
        starts = np.arange(0, len(ids), self.max_sentence_length, dtype=np.int64)
        return Corpus._of_encoded(
            Encoded(ids, np.append(starts, len(ids)), types), corpus.tokenizer
        )


def read_corpus(sentences: Any, corpus_file: Any, tokenizer: Any, workers: int) -> Corpus:
    if (sentences is None) == (corpus_file is None):
        raise SourceError("give either sentences or `corpus_file`")
    if not isinstance(corpus_file, str | os.PathLike | None):
        raise SourceError(f"`corpus_file` must be a path, not {type(corpus_file).__name__}")
    if isinstance(sentences, list | tuple) and sentences and sentences[0] is None:
        raise SourceError("the first sentence is None: give lists of tokens")
    # A subclass may yield other sentences than its file has.
    owner = next((kind for kind in type(sentences).__mro__ if "__iter__" in vars(kind)), object)
    if "_fastest_source" in vars(owner):
        sentences = sentences._fastest_source()
    source: Any = corpus_file if sentences is None else sentences
    return Corpus.of(source, tokenizer=tokenizer, workers=workers)
