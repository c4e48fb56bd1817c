"""The `fastlm` program: it finds the command, and reports any mistake in one line."""

import gc
import io
import os
import sys
import warnings
from collections import UserDict
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn, TextIO

import click

import fastlm
from fastlm.cli.output import flags_by_keyword, option_flags, report, respell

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
    "Convert word vectors": ["convert", "compress", "build-index", "align"],
    "Label texts": ["train classifier", "predict", "evaluate", "compress"],
    "Embed texts": ["train encoder", "embed"],
    "Explore documents": ["search", "topics", "train doc2vec"],
    "Score sentences": ["train ngram", "perplexity"],
    "Prepare a corpus": ["encode", "phrases", "stats"],
    "Inspect and try out": ["info", "demo"],
}
_PATHS = sorted({path for paths in _TASKS.values() for path in paths})


# What to run for a name that people know from the papers, or from fastText's command line.
_INSTEAD = {
    "word2vec": "train skipgram",
    "fasttext": "train skipgram --subwords",
    "supervised": "train classifier",
    "lda": "topics",
    "nn": "similar",
    "analogies": "analogy",
    "test": "evaluate",
    "quantize": "compress",
    "predict-prob": "predict --probabilities",
    "print-sentence-vectors": "embed",
    **{path.split()[-1]: path for path in _PATHS},
}


def _names_under(prefix: str, paths: list[str]) -> list[str]:
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


def _import_without_gc(module: str) -> ModuleType:
    """Imports make many objects and no garbage, so collecting would only slow the start."""
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.enable()


class _LazyCommands(UserDict[str, Any]):
    """Commands by name. One that is stored as None is imported when it is looked up."""

    def __getitem__(self, name: str) -> click.Command:
        module = f"fastlm.cli.commands.{_MODULES.get(name, name)}"
        return self.data[name] or getattr(_import_without_gc(module), name.replace("-", "_"))


class _Group(click.Group):
    """Lists its commands by task, without importing them."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        if name not in self.commands and name in _INSTEAD and not ctx.resilient_parsing:
            ctx.fail(f"No such command {name!r}. Did you mean 'fastlm {_INSTEAD[name]}'?")
        return super().resolve_command(ctx, args)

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
    _prepare_stdout()
    stdout = sys.stdout  # on a closed pipe, click wraps it and exits
    option_flags.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("default", fastlm.FastlmWarning)
        warnings.showwarning = lambda message, *_, **__: _report_problem("warning", message)
        status = 1
        try:
            status = _run(arguments)
        finally:
            if status and stdout:
                _discard_if_unwritable(stdout)
    sys.exit(status)


def _prepare_stdout() -> None:
    stdout = sys.stdout
    if not isinstance(stdout, io.TextIOWrapper):
        return
    if isinstance(stdout.buffer, io.RawIOBase):  # under python -u, a short write loses its rest
        stdout = open(stdout.fileno(), "w", encoding=stdout.encoding, closefd=False)  # noqa: SIM115
        sys.stdout = stdout
    # Our files are UTF-8, where Windows would give a pipe or a file its code page.
    keeps_encoding = stdout.isatty() or "PYTHONIOENCODING" in os.environ
    stdout.reconfigure(
        encoding=None if keeps_encoding else "utf-8",
        errors="backslashreplace",  # for a word that the terminal cannot show
    )


def _discard_if_unwritable(stdout: TextIO) -> None:
    """Drop what a closed pipe or a full disk refused, or Python would report it again at exit."""
    try:
        stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())


def _run(arguments: Sequence[str] | None) -> int:
    try:
        # We expand the patterns among files. On Windows, click would also expand words and queries.
        return app.main(arguments, "fastlm", standalone_mode=False, windows_expand_args=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "fastlm"
        message = _suggest_option(error) or error.format_message().rstrip(".")
        stop = "" if message.endswith(("?", "?)")) else "."
        _report_problem("error", f"{message}{stop} See '{command} --help'")
        return error.exit_code
    except click.Abort:
        report("fastlm: interrupted")
        return _INTERRUPTED
    except fastlm.FastlmError as error:
        _report_problem("error", error)
    except OSError as error:
        _report_problem("error", _describe_os_error(error))
    except MemoryError:
        _report_problem("error", "out of memory: lower `max_vocab`, `vector_size` or `memory`")
    return 1


def _suggest_option(error: click.UsageError) -> str | None:
    """click goes by spelling alone, so it misses other tools' names, such as --dim."""
    if not isinstance(error, click.NoSuchOption) or not error.option_name.startswith("--"):
        return None
    from fastlm._base.keywords import closest_keyword  # only a mistake needs it

    flags = flags_by_keyword(error.ctx.command.params if error.ctx else [])
    meant = closest_keyword(error.option_name.removeprefix("--").replace("-", "_"), flags)
    return meant and f"No such option {error.option_name!r}. Did you mean {flags[meant]!r}?"


def _describe_os_error(error: OSError) -> str:
    if not error.filename:
        return str(error)
    name = str(error.filename)
    is_sentence = " " in name and not os.path.dirname(name) and not os.path.splitext(name)[1][1:]
    if isinstance(error, FileNotFoundError) and is_sentence:
        return f"{name}: {error.strerror}. Put a text in a file, or pipe it in and give - instead"
    return f"{name}: {error.strerror}"


def _report_problem(severity: str, message: object) -> None:
    report(f"fastlm: {severity}: {respell(str(message))}")
