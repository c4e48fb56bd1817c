"""The formulas of TF-IDF, each chosen by name."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Log = Callable[[Any], Any]

# Of a term that `df` of `n` documents hold.
IDF: dict[str, Callable[[NDArray[np.int64], int, Log], NDArray[np.float64]]] = {
    "none": lambda df, n, log: np.ones(len(df)),
    "smooth": lambda df, n, log: log((1 + n) / (1 + df)) + 1,
}
