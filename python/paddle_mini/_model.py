"""Predicts with a saved model."""

import glob
import math
import os
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _data
from ._data import Data, FilePath, Floats, LabelledData, Table

Items = Iterable[str | int]


class DataWarning(UserWarning):
    """Some rows were skipped, or had values unlike the training data."""


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=3)


def _names(items: Items) -> list[str]:
    return [items] if isinstance(items, str) else [_data.cell(item) for item in items]


def _rows_to_embed(data: Data) -> str | list[_data.Column]:
    if isinstance(data, str) and not glob.glob(data.split(",")[0]) and not os.path.exists(data):
        raise _core.Error(f"no file is named {data[:80]!r}. If it is a text, put it in a list.")
    return _data.Reader().source(data)


class Hits(NamedTuple):
    """The result of a search. Each matrix has a row for each query, best first."""

    ids: NDArray[np.str_]
    """The corpus's column id or _id, or else the documents' numbers from 1."""
    scores: Floats
    rows: NDArray[np.int64]
    """The documents' zero-based positions in the corpus."""


class Evaluation(dict[str, float]):
    """The metrics by name, as `paddle_mini test` prints them. An undefined one is NaN."""

    intervals: dict[str, tuple[float, float]]
    """Each metric's 95% bootstrap confidence interval."""
    baselines: dict[str, float]
    """Each metric's value for a trivial baseline, such as the most frequent class."""
    ids: list[str]
    """The ids of the queries or users or, if there are none, of the rows."""
    per_query: dict[str, Floats]
    """Each metric's value for each of `ids`. It is NaN where the metric leaves one out."""


class Model:
    """A trained model. Several threads may use one at the same time."""

    def __init__(self, path: FilePath, output_layer: str = "", threads: int = 0) -> None:
        """Loads a model file, or the save_dir of a run.

        `output_layer` names a layer to output instead of the model's prediction. A large request
        is split among `threads` threads; 0 uses every core.
        """
        self._open(os.fspath(path), output_layer, threads)

    def _open(self, path: str, output_layer: str, threads: int) -> None:
        self._service = _core.Service(path, output_layer, threads)
        self._reader = _data.Reader(self._service.columns(), self._service.untyped())
        self._path, self._settings = path, (output_layer, threads)

    def __getstate__(self) -> tuple[bytes, tuple[str, int]]:
        """A pickle holds a model file, and so opens in every later release."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(file := Path(folder, "model.pmodel"))
            return file.read_bytes(), self._settings

    def __setstate__(self, state: tuple[bytes, tuple[str, int]]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "model.pmodel")).write_bytes(state[0])
            self._open(str(file), *state[1])
        self._path = ""

    def save(self, file: FilePath) -> None:
        """Writes a model file, which the program and the C interface read too."""
        self._service.save(os.fspath(file))

    @property
    def columns(self) -> list[str]:
        """The columns that `predict` and `top_labels` read, in the order of the training data."""
        return self._service.columns()

    @property
    def classes(self) -> list[str]:
        """The class names in the order of their scores. Empty unless the labels are classes."""
        return self._service.classes()

    @property
    def positive_class(self) -> str | None:
        """In binary classification, the class that a single score, or the second one, refers to."""
        return self._service.positive_class()

    def predict(self, data: Data) -> Floats:
        """A matrix with a row of scores for each row of `data`."""
        scores, notes = self._service.scores(self._reader.source(data))
        _warn(notes)
        return scores

    def evaluate(
        self, data: LabelledData, metrics: str | Iterable[str] = (), report: FilePath | None = None
    ) -> Evaluation:
        """Does what `paddle_mini test` does, on data in any form that `train` takes.

        `metrics`, such as ["ndcg@5", "map"], replace the model's own. `report` is an HTML file to
        write.
        """
        names = metrics.split(",") if isinstance(metrics, str) else metrics
        estimates, ids, notes = self._service.evaluate(
            self._labelled(data),
            [name.strip() for name in names],
            os.fspath(report or ""),
            self._path,
        )
        _warn(notes)
        found = Evaluation()
        found.intervals, found.baselines, found.ids, found.per_query = {}, {}, ids, {}
        for name, value, low, high, baseline, of_samples in estimates:
            found[name] = value
            if not math.isnan(low):
                found.intervals[name] = (low, high)
            if not math.isnan(baseline):
                found.baselines[name] = baseline
            if len(of_samples):
                found.per_query[name] = of_samples[:, 0]
        return found

    def _labelled(self, data: LabelledData) -> str | list[_data.Column]:
        if isinstance(data, str | os.PathLike):
            return os.fspath(data)
        as_table = self._service.reads_tables()
        if isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], np.ndarray):
            # As in `predict`, a matrix has the model's columns in their order.
            matrix, labels = np.asanyarray(data[0]), data[1]
            if as_table and matrix.shape[1:] == (len(self.columns),):
                data = dict(zip(self.columns, matrix.T, strict=True)), labels
        return _data.training_columns(data, as_table, self._service.label_column() or "label")

    def top_labels(self, data: Data, k: int = 1) -> tuple[NDArray[np.str_], Floats]:
        """Each row's `k` best labels, best first, and their scores."""
        labels, scores, notes = self._service.top_labels(self._reader.source(data), k)
        _warn(notes)
        return np.array(labels, dtype=np.str_).reshape(scores.shape), scores

    def top_items(
        self,
        user: str | int | Table | None = None,
        k: int = 10,
        exclude: Items = (),
        *,
        history: Items = (),
        only: Items | None = None,
    ) -> tuple[list[str], Floats]:
        """A recommender's `k` best items, and their scores.

        `user` is an id, a dict of the id and side features by column, or None if anonymous.
        `history` lists the user's past items, oldest first. It replaces the history from training,
        and its items are not recommended. With `only`, just those items are ranked.
        """
        cells = getattr(user, "items", None)
        row = {name: [value] for name, value in cells()} if cells else [user]
        items, scores, notes = self._service.top_items(
            [] if user is None else self._reader.columns(row),
            _names(history),
            _names(exclude),
            None if only is None else _names(only),
            k,
        )
        _warn(notes)
        return items, scores[:, 0]

    def similar_items(
        self, item: str | int, k: int = 10, *, only: Items | None = None
    ) -> tuple[list[str], Floats]:
        """A recommender's `k` most similar items to `item`, and their cosine similarities."""
        allowed = None if only is None else _names(only)
        items, scores, notes = self._service.similar_items(_data.cell(item), allowed, k)
        _warn(notes)
        return items, scores[:, 0]

    def embed(self, data: Data, side: str = "query") -> Floats:
        """A vector for each row, such as each text of a list. `side` is "query" or "document"."""
        vectors, notes = self._service.embed(_rows_to_embed(data), side)
        _warn(notes)
        return vectors

    def index(self, corpus: Data | None = None, file: FilePath | None = None) -> _core.Index:
        """Embeds documents, for `search` to use many times.

        A `file` caches their vectors until the model or the corpus changes. With no corpus, that
        file is all that is read.
        """
        if corpus is None and not file:
            raise _core.Error("an index needs a corpus, or the file of a saved index.")
        rows = None if corpus is None else _rows_to_embed(corpus)
        index, notes = self._service.index(rows, os.fspath(file or ""))
        _warn(notes)
        return index

    def search(self, queries: Data, corpus: Data | _core.Index, k: int = 10) -> Hits:
        """Each query's `k` best documents, or all if there are fewer. The search is exact."""
        index = corpus if isinstance(corpus, _core.Index) else self.index(corpus)
        ids, rows, scores, notes = self._service.search(index, _rows_to_embed(queries), k)
        _warn(notes)
        shape = scores.shape
        return Hits(
            np.array(ids, np.str_).reshape(shape), scores, np.array(rows, np.int64).reshape(shape)
        )

    def embeddings(self, layer: str = "") -> tuple[list[str], Floats]:
        """An embedding table's words or ids, and their vectors. `layer` picks one of several."""
        return self._service.embeddings(layer)
