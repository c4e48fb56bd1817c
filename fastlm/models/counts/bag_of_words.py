"""The bag of words, and one-hot encoding."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from fastlm._base.arrays import offsets_of
from fastlm._base.settings import document_settings, setting
from fastlm.models.counts.terms import Text, Vectorizer
from fastlm.text.count_matrix import csr_rows


@document_settings
@dataclass(kw_only=True, eq=False)
class BagOfWords(Vectorizer):
    """Documents as sparse rows of term counts, like scikit-learn's `CountVectorizer`.

    `transform` gives an int64 CSR matrix. Its columns follow `vocabulary`, the most frequent term
    first. Terms are words, and optionally word n-grams and character n-grams; nothing is hashed.

    On a fitted model, `set_params` changes `binary` and `workers` at once. Other settings behave as
    they do in `TfIdf`.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> bag = fastlm.BagOfWords().fit(["fat cat", "fat rat"])
        >>> bag.vocabulary.words
        ['fat', 'cat', 'rat']
        >>> bag.transform(["rat cat rat"]).toarray().tolist()
        [[0, 1, 2]]
    """

    kind = "bag_of_words"

    binary: bool = setting(False, "Give 1 for a term that is present, instead of its count.")

    def _features(self, counts: csr_matrix) -> csr_matrix:
        if self.binary:
            counts.data.fill(1)
        return counts

    def one_hot(self, text: Text) -> csr_matrix:
        """Encode each token of one text as a one-hot row.

        Args:
            text: a text, or a list of tokens.

        Returns:
            A sparse matrix of tokens by terms. An unknown token has a row of zeros.

        Raises:
            SettingError: if `word_ngrams` is 0, so that words are not terms.
        """
        terms = np.array(self._columns_of(text), np.int32)
        is_known = terms >= 0
        columns = terms[is_known]
        ones = np.ones(len(columns), np.int64)
        return csr_rows(ones, columns, offsets_of(is_known), len(self.vocabulary))
