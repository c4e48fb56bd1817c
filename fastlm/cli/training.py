"""What the commands that train by epochs share: a new model or a saved one, and the summary."""

import os
from dataclasses import asdict
from typing import Any

import click

import fastlm
from fastlm.cli.options import (
    INPUT,
    MODEL_OUTPUT,
    Arguments,
    Option,
    Values,
    read_word_list,
    refuse,
)
from fastlm.cli.output import report_written
from fastlm.cli.saving import check_outputs
from fastlm.cli.vector_files import check_suffix
from fastlm.formats.fasttext import is_fasttext_file
from fastlm.io.container import container_kind
from fastlm.text.tokenization.stopwords import list_stop_words
from fastlm.training.loop import check_checkpoint

_FREE_ON_RESUME = {"epochs", "workers", "memory", "temp_dir", "combine", "center"}
_FIXED_ON_UPDATE = {"architecture", "train_words", "objective", "stop_words"}
_SUBWORD_ADVICE = {  # by the kinds that were found and wanted
    ("fasttext", "word2vec"): ": add --subwords",
    ("word2vec", "fasttext"): ": leave out --subwords",
}

STARTING = [
    Option("--checkpoint FILE", "Save the model to this file after each epoch.", MODEL_OUTPUT),
    Option("--resume", "Resume the interrupted training that --checkpoint saved.", bool),
    Option("--pretrained VECTORS", "Start from the word vectors in this file.", INPUT),
]
UPDATE = Option("--update MODEL", "Continue to train this saved model, on new text.")
UPDATING = [
    UPDATE,
    Option("--freeze FILE", "Do not change the vectors of these words, one on each line.", INPUT),
]


def classic_option(tool: str) -> Option:
    return Option("--classic", f"Start from the defaults of {tool}, not those shown here.", bool)


def choose_model(model_class: Any, args: Arguments) -> tuple[Any, str, Values]:
    """Return the model, the name of the method that trains it, and that method's keywords."""
    model, method, keywords = _starting_point(model_class, args)
    if args.checkpoint is not None:  # before the corpus is read
        check_checkpoint(args.checkpoint, model.history)
    return model, method, keywords


def _starting_point(model_class: Any, args: Arguments) -> tuple[Any, str, Values]:
    start, settings = args.start, args.settings
    if len(start.keys() & {"resume", "update", "pretrained"}) > 1:
        raise click.UsageError("Give only one of --resume, --update and --pretrained")
    model = (model_class.classic if "classic" in start else model_class)(**settings)
    keywords = {"checkpoint": args.checkpoint, "progress": args.progress}
    if args.resume:
        refuse(start.keys() & {"freeze"}, "a checkpoint knows its frozen words")
        if args.checkpoint is None:
            raise click.UsageError("--resume needs the --checkpoint to resume from")
        return _load(args.checkpoint, model.kind, settings, _FREE_ON_RESUME), "resume", keywords
    if "freeze" in start:
        keywords["freeze"] = read_word_list(args.freeze)
    if "update" in start:
        refuse(start.keys() & {"classic"}, "--update keeps the model's own settings")
        changeable = settings.keys() - _FIXED_ON_UPDATE
        return _load(args.update, model.kind, settings, changeable), "update", keywords
    if args.pretrained is not None:
        keywords["pretrained"] = fastlm.WordVectors.load(args.pretrained)
        model.set_params(vector_size=args.vector_size or keywords["pretrained"].vector_size)
    return model, "fit", keywords


def check_vector_outputs(args: Arguments) -> None:
    if args.output is None and args.save_model is None:
        raise click.UsageError("Give -o for the vectors, or --save-model")
    if args.output and args.update:  # only a model may replace the one that it updates
        check_outputs([args.output], [args.update])
    check_suffix(args.output, args.writing, args.sources)


def choose_embedding(model_class: type, args: Arguments) -> tuple[Any, str, Values]:
    """Check the outputs of a command that trains vectors, and then do as `choose_model` does."""
    check_vector_outputs(args)
    model, method, keywords = choose_model(model_class, args)
    keep_tokenizer(model, args)
    return model, method, keywords


def keep_tokenizer(model: Any, args: Arguments) -> None:
    """Read the text for a saved model with its own tokeniser, which has its phrases."""
    if model._is_fitted and args.tokenizer in (None, model._lexicon.tokenizer.name):
        args.reading["tokenizer"] = model._lexicon.tokenizer


def _load(path: str, kind: str, settings: Values, changeable: set[str]) -> Any:
    """Load a model to train further. Of the settings given, only the `changeable` may differ."""
    if container_kind(path) is None and not is_fasttext_file(path) and os.path.isfile(path):
        raise click.UsageError(
            f"{path} is no saved model: give one from --save-model, or give vectors as --pretrained"
        )
    model = fastlm.load(path)
    if model.kind != kind:
        advice = _SUBWORD_ADVICE.get((model.kind, kind), "")
        raise click.UsageError(f"{path} holds a saved {model.kind}, not a {kind} model{advice}")
    for name in sorted(settings.keys() - changeable):
        is_same = getattr(model, name) == settings[name]
        if name == "stop_words":  # a saved model has the words, and not the name of their file
            normalize = model._lexicon.tokenizer._normalize
            given = set(map(normalize, list_stop_words(settings[name])))
            is_same = given == set(map(normalize, model._lexicon.stopped))
        if not is_same:
            raise click.UsageError(f"{path} was trained with another `{name}`: leave it as it was")
    return model.set_params(**{name: settings[name] for name in settings.keys() & changeable})


def report_trained(args: Arguments, model: Any, what: str, **sizes: int) -> None:
    tokenizer = model.tokenizer_.name
    remark = "" if model.kind == "node2vec" else f" The tokeniser was {tokenizer}."
    if model.history:
        remark += f" The last epoch's loss was {model.history[-1].loss:.4f}."
    history = list(map(asdict, model.history))
    facts = {"words": len(model.vocabulary), **sizes, "tokenizer": tokenizer, "history": history}
    report_written(args, what, remark, **facts)
