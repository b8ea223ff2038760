"""Converts a caller's data to the columns that python/inputs.cc reads."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import Error


class Sparse(Protocol):
    """A SciPy sparse matrix or array."""

    def tocsr(self) -> Any: ...  # noqa: ANN401


class Columns(Protocol):
    """Columns by name, as in a dict or a pandas DataFrame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


class ArrowStream(Protocol):
    """A Polars DataFrame, an Arrow table, or anything else with Arrow's C interface."""

    def __arrow_c_stream__(self) -> object: ...


FilePath: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = Columns | ArrowStream
Values: TypeAlias = ArrayLike | Sparse
Data: TypeAlias = FilePath | Table | Values
"""A file in the config's format, columns by name, or all of a model's inputs in one array."""
LabelledData: TypeAlias = FilePath | Table | tuple[Values | Table, Values]
"""A file, columns by name, or a pair of inputs and labels."""

Floats: TypeAlias = NDArray[np.float32]
Contents: TypeAlias = list[str] | NDArray[Any] | tuple[Any, ...]
"""Text, numbers, or a tuple that starts with its kind: arrow, categories, sparse or times."""
Column: TypeAlias = tuple[str | None, Contents]

_FLOAT32 = np.dtype(np.float32)
_READ_IN_PLACE = frozenset(map(np.dtype, (np.float32, np.float64, np.int32, np.int64, np.uint8)))
_LISTS = (list, tuple, set, frozenset, np.ndarray)


def cell(value: object) -> str:
    """Formats a value as it would appear in a data file."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, _LISTS):
        items = [cell(item) for item in value]
        return json.dumps(sorted(items) if isinstance(value, set | frozenset) else items)
    text = "" if value is None else str(value)
    return text.replace("\0", " ")  # It would end a C string.


def _csr(matrix: Sparse) -> Contents:
    rows = matrix.tocsr()
    if rows.ndim != 2 or rows.nnz >= 2**31 or not 0 < rows.shape[1] < 2**31:
        raise Error("a sparse matrix needs two dimensions, and up to 2^31 columns and values.")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return (
        "sparse",
        np.ascontiguousarray(rows.indptr, np.int32),
        np.ascontiguousarray(rows.indices, np.int32),
        np.ascontiguousarray(rows.data, np.float32),
        rows.shape[1],
    )


def _numbers(array: NDArray[Any]) -> Contents:
    if array.ndim == 0 or 0 in array.shape[1:]:
        found = (
            f"an array of shape {array.shape}"
            if array.ndim
            else f"one {type(array.item()).__name__}"
        )
        raise Error(f"found {found}, but needs values for each row, such as a list.")
    if array.ndim > 2:
        array = array.reshape(len(array), np.prod(array.shape[1:]))
    kind = array.dtype.kind
    if array.dtype not in _READ_IN_PLACE:
        if kind in "mM":
            seconds = (array - np.datetime64(0, "s") if kind == "M" else array) / np.timedelta64(
                1, "s"
            )
            return ("times", seconds) if kind == "M" else seconds
        if array.ndim == 1 and (kind not in "biuf" or array.dtype == np.uint64):
            return [cell(value) for value in array.tolist()]
        array = array.astype(np.int64 if kind in "biu" else np.float64)
    has_plain_rows = array.flags.aligned and (array.ndim == 1 or array.strides[1] == array.itemsize)
    return array if has_plain_rows else np.array(array, order="C")


def _has_names(data: object) -> bool:
    # A pandas Series and SciPy's DOK matrix have items too.
    return hasattr(data, "items") and getattr(data, "ndim", 2) == 2 and not hasattr(data, "tocsr")


@dataclass(frozen=True)
class Reader:
    """Reads data for a model."""

    names: list[str] | None = None
    """The columns that it reads, or None if it takes any."""
    untyped: bool = False
    """Whether the model predates format version 3, and so reads times as text."""

    def source(self, data: Data) -> str | list[Column]:
        if isinstance(data, np.ndarray):  # The usual case, and one where microseconds count.
            return [(None, data if _is_plain_matrix(data) else self.contents(data))]
        return os.fspath(data) if isinstance(data, str | os.PathLike) else self.columns(data)

    def columns(self, data: Any) -> list[Column]:  # noqa: ANN401
        if _has_names(data):
            return [(str(name), self.contents(values, True)) for name, values in data.items()]
        if isinstance(data, list | tuple) and data and (named := self._columns_of_rows(data)):
            return self.columns(named)
        # To a model that knows no names, a table of numbers is a matrix.
        own = getattr(data, "column_names", getattr(data, "columns", None))
        if own is not None and self.names is not None and not set(own) & set(self.names):
            made_up = all(re.fullmatch(r"features|x?\d+", name) for name in self.names)
            data = np.asarray(data) if made_up or self.untyped else data
        return [(None, self.contents(data))]

    def _columns_of_rows(self, rows: Sequence[Any]) -> dict[Any, list[Any]]:
        """For rows that are dicts, or that have a text for each of the model's columns."""
        if isinstance(rows[0], Mapping):
            if not all(isinstance(row, Mapping) for row in rows):
                raise Error("the first row is a dict, so every row needs to be one.")
            names = dict.fromkeys(name for row in rows for name in row)
            return {name: [row.get(name) for row in rows] for name in names}
        width = len(self.names or ())
        if width > 1 and all(
            isinstance(row, list | tuple)
            and len(row) == width
            and all(isinstance(own, str) for own in row)
            for row in rows
        ):
            return {
                name: [row[place] for row in rows] for place, name in enumerate(self.names or ())
            }
        return {}

    def contents(self, values: Any, named: bool = False) -> Contents:  # noqa: ANN401
        """One column, with a cell for each row or a matrix; or all of an Arrow table's."""
        try:
            return self._contents(values, named)
        except ValueError as error:
            raise Error(
                f"the data is neither one value per row nor a matrix of numbers: {error}. Give "
                "inputs and labels as a tuple, and several sentences as one list of words with a "
                "column qid."
            ) from error

    def _contents(self, values: Any, named: bool) -> Contents:  # noqa: ANN401
        kind = getattr(getattr(values, "dtype", None), "kind", "-")
        if self.untyped and kind in "mMO" and np.ndim(values) == 1:
            return [cell(value) for value in np.asarray(values).tolist()]
        if isinstance(values, np.ndarray) and hasattr(values, "mask"):
            values = np.ma.filled(values.astype(float if kind in "biuf" else object), np.nan)
        if isinstance(values, np.ndarray):
            return _numbers(np.asarray(values))
        if str(getattr(values, "dtype", "")).startswith("period"):
            return _numbers(np.asarray(getattr(values, "dt", values).to_timestamp()))
        if hasattr(values, "tocsr"):
            return _csr(values)
        if isinstance(values, list | tuple) and values:
            # NumPy would pad every text to the length of the longest.
            if isinstance(values[0], str) or (named and _holds_lists(values)):
                return [cell(value) for value in values]
        elif kind == "O" and values.dtype.name == "category":
            coded = getattr(values, "cat", values)
            codes = np.add(np.asarray(coded.codes), 1, dtype=np.int32)
            return ("categories", codes, ["", *map(cell, coded.categories.tolist())])
        elif hasattr(values, "__arrow_c_stream__") and not _is_numpy(values):
            # pandas needs pyarrow for this, and cannot do it for a column of mixed types.
            with suppress(
                *((ImportError, TypeError, ValueError, OverflowError) if kind != "-" else ())
            ):
                return ("arrow", values.__arrow_c_stream__())
        return _numbers(np.asarray(values))


def _is_plain_matrix(array: NDArray[Any]) -> bool:
    is_floats = type(array) is np.ndarray and array.dtype is _FLOAT32
    return is_floats and array.ndim == 2 and array.size > 0 and array.flags.carray


def _is_numpy(values: Any) -> bool:  # noqa: ANN401
    return isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind != "O"


def _holds_lists(rows: Sequence[Any]) -> bool:
    """Whether they are lists of names, or of different lengths, and so are not a matrix."""
    lists = [row for row in rows if isinstance(row, _LISTS)]
    return bool(lists) and (
        len(lists) < len(rows)
        or len({len(row) for row in lists}) > 1
        or any(isinstance(next(iter(row), ""), str) or isinstance(row, set) for row in lists)
    )


def training_columns(
    data: Table | tuple[Values | Table, Values], as_table: bool, label: str = "label"
) -> list[Column]:
    """Gives a pair of inputs and labels the names that they would have in a file."""
    if not isinstance(data, tuple):
        if not _has_names(data) and (
            hasattr(data, "dtype") or not hasattr(data, "__arrow_c_stream__")
        ):
            raise Error("data with labels is a path, a pair (inputs, labels), or columns by name.")
        return Reader().columns(data)
    if len(data) != 2:
        raise Error("a tuple of data is (inputs, labels). For weights, give columns by name.")
    inputs, labels = data
    named: list[Column] = []
    for name, values in Reader(None if as_table else []).columns(inputs):
        is_arrow = isinstance(values, tuple) and values[0] == "arrow"
        if name is not None or (is_arrow and not hasattr(inputs, "dtype")):
            named.append((name, values))
        elif isinstance(values, list) or is_arrow:
            named.append(("text", values))
        elif as_table and isinstance(values, np.ndarray):
            by_column = values.reshape(len(values), -1).T
            named += [(f"x{place}", column) for place, column in enumerate(by_column, 1)]
        else:
            named.append(("features", values))
    is_frame = hasattr(labels, "columns")
    return [*named, (label, Reader().contents(np.asarray(labels) if is_frame else labels, True))]
