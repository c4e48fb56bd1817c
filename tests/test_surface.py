"""Public names, arguments and options are promises, and each is explained.

After adding one, run `python tests/test_surface.py` to list it in files/surface.txt. Never take a
line out of that file, or an argument out of a line.
"""

import inspect
import re
import shlex
from functools import cached_property
from importlib import import_module
from pathlib import Path

import click
import pytest

import fastlm
from fastlm.cli.app import app

PROMISED = Path(__file__).parent / "files" / "surface.txt"
PACKAGES = ["fastlm", *(f"fastlm.{name}" for name in fastlm._PACKAGES)]
# What fastlm's packages ask of each other's classes. They are in no manual, and may change.
INTERNAL = {
    *("around", "as_setting", "by_count", "catalogue", "encoded", "fastest_source", "holding"),
    *("lines", "of_table", "passing", "restore", "scan", "spell", "spellings", "store", "unless"),
    *("check_fasttext", "live", "of_fasttext", "pooled", "settled", "to_fasttext"),
}


def members(kind):
    """Yield the methods and properties that a class has from fastlm's code."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("fastlm")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"} - INTERNAL):
        member = getattr(kind, name)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            yield name, member


def public():
    for package in map(import_module, PACKAGES):
        lazy = ["SentenceVectorizer"] if package.__name__ == "fastlm.compat" else []
        for name in sorted([*package.__all__, *lazy]):
            yield f"{package.__name__}.{name}", (thing := getattr(package, name))
            for part, member in members(thing) if inspect.isclass(thing) else ():
                yield f"{package.__name__}.{name}.{part}", member


def commands(command=app, path="fastlm"):
    yield path, command
    for name, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from commands(subcommand, f"{path} {name}")


def arguments(thing):
    """Spell a signature without its types and default values, which may improve."""
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return " is " + ", ".join(base.__name__ for base in thing.__bases__)
    if not callable(thing):
        return ""
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(thing).parameters.values()
        if p.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=")


def surface():
    lines = [name + arguments(thing) for name, thing in public()]
    for path, command in commands():
        given = [
            p.metavar or p.name.upper() for p in command.params if isinstance(p, click.Argument)
        ]
        options = (p for p in command.params if isinstance(p, click.Option))
        flags = sorted(flag for option in options for flag in option.opts + option.secondary_opts)
        lines.append(" ".join([path, *given, *flags]))
    return lines


def test_the_surface_is_as_promised():
    assert surface() == PROMISED.read_text("utf-8").splitlines()


def test_every_public_name_has_a_docstring():
    def has_one(thing):
        text = thing.__doc__ or ""
        # Data classes and named tuples make one up from their fields.
        return bool(text) and not (inspect.isclass(thing) and text.startswith(f"{thing.__name__}("))

    assert [name for name, thing in public() if not has_one(thing)] == []


def test_the_classes_that_are_returned_are_exported():
    exported = {name.rpartition(".")[2] for name, thing in public() if inspect.isclass(thing)}
    sources = (path.read_text("utf-8") for path in Path(fastlm.__file__).parent.rglob("*.py"))
    classes = {name for text in sources for name in re.findall(r"^class (\w+)", text, re.M)}
    for name, thing in public():
        function = getattr(thing, "fget", getattr(thing, "func", thing))
        if inspect.isroutine(function):
            returned = str(inspect.signature(function).return_annotation)
            assert set(re.findall(r"\w+", returned)) & classes <= exported, name


@pytest.mark.parametrize("path", dict(commands()))
def test_each_commands_help_has_an_example_that_parses(path):
    command = dict(commands())[path]
    examples = re.findall(rf"^\s*(?:\w+=\w+ )?({path}\b[^>\n]*)", command.help, re.M)
    assert examples
    for example in examples:
        words = shlex.split(example)
        inner, found = max((p, c) for p, c in commands() if f"{example} ".startswith(f"{p} "))
        found.make_context(inner, words[len(inner.split()) :])


if __name__ == "__main__":
    PROMISED.write_text("\n".join([*surface(), ""]), "utf-8", newline="\n")
