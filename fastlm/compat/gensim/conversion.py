"""To and from gensim's own KeyedVectors, in memory."""

from typing import Any

from fastlm._base.checks import check_type
from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.extras import import_extra
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.vectors.subword_rows import SubwordVectors
from fastlm.vectors.vector_table import VectorTable, as_matrix
from fastlm.vectors.word_vectors import WordVectors


def from_gensim(vectors: Any) -> WordVectors:
    """Copy the words, vectors, counts and n-grams of gensim's KeyedVectors, or of a model's `wv`.

    For a word2vec file, which has no counts, gensim makes up n, n - 1 and so on. Those are copied.

    Args:
        vectors: gensim's own `KeyedVectors`, or one of its models.

    Returns:
        The same vectors as `WordVectors`.

    Raises:
        WrongTypeError: if `vectors` is something else.
    """
    vectors = getattr(vectors, "wv", vectors)
    if isinstance(vectors, KeyedVectors):
        return vectors.native
    if not hasattr(vectors, "key_to_index"):
        raise WrongTypeError(f"expected gensim 4's KeyedVectors, not {type(vectors).__name__}")
    # Unused slots, such as a repeated word leaves, have the key None.
    rows = [row for row, word in enumerate(vectors.index_to_key) if word is not None]
    counts = getattr(vectors, "expandos", {}).get("count", ())
    copy = WordVectors(
        [vectors.index_to_key[row] for row in rows],
        vectors.vectors[rows],
        counts=counts[rows] if len(counts) == len(vectors.index_to_key) and rows else None,
    )
    if getattr(vectors, "bucket", 0) and vectors.vectors_ngrams is not None:
        ngrams = as_matrix(vectors.vectors_ngrams, "the n-grams' vectors", copy.vector_size)
        subwords = SubwordVectors.of_buckets(ngrams, vectors.min_n, vectors.max_n)
        copy.table = VectorTable(copy.vocabulary, copy.matrix, subwords)
    return copy


def to_gensim(vectors: WordVectors | KeyedVectors) -> Any:
    """Copy words, vectors and counts into gensim's own KeyedVectors, which have no subwords.

    Args:
        vectors: `WordVectors`, or the adapter's `KeyedVectors`.

    Returns:
        A `gensim.models.KeyedVectors`.

    Raises:
        MissingExtraError: if gensim is not installed.
        SettingError: if `replace_gensim` has been called.
    """
    if isinstance(vectors, KeyedVectors):
        vectors = vectors.native
    check_type("vectors", vectors, WordVectors)
    copy = import_extra("gensim.models", "gensim").KeyedVectors(vectors.vector_size)
    if isinstance(copy, KeyedVectors):
        raise SettingError("after replace_gensim, gensim's KeyedVectors are fastlm's: use `wrap`")
    copy.index_to_key = list(vectors.words)
    copy.key_to_index = dict(vectors.vocabulary.index)
    copy.vectors = vectors.matrix.copy()
    copy.next_index = len(vectors)
    if vectors.counts is not None:
        copy.expandos["count"] = vectors.counts.copy()
    return copy
