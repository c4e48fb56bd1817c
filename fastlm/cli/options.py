"""Options that several commands share. One that is not given is left to the library's default."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
Options = dict[str, Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def choice(*names: str) -> click.Choice:
    return click.Choice(names)


def switch(name: str, help: str) -> Decorator:
    """A pair of flags, --name and --no-name."""
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


def given(options: Options) -> Options:
    return {name: value for name, value in options.items() if value is not None}


def take(options: Options, *names: str) -> Options:
    """Remove these from `options`, and return those of them that were given."""
    return given({name: options.pop(name, None) for name in names})


def as_stop_words(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    return value if value in (None, "english", "chinese") else Path(str(value))


def _progress(context: click.Context, option: click.Parameter, value: bool | None) -> bool:
    return sys.stderr.isatty() if value is None else value


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
encoding = click.option("--encoding", help="Of the text, such as gbk or utf-16.  [default: utf-8]")
seed = click.option("--seed", type=int, help="For all that is random.  [default: 1]")
field = click.option("--field", metavar="NAME", help="The key of JSON, or the column of a table.")
workers = click.option("--workers", type=int, help="Threads.  [default: all cores]")
sources = click.argument("sources", metavar="CORPUS...", nargs=-1, required=True)

tokenizer = click.option(
    "--tokenizer", help="whitespace (the default), words, characters or chinese."
)
progress = click.option(
    "--progress/--no-progress",
    default=None,
    callback=_progress,
    help="Show progress bars.  [default: on a terminal]",
)

plain_reading = together(
    tokenizer,
    field,
    click.option("--whole-files", is_flag=True, default=None, help="Each file is one document."),
    encoding,
    click.option("--memory", help="A budget for counting, such as 4GB."),
    click.option("--temp-dir", metavar="FOLDER", help="For data that does not fit the budget."),
    workers,
    progress,
)
phrases = together(
    click.option("--phrases", is_flag=True, default=None, help="Learn phrases, and join them."),
    click.option("--phrases-from", metavar="FILE", help="Join those that `fastlm phrases` saved."),
)
reading = together(plain_reading, phrases)
_READING = (
    *("tokenizer", "field", "whole_files", "encoding", "phrases"),
    *("memory", "temp_dir", "workers", "progress"),
)

vocabulary = together(
    click.option("--min-count", type=int, help="Leave out words that are seen less often."),
    click.option("--max-vocab", type=int, help="Keep only this many words, the most frequent."),
    click.option(
        "--stop-words", callback=as_stop_words, help="english, chinese, or a file of them."
    ),
)


def _count_or_share(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    try:
        return None if value is None else int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise click.BadParameter("give a number of documents, or a share such as 0.5") from None


ngrams = together(
    click.option("--word-ngrams", type=int, help="Words in the longest n-gram."),
    click.option("--min-n", type=int, help="Characters in the shortest n-gram."),
    click.option("--max-n", type=int, help="And in the longest; 0 for none."),
)
terms = together(
    vocabulary,
    click.option("--min-df", callback=_count_or_share, help="Keep terms in so many documents."),
    click.option("--max-df", callback=_count_or_share, help="And in no more; 0.5 is half."),
    ngrams,
)
TERMS = ("min_df", "max_df", "word_ngrams", "min_n", "max_n")  # beside those of all models
lsa = together(
    click.option(
        "--tf", help="raw, relative, log, augmented, boolean or log-average.  [default: log]"
    ),
    click.option("--idf", help="none, plain, plus-one, probabilistic or smooth (the default)."),
    click.option("--norm", help="none, cosine (the default), pivoted, length, frobenius or size."),
    click.option("--solver", type=choice("auto", "exact", "randomized"), help="Of LSA."),
    click.option("--iterations", type=int, help="Of the randomised solver.  [default: 6]"),
)
LSA = ("tf", "idf", "norm", "solver", "iterations")


def refuse_foreign(options: Options, method: str, owners: dict[str, tuple[str, ...]]) -> None:
    """Refuse an option that only other methods have, which are its `owners`."""
    for name in sorted(options):
        if method not in owners.get(name, (method,)):
            raise click.UsageError(f"`{name}` goes with --method {' or '.join(owners[name])}")


def take_reading(options: Options) -> Options:
    """Move the `reading` options out of `options`, except `workers`, which models take too."""
    taken = take(options, *_READING)
    if (saved := options.pop("phrases_from", None)) is not None:
        taken["phrases"] = saved
    options["workers"] = taken.get("workers")
    return taken


vector_file = together(
    click.argument("vector_file", metavar="VECTORS"),
    click.option("--limit", type=int, help="Read only so many first words."),
    click.option(
        "--documents",
        is_flag=True,
        default=None,
        help="Of a saved Doc2Vec, take the tags' vectors.",
    ),
    encoding,
    click.option("--errors", help="replace: read words that are cut inside a character."),
    switch("binary-input", "Whether the file is binary, if that is ambiguous."),
    switch("header", "Whether the file starts with one, if that is ambiguous."),
    click.option("--vector-size", type=int, help="Values in a row, if that is ambiguous."),
)


labelling = together(
    click.option(
        "--text-field", "--field", metavar="NAME", help="Of a table or JSON.  [default: text]"
    ),
    click.option("--label-field", metavar="NAME", help="Of a table or JSON.  [default: label]"),
    click.option("--label-prefix", metavar="TEXT", help="Of other lines.  [default: __label__]"),
)
LABELLING = ("text_field", "label_field", "label_prefix")

ranking = together(
    click.option(
        "--topn", "--top", type=int, help="Labels for each text; -1 for all.  [default: 1]"
    ),
    click.option("--threshold", type=float, help="The least probability of a label.  [default: 0]"),
)


vector_output = together(
    click.option("--binary", is_flag=True, help="Write binary word2vec, as a .bin suffix does."),
    click.option("--replace-spaces", metavar="TEXT", help="A stand-in for spaces inside words."),
)

trained_output = together(
    click.option("-o", "--output", metavar="FILE", help="For the vectors: text, .bin or .fastlm."),
    vector_output,
    click.option("--save-model", metavar="FILE", help="Save the whole model too."),
)
