"""The `fastlm` program, and its one way to report a mistake."""

import io
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import NoReturn

import click

import fastlm
from fastlm._base.escaping import printable
from fastlm.cli import (
    classifier,
    compress,
    demo,
    doc2vec,
    embeddings,
    evaluate,
    info,
    lsa,
    ngram,
    plot,
    predict,
    search,
    stats,
    text,
    topics,
    vectors,
)
from fastlm.cli.menu import Menu, Suggesting, unknown_option


@click.group(
    cls=Menu, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(fastlm.__version__, prog_name="fastlm")
def app() -> None:
    """Fast word vectors and classic text models.

    \b
    fastlm train skipgram corpus.txt -o vectors.txt
    fastlm similar vectors.txt king
    """


@app.group(cls=Suggesting)
def train() -> None:
    """Train a model on text.

    \b
    fastlm train skipgram corpus.txt -o vectors.txt
    """


for _module in (
    *(compress, demo, evaluate, info, ngram, plot),
    *(predict, search, stats, text, topics, vectors),
):
    for _command in _module.COMMANDS:
        app.add_command(_command)
for _module in (classifier, doc2vec, embeddings, lsa, ngram):
    for _command in _module.TRAINERS:
        train.add_command(_command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Our files are UTF-8, where Windows would give a pipe or a file its code page.
        is_settled = sys.stdout.isatty() or "PYTHONIOENCODING" in os.environ
        sys.stdout.reconfigure(
            encoding=None if is_settled else "utf-8",
            errors="backslashreplace",  # a word that the terminal cannot show
        )
    with warnings.catch_warnings():
        warnings.simplefilter("default", fastlm.FastlmWarning)
        warnings.showwarning = lambda message, *_, **__: _say("warning", str(message))
        sys.exit(_run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    try:
        # We expand the patterns among files. On Windows, click would also expand words and queries.
        return app.main(arguments, "fastlm", standalone_mode=False, windows_expand_args=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "fastlm"
        message = error.format_message().rstrip(".")
        if isinstance(error, click.NoSuchOption):
            message = unknown_option(error, sys.argv[1:] if arguments is None else arguments)
        stop = "" if message.endswith("?") else "."
        _say("error", f"{message}{stop} See '{command} --help'")
        return error.exit_code
    except click.Abort:
        click.echo("fastlm: interrupted", err=True)
        return 130
    except fastlm.FastlmError as error:
        _say("error", str(error))
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _say("error", "out of memory: lower `max_vocab`, `vector_size` or `memory`")
    return 1


def _say(kind: str, message: str) -> None:
    """Print one line, in which a `setting` is spelled as its option."""
    options = set(_options(app))

    def respell(match: re.Match[str]) -> str:
        option = "--" + match[1].replace("_", "-")
        return option if option in options else match[0]

    message = re.sub(r"`(\w+)`", respell, message)
    click.echo(f"fastlm: {kind}: {printable(message)}", err=True)


def _options(command: click.Command) -> Iterator[str]:
    for parameter in command.params:
        yield from parameter.opts
    for subcommand in getattr(command, "commands", {}).values():
        yield from _options(subcommand)
