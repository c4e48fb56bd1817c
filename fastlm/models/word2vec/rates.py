"""The automatic learning rates: one for each word, by how often the run will see it.

A rare word must learn from few examples, so it takes large steps. A frequent one has examples
enough to average their noise away, so it takes small ones, which also fall to zero over the run.
With n occurrences in all epochs, and the fraction t of the run done, a word's rows have the rate

    peak * (1 + n / RARE_COUNT) ^ -count_power * (1 - t) ^ (n / (n + DECAY_COUNT))

A rare word's rate hardly falls, since its last examples are its best: they meet trained vectors.
The rates follow from the counts, so unlike AdaGrad's they need no state in a file or on a cluster.

Further epochs repeat the same examples, whose noise such steps would fit. So they lower the peak,
and the lengths that rows start at. bench/defaults.py and bench/sweep.py score the constants.
"""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._native.training.records import RowRates
from fastlm.models.word2vec.settings import Word2VecSettings, adapts_rates, common_rate


class Tuning(NamedTuple):
    """The constants of an architecture, for one epoch."""

    peak_rate: float
    start_lengths: tuple[float, float]  # of an input row and of an output row
    weight_decay: float  # on a text of `USUAL_TOKENS`
    negatives_weight: int  # a set weighs as so many negatives at most. More only lower its noise
    count_power: float = 0.3
    max_scarcity: float = 8  # the most by which a small text multiplies the weight decay


TUNINGS = {
    "skipgram": Tuning(0.18, (1.0, 1.0), 0.04, 9),
    "cbow": Tuning(0.5, (2.3, 1.4), 0.02, 6, count_power=0.36, max_scarcity=5.5),
}
# Words learn from each other through their n-grams. So a word's own count says less about its rate,
# and a small text needs no more weight decay, which would shrink the rows of common endings.
SUBWORD_TUNINGS = {
    "skipgram": Tuning(0.09, (1.0, 1.0), 0.04, 9, count_power=0.15, max_scarcity=1),
    "cbow": Tuning(0.3, (2.3, 1.4), 0.015, 6, count_power=0.15, max_scarcity=1),
}
# Walks cross the same edges again and again, as further epochs repeat a text. So rows start short
# and learn slowly. Node2VecJob scales the weight decay to the graph.
NODE_TUNINGS = {
    "skipgram": Tuning(0.11, (0.1, 0.1), 0.6, 9, max_scarcity=1),
    "cbow": Tuning(0.3, (0.3, 0.3), 0.2, 6, max_scarcity=1),
}
RARE_COUNT = 15
DECAY_COUNT = 200  # occurrences, at which a rate falls as the square root of what is left
REPEAT_POWER = 0.25  # the peak rate is divided by the number of epochs to this power
MAX_REPEATS = 5  # epochs; further ones lower the rates no more
USUAL_CONTEXT = 6  # words. The gradients of a wider window add up to a longer step
# Less text is overfitted sooner. So the weight decay is multiplied by the scarcity of the text,
# which is (USUAL_TOKENS / its kept tokens) ** SCARCITY_POWER.
USUAL_TOKENS = 12e6
SCARCITY_POWER = 0.45
_LEVELS_PER_DOUBLING = 4  # of a count. The words of a level share a rate
_MAX_LEVEL = 255


class Rates(NamedTuple):
    """The common rate falls linearly from `first` to `last`. That of a word follows from it."""

    first: float
    last: float
    factors: Float64s | float  # each word's first rate, as a multiple of the common one
    of_rows: RowRates | None


class RateCurve:
    """The rule above, for words that are grouped into `levels` by their kept tokens."""

    def __init__(self, occurrences: Float64s, epochs: int, peak: float, count_power: float) -> None:
        levels = np.rint(np.log2(np.maximum(occurrences, 1) * epochs) * _LEVELS_PER_DOUBLING)
        self.levels = np.minimum(levels, _MAX_LEVEL).astype(np.uint8)
        counts = 2 ** (np.arange(int(self.levels.max()) + 1) / _LEVELS_PER_DOUBLING)
        peak /= _repeats(epochs) ** REPEAT_POWER
        self.first_rates = peak * (1 + counts / RARE_COUNT) ** -count_power  # of each level
        self._powers = counts / (counts + DECAY_COUNT)

    def row_rates(self, common_first: float, weight_decay: float = 0) -> RowRates:
        """Return the rates for a kernel whose common rate starts at `common_first`."""
        scales = (self.first_rates / common_first**self._powers).astype(np.float32)
        return RowRates(self.levels, scales, self._powers.astype(np.float32), weight_decay)


def plan_rates(settings: Word2VecSettings, occurrences: Float64s, context: int) -> Rates:
    """`occurrences` has each word's kept tokens, in all text that the model has been given."""
    if not adapts_rates(settings):
        first = common_rate(settings)
        return Rates(first, min(settings.min_learning_rate, first), 1.0, None)
    tuning = _tuning(settings)
    occurrences = np.maximum(occurrences, 1)
    peak = tuning.peak_rate * min(1, USUAL_CONTEXT / context) ** 0.5
    curve = RateCurve(occurrences, settings.epochs, peak, tuning.count_power)
    rates = curve.first_rates[curve.levels]
    first = float(np.average(rates, weights=occurrences))
    scarcity = min(tuning.max_scarcity, (USUAL_TOKENS / occurrences.sum()) ** SCARCITY_POWER)
    of_rows = curve.row_rates(first, tuning.weight_decay * scarcity)
    return Rates(first, min(settings.min_learning_rate, first), rates / first, of_rows)


def start_lengths(settings: Word2VecSettings) -> list[float] | None:
    """Return how long the input and the output rows start, unless that is as in word2vec.

    From its short inputs and zero outputs, much of an epoch passes before gradients have any size.
    """
    if not adapts_rates(settings):
        return None
    return [length / _repeats(settings.epochs) for length in _tuning(settings).start_lengths]


def negative_weight(settings: Word2VecSettings) -> float:
    """Return the weight of each negative in the loss."""
    if not adapts_rates(settings):
        return 1
    return min(1, _tuning(settings).negatives_weight / settings.negative)


def _tuning(settings: Word2VecSettings) -> Tuning:
    tunings = {"words": TUNINGS, "subwords": SUBWORD_TUNINGS, "nodes": NODE_TUNINGS}
    return tunings[settings._input_kind()][settings.architecture]


def _repeats(epochs: int) -> int:
    return min(epochs, MAX_REPEATS)
