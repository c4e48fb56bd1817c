"""Fits the map from SVMs' scores to logits, by maximum likelihood on held-out texts.

This is Platt scaling (Platt, 1999) with a piecewise linear link in place of a line. All labels
share the link, so it needs few texts. A label's logit also depends on its rival, the best other
label of the text. The bounds on the parameters keep the order of a text's scores. Two classes also
get a fitted threshold.
"""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int64s
from fastlm._base.threads import blas_threads
from fastlm._native.classifier.records import LINK_LIMIT, Calibration

# Among many labels of few texts, most scores lie just above -1, so the pieces are shortest there.
_BENDS = np.array([-32, -31, -30, -28, -24, -16, -8, 0, 8, 16, 32]) / 32
_KNOTS = np.linspace(-LINK_LIMIT, LINK_LIMIT, 97)  # evenly spaced, and with all the bends

# The parameters are the slope of each piece, and then these.
_PIECES = len(_BENDS) + 1
_RIVAL_LOWERS, _RIVAL_RAISES, _THRESHOLD, _CONSTANT = range(_PIECES, _PIECES + 4)
_MIN_SLOPE = 0.5
_BOUNDS = np.array([*[_MIN_SLOPE] * _PIECES, 0, 0, -np.inf, -np.inf])

_ONE_VERSUS_ALL_SLOPE = 4.0  # where nothing is known
_SOFTMAX_SLOPE = 2.0  # the same, and the logarithm of the number of labels is added
# The weights of the penalties: on a bend in the link, and on a change in any parameter.
_SMOOTHNESS, _RIDGE = 0.05, 0.0025
_TWO_CLASS_PENALTY = 10  # times those, since two classes need no steep pieces
_MIN_TEXTS = 30  # with fewer, the held-out scores mislead
_MIN_SMOOTHING = 0.004  # of the targets, since new texts are less regular than held-out ones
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


def calibrate(held_out: HeldOut, intercepts: Float32s, is_softmax: bool, seed: int) -> Calibration:
    """An SVM's intercept is the mean sign of its texts, and so tells its label's share of them."""
    label_count = len(intercepts)
    sides = np.array([-0.5, 0.5]) if label_count == 2 else np.zeros(label_count)
    slope = _SOFTMAX_SLOPE + np.log(label_count) if is_softmax else _ONE_VERSUS_ALL_SLOPE
    parameters = np.zeros(len(_BOUNDS))
    parameters[:_PIECES] = slope
    penalty = _penalty()
    if is_softmax and label_count == 2:
        # Until held-out texts tell otherwise, a text of unknown words gets the classes' shares.
        log_shares = np.log((1 + intercepts).clip(np.finfo(np.float32).eps))
        parameters[_THRESHOLD] = 2 * sides @ (log_shares - slope * intercepts)
        penalty *= _TWO_CLASS_PENALTY
    if len(held_out.weights) >= _MIN_TEXTS:
        likelihood = _Likelihood(held_out, sides, is_softmax, seed)
        with blas_threads(1):
            parameters = _minimise(likelihood, parameters, penalty)
    slopes = parameters[:_PIECES] + parameters[_RIVAL_RAISES]
    link = _piece_lengths(_KNOTS) @ slopes + parameters[_CONSTANT]
    shifts = parameters[_THRESHOLD] * sides
    rival_weight = float(parameters[_RIVAL_RAISES] - parameters[_RIVAL_LOWERS])
    return Calibration(intercepts, link.astype(np.float32), shifts.astype(np.float32), rival_weight)


def _penalty() -> Float64s:
    identity = np.eye(len(_BOUNDS))
    bends = np.diff(identity[:_PIECES], axis=0)
    return _SMOOTHNESS * bends.T @ bends + _RIDGE * identity


def _piece_lengths(scores: np.ndarray) -> np.ndarray:
    """Return how much of each piece lies between 0 and each score, with the score's sign."""
    starts = np.append(-np.inf, _BENDS).astype(scores.dtype)
    ends = np.append(_BENDS, np.inf).astype(scores.dtype)
    return scores[..., None].clip(starts, ends) - np.clip(0, starts, ends)


def _terms(scores: Float32s, sides: Float64s) -> Float32s:
    """Return what each parameter multiplies in each logit."""
    second, best = np.hsplit(np.sort(scores)[:, -2:], 2)
    rivals = np.where(scores == best, second, best)
    terms = np.ones((*scores.shape, len(_BOUNDS)), np.float32)
    terms[..., :_PIECES] = _piece_lengths(scores)
    terms[..., _RIVAL_LOWERS] = -rivals
    terms[..., _RIVAL_RAISES] = rivals + scores  # or the second label could overtake the best
    terms[..., _THRESHOLD] = sides
    return terms


class _Likelihood:
    """The logits are linear in the parameters, so the loss is convex."""

    def __init__(self, held_out: HeldOut, sides: Float64s, is_softmax: bool, seed: int) -> None:
        scores, is_true, weights = held_out
        label_count = scores.shape[1]
        labels, self._counts = _sample_labels(held_out, np.random.default_rng(seed))
        self._terms = _terms(np.take_along_axis(scores, labels, 1), sides[labels])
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


def _minimise(likelihood: _Likelihood, start: Float64s, penalty: Float64s) -> Float64s:
    """Take projected Newton steps on the penalised loss, with a backtracking line search."""
    parameters = start
    loss, probabilities = likelihood.evaluate(parameters)
    for _ in range(_MAX_STEPS):
        gradient, hessian = likelihood.derivatives(probabilities)
        gradient = gradient + penalty @ (parameters - start)
        free = np.flatnonzero((parameters > _BOUNDS) | (gradient < 0))
        step = np.zeros(len(start))
        step[free] = np.linalg.solve((hessian + penalty)[np.ix_(free, free)], gradient[free])
        if step @ gradient < _TOLERANCE:
            break
        for halvings in range(_MAX_HALVINGS):
            trial = np.maximum(parameters - step / 2**halvings, _BOUNDS)
            trial_loss, probabilities = likelihood.evaluate(trial)
            trial_loss += (trial - start) @ penalty @ (trial - start) / 2
            if trial_loss < loss:
                break
        else:
            break
        parameters, loss = trial, trial_loss
    return parameters
