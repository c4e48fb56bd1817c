"""Fits the map from SVMs' scores to logits, by maximum likelihood on held-out texts.

This is Platt scaling (Platt, 1999) with a piecewise linear link in place of a line. All labels
share the link, so it needs few texts, and it rises everywhere, so it keeps the scores' order. Two
classes also get a fitted threshold.
"""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int64s
from fastlm._base.threads import blas_threads
from fastlm._native.classifier.records import LINK_KNOTS, LINK_LIMIT

_KNOTS = np.linspace(-LINK_LIMIT, LINK_LIMIT, LINK_KNOTS)
_PIECES = len(_KNOTS) - 1
_MIN_SLOPE = 0.5
_ONE_VERSUS_ALL_SLOPE = 4.0  # where nothing is known
_SOFTMAX_SLOPE = 2.0  # the same, and the logarithm of the number of labels is added
# The weights of the penalties: on a bend in the link, and on a change in any parameter.
_SMOOTHNESS, _RIDGE = 0.2, 0.01
_MIN_TEXTS = 30  # with fewer, the held-out scores mislead
_MIN_SMOOTHING = 5e-4  # of the targets, so that no probability rounds to 1
_TOP_LABELS, _SAMPLED_LABELS = 24, 12  # of each text; the latter stand for all the rest
_MAX_STEPS, _MAX_HALVINGS = 30, 20
_TOLERANCE = 0.05  # of the summed log likelihood


class HeldOut(NamedTuple):
    """A row for each text and a column for each label, and then a weight for each text."""

    scores: Float32s
    is_true: np.ndarray
    weights: Float64s


def linear_link(slope: float) -> Float32s:
    return (slope * _KNOTS).astype(np.float32)


def fit_link(held_out: HeldOut, is_softmax: bool, seed: int) -> tuple[Float32s, Float32s]:
    """Return the link's values at its knots, and each label's shift."""
    label_count = held_out.scores.shape[1]
    sides = np.array([-0.5, 0.5]) if label_count == 2 else np.zeros(label_count)
    slope = _SOFTMAX_SLOPE + np.log(label_count) if is_softmax else _ONE_VERSUS_ALL_SLOPE
    parameters = np.append(np.full(_PIECES, slope), [0, 0])  # then the threshold and a constant
    if len(held_out.weights) >= _MIN_TEXTS:
        likelihood = _Likelihood(held_out, sides, is_softmax, seed)
        with blas_threads(1):
            parameters = _minimise(likelihood, parameters)
    link = _piece_lengths(_KNOTS) @ parameters[:_PIECES] + parameters[-1]
    return link.astype(np.float32), (parameters[-2] * sides).astype(np.float32)


def _piece_lengths(scores: np.ndarray) -> np.ndarray:
    """Return how much of each piece lies between 0 and each score, with the score's sign."""
    starts = np.append(-np.inf, _KNOTS[1:-1]).astype(scores.dtype)
    ends = np.append(_KNOTS[1:-1], np.inf).astype(scores.dtype)
    return scores[..., None].clip(starts, ends) - np.clip(0, starts, ends)


class _Likelihood:
    """The logits are linear in the parameters, so the loss is convex."""

    def __init__(self, held_out: HeldOut, sides: Float64s, is_softmax: bool, seed: int) -> None:
        scores, is_true, weights = held_out
        label_count = scores.shape[1]
        labels, self._counts = _sample_labels(held_out, np.random.default_rng(seed))
        lengths = _piece_lengths(np.take_along_axis(scores, labels, 1))
        others = sides[labels], np.ones(labels.shape)
        self._terms = np.dstack([lengths, *others]).astype(np.float32)
        self._is_softmax = is_softmax
        self._weights = (weights / weights.mean())[:, None]
        targets = np.take_along_axis(is_true, labels, 1).astype(float)
        if is_softmax:
            targets /= targets.sum(1, keepdims=True)
        smoothing = max(1 / (len(scores) + 2), _MIN_SMOOTHING)
        shares = self._counts / label_count
        if is_softmax and label_count == 2 and targets.any(0).all():
            shares = np.average(targets, 0, weights)  # equal ones would inflate a rare class
        self._targets = (1 - smoothing) * targets + smoothing * shares

    def evaluate(self, parameters: Float64s) -> tuple[float, Float64s]:
        """Return the loss, and the probabilities."""
        terms = self._terms.reshape(-1, len(parameters))
        logits = (terms @ parameters.astype(np.float32)).reshape(self._targets.shape).astype(float)
        if self._is_softmax:
            logits -= logits.max(1, keepdims=True)
            probabilities = self._counts * np.exp(logits)
            totals = probabilities.sum(1, keepdims=True)
            losses = self._targets * (np.log(totals) - logits)
            return float((self._weights * losses).sum()), probabilities / totals
        softplus = np.logaddexp(0, logits)
        losses = self._counts * softplus - self._targets * logits
        return float((self._weights * losses).sum()), np.exp(logits - softplus)

    def derivatives(self, probabilities: Float64s) -> tuple[Float64s, Float64s]:
        """Return the gradient and the Hessian."""
        terms = self._terms
        if self._is_softmax:
            terms = terms - probabilities.astype(np.float32)[:, None] @ terms
            expected = curvatures = probabilities
        else:
            expected = self._counts * probabilities
            curvatures = expected * (1 - probabilities)
        terms = terms.reshape(-1, terms.shape[2])
        errors = (self._weights * (expected - self._targets)).astype(np.float32).ravel()
        scaled = terms * np.sqrt(self._weights * curvatures).astype(np.float32).reshape(-1, 1)
        return errors @ terms, scaled.T @ scaled


def _sample_labels(held_out: HeldOut, random: np.random.Generator) -> tuple[Int64s, Float64s]:
    """Choose each text's true and top labels, and some others. Return how many each stands for."""
    text_count, label_count = held_out.scores.shape
    top = _TOP_LABELS + int(held_out.is_true.sum(1).max())
    if label_count <= top + _SAMPLED_LABELS:
        return np.tile(np.arange(label_count), (text_count, 1)), np.ones(label_count)
    order = np.argpartition(np.where(held_out.is_true, -np.inf, -held_out.scores), top, axis=1)
    drawn = random.integers(top, label_count, (text_count, _SAMPLED_LABELS))
    labels = np.hstack([order[:, :top], np.take_along_axis(order, drawn, 1)])
    return labels, np.repeat([1, (label_count - top) / _SAMPLED_LABELS], [top, _SAMPLED_LABELS])


def _minimise(likelihood: _Likelihood, start: Float64s) -> Float64s:
    """Take projected Newton steps on the penalised loss, with a backtracking line search."""
    identity = np.eye(len(start))
    bends = np.diff(identity[:_PIECES], axis=0)
    penalty = _SMOOTHNESS * bends.T @ bends + _RIDGE * identity
    bounds = np.where(np.arange(len(start)) < _PIECES, _MIN_SLOPE, -np.inf)
    parameters = start
    loss, probabilities = likelihood.evaluate(parameters)
    for _ in range(_MAX_STEPS):
        gradient, hessian = likelihood.derivatives(probabilities)
        gradient = gradient + penalty @ (parameters - start)
        free = np.flatnonzero((parameters > bounds) | (gradient < 0))
        step = np.zeros(len(start))
        step[free] = np.linalg.solve((hessian + penalty)[np.ix_(free, free)], gradient[free])
        if step @ gradient < _TOLERANCE:
            break
        for halvings in range(_MAX_HALVINGS):
            trial = np.maximum(parameters - step / 2**halvings, bounds)
            trial_loss, probabilities = likelihood.evaluate(trial)
            trial_loss += (trial - start) @ penalty @ (trial - start) / 2
            if trial_loss < loss:
                break
        else:
            break
        parameters, loss = trial, trial_loss
    return parameters
