from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

class Role(IntEnum):
    SEPARATOR = 0
    LETTER = 1
    MARK = 2
    ALONE = 3
    NEWLINE = 4

class Types:
    longest: int
    nbytes: int
    def __len__(self) -> int: ...
    def merge(
        self, text: NDArray[np.uint8], cuts: NDArray[np.int64], counts: NDArray[np.int64]
    ) -> NDArray[np.int32]: ...
    def absorb(self, block: Block) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...
    def arrays(self) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]: ...

class Block:
    types: Types
    has_strings: bool
    has_integers: bool
    def __len__(self) -> int: ...
    def add_text(self, text: bytes, roles: NDArray[np.uint8]) -> None: ...
    def add_sentence(self, tokens: Iterable[str | int]) -> None: ...
    def add_integers(self, sentences: NDArray[np.int64]) -> None: ...

def find_all(
    text: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    among_text: NDArray[np.uint8],
    among_offsets: NDArray[np.int64],
) -> NDArray[np.int32]: ...
def renumber(ids: NDArray[np.int32], new_ids: NDArray[np.int32]) -> None: ...
def release_memory() -> None: ...
