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
        self.doc2vec, self.first_tag = task, len(self.inputs)
        self.inputs = np.vstack([self.inputs, task.tags.matrix])
        self.trains_outputs = not task.infers
        frozen = task.words.frozen_inputs | task.infers
        self.task = task.words._replace(frozen_inputs=np.pad(frozen, (0, len(task.tags.matrix))))

    @property
    def tag_rows(self):
        return self.inputs[self.first_tag :]

    def train(self, starts, key, rate):
        self.rate, self.loss, self.predictions = rate, 0, 0
        text, tags = self.task.text, self.doc2vec.tags
        words = kept_tokens(text, key)
        self.tokens = words + [(-1, row, [], 0) for row in range(self.first_tag, len(self.inputs))]
        for start in map(int, starts):
            if self.samples_negatives:
                self.sets = sets_of_negatives(self.task.objective, MASK - random_bits(key, start))
            before = self.inputs.copy()
            segment = [
                i for i, token in enumerate(words) if 0 <= token[0] - start < text.segment_size
            ]
            for end, centres in groupby(
                segment, lambda i: text.offsets.searchsorted(words[i][0] + 1)
            ):
                rows = (len(words) + tags.ids[tags.offsets[end - 1] : tags.offsets[end]]).tolist()
                (self.dm if self.doc2vec.is_dm else self.dbow)(rows, list(centres))
            bags = self.task.bags  # of one row each
            of_words = bags.update_fractions if bags else np.ones(self.first_tag)
            of_tags = np.append(tags.merge_fractions, np.float64(1))[tags.slots]
            fractions = np.append(of_words, of_tags)[:, None]
            self.inputs[:] = before + fractions * (self.inputs - before)
        return self.loss, self.predictions

    def staged(self, stages):
        """With row rates, all gradients are taken at the old weights."""
        return [[part for stage in stages for part in stage]] if self.task.row_rates else stages

    def dm(self, tags, centres):
        for centre in centres:
            self.context(centre).extend(tags)
        centres = list(filter(self.context, centres))
        if self.task.centres:
            self.cbow(centres)
        for c in [] if self.task.centres else centres:
            one = self.forward(self.context(c), c, self.targets(c, self.draw()))
            self.backward([one], self.staged([[(one, g)] for g in one.score_gradients]))
            self.predictions += 1

    def dbow(self, tags, centres):
        """Scores are at the old weights, but each output row in turn gives its newest value."""
        size = self.task.centres if self.doc2vec.groups else 1
        for tag in tags:
            for groups in batches(batches(centres, size), max(self.doc2vec.groups, 1)):
                scored, stages = [], []
                for group in groups:
                    drawn = self.draw()
                    of_group = [self.forward([tag], c, self.targets(c, drawn)) for c in group]
                    stages += [[(one, one.score_gradients[0])] for one in of_group]
                    stages += zip(
                        *([(one, s) for s in one.score_gradients[1:]] for one in of_group),
                        strict=True,
                    )
                    scored += of_group
                self.backward(scored, self.staged(stages))
            self.predictions += len(centres)

    def infer(self, schedule):
        """Infer a task that has just one text."""
        text = self.task.text
        segments = -(-len(text.ids) // text.segment_size)
        stride = next(
            s for s in range(int(0.618 * segments) + 1, segments + 2) if gcd(s, segments) == 1
        )
        for step in range(steps := schedule.epochs * segments):
            rate = np.interp(step + 0.5, [0, steps], [schedule.first_rate, schedule.last_rate])
            start = step * stride % segments * text.segment_size
            self.train([start], random_bits(schedule.key, step // segments), rate)
        return self.tag_rows[0]
