"""Node2Vec's settings."""

from dataclasses import dataclass

from fastlm._base.settings import setting
from fastlm.io.decoding import check_encoding
from fastlm.io.tables.columns import parse_columns
from fastlm.models.word2vec.settings import Word2VecSettings

MAX_WALK_LENGTH = 100_000
MAX_WALK_COUNT = 1_000_000
MAX_BIAS = 1e12  # and its inverse is the least


@dataclass(kw_only=True, eq=False)
class Node2VecSettings(Word2VecSettings):
    min_count: int = setting(1, "Leave out nodes that the walks visit fewer times than this.")
    vector_size: int = 128
    window: int = setting(10, "How many nodes on each side in a walk are context.", low=1)
    epochs: int = 1
    negative: int = 5
    p: float = setting(
        1.0,
        "The return parameter: the weight of the edge back to the previous node is divided by it.",
        low=1 / MAX_BIAS,
        high=MAX_BIAS,
    )
    q: float = setting(
        1.0,
        "The in-out parameter: the weight of an edge that leads out of the previous node's "
        "neighbours is divided by it. Above 1, walks stay near their start.",
        low=1 / MAX_BIAS,
        high=MAX_BIAS,
    )
    walk_length: int = setting(80, "The number of nodes in a walk.", low=2, high=MAX_WALK_LENGTH)
    walk_count: int = setting(
        10, "The number of walks from each node, in each epoch.", low=1, high=MAX_WALK_COUNT
    )
    directed: bool | None = setting(
        None,
        "Whether an edge leads only from its source to its target.",
        if_none="as a matrix or a networkx graph is, and off for an edge list",
    )
    weighted: bool | None = setting(
        None,
        "Whether a walk takes each edge in proportion to its weight.",
        if_none="on, if the edges have weights",
    )
    columns: str | list[str | int] | None = setting(
        None,
        "The edge list's columns of the source, the target and any weight: headings, or numbers "
        "from 1, between commas. In Python, they may also be in a list.",
        check=parse_columns,
        if_none="by their headings, or else the first ones",
    )
    encoding: str = setting("utf-8", "The encoding of the edge list.", check=check_encoding)

    def _input_kind(self) -> str:
        return "nodes"
