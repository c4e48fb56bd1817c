"""Opens any file that fastlm saved, and fastText's models."""

from typing import Any

import fastlm
from fastlm._base.checks import check_flag
from fastlm._base.errors import InputError, SettingError
from fastlm.formats.fasttext import read_fasttext, starts_as_fasttext
from fastlm.formats.word2vec.layout import refuse_other_formats
from fastlm.io.container import container_kind
from fastlm.io.files import PathLike, display_name, open_bytes
from fastlm.text.tokenization.tokenizer import TokenizerLike

# The `kind` in a file, and the public class that it becomes.
_CLASSES = {
    "corpus": "Corpus",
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
    if kind is None:
        return _load_fasttext(path, tokenizer, mmap)
    if kind.startswith("gensim_"):
        raise InputError(f"{display_name(path)} opens with fastlm.compat.Phrases.load")
    if kind not in _CLASSES:
        raise InputError(f"{display_name(path)} holds a {kind}, from a newer fastlm: upgrade")
    return getattr(fastlm, _CLASSES[kind]).load(path, tokenizer=tokenizer, mmap=mmap)


def _load_fasttext(path: PathLike, tokenizer: TokenizerLike | None, mmap: bool) -> Any:
    with open_bytes(path) as stream:
        if not starts_as_fasttext(stream.peek()):
            refuse_other_formats(stream.peek(), stream.name)
            raise InputError(
                f"{display_name(path)} is not a file that fastlm saved; other vector files open "
                "with WordVectors.load, and ARPA files with NGram.load_arpa"
            )
        file = read_fasttext(stream, path)
    if file.header.model == "supervised":
        model = fastlm.Classifier._of_fasttext(file, stream.name, tokenizer, mapped=mmap)
        return model._mapped_from(path) if mmap else model
    if mmap:
        raise SettingError(
            f"`mmap` is for saved n-gram models, classifiers and vectors, and {display_name(path)} "
            "holds none: leave it out"
        )
    return fastlm.FastText._of_fasttext(file, stream.name, tokenizer)
