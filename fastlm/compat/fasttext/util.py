"""`fasttext.util`: fetching the published vectors, and reducing a model's dimensions."""

import os
import re
from collections.abc import Container

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError, SettingError
from fastlm.compat.fasttext.model import UnsupervisedModel, model_of_file
from fastlm.io.files import open_bytes, write_bytes

_PUBLISHED = "https://dl.fbaipublicfiles.com/fasttext/vectors-crawl"
_PUBLISHED_SIZE = 300
_SAMPLE_ROWS = 100_000  # the first ones, to which fastText fits its PCA


def download_model(lang_id: str, if_exists: str = "strict", dimension: int | None = None) -> str:
    """Download a language's Common Crawl vectors, of some gigabytes, to the current folder.

    Args:
        lang_id: the language's code, such as "en".
        if_exists: "overwrite" to download a file again. "strict" and "ignore" keep it.
        dimension: only 300, the size of the published vectors.

    Returns:
        The name of the .bin file.

    Raises:
        SettingError: if an argument is out of range.
        OSError: if the download fails.
    """
    check_choice("if_exists", if_exists, ("strict", "ignore", "overwrite"))
    if not re.fullmatch("[a-z]{2,3}", lang_id) or dimension not in (None, _PUBLISHED_SIZE):
        raise SettingError("`lang_id` must be a code such as en, and `dimension` 300")
    name = f"cc.{lang_id}.{_PUBLISHED_SIZE}.bin"
    if if_exists == "overwrite" or not os.path.isfile(name):
        with open_bytes(f"{_PUBLISHED}/{name}.gz") as source, write_bytes(name) as target:
            target.writelines(iter(source.read, b""))
    return name


def reduce_model(ft_model: UnsupervisedModel, target_dim: int) -> UnsupervisedModel:
    """Project a model's matrices on the first principal components of its input rows, in place.

    Args:
        ft_model: a model that is not quantised.
        target_dim: the number of dimensions to keep.

    Returns:
        The model itself.

    Raises:
        InputError: if the model is quantised.
        SettingError: if `target_dim` is above the model's dimensions.
    """
    check_int("target_dim", target_dim, 1, ft_model.get_dimension())
    if ft_model.is_quantized():
        raise InputError("a quantized model cannot be reduced: reduce it first")
    file = ft_model._file
    inputs, outputs = (matrix[0 : matrix.shape[0]] for matrix in (file.inputs, file.outputs))
    _, axes = np.linalg.eigh(np.atleast_2d(np.cov(inputs[:_SAMPLE_ROWS], rowvar=False)))
    axes = axes[:, ::-1][:, :target_dim].astype(np.float32)
    header = file.header._replace(vector_size=target_dim)
    file = file._replace(header=header, inputs=inputs @ axes, outputs=outputs @ axes)
    ft_model._drop_caches()
    vars(ft_model).update(vars(model_of_file(file, "the reduced model")), dim=target_dim)
    return ft_model


def find_nearest_neighbor(
    query: Float32s, vectors: Float32s, ban_set: Container[int], cossims: Float32s | None = None
) -> int:
    """Find the row with the largest product with a vector.

    Args:
        query: the vector.
        vectors: the rows.
        ban_set: the indices of rows to pass over.
        cossims: an array to write the products to.

    Returns:
        The row's index.
    """
    products = np.matmul(vectors, query, out=cossims)
    return next(int(row) for row in np.argsort(-products) if row not in ban_set)
