"""All that a model has learnt. Each run gets a new state, so a failure needs no undoing."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_type
from fastlm._base.errors import (
    InputError,
    SettingError,
    UnknownWordError,
)
from fastlm._base.threads import count_threads
from fastlm._base.warning import warn
from fastlm.io.container import Contents
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.training.epochs import Epoch, diverged
from fastlm.training.frozen_rows import FrozenRows
from fastlm.training.settings import EmbeddingSettings
from fastlm.training.weights import Weights
from fastlm.vectors.vector_table import VectorTable
from fastlm.vectors.word_vectors import WordVectors

Shape = TypeVar("Shape", bound=EmbeddingSettings)
Words = Iterable[Word] | None

_LOCKS = "locks_"


@dataclass(eq=False)
class EmbeddingState(Generic[Shape]):
    settings: Shape  # of the latest run
    lexicon: Lexicon
    weights: Weights
    frozen: FrozenRows
    history: tuple[Epoch, ...] = ()
    first_epoch: int = 0  # of the latest run, in `history`
    fingerprint: str = ""  # of its data
    most_tokens: int = 0  # of any run's text
    edition: int = 2  # of the automatic `combine` and `center`
    corpus_sizes: tuple[int, int] = (0, 0)  # sentences and tokens, which gensim's scripts read
    locks: dict[str, NDArray[np.float32]] | None = None  # which they set, and only they heed

    @staticmethod
    def start(
        weights_type: type[Weights], settings: Shape, data: Any, lexicon: Lexicon | None = None
    ) -> "EmbeddingState[Shape]":
        """Start at random, with the words of a corpus or its shards unless others are given."""
        lexicon = lexicon or choose_words(settings, data.vocabulary, data.tokenizer)
        if len(lexicon.vocabulary) < 2:
            raise InputError(
                f"the vocabulary is the one word {lexicon.vocabulary.words[0]!r}, and training "
                "needs two: give more text, or lower `min_count`"
            )
        weights = _random_weights(
            weights_type, settings, weights_type.lay_out(settings, lexicon.vocabulary), 0
        )
        state = EmbeddingState(
            settings, lexicon, weights, FrozenRows.of([], weights.word_rows(), plain=False)
        )
        state.fingerprint, state.most_tokens = data.fingerprint, int(data.vocabulary.counts.sum())
        return state

    def seed(self, pretrained: WordVectors | None, freeze: Words) -> "EmbeddingState[Shape]":
        """Before the first run, take over ready vectors and fix those of some words."""
        rows = self._rows_of(freeze)
        if pretrained is not None:
            known = self._start_from(pretrained)
            if len(lacking := rows[~known[rows]]):
                warn(
                    f"`pretrained` lacks {len(lacking):,} of the words to `freeze`, such as "
                    f"{self.vocabulary.words[lacking[0]]!r}: those are trained"
                )
            rows = rows[known[rows]]
        self.frozen = FrozenRows.of(rows, self.weights.word_rows(), plain=True)
        if pretrained is not None:  # a sum of subwords only comes close
            self.frozen.vectors[:] = pretrained[self.vocabulary.take(rows)]
        return self

    def resumed(self, settings: Shape, fingerprint: str) -> "EmbeddingState[Shape]":
        """Return a copy for the rest of the latest run."""
        # Text that was read in shards has a fingerprint of its vocabulary alone, which comes last.
        shorter, longer = sorted([fingerprint, self.fingerprint], key=len)
        if not (shorter and longer.endswith(shorter)):
            raise InputError(
                "this is not the corpus that the checkpoint was trained on: give the same text, "
                "or use `update` to go on with new text"
            )
        return self.copy(settings)

    def copy(self, settings: Shape) -> "EmbeddingState[Shape]":
        weights = self.weights.blank(settings, self.weights.layout)
        weights.continue_from(self.weights, None)
        return replace(self, settings=settings, weights=weights)

    def begin_run(self, corpus: Any) -> "EmbeddingState[Shape]":
        self.first_epoch, self.fingerprint = len(self.history), corpus.fingerprint
        self.most_tokens = max(self.most_tokens, corpus.token_count)
        return self

    def words_after(self, settings: Shape, types: Vocabulary) -> Vocabulary:
        """Return the vocabulary with the counts and new words of more text."""
        old, most = self.vocabulary, settings.max_vocab
        known = types.ids_in(old) >= 0
        new = np.flatnonzero(types._frequent(settings.min_count, self.lexicon.stopped) & ~known)
        room = None if most is None else max(0, most - len(old))
        if not len(seen := np.union1d(np.flatnonzero(known), new[:room])):
            raise InputError("the new text is empty, or has no known word and none at `min_count`")
        return old.plus(types.take(seen))

    def grown(
        self, settings: Shape, types: Vocabulary, freeze: Words = None, *, keep_rows: bool = False
    ) -> "EmbeddingState[Shape]":
        """Return a copy with the counts and new words of more text, sorted unless `keep_rows`."""
        words = self.words_after(settings, types)
        return self.with_words(settings, words if keep_rows else words._sorted_by_count(), freeze)

    def with_words(
        self, settings: Shape, words: Vocabulary, freeze: Words = None
    ) -> "EmbeddingState[Shape]":
        """Return a copy whose vocabulary is `words`, among which are all of ours."""
        rows = self.vocabulary.ids_in(words)
        layout = self.weights.lay_out(settings, words, self.weights)
        weights = _random_weights(type(self.weights), settings, layout, len(self.history))
        weights.continue_from(self.weights, rows)
        lexicon = self.lexicon._replace(vocabulary=words)
        state: EmbeddingState[Shape] = replace(
            self, settings=settings, lexicon=lexicon, weights=weights
        )
        state.locks = None
        shown = weights.word_rows().copy()
        shown[rows] = self.vectors(settings).matrix
        fixed = rows[self.frozen.rows] if freeze is None else state._rows_of(freeze)
        state.frozen = replace(FrozenRows.of(fixed, shown, plain=False), plain=self.frozen.plain)
        return state

    @property
    def vocabulary(self) -> Vocabulary:
        return self.lexicon.vocabulary

    @property
    def run(self) -> tuple[Epoch, ...]:
        """The epochs of the latest run."""
        return self.history[self.first_epoch :]

    def vectors(self, settings: EmbeddingSettings) -> WordVectors:
        """Derive the word vectors, by the `combine` and `center` of `settings`."""
        summed, centered = self.weights.postprocessing(settings, self.edition)
        if self.frozen.plain:
            summed, centered = settings.combine == "sum", bool(settings.center)
        matrix = self.weights.combined(summed, centered, count_threads(settings.workers))
        matrix[self.frozen.rows] = self.frozen.vectors
        table = VectorTable(self.vocabulary, matrix, self.weights.subwords(centered))
        return WordVectors._of_table(table, self.lexicon.tokenizer)

    def require_finite(self) -> None:
        if not self.weights.are_finite(count_threads(self.settings.workers)):
            raise diverged("some weights are not finite")

    def _start_from(self, pretrained: WordVectors) -> NDArray[np.bool_]:
        check_type("pretrained", pretrained, WordVectors)
        if pretrained.vector_size != self.weights.size:
            raise SettingError(
                f"the `pretrained` vectors have {pretrained.vector_size} dimensions: "
                f"set `vector_size` to that, not {self.weights.size}"
            )
        rows = self.vocabulary.ids_in(pretrained.vocabulary)
        if (rows < 0).all():
            raise InputError("the `pretrained` vectors have no word in common with the corpus")
        self.weights.set_word_rows(np.flatnonzero(rows >= 0), pretrained.matrix[rows[rows >= 0]])
        return rows >= 0

    def _rows_of(self, words: Words) -> NDArray[np.int64]:
        words = [words] if isinstance(words, str) else list(() if words is None else words)
        rows = sorted({row for row in map(self.lexicon.find, words) if row is not None})
        if words and not rows:
            raise UnknownWordError(f"no word to `freeze` is in the vocabulary, as {words[0]!r}")
        return np.array(rows, np.int64)

    def store(self, contents: Contents, settings: EmbeddingSettings) -> None:
        self.require_finite()
        run = {
            "first_epoch": self.first_epoch,
            "data": self.fingerprint,
            "tokens": self.most_tokens,
        }
        history = list(map(asdict, self.history))
        contents.facts.update(history=history, run=run, corpus_sizes=self.corpus_sizes)
        contents.facts["recipe_edition"] = self.edition
        self.vectors(settings).table.store(contents)
        self.weights.store(contents)
        self.frozen.store(contents)
        contents.arrays.update({_LOCKS + name: own for name, own in (self.locks or {}).items()})

    @staticmethod
    def restore(
        contents: Contents, weights_type: type[Weights], settings: Shape, lexicon: Lexicon
    ) -> "EmbeddingState[Shape]":
        facts, run, words = contents.facts, contents.facts["run"], lexicon.vocabulary
        frozen = FrozenRows.restore(contents, len(words), settings.vector_size)
        weights = weights_type.blank(settings, weights_type.stored_layout(contents, words))
        state = EmbeddingState(settings, lexicon, weights, frozen)
        for name, part in state.weights.parts().items():
            part[...] = contents.array(name, np.float32, *part.shape)
        state.history = tuple(
            Epoch(float(e["loss"]), int(e["tokens"]), float(e["seconds"])) for e in facts["history"]
        )
        state.first_epoch = range(len(state.history) + 1).index(run["first_epoch"])
        state.fingerprint = run["data"]
        state.most_tokens = int(run.get("tokens", words.counts.sum()))
        state.edition = facts.get("recipe_edition", 1)
        state.corpus_sizes = tuple(facts.get("corpus_sizes", (0, 0)))
        state.locks = {
            name.removeprefix(_LOCKS): contents.array(name, np.float32, None)
            for name in contents.arrays
            if name.startswith(_LOCKS)
        }
        return state


def _random_weights(
    weights_type: type[Weights], settings: EmbeddingSettings, layout: Any, epoch: int
) -> Weights:
    weights = weights_type.blank(settings, layout)
    weights.randomize(
        np.random.default_rng([settings.seed, epoch, 1]), count_threads(settings.workers)
    )
    return weights
