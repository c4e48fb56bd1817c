"""The two matrices that a kernel trains."""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.memory import aligned_zeros, padded, require_memory

_ROWS_AT_ONCE = 4096  # keeps temporary arrays small


class Weights:
    """Input and output rows of `columns` floats, of which the first `size` are the vector.

    The padding after them is zero and stays so, since its gradient is a sum of padding.
    """

    def __init__(self, input_rows: int, output_rows: int, size: int, columns: int) -> None:
        require_memory(
            4 * (input_rows * size + (input_rows + output_rows) * padded(columns)),
            f"the weights and vectors of {input_rows:,} words",
            "lower `vector_size` or `max_vocab`, or raise `min_count`",
        )
        self.size = size
        self.inputs = aligned_zeros(input_rows, columns)
        self.outputs = aligned_zeros(output_rows, columns)

    def parts(self) -> dict[str, NDArray[np.float32]]:
        """Name views of all that training changes."""
        return {
            "input_weights": self.inputs[:, : self.size],
            "output_weights": self.outputs[:, : self.size],
        }

    def word_rows(self) -> NDArray[np.float32]:
        """Return what each word gives as an input."""
        return self.inputs[:, : self.size]

    def randomize(self, random: np.random.Generator) -> None:
        raise NotImplementedError

    def continue_from(self, old: "Weights", rows: NDArray[np.int32] | None) -> None:
        """Take over the rows of `old`. If the words were counted anew, `rows` is where they go."""
        places = slice(None) if rows is None else rows
        self.inputs[places], self.outputs[places] = old.inputs, old.outputs

    def are_finite(self) -> bool:
        return all(np.isfinite([m.min(), m.max()]).all() for m in (self.inputs, self.outputs))


def fill_uniform(matrix: NDArray[np.float32], reach: float, random: np.random.Generator) -> None:
    """Fill `matrix` from the uniform distribution between -reach and reach."""
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = matrix[start : start + _ROWS_AT_ONCE]
        rows[:] = (random.random(rows.shape, np.float32) - 0.5) * (2 * reach)
