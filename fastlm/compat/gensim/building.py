"""How gensim's models get their vocabulary: scan a corpus, choose the words, start the weights."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm.compat.gensim.arguments import refuse
from fastlm.compat.gensim.errors import UnreadyError
from fastlm.compat.gensim.preprocessing import RULE_DISCARD, RULE_KEEP
from fastlm.compat.gensim.sentences import read_corpus
from fastlm.compat.gensim.weights import LiveWeights
from fastlm.io.files import PathLike
from fastlm.models.word2vec.sampling import keep_probabilities
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.vocabulary import Vocabulary, order_by_count
from fastlm.training.state import EmbeddingState

TrimRule = Callable[[Any, int, int], int | None]


class Scan(NamedTuple):
    types: Vocabulary
    tokenizer: Tokenizer
    fingerprint: str = ""
    tags: Vocabulary | None = None
    chosen: Vocabulary | None = None


class Building(LiveWeights):
    _scan = Scan(Vocabulary.of([]), Tokenizer.of(None))
    _raw_vocab: dict[Any, int] | None = None
    _trim_rule: TrimRule | None = None
    _sizes: tuple[int, int] | None = None

    @property
    def corpus_count(self) -> int:
        """The sentences that `build_vocab` last saw, without the empty ones."""
        return self._corpus_sizes()[0]

    @corpus_count.setter
    def corpus_count(self, count: int) -> None:
        self._sizes = count, self.corpus_total_words

    @property
    def corpus_total_words(self) -> int:
        """The tokens that `build_vocab` last saw."""
        return self._corpus_sizes()[1]

    @corpus_total_words.setter
    def corpus_total_words(self, count: int) -> None:
        self._sizes = self.corpus_count, count

    def _corpus_sizes(self) -> tuple[int, int]:
        return self._sizes or (
            self._native._state.corpus_sizes if self._native._is_fitted else (0, 0)
        )

    @property
    def raw_vocab(self) -> dict[Any, int]:
        """The count of every type, after `scan_vocab` or with `keep_raw_vocab`."""
        if self._raw_vocab is None:
            types = self._scan.types
            self._raw_vocab = dict(zip(types.words, types.counts.tolist(), strict=True))
        return self._raw_vocab

    @raw_vocab.setter
    def raw_vocab(self, counts: Mapping[Any, int]) -> None:
        self._raw_vocab = dict(counts)

    def _tokenizer(self) -> Any:
        return (
            self._native._lexicon.tokenizer if self._native._is_fitted else self._native.tokenizer
        )

    def _read(self, sentences: Any, corpus_file: PathLike | None) -> Corpus:
        corpus = read_corpus(sentences, corpus_file, self._tokenizer(), self.workers)
        if not corpus.token_count:
            raise UnreadyError("the corpus is empty: it has no tokens")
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
        """Choose the words and start their weights or, with `update`, add new ones."""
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
        """Do the same from the count of each word."""
        self._scan = Scan(Building._scan.types, Tokenizer.of(self._tokenizer()))
        self.raw_vocab, self._sizes = word_freq, (corpus_count or 0, sum(word_freq.values()))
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
        """Count a corpus into `raw_vocab`, and return its tokens and its sentences."""
        corpus = self._read(corpus_iterable, corpus_file)
        types = corpus.vocabulary
        if not self.sorted_vocab:
            types = types.take(np.argsort(np.unique(corpus.ids, return_index=True)[1]))
        self._scan = Scan(types, corpus.tokenizer, corpus.fingerprint, self._tags_of(corpus))
        self._sizes = int(np.count_nonzero(np.diff(corpus.offsets))), corpus.token_count
        self._raw_vocab = None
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
        """Choose the words for `prepare_weights`, and report what is kept."""
        refuse(others)
        types, least = self._scan.types, self.min_count if min_count is None else min_count
        if self._raw_vocab is not None:
            types = Vocabulary.of(list(self._raw_vocab), list(self._raw_vocab.values()))
        kept = self._choose(types, least, trim_rule or self._trim_rule, update)
        chosen = types.take(kept if self.sorted_vocab else np.sort(kept))
        if not (len(chosen) or update or dry_run):
            raise UnreadyError(
                f"no word is left by `min_count` and `trim_rule`: the corpus has "
                f"{types.counts.sum():,} tokens, its top count is {types.counts.max(initial=0):,} "
                f"and `min_count` is {least:,}"
            )
        if not dry_run:
            self.sample = self.sample if sample is None else sample
            self._scan = self._scan._replace(chosen=chosen)
            if not keep_raw_vocab:
                self._scan, self._raw_vocab = self._scan._replace(types=types.take([])), None
        share = self._native.sample if sample is None else sample
        chances = keep_probabilities(chosen.counts, share, self._native.subsampling)
        return {
            "drop_unique": len(types) - len(chosen),
            "retain_total": int(chosen.counts.sum()),
            "num_retained_words": len(chosen),
            "downsample_unique": int((chances < 1).sum()),
            "downsample_total": int(chosen.counts @ chances),
        }

    def _choose(self, types: Vocabulary, least: int, rule: TrimRule | None, update: bool) -> Int64s:
        """Return the types to keep, the most frequent first."""
        kept, order = types._frequent(least), order_by_count(types.counts)
        if rule is not None:
            pairs = zip(types.words, types.counts.tolist(), strict=True)
            verdicts = np.array([rule(word, count, least) for word, count in pairs], object)
            kept = (kept | (verdicts == RULE_KEEP)) & (verdicts != RULE_DISCARD)
        known = np.zeros(len(types), bool)
        if update:
            known = types.ids_in(self.wv._live.view.vocabulary) >= 0
        new = order[(kept & ~known)[order]]
        limits = filter(None, (self.max_final_vocab, self.max_vocab_size))
        room = max(0, min(limits, default=2**63) - (len(self.wv) if update else 0))
        is_cut = 0 < room < len(new)
        self.effective_min_count = int(types.counts[new[room - 1]]) if is_cut else least
        return np.concatenate([np.flatnonzero(known), new[:room]])

    def prepare_weights(self, update: bool = False) -> None:
        """Start the weights of the words that `prepare_vocab` chose."""
        if (chosen := self._scan.chosen) is None:
            raise UnreadyError("no words are chosen: call scan_vocab and prepare_vocab first")
        # A script may have filled `wv` by itself.
        seeds = self.wv.native if len(self.wv) and not self._native._is_fitted else None
        if update and seeds is None:
            state = self._grown(self._state(), chosen)
        else:
            state = self._started(seeds.vocabulary.plus(chosen) if seeds and update else chosen)
        self._begin(state.seed(seeds, None) if seeds else state, self._scan.tags)
        self._scan = self._scan._replace(chosen=None, tags=None)

    def _started(self, words: Vocabulary) -> EmbeddingState[Any]:
        data = SimpleNamespace(vocabulary=words, fingerprint=self._scan.fingerprint)
        return self._native._new_state(data, Lexicon(words, self._scan.tokenizer))

    def _grown(self, state: EmbeddingState[Any], words: Vocabulary) -> EmbeddingState[Any]:
        allowed = words.take(np.flatnonzero(words._frequent(0, state.lexicon.stopped)))
        return state.with_words(self._native._settings, state.vocabulary.plus(allowed))

    def _begin(self, state: EmbeddingState[Any], tags: Vocabulary | None) -> None:
        sizes = self._corpus_sizes()
        self._adopt(replace(state, corpus_sizes=sizes))
        self.sample = self.sample  # which, as a count, depends on the words

    def reset_from(self, other_model: Any) -> None:
        """Take the vocabulary of another model, and start the weights anew."""
        other = other_model.native._state
        self._scan = Scan(Building._scan.types, other.lexicon.tokenizer)
        self._sizes = other_model.corpus_count, other_model.corpus_total_words
        self._begin(self._started(other.vocabulary), getattr(other.weights.layout, "tags", None))

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Return the bytes of the weights, or what they would be for so many words."""
        matrix = 4 * self.vector_size * (vocab_size or len(self.wv))
        wanted = {"vectors": 1, "syn1": self.hs, "syn1neg": self.negative}
        report = (report or {}) | {name: matrix for name, is_there in wanted.items() if is_there}
        report |= self._other_memory() if self._native._is_fitted else {}
        return report | {"total": sum(report.values())}

    def _other_memory(self) -> dict[str, int]:
        return {}
