"""The lines of a table's file, whose regular records native code may take in runs."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from fastlm._base.arrays import Bytes, Int64s
from fastlm._base.threads import map_in_threads
from fastlm._native.text import utf8
from fastlm._native.text.records import RecordParser
from fastlm.io.decoding import BYTE_ORDER_MARK, check_length, count_characters, regroup_by_lines

Row = tuple[int, list[Any]]
"""The number of a row's first line, and its cells."""
RowReader = Callable[[Iterator[str], int], Iterator[Row]]
"""Gives the rows of some lines, the first of which has this number."""

MIN_RUN_BYTES = 1 << 11  # for fewer, stopping and restarting the rows costs more than it saves


@dataclass
class _Block:
    """Whole lines of valid UTF-8."""

    data: bytes
    offsets: Int64s
    numbers: range
    extracted: tuple[Bytes, Int64s, Int64s] | None = None
    starts_run: bytes = b""
    """1 for each line at which a run of regular records starts."""

    def lines(self, number: int, count: int) -> list[str]:
        offsets = self.offsets[number - self.numbers.start :][: count + 1]
        text = str(memoryview(self.data)[offsets[0] : offsets[-1] - 1], "utf-8")
        # Files that were joined each bring their byte-order mark.
        return text.removeprefix(BYTE_ORDER_MARK).replace("\n" + BYTE_ORDER_MARK, "\n").split("\n")

    def extract(self, parser: RecordParser) -> "_Block":
        if len(self.data) >= MIN_RUN_BYTES:
            self.extracted = _, _, stops = parser.extract(self.data, self.offsets, MIN_RUN_BYTES)
            self.starts_run = (stops > 0).tobytes()
        return self

    def next_run(self, number: int) -> int:
        """Return the first line from this one on that starts a run, or else the next block's."""
        index = self.starts_run.find(1, number - self.numbers.start)
        return self.numbers.stop if index < 0 else self.numbers[index]

    def run_at(self, number: int) -> tuple[memoryview, int]:
        """Return the texts of the run that starts at a line, and the line after it."""
        assert self.extracted
        texts, starts, stops = self.extracted
        index = number - self.numbers.start
        stop = int(stops[index])
        return texts[starts[index] : starts[stop]].data, self.numbers.start + stop


def _line_blocks(blocks: Iterable[bytes], name: str, prose: bool) -> Iterator[_Block]:
    """Number the lines of blocks of UTF-8. Refuse an endless line."""
    number = 1

    def check(characters: int) -> None:
        check_length(characters, f"{name}, line {number:,}", prose)

    for data in regroup_by_lines(blocks, b"\n", check, length=count_characters):
        offsets = utf8.line_offsets(data)
        numbers = range(number, number + len(offsets) - 1)
        number = numbers.stop
        yield _Block(data, offsets, numbers)


class NumberedLines:
    """The lines of a file, from 1. If it `rewinds`, they are held until `regular_runs` is past."""

    def __init__(self, blocks: Iterable[bytes], name: str, *, prose: bool, rewinds: bool) -> None:
        self._unread = _line_blocks(blocks, name, prose)
        self._held: deque[_Block] = deque()
        self._rewinds = rewinds

    def starting_at(self, number: int) -> Iterator[str]:
        return chain.from_iterable(self._batches(number))  # no Python for each line

    def _batches(self, number: int) -> Iterator[list[str]]:
        """Decode more lines each time: the reader may want only one record."""
        count = 2
        while block := self._block_of(number):
            if not self._rewinds:
                self._release(number)
            lines = block.lines(number, count)
            number += len(lines)
            count = 2 * max(count // 2, len(lines))
            yield lines

    def _block_of(self, number: int) -> _Block | None:
        for block in self._held:
            if number in block.numbers:
                return block
        following = next(self._unread, None)
        if following:
            self._held.append(following)
        return following

    def _release(self, number: int) -> None:
        while self._held and self._held[0].numbers.stop <= number:
            self._held.popleft()

    def regular_runs(
        self, rows: Iterator[Row], read_rows: RowReader, parser: RecordParser | None, threads: int
    ) -> Generator[Row | memoryview, None, None]:
        """Yield the `rows`, but for each run of regular records only its texts, one on each line.

        Threads parse the blocks ahead. After a run, `read_rows` starts again at the next line.
        """
        if parser is None:
            self._rewinds = False
            yield from rows
            return
        # What stands before the first filled row, such as Excel's hint, only looks like a record.
        for row in rows:
            yield row
            if row[1] != [""]:
                break
        extract = partial(_Block.extract, parser=parser)
        for block in self._held:
            extract(block)
        with closing(map_in_threads(extract, self._unread, threads, ahead=1)) as parsed:
            self._unread = parsed if threads > 1 else map(extract, self._unread)
            while number := (yield from self._until_run(rows)):
                texts, number = self._held[0].run_at(number)
                yield texts
                rows = read_rows(self.starting_at(number), number)

    def _until_run(self, rows: Iterator[Row]) -> Generator[Row, None, int]:
        """Yield rows until one starts a run. Return its line, or 0 at the end."""
        candidate = 0
        for row in rows:
            number = row[0]
            if number >= candidate:
                self._release(number)
                candidate = self._held[0].next_run(number)
                if candidate == number:
                    return number
            yield row
        return 0
