"""Every public name is documented: its arguments, its result and, for a class, an example."""

import doctest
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

PACKAGES = ["fastlm", *(f"fastlm.{name}" for name in (*fastlm._PACKAGES, "compat.fasttext"))]
SECTION = re.compile(r"^(\w+):\n((?:(?: +.*)?\n?)+)", re.MULTILINE)


def members(kind):
    """Yield the methods and properties that a class has from fastlm's code."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("fastlm")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        member = getattr(kind, name)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            yield name, member


def public():
    for package in map(import_module, PACKAGES):
        lazy = ["SentenceVectorizer"] if package.__name__ == "fastlm.compat" else []
        for name in sorted([*package.__all__, *lazy]):
            thing = getattr(package, name)
            if callable(thing):
                yield f"{package.__name__}.{name}", thing
            for part, member in members(thing) if inspect.isclass(thing) else ():
                if "fastlm" in (getattr(member, "__module__", None) or "fastlm"):
                    yield f"{package.__name__}.{name}.{part}", member


def commands(command=app, path="fastlm"):
    yield path, command
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), f"{path} {name}")


def is_exception(thing):
    return inspect.isclass(thing) and issubclass(thing, BaseException)


def docstring(thing):
    """A class needs its own, and a method may inherit one."""
    return (
        inspect.cleandoc(thing.__doc__ or "") if inspect.isclass(thing) else inspect.getdoc(thing)
    )


def sections(thing):
    return dict(SECTION.findall(docstring(thing) or ""))


def documented_names(thing):
    own = sections(thing)
    entries = re.findall(r"^ {4}(\S[^:]*):", own.get("Args", "") + own.get("Attributes", ""), re.M)
    return {name for entry in entries for name in re.findall(r"\w+", entry)}


PUBLIC = dict(public())
CALLABLES = [name for name, thing in PUBLIC.items() if callable(thing) and not is_exception(thing)]
CLASSES = [name for name in CALLABLES if inspect.isclass(PUBLIC[name])]
COMMANDS = dict(commands())


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_a_docstring(name):
    text = docstring(PUBLIC[name])
    # Data classes and named tuples make one up from their fields.
    assert text and not text.startswith(name.rpartition(".")[2] + "(")


@pytest.mark.parametrize("name", CALLABLES)
def test_every_parameter_and_the_result_are_documented(name):
    thing = PUBLIC[name]
    signature = inspect.signature(thing)
    parameters = set(signature.parameters) - {"self"}
    assert parameters - documented_names(thing) == set()
    takes_any = any(
        p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in signature.parameters.values()
    )
    if not inspect.isclass(thing) and not takes_any:
        assert documented_names(thing) - parameters == set()
    if not inspect.isclass(thing) and signature.return_annotation not in (None, "None"):
        assert sections(thing).keys() & {"Returns", "Yields"}


@pytest.mark.filterwarnings("ignore::fastlm.FastlmWarning")  # the texts are tiny
@pytest.mark.parametrize("name", CLASSES)
def test_each_class_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(docstring(PUBLIC[name]), {}, name, None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert results.attempted and not results.failed


def test_the_classes_that_are_returned_are_exported():
    exported = {name.rpartition(".")[2] for name, thing in PUBLIC.items() if inspect.isclass(thing)}
    sources = (path.read_text("utf-8") for path in Path(fastlm.__file__).parent.rglob("*.py"))
    classes = {name for text in sources for name in re.findall(r"^class (\w+)", text, re.M)}
    for name, thing in PUBLIC.items():
        function = getattr(thing, "fget", getattr(thing, "func", thing))
        if inspect.isroutine(function) and ".fasttext." not in name:
            returned = str(inspect.signature(function).return_annotation)
            returned = re.sub(r"~\w+", "", returned)  # a type variable
            assert set(re.findall(r"\w+", returned)) & classes <= exported, name


@pytest.mark.parametrize("path", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(path):
    examples = re.findall(rf"^\s*(?:\w+=\w+ )?({path}\b[^>\n]*)", COMMANDS[path].help, re.M)
    assert examples
    for example in examples:
        inner = max(p for p in COMMANDS if f"{example} ".startswith(f"{p} "))
        COMMANDS[inner].make_context(inner, shlex.split(example)[len(inner.split()) :])
