"""Which rows each thread keeps private, and how much of their change it merges.

Between two merges, every thread moves its copy of a hot row toward the same optimum. The sum of
their changes would overshoot once for each thread, and diverges with 32, so a merge takes their
mean. Such a row then learns only as fast as one thread sees it, and must be hot enough for that.
bench/staleness.py is the check of these figures.
"""

import numpy as np
from numpy.typing import NDArray

PRIVATE_BYTES = 256 << 10  # of each matrix, for each thread
MERGE_EVERY = 16_384  # centres
WORD_VISITS = 8000  # that each thread must pay to a word's row in an epoch
NODE_VISITS = 2000  # and to a node of the tree, which has less to learn
_UNSETTLED = 160  # updates between two merges that leave a row short of its optimum


def merge_shares(
    visits: NDArray[np.float64], pace: float, needed: int, threads: int, row_bytes: int
) -> NDArray[np.float32]:
    """Return the share for each private row, from how many of an epoch's centres visit each.

    `pace` turns those visits into a thread's updates between two merges.
    """
    visits = np.minimum.accumulate(visits[: PRIVATE_BYTES // row_bytes if threads > 1 else 0])
    is_hot = visits >= needed * threads
    # Two threads cannot overshoot a row that neither has taken far, so it may take their sum.
    shares = (_UNSETTLED / np.maximum(visits * pace, _UNSETTLED)).clip(min=0.5)
    if threads == 2 and (is_hot | (shares == 1)).all():
        return shares.astype(np.float32)
    return np.full(is_hot.sum(), 1 / threads, np.float32)
