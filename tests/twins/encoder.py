"""The text encoder a bag at a time, in float64, with the kernel's random draws."""

import numpy as np

from twins.word2vec import below, random_bits

GIVEN, LENGTH, OPENING, START, OVERLAP, FIRST_TOKEN = range(6)


def tfidf(tokens, idf):
    counts = np.bincount([token for token in tokens if token >= 0], minlength=len(idf))
    return np.where(counts > 0, 1 + np.log(np.maximum(counts, 1)), 0) * idf


def unit(rows):
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(norms > 0, norms, np.inf), norms


def draw_pair(task, passage, key):
    def happens(index, probability):
        return random_bits(key, index) % 2**31 < int(probability * 2**31)

    sampling, (ids, bounds) = task.sampling, task.passages
    tokens, query = (ids[slice(*pair)].tolist() for pair in bounds[passage].reshape(2, 2))
    span = range(0)
    if not query or not (len(tokens) < 2 or happens(GIVEN, sampling.given)):
        extra = below(random_bits(key, LENGTH), sampling.max_span - sampling.min_span + 1)
        length = min(sampling.min_span + extra, len(tokens) // 2)
        start = below(random_bits(key, START), len(tokens) - length + 1)
        start = 0 if happens(OPENING, sampling.opening) else start
        span = range(start, start + length)
        query = [tokens[i] for i in span]
    hidden = () if happens(OVERLAP, sampling.overlap) else span
    kept = [i for i in range(len(tokens)) if happens(FIRST_TOKEN + i, sampling.keep)]
    return query, [tokens[i] for i in kept if i not in hidden]


def step(task, passages, key):
    """Return the loss of a batch, and the rows and AdaGrad sums after it."""
    pairs = [draw_pair(task, passage, random_bits(key, int(passage))) for passage in passages]
    bags = np.array([[tfidf(text, task.idf) for text in side] for side in zip(*pairs, strict=True)])
    vectors, norms = unit(bags @ task.rows.astype(np.float64))
    queries, positives = vectors
    odds = np.exp(queries @ positives.T / task.temperature)
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    errors = probabilities - np.eye(len(passages))
    gradients = np.array([errors @ positives, errors.T @ queries])
    gradients -= vectors * (gradients * vectors).sum(axis=2, keepdims=True)
    gradients = np.einsum("sbw,sbd->wd", bags, gradients / np.where(norms > 0, norms, np.inf))
    sums = task.adagrad_sums + (gradients**2).mean(axis=1)
    rows = task.rows - task.learning_rate * gradients / np.sqrt(sums)[:, None]
    return -np.log(probabilities.diagonal()).sum(), rows, sums
