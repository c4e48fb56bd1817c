"""Fast word vectors and classic text models on multicore CPUs."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastlm._base import errors as _errors
from fastlm._base.errors import *  # noqa: F403
from fastlm._old_pickles import OldModuleFinder

__version__ = "0.2.0"

sys.meta_path.insert(0, OldModuleFinder())

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "Corpus": "text.corpora.corpus",
    "Tokenizer": "text.tokenization.tokenizer",
    "Vocabulary": "text.vocab.vocabulary",
    "WordVectors": "vectors.word_vectors",
    "VectorIndex": "vectors.search.index",
    "Epoch": "training.epochs",
    "Word2Vec": "models.word2vec.model",
    "FastText": "models.fasttext.model",
    "Doc2Vec": "models.doc2vec.model",
    "Node2Vec": "models.node2vec.model",
    "TextEncoder": "models.encoder.model",
    "Classifier": "models.classifier.model",
    "Cooccurrence": "models.counts.cooccurrence",
    "GloVe": "models.glove.model",
    "Phrases": "text.phrases.model",
    "BagOfWords": "models.counts.bag_of_words",
    "TfIdf": "models.counts.tfidf",
    "InvertedIndex": "models.counts.index",
    "SemanticIndex": "models.semantic.index",
    "Hit": "models.counts.document_store",
    "Pruning": "models.counts.index",
    "LSA": "models.lsa.model",
    "LDA": "models.lda.model",
    "NGram": "models.ngram.model",
    "TextScore": "models.ngram.scores",
    "load": "loading",
}
_PACKAGES = ("compat", "distributed", "evaluate", "laws", "plots")

if TYPE_CHECKING:
    from fastlm.loading import load as load
    from fastlm.models.classifier.model import Classifier as Classifier
    from fastlm.models.counts.bag_of_words import BagOfWords as BagOfWords
    from fastlm.models.counts.cooccurrence import Cooccurrence as Cooccurrence
    from fastlm.models.counts.document_store import Hit as Hit
    from fastlm.models.counts.index import InvertedIndex as InvertedIndex
    from fastlm.models.counts.index import Pruning as Pruning
    from fastlm.models.counts.tfidf import TfIdf as TfIdf
    from fastlm.models.doc2vec.model import Doc2Vec as Doc2Vec
    from fastlm.models.encoder.model import TextEncoder as TextEncoder
    from fastlm.models.fasttext.model import FastText as FastText
    from fastlm.models.glove.model import GloVe as GloVe
    from fastlm.models.lda.model import LDA as LDA
    from fastlm.models.lsa.model import LSA as LSA
    from fastlm.models.ngram.model import NGram as NGram
    from fastlm.models.ngram.scores import TextScore as TextScore
    from fastlm.models.node2vec.model import Node2Vec as Node2Vec
    from fastlm.models.semantic.index import SemanticIndex as SemanticIndex
    from fastlm.models.word2vec.model import Word2Vec as Word2Vec
    from fastlm.text.corpora.corpus import Corpus as Corpus
    from fastlm.text.phrases.model import Phrases as Phrases
    from fastlm.text.tokenization.tokenizer import Tokenizer as Tokenizer
    from fastlm.text.vocab.vocabulary import Vocabulary as Vocabulary
    from fastlm.training.epochs import Epoch as Epoch
    from fastlm.vectors.search.index import VectorIndex as VectorIndex
    from fastlm.vectors.word_vectors import WordVectors as WordVectors

__all__ = [*sorted(name for name in vars(_errors) if not name.startswith("_")), *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"fastlm.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"fastlm.{name}")
    raise AttributeError(f"module 'fastlm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_PACKAGES, "__version__"])
