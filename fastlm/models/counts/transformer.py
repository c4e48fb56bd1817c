"""What scikit-learn asks of a transformer, without importing it: tags, names and data frames."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice
from fastlm._base.memory import require_memory
from fastlm._base.routing import RoutesMetadata
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source

Model = TypeVar("Model", bound="Transformer")


class Transformer(TextModel, RoutesMetadata):
    """A model whose `transform` and `fit_transform` pass their rows through `_output`."""

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Name the columns that `transform` returns.

        Args:
            input_features: ignored. scikit-learn passes it.

        Returns:
            An array of strings: the terms, or numbered names such as "lsa0" for dense features.
        """
        self._require_fitted()
        return np.array(list(self._feature_names()), object)

    def _feature_names(self) -> Iterable[str]:
        return map(str, self.vocabulary.words)

    def set_output(self: Model, *, transform: str | None = None) -> Model:
        """Choose the container that `transform` and `fit_transform` return.

        A pandas frame has the index of the input, and sparse rows stay sparse in it. A Polars frame
        is dense. scikit-learn's `set_config(transform_output=...)` applies only to dense rows, so
        under it `BagOfWords` and `TfIdf` still return sparse matrices.

        Args:
            transform: "pandas" or "polars" for data frames, or "default" for matrices. None
                changes nothing.

        Returns:
            The model itself.

        Raises:
            SettingError: if `transform` is none of these.
        """
        if transform is not None:
            check_choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": transform}  # which `clone` copies
        return self

    def _output(self, rows: Any, source: Source) -> Any:
        library = getattr(self, "_sklearn_output_config", {}).get("transform")
        # Like scikit-learn's vectorisers, follow its `set_config` for dense rows only.
        if library is None and "sklearn" in sys.modules and isinstance(rows, np.ndarray):
            library = sys.modules["sklearn"].get_config().get("transform_output")
        if library in (None, "default"):
            return rows
        return _as_frame(library, rows, self.get_feature_names_out().tolist(), source)

    def _pickled_attributes(self) -> dict[str, Any]:
        output = {k: v for k, v in vars(self).items() if k == "_sklearn_output_config"}
        return super()._pickled_attributes() | output

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True),
        )


def _as_frame(library: str, rows: Any, names: list[str], source: Any) -> Any:
    """A pandas frame keeps the index of `source`, and sparse rows stay sparse in it."""
    frames = import_module(library)
    is_sparse = not isinstance(rows, np.ndarray)
    if library == "polars":
        if is_sparse:
            size = 8 * rows.shape[0] * rows.shape[1]
            require_memory(size, "a polars frame, which is dense,", "lower `max_vocab`")
            rows = rows.toarray()
        return frames.DataFrame(rows, schema=names, orient="row")
    is_indexed = isinstance(source, frames.Series | frames.DataFrame)
    index = source.index if is_indexed and len(source) == rows.shape[0] else None
    if is_sparse:  # pandas 3 would show the zeros of floats as NaN
        return frames.DataFrame.sparse.from_spmatrix(rows, index, names).fillna(0)
    return frames.DataFrame(rows, index, names)
