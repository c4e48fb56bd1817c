"""Fast word vectors and classic text models on multicore CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastlm._base import errors as _errors
from fastlm._base.errors import *  # noqa: F403

__version__ = "0.2.0"

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "Corpus": "text.corpus",
    "Tokenizer": "text.tokenizers",
    "Vocabulary": "text.vocabulary",
    "WordVectors": "vectors.wordvectors",
    "VectorIndex": "vectors.index",
    "Epoch": "training.epochs",
    "Word2Vec": "word2vec.model",
    "FastText": "subwords.model",
    "Doc2Vec": "doc2vec.model",
    "Classifier": "classifier.model",
    "Cooccurrence": "counts.cooccurrence",
    "GloVe": "glove.model",
    "Phrases": "text.phrases",
    "BagOfWords": "counts.bag_of_words",
    "TfIdf": "counts.tfidf",
    "InvertedIndex": "counts.index",
    "Hit": "counts.catalogue",
    "Pruning": "counts.index",
    "LSA": "lsa.model",
    "LDA": "lda.model",
    "NGram": "ngram.model",
    "TextScore": "ngram.scores",
    "load": "loading",
}
_PACKAGES = ("compat", "distributed", "evaluate", "laws", "plots")

if TYPE_CHECKING:
    from fastlm.classifier.model import Classifier as Classifier
    from fastlm.counts.bag_of_words import BagOfWords as BagOfWords
    from fastlm.counts.catalogue import Hit as Hit
    from fastlm.counts.cooccurrence import Cooccurrence as Cooccurrence
    from fastlm.counts.index import InvertedIndex as InvertedIndex
    from fastlm.counts.index import Pruning as Pruning
    from fastlm.counts.tfidf import TfIdf as TfIdf
    from fastlm.doc2vec.model import Doc2Vec as Doc2Vec
    from fastlm.glove.model import GloVe as GloVe
    from fastlm.lda.model import LDA as LDA
    from fastlm.loading import load as load
    from fastlm.lsa.model import LSA as LSA
    from fastlm.ngram.model import NGram as NGram
    from fastlm.ngram.scores import TextScore as TextScore
    from fastlm.subwords.model import FastText as FastText
    from fastlm.text.corpus import Corpus as Corpus
    from fastlm.text.phrases import Phrases as Phrases
    from fastlm.text.tokenizers import Tokenizer as Tokenizer
    from fastlm.text.vocabulary import Vocabulary as Vocabulary
    from fastlm.training.epochs import Epoch as Epoch
    from fastlm.vectors.index import VectorIndex as VectorIndex
    from fastlm.vectors.wordvectors import WordVectors as WordVectors
    from fastlm.word2vec.model import Word2Vec as Word2Vec

__all__ = [*sorted(name for name in vars(_errors) if not name.startswith("_")), *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"fastlm.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"fastlm.{name}")
    raise AttributeError(f"module 'fastlm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_PACKAGES, "__version__"])
