"""GloVe's rows. With the biases folded in, one dot product gives w . u + b + c:

input row    w  b  1  padding | their AdaGrad sums
output row   u  1  c  padding | their AdaGrad sums
"""

import numpy as np

from fastlm._base.arrays import Float32s, aligned_zeros, padded
from fastlm.models.glove.settings import GloveSettings
from fastlm.training.weights import Weights, fill_uniform


class GloveWeights(Weights[GloveSettings, int]):
    def __init__(self, settings: GloveSettings, layout: int) -> None:
        self._sums = padded(settings.vector_size + 2)  # the column where they begin
        super().__init__(settings, layout)
        self.inputs[:, self.size + 1] = self.outputs[:, self.size] = 1
        self.inputs[:, self._sums :] = self.outputs[:, self._sums :] = 1

    def _shape(self) -> tuple[int, int, int]:
        return self.layout, self.layout, 2 * self._sums

    def postprocessing(self, settings: GloveSettings, edition: int) -> tuple[bool, bool]:
        return settings.combine != "input", bool(settings.center)

    def parts(self) -> dict[str, Float32s]:
        size, sums = self.size, self._sums
        return super().parts() | {
            "input_biases": self.inputs[:, size],
            "output_biases": self.outputs[:, size + 1],
            "input_weight_sums": self.inputs[:, sums : sums + size],
            "output_weight_sums": self.outputs[:, sums : sums + size],
            "input_bias_sums": self.inputs[:, sums + size],
            "output_bias_sums": self.outputs[:, sums + size + 1],
        }

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        for name, part in self.parts().items():
            if not name.endswith("_sums"):
                fill_uniform(part, 0.5 / self.size, random, threads)


def column_rates(size: int, rate: float) -> Float32s:
    """Return the rate of each column of an input row, of a frozen one and of an output row.

    As in Stanford's code, the biases have a rate of 1. The constant columns have 0.
    """
    rates = aligned_zeros(3, size + 2)
    rates[[0, 2], :size] = rate
    rates[:2, size] = rates[2, size + 1] = 1
    return rates
