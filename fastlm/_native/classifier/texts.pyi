from typing import Any

import numpy as np
from numpy.typing import NDArray

class TextBatch:
    count: int
    size: int
    @staticmethod
    def from_strings(strings: list[Any]) -> TextBatch | None: ...
    @staticmethod
    def from_corpus(
        text: NDArray[np.uint8],
        text_offsets: NDArray[np.int64],
        ids: NDArray[np.int32],
        offsets: NDArray[np.int64],
    ) -> TextBatch: ...

def fold_words(
    text: NDArray[np.uint8], offsets: NDArray[np.int64]
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]: ...
def hash_bytes(data: bytes) -> int: ...
def build_word_table(text: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.uint32]: ...
