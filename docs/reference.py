"""A hook for MkDocs: writes the reference from the docstrings and from the commands' help.

Its names are those that tests/files/surface.txt promises, so it has all of them and no others.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import griffe
from mkdocs.structure.files import File

from fastlm.cli.app import app

_SURFACE = Path(__file__).parent.parent / "tests/files/surface.txt"
_NAME = re.compile(r"^(fastlm(?:\.[a-z_]+)*)\.(\w+)(?:\.(\w+))?(?:[( ]|$)", re.MULTILINE)
_ARGUMENTS = re.compile(r"^Args:\n((?: +.*\n?)+)", re.MULTILINE)
_SEVERAL_NAMES = re.compile(r"^ {4}\w+(, \w+)+:", re.MULTILINE)


class PlainDocstrings(griffe.Extension):
    """Fits docstrings that were written for `help` to a page."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            # Griffe would end the name at the space of "min_n, max_n:".
            text = _SEVERAL_NAMES.sub(lambda m: m[0].replace(", ", ",\xa0"), obj.docstring.value)
            obj.docstring.value = re.sub(r"(?<!`)<(/?\w+>)", r"&lt;\1", text)

    def on_attribute_node(self, *, node: Any, agent: Any, **_: Any) -> None:
        """Griffe overlooks the names of `a, b = ...`."""
        if isinstance(node, ast.Assign) and not agent.current.is_function:
            for name in getattr(node.targets[0], "elts", ()):
                if isinstance(name, ast.Name):
                    agent.current.set_member(name.id, griffe.Attribute(name.id, lineno=node.lineno))

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        """A model also explains the settings that its bases bring."""
        if cls.docstring and "dataclass" in cls.labels:
            texts = [kind.docstring.value for kind in (cls, *cls.mro()) if kind.docstring]
            entries: dict[str, str] = {}
            for block in (block for text in texts for block in _ARGUMENTS.findall(text)):
                for entry in re.split(r"\n(?= {4}\S)", block.rstrip()):
                    entries.setdefault(entry.partition(":")[0], entry)
            if entries:
                summary = _ARGUMENTS.sub("", texts[0])
                cls.docstring.value = "\n".join([summary, "", "Args:", *entries.values()])


def _packages() -> dict[str, dict[str, list[str]]]:
    """Return each package's names, with their members."""
    packages: dict[str, dict[str, list[str]]] = {}
    for package, name, member in _NAME.findall(_SURFACE.read_text("utf-8")):
        packages.setdefault(package, {}).setdefault(name, []).extend(filter(None, [member]))
    return packages


def _describe(package: str, names: dict[str, list[str]]) -> Iterator[str]:
    yield f"# {package}\n"
    for name, members in names.items():
        yield f"::: {package}.{name}\n    options: {{members: {members}}}\n"


def _help(command: Any, context: click.Context) -> Iterator[str]:
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        yield from _help(inner, click.Context(inner, context, name))


def _pages() -> dict[str, str]:
    top = click.Context(app, info_name="fastlm", terminal_width=88, **app.context_settings)
    pages = {"commands": ["# Commands\n", *_help(app, top)]}
    pages |= {package: list(_describe(package, names)) for package, names in _packages().items()}
    pages["fastlm.compat"].append("::: fastlm.compat.fasttext\n")  # a module, which that list lacks
    return {f"reference/{name}.md": "\n".join(lines) for name, lines in pages.items()}


def on_files(files: Any, config: Any) -> None:
    pages = _pages()
    for path, text in pages.items():
        files.append(File.generated(config, path, content=text))
    config.nav.append({"Reference": list(pages)})
