"""Commands and their options. An option that is not given is left to the library's default.

The options for a model's settings are generated from the settings' declarations.
"""

import inspect
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from fastlm._base.settings import Setting, declared_settings
from fastlm.cli.output import flags_by_keyword, option_flags
from fastlm.cli.saving import check_outputs
from fastlm.io.output_formats import FASTLM, choose_format

Arguments = SimpleNamespace
"""What a command is called with: each argument, option and group of options, by name."""
Values = dict[str, Any]
"""The options of a group that were given, by name."""
Methods = Mapping[str, Mapping[str, Setting]]
"""The settings of each value of a command's --method."""
Decorator = Callable[[Callable[[Arguments], None]], click.Command]

# The types of file names. Before a command runs, its outputs are checked against its inputs.
INPUT = click.Path(readable=False)
OUTPUT = click.Path(readable=False)
MODEL_OUTPUT = click.Path(readable=False)  # two of these may name the same file

_ARGUMENT_HELP = {
    "CORPUS": "CORPUS is a text file with a sentence or a document on each line, a table such as "
    "CSV or JSON Lines, a folder of those, or - for standard input. Files may be compressed.",
    "TEXT": "TEXT is a file with a text on each line, a table such as CSV or JSON Lines, a folder "
    "of those, or - for standard input.",
    "VECTORS": "VECTORS is a file of word vectors: word2vec's, GloVe's, fastText's, gensim's, or "
    "one that fastlm saved.",
}
_ALIASES = {"topic_count": " --topics"}
_BUILT_IN_LISTS = {"stop_words": ("english", "chinese"), "connector_words": ("english",)}


class Option(click.Option):
    """An option that is None unless it is given, and whose help shows the library's default.

    Args:
        flags: its names, and any placeholder in capitals, as in "-o --output FILE".
        help: full sentences.
        type: as click takes it, but `bool` makes a flag and a tuple lists the choices.
        shown: the default that the help shows: words, or the function whose signature has it.
        **attributes: those of `click.Option`, such as a `default` that is the command's own.
    """

    def __init__(
        self, flags: str, help: str, type: Any = str, shown: object = None, **attributes: Any
    ) -> None:
        names = flags.split()
        metavar = names.pop() if names[-1].isupper() else None
        if type is bool:
            attributes.update(is_flag=True, default=None)
        else:
            attributes["type"] = click.Choice(type) if isinstance(type, tuple) else type
        if isinstance(type, click.IntRange):
            metavar = metavar or "INTEGER"
        super().__init__(names, help=help, metavar=metavar, **attributes)
        self._shown = shown or attributes.get("default") or (False if type is bool else None)

    def get_help_extra(self, ctx: click.Context) -> Any:
        default = self._shown
        if callable(default):
            default = inspect.signature(default).parameters[str(self.name)].default
        shown = {"None": "none", "True": "on", "False": "off"}.get(str(default), str(default))
        return {"required": "required"} if self.required else {"default": shown}


def argument(name: str, metavar: str, type: Any = INPUT, **attributes: Any) -> click.Argument:
    """Declare an argument as its usage shows it: brackets make it optional, and dots repeat it."""
    attributes.setdefault("nargs", -1 if metavar.endswith("...") else 1)
    required = not metavar.startswith("[")
    return click.Argument([name], required, metavar=metavar, type=type, **attributes)


def command(*parameters: click.Parameter, **groups: Sequence[click.Parameter]) -> Decorator:
    """Make a command of a function that takes `Arguments`. Its docstring is the help.

    Each of the `groups` also becomes one `Values`, ready to be the keywords of a library call. An
    option may be in several groups, and its last declaration counts.
    """
    declared = list({p.name: p for p in chain(parameters, *groups.values())}.values())

    def run(function: Callable[[Arguments], None], /, **values: Any) -> None:
        args = Arguments(**values, started=time.perf_counter())
        given = {name: value for name, value in values.items() if value is not None}
        for group, members in groups.items():
            setattr(args, group, {p.name: given[p.name] for p in members if p.name in given})
        option_flags.update(flags_by_keyword(declared))
        _check_files(declared, values)
        function(args)

    def decorate(function: Callable[[Arguments], None]) -> click.Command:
        name = function.__name__.replace("_", "-")
        callback = partial(run, function)
        return click.Command(name, None, callback, declared, _help_of(function, declared))

    return decorate


def _help_of(function: Callable[[Arguments], None], parameters: Iterable[click.Parameter]) -> str:
    """Put what the arguments are after the function's docstring."""
    names = (
        (parameter.metavar or "").strip("[].")
        for parameter in parameters
        if isinstance(parameter, click.Argument)
    )
    notes = [_ARGUMENT_HELP[name] for name in names if name in _ARGUMENT_HELP]
    return "\n\n".join([inspect.getdoc(function) or "", *notes])


def _check_files(parameters: Iterable[click.Parameter], values: Values) -> None:
    files: dict[object, list[str]] = {INPUT: [], OUTPUT: [], MODEL_OUTPUT: []}
    for parameter in parameters:
        value = values[str(parameter.name)]
        if isinstance(value, Path):  # a list of words that is not built in
            files[INPUT].append(str(value))
        elif value is not None and parameter.type in files:
            files[parameter.type] += value if isinstance(value, tuple) else [value]
    check_outputs([*files[OUTPUT], *dict.fromkeys(files[MODEL_OUTPUT])], files[INPUT])
    for path in files[MODEL_OUTPUT]:
        choose_format(path, FASTLM)


def take(values: Values, *names: str) -> Values:
    """Remove those of the `names` that were given from `values`, and return them."""
    return {name: values.pop(name) for name in names if name in values}


def refuse(names: Iterable[str], reason: str) -> None:
    """Refuse the options with these `names`, if there are any, since they would have no effect."""
    if name := min(names, default=None):
        raise click.UsageError(f"`{name}` cannot apply: {reason}")


def settings_of(model: type, *excluded: str) -> dict[str, Setting]:
    """Return a model's settings, but for the tokeniser, which is an option of reading."""
    left_out = ("tokenizer", *excluded)
    return {name: s for name, s in declared_settings(model).items() if name not in left_out}


def setting_options(model: type, *excluded: str) -> list[Option]:
    return [setting_option(*item) for item in settings_of(model, *excluded).items()]


def setting_option(name: str, setting: Setting, default: str = "", note: str = "") -> Option:
    """Generate the option for a setting. A command may show another `default`, and add a `note`."""
    flags = "--" + name.replace("_", "-") + _ALIASES.get(name, "")
    kind: Any = str
    if name in _BUILT_IN_LISTS:
        flags += " LIST"
        kind = _word_list_type(_BUILT_IN_LISTS[name])
    elif setting.choices:
        kind = setting.choices
    elif bool in setting.types:
        flags += f"/--no-{flags[2:]}"
        kind = bool
    elif {int, float} <= set(setting.types):
        flags += " NUMBER"
        kind = _int_or_float
    elif setting.types[0] in (int, float) and str not in setting.types:
        kind = setting.types[0]
    help_text = setting.help.partition(" In Python")[0] + note
    return Option(flags, help_text, kind, default or setting.shown_default)


def _word_list_type(built_in: Sequence[str]) -> Callable[[str], str | Path]:
    def convert(value: str) -> str | Path:
        if value in built_in:
            return value
        if value.isalpha() and not os.path.exists(value):  # such as another language
            raise ValueError(f"there is no list {value!r}: give {', '.join(built_in)} or a file")
        return Path(value)

    return convert


def read_word_list(path: str) -> list[str]:
    """Read a word from each line that is not blank."""
    from fastlm.io.decoding import read_lines  # slow to import

    return [word for word in map(str.strip, read_lines(path)) if word]


def _int_or_float(value: str) -> int | float:
    return int(value) if value.isdecimal() else float(value)


def method_options(methods: Methods) -> list[Option]:
    """Generate the options of all the methods. Each takes its help from the last that has it."""
    options = []
    merged = {name: setting for settings in methods.values() for name, setting in settings.items()}
    for name, setting in merged.items():
        defaults = {m: methods[m][name].shown_default for m in methods if name in methods[m]}
        usual = next(iter(defaults.values()))
        others = [f"; for {m}, {shown}" for m, shown in defaults.items() if shown != usual]
        note = f" Only for --method {', '.join(defaults)}." if len(defaults) < len(methods) else ""
        options.append(setting_option(name, setting, usual + "".join(others), note))
    return options


def check_method(method: str, settings: Values, methods: Methods) -> None:
    """Refuse a setting that only other methods have."""
    for name in sorted(settings.keys() - methods[method].keys()):
        if owners := [other for other in methods if name in methods[other]]:
            raise click.UsageError(f"`{name}` goes with --method {' or '.join(owners)}")


def output_option(help: str, **attributes: Any) -> Option:
    return Option("-o --output FILE", help, OUTPUT, **attributes)


def _or_if_tty(context: click.Context, option: click.Parameter, value: bool | None) -> bool:
    return sys.stderr.isatty() if value is None else value


SAVE_MODEL = Option("--save-model FILE", "Save the whole model to this file.", MODEL_OUTPUT)
JSON = Option("--json", "Print the result as JSON.", bool)
ENCODING = Option("--encoding", "The text's encoding, such as cp1252 or utf-16.", str, "utf-8")
SCHEDULER = Option("--scheduler ADDRESS", "Do the work on the Dask cluster with this scheduler.")
PROGRESS = Option(
    "--progress/--no-progress", "Show progress bars.", bool, "on a terminal", callback=_or_if_tty
)
