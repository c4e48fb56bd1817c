"""A trained model as users see it: a front on its settings, its state and the loop."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, ClassVar, TypeVar

from fastlm._base import old_pickles
from fastlm._base.arrays import Float32s
from fastlm._base.errors import DivergenceError
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.epochs import Epoch, Job
from fastlm.training.hooks import Callback, Hooks
from fastlm.training.loop import train
from fastlm.training.state import State
from fastlm.vectors.word_vectors import WordVectors

Model = TypeVar("Model", bound="Embedding")


@dataclass(kw_only=True, eq=False)
class Embedding(TextModel):
    """The base of the models that train word vectors.

    Args:
        vector_size: the number of dimensions.
        window: how many words on each side are context.
        epochs: passes over the data.
        learning_rate: the size of a step.
        combine: `vectors` holds the "input" rows, or the "sum" of the input and output rows.
        center: subtract the mean vector from `vectors`.
        seed: with one worker, the same seed gives the same bits.
        memory, temp_dir: for reading the text, as for `Corpus`.
    """

    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("vector_size",)
    _ignores_unknown = True

    min_count: int = 5
    vector_size: int = 100
    window: int = 5
    epochs: int = 5
    learning_rate: float | None = None
    combine: str | None = None
    center: bool | None = None
    seed: int = 1
    memory: int | str | None = None
    temp_dir: PathLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.adopt(None)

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
        """Train from the start.

        Args:
            source: a `Corpus`, or anything that one is made from.
            pretrained: vectors that the input rows of their words start from.
            freeze: words whose vectors do not change.
            callbacks: functions that are called with the model and its `Epoch` after each one.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            progress: show bars on stderr.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress)
        state, data = self._begin(source, progress)
        return self.run(state.seed(pretrained, freeze), self._job(state, data, progress), hooks)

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

        Frozen words stay so, unless `freeze` lists others or none.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress)
        settings, corpus = self.settings, self._read_new(source, progress)
        state = self.state.grown(settings, corpus.vocabulary, freeze).begin_run(corpus)
        return self.run(state, self._job(state, corpus, progress), hooks)

    def resume(
        self: Model,
        source: Source,
        *,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train the epochs that an interrupted run has left, on the same source."""
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self.settings
        data = self._read_again(source, progress)
        state = self.state.resumed(settings, data.fingerprint)
        return self.run(state, self._job(state, data, progress), hooks)

    def run(self: Model, state: State[Any], job: Job, hooks: Hooks) -> Model:
        """Train a new state. The model keeps it, also after Ctrl-C, unless it diverges."""

        def after_epoch(epoch: Epoch) -> int:
            self._forget()
            hooks.after_epoch(self, epoch)
            state.settings = replace(state.settings, seed=self.seed)  # which a callback may change
            return self.epochs

        kept = state
        before = self.adopt(state)
        try:
            train(state, job, after_epoch, hooks.progress)
        except DivergenceError:
            kept = before
            raise
        finally:
            self.adopt(kept)
        return self

    def adopt(self, state: State[Any] | None) -> Any:
        """Show another state, and return the one before."""
        before, self._state = getattr(self, "_state", None), state
        self._forget()
        self._adopt(*(state.lexicon, state.settings) if state else (None, None))
        return before

    def _forget(self) -> None:
        """Drop what was derived from the weights."""
        self._shown: tuple[object, WordVectors] | None = None

    @property
    def own_settings(self) -> Any:
        """The settings for a new fit, which owe nothing to an earlier one."""
        self._check_settings()
        return self._settings_type.of(SimpleNamespace(**vars(self)))

    @property
    def state(self) -> State[Any]:
        """All that the model has learnt."""
        self._require_fitted()
        assert self._state is not None
        return self._state

    @property
    def history(self) -> list[Epoch]:
        """An entry for each epoch since `fit`."""
        return list(self._state.history) if self._state else []

    @history.setter
    def history(self, epochs: Iterable[Epoch]) -> None:
        if state := self._state:
            state.history = tuple(epochs)
            state.first_epoch = min(state.first_epoch, len(state.history))

    @property
    def input_weights(self) -> Float32s:
        """The input row of each word: a live view."""
        return self.state.weights.parts()["input_weights"]

    @property
    def output_weights(self) -> Float32s:
        """The output row of each word, or of each inner node of the Huffman tree: a live view."""
        return self.state.weights.parts()["output_weights"]

    @property
    def vectors(self) -> WordVectors:
        """The word vectors, derived from the weights as they were after the latest epoch."""
        state, recipe = self.state, {"combine": self.combine, "center": self.center}
        if self._shown is None or self._shown[0] != recipe:
            self._shown = recipe, state.vectors(replace(state.settings, **recipe))
        return self._shown[1]

    def set_params(self: Model, **settings: Any) -> Model:
        """Change settings, after checking them."""
        self._forget()
        return super().set_params(**settings)

    def _begin(self, source: Any, progress: bool) -> tuple[State[Any], Any]:
        """Read the data, choose the words and start the weights."""
        corpus = self._read(source, progress)
        return State.start(self.own_settings, corpus), corpus

    def _read_again(self, source: Any, progress: bool) -> Any:
        return self._read_new(source, progress)

    def _job(self, state: State[Any], data: Any, progress: bool) -> Job:
        raise NotImplementedError

    def _upgrade(self) -> None:
        super()._upgrade()
        own = vars(self)
        parts, shown, state = old_pickles.take_state(own), own.pop("_vectors"), None
        if (lexicon := self._lexicon) is not None:
            settings = self._settings_type.of(SimpleNamespace(**own | self._fitted_with))
            tokens = int(lexicon.vocabulary.counts.sum())
            state = State(settings, lexicon, most_tokens=tokens, edition=1, **parts)
        own.update({name: getattr(type(self), name) for name in old_pickles.take_borrowed(own)})
        self.adopt(state)
        if shown is not None:  # the user may have added to them
            self._shown = {"combine": self.combine, "center": self.center}, shown

    def _store(self, contents: Contents) -> None:
        self.state.store(contents, self._settings_type.of(self))

    def _restore(self, contents: Contents) -> None:
        self.adopt(State.restore(contents, self.settings, self.lexicon))
