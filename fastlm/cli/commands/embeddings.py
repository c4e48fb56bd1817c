"""fastlm train skipgram, cbow and glove."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import fastlm
from fastlm.cli import corpora, options, training, vector_files
from fastlm.cli.options import Arguments, Option, setting_options, settings_of
from fastlm.cli.saving import save_or_rescue
from fastlm.io.container import container_kind
from fastlm.models.fasttext.model import FastText
from fastlm.models.glove.model import GloVe
from fastlm.models.word2vec.model import Word2Vec
from fastlm.text.tokenization.stopwords import list_stop_words
from fastlm.text.vocab.lexicon import choose_words
from fastlm.text.vocab.vocabulary import Vocabulary

_SUBWORD_SETTINGS = settings_of(FastText).keys() - settings_of(Word2Vec).keys()
_START = [*training.STARTING, *training.UPDATING]

_embedding_command = partial(
    corpora.corpus_command,
    vector_files.TRAINED_OUTPUT,
    options.SAVE_MODEL,
    options.SCHEDULER,
    reading=[*corpora.READING, corpora.PROSE_TOKENIZER],
)
_word2vec_command = _embedding_command(
    Option(
        "--subwords",
        "Train FastText, with character n-grams. A .bin output then has fastText's format.",
        bool,
    ),
    settings=setting_options(FastText, "architecture"),
    start=[training.classic_option("gensim, or with --subwords of fastText"), *_START],
    writing=vector_files.WRITING,
)


@_word2vec_command
def skipgram(args: Arguments) -> None:
    """Train word vectors by Word2Vec's skip-gram, in which context words predict the centre word.

    \b
    fastlm train skipgram corpus.txt.gz -o vectors.txt
    fastlm train skipgram corpus.txt.gz --subwords -o model.bin
    """
    _train_word2vec("skipgram", args)


@_word2vec_command
def cbow(args: Arguments) -> None:
    """Train word vectors by Word2Vec's CBOW, in which the context's mean predicts the centre word.

    \b
    fastlm train cbow corpus.txt.gz -o vectors.txt --vector-size 300
    """
    _train_word2vec("cbow", args)


def _train_word2vec(architecture: str, args: Arguments) -> None:
    if not args.subwords:
        options.refuse(args.settings.keys() & _SUBWORD_SETTINGS, "add --subwords")
    args.settings["architecture"] = architecture
    _train(FastText if args.subwords else Word2Vec, args)


@_embedding_command(settings=setting_options(GloVe), start=_START, writing=vector_files.WRITING)
def glove(args: Arguments) -> None:
    """Train word vectors by GloVe, which fits them to co-occurrence counts.

    On one machine, CORPUS may also be counts that Cooccurrence.save wrote.

    \b
    fastlm train glove corpus.txt.gz -o vectors.txt --memory 1GB
    """
    _train(GloVe, args)


def _train(model_class: type, args: Arguments) -> None:
    model, method, keywords = training.choose_embedding(model_class, args)

    def check_after_first_epoch(*_: object) -> None:
        if len(model._state.run) == 1:
            save_or_rescue(model, None, {args.output or args.save_model: check_trained})

    def check_trained(_: object = None) -> None:
        vector_files.check_vocabulary(model, model.vocabulary, args)

    if args.scheduler is None:
        data = _read(model, args)
        vector_files.check_vocabulary(model, _final_vocabulary(data, model, method), args)
        getattr(model, method)(data, **keywords)
    else:  # only the workers read the text, so new words are known after an epoch
        if method == "resume":
            check_trained()
        corpora.run_on_cluster(method, model, args, callbacks=[check_after_first_epoch], **keywords)
    vector_files.save_trained(model, args)
    training.report_trained(args, model, f"{len(model.vocabulary):,} words x {model.vector_size}")


def _read(model: Any, args: Arguments) -> Any:
    """Return a corpus or, for GloVe, saved co-occurrence counts."""
    path, *others = args.sources
    if not isinstance(model, GloVe) or others or container_kind(path) != "cooccurrence":
        return corpora.read_corpus(args, model)
    usable = {"memory", "temp_dir", "workers", "progress", "tokenizer"}
    options.refuse(args.reading.keys() - usable, f"{path} is counted already")
    return fastlm.load(path, tokenizer=args.reading.get("tokenizer"))


def _final_vocabulary(data: Any, model: Any, method: str) -> Vocabulary:
    """Return the words that the model will have after training."""
    if method == "update":
        return model._state.words_after(model._continued()._settings, data.vocabulary)
    if method == "resume":
        return model.vocabulary
    if data.kind == "cooccurrence":
        return data.vocabulary
    if isinstance(model.stop_words, Path):  # it may be a pipe, which can be read only once
        model.stop_words = list_stop_words(model.stop_words)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit gives them
        return choose_words(model, data.vocabulary, data.tokenizer).vocabulary
