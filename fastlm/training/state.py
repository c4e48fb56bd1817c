"""All that an embedding model has learnt.

A run is the training that one `fit` or `update` begins, and that `resume` may finish. Each call
works on a new state, so a failure needs no undoing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.errors import InputError, UnknownWordError
from fastlm._base.threads import count_threads
from fastlm._base.warning import warn
from fastlm._native.training.records import Paths
from fastlm.io.container import Contents
from fastlm.text.tokenization.tokenizer import TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.loop import TrainingState
from fastlm.training.settings import SettingsT
from fastlm.training.weights import Weights, check_pretrained
from fastlm.vectors.vector_table import VectorTable
from fastlm.vectors.word_vectors import WordVectors

Words = Iterable[Word] | None

_LOCKS = "locks_"  # the prefix of their arrays in a saved file
_TREE_ARRAYS = "tree_offsets", "tree_nodes", "tree_signs"


class TrainingData(Protocol):
    """A corpus, its shards on a cluster, or co-occurrence counts."""

    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def tokenizer(self) -> TokenizerLike | None: ...
    @property
    def fingerprint(self) -> str: ...


@dataclass(eq=False)
class EmbeddingState(TrainingState[SettingsT]):
    weights: Weights[SettingsT, Any]
    frozen: FrozenRows
    max_tokens: int = 0  # the size of the largest text of any run
    edition: int = 3  # of the automatic `combine` and `center`
    is_pretrained: bool = False  # its rows have learnt from more text than the counts show

    # Only the gensim adapter sets and reads these. They are here to be saved with the model.
    corpus_sizes: tuple[int, int] = (0, 0)  # gensim's `corpus_count` and `corpus_total_words`
    locks: dict[str, Float32s] | None = None  # gensim's `vectors_lockf`
    # The adapter also sets a tree for hierarchical softmax, in place of the one that counts give.
    tree: Paths | None = None

    def randomize(self) -> None:
        self.weights.randomize(self.initial_random(), count_threads(self.settings.workers))

    def begin_run(self, data: TrainingData) -> "EmbeddingState[SettingsT]":
        self.first_epoch = len(self.history)
        self.fingerprint = data.fingerprint
        self.max_tokens = max(self.max_tokens, int(data.vocabulary.counts.sum()))
        return self

    def with_pretrained(
        self, pretrained: WordVectors | None, freeze: Words
    ) -> "EmbeddingState[SettingsT]":
        """Before the first run, copy pretrained vectors and freeze those of some words."""
        rows = self._rows_of(freeze)
        if pretrained is not None:
            self._start_fine_tuning()
            is_given = self._copy_pretrained(pretrained)[rows]
            missing, rows = rows[~is_given], rows[is_given]
            if len(missing):
                warn(
                    f"`pretrained` lacks {len(missing):,} of the words to `freeze`, such as "
                    f"{self.vocabulary.words[missing[0]]!r}: those are trained"
                )
        self.frozen = FrozenRows.of(rows, self.weights.word_rows(), plain=len(rows) > 0)
        if pretrained is not None:  # a mean of subwords only comes close
            self.frozen.vectors[:] = pretrained[self.vocabulary.take(rows)]
        return self

    def resumed(self, settings: SettingsT, fingerprint: str) -> "EmbeddingState[SettingsT]":
        """Return a copy for the rest of the latest run."""
        # Text that was read in shards has a fingerprint of its vocabulary alone, which comes last.
        shorter, longer = sorted([fingerprint, self.fingerprint], key=len)
        if not (shorter and longer.endswith(shorter)):
            raise InputError(
                "this is not the corpus that the checkpoint was trained on: give the same text, "
                "or use `update` to go on with new text"
            )
        return self.copy(settings)

    def copy(self, settings: SettingsT) -> "EmbeddingState[SettingsT]":
        settings = self._run_settings(settings)
        weights = type(self.weights)(settings, self.weights.layout)
        for new, old in zip(weights.matrices(), self.weights.matrices(), strict=True):
            new[:] = old
        return replace(self, settings=settings, weights=weights)

    def words_after(self, settings: SettingsT, types: Vocabulary) -> Vocabulary:
        """Return the vocabulary with the counts and new words of a text that has these `types`."""
        known = types.ids_in(self.vocabulary) >= 0
        new = np.flatnonzero(types._frequent(settings.min_count, self.lexicon.stopped) & ~known)
        if settings.max_vocab is not None:
            new = new[: max(0, settings.max_vocab - len(self.vocabulary))]
        counted = np.union1d(np.flatnonzero(known), new)
        if not len(counted):
            raise InputError("the new text is empty, or has no known word and none at `min_count`")
        return self.vocabulary.plus(types.take(counted))

    def grown(
        self, settings: SettingsT, types: Vocabulary, freeze: Words = None
    ) -> "EmbeddingState[SettingsT]":
        """Return a copy with the vocabulary of `words_after`, sorted by count."""
        words = self.words_after(settings, types)._sorted_by_count()
        return self.with_words(settings, words, freeze)

    def with_words(
        self, settings: SettingsT, words: Vocabulary, freeze: Words = None
    ) -> "EmbeddingState[SettingsT]":
        """Return a copy whose vocabulary is `words`, a superset of ours. New rows are random."""
        settings = self._run_settings(settings)
        rows = self.vocabulary.ids_in(words)
        layout = self.weights.make_layout(settings, words, self.weights.layout)
        weights = type(self.weights)(settings, layout)
        lexicon = self.lexicon._replace(vocabulary=words)
        state = replace(self, settings=settings, lexicon=lexicon, weights=weights, locks=None)
        state.tree = None
        state.randomize()
        weights.continue_from(self.weights, rows)
        vectors = weights.word_rows().copy()
        vectors[rows] = self.vectors(settings).matrix
        frozen_rows = rows[self.frozen.rows] if freeze is None else state._rows_of(freeze)
        state.frozen = FrozenRows.of(frozen_rows, vectors, self.frozen.plain)
        return state

    @property
    def vocabulary(self) -> Vocabulary:
        return self.lexicon.vocabulary

    def matrices(self) -> list[Float32s]:
        return self.weights.matrices()

    def vectors(self, settings: SettingsT) -> WordVectors:
        """Derive the word vectors, by the `combine` and `center` of `settings`."""
        summed, centered = self.weights.postprocessing(settings, self.edition)
        aligned = self.weights.aligns_outputs(settings, self.edition)
        if self.frozen.plain:
            summed = settings.combine == "sum"
            centered = bool(settings.center)
        if self.frozen.plain or self.is_pretrained:  # whose output rows have learnt far less
            aligned = settings.combine == "aligned"
        threads = count_threads(settings.workers)
        matrix = self.weights.combined(summed or aligned, centered, threads, aligned)
        matrix[self.frozen.rows] = self.frozen.vectors
        table = VectorTable(self.vocabulary, matrix, self.weights.subwords(centered))
        return WordVectors._of_table(table, self.lexicon.tokenizer)

    def _run_settings(self, settings: SettingsT) -> SettingsT:
        return settings._for_fine_tuning() if self.is_pretrained else settings

    def _start_fine_tuning(self) -> None:
        self.is_pretrained = True
        settings = self._run_settings(self.settings)
        if settings is not self.settings:  # they decide how the rows start
            self.settings = settings
            self.weights = type(self.weights)(settings, self.weights.layout)
            self.randomize()

    def _copy_pretrained(self, pretrained: WordVectors) -> NDArray[np.bool_]:
        """Return which of our words have a pretrained vector."""
        check_pretrained(pretrained, self.weights.size)
        rows = self.vocabulary.ids_in(pretrained.vocabulary)
        found = rows >= 0
        if not found.any():
            raise InputError("the `pretrained` vectors have no word in common with the corpus")
        self.weights.set_word_rows(np.flatnonzero(found), pretrained.matrix[rows[found]])
        return found

    def _rows_of(self, words: Words) -> Int64s:
        words = [words] if isinstance(words, str) else list(() if words is None else words)
        rows = sorted({row for row in map(self.lexicon.find, words) if row is not None})
        if words and not rows:
            raise UnknownWordError(f"no word to `freeze` is in the vocabulary, as {words[0]!r}")
        return np.array(rows, np.int64)

    def store(self, contents: Contents, settings: SettingsT) -> None:
        self.require_finite()
        self.store_history(contents)
        contents.facts["run"]["tokens"] = self.max_tokens
        contents.facts.update(corpus_sizes=self.corpus_sizes, recipe_edition=self.edition)
        contents.facts.update(pretrained=self.is_pretrained)
        self.vectors(settings).table.store(contents)
        self.weights.store(contents)
        self.frozen.store(contents)
        contents.arrays.update({_LOCKS + name: lock for name, lock in (self.locks or {}).items()})
        if self.tree is not None:
            contents.arrays.update(zip(_TREE_ARRAYS, self.tree, strict=True))

    @staticmethod
    def restore(
        contents: Contents, weights_type: type[Weights], settings: SettingsT, lexicon: Lexicon
    ) -> "EmbeddingState[SettingsT]":
        facts = contents.facts
        frozen = FrozenRows.restore(contents, len(lexicon.vocabulary), settings.vector_size)
        weights = weights_type(settings, weights_type.stored_layout(contents, lexicon.vocabulary))
        for name, part in weights.parts().items():
            part[...] = contents.array(name, np.float32, *part.shape)
        state = EmbeddingState(settings, lexicon, weights, frozen)
        state.restore_history(contents)
        # Older files lack the rest.
        state.max_tokens = int(facts["run"].get("tokens", lexicon.vocabulary.counts.sum()))
        state.edition = facts.get("recipe_edition", 1)
        state.is_pretrained = bool(facts.get("pretrained", False))
        state.corpus_sizes = tuple(facts.get("corpus_sizes", (0, 0)))
        state.locks = {
            name.removeprefix(_LOCKS): contents.array(name, np.float32, None)
            for name in contents.arrays
            if name.startswith(_LOCKS)
        }
        if _TREE_ARRAYS[0] in contents.arrays:
            state.tree = _read_tree(contents, len(lexicon.vocabulary))
        return state


def _read_tree(contents: Contents, words: int) -> Paths:
    offsets_name, nodes_name, signs_name = _TREE_ARRAYS
    nodes = contents.array(nodes_name, np.int32, None)
    signs = contents.array(signs_name, np.int8, len(nodes))
    tree = Paths(*map(np.array, (contents.offsets(offsets_name, len(nodes)), nodes, signs)))
    check_tree(tree, words)
    return tree


def check_tree(tree: Paths, words: int) -> None:
    """Check what the kernels trust: each word has a path from the root, along rising nodes."""
    offsets, nodes, signs = tree
    is_whole = len(offsets) == words + 1 and len(nodes) == len(signs) == offsets[-1]
    if not (is_whole and (np.diff(offsets) > 0).all() and (np.abs(signs) == 1).all()):
        raise ValueError("a word has no path in the tree")
    starts = np.flatnonzero(np.diff(nodes, prepend=words) <= 0)
    if not np.array_equal(starts, offsets[:-1]) or nodes[starts].any() or nodes.max() >= words - 1:
        raise ValueError("a node of the tree is out of range, or out of order")
