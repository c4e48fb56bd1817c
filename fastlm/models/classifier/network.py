"""All that a prediction needs: features, weights and labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int32s, Int64s
from fastlm._base.checks import check_choice, check_int
from fastlm._base.memory import padded, require_memory
from fastlm._native.classifier.records import OBJECTIVES, PredictionTask
from fastlm.io.container import Contents
from fastlm.models.classifier.features import Features
from fastlm.models.classifier.tree import label_children
from fastlm.vectors.compression.product_quantisation import CENTROIDS, Quantised
from fastlm.vectors.subword_rows import ComposedRows, Subwords
from fastlm.vectors.vector_table import VectorTable

Matrix = Float32s | Quantised

_DECODED_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Network:
    """Without `outputs`, an input row holds a score for each label."""

    features: Features
    inputs: Matrix
    outputs: Float32s | None  # a row for each label, or for each node of the tree from its root
    objective: str
    labels: list[Any]  # the most frequent first
    counts: Int64s

    @property
    def classes(self) -> NDArray[Any]:
        """The labels, sorted."""
        labels = sorted(self.labels)
        is_plain = not isinstance(labels[0], str) and -(2**63) <= labels[0] <= labels[-1] < 2**63
        return np.array(labels, None if is_plain else object)

    @property
    def places(self) -> Int32s:
        """Where each label is among the sorted ones."""
        order = sorted(range(len(self.labels)), key=self.labels.__getitem__)
        return np.argsort(order).astype(np.int32)

    def dense_inputs(self) -> Float32s:
        if not isinstance(self.inputs, Quantised):
            return self.inputs
        rows, size = self.inputs.shape
        require_memory(4 * rows * size, f"the {rows:,} decoded rows", "use a pruned model")
        dense = np.empty((rows, size), np.float32)
        with np.errstate(all="ignore"):
            for start in range(0, rows, _DECODED_ROWS):
                dense[start : start + _DECODED_ROWS] = self.inputs[start : start + _DECODED_ROWS]
        return dense

    def prediction_task(self) -> PredictionTask:
        outputs, size = self.outputs, self.inputs.shape[1]
        if outputs is not None:
            outputs = np.ascontiguousarray(np.pad(outputs, [(0, 0), (0, padded(size) - size)]))
        inputs, children = self.dense_inputs().view(np.uint8), label_children(self.counts)
        return PredictionTask(
            self.features.table, inputs, outputs, self.objective, children, self.places
        )

    def vector_table(self) -> VectorTable:
        """Give any word the vector that it has in the file for fastText."""
        words, ngrams, matrix = self.features.words, self.features.ngram_rows, self.dense_inputs()
        if not self.features.is_pruned and len(ngrams.rows) < ngrams.hashing.buckets:
            rows = np.where(ngrams.of_bucket < 0, np.int32(len(matrix)), ngrams.of_bucket)
            ngrams = replace(ngrams, hashes=np.arange(len(rows), dtype=np.uint32), rows=rows)
            matrix = np.pad(matrix, [(0, 1), (0, 0)])
        subwords = Subwords(ngrams, matrix, np.zeros(matrix.shape[1], np.float32))
        composed = ComposedRows(subwords, words, np.arange(len(words), dtype=np.int32))
        return VectorTable(words, composed, subwords)

    def store(self, contents: Contents) -> None:
        self.features.store(contents)
        contents.facts.update(objective=self.objective, labels=self.labels)
        contents.arrays["label_counts"] = self.counts
        _store_matrix(contents, "input", self.inputs)
        if self.outputs is not None:
            contents.arrays["output_weights"] = self.outputs

    @staticmethod
    def restore(contents: Contents, features: Features) -> "Network":
        objective, labels = contents.facts["objective"], contents.facts["labels"]
        check_choice("objective", objective, OBJECTIVES)
        kinds = set(map(type, labels))
        if not isinstance(labels, list) or kinds not in ({str}, {int}, {bool}):
            raise ValueError("the labels are not all strings or all integers")
        counts = contents.array("label_counts", np.int64, len(set(labels)))
        has_outputs = "output_weights" in contents.arrays
        inputs = _restore_matrix(
            contents, "input", len(features), None if has_outputs else len(labels)
        )
        if len(counts) < len(labels) or not inputs.shape[1]:
            raise ValueError("a label is there twice, or the rows are empty")
        outputs = None
        if has_outputs:
            outputs = contents.array("output_weights", np.float32, len(labels), inputs.shape[1])
        return Network(features, inputs, outputs, objective, labels, counts)


def take_rows(matrix: Matrix, rows: NDArray[np.integer]) -> Any:
    """Choose rows without decoding them."""
    if not isinstance(matrix, Quantised):
        return matrix[rows]
    norms = None if matrix.norms is None else take_rows(matrix.norms, rows)
    return Quantised(matrix.codes[rows], matrix.centroids, matrix.width, norms)


def _store_matrix(contents: Contents, name: str, matrix: Matrix) -> None:
    if not isinstance(matrix, Quantised):
        contents.arrays[f"{name}_weights"] = matrix
        return
    contents.arrays.update({f"{name}_codes": matrix.codes, f"{name}_centroids": matrix.centroids})
    contents.facts[f"{name}_width"] = matrix.width
    if matrix.norms is not None:
        _store_matrix(contents, "norm", matrix.norms)


def _restore_matrix(contents: Contents, name: str, rows: int, size: int | None) -> Any:
    if f"{name}_codes" not in contents.arrays and name == "input":
        return contents.array("input_weights", np.float32, rows, size)
    centroids = contents.array(f"{name}_centroids", np.float32, CENTROIDS, size)
    check_int("width", width := contents.facts[f"{name}_width"], 1, 2**31)
    codes = contents.array(f"{name}_codes", np.uint8, rows, -(-centroids.shape[1] // width))
    has_norms = name == "input" and "norm_codes" in contents.arrays
    norms = _restore_matrix(contents, "norm", rows, 1) if has_norms else None
    return Quantised(codes, centroids, width, norms)
