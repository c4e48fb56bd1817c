"""GloVe: word vectors that fit the logarithms of co-occurrence counts."""
