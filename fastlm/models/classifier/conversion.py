"""A classifier to and from fastText's file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import InputError, SettingError
from fastlm._base.memory import require_memory
from fastlm._native.classifier.records import Grams
from fastlm.formats.fasttext import LOSSES, MAX_N, OBJECTIVES, FastTextFile, Header
from fastlm.models.classifier.features import Features
from fastlm.models.classifier.network import Network, take_rows
from fastlm.models.classifier.settings import ClassifierSettings
from fastlm.models.classifier.tree import fasttext_order
from fastlm.models.word2vec.settings import MAX_NEGATIVE
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.tokenization.stopwords import list_stop_words
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.settings import MAX_VECTOR_SIZE
from fastlm.vectors.compression.product_quantisation import Quantised
from fastlm.vectors.fasttext_table import readable

_MOST = 2**31 - 1  # of a setting in the file


def settings_of(header: Header) -> dict[str, Any]:
    """fastText checks none of its settings, so a file may have some that it never used."""
    has_ngrams = header.max_n >= max(1, header.min_n)
    return {
        "objective": OBJECTIVES[header.loss],
        "vector_size": min(header.vector_size, MAX_VECTOR_SIZE),
        "epochs": max(header.epochs, 1),
        "min_count": max(header.min_count, 0),
        "negative": min(max(header.negative, 1), MAX_NEGATIVE),
        "word_ngrams": min(max(header.word_ngrams, 1), MAX_N),
        "min_n": max(header.min_n, 0) if has_ngrams else 0,
        "max_n": header.max_n if has_ngrams else 0,
        "buckets": header.buckets,
    }


def network_of(file: FastTextFile, name: str, grams: Grams, prefix: str, mapped: bool) -> Network:
    """Unless it is `mapped`, the network keeps no hold on the file."""
    words, own = readable(file.words, name)
    labels, _ = readable(file.labels, name)
    if len(labels) < len(file.labels):
        raise InputError(f"{name} is damaged: a label is empty, or there twice. Copy it again")
    if file.pruned is None:
        buckets = places = np.arange(grams.buckets)
    else:
        pairs = file.pruned[file.pruned[:, 0] < grams.buckets]
        buckets, firsts = np.unique(pairs[:, 0], return_index=True)
        places = pairs[firsts, 1]
    features, inputs = (
        Features(grams, words, buckets.astype(np.uint32), is_pruned=True),
        file.inputs,
    )
    if not (mapped or isinstance(inputs, Quantised)):
        require_memory(inputs.nbytes, f"the rows of {name}", "open it with `mmap`")
    if not mapped or file.pruned is not None or len(features) < inputs.shape[0]:
        inputs = take_rows(inputs, np.concatenate([own, len(file.words) + places]))
    objective, count = settings_of(file.header)["objective"], len(labels)
    with np.errstate(all="ignore"):
        outputs = file.outputs[_output_order(objective, count)]
    names = [label.removeprefix(prefix) or label for label in labels.words]
    names = names if len(set(names)) == count else list(labels.words)
    return Network(features, inputs, outputs, objective, names, labels.counts)


def output_rows(network: Network) -> Float32s:
    """Return them as fastText has them."""
    if network.outputs is None:
        return np.eye(len(network.labels), dtype=np.float32)
    return network.outputs[_output_order(network.objective, len(network.labels))]


def _output_order(objective: str, labels: int) -> Any:
    return fasttext_order(labels) if objective == "hierarchical" else np.arange(labels)


def check_exportable(settings: ClassifierSettings, tokenizer: Tokenizer) -> None:
    obstacles = {
        '`weighting` to "mean"': settings.weighting != "mean",
        "`fold` to False": settings.fold,
        "`stop_words` to None": list_stop_words(settings.stop_words),
        '`tokenizer` to "whitespace"': tokenizer.name != "whitespace" or tokenizer.phrases,
    }
    if changes := [change for change, applies in obstacles.items() if applies]:
        raise SettingError(
            "fastText would not give this model's predictions: train it with the `classic` "
            f"settings, which set {' and '.join(changes)}, or save a .fastlm file"
        )


def file_of(network: Network, settings: ClassifierSettings) -> FastTextFile:
    features, grams, inputs = network.features, network.features.grams, network.inputs
    header = Header(
        vector_size=inputs.shape[1],
        window=5,
        epochs=min(settings.epochs or 1, _MOST),
        min_count=min(settings.min_count, _MOST),
        negative=settings.negative,
        word_ngrams=grams.word_ngrams if grams.buckets else 1,
        loss=LOSSES[network.objective],
        model="supervised",
        buckets=grams.buckets,
        min_n=grams.min_n,
        max_n=grams.max_n if grams.buckets else 0,
        update_rate=100,
        sample=1e-4,
    )
    pruned, rows = None, inputs if isinstance(inputs, Quantised) else _EveryRow(features, inputs)
    if isinstance(inputs, Quantised) and len(features.buckets) < grams.buckets:
        pruned = np.column_stack([features.buckets, np.arange(len(features.buckets))]).astype("i4")
    names = [PREFIX + str(label).removeprefix(PREFIX) for label in network.labels]
    labels = Vocabulary.of(names, network.counts)
    tokens = int(features.words.counts.sum() + network.counts.sum())
    return FastTextFile(header, features.words, labels, tokens, pruned, rows, output_rows(network))


@dataclass(frozen=True)
class _EveryRow:
    """The words' rows and then one for every bucket, made a slice at a time."""

    features: Features
    inputs: Float32s

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.features.words) + self.features.grams.buckets, self.inputs.shape[1]

    def __getitem__(self, part: slice) -> Float32s:
        words, (start, stop, _) = len(self.features.words), part.indices(self.shape[0])
        places = self.features.ngram_rows.of_bucket[max(0, start - words) : max(0, stop - words)]
        rows = np.concatenate([np.arange(start, min(stop, words)), places])
        matrix = np.zeros((len(rows), self.shape[1]), np.float32)
        matrix[rows >= 0] = self.inputs[rows[rows >= 0]]
        return matrix
