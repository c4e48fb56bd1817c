"""Word2Vec a prediction at a time, in float64, with the kernel's random draws."""

from collections import namedtuple
from contextlib import contextmanager, nullcontext
from itertools import count, islice, pairwise

import numpy as np

from fastlm._native.training.records import NegativeSampling, Tree

MOST_INPUTS, CROWN = 24, 8
Prediction = namedtuple("Prediction", "context hidden slopes error")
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


def sets_of_negatives(sampling, key):
    stream = negatives(sampling.table, key)
    while True:
        yield from [
            list(islice(stream, sampling.size)) for _ in range(sampling.pool)
        ] * sampling.uses


def kept_tokens(text, key):
    """Return the position and word of each kept token, its context, and its sentence's first."""
    tokens = []
    for start, end in pairwise(text.offsets.tolist()):
        draws = {p: random_bits(key, p) for p in range(start, end)}
        kept = [p for p in draws if draws[p] % 2**31 < text.lottery[text.ids[p], 1]]
        first = len(tokens)
        for i, p in enumerate(kept):
            radius = text.window - (0 if text.fixed_window else below(draws[p], text.window))
            context = [first + j for j in range(len(kept)) if 0 < abs(i - j) <= radius]
            tokens.append((p, int(text.lottery[text.ids[p], 0]), context, first))
    return tokens


def loss_and_slopes(scores, word, targets):
    """`targets` are (row, sign), or None for softmax. Slopes are (row, d loss / d score)."""
    if targets is None:
        total = np.logaddexp.reduce(scores)
        return total - scores[word], [
            (r, np.exp(s - total) - (r == word)) for r, s in enumerate(scores)
        ]
    loss = sum(abs(sign) * np.logaddexp(0, -sign * scores[row]) for row, sign in targets)
    return loss, [(row, -sign / (1 + np.exp(sign * scores[row]))) for row, sign in targets]


class Twin:
    def __init__(self, task):
        self.task, self.most_inputs = task, min(task.most_inputs, MOST_INPUTS)
        self.inputs = task.inputs.matrix.astype(np.float64)
        self.outputs = task.outputs.matrix.astype(np.float64)
        self.is_drawn = isinstance(task.objective, NegativeSampling)
        self.crown = getattr(task.objective, "crown", None)

    def train(self, starts, key, rate):
        self.rate, self.loss, self.predictions = rate, 0, 0
        self.tokens = kept_tokens(self.task.text, key)
        for start in starts:
            if self.is_drawn:
                self.sets = sets_of_negatives(
                    self.task.objective, random_bits(MASK - key, int(start))
                )
            run = range(start, start + self.task.text.run_size)
            if centres := [i for i, token in enumerate(self.tokens) if token[0] in run]:
                with self.composing() if self.task.bags else nullcontext():
                    (self.cbow if self.task.cbow else self.skipgram)(centres)
        return self.loss, self.predictions

    @contextmanager
    def composing(self):
        """Train the bags' sums for a run, and then give each row of a bag its change."""
        (offsets, members, weights), shares = self.task.bags
        rows, bags = self.inputs, list(map(slice, offsets, offsets[1:]))
        before = np.array([weights[bag] @ rows[members[bag]] for bag in bags])
        self.inputs = before.copy()
        yield
        for bag, change in zip(bags, self.inputs - before, strict=True):
            rows[members[bag]] += shares[bag, None] * change
        self.inputs = rows

    def context(self, centre):
        return self.tokens[centre][2]

    def targets(self, centre, drawn):
        word = self.tokens[centre][1]
        if self.is_drawn:
            return [(word, 1), *((other, -int(other != word)) for other in drawn)]
        if isinstance(self.task.objective, Tree):
            offsets, nodes, signs = self.task.objective.paths
            return [(nodes[at], signs[at]) for at in range(offsets[word], offsets[word + 1])]
        return None

    def draw(self):
        return next(self.sets) if self.is_drawn else []

    def cbow(self, centres):
        """Scores are at the old weights, but each output row in turn gives its newest value."""
        for pair in batches(centres, 2):
            drawn = [self.draw()] * 2 if self.task.centres else [self.draw(), self.draw()]
            asked = [
                (self.context(c), c, self.targets(c, d)) for c, d in zip(pair, drawn, strict=False)
            ]
            judged = [self.judge(*one) for one in asked if one[0]]
            turns = [[(one, slope)] for one in judged for slope in one.slopes]
            if self.task.centres:  # first each centre, and then each negative for both
                shared = zip(
                    *([(one, slope) for slope in one.slopes[1:]] for one in judged), strict=True
                )
                turns = [*([(one, one.slopes[0])] for one in judged), *shared]
            self.descend(judged, turns)
            self.predictions += len(judged)

    def skipgram(self, centres):
        self.predictions += sum(len(self.context(c)) for c in centres)
        if self.task.centres:
            for group in batches(centres, self.task.centres):
                drawn, span = self.draw(), {*group, *(i for c in group for i in self.context(c))}
                for block in batches(sorted(span), self.most_inputs):
                    self.step(
                        [([i], c, self.targets(c, drawn)) for i, c in self.pairs(block, group)]
                    )
            return
        window, waiting = self.task.text.window, []
        if self.crown:
            first = max(centres[0] - window, self.tokens[centres[0]][3])
            waiting = batches(range(first, centres[-1] + window + 1), self.crown.block)
        for c in centres:
            before = [i for i in self.context(c) if i < c]  # whose first takes the centre's place
            context = before[1:] + before[:1] + self.context(c)[len(before) :]
            for block in batches(context, self.most_inputs):
                drawn = self.draw()
                self.step([([i], c, self.targets(c, drawn)) for i in block])
            while waiting and (waiting[0][-1] <= c or c == centres[-1]):
                self.step([([i], k, self.turns(k)) for i, k in self.pairs(waiting.pop(0), centres)])

    def pairs(self, inputs, centres):
        return [(i, c) for i in inputs for c in centres if i in self.context(c)]

    def turns(self, centre):
        places = np.flatnonzero(self.crown.turns[self.tokens[centre][1]])
        return [(place % CROWN, 1 if place < CROWN else -1) for place in places]

    def judge(self, places, centre, targets):
        context = [self.tokens[i][1] for i in places]
        hidden = self.inputs[context].mean(axis=0)
        loss, slopes = loss_and_slopes(self.outputs @ hidden, self.tokens[centre][1], targets)
        self.loss += loss
        return Prediction(context, hidden, slopes, np.zeros_like(hidden))

    def step(self, predictions):
        """Descend along the summed gradients, all taken at the old weights."""
        judged = [self.judge(*one) for one in predictions]
        self.descend(judged, [[(one, slope) for one in judged for slope in one.slopes]])

    def descend(self, judged, turns):
        for turn in turns:
            for one, (row, slope) in turn:
                one.error[:] += slope * self.outputs[row]
            for one, (row, slope) in turn:
                self.outputs[row] -= self.rate * slope * one.hidden * (not self.task.frozen_outputs)
        for one in judged:
            for row in one.context:  # each takes the whole error, not its share of it
                self.inputs[row] -= self.rate * one.error * (1 - self.task.frozen_inputs[row])


def batches(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]
