"""The options for reading a corpus, and the reading that they control."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import click

import fastlm
from fastlm._base.settings import declared_settings
from fastlm.cli import options
from fastlm.cli.options import INPUT, Arguments, Decorator, Option, Values, setting_option, take
from fastlm.io.container import is_container
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.model import TextModel
from fastlm.text.phrases.model import Phrases
from fastlm.text.sources.listing import list_all_files
from fastlm.text.vocab.vocabulary import Vocabulary

_SHARED_SETTINGS = declared_settings(Phrases)  # the lightest model that has those of reading


def tokenizer_option(default: str = "whitespace") -> Option:
    return setting_option("tokenizer", _SHARED_SETTINGS["tokenizer"], default)


WORKERS = setting_option("workers", _SHARED_SETTINGS["workers"])
_BUDGET = [setting_option(name, _SHARED_SETTINGS[name]) for name in ("memory", "temp_dir")]
FIELD = Option("--field NAME", "The table column or JSON key that holds the text.", str, "text")
WHOLE_FILES = Option("--whole-files", "Read each file as one document, and not each line.", bool)
PHRASES = [
    Option("--phrases", "Learn phrases such as new_york, and join their words.", bool),
    Option("--phrases-from FILE", "Join the phrases that 'fastlm phrases' saved.", INPUT),
]
# These say where the text is and what reading it may use, but not how it is tokenised.
FILE_READING = [FIELD, WHOLE_FILES, options.ENCODING, *_BUDGET, WORKERS, options.PROGRESS]
READING = [tokenizer_option(), *PHRASES, *FILE_READING]
DOCUMENT_READING = [*READING, tokenizer_option("words")]
PROSE_TOKENIZER = tokenizer_option("words for raw prose, and whitespace for text that is split")


def corpus_command(*parameters: click.Parameter, **groups: Sequence[click.Parameter]) -> Decorator:
    """Declare a command that reads a corpus: `args.sources`, with the options `args.reading`."""
    groups.setdefault("reading", READING)
    sources = options.argument("sources", "CORPUS...")
    return options.command(sources, *parameters, options.JSON, **groups)


@dataclass(frozen=True)
class _FileName:
    """The library takes a list of strings for texts, and a Path would mangle a URL."""

    name: str

    def __fspath__(self) -> str:
        return self.name


def as_source(names: Iterable[str]) -> Any:
    paths = list(map(_FileName, names))
    return paths[0] if len(paths) == 1 else paths


def corpus_keywords(reading: Values) -> Values:
    """Turn the options of reading into the keywords of `Corpus`."""
    keywords = dict(reading)
    if "phrases_from" in keywords:
        keywords["phrases"] = keywords.pop("phrases_from")
    return keywords


def read_corpus(args: Arguments, model: TextModel | None = None) -> Corpus:
    """Read the text as the `model` that is to be fitted would, unless the options say otherwise."""
    keywords = corpus_keywords(args.reading)
    if model is not None:
        keywords.setdefault("tokenizer", model._wanted_tokenizer)
    return Corpus(as_source(args.sources), **keywords)


def reread_corpus(args: Arguments, tokenizer: str | None = None) -> Corpus | None:
    """Read the same text with another tokeniser and no phrases, unless it is a pipe or encoded."""
    files = list_all_files(args.sources)
    if not all(os.path.isfile(file) and not is_container(file) for file in files):
        return None
    plain: Values = corpus_keywords(args.reading) | {"tokenizer": tokenizer, "phrases": None}
    with warnings.catch_warnings():  # they were given, or are about a tokeniser that we chose
        warnings.simplefilter("ignore", fastlm.FastlmWarning)
        return Corpus(as_source(args.sources), **plain)


def check_words(
    check: Callable[[Vocabulary], object], corpus: Corpus, choose: Callable[[], Vocabulary]
) -> None:
    """Refuse a word of the corpus that fails a format's `check`, if the model will `choose` it."""
    try:
        check(corpus.vocabulary)
    except fastlm.InputError:
        check(choose())


def run_on_cluster(method: str, model: TextModel, args: Arguments, **keywords: Any) -> None:
    """Call `fit`, `update` or `resume` of `fastlm.distributed`, whose workers read the files."""
    reading = corpus_keywords(args.reading)
    model.set_params(**take(reading, "tokenizer", "workers"))
    keywords.update(take(reading, "progress"), reading=reading)
    getattr(fastlm.distributed, method)(model, as_source(args.sources), args.scheduler, **keywords)
