from fastlm._base.arrays import Int32s, Int64s

def add_boundaries(
    ids: Int32s, offsets: Int64s, new_ids: Int32s, start: int, stop: int, max_overlap: int
) -> tuple[Int32s, int, int]: ...
def sort_unique(
    keys: Int64s, counts: Int64s | None, payloads: Int64s | None
) -> tuple[Int64s, Int64s, Int64s, Int32s]: ...
