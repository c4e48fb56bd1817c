"""Product quantisation: a byte stands for each slice of a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlm._base.arrays import Bytes, Float32s

CENTROIDS = 256


@dataclass(frozen=True, eq=False)
class Quantised:
    """A matrix. Its slices have `width` columns, but the last may have fewer."""

    codes: Bytes  # rows x slices
    centroids: Float32s  # CENTROIDS x columns: a code chooses a row of its own slice
    width: int
    norms: "Quantised | None" = None  # one column that scales the rows

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.centroids.shape[1]

    def __getitem__(self, rows: Any) -> Float32s:
        """Decode a slice or an array of rows."""
        columns = np.arange(self.shape[1])
        matrix = self.centroids[self.codes[rows][..., columns // self.width], columns]
        return np.ascontiguousarray(matrix if self.norms is None else matrix * self.norms[rows])
