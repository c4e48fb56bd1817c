from typing import Any

from fastlm._base.arrays import Bytes

TERM_END: int
DOCUMENT_END: int

class Speller:
    def __init__(
        self, encoded: Any, kept: Bytes, word_ngrams: int, min_n: int, max_n: int
    ) -> None: ...
    def spell(self, start: int, stop: int, document: int, last: int) -> bytes: ...
