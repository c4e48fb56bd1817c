"""Word2Vec a prediction at a time, in float64, with the kernel's random draws."""

from collections import namedtuple
from contextlib import contextmanager, nullcontext
from itertools import count, islice, pairwise

import numpy as np

from fastlm._native.training.records import HierarchicalSoftmax, NegativeSampling

MAX_INPUTS, TOP_NODES, DECAY_EVERY = 24, 8, 8
Prediction = namedtuple("Prediction", "context weights hidden score_gradients hidden_gradient")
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
            list(islice(stream, sampling.size)) for _ in range(sampling.pool_sets)
        ] * sampling.uses


def kept_tokens(text, key):
    """Return the position and word of each kept token, its context, and its sentence's first."""
    tokens = []
    for start, end in pairwise(text.offsets.tolist()):
        draws = {p: random_bits(key, p) for p in range(start, end)}
        kept = [p for p in draws if draws[p] % 2**31 < text.subsampling_table[text.ids[p], 1]]
        first = len(tokens)
        for i, p in enumerate(kept):
            is_whole = text.fixed_window or text.weighted
            radius = min(
                text.window - (0 if is_whole else below(draws[p], text.window)), text.reach
            )
            context = [first + j for j in range(len(kept)) if 0 < abs(i - j) <= radius]
            tokens.append((p, int(text.subsampling_table[text.ids[p], 0]), context, first))
    return tokens


def loss_and_gradients(scores, word, targets):
    """`targets` are (row, signed weight), or None for softmax. Gradients are (row, by score)."""
    if targets is None:
        total = np.logaddexp.reduce(scores)
        return total - scores[word], [
            (r, np.exp(s - total) - (r == word)) for r, s in enumerate(scores)
        ]
    loss = sum(abs(y) * np.logaddexp(0, -np.sign(y) * scores[row]) for row, y in targets)
    return loss, [(row, -y / (1 + np.exp(np.sign(y) * scores[row]))) for row, y in targets]


class Twin:
    def __init__(self, task):
        self.task, self.max_inputs = task, min(task.max_inputs, MAX_INPUTS)
        self.inputs = task.inputs.matrix.astype(np.float64)
        self.outputs = task.outputs.matrix.astype(np.float64)
        self.samples_negatives = isinstance(task.objective, NegativeSampling)
        shared = task.bags and task.bags.shared_sums
        sums = shared[:2] if shared else [self.inputs[:0]] * 2
        self.sums, self.snapshots = (matrix.astype(np.float64) for matrix in sums)
        self.trains_outputs = True
        self.top_nodes = getattr(task.objective, "top_nodes", None)

    def train(self, starts, key, rate, sync_factor=1):
        self.sync_factor = sync_factor
        self.rate, self.loss, self.predictions = rate, 0, 0
        self.tokens = kept_tokens(self.task.text, key)
        for start in starts:
            if self.samples_negatives:
                self.sets = sets_of_negatives(
                    self.task.objective, random_bits(MASK - key, int(start))
                )
            segment = range(start, start + self.task.text.segment_size)
            if centres := [i for i, token in enumerate(self.tokens) if token[0] in segment]:
                with (
                    self.cached_bags(centres, ~key & MASK, int(start))
                    if self.task.bags
                    else nullcontext()
                ):
                    (self.cbow if self.task.cbow else self.skipgram)(centres)
                    self.decay_weights(centres, random_bits(key + 1, int(start)))
        return self.loss, self.predictions

    def rate_of(self, row):
        rates = self.task.row_rates
        if not rates or row >= len(rates.levels):  # which is a document's tag
            return self.rate
        level = rates.levels[row]
        return float(rates.scales[level]) * self.rate ** float(rates.powers[level])

    def decay_weights(self, centres, bits):
        rates = self.task.row_rates
        for centre in centres[::-1][below(bits, DECAY_EVERY) :: DECAY_EVERY] if rates else []:
            word = self.tokens[centre][1]
            fraction = DECAY_EVERY * rates.weight_decay * self.rate_of(word)
            self.inputs[word] *= 1 - fraction * (1 - self.task.frozen_inputs[word])
            self.outputs[word] *= 1 - fraction

    def weight(self, index, centre):
        """Return the chance that a random window has this token, if windows are weighted."""
        text = self.task.text
        if not text.weighted or text.fixed_window or self.tokens[index][0] < 0:
            return 1
        return np.mean(np.arange(1, text.window + 1) >= abs(index - centre))

    @contextmanager
    def cached_bags(self, centres, key, start):
        """Train the bags' sums for a segment, and then give each row of a bag its change.

        A word with a shared sum does that only if it is drawn, and otherwise trains that sum.
        """
        (offsets, members, weights), fractions, shared = self.task.bags
        rows, bags = self.inputs, list(map(slice, offsets, offsets[1:]))
        before = np.array([weights[bag] @ rows[members[bag]] for bag in bags])
        count, drawn = len(self.sums), set()
        for i, word in enumerate(self.planned_words(centres) if shared else []):
            bits = random_bits(MASK - random_bits(key, start), i)
            if word < count:
                probability = shared.sync_probabilities[word] * self.sync_factor
                if below(bits, 2**16) < max(probability, shared.min_probability) * 2**16:
                    drawn.add(word)
        self.inputs = before.copy()
        self.inputs[:count] = self.sums
        for word in drawn:
            self.inputs[word] += before[word] - self.snapshots[word]
        yield
        for word in [*drawn, *range(count, len(bags))]:
            change = self.inputs[word] - before[word]
            rows[members[bags[word]]] += fractions[bags[word], None] * change
        self.sums[:] = self.inputs[:count]
        self.snapshots[list(drawn)] = self.sums[list(drawn)]
        self.inputs = rows

    def planned_words(self, centres):
        """Return the words of the centres, and of a whole window of their sentences around them."""
        window, tokens = self.task.text.window, self.tokens
        first, last = centres[0], centres[-1]
        before = tokens[max(first - window, tokens[first][3]) : first]
        after = [t for t in tokens[last + 1 : last + 1 + window] if t[3] == tokens[last][3]]
        return [token[1] for token in before + tokens[first : last + 1] + after]

    def context(self, centre):
        return self.tokens[centre][2]

    def targets(self, centre, drawn):
        word = self.tokens[centre][1]
        if self.samples_negatives:
            weight = self.task.objective.weight
            return [(word, 1), *((other, -weight * (other != word)) for other in drawn)]
        if isinstance(self.task.objective, HierarchicalSoftmax):
            offsets, nodes, signs = self.task.objective.paths
            return [(nodes[at], signs[at]) for at in range(offsets[word], offsets[word + 1])]
        return None

    def draw(self):
        return next(self.sets) if self.samples_negatives else []

    def cbow(self, centres):
        """Scores are at the old weights, but each output row in turn gives its newest value."""
        for pair in batches(centres, 2):
            drawn = [self.draw()] * 2 if self.task.centres else [self.draw(), self.draw()]
            examples = [
                (self.context(c), c, self.targets(c, d)) for c, d in zip(pair, drawn, strict=False)
            ]
            scored = [self.forward(*one) for one in examples if one[0]]
            stages = [[(one, gradient)] for one in scored for gradient in one.score_gradients]
            if self.task.centres:  # first each centre, and then each negative for both
                shared = zip(
                    *([(one, gradient) for gradient in one.score_gradients[1:]] for one in scored),
                    strict=True,
                )
                stages = [*([(one, one.score_gradients[0])] for one in scored), *shared]
            elif self.task.row_rates:
                stages = [[(one, gradient) for gradient in one.score_gradients] for one in scored]
            self.backward(scored, self.staged(stages))
            self.predictions += len(scored)

    def staged(self, stages):
        return stages

    def skipgram(self, centres):
        self.predictions += sum(self.weight(i, c) for c in centres for i in self.context(c))
        if self.task.centres:
            for group in batches(centres, self.task.centres):
                drawn, span = self.draw(), {*group, *(i for c in group for i in self.context(c))}
                for block in batches(sorted(span), self.max_inputs):
                    self.step(
                        [([i], c, self.targets(c, drawn)) for i, c in self.pairs(block, group)]
                    )
            return
        window, waiting = self.task.text.window, []
        if self.top_nodes:
            first = max(centres[0] - window, self.tokens[centres[0]][3])
            waiting = batches(range(first, centres[-1] + window + 1), self.top_nodes.batch_size)
        for c in centres:
            before = [i for i in self.context(c) if i < c]  # whose first takes the centre's slot
            context = before[1:] + before[:1] + self.context(c)[len(before) :]
            for block in batches(context, self.max_inputs):
                drawn = self.draw()
                self.step([([i], c, self.targets(c, drawn)) for i in block])
            while waiting and (waiting[0][-1] <= c or c == centres[-1]):
                self.step(
                    [([i], k, self.top_targets(k)) for i, k in self.pairs(waiting.pop(0), centres)]
                )

    def pairs(self, inputs, centres):
        return [(i, c) for i in inputs for c in centres if i in self.context(c)]

    def top_targets(self, centre):
        indices = np.flatnonzero(self.top_nodes.branches[self.tokens[centre][1]])
        return [(index % TOP_NODES, 1 if index < TOP_NODES else -1) for index in indices]

    def forward(self, indices, centre, targets):
        context = [self.tokens[i][1] for i in indices]
        weights = [self.weight(i, centre) for i in indices]
        hidden = np.average(self.inputs[context], axis=0, weights=weights)
        loss, score_gradients = loss_and_gradients(
            self.outputs @ hidden, self.tokens[centre][1], targets
        )
        if not self.task.cbow:  # where the weight is that of the whole prediction
            loss, score_gradients = (
                weights[0] * loss,
                [(r, weights[0] * g) for r, g in score_gradients],
            )
            weights = [1]
        self.loss += loss
        return Prediction(context, weights, hidden, score_gradients, np.zeros_like(hidden))

    def step(self, predictions):
        """Descend along the summed gradients, all taken at the old weights."""
        scored = [self.forward(*one) for one in predictions]
        self.backward(
            scored, [[(one, gradient) for one in scored for gradient in one.score_gradients]]
        )

    def backward(self, scored, stages):
        for stage in stages:
            for one, (row, gradient) in stage:
                one.hidden_gradient[:] += gradient * self.outputs[row]
            for one, (row, gradient) in stage:
                self.outputs[row] -= self.rate_of(row) * gradient * one.hidden * self.trains_outputs
        for one in scored:
            for row, weight in zip(one.context, one.weights, strict=True):  # but not divided
                rate = self.rate_of(row) * (1 - self.task.frozen_inputs[row])
                self.inputs[row] -= rate * weight * one.hidden_gradient


def batches(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]
