"""Adapters: the names of gensim 4, fastText and kenlm, and a scikit-learn transformer."""

from importlib import import_module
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
    from fastlm.compat.gensim.coherencemodel import CoherenceModel
    from fastlm.compat.gensim.dictionary import Dictionary
    from fastlm.compat.gensim.ldamodel import LdaModel, LdaMulticore
    from fastlm.compat.gensim.lsimodel import LsiModel
    from fastlm.compat.gensim.mmcorpus import MmCorpus
    from fastlm.compat.gensim.similarities import (
        MatrixSimilarity,
        Similarity,
        SparseMatrixSimilarity,
    )
    from fastlm.compat.gensim.tfidfmodel import TfidfModel
    from fastlm.compat.sklearn import SentenceVectorizer as SentenceVectorizer

# These are imported on first use, since SciPy and scikit-learn are slow to import.
_HOMES = {
    "Dictionary": "gensim.dictionary",
    "MmCorpus": "gensim.mmcorpus",
    "TfidfModel": "gensim.tfidfmodel",
    "LsiModel": "gensim.lsimodel",
    "LdaModel": "gensim.ldamodel",
    "LdaMulticore": "gensim.ldamodel",
    "CoherenceModel": "gensim.coherencemodel",
    "MatrixSimilarity": "gensim.similarities",
    "SparseMatrixSimilarity": "gensim.similarities",
    "Similarity": "gensim.similarities",
    "SentenceVectorizer": "sklearn",
}
_GENSIM_MODULES = "matutils", "metrics", "parsing", "utils"

Phraser = FrozenPhrases  # gensim 3's name

# SentenceVectorizer is left out, so that `import *` works without scikit-learn.
__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "CallbackAny2Vec",
    "CoherenceModel",
    "Dictionary",
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "KeyedVectors",
    "LdaModel",
    "LdaMulticore",
    "LineSentence",
    "LsiModel",
    "MatrixSimilarity",
    "MmCorpus",
    "PathLineSentences",
    "Phraser",
    "Phrases",
    "Similarity",
    "SparseMatrixSimilarity",
    "TaggedDocument",
    "TaggedLineDocument",
    "Text8Corpus",
    "TfidfModel",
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
    if name in _GENSIM_MODULES:
        return import_module(f"{__name__}.gensim.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastlm.compat' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
