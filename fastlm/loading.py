"""Opens any file that fastlm saved, and fastText's models."""

from typing import Any

import fastlm
from fastlm._base.checks import check_flag
from fastlm._base.errors import InputError, SettingError
from fastlm.formats.fasttext import open_fasttext
from fastlm.io.container import container_kind
from fastlm.io.files import PathLike, display_name
from fastlm.text.tokenization.tokenizer import TokenizerLike

# The `kind` in a file, and the public class that it becomes.
_CLASSES = {
    "corpus": "Corpus",
    "vectors": "WordVectors",
    "vector_index": "VectorIndex",
    "word2vec": "Word2Vec",
    "fasttext": "FastText",
    "doc2vec": "Doc2Vec",
    "node2vec": "Node2Vec",
    "encoder": "TextEncoder",
    "classifier": "Classifier",
    "cooccurrence": "Cooccurrence",
    "glove": "GloVe",
    "phrases": "Phrases",
    "bag_of_words": "BagOfWords",
    "tfidf": "TfIdf",
    "index": "InvertedIndex",
    "semantic_index": "SemanticIndex",
    "lsa": "LSA",
    "lda": "LDA",
    "ngram": "NGram",
}


def load(path: PathLike, *, tokenizer: TokenizerLike | None = None, mmap: bool = False) -> Any:
    """Open a saved model, corpus or set of vectors, or a .bin or .ftz file of fastText's.

    Nothing in the file is run as code.

    Args:
        path: the file to read.
        tokenizer: the custom tokeniser that it was made with, which is needed for raw text.
        mmap: memory-map saved vectors, a search index, a text encoder, a classifier or an n-gram
            model, instead of reading it. Checksums are then not verified.

    Returns:
        An object of the class that saved the file. fastText's files give a `Classifier` or a
        `FastText`.

    Raises:
        InputError: if the file is damaged, or is in another format.
        SettingError: if `mmap` is set for a model that cannot be mapped.
        OSError: if the file cannot be read.
    """
    check_flag("mmap", mmap)
    kind = container_kind(path)
    name = display_name(path)
    if kind in _CLASSES:
        return getattr(fastlm, _CLASSES[kind]).load(path, tokenizer=tokenizer, mmap=mmap)
    if kind == "gensim_topics":
        raise InputError(
            f"{name} opens with the load method of the fastlm.compat class that saved it"
        )
    if kind is not None and kind.startswith("gensim_"):
        raise InputError(f"{name} opens with fastlm.compat.Phrases.load")
    if kind is not None:
        raise InputError(f"{name} holds a {kind}, from a newer fastlm: upgrade")
    file = open_fasttext(path)
    if file.header.model == "supervised":
        return fastlm.Classifier._of_fasttext(file, path, tokenizer, mmap=mmap)
    if mmap:
        raise SettingError(f"`mmap` cannot map {name} as a model: use WordVectors.load")
    return fastlm.FastText._of_fasttext(file, name, tokenizer)
