"""A training run on the command line: a new model or a saved one, and the report at its end."""

from dataclasses import asdict
from typing import Any

import click

import fastlm
from fastlm.cli import outputs
from fastlm.cli.options import Options
from fastlm.cli.printing import print_json, report

_FREE_ON_RESUME = ("epochs", "workers", "memory", "temp_dir", "combine", "center")
_FIXED_ON_UPDATE = {"architecture", "train_words", "objective", "stop_words"}


def maker(model: Any, classic: bool, settings: Options) -> Any:
    if classic and settings["update"]:
        raise click.UsageError("--update keeps the model's own settings: leave out --classic")
    return model.classic if classic else model


def choose_run(new: Any, settings: Options, run: Options) -> tuple[Any, str, Options]:
    """Return the model, the name of the method that trains it, and that method's arguments."""
    from fastlm.io.decoding import read_lines

    if run["resume"] + ("update" in run) + ("pretrained" in run) > 1:
        raise click.UsageError("Give only one of --resume, --update and --pretrained")
    arguments: Options = {"checkpoint": run.get("checkpoint")}
    if run["resume"]:
        if "checkpoint" not in run:
            raise click.UsageError("--resume needs the --checkpoint to resume from")
        if "freeze" in run:
            raise click.UsageError("A checkpoint knows its frozen words: leave out --freeze")
        return reopen(run["checkpoint"], new, settings, _FREE_ON_RESUME), "resume", arguments
    if "freeze" in run:
        arguments["freeze"] = [line.strip() for line in read_lines(run["freeze"]) if line.strip()]
    if "update" in run:
        changeable = tuple(settings.keys() - _FIXED_ON_UPDATE)
        return reopen(run["update"], new, settings, changeable), "update", arguments
    if "pretrained" in run:
        arguments["pretrained"] = fastlm.WordVectors.load(run["pretrained"])
        if "vector_size" not in settings:
            new.set_params(vector_size=arguments["pretrained"].vector_size)
    return new, "fit", arguments


def reopen(path: str, new: Any, settings: Options, changeable: tuple[str, ...]) -> Any:
    """Load a model to go on with. Of the options given, only the `changeable` may differ."""
    from fastlm.text.tokenization.stopwords import list_stop_words

    model = fastlm.load(path)
    if model.kind != new.kind:
        advice = {"fasttext": ": add --subwords", "word2vec": ": leave out --subwords"}
        raise click.UsageError(
            f"{path} holds a saved {model.kind}, not a {new.kind} model"
            + (advice[model.kind] if {model.kind, new.kind} == advice.keys() else "")
        )
    for name in sorted(settings.keys() - changeable):
        saved, asked = getattr(model, name), settings[name]
        if name == "stop_words":
            lists = model._lexicon.stopped, list_stop_words(asked)
            saved, asked = (set(map(model._lexicon.tokenizer._normalize, words)) for words in lists)
        if saved != asked:
            raise click.UsageError(f"{path} was trained with another `{name}`: leave it as it was")
    return model.set_params(**{name: settings[name] for name in settings.keys() & changeable})


def keep_tokenizer(model: Any, reading: Options) -> None:
    if model._is_fitted and reading.get("tokenizer") in (None, model._lexicon.tokenizer.name):
        reading["tokenizer"] = model._lexicon.tokenizer


def check_outputs(
    output: str | None, model_file: str | None, run: Options, sources: tuple[str, ...]
) -> None:
    """A model may replace a model, and nothing else may replace anything."""
    inputs = [*sources, *(run[name] for name in ("freeze", "pretrained") if name in run)]
    models = dict.fromkeys([model_file, run.get("checkpoint")])
    outputs.check_outputs([output, *models], inputs)
    outputs.check_outputs([output], [run.get("update", "-")])


def summarize(model: Any, output: str, seconds: float, as_json: bool, **rows: int) -> None:
    """`rows` names what was written and counts it, if not words."""
    rows = {"words": len(model.vocabulary)} | rows
    if as_json:
        history = list(map(asdict, model.history))
        print_json({**rows, "seconds": seconds, "history": history})
    else:
        what, count = rows.popitem()
        report(
            f"Wrote {count:,} {what} x {model.vector_size} to {output} after {seconds:.1f} s. "
            f"The last epoch's loss was {model.history[-1].loss:.4f}."
        )
