from fastlm._base.arrays import Float32s, Int32s, Int64s

def count_terms(
    ids: Int32s, offsets: Int64s, terms: Int32s, size: int
) -> tuple[Int64s, Int32s, Int64s]: ...
def add_postings(
    scores: Float32s, documents: Int32s, weights: Float32s, query_weight: float
) -> None: ...
