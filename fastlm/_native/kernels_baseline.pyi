import numpy as np
from numpy.typing import NDArray

from fastlm._native.topics.records import GibbsTask
from fastlm._native.training.records import (
    Doc2VecTask,
    GloveTask,
    NegativeSampling,
    Schedule,
    Word2VecTask,
)

class Word2VecWorker:
    def __init__(self, task: Word2VecTask, traced: bool = False) -> None: ...
    def train(
        self,
        starts: NDArray[np.int64],
        key: int,
        rate: float,
        opens: bool = ...,
        closes: bool = ...,
    ) -> tuple[float, int]: ...
    def take_trace(self) -> NDArray[np.uint64]: ...

class Doc2VecWorker:
    def __init__(self, task: Doc2VecTask) -> None: ...
    def train(self, starts: NDArray[np.int64], key: int, rate: float) -> tuple[float, int]: ...
    def infer(
        self, documents: NDArray[np.int64], schedule: Schedule, first_turn: int, end_turn: int
    ) -> None: ...

def draw_negatives(sampling: NegativeSampling, count: int, key: int) -> list[int]: ...
def sparse_product(
    offsets: NDArray[np.int64],
    columns: NDArray[np.int32],
    values: NDArray[np.float32],
    dense: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None: ...

_Sketch = tuple[NDArray[np.int8], NDArray[np.float32], NDArray[np.float32]]

def sketch_rows(
    matrix: NDArray[np.float32], scales: NDArray[np.float32], sketch: _Sketch
) -> None: ...
def nearest_rows(
    query: NDArray[np.float32],
    matrix: NDArray[np.float32],
    scales: NDArray[np.float32],
    sketch: _Sketch | None,
    best: NDArray[np.int64],
    scores: NDArray[np.float32],
) -> None: ...

class GloveWorker:
    def __init__(self, task: GloveTask) -> None: ...
    def train(self, records: NDArray[np.uint8]) -> tuple[float, float]: ...

TOPIC_LANES: int

class GibbsChain:
    def __init__(self, task: GibbsTask) -> None: ...
    def allow(self, sweeps: int, alphas: NDArray[np.float32], beta: float) -> None: ...

class GibbsWorker:
    def __init__(self, chain: GibbsChain) -> None: ...
    def train(self, tiles: int) -> int: ...

def expect_topics(
    offsets: NDArray[np.int64],
    words: NDArray[np.int32],
    counts: NDArray[np.float32],
    chances: NDArray[np.float32],
    alphas: NDArray[np.float32],
    expected: NDArray[np.float32],
    passes: int,
    tolerance: float,
) -> None: ...
