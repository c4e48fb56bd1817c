"""Ties a model's `wv`, `syn1neg` and `syn1` to the weights that fastlm trains."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import InputError, WrongTypeError
from fastlm.compat.gensim.arguments import as_locks
from fastlm.compat.gensim.attributes import Attributes
from fastlm.compat.gensim.errors import UnreadyError, WrongKindError
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.compat.gensim.live_vectors import LiveVectors
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.state import EmbeddingState
from fastlm.vectors.vector_table import as_matrix
from fastlm.vectors.word_vectors import WordVectors


class LiveWeights(Attributes):
    """Mostly, `wv` shows the input rows themselves. Where vectors are made of several rows, it
    shows a copy, and what a script changes there is carried over before the weights are used."""

    _vectors_type: type[KeyedVectors] = KeyedVectors
    _shown: tuple[Any, LiveVectors | None] = None, None  # the weights, and what `wv` has of them
    wv: KeyedVectors

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("wv", "dv") and not isinstance(value, self._vectors_type):
            raise WrongTypeError(f"`{name}` must be fastlm.compat's {self._vectors_type.__name__}")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        native, local = self.native, ("_native", "_shown", "_trim_rule")
        return {k: v for k, v in vars(self).items() if k not in local} | {"native": native}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "native" not in attributes:
            raise WrongKindError("this pickle is gensim's own: open it before replace_gensim")
        vars(self).update(attributes)
        self._native = native = vars(self).pop("native")
        if native._is_fitted:  # kernels need rows on cache lines
            self._adopt(native._state.copy(native._state.settings))

    @property
    def native(self) -> Any:
        """fastlm's model, which does the work."""
        self._absorb()
        if self._native._is_fitted:
            self._native._clear_caches()
        return self._native

    @native.setter
    def native(self, model: Any) -> None:
        self._native = model
        self._absorb()

    def _state(self) -> EmbeddingState[Any]:
        """Return the state, with all that the script has changed."""
        if not self._native._is_fitted:
            raise UnreadyError("the model has no vocabulary yet: call build_vocab first")
        self._absorb()
        return self._native._state

    def _adopt(self, state: EmbeddingState[Any]) -> None:
        self._native._set_state(state)
        self._refresh()

    def _own_rows(self, state: EmbeddingState[Any]) -> Float32s | None:
        """Return the weights that are the word vectors, if any are."""
        is_derived = (
            any(state.weights.postprocessing(state.settings, state.edition))
            or state.frozen.mask.any()
        )
        return None if is_derived else state.weights.word_rows()

    def _refresh(self) -> None:
        """Show the weights as they are now."""
        state, live = self._native._state, self.wv._live
        if (rows := self._own_rows(state)) is not None:
            show(self.wv, state.vocabulary, rows, state.lexicon.tokenizer)
        else:
            made = state.vectors(state.settings)
            if live is self._shown[1] and live.view.vocabulary is state.vocabulary:
                live.rows[:] = made.matrix
                live.renew(state.vocabulary, made.table.subwords, live.rows)
            else:
                self.wv._live = LiveVectors(made, owned=True)
        self._shown = state.weights, self.wv._live

    def _absorb(self) -> None:
        """Carry over to the weights what a script has done to `wv`."""
        if not self._native._is_fitted:
            return
        state = self._native._state
        if state.weights is not self._shown[0]:  # the native model was trained by itself
            self._refresh()
            return
        live = self.wv._live_with_counts()
        words, rows = live.view.vocabulary, self._own_rows(state)
        is_untouched = live is self._shown[1] and (rows is not None or not live.exposed)
        if words is state.vocabulary and is_untouched:
            return
        require_rows(self.wv, "wv", state.vocabulary, state.weights.size)
        if words.fingerprint != state.vocabulary.fingerprint:
            counted = words if words.counts.any() else state.vocabulary.plus(words)
            state = state.with_words(state.settings, counted.take(words.ids_in(counted)))
        self._write(state, as_matrix(live.view.matrix, "`wv.vectors`"))
        self._adopt(state)

    def _write(self, state: EmbeddingState[Any], matrix: Float32s) -> None:
        if (rows := self._own_rows(state)) is not None:
            if not self.wv._live.holds(rows):
                _assign(state.weights, rows, matrix, "wv.vectors")
            return
        changes = matrix - state.vectors(state.settings).matrix
        if len(changed := np.flatnonzero(changes.any(axis=1))):
            state.weights.set_word_rows(changed, (state.weights.word_rows() + changes)[changed])
            state.frozen = replace(state.frozen, vectors=matrix[state.frozen.rows])

    def _lock_holders(self) -> dict[str, tuple[Any, str, int]]:
        """Name each array of locks, with its owner, its attribute and the rows that it is for."""
        return {"words": (self.wv, "vectors_lockf", len(self.wv))}

    def _locks(self) -> dict[str, Float32s]:
        """Return the locks that hold anything back."""
        found = {
            name: as_locks(getattr(owner, attribute), attribute, rows)
            for name, (owner, attribute, rows) in self._lock_holders().items()
        }
        return {name: locks for name, locks in found.items() if locks is not None}

    def _weights_for(self, name: str, is_trained: int) -> Any:
        if not is_trained:
            raise UnreadyError(f"the model's `hs` and `negative` give it no `{name}`")
        return self._state().weights

    @property
    def syn1neg(self) -> Float32s:
        """The output row of each word: a live view."""
        rows = self._weights_for("syn1neg", self.negative).parts()["output_weights"]
        return self.wv.vectors if self.wv._live.holds(rows) else rows  # so that queries see writing

    @syn1neg.setter
    def syn1neg(self, rows: Any) -> None:
        _assign(self._state().weights, self.syn1neg, rows, "syn1neg")
        self._adopt(self._native._state)

    @property
    def syn1(self) -> Float32s:
        """The row of each inner node of the Huffman tree, and an unused one: a live view."""
        return self._weights_for("syn1", self.hs).nodes_and_spare()

    @syn1.setter
    def syn1(self, rows: Any) -> None:
        _assign(self._state().weights, self.syn1, rows, "syn1")
        self._adopt(self._native._state)


def show(keyed: KeyedVectors, keys: Vocabulary, rows: Float32s, tokenizer: Tokenizer) -> None:
    """Let keyed vectors be these very rows."""
    if keyed._live.holds(rows):
        keyed._live.renew(keys, None, rows)
    else:
        keyed._live = LiveVectors.on(rows, WordVectors._of_matrix(keys, rows, tokenizer))


def require_rows(keyed: KeyedVectors, name: str, keys: Vocabulary, size: int) -> None:
    if keyed.vector_size != size:
        raise InputError(f"`{name}` has {keyed.vector_size} dimensions, and the model {size}")
    if len(lost := np.flatnonzero(keys.ids_in(keyed._live.view.vocabulary) < 0)):
        raise InputError(
            f"`{name}` has lost keys that the model trains, such as {keys.words[lost[0]]!r}: "
            "use it without the model, or call build_vocab again"
        )


def _assign(weights: Any, old: Float32s, rows: Any, name: str) -> None:
    """As in gensim, whoever holds the `old` rows keeps them, unless they are what is assigned."""
    if np.shape(rows) != old.shape:
        raise InputError(f"`{name}` must have the shape {old.shape}, not {np.shape(rows)}")
    matrix = as_matrix(rows, f"`{name}`")
    (old if np.may_share_memory(old, rows) else weights.moved(old))[:] = matrix
