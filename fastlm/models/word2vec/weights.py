"""Word2Vec's weights: input rows, and output rows for words, for a tree's nodes, or for both."""

from copy import copy
from typing import TypeVar

import numpy as np

from fastlm._base.arrays import Float32s, Int32s, aligned_zeros
from fastlm.models.word2vec.rates import start_lengths
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.training.weights import LayoutT, Weights, fill_uniform

_MIN_WORDS_PER_DIMENSION = 4  # below which an alignment would fit the rows' noise
_FIRST_ALIGNED_EDITION = 3

SettingsT = TypeVar("SettingsT", bound=Word2VecSettings)


class Word2VecWeights(Weights[SettingsT, LayoutT]):
    """The `outputs` belong to words or, if `has_tree`, to the inner nodes of the Huffman tree.

    With both objectives they belong to words, and the tree has `nodes`. A tree has one node fewer
    than there are words. The spare row is allocated for the gensim adapter, which exposes it.
    """

    nodes: Float32s | None = None
    _plan_start = staticmethod(start_lengths)

    def __init__(self, settings: SettingsT, layout: LayoutT) -> None:
        super().__init__(settings, layout)
        self._start_lengths = self._plan_start(settings)
        self.has_tree = settings.objective == "hierarchical"
        if self.has_tree:
            self.outputs = self.outputs[:-1]
        elif settings.objective == "both":
            self.nodes = aligned_zeros(len(self.outputs), self.size)[:-1]

    def postprocessing(self, settings: SettingsT, edition: int) -> tuple[bool, bool]:
        # Skip-gram's output rows blur inflections, so only the first edition adds them.
        is_sampled = settings.objective == "negative"
        sums_by_default = is_sampled and (settings.architecture == "cbow" or edition == 1)
        summed = sums_by_default if settings.combine is None else settings.combine != "input"
        centered = summed or (is_sampled and settings.combine is None)
        return summed, centered if settings.center is None else settings.center

    def aligns_outputs(self, settings: SettingsT, edition: int) -> bool:
        if settings.combine is not None:
            return settings.combine == "aligned"
        summed, _ = self.postprocessing(settings, edition)
        has_anchors = len(self.outputs) >= _MIN_WORDS_PER_DIMENSION * self.size
        is_aligned_kind = settings.architecture == "cbow" and edition >= _FIRST_ALIGNED_EDITION
        return summed and is_aligned_kind and has_anchors

    def of_tree(self) -> "Word2VecWeights[SettingsT, LayoutT]":
        """Return a view of these weights whose outputs are the tree's nodes."""
        tree = copy(self)
        if self.nodes is not None:
            tree.outputs, tree.nodes = self.nodes, None
            tree.has_tree = True
        return tree

    def matrices(self) -> list[Float32s]:
        return super().matrices() + ([] if self.nodes is None else [self.nodes])

    def parts(self) -> dict[str, Float32s]:
        nodes = {} if self.nodes is None else {"node_weights": self.nodes[:, : self.size]}
        return super().parts() | nodes

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        if self._start_lengths is None:
            fill_uniform(self.inputs[:, : self.size], 1 / self.size, random, threads)
            return
        for rows, length in zip((self.inputs, self.outputs), self._start_lengths, strict=True):
            bound = length * (3 / self.size) ** 0.5  # U(-b, b) has the variance b^2 / 3
            fill_uniform(rows[:, : self.size], bound, random, threads)

    def continue_from(self, old: Weights[SettingsT, LayoutT], rows: Int32s) -> None:
        self._copy_inputs(old, rows)
        if not self.has_tree:  # new counts give a new tree, whose nodes start again
            self.outputs[rows] = old.outputs

    def _copy_inputs(self, old: Weights[SettingsT, LayoutT], rows: Int32s) -> None:
        self.inputs[rows] = old.inputs
