"""The public methods that Word2Vec, FastText, GloVe, Doc2Vec and Node2Vec share."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.text.corpora import default_tokenizer
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.epochs import Epoch, Job
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.loop import Callback, Hooks, train
from fastlm.training.model import TrainableModel
from fastlm.training.settings import EmbeddingSettings, SettingsT
from fastlm.training.state import EmbeddingState, TrainingData
from fastlm.training.weights import Weights
from fastlm.vectors.word_vectors import WordVectors

Model = TypeVar("Model", bound="Embedding[Any]")


class Embedding(EmbeddingSettings, TrainableModel[SettingsT, EmbeddingState[SettingsT]]):
    """The base of the models that train word vectors."""

    _weights_type: ClassVar[type[Weights]]
    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("vector_size",)
    _ignores_unknown = True
    _default_tokenizer = default_tokenizer.WORDS_FOR_PROSE

    _cached_vectors: WordVectors | None = None
    _cache_key: object = None  # the `combine` and `center` that they were derived with

    def fit(
        self: Model,
        source: Source,
        *,
        pretrained: WordVectors | None = None,
        freeze: Iterable[Word] | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Choose the vocabulary, and train new weights.

        Args:
            source: a `Corpus`, or anything that one is made from: paths, strings or token lists.
                GloVe also takes a `Cooccurrence`, or its file.
            pretrained: word vectors to fine-tune. The corpus decides the vocabulary, and the input
                rows of the words that these have start from them.
            freeze: words whose vectors do not change. One that `pretrained` lacks is trained, with
                a warning.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the text cannot be read, or has fewer than two words at `min_count`.
            SettingError: if `pretrained` has another `vector_size`, or `checkpoint` holds another
                run.
            UnknownWordError: if no word in `freeze` is in the vocabulary.
            MemoryLimitError: if the weights do not fit in memory.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, ())
        state, data = self._begin(source, progress)
        state = state.with_pretrained(pretrained, freeze)
        return self._train(state, self._job(state, data, progress), hooks)

    def update(
        self: Model,
        source: Source,
        *,
        freeze: Iterable[Word] | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train `epochs` more on new text. Its words that reach `min_count` join the vocabulary.

        Args:
            source: a `Corpus`, or anything that one is made from.
            freeze: words whose vectors do not change. By default, those that are frozen already.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            NotFittedError: if the model has not been fitted.
            InputError: if the text cannot be read, or has no word to train.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, self.history)
        settings = self._continued()._settings
        corpus = self._read_new(source, progress)
        state = self._state.grown(settings, corpus.vocabulary, freeze).begin_run(corpus)
        return self._train(state, self._job(state, corpus, progress), hooks)

    def resume(
        self: Model,
        source: Source,
        *,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train the remaining epochs of an interrupted `fit` or `update`.

        Args:
            source: the same data as in that call.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            NotFittedError: if the model has not been fitted.
            InputError: if the data differ from those of that call.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, self.history)
        settings = self._continued()._settings
        data = self._read_again(source, progress)
        state = self._state.resumed(settings, data.fingerprint)
        return self._train(state, self._job(state, data, progress), hooks)

    def _train(self: Model, state: EmbeddingState, job: Job, hooks: Hooks) -> Model:
        def after_epoch(epoch: Epoch) -> int:
            self._clear_caches()
            hooks.after_epoch(self, epoch)
            state.settings = replace(state.settings, seed=self.seed)  # which a callback may change
            return self.epochs

        with self._training(state):
            train(state, job, state.settings.epochs, after_epoch, hooks.progress)
        if not any(epoch.loss for epoch in state.run):
            warn(
                "no word ever had another in its window, so the vectors are untrained: give "
                "longer sentences, lower `min_count` or set `sample` to 0"
            )
        return self

    def _clear_caches(self) -> None:
        self._cached_vectors = None

    @property
    def input_weights(self) -> Float32s:
        """The input row of each word: a live view."""
        return self._state.weights.parts()["input_weights"]

    @property
    def output_weights(self) -> Float32s:
        """The output row of each word, or of each inner node of the Huffman tree: a live view."""
        return self._state.weights.parts()["output_weights"]

    @property
    def vectors(self) -> WordVectors:
        """The word vectors, derived from the weights as they were after the latest epoch."""
        state = self._state
        key = self.combine, self.center
        if self._cached_vectors is None or self._cache_key != key:
            self._cached_vectors = state.vectors(self._vector_settings())
            self._cache_key = key
        return self._cached_vectors

    def _vector_settings(self) -> SettingsT:
        """Return the state's settings with the two that may change after the fit."""
        return replace(self._state.settings, combine=self.combine, center=self.center)

    def _new_state(
        self, data: TrainingData, lexicon: Lexicon | None = None, settings: SettingsT | None = None
    ) -> EmbeddingState[SettingsT]:
        """Return random weights for the words of `lexicon`, or else the frequent ones of `data`."""
        settings = settings or self._settings
        lexicon = lexicon or choose_words(settings, data.vocabulary, Tokenizer.of(data.tokenizer))
        words = lexicon.vocabulary
        if len(words) < 2:
            raise InputError(
                f"the vocabulary is the one word {words.words[0]!r}, and training needs two: "
                "give more text, or lower `min_count`"
            )
        weights = self._weights_type(settings, self._weights_type.make_layout(settings, words))
        frozen = FrozenRows.none(len(words), weights.size)
        state = EmbeddingState(settings, lexicon, weights, frozen)
        state.randomize()
        return state.begin_run(data)

    def _begin(
        self, source: Source, progress: bool
    ) -> tuple[EmbeddingState[SettingsT], TrainingData]:
        """Read the data, choose the words and start the weights."""
        corpus = self._read(source, progress)
        state = self._new_state(corpus)
        if corpus.token_count <= len(corpus) and np.diff(corpus.offsets).max() < 2:
            raise InputError(
                "no sentence has two tokens, so there are no pairs to learn from: give a "
                "sentence on each line or in each list, or a `tokenizer` that splits the text"
            )
        return state, corpus

    def _read_again(self, source: Source, progress: bool) -> TrainingData:
        """Read the data of a run that is resumed."""
        return self._read_new(source, progress)

    def _job(self, state: EmbeddingState[SettingsT], data: TrainingData, progress: bool) -> Job:
        """Prepare a state and its data for the model's kernel."""
        raise NotImplementedError

    def _store(self, contents: Contents) -> None:
        self._state.store(contents, self._vector_settings())

    def _restore(self, contents: Contents) -> None:
        state = EmbeddingState.restore(contents, self._weights_type, self._settings, self._lexicon)
        self._set_state(state)
