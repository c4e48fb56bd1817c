"""gensim's Word2Vec, on fastlm's."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

import fastlm
from fastlm._base.arrays import Float32s
from fastlm._base.errors import DivergenceError
from fastlm._base.warning import warn
from fastlm.compat.gensim.arguments import PICKLING, refuse, warn_of_unsaved
from fastlm.compat.gensim.attributes import FIXED, objective_of, seed_of
from fastlm.compat.gensim.building import Building, TrimRule
from fastlm.compat.gensim.callbacks import CallbackAny2Vec
from fastlm.compat.gensim.errors import WrongKindError
from fastlm.compat.gensim.keyedvectors import warn_of_unsaved_keys
from fastlm.compat.gensim.likelihood import log_likelihoods
from fastlm.compat.gensim.sentences import read_corpus
from fastlm.io.files import PathLike, display_name
from fastlm.models.word2vec.multi_objective import word_job
from fastlm.text.corpora.corpus import Corpus
from fastlm.training.epochs import Job
from fastlm.training.hooks import Hooks
from fastlm.training.state import EmbeddingState
from fastlm.vectors.vector_table import Hits

_Engine = fastlm.Word2Vec  # as old pickles call it
_UNSAVED = "comment", "max_vocab_size", "sorted_vocab"


class _PauseError(Exception):
    """Leaves the loop between two epochs."""


class Word2Vec(Building):
    """Word2Vec with the arguments, defaults and methods of gensim 4. See docs/gensim.md.

    Attributes:
        wv: the `KeyedVectors`.
    """

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,  # gensim 4 does not use it either
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = 10_000,
        compute_loss: bool = False,  # the loss is always computed
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        **others: Any,
    ) -> None:
        refuse(others | {"cbow_mean": cbow_mean, "null_word": null_word}, **FIXED)
        self._native = self._new_native(
            architecture="skipgram" if sg else "cbow",
            **objective_of(hs, negative),
            vector_size=vector_size,
            window=window,
            fixed_window=not shrink_windows,
            min_count=min_count,
            max_vocab=max_final_vocab,
            ns_exponent=ns_exponent,
            learning_rate=alpha,
            min_learning_rate=min_alpha,
            epochs=epochs,
            workers=workers,
            seed=seed_of(seed),
        )
        self.wv = self._new_vectors()
        self.sample, self.sorted_vocab, self.max_vocab_size = sample, sorted_vocab, max_vocab_size
        self.batch_words, self.compute_loss, self.comment = batch_words, compute_loss, comment
        self._trim_rule, vars(self)["load"] = trim_rule, _load_on_instance
        if sentences is not None or corpus_file is not None:
            corpus = self._read(sentences, corpus_file)
            self.build_vocab(corpus)
            self.train(corpus, total_examples=self.corpus_count, epochs=epochs, callbacks=callbacks)
        elif callbacks:
            warn("without a corpus, `callbacks` are not called: give them to train()")

    def _new_native(self, **settings: Any) -> Any:
        return fastlm.Word2Vec.classic(**settings)

    def _new_vectors(self) -> Any:
        return self._vectors_type(self.vector_size)

    def __repr__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: PathLike | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        **others: Any,
    ) -> tuple[int, int]:
        """Train the known words. Return how many tokens of those were read, and of all words."""
        refuse(others)
        self._state()
        given = {"epochs": epochs, "learning_rate": start_alpha, "min_learning_rate": end_alpha}
        self._change(**{name: value for name, value in given.items() if value is not None})
        corpus = self._read(corpus_iterable, corpus_file)
        _check_totals(corpus, total_examples, total_words)
        self._run(corpus, list(callbacks))
        self.train_count, self.min_alpha_yet_reached = self.train_count + 1, self.min_alpha
        known = corpus.vocabulary.counts[corpus.vocabulary.ids_in(self._native.vocabulary) >= 0]
        return int(known.sum()) * self.epochs, corpus.token_count * self.epochs

    def _run(self, corpus: Corpus, callbacks: list[CallbackAny2Vec]) -> None:
        """Train in place. Callbacks may change anything, so after them an epoch is planned anew."""
        native = self._native

        def tell(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        def pause(*_: object) -> None:
            if callbacks and len(native._state.run) < native.epochs:
                raise _PauseError

        before = native._state.copy(native._state.settings)
        native._state.begin_run(corpus)
        self._loss_offset = 0.0
        tell("on_train_begin")
        while len(native._state.run) < native.epochs:
            tell("on_epoch_begin")
            self._state().settings = native._settings
            job = self._job(corpus, self._locks())
            try:
                with suppress(_PauseError):
                    native._train(native._state, job, Hooks(corpus, [pause]))
            except DivergenceError:
                native._set_state(before)
                raise
            finally:
                self._refresh()
            tell("on_epoch_end")
        tell("on_train_end")

    def _job(self, corpus: Corpus, locks: dict[str, Float32s]) -> Job:
        # As a shard, a few sentences are thinned by the vocabulary's counts and not by their own.
        return word_job(self._native._state, corpus, is_shard=True, locks=locks.get("words"))

    def predict_output_word(self, context_words_list: Iterable[Any], topn: int = 10) -> Hits | None:
        """Return the likeliest (word, probability) pairs amid these, or None if none is known."""
        outputs = self.syn1neg
        if not (known := [word for word in context_words_list if word in self.wv]):
            return None
        scores = outputs @ self.wv[known].mean(axis=0)
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        best = np.argsort(-chances, kind="stable")[:topn]
        return [(self.wv.index_to_key[row], float(chances[row])) for row in best]

    def score(
        self,
        sentences: Any,
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Float32s:
        """Return the log-likelihood of each sentence. It needs `hs=1`."""
        nodes, corpus = self.syn1, read_corpus(sentences, None, self._tokenizer(), self.workers)
        state: EmbeddingState[Any] = self._native._state
        inputs = state.weights.word_rows()
        return log_likelihoods(state, inputs, nodes, corpus, self.window, cbow=not self.sg)

    def init_sims(self, replace: bool = False) -> None:
        """With `replace`, give the word vectors unit length."""
        self.wv.init_sims(replace)

    def save(self, fname: PathLike, **others: Any) -> None:
        """Write one file without a pickle, which `load` and `fastlm.load` open."""
        refuse(others, *PICKLING)
        state = self._state()
        state.locks, state.corpus_sizes = self._locks(), self._corpus_sizes()
        changed = [name for name in _UNSAVED if getattr(self, name) != getattr(Word2Vec, name)]
        warn_of_unsaved(self, changed, "wv", "dv", "effective_min_count")
        for keyed in {owner for owner, _, _ in self._lock_holders().values()}:
            warn_of_unsaved_keys(keyed)
        self._native.save(fname)

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None, **others: Any) -> "Word2Vec":
        """Read a model that fastlm saved. gensim's own files are pickles, and are refused."""
        refuse(others, "rethrow")
        native = fastlm.load(fname)
        # As in gensim, a base class opens its heirs. Ours have the names of the native models.
        heirs = (heir for heir in cls.__subclasses__() if heir.__module__.startswith(__package__))
        kind = next((heir for heir in heirs if heir.__name__ == type(native).__name__), cls)
        return kind._wrap(native, display_name(fname))

    @classmethod
    def _wrap(cls, native: Any, name: str) -> Any:
        model = cls()
        if (found := type(native)) is not (wanted := type(model.native)):
            raise WrongKindError(f"{name} holds a saved {found.__name__}, not a {wanted.__name__}")
        model.native = native
        model._restore_locks(native._state.locks or {})
        return model

    def _restore_locks(self, locks: dict[str, Float32s]) -> None:
        for name, (owner, attribute, _) in self._lock_holders().items():
            if name in locks:
                setattr(owner, attribute, locks[name].copy())


def _load_on_instance(*_: Any, **__: Any) -> NoReturn:
    raise WrongKindError("`load` returns a new model: call it on the class, not on a model")


def _check_totals(corpus: Corpus, sentences: int | None, tokens: int | None) -> None:
    """gensim needs the totals to lower the rate. We count them, so they can only be wrong."""
    found = (len(corpus), np.count_nonzero(np.diff(corpus.offsets)))
    if sentences not in (None, *found) or tokens not in (None, corpus.token_count):
        warn(
            f"the corpus has {len(corpus):,} sentences and {corpus.token_count:,} tokens, not what "
            "`total_examples` or `total_words` says. The rate falls over its real length"
        )
