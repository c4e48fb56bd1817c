from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._native.classifier.records import FoldRules
from fastlm._native.text.reader import Reader

class Folded(IntEnum):
    KNOWN = 0x1000000
    CLUSTER = 0x2000000
    CONTINUES_CLUSTER = 0x4000000

class TextBatch:
    count: int
    size: int
    @staticmethod
    def from_strings(strings: list[Any]) -> TextBatch | None: ...
    @staticmethod
    def from_lines(data: bytes) -> TextBatch: ...
    @staticmethod
    def from_reader(reader: Reader, sources: list[Any]) -> TextBatch: ...
    @staticmethod
    def from_corpus(
        text: NDArray[np.uint8],
        text_offsets: NDArray[np.int64],
        ids: NDArray[np.int32],
        offsets: NDArray[np.int64],
    ) -> TextBatch: ...

def fold_words(
    text: NDArray[np.uint8], offsets: NDArray[np.int64], rules: FoldRules
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]: ...
def hash_bytes(data: bytes) -> int: ...
def build_word_table(text: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.uint32]: ...
