"""The cases of calls.py. Each module here has a function `cases(data)` that yields them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple


class Data(NamedTuple):
    """What the models are fitted on and called with. All texts are tokens between spaces."""

    texts: list[str]  # paragraphs to fit on
    corpus: Path  # the same, as a file
    short: list[str]  # unseen texts of a sentence's length
    pages: list[str]  # unseen texts of a page's length
    folder: Path  # the data folder of docs/benchmarks.md
    scratch: Path


@dataclass(frozen=True)
class Case:
    """One call on both sides.

    Each side is an expression in `x`, which takes each of `inputs` in turn. It is compiled into
    the timing loop, so that no lambda's overhead hides the cost of a call of 50 nanoseconds.
    """

    group: str  # such as "KeyedVectors adapter"
    name: str  # such as "similarity"
    size: str  # "short", "page" or "batch"
    peer_name: str
    ours: str
    peer: str
    names: dict[str, Any]  # what the expressions refer to
    inputs: list[Any]
    is_bare: bool = False  # whether the peer's call is one dict lookup or one C call
