"""Rebuilds vectors and models that gensim saved as the adapter's."""

from typing import Any

import numpy as np

from fastlm._base.arrays import Int64s, offsets_of
from fastlm._base.warning import warn
from fastlm._native.training.records import Paths
from fastlm.compat.gensim.errors import UnsupportedError
from fastlm.compat.gensim.live_vectors import LiveVectors
from fastlm.compat.gensim.trees import prune_tree
from fastlm.formats.pickles import Record
from fastlm.models.doc2vec.settings import has_input_rows
from fastlm.models.fasttext.conversion import with_every_bucket
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.state import check_tree
from fastlm.training.weights import are_finite
from fastlm.vectors import gensim_table
from fastlm.vectors.gensim_table import SavedKeys, read_keys
from fastlm.vectors.word_vectors import WordVectors

# The constructor's arguments that a model keeps under the same name.
_ARGUMENTS = (
    *("alpha", "min_alpha", "window", "min_count", "max_vocab_size", "max_final_vocab", "sample"),
    *("seed", "workers", "hs", "negative", "ns_exponent", "sorted_vocab", "batch_words"),
    *("compute_loss", "shrink_windows"),
)
_PROGRESS = "corpus_count", "corpus_total_words", "train_count", "min_alpha_yet_reached"
_DERIVED_KEY_ATTRIBUTES = "count", "code", "point", "sample_int", "index"
_LOCKS = {  # by the adapter's name for each array, with gensim 4's attribute and gensim 3's
    "words": "vectors_lockf syn0_lockf",
    "own": "vectors_vocab_lockf",
    "ngrams": "vectors_ngrams_lockf",
    "tags": "vectors_docs_lockf doctag_syn0_lockf",
}
# Attributes that the adapter has no use for, and that a script did not add.
_INTERNALS = {
    *("lifecycle_events", "callbacks", "iter", "model_trimmed_post_training", "neg_labels"),
    *("effective_min_count", "next_index", "mapfile_path", "vocab", "hash2index", "buckets_word"),
    *("num_ngram_vectors", "doctags", "offset2doctag", "max_rawint", "count", "table"),
    *("common_terms", "min_reduce", "progress_per"),
}
_ARRAY_PREFIXES = "vectors", "syn0", "syn1", "doctag_", "index2"


def build_vectors(kind: Any, saved: Record, name: str, mapped: bool) -> Any:
    """Return an instance of `kind`, which is `KeyedVectors` or a subclass."""
    keys = read_keys(saved, name)
    table = gensim_table.read_table(saved, keys, name, mapped=mapped)
    vectors = kind._of(LiveVectors(WordVectors._of_table(table, Tokenizer.of(None))))
    vectors._has_tags = keys.has_integers
    _copy_key_attributes(vectors, keys)
    copy_own_attributes(vectors, saved)
    return vectors


def build_model(kind: Any, saved: Record, name: str) -> Any:
    """Return an instance of `kind`, the adapter's class of the same name as the saved one."""
    wv = gensim_table.vectors_in(saved, name)
    keys = read_keys(wv, name)
    flat = _flattened(saved)
    model = kind(**_arguments(saved.class_name, flat, wv, name))
    if keys.row_count:
        _start(model, flat, wv, keys, name)
    for attribute in _PROGRESS:
        setattr(model, attribute, flat.get(attribute, int | float, getattr(model, attribute)))
    copy_own_attributes(model, saved)
    return model


def copy_own_attributes(target: Any, saved: Record) -> None:
    """Copy what a script had added to the saved object."""
    for name, value in saved.attributes.items():
        is_ours = name in _INTERNALS or name in vars(target) or hasattr(type(target), name)
        if not (
            is_ours or name.startswith(("_", *_ARRAY_PREFIXES)) or isinstance(value, Record | type)
        ):
            setattr(target, name, np.array(value) if isinstance(value, np.ndarray) else value)


def _copy_key_attributes(vectors: Any, keys: SavedKeys) -> None:
    for name, values in keys.attributes.items():
        if name not in _DERIVED_KEY_ATTRIBUTES:
            vectors.expandos[name] = values


def _flattened(saved: Record) -> Record:
    """gensim 3.3 to 3.8 keep some of a model's attributes in two objects of their own."""
    flat = type(saved)()
    flat.state = {}
    for part in (saved.get("vocabulary", Record, saved), saved.get("trainables", Record, saved)):
        flat.state |= part.attributes
    flat.state |= saved.attributes
    return flat


def _arguments(class_name: str, saved: Record, wv: Record, name: str) -> dict[str, Any]:
    if saved.get("dm_concat", int, 0):
        raise UnsupportedError(
            f"{name} was trained with `dm_concat`, which fastlm.compat does not support: its words "
            "open with KeyedVectors.load, and so does a file that `model.dv.save` wrote"
        )
    given = {argument: saved.get(argument, int | float, None) for argument in _ARGUMENTS}
    arguments = {argument: value for argument, value in given.items() if value is not None}
    arguments["sample"] = given["sample"] or 0
    arguments["vector_size"] = saved.get("vector_size layer1_size", int)
    arguments["epochs"] = saved.get("epochs iter", int)
    arguments["comment"] = saved.get("comment", str, None)
    is_skip_gram = saved.get("sg", int)
    if not (is_skip_gram or saved.get("cbow_mean", int, 1)):
        warn(f"{name} was trained on sums of context vectors, and fastlm.compat takes their means")
    if class_name == "Doc2Vec":
        return arguments | {"dm": not is_skip_gram, "dbow_words": saved.get("dbow_words", int, 0)}
    if class_name == "FastText":
        min_n, max_n, bucket = gensim_table.read_hashing(wv, name)
        arguments.update(min_n=min_n, max_n=max_n, bucket=bucket)
    return arguments | {"sg": is_skip_gram}


def _start(model: Any, saved: Record, wv: Record, keys: SavedKeys, name: str) -> None:
    """Give a new model the saved words and weights."""
    has_subwords = saved.class_name == "FastText"
    inputs = keys.matrix(wv, "vectors_vocab" if has_subwords else "vectors syn0")
    if inputs.shape[1] != model.vector_size:
        raise ValueError("the vectors do not have the model's size")
    buckets = None
    if has_subwords and model.bucket:
        buckets = gensim_table.read_buckets(wv, model.bucket, model.vector_size)
    state = model._new_state(_counted(keys.vocabulary))
    if has_subwords:
        state = with_every_bucket(state)
        rows = state.weights.parts()["input_weights"]
        layout = state.weights.layout
        rows[layout.word_rows] = inputs
        if buckets is not None:
            rows[layout.ngrams.row_of_bucket] = buckets
    elif saved.class_name != "Doc2Vec" or has_input_rows(state.settings):
        state.weights.word_rows()[:] = inputs
    _copy_outputs(model, state, saved, keys, name)
    owners = {"wv": (wv, keys)}
    if saved.class_name == "Doc2Vec":
        dv = saved.get("dv docvecs", Record)
        tags = read_keys(dv, name)
        state.weights.add_tags(_counted(tags.vocabulary))
        state.weights.parts()["document_weights"][:] = gensim_table.read_table(dv, tags, name).rows
        model.dv._has_tags = tags.has_integers
        owners["dv"] = dv, tags
    if not are_finite(state.matrices(), 1):
        raise ValueError("a weight is not finite")
    model._start(state, None)
    for part, (_, part_keys) in owners.items():
        _copy_key_attributes(getattr(model, part), part_keys)
    _copy_locks(model, saved, owners)


def _counted(keys: Vocabulary) -> Vocabulary:
    """Training needs a count above 0 for each key, and gensim does not always keep one."""
    return Vocabulary(keys.text, keys.offsets, np.maximum(keys.counts, 1), keys.integer)


def _copy_outputs(model: Any, state: Any, saved: Record, keys: SavedKeys, name: str) -> None:
    for attribute, is_trained in (("syn1neg", model.negative), ("syn1", model.hs)):
        if not is_trained:
            continue
        weights = state.weights if attribute == "syn1neg" else state.weights.of_tree()
        outputs = weights.parts()["output_weights"]
        if saved.get(attribute, np.ndarray, None) is None:
            warn(f"{name} was saved without `{attribute}`, which starts again from zero")
            outputs[:] = 0
        elif attribute == "syn1neg":
            outputs[:] = keys.matrix(saved, attribute)
        else:
            state.tree, nodes = _saved_tree(keys)
            outputs[:] = saved.array(attribute, None, model.vector_size)[nodes]


def _saved_tree(keys: SavedKeys) -> tuple[Paths, Int64s]:
    """Return the tree, and gensim's number of each node. Its ties are not broken as ours are."""
    codes = keys.attributes["code"].tolist()
    points = keys.attributes["point"].tolist()
    if not all(isinstance(path, np.ndarray) and path.dtype.kind in "iu" for path in codes + points):
        raise ValueError("a word has no path in the tree")
    root = keys.row_count - 2  # gensim numbers it last, and we first
    nodes = root - np.concatenate(points).astype(np.int32)
    signs = 1 - 2 * np.concatenate(codes).astype(np.int8)
    whole = Paths(offsets_of(list(map(len, codes))), nodes, signs)
    tree, kept = prune_tree(whole, np.arange(len(codes)))  # a key may have been left out
    check_tree(tree, len(codes))
    return tree, root - kept


def _copy_locks(model: Any, saved: Record, owners: dict[str, tuple[Record, SavedKeys]]) -> None:
    for role, (vectors, attribute, row_count) in model._lock_arrays().items():
        owner, keys = owners["dv" if role == "tags" else "wv"]
        locks = owner.get(attribute, np.ndarray, saved.get(_LOCKS[role], np.ndarray, None))
        if locks is None or locks.ndim != 1 or locks.dtype.kind not in "biuf" or (locks == 1).all():
            continue
        if role != "ngrams" and len(locks) == keys.row_count:
            locks = locks[keys.rows]
        if len(locks) in (1, row_count):
            setattr(vectors, attribute, np.array(locks, np.float32))
