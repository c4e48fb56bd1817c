"""Opens any file that fastlm saved, and fastText's models."""

from typing import Any

import fastlm
from fastlm._base.checks import check_flag
from fastlm._base.errors import InputError, SettingError
from fastlm.formats.fasttext import FastTextFile, read_fasttext, read_start, starts_as_fasttext
from fastlm.formats.word2vec.layout import refuse_other_formats
from fastlm.io.container import container_kind, open_container
from fastlm.io.files import PathLike, display_name, open_bytes
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.tokenization.tokenizer import TokenizerLike
from fastlm.vectors.reading import is_fasttext_file

# The `kind` in a file, and the public class that it becomes.
_CLASSES = {
    "vectors": "WordVectors",
    "vector_index": "VectorIndex",
    "word2vec": "Word2Vec",
    "fasttext": "FastText",
    "doc2vec": "Doc2Vec",
    "classifier": "Classifier",
    "cooccurrence": "Cooccurrence",
    "glove": "GloVe",
    "phrases": "Phrases",
    "bag_of_words": "BagOfWords",
    "tfidf": "TfIdf",
    "index": "InvertedIndex",
    "lsa": "LSA",
    "lda": "LDA",
    "ngram": "NGram",
}


def load(path: PathLike, *, tokenizer: TokenizerLike | None = None, mmap: bool = False) -> Any:
    """Open a saved model, corpus or set of vectors, or a model of fastText's.

    Nothing in the file is run as code. If it was made with a custom `tokenizer`,
    give that function again to work on raw text. `mmap` maps an n-gram model, a classifier,
    or saved vectors or their index, instead of reading it, and so verifies no checksums.
    """
    check_flag("mmap", mmap)
    kind = container_kind(path)
    if mmap and kind is None and _is_supervised(path):
        kind = "classifier"
    if mmap and kind in ("ngram", "classifier", "vectors", "vector_index"):
        return getattr(fastlm, _CLASSES[kind]).load(path, tokenizer=tokenizer, mmap=True)
    if mmap and kind not in ("corpus", "cooccurrence"):  # which are always mapped
        raise SettingError(
            f"`mmap` is for saved n-gram models, classifiers and vectors, and {display_name(path)} "
            "holds none: leave it out"
        )
    if kind is None:
        with open_bytes(path) as file:
            if starts_as_fasttext(file.peek()):
                return _from_fasttext(read_fasttext(file, path), file.name, tokenizer)
            refuse_other_formats(file.peek(), file.name)
        raise InputError(
            f"{display_name(path)} is not a file that fastlm saved; other vector files open with "
            "WordVectors.load, and ARPA files with NGram.load_arpa"
        )
    if kind == Corpus.kind:
        return Corpus.load(path, tokenizer=tokenizer)
    if kind.startswith("gensim_"):
        raise InputError(f"{display_name(path)} opens with fastlm.compat.Phrases.load")
    if kind not in _CLASSES:
        raise InputError(f"{display_name(path)} holds a {kind}, from a newer fastlm: upgrade")
    # Co-occurrence counts may be larger than memory.
    with open_container(path, mapped=kind == "cooccurrence", verify=True) as contents:
        return getattr(fastlm, _CLASSES[kind]).restore(contents, tokenizer)


def _is_supervised(path: PathLike) -> bool:
    if not is_fasttext_file(path):
        return False
    with open_bytes(path) as file:
        return read_start(file.peek(), file.name)[0].model == "supervised"


def _from_fasttext(file: FastTextFile, name: str, tokenizer: TokenizerLike | None) -> Any:
    model = fastlm.Classifier if file.header.model == "supervised" else fastlm.FastText
    return model.of_fasttext(file, name, tokenizer)
