from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._native.classifier.records import ClassifierTask, FeatureTable, PredictionTask
from fastlm._native.classifier.texts import TextBatch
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
def nearest_centroids(
    points: NDArray[np.float32],
    centres: NDArray[np.float32],
    codes: NDArray[np.float32],
    distances: NDArray[np.float32],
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

class FeatureExtractor:
    def __init__(self, table: FeatureTable) -> None: ...
    def extract(
        self,
        texts: TextBatch,
        indices: NDArray[np.int64],
        merge_duplicates: bool,
        renumbering: NDArray[np.int32] | None = None,
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...

class ClassifierWorker:
    def __init__(self, task: ClassifierTask) -> None: ...
    def train(
        self,
        entries: NDArray[np.int32],
        offsets: NDArray[np.int64],
        texts: NDArray[np.int64],
        first_rate: float,
        last_rate: float,
        key: int,
    ) -> float: ...

class PredictionWorker:
    def __init__(self, task: PredictionTask) -> None: ...
    def rank(
        self,
        texts: TextBatch,
        first: int,
        classes: NDArray[np.int32],
        probabilities: NDArray[np.float32],
        threshold: float,
    ) -> None: ...
    def rank_one(
        self, texts: TextBatch, k: int, threshold: float, names: list[Any]
    ) -> tuple[list[Any], list[float]]: ...
    def fill_probabilities(
        self, texts: TextBatch, first: int, out: NDArray[np.float32]
    ) -> None: ...
    def fill_vectors(self, texts: TextBatch, first: int, out: NDArray[np.float32]) -> None: ...
