"""GloVe's rows. With the biases folded in, one dot product gives w . u + b + c:

input row    w  b  1  padding | their AdaGrad sums
output row   u  1  c  padding | their AdaGrad sums
"""

import numpy as np
from numpy.typing import NDArray

from fastlm._base.memory import aligned_zeros, padded
from fastlm.models.glove.settings import GloveSettings
from fastlm.training.weights import Weights, fill_uniform


class GloveWeights(Weights):
    def __init__(self, words: int, size: int) -> None:
        self._sums = padded(size + 2)
        super().__init__(words, words, size, 2 * self._sums)
        self.inputs[:, size + 1] = self.outputs[:, size] = 1
        self.inputs[:, self._sums :] = self.outputs[:, self._sums :] = 1

    @classmethod
    def blank(cls, settings: GloveSettings, layout: int) -> "GloveWeights":
        return GloveWeights(layout, settings.vector_size)

    @staticmethod
    def postprocessing(settings: GloveSettings, edition: int) -> tuple[bool, bool]:
        return settings.combine != "input", bool(settings.center)

    def parts(self) -> dict[str, NDArray[np.float32]]:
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


def column_rates(size: int, rate: float) -> NDArray[np.float32]:
    """For an input row, a frozen one and an output row. Stanford's biases step without the rate."""
    rates = aligned_zeros(3, size + 2)
    rates[[0, 2], :size] = rate
    rates[:2, size] = rates[2, size + 1] = 1
    return rates
