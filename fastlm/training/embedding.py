"""The life of a trained embedding: fit, checkpoint, resume, and go on with new text."""

import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice, check_flag, check_int, check_positive
from fastlm._base.container import Contents
from fastlm._base.errors import (
    DivergenceError,
    FastlmWarning,
    InputError,
    SettingError,
    UnknownWordError,
    WrongTypeError,
)
from fastlm._base.files import PathLike
from fastlm._base.progress import progress_bar
from fastlm.text.corpus import Corpus
from fastlm.text.model import MAX_WINDOW, TextModel
from fastlm.text.sources import Source
from fastlm.text.vocabulary import Word
from fastlm.training.epochs import Epoch, Job, diverged, epoch_random, run_epoch
from fastlm.training.frozen import Frozen
from fastlm.training.hooks import Callback, Hooks
from fastlm.training.weights import Weights
from fastlm.vectors.wordvectors import WordVectors

MAX_VECTOR_SIZE = 65_536

Model = TypeVar("Model", bound="Embedding")


@dataclass(kw_only=True, eq=False)
class Embedding(TextModel):
    """The base of `Word2Vec` and `GloVe`.

    Args:
        vector_size: the number of dimensions.
        window: how many words on each side are context.
        epochs: passes over the data.
        learning_rate: the size of a step.
        combine: `vectors` holds the "input" rows, or the "sum" of the input and output rows.
        center: subtract the mean vector from `vectors`.
        seed: with one worker, the same seed gives the same bits.
    """

    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("vector_size",)

    min_count: int = 5
    vector_size: int = 100
    window: int = 5
    epochs: int = 5
    learning_rate: float | None = None
    combine: str | None = None
    center: bool | None = None
    seed: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.history: list[Epoch] = []
        self._weights: Weights
        self._frozen: Frozen
        self._vectors: WordVectors | None = None
        # The latest run: where it starts in `history`, and the fingerprint of its data.
        self._first_epoch, self._fingerprint = 0, ""

    def _check_settings(self) -> None:
        super()._check_settings()
        check_int("vector_size", self.vector_size, 1, MAX_VECTOR_SIZE)
        check_int("window", self.window, 1, MAX_WINDOW)
        check_int("epochs", self.epochs, 1)
        check_int("seed", self.seed, 0, 2**64 - 1)
        if self.learning_rate is not None:
            check_positive("learning_rate", self.learning_rate)
        if self.combine is not None:
            check_choice("combine", self.combine, ("input", "sum"))
        if self.center is not None:
            check_flag("center", self.center)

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
        return self._fit(source, self._job, hooks, pretrained, freeze)

    def _fit(
        self: Model,
        source: Source,
        make_job: Callable[[Any, bool], Job],
        hooks: Hooks,
        pretrained: WordVectors | None,
        freeze: Iterable[Word] | None,
    ) -> Model:
        # Bad input and divergence leave the model as it was. Ctrl-C keeps what was learnt.
        with self._undone_on(DivergenceError):
            with self._undone_on(BaseException):
                data = self._begin(source, hooks.progress)
                if pretrained is not None:
                    self._start_from(pretrained)
                self._frozen = Frozen.of(self._rows_of(freeze), self.input_weights, plain=True)
                job = make_job(data, hooks.progress)
            self._train(job, hooks)
        return self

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
        self._check_settings()
        with self._undone_on(DivergenceError):
            with self._undone_on(BaseException):
                corpus = self._read_new(source, progress)
                self._add_words(corpus, freeze)
                self._first_epoch, self._fingerprint = len(self.history), corpus.fingerprint
                job = self._job(corpus, progress)
            self._train(job, hooks)
        return self

    def resume(
        self: Model,
        source: Source,
        *,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> Model:
        """Train the epochs that an interrupted run has left, on the same source."""
        return self._resume(source, self._job, Hooks(source, callbacks, checkpoint, progress))

    def _resume(
        self: Model, source: Source, make_job: Callable[[Any, bool], Job], hooks: Hooks
    ) -> Model:
        self._check_settings()
        data = self._read_again(source, hooks.progress)
        # Text that was read in shards has a fingerprint of its vocabulary alone, which comes last.
        shorter, longer = sorted([data.fingerprint, self._fingerprint], key=len)
        if not (shorter and longer.endswith(shorter)):
            raise InputError(
                "this is not the corpus that the checkpoint was trained on: give the same text, "
                "or use `update` to go on with new text"
            )
        with self._undone_on(DivergenceError):
            self._weights = self._grown_weights(self._weights)
            self._train(make_job(data, hooks.progress), hooks)
        return self

    @property
    def input_weights(self) -> NDArray[np.float32]:
        """The input row of each word: a live view."""
        self._require_fitted()
        return self._weights.inputs[:, : self._weights.size]

    @property
    def output_weights(self) -> NDArray[np.float32]:
        """The output row of each word, or of each inner node of the Huffman tree: a live view."""
        self._require_fitted()
        return self._weights.outputs[:, : self._weights.size]

    @property
    def vectors(self) -> WordVectors:
        """The word vectors, derived from the weights as they were after the latest epoch."""
        if self._vectors is None:
            self._vectors = self._derive_vectors()
        return self._vectors

    def set_params(self: Model, **settings: Any) -> Model:
        """Change settings, after checking them."""
        self._vectors = None
        return super().set_params(**settings)

    def _derive_vectors(self) -> WordVectors:
        matrix = self.input_weights.copy()
        summed, centered = self._recipe()
        if self._frozen.plain:
            summed, centered = self.combine == "sum", bool(self.center)
        if summed:
            matrix += self.output_weights
        if centered:
            matrix -= matrix.mean(axis=0, dtype=np.float64).astype(np.float32)
        matrix[self._frozen.rows] = self._frozen.vectors
        return WordVectors._from_parts(self.vocabulary, matrix, self._tokenizer)

    def _begin(self, source: Any, progress: bool) -> Any:
        """Read the data, choose the words and start the weights."""
        corpus = self._read(source, progress)
        self._learn_vocabulary(corpus)
        self._reset(corpus.fingerprint)
        return corpus

    def _read_again(self, source: Any, progress: bool) -> Any:
        return self._read_new(source, progress)

    def _reset(self, fingerprint: str) -> None:
        if len(self.vocabulary) < 2:
            raise InputError(
                f"the vocabulary is the one word {self.vocabulary.words[0]!r}, and training needs "
                "two: give more text, or lower `min_count`"
            )
        self.history, self._first_epoch, self._fingerprint = [], 0, fingerprint
        self._weights = self._grown_weights(None)
        self._frozen = Frozen.of(self._rows_of(None), self.input_weights, plain=False)

    def _add_words(self, corpus: Corpus, freeze: Iterable[Word] | None = None) -> None:
        types = corpus.vocabulary
        known = types.ids_in(self.vocabulary) >= 0
        new = np.flatnonzero(types._passing(self.min_count, self._stopped) & ~known)
        room = None if self.max_vocab is None else max(0, self.max_vocab - len(self.vocabulary))
        seen = np.union1d(np.flatnonzero(known), new[:room])
        if not len(seen):
            raise InputError("the new text is empty, or has no known word and none at `min_count`")
        old, joined = self._derive_vectors(), self.vocabulary.plus(types.take(seen))
        self._vocabulary = joined.take(np.argsort(-joined.counts, kind="stable"))
        rows = old.vocabulary.ids_in(self.vocabulary)
        self._weights, self._vectors = self._grown_weights(self._weights, rows), None

        frozen = np.sort(rows[self._frozen.rows]) if freeze is None else self._rows_of(freeze)
        shown = self.input_weights.copy()
        shown[rows] = old.matrix
        self._frozen = replace(Frozen.of(frozen, shown, plain=False), plain=self._frozen.plain)

    def _start_from(self, pretrained: WordVectors) -> None:
        if not isinstance(pretrained, WordVectors):
            raise WrongTypeError("`pretrained` must be WordVectors, as from WordVectors.load")
        if pretrained.vector_size != self.vector_size:
            raise SettingError(
                f"the `pretrained` vectors have {pretrained.vector_size} dimensions: "
                f"set `vector_size` to that, not {self.vector_size}"
            )
        rows = self.vocabulary.ids_in(pretrained.vocabulary)
        if (rows < 0).all():
            raise InputError("the `pretrained` vectors have no word in common with the corpus")
        self.input_weights[rows >= 0] = pretrained.matrix[rows[rows >= 0]]

    def _rows_of(self, words: Iterable[Word] | None) -> NDArray[np.int64]:
        """Find the words to freeze, as they are or in the tokeniser's case."""
        words = [words] if isinstance(words, str) else list(() if words is None else words)
        index = self.vocabulary.index if words else {}
        found = {w: index.get(w, index.get(self._tokenizer.fold(str(w)))) for w in words}
        rows = sorted({row for row in found.values() if row is not None})
        if words and not rows:
            raise UnknownWordError(f"no word to `freeze` is in the vocabulary, as {words[0]!r}")
        return np.array(rows, np.int64)

    def _train(self, job: Job, hooks: Hooks) -> None:
        self._vectors = None
        total = job.size * max(0, self.epochs - self._epochs_done)
        with progress_bar("training", total=total, unit=job.unit, show=hooks.progress) as bar:
            while (done := self._epochs_done) < self.epochs:  # which a callback may lower
                span = done / self.epochs, (done + 1) / self.epochs
                chunks = job.chunks(epoch_random(self.seed, len(self.history)), span)
                epoch = run_epoch(job, chunks, bar)
                bar.set_postfix_str(f"epoch {done + 1} loss {epoch.loss:.4f}", refresh=False)
                self._end_epoch(epoch, hooks)
        self._check_result()

    @property
    def _epochs_done(self) -> int:
        return len(self.history) - self._first_epoch

    def _end_epoch(self, epoch: Epoch, hooks: Hooks) -> None:
        self.history = [*self.history, epoch]
        self._vectors = None
        if hooks.checkpoint is not None:
            self.save(hooks.checkpoint)
        for callback in hooks.callbacks:
            callback(self, epoch)

    def _check_result(self) -> None:
        self._require_finite()
        if not any(epoch.loss for epoch in self.history[self._first_epoch :]):
            warnings.warn(
                "no word ever had another in its window, so the vectors are untrained: give "
                "longer sentences, lower `min_count` or set `sample` to 0",
                FastlmWarning,
                stacklevel=4,
            )

    def _require_finite(self) -> None:
        if not self._weights.are_finite():
            raise diverged("some weights are not finite")

    def _store(self, contents: Contents) -> None:
        self._require_finite()
        contents.facts["history"] = [asdict(epoch) for epoch in self.history]
        contents.facts["run"] = {"first_epoch": self._first_epoch, "data": self._fingerprint}
        self._frozen.store(contents)
        contents.arrays["vectors"] = self._derive_vectors().matrix
        for name, part in self._weights.parts().items():
            contents.arrays[name] = part

    def _restore(self, contents: Contents) -> None:
        self.history = [
            Epoch(float(epoch["loss"]), int(epoch["tokens"]), float(epoch["seconds"]))
            for epoch in contents.facts["history"]
        ]
        run = contents.facts["run"]
        self._first_epoch = range(len(self.history) + 1).index(run["first_epoch"])
        self._fingerprint = run["data"]
        self._frozen = Frozen.restore(contents, len(self.vocabulary), self.vector_size)
        self._weights = self._blank_weights()
        for name, part in self._weights.parts().items():
            part[...] = contents.array(name, np.float32, *part.shape)

    def _grown_weights(self, old: Weights | None, rows: NDArray[np.int32] | None = None) -> Weights:
        """Make weights for the whole vocabulary, with the `old` ones and random new ones."""
        weights = self._blank_weights()
        weights.randomize(np.random.default_rng([self.seed, len(self.history), 1]))
        if old is not None:
            weights.continue_from(old, rows)
        return weights

    def _blank_weights(self) -> Weights:
        raise NotImplementedError

    def _recipe(self) -> tuple[bool, bool]:
        """Say whether `vectors` adds the output rows, and whether it is centred."""
        raise NotImplementedError

    def _job(self, data: Any, progress: bool) -> Job:
        raise NotImplementedError
