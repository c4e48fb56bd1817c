"""A hook for MkDocs: writes the reference from docstrings and help, and shows the examples."""

import ast
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import griffe
from mkdocs.structure.files import File

import fastlm
from fastlm.cli.app import app

_ADAPTERS = (
    "fasttext",
    "fasttext.util",
    "kenlm",
    *(f"gensim.{name}" for name in fastlm.compat._GENSIM_MODULES),
)
_PACKAGES = sorted(
    [
        "fastlm",
        *(f"fastlm.{name}" for name in fastlm._PACKAGES),
        *(f"fastlm.compat.{name}" for name in _ADAPTERS),
    ]
)
_NOT_IN_ALL = {  # public names that `__all__` leaves out
    "fastlm.compat": ["SentenceVectorizer"],
    "fastlm.compat.fasttext": ["SupervisedModel", "UnsupervisedModel"],
    "fastlm.compat.fasttext.util": ["download_model", "find_nearest_neighbor", "reduce_model"],
}
_EXAMPLES = Path(__file__).parent.parent / "examples"
_SEVERAL_NAMES = re.compile(r"^ {4}\w+(, \w+)+:", re.MULTILINE)


class PlainDocstrings(griffe.Extension):
    """Fits docstrings that were written for `help` to a page."""

    def on_instance(self, *, obj: griffe.Object, agent: Any, **_: Any) -> None:
        if not obj.docstring and (text := _runtime_docstring(obj)):
            obj.docstring = griffe.Docstring(
                text,
                parent=obj,
                parser=agent.docstring_parser,
                parser_options=agent.docstring_options,
            )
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


def _runtime_docstring(obj: griffe.Object) -> str | None:
    """Find a docstring that the source lacks: an inherited, assigned or compiled one."""
    if obj.name.startswith("_"):  # or `object.__init__` would lend its own
        return None
    thing = sys.modules.get(obj.module.path)  # importing it could load kernels for another CPU
    for name in obj.path.removeprefix(obj.module.path).split(".")[1:]:
        thing = getattr(thing, name, None)
    if inspect.isclass(thing):
        return thing.__doc__
    return inspect.getdoc(thing) if _is_method_or_property(thing) else None


def _is_method_or_property(member: Any) -> bool:
    return (
        inspect.isroutine(member)
        or inspect.isgetsetdescriptor(member)  # a property of an extension type
        or isinstance(member, property | cached_property)
    )


def _members(thing: Any) -> list[str]:
    """Name the methods and properties that a class has from fastlm's code."""
    bases = [b for b in getattr(thing, "__mro__", ()) if b.__module__.startswith("fastlm")]
    names = sorted({name for base in bases for name in vars(base) if not name.startswith("_")})
    return [name for name in names if _is_method_or_property(getattr(thing, name))]


def _describe(package: str) -> Iterator[str]:
    module = import_module(package)
    yield f"# {package}\n\n{module.__doc__}\n"
    for name in sorted({*getattr(module, "__all__", ()), *_NOT_IN_ALL.get(package, ())}):
        members = _members(getattr(module, name))
        options = f"members: {members}, inherited_members: {bool(members)}"
        yield f"::: {package}.{name}\n    options: {{{options}}}\n"


def _help(command: click.Command, context: click.Context) -> Iterator[str]:
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name in sorted(command.list_commands(context)) if isinstance(command, click.Group) else ():
        inner = command.get_command(context, name)
        yield from _help(inner, click.Context(inner, context, name))


def _add_section(title: str, pages: dict[str, list[str]], files: Any, config: Any) -> None:
    paths = [f"{title.lower()}/{name}.md" for name in pages]
    for path, lines in zip(paths, pages.values(), strict=True):
        files.append(File.generated(config, path, content="\n".join(lines)))
    config.nav.append({title: paths})


def on_files(files: Any, config: Any) -> None:
    top = click.Context(app, info_name="fastlm", terminal_width=88, **app.context_settings)
    pages = {"commands": ["# Commands\n", *_help(app, top)]}
    pages |= {package: list(_describe(package)) for package in _PACKAGES}
    examples = {
        script.stem: [f"# {script.name}\n", f"```python\n{script.read_text('utf-8')}```\n"]
        for script in sorted(_EXAMPLES.glob("*.py"))
    }
    _add_section("Examples", examples, files, config)
    _add_section("Reference", pages, files, config)


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Point links at the examples' pages, since the scripts lie outside the site."""
    return re.sub(r"\]\(\.\./(examples/\w+)\.py\)", r"](\1.md)", markdown)
