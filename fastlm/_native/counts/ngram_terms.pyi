from fastlm._base.arrays import Bytes, Int32s, Int64s
from fastlm._native.text.reader import Reader

TERM_END: int
DOCUMENT_END: int

class TermWriter:
    def __init__(
        self,
        ids: Int32s,
        offsets: Int64s,
        text: Bytes,
        text_offsets: Int64s,
        kept: Bytes,
        word_ngrams: int,
        min_n: int,
        max_n: int,
    ) -> None: ...
    def write(self, start: int, stop: int, document: int, last: int) -> bytes: ...
    def count(self, terms: Reader) -> tuple[Int32s, Int64s, Int64s]: ...
