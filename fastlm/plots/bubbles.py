"""Lays out distributions as circles, similar ones close together."""

import numpy as np

from fastlm._base.arrays import Float64s

_FILLED = 0.3  # of the square
_PAIRS = 20_000_000  # that may be looked at, over all rounds


def place_bubbles(chances: Float64s, sizes: Float64s) -> Float64s:
    """Return x, y and radius within the unit square. An area goes with its size, but for a floor.

    The centres start from the principal components of the roots, which is classical scaling of
    the Hellinger distances. Then circles that overlap push each other apart.
    """
    count, roots = len(sizes), np.sqrt(chances, dtype=np.float32)
    roots -= roots.mean(axis=0)
    values, axes = np.linalg.eigh((roots @ roots.T).astype(np.float64))
    points = np.zeros((count, 2))
    points[:, :count] = (axes * np.sqrt(np.abs(values)))[:, :-3:-1]
    points *= np.where(points[0] > 0, -1, 1)  # an axis's sign depends on the LAPACK in use
    radii = np.sqrt(_FILLED / np.pi * np.maximum(sizes, 0.2 / count))
    points = _centred(points, np.zeros(count)) * 0.8
    points += np.random.default_rng(0).normal(0, 1e-4, points.shape)  # parts equal topics
    wanted = 1.1 * (radii[:, None] + radii)
    for _ in range(min(300, _PAIRS // count**2)):
        apart = points[:, None] - points
        distances = np.maximum(np.linalg.norm(apart, axis=2), 1e-9)
        points += 0.3 * np.einsum("ijk,ij->ik", apart, np.maximum(wanted / distances - 1, 0))
    span = np.max((points + radii[:, None]).max(axis=0) - (points - radii[:, None]).min(axis=0))
    return np.column_stack([_centred(points, radii) + 0.5, radii / span])


def _centred(points: Float64s, radii: Float64s) -> Float64s:
    """Fit circles into a square of side 1 around the origin."""
    low, high = (points - radii[:, None]).min(axis=0), (points + radii[:, None]).max(axis=0)
    return (points - (low + high) / 2) / (np.max(high - low) or 1)
