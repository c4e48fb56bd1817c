from fastlm._base.arrays import Int32s, Int64s

def mark(
    ids: Int32s, offsets: Int64s, new_ids: Int32s, start: int, stop: int, reach: int
) -> tuple[Int32s, int, Int64s, int]: ...
def distinct(
    keys: Int64s, counts: Int64s | None, tags: Int64s | None
) -> tuple[Int64s, Int64s, Int64s, Int32s]: ...
