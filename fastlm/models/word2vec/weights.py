"""Word2Vec's weights: input rows, and output rows for words, a tree's nodes, or both."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s
from fastlm._base.memory import aligned_zeros
from fastlm.models.word2vec.settings import Word2VecSettings
from fastlm.training.weights import Weights, fill_uniform


class Word2VecWeights(Weights):
    """The outputs are words, or the nodes if it `has_tree` alone. Under "both", it has `nodes`."""

    nodes: Float32s | None = None

    def __init__(self, words: int, size: int, objective: str, rows: int | None = None) -> None:
        super().__init__(rows or words, words, size, size)
        self.has_tree = objective == "hierarchical"
        if self.has_tree:
            self.outputs = self.outputs[:-1]
        elif objective == "both":
            self.nodes = aligned_zeros(words, size)[:-1]

    @classmethod
    def blank(cls, settings: Word2VecSettings, layout: Any) -> "Word2VecWeights":
        return Word2VecWeights(layout, settings.vector_size, settings.objective)

    @staticmethod
    def postprocessing(settings: Word2VecSettings, edition: int) -> tuple[bool, bool]:
        # Skip-gram's output rows blur inflections, which the first edition did not heed.
        is_sampled = settings.objective == "negative"
        sums_by_default = is_sampled and (settings.architecture == "cbow" or edition == 1)
        summed = sums_by_default if settings.combine is None else settings.combine == "sum"
        centered = summed or (is_sampled and settings.combine is None)
        return summed, centered if settings.center is None else settings.center

    def of_tree(self) -> "Word2VecWeights":
        """Return weights that share our rows, and whose outputs are the nodes."""
        tree = copy(self)
        if self.nodes is not None:
            tree.outputs, tree.nodes, tree.has_tree = self.nodes, None, True
        return tree

    def nodes_and_spare(self) -> Float32s:
        """Return a view of the nodes with the unused row after them: as many as there are words."""
        nodes: Any = self.of_tree().outputs
        return nodes.base.reshape(len(nodes) + 1, -1)[:, : self.size]

    def moved(self, view: Float32s) -> Float32s:
        """Leave the matrix of a `view` to its holders. Return the same view of a blank one."""
        matrices = {"inputs": self.inputs, "outputs": self.outputs, "nodes": self.nodes}
        name = next(name for name, own in matrices.items() if np.may_share_memory(view, own))
        blank = aligned_zeros(len(view), self.size)
        setattr(self, name, blank[: len(getattr(self, name))])
        return blank[:, : self.size]

    def parts(self) -> dict[str, Float32s]:
        nodes = {} if self.nodes is None else {"node_weights": self.nodes[:, : self.size]}
        return super().parts() | nodes

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        fill_uniform(self.inputs[:, : self.size], 1 / self.size, random, threads)

    def continue_from(self, old: Weights, rows: NDArray[np.int32] | None) -> None:
        if self.has_tree and rows is not None:
            self.inputs[rows] = old.inputs  # the nodes of a new tree ask other questions
        else:
            super().continue_from(old, rows)
        if self.nodes is not None and rows is None:
            self.nodes[:, : self.size] = old.parts()["node_weights"]

    def are_finite(self, threads: int) -> bool:
        has_finite_nodes = self.nodes is None or bool(np.isfinite(self.nodes).all())
        return has_finite_nodes and super().are_finite(threads)
