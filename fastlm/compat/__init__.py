"""Adapters: the names of gensim 4, fastText and kenlm, and a scikit-learn transformer."""

from typing import TYPE_CHECKING, Any

from fastlm.compat.gensim.callbacks import CallbackAny2Vec
from fastlm.compat.gensim.conversion import from_gensim, to_gensim
from fastlm.compat.gensim.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument
from fastlm.compat.gensim.fasttext import (
    FastText,
    FastTextKeyedVectors,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.compat.gensim.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phrases
from fastlm.compat.gensim.preprocessing import (
    RULE_DEFAULT,
    RULE_DISCARD,
    RULE_KEEP,
    simple_preprocess,
)
from fastlm.compat.gensim.replacement import replace_gensim
from fastlm.compat.gensim.sentences import LineSentence, PathLineSentences, Text8Corpus
from fastlm.compat.gensim.word2vec import Word2Vec
from fastlm.compat.stand_ins import replace_fasttext, replace_kenlm

if TYPE_CHECKING:
    from fastlm.compat.sklearn import SentenceVectorizer as SentenceVectorizer

Phraser = FrozenPhrases  # gensim 3's name

# SentenceVectorizer is left out, so that `import *` works without scikit-learn.
__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "CallbackAny2Vec",
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Phraser",
    "Phrases",
    "TaggedDocument",
    "TaggedLineDocument",
    "Text8Corpus",
    "Word2Vec",
    "from_gensim",
    "load_facebook_model",
    "load_facebook_vectors",
    "replace_fasttext",
    "replace_gensim",
    "replace_kenlm",
    "save_facebook_model",
    "simple_preprocess",
    "to_gensim",
]


def __getattr__(name: str) -> Any:
    if name != "SentenceVectorizer":
        raise AttributeError(f"module 'fastlm.compat' has no attribute {name!r}")
    from fastlm.compat.sklearn import SentenceVectorizer

    return SentenceVectorizer
