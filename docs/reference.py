"""A hook for MkDocs: writes the reference from the docstrings and from the commands' help."""

import ast
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

import click
import griffe
from mkdocs.structure.files import File

import fastlm
from fastlm.cli.app import app

_PACKAGES = ["fastlm", *(f"fastlm.{name}" for name in (*fastlm._PACKAGES, "compat.fasttext"))]
_LAZY_NAMES = {"fastlm.compat": ["SentenceVectorizer"]}  # which `__all__` leaves out
_SEVERAL_NAMES = re.compile(r"^ {4}\w+(, \w+)+:", re.MULTILINE)


class PlainDocstrings(griffe.Extension):
    """Fits docstrings that were written for `help` to a page."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring:
            return
        text = obj.docstring.value
        if obj.is_class and obj.parent.is_module and "dataclass" in str(obj.source):
            # A model's Args section is generated from its settings, when the class is made.
            text = inspect.getdoc(getattr(import_module(obj.module.path), obj.name)) or text
        # Griffe would end the name at the space of "min_n, max_n:".
        text = _SEVERAL_NAMES.sub(lambda m: m[0].replace(", ", ",\xa0"), text)
        # Only under the plural does Griffe show a doctest as code; else `[1, 2]` becomes a link.
        text = text.replace("\nExample:\n", "\nExamples:\n")
        obj.docstring.value = re.sub(r"(?<![`\"'])<(/?\w+>)", r"&lt;\1", text)

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: Any) -> None:
        """Show a setting's default, and not its whole declaration."""
        if isinstance(attr.value, griffe.ExprCall) and str(attr.value.function) == "setting":
            attr.value = attr.value.arguments[0]

    def on_attribute_node(self, *, node: Any, agent: Any, **_: Any) -> None:
        """Griffe overlooks the names of `a, b = ...`."""
        if isinstance(node, ast.Assign) and not agent.current.is_function:
            for name in getattr(node.targets[0], "elts", ()):
                if isinstance(name, ast.Name):
                    agent.current.set_member(name.id, griffe.Attribute(name.id, lineno=node.lineno))


def _members(thing: Any) -> list[str]:
    """Name the methods and properties that a class has from fastlm's code."""
    bases = [b for b in getattr(thing, "__mro__", ()) if b.__module__.startswith("fastlm")]
    names = sorted({name for base in bases for name in vars(base) if not name.startswith("_")})
    members = {name: getattr(thing, name) for name in names}
    return [
        name
        for name, member in members.items()
        if inspect.isroutine(member) or isinstance(member, property | cached_property)
    ]


def _describe(package: str) -> Iterator[str]:
    yield f"# {package}\n"
    module = import_module(package)
    for name in sorted([*module.__all__, *_LAZY_NAMES.get(package, [])]):
        yield f"::: {package}.{name}\n    options: {{members: {_members(getattr(module, name))}}}\n"


def _help(command: click.Command, context: click.Context) -> Iterator[str]:
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name in sorted(command.list_commands(context)) if isinstance(command, click.Group) else ():
        inner = command.get_command(context, name)
        yield from _help(inner, click.Context(inner, context, name))


def on_files(files: Any, config: Any) -> None:
    top = click.Context(app, info_name="fastlm", terminal_width=88, **app.context_settings)
    pages = {"commands": ["# Commands\n", *_help(app, top)]}
    pages |= {package: list(_describe(package)) for package in _PACKAGES}
    for name, lines in pages.items():
        files.append(File.generated(config, f"reference/{name}.md", content="\n".join(lines)))
    config.nav.append({"Reference": [f"reference/{name}.md" for name in pages]})
