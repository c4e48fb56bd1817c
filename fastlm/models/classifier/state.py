"""All that a classifier has learnt. Each run gets a new state, so a failure needs no undoing."""

from dataclasses import asdict, dataclass, field, replace

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_type
from fastlm._base.errors import InputError, SettingError
from fastlm._base.memory import aligned_zeros
from fastlm._base.threads import count_threads, map_slices
from fastlm.io.container import Contents
from fastlm.io.saved import MappedFile
from fastlm.models.classifier.batches import TrainingBatches, require_weights
from fastlm.models.classifier.feature_selection import choose_features
from fastlm.models.classifier.features import Features
from fastlm.models.classifier.network import Network
from fastlm.models.classifier.settings import (
    ClassifierSettings,
    resolve_settings,
)
from fastlm.text.labels.reader import Labelled
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import fingerprint_of
from fastlm.training.epochs import Epoch, diverged
from fastlm.training.weights import fill_uniform
from fastlm.vectors.word_vectors import WordVectors

_WORKED_OUT = ("objective", "vector_size", "epochs", "learning_rate")
_CHECKED_FLOATS = 1 << 17
_COPIED_ROWS = 4096


@dataclass(eq=False)
class ClassifierState:
    settings: ClassifierSettings  # with the automatic values worked out
    tokenizer: Tokenizer
    network: Network
    history: tuple[Epoch, ...] = ()
    fingerprint: str = ""  # of the data; a model that cannot be resumed has none
    weights: list[Float32s] = field(default_factory=list)  # the network's, padded, during a run
    origin: MappedFile | None = None  # how to map its file again

    @staticmethod
    def start(
        chosen: ClassifierSettings, data: Labelled, pretrained: WordVectors | None
    ) -> tuple["ClassifierState", TrainingBatches]:
        """Return a state whose input rows lie at the `places` of its deck."""
        if pretrained is not None:
            _check_pretrained(pretrained, chosen)
        settings = resolve_settings(
            chosen, data, None if pretrained is None else pretrained.vector_size
        )
        more_words = None if pretrained is None else pretrained.vocabulary
        deck = TrainingBatches(choose_features(settings, data, more_words), data, settings)
        features, counts = deck.features, np.bincount(data.ids)
        order = np.argsort(-counts, kind="stable")
        inputs, outputs, weights = _blank(len(features), len(order), settings.vector_size)
        if outputs is not None:  # the words are enough to tell the dimensions apart
            random, threads = np.random.default_rng(settings.seed), count_threads(settings.workers)
            fill_uniform(inputs[: len(features.words)], 1 / inputs.shape[1], random, threads)
        if pretrained is not None:
            rows = pretrained.vocabulary.ids_in(features.words)
            inputs[rows[rows >= 0]] = pretrained.matrix[rows >= 0]
        labels = [data.classes[label] for label in order]
        network = Network(features, inputs, outputs, str(settings.objective), labels, counts[order])
        tokenizer = data.corpus.tokenizer
        return ClassifierState(settings, tokenizer, network, (), _fingerprint(data), weights), deck

    def resumed(
        self, chosen: ClassifierSettings, data: Labelled
    ) -> tuple["ClassifierState", TrainingBatches]:
        """Return a copy for the rest of the run, and its deck, as `start` does."""
        old = self.network
        if not self.fingerprint:
            raise InputError("a compressed model, or one of fastText's, cannot resume: fit anew")
        if _fingerprint(data) != self.fingerprint or sorted(old.labels) != data.classes:
            raise InputError("these are not the texts and labels of the checkpoint: give the same")
        kept = {name: getattr(chosen, name) or getattr(self.settings, name) for name in _WORKED_OUT}
        settings = replace(chosen, **kept)
        deck = TrainingBatches(old.features, data, settings)
        size = None if old.outputs is None else old.outputs.shape[1]
        inputs, outputs, weights = _blank(len(deck.features), len(old.labels), size)
        rows = old.dense_inputs()
        for at in range(0, len(inputs), _COPIED_ROWS):
            inputs[deck.places[at : at + _COPIED_ROWS]] = rows[deck.kept[at : at + _COPIED_ROWS]]
        if outputs is not None:
            outputs[:] = old.outputs
        network = replace(old, features=deck.features, inputs=inputs, outputs=outputs)
        return replace(self, settings=settings, network=network, weights=weights, origin=None), deck

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.network.features.words, self.tokenizer, self.network.features.stopped)

    @property
    def run(self) -> tuple[Epoch, ...]:
        return self.history

    def require_finite(self) -> None:
        def check(values: Float32s) -> bool:
            def part(at: slice) -> bool:
                return bool(np.isfinite(values[at]).all())

            threads = count_threads(self.settings.workers)
            return all(map_slices(part, len(values), _CHECKED_FLOATS, threads))

        if not all(check(matrix.ravel()) for matrix in self.weights):
            raise diverged("some weights are not finite")

    def store(self, contents: Contents) -> None:
        self.require_finite()
        self.network.store(contents)
        contents.facts.update(history=list(map(asdict, self.history)), data=self.fingerprint)
        contents.facts["worked_out"] = {name: getattr(self.settings, name) for name in _WORKED_OUT}

    @staticmethod
    def restore(
        contents: Contents, chosen: ClassifierSettings, words: Lexicon
    ) -> "ClassifierState":
        facts = contents.facts
        features = Features.restore(contents, words.vocabulary, words.stopped)
        history = tuple(
            Epoch(float(e["loss"]), int(e["tokens"]), float(e["seconds"])) for e in facts["history"]
        )
        settings = replace(chosen, **facts["worked_out"])
        network = Network.restore(contents, features)
        return ClassifierState(settings, words.tokenizer, network, history, facts["data"])


def _blank(
    rows: int, labels: int, size: int | None
) -> tuple[Float32s, Float32s | None, list[Float32s]]:
    """Return input and output rows of zeros, and the padded matrices that they are views of."""
    require_weights(rows, labels, size)
    inputs = aligned_zeros(rows, size or labels)
    if size is None:
        return inputs[:, :labels], None, [inputs]
    outputs = aligned_zeros(labels, size)
    return inputs[:, :size], outputs[:, :size], [inputs, outputs]


def _fingerprint(data: Labelled) -> str:
    return data.corpus.fingerprint + fingerprint_of(data.ids, data.offsets)


def _check_pretrained(vectors: WordVectors, settings: ClassifierSettings) -> None:
    check_type("pretrained", vectors, WordVectors)
    if settings.vector_size not in (None, vectors.vector_size):
        raise SettingError(
            f"the `pretrained` vectors have {vectors.vector_size} dimensions: "
            f"set `vector_size` to that, not {settings.vector_size}"
        )
