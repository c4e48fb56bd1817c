"""Adapters: gensim 4's names on fastlm's models, and a scikit-learn transformer."""

from typing import TYPE_CHECKING, Any

from fastlm.compat.callbacks import CallbackAny2Vec
from fastlm.compat.conversion import from_gensim, to_gensim
from fastlm.compat.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument
from fastlm.compat.keyedvectors import KeyedVectors
from fastlm.compat.lines import LineSentence
from fastlm.compat.subwords import (
    FastText,
    FastTextKeyedVectors,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)
from fastlm.compat.word2vec import Word2Vec

if TYPE_CHECKING:
    from fastlm.compat.vectorizer import SentenceVectorizer as SentenceVectorizer

# SentenceVectorizer is left out, so that `import *` works without scikit-learn.
__all__ = [
    "CallbackAny2Vec",
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "KeyedVectors",
    "LineSentence",
    "TaggedDocument",
    "TaggedLineDocument",
    "Word2Vec",
    "from_gensim",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
    "to_gensim",
]


def __getattr__(name: str) -> Any:
    if name != "SentenceVectorizer":
        raise AttributeError(f"module 'fastlm.compat' has no attribute {name!r}")
    from fastlm.compat.vectorizer import SentenceVectorizer

    return SentenceVectorizer
