"""The threads, the memory and the temporary folder that a pass over a corpus may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from fastlm._base.checks import PathLike, check_temp_dir
from fastlm._base.memory import parse_budget, usable_memory
from fastlm._base.spill import SpillArray
from fastlm._base.threads import count_threads
from fastlm.text.vocab.vocabulary import Vocabulary

MIN_WORKING_BYTES = 64 << 20  # about what Python itself takes; less would only be slow
_MAX_ID_MEMORY = 128 << 20
# What a word takes in the tables that count it, as `ShardedWordCounter.nbytes` reckons.
_BYTES_PER_WORD = 128
_COPIES_OF_TEXT = 3  # two in a buffer that has just doubled, and one exported


class Resources(NamedTuple):
    threads: int
    memory: int
    temp_dir: PathLike | None

    @staticmethod
    def of(workers: int, memory: int | str | None, temp_dir: PathLike | None) -> "Resources":
        """Check a user's settings, and resolve their defaults."""
        check_temp_dir(temp_dir)
        budget = usable_memory() // 2 if memory is None else parse_budget(memory)
        return Resources(count_threads(workers), budget, temp_dir)

    @property
    def id_memory(self) -> int:
        """The bytes past which the ids of a corpus spill to a file."""
        return min(_MAX_ID_MEMORY, self.memory // 4)

    @property
    def working_memory(self) -> int:
        """The budget for tables, which is above `memory` if that is too small to work in."""
        return max(self.memory, MIN_WORKING_BYTES)

    @property
    def vocabulary_memory(self) -> int:
        return self.working_memory - self.id_memory

    def fits(self, words: Vocabulary) -> bool:
        """Say if tables with an entry for each of these words fit in the budget."""
        size = _BYTES_PER_WORD * len(words) + _COPIES_OF_TEXT * len(words.text)
        return size <= self.vocabulary_memory

    @contextmanager
    def open_arrays(self) -> Iterator[tuple[SpillArray, SpillArray]]:
        """Open the two arrays of a new corpus: its ids, and the offsets of its sentences."""
        with (
            SpillArray(np.int32, self.id_memory, self.temp_dir) as ids,
            SpillArray(np.int64, self.id_memory // 4, self.temp_dir) as offsets,
        ):
            offsets.extend(np.zeros(1))
            yield ids, offsets
