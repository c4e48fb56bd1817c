"""The classifier, one feature at a time."""

import math
import re
from collections import Counter

import numpy as np

from twins.subwords import hashed as fasttext_hash
from twins.subwords import ngrams


def features(text, spec, stop_words=()):
    """Return a text's words, and the buckets of its word n-spec and character n-spec."""
    words = [word for word in text.split() if not word.startswith("__label__")]
    if spec.fold:
        words = re.findall(r"\w+|\S", " ".join(words).lower())
    words = [word for word in words if word not in stop_words]
    character_ngrams = [
        fasttext_hash(gram) % spec.buckets
        for word in words
        for gram in ngrams(word, spec.min_n, spec.max_n)
    ]
    words.append("</s>")
    hashes, word_ngrams = [(fasttext_hash(word) ^ 2**31) - 2**31 for word in words], []
    for at, hashed in enumerate(hashes):
        for following in hashes[at + 1 : at + spec.word_ngrams]:
            hashed = (hashed * 116049371 + following) % 2**64
            word_ngrams.append(hashed % spec.buckets)
    return words, word_ngrams, character_ngrams


def weights(text, known):
    """Return the weight of each row of some `Features`."""
    words, word_ngrams, character_ngrams = features(text, known.spec, known.stop_words)
    row_of_bucket = {
        bucket: row for row, bucket in enumerate(known.buckets.tolist(), len(known.words))
    }
    word_rows = [known.words.index.get(word) for word in words]
    word_ngrams, character_ngrams = (
        [row_of_bucket.get(bucket) for bucket in group] for group in (word_ngrams, character_ngrams)
    )
    result = np.zeros(len(known))
    if known.idf is None:
        rows = [row for row in word_rows + word_ngrams + character_ngrams if row is not None]
        np.add.at(result, rows, 1)
        return result / (
            len(rows) + (0 if known.is_pruned else (word_ngrams + character_ngrams).count(None))
        )
    idf = known.idf.astype(float)
    words_and_ngrams = (word_rows, 1), (word_ngrams, known.spec.word_ngram_weight)
    characters = ((character_ngrams, 1),)
    for kinds, length in ((words_and_ngrams, 1), (characters, known.spec.character_norm)):
        part, unknown = np.zeros(len(known)), 0
        for rows, weight in kinds:
            counts = Counter(rows)
            unknown += counts.pop(None, 0) * weight**2
            for row, count in counts.items():
                part[row] = (1 + math.log(count)) * idf[row] * weight
        result += length * part / (math.sqrt(part @ part + unknown * idf.max() ** 2) or 1)
    result[known.words.index["</s>"]] = 0.5
    return result


def tree(counts):
    """Return fastText's path to each label, as its output rows and the sign of each branch."""
    size, weight, parent = len(counts), list(counts), {}
    leaf, inner = size - 1, size
    for node in range(size, 2 * size - 1):
        weight.append(math.inf)
        children = []
        for sign in (-1, 1):
            if leaf >= 0 and weight[leaf] < weight[inner]:
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner + 1
            parent[child] = node, sign
            children.append(child)
        weight[node] = sum(weight[child] for child in children)
    paths = [[] for _ in counts]
    for node, path in enumerate(paths):
        while node in parent:
            node, sign = parent[node]
            path.append((node - size, sign))
    return paths


def logits(sums, intercepts, link, shifts, rival_weight):
    """The outer pieces of the link go on for ever: here, for a thousand times their length."""
    knots = np.linspace(-1.5, 1.5, len(link))
    extended = [
        [v[0] - 1000 * (v[1] - v[0]), *v, v[-1] + 1000 * (v[-1] - v[-2])]
        for v in (knots, link.astype(float))
    ]
    scores = sums + intercepts
    rivals = np.stack([np.delete(scores, j, -1).max(-1) for j in range(len(shifts))], -1)
    return np.interp(scores, *extended) + rival_weight * rivals + shifts


def descend(bags, signed_costs, intercept, passes):
    """Return the weights of one SVM after dual coordinate descent on the rows of `bags`."""
    weights, duals = np.zeros(bags.shape[1]), np.zeros(len(bags))
    for i in list(np.flatnonzero(signed_costs)) * passes:
        sign, diagonal = np.sign(signed_costs[i]), 0.5 / abs(signed_costs[i])
        gradient = sign * (bags[i] @ weights + intercept) - 1 + diagonal * duals[i]
        change = max(-duals[i], -gradient / (bags[i] @ bags[i] + diagonal))
        duals[i] += change
        weights += sign * change * bags[i]
    return weights


def sigmoid(score):
    return 1 / (1 + np.exp(-score))


def probabilities(scores, objective, counts, uses_table):
    """`scores` are those of fastText's output rows."""
    if objective == "softmax":
        return np.exp(scores) / np.exp(scores).sum()
    if objective == "hierarchical":
        paths = tree(counts)
        return np.array([math.prod(sigmoid(s * scores[row]) for row, s in p) for p in paths])
    if not uses_table:
        return sigmoid(scores)
    return np.where(abs(scores) > 8, scores > 0, sigmoid(np.floor(32 * (scores + 8)) / 32 - 8))


def loss_and_gradient(scores, signs, objective, margin):
    """Return the loss and its gradient, negated. A row with the sign 0 takes no part."""
    if margin:
        violation = np.maximum(margin - signs * scores, 0)
        return violation @ violation / margin**2, signs * violation
    if objective == "softmax":
        softmax = np.exp(scores) / np.exp(scores).sum()
        return -np.log(softmax[signs > 0].item()), (signs > 0) - softmax
    return -np.log(sigmoid(signs * scores)) @ abs(signs), signs * sigmoid(-signs * scores)


def train_batch(inputs, outputs, bags, signs, objective, margin, rate):
    """Train on rows of weights, in place. Return the summed loss."""
    hidden = bags @ inputs
    scores = hidden if outputs is None else hidden @ outputs.T
    results = [
        loss_and_gradient(*pair, objective, margin) for pair in zip(scores, signs, strict=True)
    ]
    updates = rate * np.array([gradient for _, gradient in results])
    inputs += bags.T @ (updates if outputs is None else updates @ outputs)
    if outputs is not None:
        outputs += updates.T @ hidden
    return sum(loss for loss, _ in results)
