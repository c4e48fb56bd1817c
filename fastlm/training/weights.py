"""The two matrices that a kernel trains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.memory import aligned_zeros, padded, require_memory
from fastlm._base.threads import map_slices
from fastlm._native.training.records import Bags
from fastlm.io.container import Contents
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.subword_rows import Subwords

_ROWS_AT_ONCE = 4096  # keeps temporary arrays small


class Weights:
    """Input and output rows of `columns` floats, of which the first `size` are the vector.

    The padding after them is zero and stays so, since its gradient is a sum of padding.
    """

    def __init__(self, input_rows: int, output_rows: int, size: int, columns: int) -> None:
        require_memory(
            4 * (input_rows * size + (input_rows + output_rows) * padded(columns)),
            f"the weights and vectors of {input_rows:,} rows",
            "lower `vector_size` or `max_vocab`, or raise `min_count`",
        )
        self.size = size
        self.inputs = aligned_zeros(input_rows, columns)
        self.outputs = aligned_zeros(output_rows, columns)

    @classmethod
    def blank(cls, settings: Any, layout: Any) -> "Weights":
        """Allocate weights for the settings of this class's model, and a `layout`."""
        raise NotImplementedError

    @staticmethod
    def lay_out(settings: Any, words: Vocabulary, before: "Weights | None" = None) -> Any:
        """Work out the `layout` for these words, which may continue some weights `before`."""
        return len(words)

    @staticmethod
    def stored_layout(contents: Contents, words: Vocabulary) -> Any:
        return len(words)

    @staticmethod
    def postprocessing(settings: Any, edition: int) -> tuple[bool, bool]:
        """Say whether the word vectors add the output rows, and whether they are centred.

        A model keeps the `edition` of the automatic values that it was started with.
        """
        raise NotImplementedError

    @property
    def layout(self) -> Any:
        """All that `blank` needs beside the settings: here, the number of words."""
        return len(self.inputs)

    def parts(self) -> dict[str, NDArray[np.float32]]:
        """Name views of all that training changes."""
        return {
            "input_weights": self.inputs[:, : self.size],
            "output_weights": self.outputs[:, : self.size],
        }

    def word_rows(self) -> NDArray[np.float32]:
        """Return what each word gives as an input."""
        return self.inputs[:, : self.size]

    def set_word_rows(self, words: NDArray[np.intp], rows: NDArray[np.float32]) -> None:
        self.word_rows()[words] = rows

    def bags(self) -> Bags | None:
        """Say which input rows each word is made of, if not just its own."""
        return None

    def subwords(self, centered: bool) -> Subwords | None:
        """Return a copy of what gives unseen words a vector."""
        return None

    def store(self, contents: Contents) -> None:
        contents.arrays.update(self.parts())

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        raise NotImplementedError

    def continue_from(self, old: "Weights", rows: NDArray[np.int32] | None) -> None:
        """Take over the rows of `old`. If the words were counted anew, `rows` is where they go."""
        places = slice(None) if rows is None else rows
        self.inputs[places], self.outputs[places] = old.inputs, old.outputs

    def are_finite(self, threads: int) -> bool:
        def check(rows: slice) -> bool:
            parts = self.inputs[rows], self.outputs[rows]
            return all(np.isfinite([p.min(initial=0), p.max(initial=0)]).all() for p in parts)

        count = max(len(self.inputs), len(self.outputs))
        return all(map_slices(check, count, _ROWS_AT_ONCE, threads))

    def combined(self, summed: bool, centered: bool, threads: int) -> NDArray[np.float32]:
        """Return a copy of the words' rows, perhaps with their output rows and less their mean."""
        words, outputs = self.word_rows(), self.parts()["output_weights"]
        matrix = np.empty(words.shape, np.float32)

        def fill(rows: slice) -> Any:
            matrix[rows] = words[rows]
            if summed:
                matrix[rows] += outputs[rows]
            return matrix[rows].sum(0, np.float64) if centered else None

        def center(rows: slice) -> None:
            matrix[rows] -= mean

        sums = map_slices(fill, len(matrix), _ROWS_AT_ONCE, threads)
        if centered:
            mean = (np.sum(sums, 0) / len(matrix)).astype(np.float32)
            map_slices(center, len(matrix), _ROWS_AT_ONCE, threads)
        return matrix


def fill_uniform(
    matrix: NDArray[np.float32], reach: float, random: np.random.Generator, threads: int
) -> None:
    """Fill `matrix` evenly between -reach and reach, with the same bits on any threads.

    A page lies near the core that first touches it, so this also spreads the rows over the machine.
    """
    key = int(random.integers(2**63))

    def fill(rows: slice) -> None:
        values = np.random.default_rng([key, rows.start]).random(matrix[rows].shape, np.float32)
        values -= 0.5
        np.multiply(values, 2 * reach, out=matrix[rows])

    map_slices(fill, len(matrix), _ROWS_AT_ONCE, threads)
