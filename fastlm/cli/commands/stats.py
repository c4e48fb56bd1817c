"""fastlm stats."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import click

import fastlm
from fastlm import laws
from fastlm.cli import corpora
from fastlm.cli.options import OUTPUT, Arguments, Option, Values
from fastlm.cli.output import print_result, print_table, report, respell
from fastlm.laws.numerals import SPLITTING_TOKENIZERS
from fastlm.text.corpora.corpus import Corpus

_MAX_RANDOM_TOKENS = 1_000_000  # nearly every other random word is new, so more would fill memory
_TOP_WORDS = 10
_FORECAST_FACTOR = 10
_MAX_DIGIT_ROWS = 99
_FORECAST_DEFAULT = f"{_FORECAST_FACTOR} times the corpus"

_ZIPF = "s = {exponent:.2f}, R^2 = {r_squared:.3f} over ranks {min_rank:,} to {max_rank:,}"
_HEAPS = (
    "K = {constant:.1f}, b = {exponent:.2f}, R^2 = {r_squared:.3f}; "
    "expect {forecast[types]:,} types in {forecast[tokens]:,} tokens"
)
_BENFORD = (
    "{count:,} numbers; chi-square = {chi_square:,.1f}, p = {p_value:.3g}, "
    "mean absolute deviation = {mean_absolute_deviation:.4f}"
)
_SUMMARIES = {"Zipf": _ZIPF, "random typing": _ZIPF, "Heaps": _HEAPS, "Benford": _BENFORD}
_DIGIT_COLUMNS = ("leading", "observed", "expected")


@corpora.corpus_command(
    Option("--plot FILE", "Draw the laws in this .png, .svg or .pdf file.", OUTPUT),
    Option(
        "--forecast TOKENS",
        "Predict the vocabulary size of a corpus of this many tokens.",
        click.IntRange(1),
        _FORECAST_DEFAULT,
    ),
    benford=[
        Option("--base", "The base of the digits in Benford's test.", int, laws.benford_test),
        Option("--digits", "How many leading digits Benford's test takes.", int, laws.benford_test),
    ],
    numerals=[
        Option(
            "--decimal",
            "The decimal separator of the numbers in the text.",
            ("point", "comma"),
            laws.find_numbers,
        )
    ],
)
def stats(args: Arguments) -> None:
    """Count a corpus, and fit Zipf's, Heaps's and Benford's laws to it.

    \b
    fastlm stats corpus.txt --plot laws.png
    """
    laws.benford_test([1], **args.benford)  # a bad option is refused before the text is read
    if args.plot is not None:
        fastlm.plots.style.chart_format(args.plot)
    corpus = corpora.read_corpus(args)
    corpus.require_tokens()
    if corpus._is_provisional:
        corpus._warn_if_unsegmented()
    numbers = partial(laws.find_numbers, _with_whole_numbers(corpus, args), **args.numerals)
    random_tokens = min(corpus.token_count, _MAX_RANDOM_TOKENS)
    fitters: dict[str, Callable[[], Any]] = {
        "zipf": lambda: laws.fit_zipf(corpus),
        "random_typing": lambda: laws.fit_zipf(laws.random_typing(random_tokens)),
        "heaps": lambda: laws.fit_heaps(corpus),
        "benford": lambda: laws.benford_test(numbers(), **args.benford),
    }
    fits = dict.fromkeys(fitters)
    reasons = {}  # why a law could not be fitted
    for name, fit in fitters.items():
        try:
            fits[name] = fit()
        except fastlm.InputError as error:
            reasons[name] = respell(str(error))

    facts = _facts(corpus, fits, args.forecast or _FORECAST_FACTOR * corpus.token_count)
    print_result(args.json, facts, _rows(facts, reasons))
    if not args.json and fits["benford"] and len(fits["benford"].leading) <= _MAX_DIGIT_ROWS:
        digits = zip(*(facts["benford"][name] for name in _DIGIT_COLUMNS), strict=True)
        click.echo()
        print_table(((d, f"{o:.1%}", f"{e:.1%}") for d, o, e in digits), _DIGIT_COLUMNS)
    if args.plot is not None:
        fastlm.plots.plot_laws(args.plot, baseline=fits.pop("random_typing"), **fits)
        report(f"Wrote {args.plot}.")


def _with_whole_numbers(corpus: Corpus, args: Arguments) -> Corpus:
    """Read the text again, where that is possible, if 1,234.5 was split or in_1990 joined."""
    splits = corpus.tokenizer.name in SPLITTING_TOKENIZERS
    if not splits and not corpus.tokenizer.phrases:
        return corpus
    tokenizer = "whitespace" if splits else corpus.tokenizer.name
    return corpora.reread_corpus(args, tokenizer) or corpus


def _facts(corpus: Corpus, fits: Values, future_tokens: int) -> Values:
    counts = corpus.vocabulary.counts
    top = corpus.vocabulary.take(range(len(counts))[:_TOP_WORDS])
    facts: Values = {
        "lines": len(corpus),
        "tokens": corpus.token_count,
        "types": len(counts),
        "types_seen_once": int((counts == 1).sum()),
        "types_seen_5_times_or_more": int((counts >= 5).sum()),
        "top_words": [{"word": w, "count": int(c)} for w, c in zip(top, counts, strict=False)],
    }
    for name, fit in fits.items():
        facts[name] = fit and {k: v for k, v in vars(fit).items() if isinstance(v, int | float)}
    if fits["heaps"]:
        types = fits["heaps"].forecast(future_tokens)
        facts["heaps"]["forecast"] = {"tokens": future_tokens, "types": types}
    if fits["benford"]:
        for name in _DIGIT_COLUMNS:
            facts["benford"][name] = getattr(fits["benford"], name).tolist()
    return facts


def _rows(facts: Values, reasons: dict[str, str]) -> Iterator[tuple[str, str]]:
    yield from ((k.replace("_", " "), f"{v:,}") for k, v in facts.items() if isinstance(v, int))
    yield "top words", " ".join(str(top["word"]) for top in facts["top_words"])
    for title, summary in _SUMMARIES.items():
        name = title.lower().replace(" ", "_")
        yield title, summary.format(**facts[name]) if facts[name] else reasons[name]
