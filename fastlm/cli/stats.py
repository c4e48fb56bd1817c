"""fastlm stats."""

from collections.abc import Callable, Iterator
from typing import Any

import click

import fastlm
from fastlm.cli import opening, options, outputs
from fastlm.cli.options import Options, choice
from fastlm.cli.printing import print_json, print_table, report

_MOST_TYPED = 1_000_000  # nearly every other random word is new, so more would fill the memory


@click.command()
@options.sources
@click.option("--plot", metavar="FILE", help="Draw the laws in a .png, .svg or .pdf file.")
@click.option(
    "--forecast",
    metavar="TOKENS",
    type=click.IntRange(1, 10**30),
    help="Predict the vocabulary at this size.  [default: 10 times the corpus]",
)
@click.option("--base", type=int, default=10, show_default=True, help="For Benford's law.")
@click.option("--digits", type=int, default=1, show_default=True, help="Leading digits to test.")
@click.option(
    "--decimal",
    type=choice("point", "comma"),
    default="point",
    show_default=True,
    help="Whether numbers look like 1,234.5 or 1.234,5.",
)
@options.reading
@options.as_json
def stats(sources: tuple[str, ...], plot: str | None, as_json: bool, **rest: Any) -> None:
    """Count a corpus, and fit Zipf's, Heaps's and Benford's laws to it.

    \b
    fastlm stats corpus.txt --plot laws.png
    """
    from fastlm.laws.benford import check_digits

    check_digits(rest["base"], rest["digits"])
    if plot is not None:
        from fastlm.plots.laws import plot_laws
        from fastlm.plots.style import check_chart

        check_chart(plot)
        outputs.check_outputs([plot], sources)
    reading = options.take_reading(rest)
    corpus = opening.read_corpus(sources, reading)
    corpus.require_tokens()
    fits, reasons = _fit_laws(corpus, _uncut(corpus, sources, reading), rest)
    figures = _figures(corpus, fits, rest["forecast"] or 10 * corpus.token_count)
    if as_json:
        print_json(figures)
    else:
        print_table(_rows(figures, reasons))
        if figures["benford"] and len(figures["benford"]["leading"]) < 100:
            columns = (figures["benford"][name] for name in ("leading", "observed", "expected"))
            shares = [(d, f"{o:.1%}", f"{e:.1%}") for d, o, e in zip(*columns, strict=True)]
            click.echo()
            print_table(shares, ["leading", "observed", "Benford"])
    if plot is not None:
        plot_laws(plot, **fits)
        report(f"Wrote {plot}.")


def _uncut(corpus: Any, sources: tuple[str, ...], reading: Options) -> Any:
    """Read the text again, where that is possible, if 1,234.5 was cut or in_1990 joined."""
    from fastlm.laws.numerals import CUTTING_TOKENIZERS

    cuts = corpus.tokenizer.name in CUTTING_TOKENIZERS
    if not cuts and not corpus.tokenizer.phrases:
        return corpus
    plain = {"tokenizer": "whitespace" if cuts else corpus.tokenizer.name, "phrases": None}
    return opening.read_again(sources, reading | plain) or corpus


def _fit_laws(corpus: Any, uncut: Any, settings: Options) -> tuple[Options, dict[str, str]]:
    """Return the results, and the reason for each law that this text cannot be tested for."""
    laws = fastlm.laws
    jobs: dict[str, Callable[[], Any]] = {
        "zipf": lambda: laws.fit_zipf(corpus),
        "baseline": lambda: laws.fit_zipf(laws.random_typing(min(corpus.token_count, _MOST_TYPED))),
        "heaps": lambda: laws.fit_heaps(corpus),
        "benford": lambda: laws.benford_test(
            laws.find_numbers(uncut, decimal=settings["decimal"]),
            base=settings["base"],
            digits=settings["digits"],
        ),
    }
    fits, reasons = {}, {}
    for name, job in jobs.items():
        try:
            fits[name] = job()
        except fastlm.InputError as error:
            fits[name], reasons[name] = None, str(error).replace("`", "")
    return fits, reasons


def _figures(corpus: Any, fits: Options, future: int) -> Options:
    def scalars(fit: Any) -> Any:
        return fit and {k: v for k, v in vars(fit).items() if isinstance(v, int | float)}

    counts = corpus.vocabulary.counts
    top = corpus.vocabulary.take(range(len(counts))[:10])
    figures = {
        "lines": len(corpus),
        "tokens": corpus.token_count,
        "types": len(counts),
        "types_seen_once": int((counts == 1).sum()),
        "types_seen_5_times_or_more": int((counts >= 5).sum()),
        "top_words": [{"word": w, "count": int(c)} for w, c in zip(top, counts, strict=False)],
        "zipf": scalars(fits["zipf"]),
        "random_typing": scalars(fits["baseline"]),
        "heaps": scalars(fits["heaps"]),
        "benford": scalars(fits["benford"]),
    }
    if heaps := fits["heaps"]:
        figures["heaps"]["forecast"] = {"tokens": future, "types": heaps.forecast(future)}
    if benford := fits["benford"]:
        for name in ("leading", "observed", "expected"):
            figures["benford"][name] = getattr(benford, name).tolist()
    return figures


def _rows(figures: Options, reasons: dict[str, str]) -> Iterator[tuple[str, str]]:
    for name, value in figures.items():
        if isinstance(value, int):
            yield name.replace("_", " "), f"{value:,}"
    yield "top words", " ".join(str(top["word"]) for top in figures["top_words"])
    zipf = "s = {exponent:.2f}, R^2 = {r_squared:.3f} over ranks {min_rank:,} to {max_rank:,}"
    heaps = (
        "K = {constant:.1f}, b = {exponent:.2f}, R^2 = {r_squared:.3f}; "
        "expect {forecast[types]:,} types in {forecast[tokens]:,} tokens"
    )
    benford = (
        "{count:,} numbers; chi-square = {chi_square:,.1f}, p = {p_value:.3g}, "
        "mean absolute deviation = {mean_absolute_deviation:.4f}"
    )
    forms = {"Zipf": zipf, "random typing": zipf, "Heaps": heaps, "Benford": benford}
    for title, form in forms.items():
        name = title.lower().replace(" ", "_")
        yield title, form.format(**figures[name]) if figures[name] else reasons.get(name, "-")


COMMANDS = [stats]
