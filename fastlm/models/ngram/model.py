"""The n-gram language model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.memory import cell_budget
from fastlm._base.settings import document_settings, setting
from fastlm._base.threads import count_threads
from fastlm._base.warning import warn
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.models.ngram.building import build
from fastlm.models.ngram.reading import read_arpa
from fastlm.models.ngram.scores import TextScore, Totals, score_text
from fastlm.models.ngram.sentences import (
    END,
    MARKS,
    START,
    UNKNOWN,
    Sentences,
    find_words,
    mark_ids,
    spaced_words,
    warn_of_cut_words,
)
from fastlm.models.ngram.smoothing import FALLBACK, Discounts
from fastlm.models.ngram.trie import MAX_ORDER, Trie
from fastlm.models.ngram.writing import write_arpa
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon, MemorySettings, WordSettings, choose_words
from fastlm.text.vocab.vocabulary import Word

Context = str | Iterable[Word]


@document_settings
@dataclass(kw_only=True, eq=False)
class NGram(MemorySettings, TextModel):
    """Predicts each word from the `order` - 1 before it.

    A line is a sentence, between <s> and </s>; blank lines are skipped. A word outside the
    vocabulary, such as one that `min_count`, `max_vocab` or `stop_words` leaves out, is <unk>.
    """

    kind = "ngram"
    _mmap = "on request"
    _fixed_by_fit = ("order", "smoothing", "k")
    _spaced = tuple[str, ...]()  # the words of an ARPA file that hold a Unicode space

    order: int = setting(3, "The length of the longest n-gram.", low=1, high=MAX_ORDER)
    smoothing: str = setting(
        "kneser-ney",
        "Interpolated modified Kneser-Ney smoothing, add-k smoothing, or none (mle).",
        choices=("kneser-ney", "add-k", "mle"),
    )
    k: float | None = setting(None, "What add-k adds to each count.", high=1e12, if_none="1")

    def _check(self) -> None:
        super()._check()
        if self.k is not None and self.smoothing != "add-k":
            raise SettingError(f"`k` needs add-k as the `smoothing`, not {self.smoothing}")

    def fit(self, source: Source, *, progress: bool = False) -> "NGram":
        """Count and smooth the n-grams of a `Corpus`, or of anything that one is made from."""
        corpus = self._read(source, progress)
        lexicon = self._learn_words(corpus)
        k = {"kneser-ney": None, "mle": 0.0, "add-k": 1.0 if self.k is None else float(self.k)}
        resources = Resources.of(self.workers, cell_budget(self.memory), self.temp_dir)
        self._trie, found = build(
            corpus, lexicon.vocabulary, self.order, k[self.smoothing], resources, progress
        )
        self._discounts, self._spaced = [discounts or FALLBACK for discounts in found], ()
        self._set_fitted(lexicon)
        if failed := [str(order) for order, discounts in enumerate(found, 1) if not discounts]:
            warn(
                f"the text is too small or too regular to estimate Kneser-Ney's discounts at order "
                f"{', '.join(failed)}: using 0.5, 1 and 1.5 there"
            )
        return self

    def _learn_words(self, corpus: Corpus) -> Lexicon:
        """Leave the marks out of the vocabulary, without their taking a place in `max_vocab`."""
        unlimited = WordSettings._of(self, max_vocab=None)
        words, tokenizer, stopped = choose_words(unlimited, corpus.vocabulary, corpus.tokenizer)
        kept = np.flatnonzero(mark_ids(words) < 0)[: self.max_vocab]
        return Lexicon(words.take(kept), tokenizer, stopped)

    @property
    def _fitted_trie(self) -> Trie:
        self._require_fitted()
        return self._trie

    @property
    def ngram_counts(self) -> list[int]:
        """How many distinct n-grams there are of each order. Unigrams include the three marks."""
        return [len(level.keys) for level in self._fitted_trie.levels]

    @property
    def discounts(self) -> list[Discounts]:
        """Each order's discounts for counts of 1, 2 and more, if Kneser-Ney was fitted."""
        self._require_fitted()
        return list(self._discounts)

    def probability(self, word: Word, context: Context = ()) -> float:
        """Return the probability of `word`, or of "</s>", after a text or a list of tokens.

        Begin `context` with <s> to mean the start of a sentence.
        """
        gram = np.array([[*self._context_ids(context), self._id(word)]], np.int32)
        if gram[0, -1] == START:
            return 0.0
        return float(10 ** self._trie.score_last(gram[:, -MAX_ORDER:])[0])

    def next_words(self, context: Context = (), topn: int | None = 10) -> list[tuple[Word, float]]:
        """List the likeliest words after `context` with their probabilities; all for `None`.

        </s> and <unk> are among them, and words that cannot follow are not.
        """
        if topn is not None:
            check_int("topn", topn, 1)
        logs = self._fitted_trie.distribution(self._context_ids(context))
        best = np.argsort(-logs, kind="stable")[:topn]
        return [(self._word(i), float(10 ** logs[i])) for i in best[logs[best] > -np.inf]]

    def sample(
        self, count: int = 1, *, prefix: Context = (), max_words: int = 100, seed: int = 1
    ) -> list[list[Word]]:
        """Draw `count` sentences that begin with `prefix`, and return the words that follow it."""
        check_int("count", count, 0)
        check_int("max_words", max_words, 1)
        check_int("seed", seed, 0)
        opening = [START, *(i for i in self._context_ids(prefix) if i != START)]
        random = np.random.default_rng(seed)
        return [list(self._draw(opening.copy(), max_words, random)) for _ in range(count)]

    def _draw(self, ids: list[int], most: int, random: np.random.Generator) -> Iterator[Word]:
        for _ in range(most):
            weights = 10 ** self._trie.distribution(ids)
            # A model from a file need not sum to 1, and may leave a context with no way on.
            total = weights.sum()
            ids.append(int(random.choice(len(weights), p=weights / total)) if total else END)
            if ids[-1] == END:
                return
            yield self._word(ids[-1])

    def _id(self, word: Word) -> int:
        if not isinstance(word, str | int | np.integer):
            raise WrongTypeError(f"a word is a string or an integer, not {type(word).__name__}")
        if word in MARKS:
            return MARKS.index(word)
        index = self._lexicon.find(word)
        return UNKNOWN if index is None else index + len(MARKS)

    def _word(self, id: int) -> Word:
        return MARKS[id] if id < len(MARKS) else self.vocabulary.words[id - len(MARKS)]

    def _context_ids(self, context: Context) -> list[int]:
        self._require_fitted()
        if isinstance(context, str):  # a tokeniser might cut the mark up
            text = context.lstrip()
            opening = [MARKS[START]] if text.startswith(MARKS[START]) else []
            context = opening + self.tokenize(text.removeprefix(MARKS[START]))
        elif isinstance(context, bytes) or not np.iterable(context):
            raise WrongTypeError(f"a context is a text or a list, not {type(context).__name__}")
        else:
            context = self._lexicon.tokenizer.join(list(context))
        ids = [self._id(word) for word in context]
        if END in ids or START in ids[1:]:
            raise InputError("a context lies within one sentence: no </s>, and <s> only first")
        return ids

    def score_sentences(self, source: Source) -> NDArray[np.float64]:
        """Return each line's log10 probability with its end, as kenlm does. A blank one has 0."""
        corpus = self._read_to_score(as_texts(source))
        scores = np.zeros(len(corpus))
        if corpus.token_count:
            self._score(corpus, scores)
        return scores

    def evaluate(self, source: Source) -> TextScore:
        """Return the perplexity and cross-entropy of a text, with its rate of unknown words."""
        return self._score(self._read_to_score(source)).summarize()

    def perplexity(self, source: Source) -> float:
        """Return exp(-mean ln P) over the words and sentence ends of a text."""
        return self.evaluate(source).perplexity

    def cross_entropy(self, source: Source) -> float:
        """Return the mean bits for each word and sentence end: log2 of the perplexity."""
        return self.evaluate(source).cross_entropy

    def _read_to_score(self, source: Source) -> Corpus:
        corpus = self._read_new(source)
        warn_of_cut_words(self._spaced, corpus)
        return corpus

    def _score(self, corpus: Corpus, by_line: NDArray[np.float64] | None = None) -> Totals:
        sentences = Sentences(corpus, find_words(corpus.vocabulary, self.vocabulary))
        totals = score_text(self._trie, sentences, count_threads(self.workers), by_line)
        closed = self._trie.backs_off and self._trie.levels[0].logs[UNKNOWN] == -np.inf
        if closed and totals.unknown_words:
            warn(
                "the model has no <unk>, so the text's unknown words have the probability 0: "
                "go by the perplexity of the known words"
            )
        return totals

    def save_arpa(self, path: PathLike) -> None:
        """Write a Kneser-Ney model in the text format that kenlm and SRILM read."""
        if not self._fitted_trie.backs_off:
            raise SettingError("ARPA holds only kneser-ney `smoothing`: use save for this model")
        threads = count_threads(self.workers)
        write_arpa(path, self._trie, self.vocabulary, self._lexicon.tokenizer, threads)
        if self.vocabulary.find("<UNK>") is not None:
            warn(
                "kenlm takes the word <UNK> for <unk>, so its scores will differ: spell it <unk> "
                "in the text"
            )
        if self._lexicon.tokenizer.phrases:
            warn(
                "an ARPA file does not keep the phrases, so it scores rightly only a text that has "
                "them joined already: a .fastlm file keeps and applies them"
            )

    @classmethod
    def load_arpa(
        cls,
        path: PathLike,
        *,
        tokenizer: TokenizerLike | None = None,
        encoding: str = "utf-8",
        workers: int = -1,
    ) -> "NGram":
        """Read any back-off model in ARPA format. `tokenizer` cuts the texts that it scores."""
        trie, vocabulary, named = read_arpa(path, encoding, count_threads(workers))
        own = named._overridden_by(tokenizer) if named else Tokenizer.of(tokenizer)
        setting = named.name if named and tokenizer is None else tokenizer
        model = cls(order=len(trie.levels), tokenizer=setting, workers=workers)
        model._trie, model._discounts, model._spaced = trie, [], spaced_words(vocabulary)
        model._set_fitted(Lexicon(vocabulary, own))
        return model

    def _store(self, contents: Contents) -> None:
        self._trie.store(contents)
        contents.arrays["discounts"] = np.array(self._discounts, np.float64).reshape(-1, 3)

    def _restore(self, contents: Contents) -> None:
        if (mark_ids(self.vocabulary) >= 0).any():
            raise ValueError("a mark is among the words")
        self._trie = Trie.restore(contents, len(MARKS) + len(self.vocabulary))
        discounts = contents.array("discounts", np.float64, None, 3)
        self._discounts = list(map(tuple, discounts.tolist()))
