"""Doc2Vec's settings, with their automatic values."""

from dataclasses import dataclass

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.errors import SettingError
from fastlm._base.settings import setting
from fastlm._native.training.records import RowRates
from fastlm.models.word2vec.rates import RateCurve
from fastlm.models.word2vec.sampling import keep_probabilities
from fastlm.models.word2vec.settings import Word2VecSettings, adapts_rates, negative_repeats

# The automatic values. docs/doc2vec.md states the rules.
_RATE = 0.05  # with negative sampling
_CLASSIC_RATE = 0.025  # gensim's: for the other objectives, and where skip-gram trains words too
_MIN_RATE = 0.01  # to which a tiny vocabulary may lower those
# Words have their own rates (word2vec/rates.py), whose peak is this multiple of the tags' rate.
_PEAK_FACTORS = {"dbow": 6, "dm": 3}
_COUNT_POWER = 0.3
_SAMPLE = 2e-5  # far below Word2Vec's, since common words say little about a document
_ALWAYS_KEPT = 100  # occurrences of each word
_MAX_WEIGHT_DECAY = 0.4
_GROWTH_OVER_DECAY = 6  # decay must not outrun the growth of the rows


@dataclass(kw_only=True, eq=False)
class Doc2VecSettings(Word2VecSettings):
    min_count: int = 2
    epochs: int = 20
    negative: int = 15
    architecture: str = setting(
        "dbow",
        "In PV-DBOW, a document predicts each of its words. In PV-DM, it joins the context that "
        "predicts a word.",
        choices=("dbow", "dm"),
    )
    train_words: bool = setting(
        False, "Let dbow train word vectors too, by skip-gram. dm always trains them."
    )
    weight_decay: float | None = setting(
        None,
        "The fraction by which output rows shrink after the first epoch; document vectors shrink "
        "by half of it. It falls to 0 over the fit, and keeps rare words from overfitting.",
        high=0.9,
        if_none="chosen for the data",
    )

    def _for_fine_tuning(self) -> "Doc2VecSettings":
        return self  # the tags keep their rate, and the job gives it to the words too

    def _check(self) -> None:
        super()._check()
        if self.combine in ("input", "aligned"):
            require_input_rows(self, f"`combine` cannot be {self.combine}")


def has_input_rows(settings: Doc2VecSettings) -> bool:
    return settings.architecture == "dm" or settings.train_words


def has_word_vectors(settings: Doc2VecSettings) -> bool:
    return has_input_rows(settings) or settings.objective != "hierarchical"


def require_input_rows(settings: Doc2VecSettings, refusal: str) -> None:
    if not has_input_rows(settings):
        raise SettingError(
            f"{refusal}, since dbow alone trains no input rows for words: "
            "set `train_words`, or set `architecture` to dm"
        )


def require_lasting_outputs(settings: Doc2VecSettings) -> None:
    if settings.objective == "hierarchical":
        raise SettingError(
            "with the hierarchical `objective`, new counts give a new tree, in which the old "
            "documents' vectors mean nothing: fit again on all documents"
        )


def as_word2vec(
    settings: Doc2VecSettings, architecture: str, tokens: int, counts: Int64s
) -> Word2VecSettings:
    """Return the settings of a Word2Vec that has our rate and keeps the same tokens."""
    rate = _initial_rate(settings, counts)
    sample = _subsampling_threshold(settings, tokens)
    changes = {"architecture": architecture, "learning_rate": rate, "sample": sample}
    return Word2VecSettings._of(settings, **changes)


def _initial_rate(settings: Doc2VecSettings, counts: Int64s) -> float:
    if settings.learning_rate is not None:
        return settings.learning_rate
    if settings.objective != "negative":
        return _CLASSIC_RATE
    if not has_input_rows(settings):
        return _RATE
    # Among few words, one is in a set of negatives and in a window many times over.
    rate = _RATE if settings.architecture == "dm" else _CLASSIC_RATE
    return max(_MIN_RATE, rate / float(negative_repeats(settings, counts)))


def word_rates(settings: Doc2VecSettings, occurrences: Float64s, rate: float) -> RowRates | None:
    """Return the automatic rates of the words' rows, unless they take the tags' `rate`."""
    if not adapts_rates(settings) or (settings.architecture == "dbow" and settings.train_words):
        return None
    peak = _PEAK_FACTORS[settings.architecture] * rate
    return RateCurve(occurrences, settings.epochs, peak, _COUNT_POWER).row_rates(rate)


def _subsampling_threshold(settings: Doc2VecSettings, tokens: int) -> float:
    automatic = min(max(_SAMPLE, _ALWAYS_KEPT / max(tokens, 1)), 1)
    return automatic if settings.sample is None else settings.sample


def weight_decay(settings: Doc2VecSettings, counts: Int64s, tags: int) -> float:
    if settings.weight_decay is not None:
        return settings.weight_decay
    if has_input_rows(settings) or settings.objective != "negative":
        return 0
    # In an epoch, a row grows with the rate and with the tokens that update it.
    threshold = _subsampling_threshold(settings, int(counts.sum()))
    kept = (counts * keep_probabilities(counts, threshold, settings.subsampling)).sum()
    growth = _initial_rate(settings, counts) * kept / (len(counts) * tags) ** 0.5
    return min(_MAX_WEIGHT_DECAY, growth / _GROWTH_OVER_DECAY)
