"""The n-gram kernels, with lists and dictionaries."""

import math

START, END = 1, 2


def with_boundaries(lines):
    """Put <s> and </s> around each line that has words, in place of its own."""
    tokens = []
    for line in lines:
        line = line[line[:1] == [START] :]
        line = line[: len(line) - (line[-1:] == [END])]
        tokens += [START, *line, END] if line else []
    return tokens


def sort_unique(keys, counts, payloads):
    merged = sorted({key for key in keys if key >= 0})
    sums, last = dict.fromkeys(merged, 0), dict(zip(keys, payloads, strict=True))
    for key, count in zip(keys, counts, strict=True):
        if key >= 0:
            sums[key] += count
    indices = {key: index for index, key in enumerate(merged)}
    return (
        merged,
        list(sums.values()),
        [last[k] for k in merged],
        [indices.get(k, -1) for k in keys],
    )


def table_of(trie):
    """Return each n-gram's node, log probability and back-off."""
    table, contexts = {}, [()]
    for keys, log_probs, backoffs in trie.tables:
        contexts = [
            (*contexts[key // trie.vocab_size], key % trie.vocab_size) for key in keys.tolist()
        ]
        for node, gram in enumerate(contexts):
            table[gram] = node, log_probs[node], backoffs[node] if len(backoffs) else 0
    return table


def score(trie, table, gram):
    if gram in table:
        return table[gram][1]
    shorter = score(trie, table, gram[1:]) if trie.backs_off else -math.log10(trie.vocab_size - 1)
    return shorter + table.get(gram[:-1], (0, 0, 0))[2]
