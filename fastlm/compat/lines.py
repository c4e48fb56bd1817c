"""gensim's reader of a file with a sentence on each line."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from fastlm._base.checks import check_int
from fastlm._base.decoding import read_lines, read_open_lines
from fastlm._base.files import PathLike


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
        for line in islice(self.lines(), self.limit):
            tokens = line.split()
            step = self.max_sentence_length or len(tokens) or 1
            yield from (tokens[start : start + step] for start in range(0, len(tokens), step))

    def lines(self) -> Iterator[str]:
        """Yield every line, the empty ones too."""
        if isinstance(self.source, str | os.PathLike):
            return read_lines(self.source)
        self.source.seek(0)
        return read_open_lines(self.source)

    def fastest_source(self) -> Any:
        """A whole file is tokenised natively."""
        is_whole = self.limit is None and self.max_sentence_length is None
        return self.source if is_whole and isinstance(self.source, str | os.PathLike) else self
