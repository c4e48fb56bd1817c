"""gensim's Phrases and FrozenPhrases, counted and joined by fastlm's kernels."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from fastlm._base.checks import check_int, check_number, check_positive
from fastlm._base.errors import SettingError
from fastlm.compat.gensim import phrase_scores
from fastlm.compat.gensim.arguments import PICKLING, refuse
from fastlm.compat.gensim.errors import WrongKindError
from fastlm.compat.gensim.phrase_keys import PhraseSet, count_keys, readings
from fastlm.compat.gensim.phrase_scores import Scorer
from fastlm.compat.gensim.sentences import read_corpus
from fastlm.compat.gensim.watched import WatchedDict
from fastlm.io.container import Contents, open_container, write_container
from fastlm.io.files import PathLike, display_name
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources
from fastlm.text.tokenization.stopwords import CONNECTOR_LISTS
from fastlm.text.vocab.vocabulary import Vocabulary

ENGLISH_CONNECTOR_WORDS = frozenset(CONNECTOR_LISTS["english"])

_COUNTS, _FROZEN = "gensim_phrases", "gensim_frozen_phrases"  # kinds of file
_SETTINGS = "min_count", "threshold", "delimiter"
_TOTALS = "max_vocab_size", "corpus_word_count"


class _Joining:
    """`model[tokens]` joins the phrases of a sentence, and `model[sentences]` those of each."""

    _found: PhraseSet | None = None
    min_count: int
    threshold: float
    delimiter: str
    scoring: Scorer
    connector_words: frozenset[str]

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_":
            self._found = None
        super().__setattr__(name, phrase_scores.scorer_of(value) if name == "scoring" else value)

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        rest = iter(sentence)
        first = list(islice(rest, 1))
        if not first or isinstance(first[0], str):
            return self._phrases().join([*first, *rest]) if first else []
        return _Joined(self._phrases(), chain(first, rest) if rest is sentence else sentence)

    def find_phrases(self, sentences: Iterable[Iterable[str]]) -> dict[str, float]:
        """Return the phrases that are joined in these sentences, with their scores."""
        known = self._phrases()
        found = (phrase for tokens in map(list, sentences) for _, phrase in known.find(tokens))
        return {self.delimiter.join(phrase): known.scores[phrase] for phrase in found}

    def _phrases(self) -> PhraseSet:
        raise NotImplementedError

    def _contents(self, facts: dict[str, Any]) -> Contents:
        raise NotImplementedError

    def save(self, fname: PathLike, **others: Any) -> None:
        """Write a file without a pickle, which `load` opens. It names a `scoring` of your own."""
        refuse(others, *PICKLING)
        facts = {name: getattr(self, name) for name in _SETTINGS}
        facts["scoring"] = phrase_scores.name_of(self.scoring)
        facts["connector_words"] = sorted(self.connector_words)
        write_container(fname, self._contents(facts))

    @classmethod
    def load(cls, fname: PathLike, **others: Any) -> Any:
        """Open the `Phrases` or `FrozenPhrases` that `save` wrote."""
        refuse(others, "mmap")
        with open_container(fname) as contents:
            if contents.kind not in (_COUNTS, _FROZEN):
                raise WrongKindError(f"{display_name(fname)} holds no phrases of fastlm.compat")
            facts, keys = contents.facts, Vocabulary._restore(contents)
            given = {name: facts[name] for name in _SETTINGS}
            scorer = phrase_scores.named(facts["scoring"])
            model = Phrases(**given, scoring=scorer, connector_words=facts["connector_words"])
            if contents.kind == _COUNTS:
                vars(model).update({name: facts[name] for name in _TOTALS}, _counts=keys)
                return model
            frozen, scores = model.freeze(), contents.array("scores", np.float64, len(keys))
            frozen.phrasegrams = dict(zip(keys.words, scores.tolist(), strict=True))
            return frozen


class Phrases(_Joining):
    """Phrases with the arguments, scores and methods of gensim 4. See docs/gensim.md."""

    def __init__(
        self,
        sentences: Any = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Scorer = "default",
        connector_words: Collection[str] = frozenset(),
    ) -> None:
        check_positive("min_count", min_count)
        check_int("max_vocab_size", max_vocab_size, 1)
        if scoring == "default":
            check_positive("threshold", threshold)
        check_number("threshold", threshold, *((-1, 1) if scoring == "npmi" else (-np.inf,)))
        if not isinstance(delimiter, str) or not (
            delimiter or set(map(len, connector_words)) <= {1}
        ):
            raise SettingError("`delimiter` must be a string, and not empty beside long connectors")
        self.min_count, self.threshold, self.max_vocab_size = min_count, threshold, max_vocab_size
        self.delimiter, self.connector_words = delimiter, frozenset(connector_words)
        self.scoring, self.corpus_word_count = phrase_scores.scorer_of(scoring), 0
        self._counts = Vocabulary.of([])
        self._vocab: WatchedDict | None = None
        if sentences is not None:
            self.add_vocab(sentences)

    def __repr__(self) -> str:
        facts = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"Phrases<{len(self._keys()):,} vocab, {facts}>"

    @property
    def vocab(self) -> dict[str, int]:
        """The count of each word and of each pair."""
        if self._vocab is None:
            keys = self._counts
            self._vocab = WatchedDict(zip(keys.words, keys.counts.tolist(), strict=True))
        return self._vocab

    @vocab.setter
    def vocab(self, counts: dict[str, int]) -> None:
        self._vocab = WatchedDict(counts)
        self._vocab.changed = True

    def _keys(self) -> Vocabulary:
        if self._vocab is not None and self._vocab.changed:
            self._counts = Vocabulary.of(list(self._vocab), list(self._vocab.values()))
            self._found, self._vocab.changed = None, False
        return self._counts

    def add_vocab(self, sentences: Any) -> None:
        """Count more sentences. Past `max_vocab_size`, the rarest words and pairs are dropped."""
        corpus = read_corpus(sentences, None, None, -1)
        keys, old = count_keys(corpus, self.connector_words, self.delimiter), self._keys()
        keys = old.plus(keys) if len(old) else keys
        if (surplus := len(keys) - self.max_vocab_size) > 0:
            floor = np.partition(keys.counts, surplus - 1)[surplus - 1]
            keys = keys.take(np.flatnonzero(keys.counts > floor))
        self._counts, self._vocab = keys, None
        self.corpus_word_count += corpus.token_count

    def _candidates(self) -> tuple[list[str], list[int]]:
        """Return the keys that are frequent enough to pass, and their counts."""
        keys, is_built_in = self._keys(), self.scoring in phrase_scores.BUILT_IN.values()
        keys = keys.take(np.flatnonzero(keys.counts >= (self.min_count if is_built_in else 0)))
        return keys.words, keys.counts.tolist()

    def _passing(self, phrases: list[list[str]], counts: list[int]) -> PhraseSet:
        """Score phrases by their first and last words, and return those above the threshold."""
        keys = self._keys()
        ends = [phrase[0] for phrase in phrases], [phrase[-1] for phrase in phrases]
        words = Vocabulary.of(list({*ends[0], *ends[1]}))
        own = np.append(keys.counts, 0)[words.ids_in(keys)]
        columns = np.array(
            [*(own[[words.index[w] for w in end]] for end in ends), counts], np.int64
        )
        seen, scores = (columns > 0).all(axis=0), np.full(len(phrases), -np.inf)
        totals = len(keys), self.min_count, self.corpus_word_count
        if self.scoring in phrase_scores.BUILT_IN.values():
            scores[seen] = self.scoring(*columns[:, seen], *totals)
        else:
            scores[seen] = [
                self.scoring(**dict(zip(phrase_scores.ARGUMENTS, (*row, *totals), strict=True)))
                for row in columns.T[seen].tolist()
            ]
        passed = scores > self.threshold
        return PhraseSet(list(compress(phrases, passed)), scores[passed].tolist(), self.delimiter)

    def _phrases(self) -> PhraseSet:
        self._keys()
        if self._found is None:
            found = [
                (phrase, count)
                for key, count in zip(*self._candidates(), strict=True)
                for phrase in readings(key, self.connector_words, self.delimiter)
            ]
            self._found = self._passing([p for p, _ in found], [count for _, count in found])
        return self._found

    def export_phrases(self) -> dict[str, float]:
        """Return every phrase that passes the threshold, with its score."""
        if not self.delimiter:
            found = self._phrases()
        else:  # gensim scores a key by its outermost pieces, whatever its tokens were
            keys, counts = self._candidates()
            pieces = [key.split(self.delimiter) for key in keys]
            are_pairs = [len(own) > 1 and all(own) for own in pieces]
            found = self._passing([*compress(pieces, are_pairs)], [*compress(counts, are_pairs)])
        return {self.delimiter.join(phrase): score for phrase, score in found.scores.items()}

    def freeze(self) -> "FrozenPhrases":
        """Return just the phrases, without the counts."""
        return FrozenPhrases(self)

    def _contents(self, facts: dict[str, Any]) -> Contents:
        contents = Contents(_COUNTS, facts | {name: getattr(self, name) for name in _TOTALS})
        self._keys()._store(contents)
        return contents


class FrozenPhrases(_Joining):
    """The phrases that a `Phrases` has found, which take far less memory than its counts."""

    def __init__(self, phrases_model: Phrases) -> None:
        for name in (*_SETTINGS, "scoring", "connector_words"):
            setattr(self, name, getattr(phrases_model, name))
        self.phrasegrams = phrases_model.export_phrases()

    def __repr__(self) -> str:
        return f"FrozenPhrases<{len(self.phrasegrams):,} phrases, threshold={self.threshold}>"

    @property
    def phrasegrams(self) -> dict[str, float]:
        """The score of each phrase. Add or delete some to change what is joined."""
        return self._scores

    @phrasegrams.setter
    def phrasegrams(self, scores: dict[str, float]) -> None:
        self._scores = WatchedDict(scores)

    def _phrases(self) -> PhraseSet:
        if self._found is None or self._scores.changed:
            found = [
                (phrase, score)
                for key, score in self._scores.items()
                if score > self.threshold
                for phrase in readings(key, self.connector_words, self.delimiter)
            ]
            self._found = PhraseSet([p for p, _ in found], [s for _, s in found], self.delimiter)
            self._scores.changed = False
        return self._found

    def _contents(self, facts: dict[str, Any]) -> Contents:
        contents = Contents(_FROZEN, facts, {"scores": np.array([*self._scores.values()], float)})
        Vocabulary.of(list(self._scores))._store(contents)
        return contents


class _Joined:
    """Sentences with their phrases joined, one by one or all at once for a model."""

    def __init__(self, found: PhraseSet, sentences: Any) -> None:
        self._found, self._sentences = found, sentences

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._found.join, map(list, self._sentences))

    def __len__(self) -> int:
        return len(self._sentences)

    def __getitem__(self, place: int | slice) -> Any:
        chosen = self._sentences[place]
        if isinstance(place, slice):
            return _Joined(self._found, chosen)
        return self._found.join(list(chosen))

    def _fastest_source(self) -> Corpus:
        corpus = read_corpus(self._sentences, None, None, -1)
        joined = self._found.table.join(corpus._encoded, Resources.of(-1, None, None))
        return Corpus._of_encoded(joined, corpus.tokenizer)
