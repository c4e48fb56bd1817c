"""All that a classifier has learnt: its features, its weights and its labels."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._base.checks import check_choice, check_int
from fastlm._native.classifier.records import OBJECTIVES, Calibration
from fastlm._native.training.records import Paths
from fastlm.formats.fasttext import CENTROIDS, QuantisedMatrix
from fastlm.io.container import Contents
from fastlm.io.saved import MappedFile
from fastlm.models.classifier.features import Features
from fastlm.models.classifier.settings import ClassifierSettings
from fastlm.models.classifier.sparse_weights import SparseWeights
from fastlm.models.classifier.weighting import class_weight_of_json, class_weight_to_json
from fastlm.models.word2vec.huffman import huffman_paths
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.training.epochs import read_history
from fastlm.training.loop import TrainingState
from fastlm.vectors.compression.deflate import WORDS, Deflated, deflate
from fastlm.vectors.subword_rows import LazyWordVectors, SubwordVectors
from fastlm.vectors.vector_table import VectorTable

SHAPING_SETTINGS = ("objective", "multilabel", "vector_size", "min_n", "max_n")
AUTOMATIC_SETTINGS = (*SHAPING_SETTINGS, "epochs", "learning_rate")

_DEFAULT_LINK_KNOTS = 13  # of a file that does not say

DEFLATED = WORDS | {
    "buckets": Deflated(np.uint32, as_deltas=True),
    "idf": Deflated(np.float16, as_deltas=False),
    "sparse_sizes": Deflated(np.uint32, as_deltas=False),
}


@dataclass(eq=False)
class ClassifierState(TrainingState[ClassifierSettings]):
    """A linear model, whose weights may be factorised through a hidden layer.

    Without a hidden layer there are no `outputs`, and an input row has a score for each label.
    The `settings` have their automatic values chosen.
    """

    lexicon: Lexicon = field(init=False)
    tokenizer: Tokenizer
    features: Features
    labels: list[Any]  # the most frequent first, or an SVM's in sorted order
    label_counts: Int64s
    inputs: Float32s | QuantisedMatrix | SparseWeights  # a row for each feature
    outputs: Float32s | None  # a row for each label, or for each Huffman node from the root on
    padded_weights: list[Float32s] = field(default_factory=list)  # behind trained matrices
    mapped_file: MappedFile | None = None
    calibration: Calibration | None = None  # of an SVM

    def __post_init__(self) -> None:
        self.lexicon = Lexicon(self.features.words, self.tokenizer, self.features.stop_words)

    def matrices(self) -> list[Float32s]:
        return self.padded_weights

    @property
    def objective(self) -> str:
        return str(self.settings.objective)

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, sorted."""
        labels = sorted(self.labels)
        fits_int64 = not isinstance(labels[0], str) and -(2**63) <= labels[0] <= labels[-1] < 2**63
        return np.array(labels, None if fits_int64 else object)

    @property
    def label_of_class(self) -> Int32s:
        """The index in `labels` of each of `classes`."""
        return np.array(sorted(range(len(self.labels)), key=self.labels.__getitem__), np.int32)

    def dense_inputs(self) -> Float32s:
        return self.inputs if isinstance(self.inputs, np.ndarray) else self.inputs.decode()

    def vector_table(self) -> VectorTable:
        """Return the word vectors that fastText would compute from the exported model."""
        words, ngrams, matrix = self.features.words, self.features.ngram_rows, self.dense_inputs()
        if not self.features.is_pruned and len(ngrams.rows) < ngrams.hashing.buckets:
            # Empty buckets count in a mean, so point them at a row of zeros.
            rows = np.where(ngrams.row_of_bucket < 0, np.int32(len(matrix)), ngrams.row_of_bucket)
            ngrams = replace(ngrams, hashes=np.arange(len(rows), dtype=np.uint32), rows=rows)
            matrix = np.pad(matrix, [(0, 1), (0, 0)])
        subwords = SubwordVectors(ngrams, matrix, np.zeros(matrix.shape[1], np.float32))
        composed = LazyWordVectors(subwords, words, np.arange(len(words), dtype=np.int32))
        return VectorTable(words, composed, subwords)

    def store(self, contents: Contents) -> None:
        self.require_finite()
        self.features.store(contents)
        contents.facts.update(objective=self.objective, labels=self.labels)
        contents.arrays["label_counts"] = self.label_counts
        if isinstance(self.inputs, QuantisedMatrix):
            _store_quantised(contents, "input", self.inputs)
        elif isinstance(self.inputs, SparseWeights):
            self.inputs.store(contents)
        else:
            contents.arrays["input_weights"] = self.inputs
        if self.calibration is not None:
            _store_calibration(contents, self.calibration)
        if self.outputs is not None:
            contents.arrays["output_weights"] = self.outputs
        contents.facts.update(history=list(map(asdict, self.history)), data=self.fingerprint)
        contents.facts["worked_out"] = {n: getattr(self.settings, n) for n in AUTOMATIC_SETTINGS}
        contents.facts["class_weight"] = class_weight_to_json(self.settings.class_weight)
        if isinstance(self.inputs, SparseWeights):  # the keys would be most of the file
            deflate(contents, DEFLATED)
            contents.facts["word_count"] = len(self.features.words)  # for `fastlm info`

    @staticmethod
    def restore(
        contents: Contents, settings: ClassifierSettings, lexicon: Lexicon
    ) -> "ClassifierState":
        facts = contents.facts
        check_choice("objective", facts["objective"], OBJECTIVES)
        settings = replace(settings, **facts["worked_out"] | {"objective": facts["objective"]})
        settings = replace(settings, class_weight=class_weight_of_json(facts.get("class_weight")))
        features = Features.restore(contents, lexicon)
        if "sparse_data" in contents.arrays and features.idf is None:
            raise ValueError("the weights are sparse, but there is no IDF")
        labels = facts["labels"]
        if not isinstance(labels, list) or set(map(type, labels)) not in ({str}, {int}, {bool}):
            raise ValueError("the labels are not all strings or all integers")
        counts = contents.array("label_counts", np.int64, len(labels))
        has_hidden = "output_weights" in contents.arrays
        shape = len(features), None if has_hidden else len(labels)
        inputs: Float32s | QuantisedMatrix | SparseWeights
        if "sparse_data" in contents.arrays:
            inputs = SparseWeights.restore(contents, len(features), len(labels))
        elif "input_codes" in contents.arrays:
            inputs = _restore_quantised(contents, "input", *shape)
        else:
            inputs = contents.array("input_weights", np.float32, *shape)
        if len(set(labels)) < len(labels) or not inputs.shape[1]:
            raise ValueError("a label is there twice, or the rows are empty")
        shape = len(labels), inputs.shape[1]
        outputs = contents.array("output_weights", np.float32, *shape) if has_hidden else None
        tokenizer = lexicon.tokenizer
        state = ClassifierState(settings, tokenizer, features, labels, counts, inputs, outputs)
        if "link" in contents.arrays:
            state.calibration = _restore_calibration(contents, inputs.shape[1])
        return replace(state, history=read_history(facts["history"]), fingerprint=facts["data"])


def label_paths(counts: Int64s) -> Paths:
    """Return the paths in fastText's Huffman tree, for labels with these descending counts."""
    # In fastText, an inner node wins a tie with a leaf. Lightening each leaf a little does that.
    scale = len(counts) + 1
    weights = counts.clip(1, 2**62 // scale) * scale - 1
    offsets, nodes, signs = huffman_paths(weights, np.arange(len(counts) - 1, -1, -1))
    return Paths(offsets, nodes, -signs)  # there, a high score leads to the second child


def _store_calibration(contents: Contents, calibration: Calibration) -> None:
    intercepts, link, shifts, rival_weight = calibration
    contents.arrays.update(intercepts=intercepts, link=link, shifts=shifts)
    contents.facts.update(link_knots=len(link), rival_weight=rival_weight)


def _restore_calibration(contents: Contents, size: int) -> Calibration:
    knots = contents.facts.get("link_knots", _DEFAULT_LINK_KNOTS)
    check_int("link_knots", knots, 2)
    link = contents.array("link", np.float32, knots)
    intercepts = contents.array("intercepts", np.float32, size)
    shifts = contents.array("shifts", np.float32, size)
    return Calibration(intercepts, link, shifts, float(contents.facts.get("rival_weight", 0)))


def _store_quantised(contents: Contents, name: str, matrix: QuantisedMatrix) -> None:
    contents.arrays.update({f"{name}_codes": matrix.codes, f"{name}_centroids": matrix.centroids})
    contents.facts[f"{name}_width"] = matrix.width
    if matrix.norms is not None:
        _store_quantised(contents, "norm", matrix.norms)


def _restore_quantised(contents: Contents, name: str, rows: int, size: Any) -> QuantisedMatrix:
    width = contents.facts[f"{name}_width"]
    check_int("width", width, 1, 2**31)
    centroids = contents.array(f"{name}_centroids", np.float32, CENTROIDS, size)
    codes = contents.array(f"{name}_codes", np.uint8, rows, -(-centroids.shape[1] // width))
    has_norms = name == "input" and "norm_codes" in contents.arrays
    norms = _restore_quantised(contents, "norm", rows, 1) if has_norms else None
    return QuantisedMatrix(codes, centroids, width, norms)
