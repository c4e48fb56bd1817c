"""The `fastlm` program: it finds the command, and reports any mistake in one line."""

import io
import os
import sys
import warnings
from collections import UserDict
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

import click

import fastlm
from fastlm.cli.output import option_flags, report, respell

_INTERRUPTED = 130  # the shell's exit status for Ctrl-C

# A command's module in `commands` has its name, unless it is listed here.
_VECTOR_COMMANDS = ["align", "analogy", "build-index", "cluster", "convert", "similar"]
_MODULES = {
    **dict.fromkeys(_VECTOR_COMMANDS, "vectors"),
    **dict.fromkeys(["cbow", "glove", "skipgram"], "embeddings"),
}
# All the commands, as the help lists them.
_TASKS = {
    "Train word vectors": ["train skipgram", "train cbow", "train glove", "train lsa"],
    "Embed a graph": ["train node2vec"],
    "Use word vectors": ["similar", "analogy", "cluster", "plot", "evaluate"],
    "Transform them": ["convert", "compress", "build-index", "align"],
    "Label texts": ["train classifier", "predict", "evaluate", "compress"],
    "Embed texts": ["train encoder", "embed"],
    "Explore documents": ["search", "topics", "train doc2vec"],
    "Score sentences": ["train ngram", "perplexity"],
    "Prepare a corpus": ["encode", "phrases", "stats"],
    "Look around": ["info", "demo"],
}
_PATHS = sorted({path for paths in _TASKS.values() for path in paths})


def _names_under(prefix: str, paths: list[str]) -> list[str]:
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


class _LazyCommands(UserDict[str, Any]):
    """Commands by name. One that is stored as None is imported when it is looked up."""

    def __getitem__(self, name: str) -> click.Command:
        module = f"fastlm.cli.commands.{_MODULES.get(name, name)}"
        return self.data[name] or getattr(import_module(module), name.replace("-", "_"))


class _Group(click.Group):
    """Lists its commands by task, without importing them."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        prefix = f"{self.name} " if ctx.parent else ""
        rows = [(task, ", ".join(_names_under(prefix, paths))) for task, paths in _TASKS.items()]
        with formatter.section("Commands, each with its own --help"):
            formatter.write_dl([(task, names) for task, names in rows if names])


@click.group(
    cls=_Group,
    commands=_LazyCommands.fromkeys(path.split()[0] for path in _PATHS),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(fastlm.__version__, prog_name="fastlm")
def app() -> None:
    """Fast word vectors and classic text models.

    \b
    fastlm train skipgram corpus.txt -o vectors.txt
    fastlm similar vectors.txt king
    """


@app.group(cls=_Group, commands=_LazyCommands.fromkeys(_names_under("train ", _PATHS)))
def train() -> None:
    """Train a model on text.

    \b
    fastlm train skipgram corpus.txt -o vectors.txt
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command in `arguments`, or else in `sys.argv`, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Our files are UTF-8, where Windows would give a pipe or a file its code page.
        keeps_encoding = sys.stdout.isatty() or "PYTHONIOENCODING" in os.environ
        sys.stdout.reconfigure(
            encoding=None if keeps_encoding else "utf-8",
            errors="backslashreplace",  # for a word that the terminal cannot show
        )
    option_flags.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("default", fastlm.FastlmWarning)
        warnings.showwarning = lambda message, *_, **__: _report_problem("warning", message)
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
        stop = "" if message.endswith(("?", "?)")) else "."
        _report_problem("error", f"{message}{stop} See '{command} --help'")
        return error.exit_code
    except click.Abort:
        report("fastlm: interrupted")
        return _INTERRUPTED
    except fastlm.FastlmError as error:
        _report_problem("error", error)
    except OSError as error:
        _report_problem("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        _report_problem("error", "out of memory: lower `max_vocab`, `vector_size` or `memory`")
    return 1


def _report_problem(severity: str, message: object) -> None:
    report(f"fastlm: {severity}: {respell(str(message))}")
