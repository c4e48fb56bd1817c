"""Which rows each thread keeps private.

Between two merges, every thread moves its copy of a hot row toward the same optimum. The sum of
their changes would overshoot once for each thread, and diverges at 32, so a merge takes their mean.
A private row therefore learns only as fast as one thread sees it, and must be that hot.
"""

import numpy as np
from numpy.typing import NDArray

PRIVATE_BYTES = 448 << 10  # of each matrix, for each thread
MERGE_EVERY = 16_384  # centres
MIN_VISITS = 2000  # by each thread in an epoch


def count_private_rows(visits: NDArray[np.float64], threads: int, row_bytes: int) -> int:
    """Count the first rows that are hot enough, from the centres that visit each in an epoch."""
    if threads == 1:
        return 0
    is_hot = visits[: PRIVATE_BYTES // row_bytes] >= MIN_VISITS * threads
    return int(np.logical_and.accumulate(is_hot).sum())
