"""gensim's `Word2Vec`, on fastlm's. The adapter's `FastText` and `Doc2Vec` derive from it.

Mostly, `wv` is a view of the native model's input weights. Where a word's vector is derived from
several rows, `wv` is a copy, and what a script changes there is carried over to the weights before
they are used: `_sync_vectors` goes from the weights to `wv`, and `_sync_weights` goes back.

`score` is the likelihood of Taddy (2015), "Document Classification by Inversion of Distributed
Language Representations".
"""

import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import IO, Any, ClassVar, NamedTuple, NoReturn, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

import fastlm
from fastlm._base.arrays import Float32s, Int64s, aligned_zeros
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import DivergenceError, InputError, SettingError, WrongTypeError
from fastlm._base.warning import warn
from fastlm._native.algebra.likelihood import TreeScorer
from fastlm.compat.gensim.callbacks import CallbackAny2Vec
from fastlm.compat.gensim.errors import NotBuiltError, WrongKindError, refuse
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.compat.gensim.live_vectors import LiveVectors
from fastlm.compat.gensim.preprocessing import RULE_DISCARD, RULE_KEEP
from fastlm.compat.gensim.saved_embeddings import build_model
from fastlm.compat.gensim.saveload import (
    SaveLoad,
    adapter_for,
    ignored_names,
    read_attributes,
    write_with_attributes,
)
from fastlm.compat.gensim.sentences import read_corpus
from fastlm.compat.gensim.vocabulary_subset import subset_state
from fastlm.formats.gensim import is_pickle, open_gensim
from fastlm.io.files import PathLike, display_name
from fastlm.models.word2vec.job import word_job
from fastlm.models.word2vec.sampling import (
    PROBABILITY_SCALE,
    keep_probabilities,
    negative_probabilities,
)
from fastlm.models.word2vec.settings import draws_negatives, subsampling_threshold
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.batches import map_batches, plain_texts
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.default_tokenizer import WHITESPACE
from fastlm.text.model import MAX_WINDOW
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary, Word, order_by_count
from fastlm.training.embedding import Embedding
from fastlm.training.epochs import Job
from fastlm.training.loop import Hooks
from fastlm.training.state import EmbeddingState
from fastlm.training.weights import Weights
from fastlm.vectors.search.exact import top_k_scores
from fastlm.vectors.vector_table import Hits, as_matrix

Adapter = TypeVar("Adapter", bound="Word2Vec")
Native = fastlm.Word2Vec | fastlm.Doc2Vec
TrimRule = Callable[[Any, int, int], int | None]
LockArrays = dict[str, tuple[KeyedVectors, str, int]]  # the vectors, their attribute, and its rows

# Attributes that gensim would heed, each with the one value that fastlm supports.
_FIXED = {"cbow_mean": 1, "null_word": 0, "dm_concat": 0, "dm_tag_count": 1, "word_ngrams": 1}
_OWN_SETTINGS = "comment", "max_vocab_size", "sorted_vocab"  # which the native model lacks
# The threshold of subsampling, as a multiple of a word's count, at which it keeps all its tokens.
_THRESHOLD_PER_COUNT = (3 + 5**0.5) / 2


def native_setting(name: str) -> Any:
    """Make an attribute that reads and changes a setting of the native model."""
    return property(
        lambda self: getattr(self._native, name),
        lambda self, value: self._set_native(**{name: value}),
        doc=f"The `{name}` setting of the native model.",
    )


class _Scan(NamedTuple):
    """What `scan_vocab` and `prepare_vocab` leave for `prepare_weights`.

    Stored pickles have the names of these fields as keys.
    """

    tokenizer: Tokenizer = Tokenizer.of(None)
    fingerprint: str = ""
    types: Vocabulary = Vocabulary.of([])
    tags: Vocabulary | None = None
    chosen: Vocabulary | None = None


class _PauseError(Exception):
    """Leaves the training loop between two epochs."""


class Word2Vec(SaveLoad):
    """Word2Vec with the arguments, defaults and methods of gensim 4.

    Given a corpus, it builds the vocabulary and trains. docs/gensim.md lists what differs.

    Args:
        sentences: an iterable of token lists, or any other source that fastlm reads.
        corpus_file: in place of `sentences`, a file with a sentence on each line.
        vector_size: the number of dimensions.
        alpha, min_alpha: the learning rate at the start and at the end of training.
        window: the largest distance between a word and a word of its context.
        min_count: drop the words that are rarer than this.
        max_vocab_size, max_final_vocab: keep only so many of the most frequent words.
        sample: subsample the words that make up more than this fraction of the corpus or, from
            1 on, that occur more often than this. 0 or None keeps all tokens.
        seed: seeds all random numbers. None draws a seed.
        workers: the number of threads.
        sg: 1 for skip-gram, and 0 for CBOW.
        hs: 1 to train hierarchical softmax.
        negative: the negative samples for each prediction, or 0 for no negative sampling.
        ns_exponent: draw negative samples in proportion to count to this power.
        epochs: the passes over the corpus.
        trim_rule: a function of a word, its count and `min_count`, which returns `RULE_KEEP`,
            `RULE_DISCARD` or `RULE_DEFAULT`.
        sorted_vocab: 1 to sort the words by count, and 0 to keep them in order of appearance.
        callbacks: `CallbackAny2Vec` objects, for the training on this corpus.
        comment: any note of yours.
        shrink_windows: draw each window's radius at random, from 1 to `window`.
        batch_words, hashfxn, compute_loss: ignored. The loss is always computed.
        cbow_mean, null_word: only the default is supported.
        **others: refused, such as the `size` and `iter` of gensim 3.

    Attributes:
        wv: the `KeyedVectors` of the words.
        corpus_count: the sentences that `build_vocab` last saw, without the empty ones.
        corpus_total_words: the tokens that it last saw.

    Raises:
        SettingError: if an argument is out of range or not supported.
        InputError: if the corpus is empty, or fewer than two words are left.

    Example:
        >>> from fastlm.compat import Word2Vec
        >>> model = Word2Vec([["the", "ox", "met", "the", "elk"]] * 9, vector_size=4)
        >>> model.wv.index_to_key
        ['the', 'ox', 'met', 'elk']
    """

    wv: KeyedVectors
    cbow_mean = 1
    null_word = 0
    sorted_vocab = 1
    batch_words = 10_000
    corpus_count = corpus_total_words = train_count = 0
    compute_loss = False
    min_alpha_yet_reached = 0.025
    max_vocab_size: int | None = None
    comment: str | None = None

    _native_type: ClassVar[type[Native]] = fastlm.Word2Vec
    _vectors_type: ClassVar[type[KeyedVectors]] = KeyedVectors
    _saved_names = "wv", "dv"
    _native: Native
    _subclass_settings: Mapping[str, Any] = {}  # more arguments for the native model
    _scan: _Scan = _Scan()
    _trim_rule: TrimRule | None = None
    _sample_count: float | None = None  # `sample`, if that is a count
    _loss_offset: float = 0.0
    _synced_weights: object = None  # as of the latest `_sync_vectors`
    _synced_vectors: LiveVectors | None = None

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
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = 10_000,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        **others: Any,
    ) -> None:
        refuse(others | {"cbow_mean": cbow_mean, "null_word": null_word}, cbow_mean=1, null_word=0)
        self._native = self._native_type.classic(
            vector_size=vector_size,
            fixed_window=not shrink_windows,
            min_count=min_count,
            max_vocab=max_final_vocab,
            ns_exponent=ns_exponent,
            learning_rate=alpha,
            min_learning_rate=min_alpha,
            epochs=epochs,
            workers=workers,
            seed=secrets.randbits(32) if seed is None else seed,
            **_objective_settings(hs, negative),
            tokenizer=WHITESPACE,
            **{"architecture": "skipgram" if sg else "cbow", **self._subclass_settings},
        )
        self.wv = self._new_vectors()
        self.window = window
        self.sample = sample
        self._trim_rule = trim_rule
        self.sorted_vocab = sorted_vocab
        self.max_vocab_size = max_vocab_size
        self.batch_words = batch_words
        self.compute_loss = compute_loss
        self.comment = comment
        vars(self)["load"] = _refuse_load  # as in gensim, where `model.load(path)` is a mistake
        if sentences is not None or corpus_file is not None:
            corpus = self._read(sentences, corpus_file)
            self.build_vocab(corpus)
            self.train(corpus, total_examples=self.corpus_count, epochs=epochs, callbacks=callbacks)
        elif callbacks:
            warn("without a corpus, `callbacks` are not called: give them to train()")

    def _new_vectors(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    def __repr__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    # Settings

    vector_size = layer1_size = native_setting("vector_size")
    min_count = native_setting("min_count")
    max_final_vocab = native_setting("max_vocab")
    alpha = native_setting("learning_rate")
    min_alpha = native_setting("min_learning_rate")
    ns_exponent = native_setting("ns_exponent")
    epochs = native_setting("epochs")
    workers = native_setting("workers")
    seed = native_setting("seed")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("wv", "dv") and not isinstance(value, self._vectors_type):
            raise WrongTypeError(f"`{name}` must be fastlm.compat's {self._vectors_type.__name__}")
        if name in _FIXED and value != _FIXED[name]:
            warn(f"fastlm.compat does not read `{name}`")
        super().__setattr__(name, value)

    def _set_native(self, **settings: Any) -> None:
        """Change native settings, unless the weights depend on them."""
        before = {name: getattr(self._native, name) for name in settings}
        try:
            self._native.set_params(**settings)._check()
            if self._native._is_fitted:
                self._native._require_fitted()
        except (SettingError, WrongTypeError):
            self._native.set_params(**before)
            raise

    @property
    def window(self) -> int:
        """The largest distance to a word of the context: at most gensim's longest sentence."""
        return self._native.window

    @window.setter
    def window(self, value: int) -> None:
        check_int("window", value, 1)
        self._set_native(window=min(value, MAX_WINDOW))

    @property
    def sg(self) -> int:
        """1 for skip-gram, and 0 for CBOW."""
        return int(self._native.architecture == "skipgram")

    @sg.setter
    def sg(self, value: int) -> None:
        self._set_native(architecture="skipgram" if value else "cbow")

    @property
    def hs(self) -> int:
        """1 if hierarchical softmax is trained."""
        return int(self._native.objective in ("hierarchical", "both"))

    @hs.setter
    def hs(self, value: int) -> None:
        self._set_native(**_objective_settings(value, self.negative))

    @property
    def negative(self) -> int:
        """The negative samples for each prediction, or 0 if none are drawn."""
        return self._native.negative if draws_negatives(self._native) else 0

    @negative.setter
    def negative(self, value: int) -> None:
        self._set_native(**_objective_settings(self.hs, value))

    @property
    def shrink_windows(self) -> bool:
        """Whether a window's radius is drawn at random."""
        return not self._native.fixed_window

    @shrink_windows.setter
    def shrink_windows(self, value: bool) -> None:
        self._set_native(fixed_window=not value)

    @property
    def sample(self) -> float:
        """The threshold of subsampling: a fraction of the corpus or, from 1 on, a count."""
        return self._sample_count or self._sample_fraction()

    @sample.setter
    def sample(self, value: float | None) -> None:
        value = 0 if value is None else value
        check_number("sample", value, 0)
        self._sample_count = value if value >= 1 else None
        if value >= 1 and self._native._is_fitted:
            value = int(value * _THRESHOLD_PER_COUNT) / self._token_count()
        self._set_native(sample=min(value, 1))

    def _sample_fraction(self) -> float:
        """A loaded model may leave `sample` to be chosen for the size of its corpus."""
        return min(subsampling_threshold(self._native._settings, self._token_count()), 1)

    def _token_count(self) -> int:
        return max(1, int(self._native.vocabulary.counts.sum())) if self._native._is_fitted else 1

    @property
    def cum_table(self) -> NDArray[np.uint32] | None:
        """The cumulative probabilities of the words as negative samples, out of 2^31."""
        if not (self.negative and self._native._is_fitted):
            return None
        probabilities = negative_probabilities(self._native.vocabulary.counts, self.ns_exponent)
        return np.rint(np.cumsum(probabilities) * (PROBABILITY_SCALE - 1)).astype(np.uint32)

    @property
    def random(self) -> np.random.RandomState:
        """A generator for scripts that seed it. Training and inference depend on `seed` alone."""
        return np.random.RandomState(self.seed % 2**32)

    @random.setter
    def random(self, _: object) -> None:
        warn("fastlm.compat does not read `random`")

    # Weights

    @property
    def native(self) -> Native:
        """fastlm's model, which does the work."""
        self._sync_weights()
        self._native._clear_caches()
        return self._native

    def _state(self) -> EmbeddingState[Any]:
        """Return the native model's state, with all that the script has changed."""
        if not self._native._is_fitted:
            raise NotBuiltError("the model has no vocabulary yet: call build_vocab first")
        self._sync_weights()
        return self._native._state

    def _set_state(self, state: EmbeddingState[Any]) -> None:
        self._native._set_state(state)
        self._sync_vectors()

    def _vector_weights(self, state: EmbeddingState[Any]) -> Float32s | None:
        """Return the weights that are the word vectors, or None if those are derived."""
        is_postprocessed = any(state.weights.postprocessing(state.settings, state.edition))
        return None if is_postprocessed or state.frozen.mask.any() else state.weights.word_rows()

    def _sync_vectors(self) -> None:
        """Bring `wv` up to date with the weights."""
        state: EmbeddingState[Any] = self._native._state
        live = self.wv._live
        if (rows := self._vector_weights(state)) is not None:
            self.wv._view_weights(state.vocabulary, rows, state.lexicon.tokenizer)
        else:
            derived = state.vectors(state.settings)
            if live is self._synced_vectors and live.view.vocabulary is state.vocabulary:
                live.rows[:] = derived.matrix  # in place, since a script may hold `wv.vectors`
                live.set_rows(state.vocabulary, derived.table.subwords, live.rows)
            else:
                self.wv._live = LiveVectors(derived)
        if state.tree is not None:
            self.wv._live.huffman_paths = state.tree
        self._synced_weights = state.weights
        self._synced_vectors = self.wv._live

    def _sync_weights(self) -> None:
        """Carry over to the weights the keys, counts and vectors that a script has put in `wv`."""
        if not self._native._is_fitted:
            return
        state: EmbeddingState[Any] = self._native._state
        if state.weights is not self._synced_weights:  # the native model was trained directly
            self._sync_vectors()
            return
        live = self.wv._with_counts(self.wv._live)
        words = live.view.vocabulary
        is_written = live.maybe_written and self._vector_weights(state) is None
        if live is self._synced_vectors and words is state.vocabulary and not is_written:
            return
        self.wv._require_keys("wv", state.vocabulary, state.weights.size)
        if words.fingerprint != state.vocabulary.fingerprint:
            counted = words if words.counts.any() else state.vocabulary.plus(words)
            state = state.with_words(state.settings, counted.take(words.ids_in(counted)))
        self._write_vectors(state, as_matrix(live.view.matrix, "`wv.vectors`"))
        self._set_state(state)

    def _write_vectors(self, state: EmbeddingState[Any], matrix: Float32s) -> None:
        """Change the weights so that the word vectors are `matrix`."""
        if (rows := self._vector_weights(state)) is not None:
            if not self.wv._live.shares_memory(rows):
                _assign_weights(state.weights, rows, matrix, "wv.vectors")
            return
        deltas = matrix - state.vectors(state.settings).matrix
        changed = np.flatnonzero(deltas.any(axis=1))
        if len(changed):
            state.weights.set_word_rows(changed, (state.weights.word_rows() + deltas)[changed])
            state.frozen = replace(state.frozen, vectors=matrix[state.frozen.rows])

    def _lock_arrays(self) -> LockArrays:
        """Describe each array of locks, under its name in a saved file."""
        return {"words": (self.wv, "vectors_lockf", len(self.wv))}

    def _locks(self) -> dict[str, Float32s]:
        """Return the arrays of locks that are not all 1."""
        arrays = self._lock_arrays().items()
        found = {name: keyed._locks(attribute, rows) for name, (keyed, attribute, rows) in arrays}
        return {name: locks for name, locks in found.items() if locks is not None}

    def _weights_for(self, name: str, is_trained: int) -> Word2VecWeights[Any, Any]:
        if not is_trained:
            raise NotBuiltError(f"the model's `hs` and `negative` give it no `{name}`")
        return cast(Word2VecWeights[Any, Any], self._state().weights)

    @property
    def syn1neg(self) -> Float32s:
        """The output row of each word, for negative sampling: a writable view."""
        rows = self._weights_for("syn1neg", self.negative).parts()["output_weights"]
        # If these are the word vectors, queries must learn that they may be written to.
        return self.wv.vectors if self.wv._live.shares_memory(rows) else rows

    @syn1neg.setter
    def syn1neg(self, rows: ArrayLike) -> None:
        _assign_weights(self._state().weights, self.syn1neg, rows, "syn1neg")
        self._set_state(self._native._state)

    @property
    def syn1(self) -> Float32s:
        """The row of each inner node of the Huffman tree, and an unused one: a writable view."""
        nodes: Any = self._weights_for("syn1", self.hs).of_tree().outputs  # all but the last row
        return nodes.base.reshape(len(nodes) + 1, -1)[:, : self.vector_size]

    @syn1.setter
    def syn1(self, rows: ArrayLike) -> None:
        _assign_weights(self._state().weights, self.syn1, rows, "syn1")
        self._set_state(self._native._state)

    def init_sims(self, replace: bool = False) -> None:
        """Scale the word vectors to unit length, if asked to. Queries need no preparation.

        Args:
            replace: do `wv.unit_normalize_all`.
        """
        self.wv.init_sims(replace)

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Work out the size of the weights.

        Args:
            vocab_size: the number of words. By default, that of `wv`.
            report: more entries, which are added to the result and to its total.

        Returns:
            The bytes of each matrix, and their "total".
        """
        is_present = {"vectors": 1, "syn1": self.hs, "syn1neg": self.negative}
        rows = {name: vocab_size or len(self.wv) for name in is_present if is_present[name]}
        rows |= self._other_row_counts() if self._native._is_fitted else {}
        report = (report or {}) | {name: 4 * self.vector_size * n for name, n in rows.items()}
        return report | {"total": sum(report.values())}

    def _other_row_counts(self) -> dict[str, int]:
        return {}

    # The vocabulary: count a corpus, choose the words, and initialise their weights.

    @cached_property
    def raw_vocab(self) -> dict[Any, int]:
        """The count of every distinct token, after `scan_vocab` or with `keep_raw_vocab`."""
        return as_counts(self._scan.types)

    def _tokenizer(self) -> TokenizerLike | None:
        native = self._native
        return native._lexicon.tokenizer if native._is_fitted else native.tokenizer

    def _read(self, sentences: Any, corpus_file: PathLike | None) -> Corpus:
        corpus = read_corpus(sentences, corpus_file, self._tokenizer(), self.workers)
        if not corpus.token_count:
            raise NotBuiltError("the corpus is empty: it has no tokens")
        return corpus

    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: PathLike | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        **others: Any,
    ) -> None:
        """Count a corpus, choose its words and initialise their weights.

        Args:
            corpus_iterable, corpus_file: the corpus, as for the constructor. Give one of them.
            update: add to the vocabulary and keep the weights, instead of starting anew.
            progress_per: ignored.
            keep_raw_vocab: keep the count of every distinct token in `raw_vocab`.
            trim_rule: overrides the constructor's.
            **others: `min_count` and `sample`, as for `prepare_vocab`.

        Raises:
            InputError: if the corpus is empty, or fewer than two words are left.
            NotFittedError: if there is no vocabulary to `update`.
        """
        self.scan_vocab(corpus_iterable, corpus_file)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule, **others)
        self.prepare_weights(update)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """Choose the words from given counts, and initialise their weights.

        Args:
            word_freq: the count of each word.
            corpus_count: the number of sentences that were counted.
            keep_raw_vocab, trim_rule, update: as for `build_vocab`.

        Raises:
            InputError: if fewer than two words are left.
        """
        self._scan = _Scan(Corpus([], tokenizer=self._tokenizer()).tokenizer)
        self.raw_vocab = dict(word_freq)
        self.corpus_count = corpus_count or 0
        self.corpus_total_words = sum(word_freq.values())
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)
        self.prepare_weights(update)

    def scan_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: PathLike | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count a corpus into `raw_vocab`: the first step of `build_vocab`.

        Args:
            corpus_iterable, corpus_file: the corpus, as for the constructor. Give one of them.
            progress_per, workers, trim_rule: ignored. Counting is exact, and prunes nothing.

        Returns:
            The number of tokens, and that of sentences.

        Raises:
            InputError: if the corpus is empty.
        """
        corpus = self._read(corpus_iterable, corpus_file)
        types = corpus.vocabulary
        if not self.sorted_vocab:
            types = types.take(np.argsort(np.unique(corpus.ids, return_index=True)[1]))
        self._scan = _Scan(corpus.tokenizer, corpus.fingerprint, types, self._tags_of(corpus))
        vars(self).pop("raw_vocab", None)
        self.corpus_count = int(np.count_nonzero(np.diff(corpus.offsets)))
        self.corpus_total_words = corpus.token_count
        return self.corpus_total_words, self.corpus_count

    def _tags_of(self, corpus: Corpus) -> Vocabulary | None:
        return None

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
        **others: Any,
    ) -> dict[str, int]:
        """Choose the words from `raw_vocab`: the second step of `build_vocab`.

        Args:
            update, keep_raw_vocab, trim_rule: as for `build_vocab`.
            min_count, sample: override the constructor's.
            dry_run: only report what would be kept.
            **others: refused.

        Returns:
            The words that are dropped ("drop_unique"), kept ("num_retained_words") and subsampled
            ("downsample_unique"); and the kept words' tokens, before subsampling ("retain_total")
            and after it ("downsample_total").

        Raises:
            InputError: if no word is left.
        """
        refuse(others)
        min_count = self.min_count if min_count is None else min_count
        types = of_counts(self.raw_vocab) if "raw_vocab" in vars(self) else self._scan.types
        kept = self._choose_words(types, min_count, trim_rule or self._trim_rule, update)
        chosen = types.take(kept if self.sorted_vocab else np.sort(kept))
        if not (len(chosen) or update or dry_run):
            raise NotBuiltError(
                f"no word is left by `min_count` and `trim_rule`: the corpus has "
                f"{types.counts.sum():,} tokens, its top count is {types.counts.max(initial=0):,} "
                f"and `min_count` is {min_count:,}"
            )
        if not dry_run:
            self.sample = self.sample if sample is None else sample
            self._scan = self._scan._replace(chosen=chosen)
            if not keep_raw_vocab:
                self._scan = self._scan._replace(types=types.take([]))
                vars(self).pop("raw_vocab", None)
        threshold = self._sample_fraction() if sample is None else sample
        probabilities = keep_probabilities(chosen.counts, threshold, self._native.subsampling)
        return {
            "drop_unique": len(types) - len(chosen),
            "retain_total": int(chosen.counts.sum()),
            "num_retained_words": len(chosen),
            "downsample_unique": int((probabilities < 1).sum()),
            "downsample_total": int(chosen.counts @ probabilities),
        }

    def _choose_words(
        self, types: Vocabulary, min_count: int, rule: TrimRule | None, update: bool
    ) -> Int64s:
        """Return the ids of the types to keep: the known ones, and then the new ones by count."""
        is_kept = types._frequent(min_count)
        if rule is not None:
            counts = as_counts(types).items()
            verdicts = np.array([rule(word, count, min_count) for word, count in counts], object)
            is_kept = (is_kept | (verdicts == RULE_KEEP)) & (verdicts != RULE_DISCARD)
        is_known = np.zeros(len(types), bool)
        if update:
            is_known = types.ids_in(self.wv._live.view.vocabulary) >= 0
        order = order_by_count(types.counts)
        new = order[(is_kept & ~is_known)[order]]
        limit = min(filter(None, (self.max_final_vocab, self.max_vocab_size)), default=2**63)
        room = max(0, limit - len(self.wv)) if update else limit
        is_limited = 0 < room < len(new)
        self.effective_min_count = int(types.counts[new[room - 1]]) if is_limited else min_count
        return np.concatenate([np.flatnonzero(is_known), new[:room]])

    def prepare_weights(self, update: bool = False) -> None:
        """Initialise the weights of the chosen words: the last step of `build_vocab`.

        Args:
            update: add to the vocabulary and keep the weights, instead of starting anew.

        Raises:
            NotFittedError: if `prepare_vocab` has not been called.
            InputError: if there are fewer than two words.
        """
        words = self._scan.chosen
        if words is None:
            raise NotBuiltError("no words are chosen: call scan_vocab and prepare_vocab first")
        if len(self.wv) and not self._native._is_fitted:  # a script has filled `wv` by itself
            given = self.wv.native
            state = self._new_state(given.vocabulary.plus(words) if update else words)
            state = state.with_pretrained(given, None)
        else:
            state = self._grown_state(words) if update else self._new_state(words)
        self._start(state, self._scan.tags)
        self._scan = self._scan._replace(chosen=None, tags=None)

    def _new_state(self, words: Vocabulary) -> EmbeddingState[Any]:
        corpus: Any = SimpleNamespace(vocabulary=words, fingerprint=self._scan.fingerprint)
        return self._native._new_state(corpus, Lexicon(words, self._scan.tokenizer))

    def _grown_state(self, words: Vocabulary) -> EmbeddingState[Any]:
        state = self._state()
        allowed = words.take(np.flatnonzero(words._frequent(0, state.lexicon.stopped)))
        return state.with_words(self._native._settings, state.vocabulary.plus(allowed))

    def _start(self, state: EmbeddingState[Any], tags: Vocabulary | None) -> None:
        """Adopt the initial weights of a new vocabulary, and any `tags` of its documents."""
        self._set_state(replace(state, corpus_sizes=(self.corpus_count, self.corpus_total_words)))
        self.sample = self.sample  # which, as a count, depends on the words

    def reset_from(self, other_model: "Word2Vec") -> None:
        """Take the vocabulary of another model, and initialise the weights anew.

        Args:
            other_model: a model that has a vocabulary.

        Raises:
            NotFittedError: if it has none.
        """
        other = other_model.native._state
        self._scan = _Scan(other.lexicon.tokenizer)
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words
        self._start(self._new_state(other.vocabulary), getattr(other.weights.layout, "tags", None))

    # Training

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
        """Train the words of the vocabulary on a corpus. Other words are skipped.

        Args:
            corpus_iterable, corpus_file: the corpus, as for the constructor. Give one of them.
            total_examples, total_words: its sentences and its tokens. They are counted anyway,
                so a wrong number only gives a warning.
            epochs, start_alpha, end_alpha: new values of `epochs`, `alpha` and `min_alpha`.
            callbacks: `CallbackAny2Vec` objects.
            word_count, queue_factor, report_delay, compute_loss: ignored.
            **others: refused.

        Returns:
            The tokens of known words, and all tokens, summed over the epochs.

        Raises:
            NotFittedError: if there is no vocabulary.
            InputError: if the corpus is empty.
            DivergenceError: if training diverges. The weights are then as before.
        """
        refuse(others)
        self._state()
        given = {"epochs": epochs, "learning_rate": start_alpha, "min_learning_rate": end_alpha}
        self._set_native(**{name: value for name, value in given.items() if value is not None})
        corpus = self._read(corpus_iterable, corpus_file)
        right_examples = None, len(corpus), np.count_nonzero(np.diff(corpus.offsets))
        if total_examples not in right_examples or total_words not in (None, corpus.token_count):
            warn(
                f"the corpus has {len(corpus):,} sentences and {corpus.token_count:,} tokens, not "
                "what `total_examples` or `total_words` says. The rate falls over its real length"
            )
        self._train_epochs(corpus, list(callbacks))
        self.train_count += 1
        self.min_alpha_yet_reached = self.min_alpha
        known = corpus.vocabulary.counts[corpus.vocabulary.ids_in(self._native.vocabulary) >= 0]
        return int(known.sum()) * self.epochs, corpus.token_count * self.epochs

    def _train_epochs(self, corpus: Corpus, callbacks: list[CallbackAny2Vec]) -> None:
        """Train in place. Callbacks may change anything, so with them each epoch has a new job."""
        native: Embedding[Any] = self._native

        def notify(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        def pause(*_: object) -> None:
            if callbacks and len(native._state.run) < native.epochs:
                raise _PauseError

        state = self._state()
        backup = state.copy(state.settings)
        state.begin_run(corpus)
        self._loss_offset = 0.0
        notify("on_train_begin")
        while len(native._state.run) < native.epochs:
            notify("on_epoch_begin")
            self._state().settings = native._settings
            job = self._job(corpus, self._locks())
            try:
                with suppress(_PauseError):
                    native._train(native._state, job, Hooks(corpus, [pause]))
            except DivergenceError:
                native._set_state(backup)
                raise
            finally:
                self._sync_vectors()
            notify("on_epoch_end")
        notify("on_train_end")

    def _job(self, corpus: Corpus, locks: dict[str, Float32s]) -> Job:
        # As a shard, a few sentences are subsampled by the vocabulary's counts, and not by theirs.
        return word_job(self._native._state, corpus, is_shard=True, locks=locks.get("words"))

    @property
    def total_train_time(self) -> float:
        """The seconds of all epochs."""
        return sum(epoch.seconds for epoch in self._native.history)

    @property
    def running_training_loss(self) -> float:
        """The sum of the mean losses of the latest `train` call's epochs so far."""
        epochs = self._native._state.run if self._native._is_fitted else ()
        return self._loss_offset + sum(epoch.loss for epoch in epochs)

    @running_training_loss.setter
    def running_training_loss(self, value: float) -> None:
        self._loss_offset += value - self.running_training_loss

    def get_latest_training_loss(self) -> float:
        """Read `running_training_loss`.

        Returns:
            The sum of each epoch's mean loss per prediction, in the latest `train` call.
        """
        return self.running_training_loss

    # Prediction

    def predict_output_word(
        self, context_words_list: Iterable[Word], topn: int = 10
    ) -> Hits | None:
        """Predict the word in the middle of a context, by a softmax over the output rows.

        Args:
            context_words_list: the words around it.
            topn: how many words to return.

        Returns:
            (word, probability) pairs, best first; or None if no word of the context is known.

        Raises:
            NotFittedError: if the model has no vocabulary, or no negative sampling.
        """
        outputs = self.syn1neg
        if not (known := [word for word in context_words_list if word in self.wv]):
            return None
        logits = outputs @ (self.wv[known].sum(0) / len(known))
        logits -= logits.max()
        odds = np.exp(logits, out=logits)
        rows, best = top_k_scores(odds, max(topn, 0))
        return self.wv._hits((rows, best / odds.sum()), [], topn)

    def score(
        self,
        sentences: Any,
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Float32s:
        """Score sentences by hierarchical softmax, with whole windows and without unknown words.

        Args:
            sentences: an iterable of token lists.
            total_sentences, chunksize, queue_factor, report_delay: ignored.

        Returns:
            The log-likelihood of each sentence.

        Raises:
            NotFittedError: if the model has no vocabulary, or `hs` is 0.
        """
        nodes = self.syn1
        state = self._native._state
        live = self.wv._live
        inputs = live.view.matrix if self.wv._has_ngrams else state.weights.word_rows()
        scorer = TreeScorer(inputs, nodes, live.huffman_paths, self.window, bool(self.sg))
        if (texts := plain_texts(sentences)) is not None:
            reader = state.lexicon.reader
            batches = map_batches(lambda b: scorer.scores(*reader.encode(b)), texts, self.workers)
            return np.concatenate(batches)
        corpus = read_corpus(sentences, None, self._tokenizer(), self.workers)
        return scorer.scores(corpus.vocabulary.ids_in(state.vocabulary)[corpus.ids], corpus.offsets)

    # Files and pickles

    def save(self, fname: PathLike | IO[bytes], **others: Any) -> None:
        """Write fastlm's format, which `load` and `fastlm.load` open, and gensim does not.

        It keeps the attributes of keys, the locks and your own attributes, as data without code.

        Args:
            fname: the file.
            **others: `ignore`, the names of attributes to leave out. gensim's other options for
                pickles have no effect.

        Raises:
            NotFittedError: if there is no vocabulary.
            WrongTypeError: if an attribute is not plain data.
            OSError: if the file cannot be written.
        """
        if (subset := self._subset_copy()) is not None:
            return Word2Vec.save(subset, fname, **others)
        ignored = ignored_names(others)
        state = self._state()
        state.locks = self._locks()
        state.corpus_sizes = self.corpus_count, self.corpus_total_words
        attributes = {name: part._attributes(ignored) for name, part in self._parts().items()}
        settings = {name: getattr(self, name) for name in _OWN_SETTINGS if name not in ignored}
        attributes["model"]["own"] |= settings
        write_with_attributes(fname, self._native._contents(), attributes)

    def _subset_copy(self) -> "Word2Vec | None":
        """If a script has taken words out of `wv`, return the model of those that are left."""
        if not self._native._is_fitted or self._native._state.weights is not self._synced_weights:
            return None
        state: EmbeddingState[Any] = self._native._state
        left = self.wv._live.view.vocabulary
        if left is state.vocabulary:
            return None
        kept = np.flatnonzero(state.vocabulary.ids_in(left) >= 0)
        if not 2 <= len(kept) < len(state.vocabulary):
            return None
        subset = object.__new__(type(self))
        vars(subset).update(vars(self), _native=copy(self._native))
        vars(subset).update(
            {name: copy(part) for name, part in self._parts().items() if part is not self}
        )
        subset._native._set_state(subset_state(state, kept))
        subset._synced_weights = subset._native._state.weights
        return subset

    def _parts(self) -> dict[str, SaveLoad]:
        """Return the model and its vectors, each of which has attributes of its own."""
        vectors = {name: vars(self)[name] for name in self._saved_names if name in vars(self)}
        return {"model": self, **vectors}

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None, **others: Any) -> "Word2Vec":
        """Open a model that fastlm or gensim saved. `Word2Vec.load` opens its subclasses too.

        Args:
            fname: the file.
            mmap: ignored. The model is read into memory.
            **others: `rethrow`, which is ignored.

        Returns:
            The model.

        Raises:
            InputError: if the file is damaged, or holds something else.
        """
        refuse(others, "rethrow")
        if is_pickle(fname):
            with open_gensim(fname) as saved:
                kind = cls._class_for(saved.class_name, fname)
                return build_model(kind, saved, display_name(fname))
        native = fastlm.load(fname)
        model = cls._class_for(type(native).__name__, fname)._wrap(native)
        attributes = read_attributes(fname)
        for name, part in model._parts().items():
            part._set_attributes(attributes.get(name, {}))
        return model

    @classmethod
    def _class_for(cls, found: str, path: PathLike) -> type["Word2Vec"]:
        kind = adapter_for(cls, found)
        if found != (wanted := kind._native_type.__name__):
            raise WrongKindError(f"{display_name(path)} holds a saved {found}, not a {wanted}")
        return kind

    @classmethod
    def _wrap(cls: type[Adapter], native: Native) -> Adapter:
        model = cls()
        model._native = native
        model.corpus_count, model.corpus_total_words = model._state().corpus_sizes
        arrays = model._lock_arrays()
        for name, locks in (native._state.locks or {}).items():
            keyed, attribute, _ = arrays[name]
            setattr(keyed, attribute, locks.copy())
        return model

    def __getstate__(self) -> dict[str, Any]:
        if (subset := self._subset_copy()) is not None:
            return Word2Vec.__getstate__(subset)
        native = self.native  # which takes in what the script has changed
        state: dict[str, Any] = super().__getstate__() | {
            "native": native,
            "scan": self._scan._asdict(),
        }
        state["attributes"].pop("load", None)
        return state | {"sample_count": self._sample_count, "loss_offset": self._loss_offset}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        vars(self)["load"] = _refuse_load
        self._native = state["native"]
        self._scan = _Scan(**state["scan"])
        self._sample_count = state["sample_count"]
        self._loss_offset = state["loss_offset"]
        self._sync_weights()


def as_counts(words: Vocabulary) -> dict[Any, int]:
    return dict(zip(words.words, words.counts.tolist(), strict=True))


def of_counts(counts: Mapping[Any, int]) -> Vocabulary:
    return Vocabulary.of(list(counts), list(counts.values()))


def _objective_settings(hs: int, negative: int) -> dict[str, Any]:
    if not (hs or negative):
        raise SettingError("there is nothing to train: set `hs` to 1, or `negative` above 0")
    objective = "negative" if not hs else "both" if negative else "hierarchical"
    return {"objective": objective, "negative": negative}


def _assign_weights(weights: Weights[Any, Any], old: Float32s, new: Any, name: str) -> None:
    """As in gensim, whoever holds the `old` matrix keeps its values, unless it is the `new` one."""
    if np.shape(new) != old.shape:
        raise InputError(f"`{name}` must have the shape {old.shape}, not {np.shape(new)}")
    matrix = as_matrix(new, f"`{name}`")
    target = old
    for part in ("inputs", "outputs", "nodes"):
        rows: Any = getattr(weights, part, None)
        if np.may_share_memory(old, rows) and not np.may_share_memory(old, new):
            target = aligned_zeros(*old.shape)
            setattr(weights, part, target[: len(rows)])
    target[:, : weights.size] = matrix


def _refuse_load(*_: object, **__: object) -> NoReturn:
    raise WrongKindError("`load` returns a new model: call it on the class, not on a model")
