"""The keys and vectors of gensim's saved `KeyedVectors`, in the layouts of its versions 3 and 4."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError
from fastlm._base.memory import require_memory
from fastlm._base.pages import is_mapped
from fastlm._base.warning import warn
from fastlm._native.readonly import ReadOnlyDict, ReadOnlyList
from fastlm._native.text import strings
from fastlm.formats.fasttext import MAX_BUCKETS, MAX_N
from fastlm.formats.gensim import EMBEDDINGS, open_gensim
from fastlm.formats.pickles import Record
from fastlm.io.files import PathLike, display_name
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.subword_rows import NGramHasher, SubwordVectors
from fastlm.vectors.vector_table import VectorTable, as_matrix

_VECTORS = "vectors_docs doctag_syn0 vectors syn0"


class SavedKeys(NamedTuple):
    """The keys that can be used, and their `rows` among the `row_count` of each saved array."""

    vocabulary: Vocabulary
    rows: Int64s
    row_count: int
    attributes: dict[str, NDArray[Any]]  # such as "count", for those rows
    has_integers: bool  # which among strings have become strings

    def matrix(self, saved: Record, names: str, *, mapped: bool = False) -> Float32s:
        """Return the keys' rows of an array: a copy, unless it is to stay `mapped` and can."""
        matrix = saved.array(names, self.row_count, None)
        if len(self.rows) < self.row_count:
            matrix = matrix[self.rows]
        if mapped and is_mapped(matrix) and matrix.dtype == "=f4" and matrix.flags.c_contiguous:
            return matrix
        return as_matrix(matrix, "the saved vectors")


def load_table(path: PathLike, limit: int | None, mapped: bool) -> VectorTable:
    """Read so many first words of saved vectors or of a saved model."""
    name = display_name(path)
    with open_gensim(path) as saved:
        vectors = vectors_in(saved, name)
        keys = read_keys(vectors, name)
        if limit is not None and limit < len(keys.rows):
            first = keys.vocabulary.take(np.arange(limit))
            keys = keys._replace(vocabulary=first, rows=keys.rows[:limit])
        return read_table(vectors, keys, name, mapped=mapped)


def vectors_in(saved: Record, name: str) -> Record:
    """Return saved vectors, or those of a saved model's words."""
    if saved.class_name in EMBEDDINGS:
        return saved.get("wv", Record, saved)  # before gensim 1, a model held them itself
    if not saved.class_name.endswith("KeyedVectors"):
        raise InputError(f"{name} is a pickle of gensim's {saved.class_name}, which has no vectors")
    return saved


def read_keys(saved: Record, name: str) -> SavedKeys:
    keys, attributes = _listed_keys(saved)
    kinds = set(map(type, keys)) - {type(None)}
    if not kinds <= {str, int}:
        kind = min(kind.__name__ for kind in kinds - {str, int})
        raise InputError(f"{name} has keys of type {kind}: fastlm takes strings and integers")
    if len(kinds) > 1:
        keys = [key if key is None else str(key) for key in keys]
    row_count = len(keys)
    rows = np.arange(row_count)
    index = ReadOnlyDict(zip(keys, range(row_count), strict=True))
    if "" in index:
        warn(f"{name}: left out the key that is the empty string")
    if len(index) < row_count or None in index or "" in index:  # None is unused
        firsts = dict(zip(reversed(keys), reversed(range(row_count)), strict=True))
        rows = np.array(sorted(row for key, row in firsts.items() if key not in (None, "")), int)
        keys = [keys[row] for row in rows]
        index = ReadOnlyDict(zip(keys, range(len(keys)), strict=True))
    attributes = {k: v[rows] for k, v in attributes.items() if v.shape == (row_count,)}
    counts = attributes.get("count", np.zeros(len(keys)))
    if counts.dtype.kind not in "iuf" or not ((counts >= 0) & (counts < 2**63)).all():
        raise ValueError("a count is out of range")
    is_integer = kinds == {int}
    packed = strings.pack(map(str, keys) if is_integer else keys)
    vocabulary = Vocabulary(*packed, counts.astype(np.int64), is_integer)
    vars(vocabulary).update(words=ReadOnlyList(keys), index=index)  # or it would make them again
    return SavedKeys(vocabulary, rows, row_count, attributes, int in kinds)


def _listed_keys(saved: Record) -> tuple[list[Any], dict[str, NDArray[Any]]]:
    """Return the key of each row, and the keys' attributes."""
    if "offset2doctag" in saved.attributes:  # the integer tags come first, and are not listed
        numbered = saved.get("max_rawint", int, -1) + 1
        if numbered > saved.array(_VECTORS, None, None).size:
            raise ValueError("a tag has no vector")
        return [*range(numbered), *saved.get("offset2doctag", list)], {}
    keys = list(saved.get("index_to_key index2word index2entity", list | np.ndarray, []))
    if "expandos" in saved.attributes:
        expandos = saved.get("expandos", dict).items()
        return keys, {k: np.asarray(v) for k, v in expandos if isinstance(v, np.ndarray)}
    entries = [saved.get("vocab", dict).get(key, Record()).state or {} for key in keys]
    counts = [int(entry.get("count") or 0) for entry in entries]
    attributes = {"count": np.array(counts, np.int64)}
    for attribute in ("code", "point") if entries and "code" in entries[0] else ():
        attributes[attribute] = np.fromiter((entry.get(attribute) for entry in entries), object)
    return keys, attributes


def read_hashing(saved: Record, name: str) -> NGramHasher:
    """Return how FastText's vectors hash their n-grams. It has no buckets if there are none."""
    if not saved.get("compatible_hash", int, False):
        raise InputError(
            f"{name} is a pickle of FastText vectors with the hash of gensim 3.6, which gensim 4 "
            "refuses too: export them with gensim 3, by save_word2vec_format"
        )
    hashing = NGramHasher(*(saved.get(number, int) for number in ("min_n", "max_n", "bucket")))
    if not hashing.buckets or hashing.max_n < max(hashing.min_n, 1):
        return NGramHasher(hashing.min_n, 0, 0)
    for field, maximum in zip(NGramHasher._fields, (MAX_N, MAX_N, MAX_BUCKETS), strict=True):
        check_int(field, getattr(hashing, field), 0, maximum)
    return hashing


def read_buckets(saved: Record, buckets: int, size: int) -> NDArray[Any]:
    """Return the row of each bucket. gensim 3 may have saved only those that occur."""
    row_of_bucket = saved.get("hash2index", dict, None)
    if not row_of_bucket:
        return saved.array("vectors_ngrams", buckets, size)
    require_memory(4 * buckets * size, f"the rows of {buckets:,} buckets", "use a larger machine")
    matrix = np.zeros((buckets, size), np.float32)
    rows = np.fromiter(row_of_bucket.values(), np.int64)
    matrix[np.fromiter(row_of_bucket, np.int64)] = saved.array("vectors_ngrams", None, size)[rows]
    return matrix


def has_subwords(saved: Record) -> bool:
    return saved.class_name == "FastTextKeyedVectors"


def read_table(saved: Record, keys: SavedKeys, name: str, *, mapped: bool = False) -> VectorTable:
    words = keys.vocabulary
    if not has_subwords(saved):
        return VectorTable(words, keys.matrix(saved, _VECTORS, mapped=mapped))
    hashing = read_hashing(saved, name)
    matrix = keys.matrix(saved, "vectors_vocab")
    if not hashing.buckets:
        return VectorTable(words, matrix)
    buckets = read_buckets(saved, hashing.buckets, matrix.shape[1])
    if not (mapped and is_mapped(buckets) and buckets.dtype == "=f4"):
        buckets = as_matrix(buckets, "the n-grams' vectors")
    subwords = SubwordVectors.of_buckets(buckets, hashing.min_n, hashing.max_n)
    # A word's vector is the mean of its own row and of its n-grams', and is not saved.
    ngram_counts = np.diff(hashing.hashes(words)[1]).astype(np.float32)[:, None]
    matrix += ngram_counts * subwords.oov_vectors(list(map(str, words.words)))[0]
    matrix /= ngram_counts + 1
    return VectorTable(words, matrix, subwords)
