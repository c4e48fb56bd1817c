"""Doc2Vec a prediction at a time, in float64, with the kernel's random draws."""

from itertools import groupby
from math import gcd

import numpy as np

from twins.word2vec import (
    MASK,
    Twin,
    batches,
    kept_tokens,
    random_bits,
    sets_of_negatives,
)


class DocumentTwin(Twin):
    """The tags' rows follow the words' among the inputs, and join a context as tokens."""

    def __init__(self, task):
        super().__init__(task.words)
        self.whole, self.first_tag = task, len(self.inputs)
        self.inputs = np.vstack([self.inputs, task.tags.matrix])
        frozen = task.words.frozen_inputs | task.words.frozen_outputs
        self.task = task.words._replace(frozen_inputs=np.pad(frozen, (0, len(task.tags.matrix))))

    @property
    def tag_rows(self):
        return self.inputs[self.first_tag :]

    def train(self, starts, key, rate):
        self.rate, self.loss, self.predictions = rate, 0, 0
        text, tags = self.task.text, self.whole.tags
        words = kept_tokens(text, key)
        self.tokens = words + [(-1, row, [], 0) for row in range(self.first_tag, len(self.inputs))]
        for start in map(int, starts):
            if self.is_drawn:
                self.sets = sets_of_negatives(self.task.objective, MASK - random_bits(key, start))
            before = self.inputs.copy()
            run = [i for i, token in enumerate(words) if 0 <= token[0] - start < text.run_size]
            for end, centres in groupby(run, lambda i: text.offsets.searchsorted(words[i][0] + 1)):
                own = (len(words) + tags.ids[tags.offsets[end - 1] : tags.offsets[end]]).tolist()
                (self.dm if self.whole.has_context else self.dbow)(own, list(centres))
            own = (
                self.task.bags.shares if self.task.bags else np.ones(self.first_tag)
            )  # one row each
            shares = np.append(own, np.append(tags.shares, 1)[tags.slots])[:, None]
            self.inputs[:] = before + shares * (self.inputs - before)
        return self.loss, self.predictions

    def dm(self, tags, centres):
        for centre in centres:
            self.context(centre).extend(tags)
        centres = list(filter(self.context, centres))
        if self.task.centres:
            self.cbow(centres)
        for c in [] if self.task.centres else centres:
            one = self.judge(self.context(c), c, self.targets(c, self.draw()))
            self.descend([one], [[(one, slope)] for slope in one.slopes])
            self.predictions += 1

    def dbow(self, tags, centres):
        """Scores are at the old weights, but each output row in turn gives its newest value."""
        size = self.task.centres if self.whole.block else 1
        for tag in tags:
            for groups in batches(batches(centres, size), max(self.whole.block, 1)):
                judged, turns = [], []
                for group in groups:
                    drawn = self.draw()
                    own = [self.judge([tag], c, self.targets(c, drawn)) for c in group]
                    turns += [[(one, one.slopes[0])] for one in own]
                    turns += zip(*([(one, s) for s in one.slopes[1:]] for one in own), strict=True)
                    judged += own
                self.descend(judged, turns)
            self.predictions += len(centres)

    def infer(self, schedule):
        """Infer a task that has just one text."""
        text = self.task.text
        runs = -(-len(text.ids) // text.run_size)
        stride = next(s for s in range(int(0.618 * runs) + 1, runs + 2) if gcd(s, runs) == 1)
        for turn in range(turns := schedule.epochs * runs):
            rate = np.interp(turn + 0.5, [0, turns], [schedule.first_rate, schedule.last_rate])
            start = turn * stride % runs * text.run_size
            self.train([start], random_bits(schedule.key, turn // runs), rate)
        return self.tag_rows[0]
