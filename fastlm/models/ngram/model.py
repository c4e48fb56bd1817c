"""The n-gram language model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fastlm._base.arrays import Float64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.memory import counting_budget
from fastlm._base.settings import document_settings, setting
from fastlm._base.threads import count_threads
from fastlm._base.warning import warn
from fastlm.formats.arpa import MAX_ORDER, open_arpa
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.models.ngram.conversion import arpa_to_trie, trie_to_arpa
from fastlm.models.ngram.scores import TextScore, score_text
from fastlm.models.ngram.sentences import (
    END,
    SPECIAL_TOKENS,
    START,
    UNKNOWN,
    refuse_split_boundaries,
    special_ids,
)
from fastlm.models.ngram.smoothing import FALLBACK_DISCOUNTS, Discounts, estimate
from fastlm.models.ngram.trie import BackoffTrie
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.resources import Resources
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer, TokenizerLike
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.settings import MemorySettings, WordSettings
from fastlm.text.vocab.vocabulary import Word

Context = str | Iterable[Word]


@document_settings
@dataclass(kw_only=True, eq=False)
class NGram(MemorySettings, TextModel):
    """An n-gram language model, which predicts each word from the `order` - 1 words before it.

    A line is a sentence, between <s> and </s>; blank lines are skipped. A word outside the
    vocabulary, such as one that `min_count`, `max_vocab` or `stop_words` leaves out, is <unk>.
    The text may be larger than memory, and the model reads and writes ARPA files.

    Raises:
        SettingError: if a setting is out of range, or `k` is given without add-k smoothing.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> model = fastlm.NGram(order=2, smoothing="mle").fit(["the cat sat", "the dog sat"])
        >>> round(model.probability("cat", "the"), 3)
        0.5
        >>> model.next_words("cat")
        [('sat', 1.0)]
    """

    kind = "ngram"
    _mmap = "on request"
    _fixed_by_fit = ("order", "smoothing", "k")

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
        """Count the n-grams of a text, and smooth the counts.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        corpus = self._read(source, progress)
        refuse_split_boundaries(corpus)
        unlimited = WordSettings._of(self, max_vocab=None)  # special tokens do not count toward it
        words, tokenizer, stopped = choose_words(unlimited, corpus.vocabulary, corpus.tokenizer)
        words = words.take(np.flatnonzero(special_ids(words) < 0)[: self.max_vocab])
        k = {"kneser-ney": None, "mle": 0.0, "add-k": 1.0 if self.k is None else float(self.k)}
        limits = Resources.of(self.workers, counting_budget(self.memory), self.temp_dir)
        self._trie, found = estimate(corpus, words, self.order, k[self.smoothing], limits, progress)
        self._discounts = [discounts or FALLBACK_DISCOUNTS for discounts in found]
        self._set_fitted(Lexicon(words, tokenizer, stopped))
        if failed := [str(order) for order, discounts in enumerate(found, 1) if not discounts]:
            warn(
                f"the text is too small or too regular to estimate Kneser-Ney's discounts at order "
                f"{', '.join(failed)}: using 0.5, 1 and 1.5 there"
            )
        return self

    @property
    def ngram_counts(self) -> list[int]:
        """The number of distinct n-grams of each order. Unigrams include <s>, </s> and <unk>."""
        self._require_fitted()
        return self._trie.sizes

    @property
    def discounts(self) -> list[Discounts]:
        """Each order's discounts for counts of 1, 2 and more, if Kneser-Ney was fitted."""
        self._require_fitted()
        return list(self._discounts)

    def probability(self, word: Word, context: Context = ()) -> float:
        """Return the probability of one word after a context.

        Args:
            word: a word, or "</s>" for the end of the sentence.
            context: the words before it, as a text or a list of tokens. Begin it with "<s>" to
                mean the start of a sentence.

        Returns:
            p(word | context). An unknown word gets that of <unk>.

        Raises:
            InputError: if the context crosses a sentence boundary.
        """
        ngram = np.array([[*self._context_ids(context), self._id(word)]], np.int32)
        if ngram[0, -1] == START:
            return 0.0
        return float(10 ** self._trie.score_last(ngram[:, -MAX_ORDER:])[0])

    def next_words(self, context: Context = (), topn: int | None = 10) -> list[tuple[Word, float]]:
        """List the likeliest words after a context.

        Args:
            context: a text or a list of tokens. Begin it with "<s>" for a sentence's start.
            topn: the most words to list, or None for all.

        Returns:
            Pairs of a word and its probability, the likeliest first. </s> and <unk> may be among
            them, and words with the probability 0 are not.

        Raises:
            InputError: if the context crosses a sentence boundary.
        """
        if topn is not None:
            check_int("topn", topn, 1)
        ids = self._context_ids(context)
        log_probs = self._trie.distribution(ids)
        best = np.argsort(-log_probs, kind="stable")[:topn]
        return [(self._word(i), float(10 ** log_probs[i])) for i in best[log_probs[best] > -np.inf]]

    def sample(
        self, count: int = 1, *, prefix: Context = (), max_words: int = 100, seed: int = 1
    ) -> list[list[Word]]:
        """Generate random sentences from the model.

        Args:
            count: the number of sentences.
            prefix: how each one begins, as a text or a list of tokens.
            max_words: the most words to draw for each.
            seed: the random seed.

        Returns:
            For each sentence, the words that follow the prefix.

        Raises:
            InputError: if the prefix crosses a sentence boundary.
        """
        check_int("count", count, 0)
        check_int("max_words", max_words, 1)
        check_int("seed", seed, 0)
        opening = [START, *(i for i in self._context_ids(prefix) if i != START)]
        random = np.random.default_rng(seed)
        return [list(self._draw(opening.copy(), max_words, random)) for _ in range(count)]

    def _draw(self, ids: list[int], limit: int, random: np.random.Generator) -> Iterator[Word]:
        for _ in range(limit):
            weights = 10 ** self._trie.distribution(ids)
            # A model from a file need not sum to 1, and may have a context that no word follows.
            total = weights.sum()
            ids.append(int(random.choice(len(weights), p=weights / total)) if total else END)
            if ids[-1] == END:
                return
            yield self._word(ids[-1])

    def _id(self, word: Word) -> int:
        if not isinstance(word, str | int | np.integer):
            raise WrongTypeError(f"a word is a string or an integer, not {type(word).__name__}")
        if word in SPECIAL_TOKENS:
            return SPECIAL_TOKENS.index(word)
        index = self._lexicon.find(word)
        return UNKNOWN if index is None else index + len(SPECIAL_TOKENS)

    def _word(self, id: int) -> Word:
        index = id - len(SPECIAL_TOKENS)
        return SPECIAL_TOKENS[id] if index < 0 else self.vocabulary.words[index]

    def _context_ids(self, context: Context) -> list[int]:
        self._require_fitted()
        if isinstance(context, str):  # a tokeniser might split <s>
            text = context.lstrip()
            opening = ["<s>"] if text.startswith("<s>") else []
            context = opening + self.tokenize(text.removeprefix("<s>"))
        elif isinstance(context, bytes) or not np.iterable(context):
            raise WrongTypeError(f"a context is a text or a list, not {type(context).__name__}")
        else:
            context = self._lexicon.tokenizer.join(list(context))
        ids = [self._id(word) for word in context]
        if END in ids or START in ids[1:]:
            raise InputError("a context lies within one sentence: no </s>, and <s> only first")
        return ids

    def score_sentences(self, source: Source) -> Float64s:
        """Score each sentence of a text, as kenlm's `score` does.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            Each line's log10 probability, including its end. A blank line has 0.

        Raises:
            InputError: if a line has <s> or </s> inside it.
        """
        corpus = self._read_new(as_texts(source))
        scores = np.zeros(len(corpus))
        if corpus.token_count:
            self._score(corpus, scores)
        return scores

    def evaluate(self, source: Source) -> TextScore:
        """Measure how well the model predicts a text.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            The perplexity and the cross-entropy, with the rate of unknown words.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        return self._score(self._read_new(source))

    def perplexity(self, source: Source) -> float:
        """Measure the perplexity of a text.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            exp(-mean ln p) over its words and sentence ends. Lower is better.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        return self.evaluate(source).perplexity

    def cross_entropy(self, source: Source) -> float:
        """Measure the cross-entropy of a text, which is log2 of its perplexity.

        Args:
            source: a `Corpus`, or anything that one is made from. A bare string is a path.

        Returns:
            The mean bits for each word and sentence end.

        Raises:
            InputError: if the text has no words, or has <s> or </s> inside a line.
        """
        return self.evaluate(source).cross_entropy

    def _score(self, corpus: Corpus, by_line: Float64s | None = None) -> TextScore:
        threads = count_threads(self.workers)
        score = score_text(self._trie, self.vocabulary, corpus, threads, by_line)
        is_closed = self._trie.backs_off and self._trie.tables[0].log_probs[UNKNOWN] == -np.inf
        if is_closed and score.unknown_words:
            warn(
                "the model has no <unk>, so the text's unknown words have the probability 0: "
                "go by the perplexity of the known words"
            )
        return score

    def save_arpa(self, path: PathLike) -> None:
        """Write a Kneser-Ney model in ARPA format, which kenlm and SRILM read.

        Args:
            path: the file to write. A suffix such as .gz compresses it.

        Raises:
            SettingError: if the model has another `smoothing`, or joins phrases.
            InputError: if a word contains a space, a tab or a line end, or is <UNK>.
        """
        lexicon = self._lexicon
        if not self._trie.backs_off:
            raise SettingError("ARPA stores only kneser-ney `smoothing`: use save for this model")
        trie_to_arpa(path, self._trie, lexicon, count_threads(self.workers))

    @classmethod
    def load_arpa(
        cls,
        path: PathLike,
        *,
        tokenizer: TokenizerLike | None = None,
        encoding: str = "utf-8",
        workers: int = -1,
    ) -> "NGram":
        """Read any back-off model in ARPA format, pruned or not.

        Args:
            path: the file, which may be compressed.
            tokenizer: how texts to score are split. By default, it is the one that the file names,
                or else whitespace.
            encoding: the file's text encoding.
            workers: the number of threads, or -1 for all cores.

        Returns:
            A fitted model.

        Raises:
            InputError: if the file is not valid ARPA, or its order is above 6.
        """
        threads = count_threads(workers)
        with open_arpa(path, encoding, threads) as arpa:
            trie, vocabulary = arpa_to_trie(arpa, threads)
        named = arpa.tokenizer
        actual = named._overridden_by(tokenizer) if named else Tokenizer.of(tokenizer)
        setting = named._as_setting() if named and tokenizer is None else tokenizer
        model = cls(order=len(trie.tables), tokenizer=setting, workers=workers)
        model._trie, model._discounts = trie, []
        model._set_fitted(Lexicon(vocabulary, actual))
        return model

    def _store(self, contents: Contents) -> None:
        self._trie.store(contents)
        contents.arrays["discounts"] = np.array(self._discounts, np.float64).reshape(-1, 3)

    def _restore(self, contents: Contents) -> None:
        if (special_ids(self.vocabulary) >= 0).any():
            raise ValueError("a special token is among the words")
        self._trie = BackoffTrie.restore(contents, len(SPECIAL_TOKENS) + len(self.vocabulary))
        discounts = contents.array("discounts", np.float64, None, 3)
        self._discounts = list(map(tuple, discounts.tolist()))
