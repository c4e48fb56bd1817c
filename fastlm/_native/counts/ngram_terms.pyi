from fastlm._base.arrays import Bytes

TERM_END: int
DOCUMENT_END: int

class TermWriter:
    def __init__(
        self, encoded: tuple[object, ...], kept: Bytes, word_ngrams: int, min_n: int, max_n: int
    ) -> None: ...
    def write(self, start: int, stop: int, document: int, last: int) -> bytes: ...
