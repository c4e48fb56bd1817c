from fastlm._base.arrays import Int32s, Int64s

def fill_shard(
    offsets: Int64s,
    columns: Int32s,
    counts: Int32s,
    blocks: Int32s,
    first_document: int,
    stride: int,
    block_offsets: Int64s,
    documents: Int32s,
    words: Int32s,
) -> None: ...
def count_histogram(counts: Int32s, limit: int) -> tuple[Int64s, Int64s]: ...
