"""The input and output matrices that a kernel trains."""

from typing import Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Float64s, Int32s, aligned_zeros, padded
from fastlm._base.checks import check_type
from fastlm._base.errors import SettingError
from fastlm._base.memory import require_memory
from fastlm._base.threads import map_slices
from fastlm._native.training.records import Bags
from fastlm.io.container import Contents
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.epochs import draw_key
from fastlm.training.settings import SettingsT
from fastlm.vectors.subword_rows import SubwordVectors
from fastlm.vectors.word_vectors import WordVectors

ROWS_AT_ONCE = 4096  # keeps temporary arrays small
_FLOATS_AT_ONCE = 1 << 18
# An alignment is fitted to the most frequent words: to so many, or to more for long vectors.
_MIN_ANCHORS = 4096
_ANCHORS_PER_DIMENSION = 20

LayoutT = TypeVar("LayoutT")


class Weights(Generic[SettingsT, LayoutT]):
    """Input and output rows, of which the first `size` floats are the vector.

    The padding after them is zero and stays so, since its gradient is a sum of padding. The
    `layout` says what each row stands for. By default it is the number of words.
    """

    def __init__(self, settings: SettingsT, layout: LayoutT) -> None:
        self.layout = layout
        self.size = settings.vector_size
        input_rows, output_rows, columns = self._shape()
        require_memory(
            4 * (input_rows * self.size + (input_rows + output_rows) * padded(columns)),
            f"the weights and vectors of {input_rows:,} rows",
            "lower `vector_size` or `max_vocab`, or raise `min_count`",
        )
        self.inputs = aligned_zeros(input_rows, columns)
        self.outputs = aligned_zeros(output_rows, columns)

    def _shape(self) -> tuple[int, int, int]:
        """Return the numbers of input rows, of output rows and of columns."""
        return cast(int, self.layout), cast(int, self.layout), self.size

    @staticmethod
    def make_layout(
        settings: SettingsT, words: Vocabulary, previous: LayoutT | None = None
    ) -> LayoutT:
        """Return the layout for these words, which may extend a `previous` one."""
        return cast(LayoutT, len(words))

    @staticmethod
    def stored_layout(contents: Contents, words: Vocabulary) -> LayoutT:
        return cast(LayoutT, len(words))

    def postprocessing(self, settings: SettingsT, edition: int) -> tuple[bool, bool]:
        """Say whether the word vectors add the output rows, and whether they are centred.

        A model keeps the `edition` of the automatic values that it was started with.
        """
        raise NotImplementedError

    def aligns_outputs(self, settings: SettingsT, edition: int) -> bool:
        """Say whether the word vectors add the output rows after `find_alignment`."""
        return settings.combine == "aligned"

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        raise NotImplementedError

    def matrices(self) -> list[Float32s]:
        """Return all that training changes, with its padding."""
        return [self.inputs, self.outputs]

    def parts(self) -> dict[str, Float32s]:
        """Return views of the matrices without their padding, by their names in a saved file."""
        return {
            "input_weights": self.inputs[:, : self.size],
            "output_weights": self.outputs[:, : self.size],
        }

    def word_rows(self) -> Float32s:
        """Return the input vector of each word."""
        return self.inputs[:, : self.size]

    def set_word_rows(self, words: NDArray[np.intp], rows: Float32s) -> None:
        self.word_rows()[words] = rows

    def bags(self) -> Bags | None:
        """Say which input rows each word is made of, if it is not just one."""
        return None

    def subwords(self, centered: bool) -> SubwordVectors | None:
        """Return a copy of what gives unseen words a vector."""
        return None

    def store(self, contents: Contents) -> None:
        contents.arrays.update(self.parts())

    def continue_from(self, old: "Weights[SettingsT, LayoutT]", rows: Int32s) -> None:
        """Copy the weights of a smaller vocabulary, whose words have these `rows` here."""
        self.inputs[rows], self.outputs[rows] = old.inputs, old.outputs

    def combined(
        self, summed: bool, centered: bool, threads: int, aligned: bool = False
    ) -> Float32s:
        """Return a copy of the words' rows, perhaps plus their output rows and minus their mean."""
        words, outputs = self.word_rows(), self.parts()["output_weights"]
        matrix = np.empty(words.shape, np.float32)
        alignment = find_alignment(outputs, words) if aligned else None

        def fill(rows: slice) -> Float64s | float:
            matrix[rows] = words[rows]
            if summed:
                matrix[rows] += outputs[rows] if alignment is None else outputs[rows] @ alignment
            return matrix[rows].sum(0, np.float64) if centered else 0

        def center(rows: slice) -> None:
            matrix[rows] -= mean

        sums = np.array(map_slices(fill, len(matrix), ROWS_AT_ONCE, threads))
        if centered:
            mean = (sums.sum(0) / len(matrix)).astype(np.float32)
            map_slices(center, len(matrix), ROWS_AT_ONCE, threads)
        return matrix


def find_alignment(outputs: Float32s, inputs: Float32s) -> Float32s:
    """Return the rotation and scale that bring the output rows nearest to the input rows.

    The two are noisy estimates of one vector, but point opposite ways in some directions, such as
    those of inflection, which a plain sum cancels. This is orthogonal Procrustes.
    """
    anchors = max(_MIN_ANCHORS, _ANCHORS_PER_DIMENSION * inputs.shape[1])
    source, target = (m[:anchors] - m[:anchors].mean(0, np.float64) for m in (outputs, inputs))
    left, _, right = np.linalg.svd(np.nan_to_num(source.T @ target))
    scale = np.linalg.norm(target) / (np.linalg.norm(source) or 1)
    return (scale * left @ right).astype(np.float32)


def are_finite(matrices: list[Float32s], threads: int) -> bool:
    """Check all values of contiguous matrices, with no large temporary array."""

    def check(part: slice) -> bool:
        return all(np.isfinite(matrix.ravel()[part]).all() for matrix in matrices)

    size = max((matrix.size for matrix in matrices), default=0)
    return all(map_slices(check, size, _FLOATS_AT_ONCE, threads))


def fill_uniform(matrix: Float32s, bound: float, random: np.random.Generator, threads: int) -> None:
    """Fill `matrix` from U(-bound, bound), with the same bits on any number of threads.

    A page is placed on the NUMA node that first touches it, so this also spreads the rows out.
    """
    key = draw_key(random)

    def fill(rows: slice) -> None:
        values = np.random.default_rng([key, rows.start]).random(matrix[rows].shape, np.float32)
        values -= 0.5
        np.multiply(values, 2 * bound, out=matrix[rows])

    map_slices(fill, len(matrix), ROWS_AT_ONCE, threads)


def check_pretrained(pretrained: WordVectors, vector_size: int | None) -> None:
    check_type("pretrained", pretrained, WordVectors)
    if vector_size not in (None, pretrained.vector_size):
        raise SettingError(
            f"the `pretrained` vectors have {pretrained.vector_size} dimensions: "
            f"set `vector_size` to that, not {vector_size}"
        )
