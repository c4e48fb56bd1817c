"""Converts the state of a `Classifier` to and from fastText's file."""

from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.errors import InputError, SettingError
from fastlm._base.memory import require_memory
from fastlm.formats.fasttext import FastTextFile, QuantisedMatrix, SparseInputMatrix
from fastlm.models.classifier.features import Features
from fastlm.models.classifier.settings import ClassifierSettings, feature_spec
from fastlm.models.classifier.state import ClassifierState
from fastlm.models.fasttext.header import settings_to_header
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.tokenization.stopwords import list_stop_words
from fastlm.text.tokenization.tokenizer import ASCII_WHITESPACE, Tokenizer, TokenizerLike
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.fasttext_table import decode_words


def file_to_state(
    file: FastTextFile,
    name: str,
    settings: ClassifierSettings,
    tokenizer: TokenizerLike | None,
    label_prefix: str,
    mmap: bool,
) -> ClassifierState:
    """Without `mmap`, the state keeps no reference to the file."""
    words, word_rows = decode_words(file.words, name)
    labels, _ = decode_words(file.labels, name)
    if len(labels) < len(file.labels):
        raise InputError(f"{name} is damaged: a label is empty, or there twice. Copy it again")
    spec = feature_spec(settings)._replace(as_fasttext=True)
    if file.pruned is None:
        buckets = indices = np.arange(spec.buckets)
    else:
        pairs = file.pruned[file.pruned[:, 0] < spec.buckets]
        buckets, firsts = np.unique(pairs[:, 0], return_index=True)
        indices = pairs[firsts, 1]
    features = Features(spec, words, buckets.astype(np.uint32), is_pruned=True)

    inputs = file.inputs
    is_quantised = isinstance(inputs, QuantisedMatrix)
    if not mmap and not is_quantised:
        require_memory(inputs.nbytes, f"the rows of {name}", "open it with `mmap`")
    if not mmap or file.pruned is not None or len(features) < inputs.shape[0]:
        rows = np.concatenate([word_rows, len(file.words) + indices])
        inputs = inputs.take(rows) if is_quantised else inputs[rows]
    with np.errstate(all="ignore"):
        outputs = file.outputs[output_order(settings.objective, len(labels))]
    names = [label.removeprefix(label_prefix) or label for label in labels.words]
    if len(set(names)) < len(names):
        names = list(labels.words)
    tokenizer = ASCII_WHITESPACE._overridden_by(tokenizer)
    return ClassifierState(settings, tokenizer, features, names, labels.counts, inputs, outputs)


def state_to_file(state: ClassifierState) -> FastTextFile:
    features, spec = state.features, state.features.spec
    header = settings_to_header(
        state.settings,
        model="supervised",
        vector_size=state.inputs.shape[1],
        buckets=spec.buckets,
        word_ngrams=spec.word_ngrams if spec.buckets else 1,
        max_n=spec.max_n if spec.buckets else 0,
    )
    inputs: Any = state.inputs
    pruned = None
    if not isinstance(inputs, QuantisedMatrix):
        word_rows = inputs[: len(features.words)]
        inputs = SparseInputMatrix(word_rows, inputs, features.ngram_rows.row_of_bucket)
    elif not features.is_pruned:  # so an empty bucket counts in a mean, as the last row: zeros
        words = np.arange(len(features.words), dtype=np.int32)
        rows: Int32s = np.concatenate([words, features.ngram_rows.row_of_bucket])
        inputs = inputs.with_zero_row().take(rows) if rows.min() < 0 else inputs
    elif len(features.buckets) < spec.buckets:
        pruned = np.column_stack([features.buckets, np.arange(len(features.buckets))]).astype("i4")
    names = [PREFIX + str(label).removeprefix(PREFIX) for label in state.labels]
    if len(set(names)) < len(names):
        raise InputError(f"two labels differ only by {PREFIX}, so fastText would take them for one")
    labels = Vocabulary.of(names, state.label_counts)
    tokens = int(features.words.counts.sum() + state.label_counts.sum())
    return FastTextFile(header, features.words, labels, tokens, pruned, inputs, output_rows(state))


def check_exportable(settings: ClassifierSettings, tokenizer: Tokenizer) -> None:
    """Name the settings, if any, that keep fastText from running the model."""
    obstacles = {
        '`weighting` to "mean"': settings.weighting != "mean",
        "`fold` to False": settings.fold,
        "`multilabel` to False": settings.multilabel,
        "`stop_words` to None": list_stop_words(settings.stop_words),
        '`tokenizer` to "whitespace"': tokenizer.name != "whitespace" or tokenizer.phrases,
    }
    if changes := [change for change, applies in obstacles.items() if applies]:
        raise SettingError(
            "fastText would not give this model's predictions: train it with the `classic` "
            f"settings, which set {' and '.join(changes)}, or save a .fastlm file"
        )


def output_rows(state: ClassifierState) -> Float32s:
    """Return the output matrix as fastText has it."""
    if state.outputs is None:
        return np.eye(len(state.labels), dtype=np.float32)
    return state.outputs[output_order(state.objective, len(state.labels))]


def output_order(objective: str | None, labels: int) -> Any:
    """Our Huffman nodes start at the root, and fastText's end there. This converts either way."""
    order = np.arange(labels)
    return np.append(order[:-1][::-1], order[-1]) if objective == "hierarchical" else order
