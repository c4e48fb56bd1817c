import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Float32s, Float64s, Int32s, Int64s
from fastlm._native.classifier.rankings import Ranking
from fastlm._native.classifier.records import ClassifierTask, FeatureTable, Limits, PredictionTask
from fastlm._native.classifier.texts import TextBatch
from fastlm._native.encoder.records import ContrastiveTask
from fastlm._native.topics.records import GibbsTask
from fastlm._native.training import records

class SegmentWorker:
    def train(
        self,
        starts: Int64s,
        key: int,
        rate: float,
        sync_factor: float = 1,
        fetch: bool = True,
        merge: bool = True,
    ) -> tuple[float, float]: ...

class Word2VecWorker(SegmentWorker):
    def __init__(self, task: records.Word2VecTask, traced: bool = False) -> None: ...
    def take_trace(self) -> NDArray[np.uint64]: ...

class Doc2VecWorker(SegmentWorker):
    def __init__(self, task: records.Doc2VecTask) -> None: ...
    def infer(
        self, documents: Int64s, schedule: records.InferenceSchedule, first_step: int, end_step: int
    ) -> None: ...

def sparse_product(
    offsets: Int64s, columns: Int32s, values: Float32s, dense: Float32s, out: Float32s
) -> None: ...

_Int8Rows = tuple[NDArray[np.int8], Float32s, Float32s]

def quantise_rows(matrix: Float32s, quantised: _Int8Rows) -> None: ...
def row_cosines(query: Float32s, matrix: Float32s, cosines: Float32s) -> bool: ...
def nearest_rows(
    query: Float32s, matrix: Float32s, quantised: _Int8Rows | None, best: Int64s, scores: Float32s
) -> int: ...
def nearest_centroids(
    points: Float32s, centres: Float32s, codes: Float32s, distances: Float32s
) -> None: ...

class GloveWorker:
    def __init__(self, task: records.GloveTask) -> None: ...
    def train(self, records: Bytes) -> tuple[float, float]: ...

class BagEncoder:
    def __init__(self, rows: Float32s, idf: Float32s) -> None: ...
    def encode(self, ids: Int32s, offsets: Int64s, out: Float32s) -> None: ...

class ContrastiveWorker:
    def __init__(self, task: ContrastiveTask) -> None: ...
    def step(self, passages: Int64s, key: int) -> float: ...

TOPIC_LANES: int

class SharedGibbsState:
    def __init__(self, task: GibbsTask) -> None: ...
    def set_sweep_limit(self, sweeps: int, alphas: Float32s, beta: float) -> None: ...

class GibbsWorker:
    def __init__(self, chain: SharedGibbsState) -> None: ...
    def sample(self, tiles: int) -> int: ...

def cvb0_fold_in(
    counts: Float32s,
    words: Int32s,
    offsets: Int64s,
    phi: Float32s,
    alphas: Float64s,
    theta: Float64s,
    passes: int,
    tolerance: float,
) -> None: ...

class FeatureExtractor:
    def __init__(self, table: FeatureTable) -> None: ...
    def extract(
        self,
        texts: TextBatch,
        indices: Int64s,
        merge_duplicates: bool,
        renumbering: Int32s | None = None,
    ) -> tuple[Int32s, Int64s]: ...

class ClassifierWorker:
    def __init__(self, task: ClassifierTask) -> None: ...
    def train(
        self,
        entries: Int32s,
        offsets: Int64s,
        texts: Int64s,
        first_rate: float,
        last_rate: float,
        key: int,
    ) -> float: ...

class PredictionWorker:
    is_oversized: bool
    def __init__(self, task: PredictionTask, part_bytes: int = ...) -> None: ...
    def rank(self, texts: TextBatch, first: int, end: int, limits: Limits) -> Ranking: ...
    def fill_probabilities(self, texts: TextBatch, first: int, end: int, out: Float32s) -> None: ...
    def fill_vectors(self, texts: TextBatch, first: int, end: int, out: Float32s) -> None: ...
