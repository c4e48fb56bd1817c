"""N-gram language models."""

from fastlm.ngram.model import NGram
from fastlm.ngram.scores import TextScore

__all__ = ["NGram", "TextScore"]
