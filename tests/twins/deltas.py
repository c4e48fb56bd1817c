"""Packing and merging the deltas of replicas, slowly."""

import numpy as np


def from_bfloat16(packed):
    return (packed.astype(np.uint32) << 16).view(np.float32)


def pack(matrix, rows, retained):
    mantissas, exponents = np.frexp(matrix.local_rows[rows] - matrix.global_rows[rows])
    delta = np.ldexp(np.sign(mantissas) * np.floor(abs(mantissas) * 256.0 + 0.5) / 256, exponents)
    matrix.local_rows[rows] -= (1 - retained) * delta
    return (delta.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def merge(matrix, rows, received, shard, retained, release):
    by_row = from_bfloat16(np.stack(received, axis=1)).astype(float)
    for row, deltas in zip(rows, by_row, strict=True):
        total = deltas.sum(axis=0)
        gain = matrix.gains[row]
        fraction = min(gain, (deltas**2).sum() / (total**2).sum()) if total.any() else gain
        momentum = matrix.momentum[row] + (gain - fraction) * total
        step = fraction * total + release * momentum
        matrix.momentum[row] = (1 - release) * momentum
        matrix.global_rows[row] += step
        matrix.local_rows[row] += step - retained * deltas[shard]
