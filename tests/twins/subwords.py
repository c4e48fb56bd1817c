"""fastText's n-grams, hashes and word vectors, a character at a time."""

import numpy as np


def hashed(text):
    value = 2166136261
    for byte in text.encode():
        value = (value ^ (byte if byte < 128 else byte | 0xFFFFFF00)) * 16777619 % 2**32
    return value


def ngrams(word, min_n, max_n):
    whole = "" if word == "</s>" else f"<{word}>"
    edges = [(0, 1), (len(whole) - 1, 1)]
    places = [(start, n) for start in range(len(whole)) for n in range(max(min_n, 1), max_n + 1)]
    return [whole[at : at + n] for at, n in places if at + n <= len(whole) and (at, n) not in edges]


def vector(file, word):
    """The mean of a word's own row in a `FastTextFile`, if it has one, and those of its buckets."""
    header, words = file.header, file.words.words
    parts = ngrams(word, header.min_n, header.max_n)
    rows = [len(words) + hashed(part) % header.buckets for part in parts]
    rows += [words.index(word)] if word in words else []
    return file.inputs[rows].mean(0) if rows else np.zeros(header.vector_size)
