from fastlm._base.arrays import Bytes, Int32s, Int64s

class Segment:
    def __init__(
        self,
        ids: Int32s,
        offsets: Int64s,
        rows: Int32s,
        start: int,
        end: int,
        window: int,
        size: int,
    ) -> None: ...

class PairCounter:
    def __init__(self, size: int, bands: int, weights: Int64s, symmetric: bool) -> None: ...
    def count(self, segment: Segment, band: int) -> Bytes: ...
    def merge(self, parts: Bytes, offsets: Int64s, band: int) -> Bytes: ...

def arrange_tiles(band: Bytes, tiles: Int32s, key: int) -> Bytes: ...
