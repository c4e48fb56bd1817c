"""LDA's kernels, slowly."""

import numpy as np
from scipy.special import gammaln


def random_bits(key, index):
    z = (key + int(index) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def tabulate(rows, topics, shape):
    table = np.zeros(shape, int)
    np.add.at(table, (rows, topics), 1)
    return table


def check_first_sweep(task, before, alphas, beta, lanes):
    """Follow the kernel from the topics `before` its first sweep to those in `task`.

    Return how far the worst draw's random number lies outside its topic's stretch. The kernel's
    choice is then taken over, so that one rounding cannot make the two part ways.
    """
    documents, words, offsets, batch = task.tiles
    size, shards, key = task.topic_count, len(offsets), random_bits(task.key, 1)
    in_document = tabulate(documents, before, (len(task.document_counts), size))
    in_word = tabulate(words, before, (len(task.word_counts), size))
    order = np.argsort(np.arange(size) % lanes, kind="stable")
    changes, worst = np.zeros((4 * shards, shards, size), int), 0
    for turn in range(4 * shards):  # the first half gave the tokens their topics at random
        for shard in range(shards):
            block, own = (2 * shard + turn) % (2 * shards), changes[turn, shard]
            first, end = offsets[shard, block : block + 2]
            if turn < 2 * shards:
                own += np.bincount(before[first:end], minlength=size)
                continue
            seen = changes[: turn - 1].sum(axis=(0, 1)) + changes[turn - 1, shard]
            for at in range(first, end, batch):
                tokens = np.arange(at, min(at + batch, end))

                def count(topics, step, tokens=tokens, own=own):
                    np.add.at(in_document, (documents[tokens], topics[tokens]), step)
                    np.add.at(in_word, (words[tokens], topics[tokens]), step)
                    np.add.at(own, topics[tokens], step)

                count(before, -1)
                for token in tokens:
                    weights = (in_document[documents[token]] + alphas) * (
                        in_word[words[token]] + beta
                    )
                    weights /= seen + own + beta * len(in_word)
                    edges = np.append(0, np.cumsum(weights[order])) / weights.sum()
                    share = (random_bits(key, token) >> 40) / 2**24
                    place = np.flatnonzero(order == task.topics[token])[0]
                    worst = max(worst, edges[place] - share, share - edges[place + 1])
                count(task.topics, 1)
    return worst


def log_joint(in_document, in_word, alphas, beta):
    """log p(words, topics)."""

    def evidence(rows, priors):
        cells = (gammaln(rows + priors) - gammaln(priors)).sum()
        return cells - (gammaln(rows.sum(axis=1) + priors.sum()) - gammaln(priors.sum())).sum()

    return evidence(in_document, alphas) + evidence(in_word.T, np.full(len(in_word), beta))


def shares_of(counts, topic_words, alphas):
    """One document's shares of the topics, by CVB0."""
    words, own = np.flatnonzero(counts), np.zeros((len(counts), len(alphas)))
    for _ in range(100):
        before = counts @ own
        for word in words:
            weights = topic_words[:, word] * (counts @ own - own[word] + alphas)
            own[word] = weights / weights.sum()
        if np.abs(counts @ own - before).sum() <= 1e-3 * counts.sum():
            break
    return (counts @ own + alphas) / (counts.sum() + alphas.sum())
