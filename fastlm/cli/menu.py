"""How a user finds a command or an option: by task, or by a name that is nearly right."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

from fastlm._base.keywords import nearest

_TASKS = {
    "Train word vectors": "train skipgram, train cbow, train glove, train lsa",
    "Use word vectors": "similar, analogy, cluster, plot, evaluate",
    "Reshape them": "convert, compress, build-index, align",
    "Label texts": "train classifier, predict, evaluate, compress",
    "Explore documents": "search, topics, train doc2vec",
    "Score sentences": "train ngram, perplexity",
    "Prepare a corpus": "encode, phrases, stats",
    "Look around": "info, demo",
}


class Suggesting(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name = args[0]
        if name not in self.commands and not name.startswith("-") and not ctx.resilient_parsing:
            root = ctx.find_root()
            known = [*_paths(root.command), *getattr(root.command, "commands", ())]
            near = f"--{name}" if name in ("help", "version") else nearest(name, known)
            ctx.fail(_unknown("command", name, near and f"{root.command_path} {near}"))
        return super().resolve_command(ctx, args)


class Menu(Suggesting):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed = ", ".join(_TASKS.values()).split(", ")
        others = ", ".join(path for path in _paths(self) if path not in listed)
        with formatter.section("Commands, each with its own --help"):
            formatter.write_dl([*_TASKS.items(), *[("Other", others)] * bool(others)])


def _paths(command: click.Command) -> Iterator[str]:
    for name, inner in getattr(command, "commands", {}).items():
        yield from [f"{name} {path}" for path in _paths(inner)] or [name]


def unknown_option(error: click.NoSuchOption, arguments: Iterable[str]) -> str:
    name, context = error.option_name, error.ctx
    if len(name) == 2:  # of fastText's -dim, click has seen only -d
        name = next((word for word in arguments if word.startswith(name)), name)
    if name.lstrip("-") == "input":  # as fastText names its text
        return f"No such option {name!r}. Give the file without it"
    parameters: Sequence[Any] = context.command.get_params(context) if context else ()
    flags = (flag for own in parameters for flag in own.opts + own.secondary_opts)
    return _unknown("option", name, nearest(name, (f for f in flags if f.startswith("--"))))


def _unknown(what: str, name: str, near: str | None) -> str:
    return f"No such {what} {name!r}" + (f". Did you mean {near!r}?" if near else "")
