"""What the text encoder's training kernel is given."""

from typing import NamedTuple

from fastlm._base.arrays import Float32s, Int32s, Int64s


class Passages(NamedTuple):
    """The training examples, as the ids of rows."""

    ids: Int32s
    bounds: Int64s  # for each passage: its start and end in `ids`, and those of its given query


class QuerySampling(NamedTuple):
    """How a query and its positive are drawn from a passage."""

    min_span: int  # but a span has at most half of its passage's tokens
    max_span: int
    given: float  # the probability that a passage's given query is used, and not a span
    opening: float  # the probability that the span is at the start
    overlap: float  # the probability that the span also stays in the positive
    keep: float  # the probability that a token stays in the positive


class ContrastiveTask(NamedTuple):
    passages: Passages
    sampling: QuerySampling
    rows: Float32s  # padded
    idf: Float32s
    adagrad_sums: Float32s  # one for each row
    max_batch: int
    temperature: float
    learning_rate: float
