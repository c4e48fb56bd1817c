from collections.abc import Iterable
from typing import Any

from fastlm._base.arrays import Bytes, Float64s, Int32s, Int64s

def read_bags(
    bags: Iterable[Any], wanted: Bytes | None = None
) -> tuple[Float64s, Int32s, Int64s]: ...
def list_bags(
    values: Float64s, ids: Int32s, offsets: Int64s, floor: float
) -> list[list[tuple[int, float]]]: ...
def encode_tokens(documents: Iterable[Any], index: dict[str, int]) -> tuple[Int32s, Int64s]: ...
def bag_of_tokens(
    document: Iterable[Any], index: dict[str, int], unknown: list[str] | None = None
) -> list[tuple[int, int]]: ...
def add_tokens(
    documents: Iterable[Any], index: dict[str, int], dfs: dict[int, int], cfs: dict[int, int]
) -> tuple[int, int, int]: ...
