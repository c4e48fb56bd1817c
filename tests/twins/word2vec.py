"""Word2Vec a prediction at a time, in float64, with the kernel's random draws."""

from itertools import count, pairwise

import numpy as np

from fastlm._native.training.records import NegativeSampling, Paths

MOST_INPUTS = 24
GOLDEN, MASK = 0x9E3779B97F4A7C15, 2**64 - 1


def random_bits(key, index):
    z = (key + index * GOLDEN) & MASK
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & MASK
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & MASK
    return z ^ z >> 31


def below(bits, limit):
    return (bits >> 32) * int(limit) >> 32


def negatives(table, key):
    for index in count():
        bits = random_bits(key, index)
        slot = below(bits, len(table))
        if bits % 2**31 >= table[slot, 0]:
            slot = table[slot, 1]
        yield int(table[slot, 2]) + below(bits * GOLDEN & MASK, table[slot, 3])


def kept_tokens(text, key):
    """Return the position and word of each kept token, and the places of its context."""
    tokens = []
    for start, end in pairwise(text.offsets.tolist()):
        draws = {p: random_bits(key, p) for p in range(start, end)}
        kept = [p for p in draws if draws[p] % 2**31 < text.lottery[text.ids[p], 1]]
        first = len(tokens)
        for i, p in enumerate(kept):
            radius = text.window - (0 if text.fixed_window else below(draws[p], text.window))
            context = [first + j for j in range(len(kept)) if 0 < abs(i - j) <= radius]
            tokens.append((p, int(text.lottery[text.ids[p], 0]), context))
    return tokens


def loss_and_gradients(inputs, outputs, context, word, targets):
    """One prediction from the mean of `context`. `targets` are (row, sign), or None for softmax."""
    hidden = inputs[context].mean(axis=0)
    scores = outputs @ hidden
    if targets is None:
        loss = np.logaddexp.reduce(scores) - scores[word]
        slopes = np.exp(scores - np.logaddexp.reduce(scores)) - (np.arange(len(scores)) == word)
    else:
        loss, slopes = 0, np.zeros(len(scores))
        for row, sign in targets:
            loss += np.logaddexp(0, -sign * scores[row])
            slopes[row] -= sign / (1 + np.exp(sign * scores[row]))
    of_inputs = np.zeros_like(inputs)
    np.add.at(of_inputs, context, slopes @ outputs / len(context))
    return loss, of_inputs, np.outer(slopes, hidden)


class Twin:
    def __init__(self, task):
        self.task, self.most_inputs = task, min(task.most_inputs, MOST_INPUTS)
        self.inputs = task.inputs.matrix.astype(np.float64)
        self.outputs = task.outputs.matrix.astype(np.float64)
        self.is_drawn = isinstance(task.objective, NegativeSampling)

    def train(self, starts, key, rate):
        self.rate, self.loss, self.predictions = rate, 0, 0
        self.tokens = kept_tokens(self.task.text, key)
        if self.is_drawn:
            self.stream = negatives(
                self.task.objective.table, random_bits(MASK - key, int(starts[0]))
            )
        for start in starts:
            run = range(start, start + self.task.text.run_size)
            centres = [i for i, (position, _, _) in enumerate(self.tokens) if position in run]
            for at in range(0, len(centres), 2):
                (self.cbow if self.task.cbow else self.skipgram)(centres[at : at + 2])
        return self.loss, self.predictions

    @property
    def shares_negatives(self):
        return self.is_drawn and not self.task.objective.fresh

    def draw(self):
        return [next(self.stream) for _ in range(self.task.objective.size if self.is_drawn else 0)]

    def cbow(self, centres):
        drawn = [self.draw()] * 2 if self.shares_negatives else [self.draw(), self.draw()]
        self.step([(self.tokens[c][2], c, d) for c, d in zip(centres, drawn, strict=False)])

    def skipgram(self, centres):
        if self.shares_negatives:
            drawn = self.draw()
            span = sorted({*centres, *(i for c in centres for i in self.tokens[c][2])})
            for block in batches(span, self.most_inputs):
                pairs = [(i, c) for i in block for c in centres if i in self.tokens[c][2]]
                self.step([([i], c, drawn) for i, c in pairs])
            return
        for c in centres:
            for block in batches(self.tokens[c][2], self.most_inputs):
                drawn = self.draw()
                self.step([([i], c, drawn) for i in block])

    def targets(self, word, drawn):
        if self.is_drawn:
            return [(word, 1), *((other, -1) for other in drawn if other != word)]
        if isinstance(paths := self.task.objective, Paths):
            path = slice(*paths.offsets[word : word + 2])
            return list(zip(paths.nodes[path], paths.signs[path], strict=True))
        return None

    def step(self, predictions):
        """Descend along the summed gradients, all taken at the old weights."""
        inputs, outputs = self.inputs.copy(), self.outputs.copy()
        for places, centre, drawn in predictions:
            if places:
                context, word = [self.tokens[i][1] for i in places], self.tokens[centre][1]
                loss, of_inputs, of_outputs = loss_and_gradients(
                    inputs, outputs, context, word, self.targets(word, drawn)
                )
                # Each context word takes the whole error, not its share of it.
                self.inputs -= (
                    self.rate * len(context) * of_inputs * (1 - self.task.frozen_inputs[:, None])
                )
                self.outputs -= self.rate * of_outputs * (not self.task.frozen_outputs)
                self.loss += loss
                self.predictions += 1


def batches(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]
