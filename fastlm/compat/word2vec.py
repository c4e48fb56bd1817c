"""gensim's Word2Vec, on fastlm's."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

import fastlm
from fastlm._base.errors import FastlmWarning, InputError, NotFittedError, SettingError
from fastlm._base.files import PathLike, display_name
from fastlm.compat.arguments import refuse, warn_if_unread
from fastlm.compat.callbacks import CallbackAny2Vec
from fastlm.compat.keyedvectors import KeyedVectors
from fastlm.compat.lines import LineSentence
from fastlm.text.corpus import Corpus
from fastlm.training.epochs import Job
from fastlm.training.hooks import Hooks
from fastlm.training.state import State
from fastlm.word2vec.job import Word2VecJob

# Arguments and attributes of gensim's, with the value that asks for what fastlm does anyway.
_FIXED = {
    "max_vocab_size": None,
    "cbow_mean": 1,
    "hashfxn": hash,
    "null_word": 0,
    "sorted_vocab": 1,
}
_Engine = fastlm.Word2Vec  # as old pickles call it


def native_setting(name: str) -> property:
    """An attribute that reads and changes a setting of the native model."""

    def change(self: "Word2Vec", value: Any) -> None:
        self.native.set_params(**{name: value})

    summary = f"The `{name}` setting of the native model."
    return property(lambda self: getattr(self.native, name), change, doc=summary)


class Word2Vec:
    """Word2Vec with the arguments, defaults and methods of gensim 4. See docs/gensim.md.

    Attributes:
        wv: the `KeyedVectors`.
        native: the `fastlm.Word2Vec` that does the work.
    """

    _vectors_type = KeyedVectors

    vector_size, window = native_setting("vector_size"), native_setting("window")
    min_count, sample = native_setting("min_count"), native_setting("sample")
    negative, ns_exponent = native_setting("negative"), native_setting("ns_exponent")
    alpha, min_alpha = native_setting("learning_rate"), native_setting("min_learning_rate")
    epochs, workers, seed = (
        native_setting("epochs"),
        native_setting("workers"),
        native_setting("seed"),
    )
    max_final_vocab = native_setting("max_vocab")

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        *,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        epochs: int = 5,
        compute_loss: bool = False,  # the loss is always computed
        callbacks: Iterable[CallbackAny2Vec] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        **others: Any,
    ) -> None:
        refuse(others, **_FIXED, trim_rule=None, batch_words=10_000, comment=None)
        if bool(hs) == bool(negative):
            raise SettingError(
                "fastlm trains one objective at a time: give hs=1 with negative=0, "
                "or hs=0 with `negative` above 0"
            )
        if sample == 1:  # gensim takes 1 and more for a count
            refuse({"sample": sample})
        self.native: Any = self._new_native(
            architecture="skipgram" if sg else "cbow",
            objective="hierarchical" if hs else "negative",
            vector_size=vector_size,
            window=window,
            fixed_window=not shrink_windows,
            min_count=min_count,
            max_vocab=max_final_vocab,
            sample=sample,
            negative=negative,
            ns_exponent=ns_exponent,
            learning_rate=alpha,
            min_learning_rate=min_alpha,
            epochs=epochs,
            workers=workers,
            seed=seed,
        )
        self.wv = self._vectors_type(vector_size)
        if sentences is not None or corpus_file is not None:
            corpus = self._read(sentences, corpus_file)
            self.build_vocab(corpus)
            self.train(corpus, callbacks=callbacks)
        elif callbacks:
            raise SettingError("without a corpus nothing is trained: give `callbacks` to train()")

    def _new_native(self, **settings: Any) -> Any:
        return fastlm.Word2Vec.classic(**settings)

    def __setattr__(self, name: str, value: Any) -> None:
        warn_if_unread(name, value, **_FIXED)
        if name == "shrink_windows":
            self.native.fixed_window = not value
        super().__setattr__(name, value)

    @property
    def sg(self) -> int:
        """1 for skip-gram, and 0 for CBOW."""
        return int(self.native.architecture == "skipgram")

    @property
    def hs(self) -> int:
        """1 for hierarchical softmax, and 0 for negative sampling."""
        return int(self.native.objective == "hierarchical")

    @property
    def corpus_count(self) -> int:
        """The sentences that `build_vocab` last saw, without the empty ones."""
        return self.native.state.corpus_sizes[0] if self.native.is_fitted else 0

    @property
    def corpus_total_words(self) -> int:
        """The tokens that `build_vocab` last saw."""
        return self.native.state.corpus_sizes[1] if self.native.is_fitted else 0

    def __repr__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    def _read(self, sentences: Any, corpus_file: PathLike | None) -> Corpus:
        if (sentences is None) == (corpus_file is None):
            raise SettingError("give either sentences or `corpus_file`")
        if isinstance(sentences, LineSentence):
            sentences = sentences.fastest_source()
        source: Any = corpus_file if sentences is None else sentences
        tokenizer = self.native.lexicon.tokenizer if len(self.wv) else self.native.tokenizer
        corpus = Corpus.of(source, tokenizer=tokenizer, workers=self.workers)
        corpus.require_tokens()
        return corpus

    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: PathLike | None = None,
        update: bool = False,
        **others: Any,
    ) -> None:
        """Choose the words and start their weights or, with `update`, add new ones."""
        refuse(others, progress_per=10_000, keep_raw_vocab=False, trim_rule=None)
        if update:
            self._require_vocabulary()
        corpus = self._read(corpus_iterable, corpus_file)
        state = self._grown(corpus) if update else State.start(self.native.settings, corpus)
        state.corpus_sizes = int(np.count_nonzero(np.diff(corpus.offsets))), corpus.token_count
        self._begin(state, corpus)

    def _begin(self, state: State[Any], corpus: Corpus) -> None:
        self.native.adopt(state)
        self._refresh()

    def _grown(self, corpus: Corpus) -> State[Any]:
        return self.native.state.grown(self.native.settings, corpus.vocabulary, keep_rows=True)

    def _job(self, state: State[Any], corpus: Corpus) -> Job:
        return Word2VecJob(state, corpus)

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: PathLike | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        *,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        **others: Any,
    ) -> tuple[int, int]:
        """Train the known words. Return how many tokens of those were read, and of all words."""
        refuse(others, word_count=0, queue_factor=2, report_delay=1.0)
        self._require_vocabulary()
        given = {"epochs": epochs, "learning_rate": start_alpha, "min_learning_rate": end_alpha}
        self.native.set_params(**{k: value for k, value in given.items() if value is not None})
        corpus = self._read(corpus_iterable, corpus_file)
        _check_totals(corpus, total_examples, total_words)
        self._run(corpus, list(callbacks))
        known = corpus.vocabulary.counts[corpus.vocabulary.ids_in(self.native.vocabulary) >= 0]
        return int(known.sum()) * self.epochs, corpus.token_count * self.epochs

    def _run(self, corpus: Corpus, callbacks: list[CallbackAny2Vec]) -> None:
        native = self.native

        def tell(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        def between_epochs(*_: object) -> None:
            self._refresh()
            tell("on_epoch_end")
            if len(native.state.run) < native.epochs:
                tell("on_epoch_begin")

        state = native.state.copy(native.settings).begin_run(corpus)
        before = native.adopt(state)  # which the first callbacks see, and may change settings for
        try:
            tell("on_train_begin")
            tell("on_epoch_begin")
            state.settings = native.settings
        finally:
            native.adopt(before)
        hooks = Hooks(corpus, [between_epochs] if callbacks else [])
        try:
            native.run(state, self._job(state, corpus), hooks)
        finally:
            self._refresh()
        tell("on_train_end")

    def _require_vocabulary(self) -> None:
        if not len(self.wv):
            raise NotFittedError("the model has no vocabulary yet: call build_vocab first")

    def _refresh(self) -> None:
        self.wv.native = self.native.vectors

    def get_latest_training_loss(self) -> float:
        """Return the sum of the mean losses of the latest `train` call's epochs so far."""
        run = self.native.state.run if self.native.is_fitted else ()
        return float(sum(epoch.loss for epoch in run))

    def save(self, fname: PathLike, **others: Any) -> None:
        """Write one file without a pickle, which `load` and `fastlm.load` open."""
        refuse(others)
        self._require_vocabulary()
        self.native.save(fname)

    @classmethod
    def load(cls, fname: PathLike, **others: Any) -> "Word2Vec":
        """Open a model that fastlm saved. gensim's own files are pickles, and are refused."""
        refuse(others, mmap=None)
        return cls.around(fastlm.load(fname), display_name(fname))

    @classmethod
    def around(cls, native: Any, name: str) -> Any:
        model = cls()
        if (found := type(native)) is not (wanted := type(model.native)):
            raise InputError(f"{name} holds a saved {found.__name__}, not a {wanted.__name__}")
        model.native = native
        model._refresh()
        return model


def _check_totals(corpus: Corpus, sentences: int | None, tokens: int | None) -> None:
    """gensim needs the totals to lower the rate. We count them, so they can only be wrong."""
    found = (len(corpus), np.count_nonzero(np.diff(corpus.offsets)))
    if sentences not in (None, *found) or tokens not in (None, corpus.token_count):
        warnings.warn(
            f"the corpus has {len(corpus):,} sentences and {corpus.token_count:,} tokens, not what "
            "`total_examples` or `total_words` says. The rate falls over its real length",
            FastlmWarning,
            stacklevel=3,
        )
