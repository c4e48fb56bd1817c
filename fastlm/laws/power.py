"""A power law, fitted as a straight line between logarithms."""

import numpy as np
from numpy.typing import ArrayLike


def fit_power(x: ArrayLike, y: ArrayLike) -> tuple[float, float, float]:
    """Return c and b of y = c x^b by least squares, and the R squared of that line."""
    log_x, log_y = np.log(x), np.log(y)
    if np.ptp(log_y) == 0:  # a level line fits exactly, but has no correlation
        return float(np.ravel(y)[0]), 0.0, 1.0
    slope, intercept = np.polyfit(log_x, log_y, 1)
    return float(np.exp(intercept)), float(slope), float(np.corrcoef(log_x, log_y)[0, 1] ** 2)
