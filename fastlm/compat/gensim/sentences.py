"""gensim's readers of text files, and the encoding of any of gensim's corpora as a `Corpus`.

A reader's `_fastest_source` gives the same sentences in a form that is tokenised natively.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any, cast

import numpy as np

from fastlm._base.checks import check_int
from fastlm.compat.gensim.errors import NotACorpusError
from fastlm.io.decoding import read_open_lines, read_plain, read_text, split_lines
from fastlm.io.files import PathLike, PlainLines, display_name
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded
from fastlm.text.sources.listing import list_files
from fastlm.text.tokenization.tokenizer import TokenizerLike


@dataclass(eq=False)
class LineSentence:
    """The token lists of a file with a sentence on each line. It can be iterated many times.

    Args:
        source: a path, or an open file that can seek.
        max_sentence_length: split longer lines into several sentences. By default, none is split.
        limit: read only so many first lines.

    Raises:
        SettingError: if a number is out of range.

    Example:
        >>> import io
        >>> from fastlm.compat import LineSentence
        >>> list(LineSentence(io.StringIO("the ox met an elk"), max_sentence_length=3))
        [['the', 'ox', 'met'], ['an', 'elk']]
    """

    source: PathLike | IO[Any]
    max_sentence_length: int | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        if self.max_sentence_length is not None:
            check_int("max_sentence_length", self.max_sentence_length, 1)
        if self.limit is not None:
            check_int("limit", self.limit, 0)

    def __iter__(self) -> Iterator[list[str]]:
        for line in islice(lines_of(self.source), self.limit):
            tokens = line.split()
            step = self.max_sentence_length or len(tokens) or 1
            yield from (tokens[start : start + step] for start in range(0, len(tokens), step))

    def _fastest_source(self) -> Any:
        is_whole = self.limit is None and self.max_sentence_length is None
        is_path = isinstance(self.source, str | os.PathLike)
        return PlainLines(cast(PathLike, self.source)) if is_whole and is_path else self


@dataclass(eq=False)
class PathLineSentences:
    """The token lists of the lines of each file in a folder, in the order of the files' names.

    Args:
        source: a folder, or one file.
        max_sentence_length: split longer lines into several sentences. By default, none is split.
        limit: read only so many first lines of each file.

    Attributes:
        input_files: the files that are read.

    Raises:
        InputError: if `source` does not exist.

    Example:
        >>> from pathlib import Path
        >>> from fastlm.compat import PathLineSentences
        >>> Path("texts").mkdir()
        >>> _ = Path("texts/a.txt").write_text("the ox")
        >>> list(PathLineSentences("texts"))
        [['the', 'ox']]
    """

    source: PathLike
    max_sentence_length: int | None = None
    limit: int | None = None

    def __post_init__(self) -> None:
        if not os.path.exists(self.source):
            raise NotACorpusError(f"{display_name(self.source)} is neither a file nor a folder")
        self.input_files = list_files(self.source)

    def __iter__(self) -> Iterator[list[str]]:
        for path in self.input_files:
            yield from LineSentence(path, self.max_sentence_length, self.limit)

    def _fastest_source(self) -> Any:
        is_whole = self.limit is None and self.max_sentence_length is None
        return list(map(PlainLines, self.input_files)) if is_whole else self


class Text8Corpus:
    """All tokens of a file, whatever its lines, in sentences of one length.

    Args:
        fname: the file.
        max_sentence_length: the tokens of each sentence but the last.

    Raises:
        SettingError: if `max_sentence_length` is below 1.

    Example:
        >>> from pathlib import Path
        >>> from fastlm.compat import Text8Corpus
        >>> _ = Path("text8").write_text("the ox met an elk")
        >>> list(Text8Corpus("text8", max_sentence_length=3))
        [['the', 'ox', 'met'], ['an', 'elk']]
    """

    def __init__(self, fname: PathLike, max_sentence_length: int = 10_000) -> None:
        check_int("max_sentence_length", max_sentence_length, 1)
        self.fname = fname
        self.max_sentence_length = max_sentence_length

    def __iter__(self) -> Iterator[list[str]]:
        tokens = chain.from_iterable(self._token_blocks())
        return iter(lambda: list(islice(tokens, self.max_sentence_length)), [])

    def _token_blocks(self) -> Iterator[list[str]]:
        unfinished = ""  # a token that may go on in the next block
        for text in chain(read_text(self.fname), " "):
            tokens = (unfinished + text).split()
            unfinished = "" if text[-1].isspace() else tokens.pop()
            yield tokens

    def _fastest_source(self) -> Corpus:
        corpus = Corpus(PlainLines(self.fname))
        starts = np.arange(0, corpus.token_count, self.max_sentence_length, dtype=np.int64)
        encoded = Encoded(corpus.ids, np.append(starts, corpus.token_count), corpus.vocabulary)
        return Corpus._of_encoded(encoded, corpus.tokenizer)


def lines_of(source: PathLike | IO[Any]) -> Iterator[str]:
    """Yield every line from the start, the empty ones too."""
    if isinstance(source, str | os.PathLike):
        return split_lines(map(bytes.decode, read_plain(PlainLines(source))), display_name(source))
    source.seek(0)
    return read_open_lines(source)


def read_corpus(
    sentences: Any,
    corpus_file: Any = None,
    tokenizer: TokenizerLike | None = None,
    workers: int = -1,
) -> Corpus:
    if (sentences is None) == (corpus_file is None):
        raise NotACorpusError("give either sentences or `corpus_file`")
    if not isinstance(corpus_file, str | os.PathLike | None):
        raise NotACorpusError(f"`corpus_file` must be a path, not {type(corpus_file).__name__}")
    if isinstance(sentences, list | tuple) and sentences and sentences[0] is None:
        raise NotACorpusError("the first sentence is None: give lists of tokens")
    # A subclass that overrides `__iter__` may yield other sentences than its file has.
    iterating = next((kind for kind in type(sentences).__mro__ if "__iter__" in vars(kind)), object)
    if "_fastest_source" in vars(iterating):
        sentences = sentences._fastest_source()
    source: Any = sentences if corpus_file is None else PlainLines(corpus_file)
    return Corpus.of(source, tokenizer=tokenizer, workers=workers)
