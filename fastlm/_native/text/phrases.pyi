from fastlm._base.arrays import Bytes, Int32s, Int64s

class PairCounter:
    distinct: int
    def __init__(
        self,
        ids: Int32s,
        offsets: Int64s,
        connector: Bytes,
        first: int,
        word_counts: Int64s,
        min_count: int,
    ) -> None: ...
    def frequent(self) -> tuple[Int32s, Int64s, Int64s]: ...

class Matcher:
    def __init__(self, words: int, parts: Int32s, cuts: Int64s) -> None: ...
    def match(
        self, ids: Int32s, offsets: Int64s, own_ids: Int32s, start: int, stop: int
    ) -> Int32s: ...

class Joiner:
    def __init__(self, ids: Int32s, offsets: Int64s, words: int, cuts: Int64s) -> None: ...
    def join(self, found: Int32s) -> tuple[Int32s, Int64s]: ...
    def seen(self) -> tuple[Int32s, Int64s]: ...
