from fastlm._base.arrays import Int32s, Int64s

def lay_shard(
    offsets: Int64s,
    columns: Int32s,
    counts: Int32s,
    blocks: Int32s,
    first_document: int,
    stride: int,
    edges: Int64s,
    documents: Int32s,
    words: Int32s,
) -> None: ...
def tally_counts(counts: Int32s, small: int) -> tuple[Int64s, Int64s]: ...
