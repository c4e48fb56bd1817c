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

    Return how far the worst draw's random number lies outside its topic's interval. The kernel's
    choice is then taken over, so that one rounding cannot make the two part ways.
    """
    documents, words, offsets, batch = task.tiles
    size, shards, key = task.topic_count, len(offsets), random_bits(task.key, 1)
    n_dk = tabulate(documents, before, (len(task.document_topic_counts), size))
    n_wk = tabulate(words, before, (len(task.topic_word_counts), size))
    order = np.argsort(np.arange(size) % lanes, kind="stable")
    changes, worst = np.zeros((4 * shards, shards, size), int), 0
    for round_ in range(4 * shards):  # the first half gave the tokens their topics at random
        for shard in range(shards):
            block, delta = (2 * shard + round_) % (2 * shards), changes[round_, shard]
            first, end = offsets[shard, block : block + 2]
            if round_ < 2 * shards:
                delta += np.bincount(before[first:end], minlength=size)
                continue
            seen = changes[: round_ - 1].sum(axis=(0, 1)) + changes[round_ - 1, shard]
            for at in range(first, end, batch):
                tokens = np.arange(at, min(at + batch, end))

                def count(topics, step, tokens=tokens, delta=delta):
                    np.add.at(n_dk, (documents[tokens], topics[tokens]), step)
                    np.add.at(n_wk, (words[tokens], topics[tokens]), step)
                    np.add.at(delta, topics[tokens], step)

                count(before, -1)
                for token in tokens:
                    weights = (n_dk[documents[token]] + alphas) * (n_wk[words[token]] + beta)
                    weights /= seen + delta + beta * len(n_wk)
                    edges = np.append(0, np.cumsum(weights[order])) / weights.sum()
                    uniform = (random_bits(key, token) >> 40) / 2**24
                    index = np.flatnonzero(order == task.assignments[token])[0]
                    worst = max(worst, edges[index] - uniform, uniform - edges[index + 1])
                count(task.assignments, 1)
    return worst


def log_joint(n_dk, n_wk, alphas, beta):
    """log p(words, topics)."""

    def dirichlet_multinomial(rows, priors):
        cells = (gammaln(rows + priors) - gammaln(priors)).sum()
        return cells - (gammaln(rows.sum(axis=1) + priors.sum()) - gammaln(priors.sum())).sum()

    return dirichlet_multinomial(n_dk, alphas) + dirichlet_multinomial(
        n_wk.T, np.full(len(n_wk), beta)
    )


def cvb0_fold_in(counts, topic_words, alphas):
    """One document's topic proportions, by CVB0."""
    words = np.flatnonzero(counts)
    gamma = np.zeros((len(counts), len(alphas)))
    for _ in range(100):
        before = counts @ gamma
        for word in words:
            weights = topic_words[:, word] * (counts @ gamma - gamma[word] + alphas)
            gamma[word] = weights / weights.sum()
        if np.abs(counts @ gamma - before).sum() <= 1e-3 * counts.sum():
            break
    return (counts @ gamma + alphas) / (counts.sum() + alphas.sum())


def window_counts(texts, words, size):
    """The windows that have each pair of `words`, and the number of all windows."""
    joint, windows = np.zeros((len(words), len(words)), int), 0
    for text in texts:
        present = set(text[:size])
        for start in range(max(len(text) - size, 0) + 1):
            if start:  # a word leaves with its first token, even if the window has another
                present = present - {text[start - 1]} | {text[start + size - 1]}
            has = np.array([word in present for word in words])
            joint += np.outer(has, has)
            windows += 1
    return joint, windows
