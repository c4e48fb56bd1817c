"""Packing and merging the changes of replicas, slowly."""

import numpy as np


def widen(packed):
    return (packed.astype(np.uint32) << 16).view(np.float32)


def pack(copies, rows, kept):
    fractions, exponents = np.frexp(copies.own[rows] - copies.agreed[rows])
    change = np.ldexp(np.sign(fractions) * np.floor(abs(fractions) * 256.0 + 0.5) / 256, exponents)
    copies.own[rows] -= (1 - kept) * change
    return (change.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def merge(copies, rows, packs, part, kept, release):
    for row, changes in zip(rows, widen(np.stack(packs, axis=1)).astype(float), strict=True):
        total = changes.sum(axis=0)
        gain = copies.gains[row]
        share = min(gain, (changes**2).sum() / (total**2).sum()) if total.any() else gain
        waiting = copies.waiting[row] + (gain - share) * total
        step = share * total + release * waiting
        copies.waiting[row] = (1 - release) * waiting
        copies.agreed[row] += step
        copies.own[row] += step - kept * changes[part]
