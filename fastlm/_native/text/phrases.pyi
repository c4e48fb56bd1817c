import numpy as np
from numpy.typing import NDArray

_Ids = NDArray[np.int32]
_Longs = NDArray[np.int64]

class PairCounter:
    distinct: int
    def __init__(
        self,
        ids: _Ids,
        offsets: _Longs,
        connector: NDArray[np.uint8],
        first: int,
        word_counts: _Longs,
        min_count: int,
    ) -> None: ...
    def frequent(self) -> tuple[_Ids, _Longs, _Longs]: ...

class Matcher:
    def __init__(self, words: int, parts: _Ids, cuts: _Longs) -> None: ...
    def match(self, ids: _Ids, offsets: _Longs, own_ids: _Ids, start: int, stop: int) -> _Ids: ...

class Joiner:
    def __init__(self, ids: _Ids, offsets: _Longs, words: int, cuts: _Longs) -> None: ...
    def join(self, found: _Ids) -> tuple[_Ids, _Longs]: ...
    def seen(self) -> tuple[_Ids, _Longs]: ...
