"""Turns what a caller has into the columns that python/inputs.h reads."""

import os
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import Error


class Sparse(Protocol):
    """A SciPy sparse matrix or array."""

    def tocsr(self) -> Any: ...  # noqa: ANN401


class Table(Protocol):
    """Columns by name, as in a dict or a DataFrame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


FilePath: TypeAlias = str | os.PathLike[str]
Values: TypeAlias = ArrayLike | Sparse
Data: TypeAlias = FilePath | Table | Values
"""A file in the config's format, columns by name, or all of a model's inputs in one array."""

Floats: TypeAlias = NDArray[np.float32]
Csr: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32], Floats, int]
Contents: TypeAlias = list[str] | Floats | Csr
Column: TypeAlias = tuple[str | None, Contents]


def cell(value: object) -> str:
    """As a data file would spell it."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    text = "" if value is None else str(value)
    return text.replace("\0", " ")  # It would end a C string.


def _csr(matrix: Sparse) -> Csr:
    rows = matrix.tocsr()
    if rows.ndim != 2 or rows.nnz >= 2**31 or not 0 < rows.shape[1] < 2**31:
        raise Error("a sparse matrix needs two dimensions, and up to 2^31 columns and values.")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return (
        np.ascontiguousarray(rows.indptr, np.int32),
        np.ascontiguousarray(rows.indices, np.int32),
        np.ascontiguousarray(rows.data, np.float32),
        rows.shape[1],
    )


def contents(values: Any) -> Contents:  # noqa: ANN401
    """One column: a cell for each row, or a matrix."""
    try:
        return _contents(values)
    except ValueError as error:
        raise Error(
            f"the data is not one cell a row, nor a matrix of numbers: {error}. Give inputs and "
            "labels as a tuple, and several sentences as one list of words with a column qid."
        ) from error


def _contents(values: Any) -> Contents:  # noqa: ANN401
    if hasattr(values, "tocsr"):
        return _csr(values)
    # NumPy would pad every text to the length of the longest.
    if isinstance(values, list | tuple) and values and isinstance(values[0], str):
        return [cell(value) for value in values]
    array = np.asarray(values)
    if array.ndim == 0 or 0 in array.shape[1:]:
        raise Error(f"found an array of shape {array.shape}, but needs values for each row.")
    if array.ndim > 2:
        array = array.reshape(len(array), np.prod(array.shape[1:]))
    if array.ndim == 2 or array.dtype == np.float32:
        return np.ascontiguousarray(array, np.float32)
    return [cell(value) for value in array.tolist()]  # Ids and times need every digit.


def columns(data: Any) -> list[Column]:  # noqa: ANN401
    # A pandas Series and SciPy's DOK matrix have items too.
    if hasattr(data, "items") and getattr(data, "ndim", 2) == 2 and not hasattr(data, "tocsr"):
        return [(str(name), contents(values)) for name, values in data.items()]
    return [(None, contents(data))]


def source(data: Data) -> str | list[Column]:
    if isinstance(data, np.ndarray):  # The usual case, and one where microseconds count.
        return [(None, contents(data))]
    return os.fspath(data) if isinstance(data, str | os.PathLike) else columns(data)


def training_columns(data: Table | tuple[Values | Table, Values], as_table: bool) -> list[Column]:
    """Gives a pair of inputs and labels the names that they would have in a file."""
    if not isinstance(data, tuple):
        named = columns(data)
        if any(name is None for name, _ in named):
            raise Error("data to train on is a path, a pair (inputs, labels), or columns by name.")
        return named
    inputs, labels = data
    named = []
    for name, values in columns(inputs):
        if name is not None or isinstance(values, list):
            named.append((name or "text", values))
        elif as_table and isinstance(values, np.ndarray):
            by_column = values.reshape(len(values), -1).T.copy()
            named += [(f"x{place}", column) for place, column in enumerate(by_column, 1)]
        else:
            named.append(("features", values))
    return [*named, ("label", contents(labels))]
