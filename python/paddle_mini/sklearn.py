"""Estimators for scikit-learn. Each trains the config that `paddle_mini init` would write."""

import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from . import _core, _data
from ._model import Model
from ._training import Callback, Setting, TrainingWarning, _config, train

__all__ = ["Classifier", "Ranker", "Regressor"]

Features = _data.Table | _data.Values
_Self = TypeVar("_Self", bound="_Estimator")


class DataError(_core.Error, ValueError):
    """scikit-learn expects a ValueError for data that cannot be used."""


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except _core.Error as error:
        raise DataError(*error.args) from None


def _free_name(name: str, columns: Iterable[str]) -> str:
    taken = {column.lower() for column in columns}
    while name.lower() in taken:
        name += "_"
    return name


def _keeps_spelling(name: str) -> bool:
    """Whether a label is read unchanged, and not as missing, a list or a reformatted number."""
    missing = r"[-#<]?(n/?a[nt]?|null|none)>?|\?|\\n|"
    if re.fullmatch(rf"{missing}|(c?\(|[\[{{]|__label__).*", name, re.IGNORECASE | re.DOTALL):
        return False
    try:
        return name == str(int(float(name)))
    except (ValueError, OverflowError):
        return name == name.strip()


def _numbers(values: ArrayLike, name: str) -> NDArray[np.float64]:
    found: NDArray[np.float64] = check_array(values, ensure_2d=False, dtype=float, input_name=name)
    return found


def _weights(sample_weight: ArrayLike | None, rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    weights = _numbers(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows.")
    if not weights.any():
        raise DataError("every sample_weight is zero, so there is nothing to learn from.")
    return weights


class _Estimator(BaseEstimator):
    model_: Model
    """The trained model, which can also `evaluate` and `save`."""
    config_: str
    """The config that was written for the data, before the parameters were applied."""

    def __init__(
        self,
        *,
        ensemble: int | None = None,
        hidden_size: int | None = None,
        drop_rate: float | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        num_passes: int | None = None,
        valid_share: float | None = None,
        settings: Mapping[str, Setting] | None = None,
        random_state: int | np.random.RandomState | None = 1,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        """A parameter that is None is chosen from the data.

        `hidden_size` and `drop_rate` apply to both hidden layers. `settings` override any other
        fields, as --set does. `n_jobs` is the number of threads; None or -1 uses every core.
        """
        self.ensemble = ensemble
        self.hidden_size = hidden_size
        self.drop_rate = drop_rate
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.num_passes = num_passes
        self.valid_share = valid_share
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _columns(self, X: Any, *, fits: bool = False) -> dict[str, Any]:  # noqa: ANN401
        """A DataFrame keeps its columns' types. Anything else has to be a matrix of numbers."""
        if not fits:
            check_is_fitted(self)
        if hasattr(X, "columns"):
            validate_data(self, X, reset=fits, skip_check_array=True)
            own = getattr(X, "column_names", X.columns)
            by_place = hasattr(X, "iloc")
            values = [X.iloc[:, place] if by_place else X[name] for place, name in enumerate(own)]
        else:
            X = validate_data(
                self,
                X,
                reset=fits,
                accept_sparse="csr",
                ensure_all_finite="allow-nan",
                ensure_min_samples=2 if fits else 1,
            )
        if fits:
            self._is_sparse = sparse.issparse(X)
        if self._is_sparse:
            return {"features": sparse.csr_array(X)}
        if not hasattr(X, "columns"):
            values = list((X.toarray() if sparse.issparse(X) else X).T)
        made_up = [f"x{place}" for place in range(1, len(values) + 1)]
        names = list(getattr(self, "feature_names_in_", made_up))
        if len(set(names)) < len(names):
            raise DataError("two columns have the same name. Rename one of them.")
        return dict(zip(names, values, strict=True))

    def _labels(self, y: ArrayLike | None) -> NDArray[Any]:
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        labels: NDArray[Any] = column_or_1d(
            check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        return labels

    def _overrides(self) -> dict[str, Setting]:
        seed = self.random_state
        fields: dict[str, Setting | None] = {
            name: getattr(self, name)
            for name in ("ensemble", "learning_rate", "batch_size", "num_passes", "valid_share")
        }
        for layer in ("hidden1", "hidden2"):
            fields |= {f"{layer}.size": self.hidden_size, f"{layer}.drop_rate": self.drop_rate}
        fields["seed"] = seed if isinstance(seed, int) else check_random_state(seed).randint(2**31)
        return {name: value for name, value in fields.items() if value is not None}

    def _fit(
        self: _Self,
        columns: dict[str, Any],
        task: str,
        roles: dict[str, Any],
        callbacks: Iterable[Callback],
        y: ArrayLike,
    ) -> _Self:
        """`roles` has the values of the label, and of any other column that is not a feature."""
        threads = max(self.n_jobs or 0, 0)
        given: dict[str, Setting] = {"format": "libsvm" if self._is_sparse else "csv"}
        # The saved model can then be tested on the file that y came from.
        own = getattr(y, "name", None)
        names = {"label": own} if isinstance(own, str) and own and not self._is_sparse else {}
        for role, values in roles.items():
            if values is not None:
                check_consistent_length(next(iter(columns.values())), values)
                name = "qid" if role == "query" else _free_name(names.get(role, role), columns)
                columns[name], given[f"{role}_column"] = values, name
        with _as_value_errors(), tempfile.TemporaryDirectory() as folder:
            hints = _config("data_config {}", False, given | {"threads": threads})
            self.config_ = _core.suggest_config(hints, _data.Reader().columns(columns), task)
            fields: dict[str, Any] = {"save_dir": folder, "threads": threads}
            fields.update(self._overrides(), **(self.settings or {}))
            train(self.config_, columns, callbacks=callbacks, verbose=self.verbose, **fields)
            self.model_ = Model(fields["save_dir"], threads=threads)
        return self

    def _scores(self, X: Features) -> NDArray[np.float64]:
        columns = self._columns(X)
        with _as_value_errors():
            return self.model_.predict(columns).astype(np.float64)


class Classifier(ClassifierMixin, _Estimator):
    """A binary or multi-class classifier."""

    classes_: NDArray[Any]

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        callbacks: Iterable[Callback] = (),
    ) -> "Classifier":
        columns, labels = self._columns(X, fits=True), self._labels(y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        weights = _weights(sample_weight, len(labels))
        if len(np.unique(codes if weights is None else codes[weights > 0])) < 2:
            raise DataError("all rows of non-zero weight have one class, but two are needed.")
        roles = {"label": np.array(self._names())[codes].tolist(), "weight": weights}
        return self._fit(columns, "classification", roles, callbacks, y)

    def _names(self) -> list[str]:
        """What the model calls the classes. If it could misread one, all get made-up names."""
        names = [_data.cell(label) for label in self.classes_]
        if all(map(_keeps_spelling, names)):
            return names
        return [f"class_{place}" for place in range(len(names))]

    def predict_proba(self, X: Features) -> NDArray[np.float64]:
        """A row of probabilities for each row, in the order of `classes_`."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            scores = np.hstack([1 - scores, scores])
        places = {name: place for place, name in enumerate(self._names())}
        chances = np.zeros((len(scores), len(places)))
        chances[:, [places[name] for name in self.model_.classes]] = scores
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def predict(self, X: Features) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.take(self.classes_, best)


class Regressor(RegressorMixin, _Estimator):
    """A regressor that predicts the mean of the target."""

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        callbacks: Iterable[Callback] = (),
    ) -> "Regressor":
        columns, targets = self._columns(X, fits=True), _numbers(self._labels(y), "y")
        roles = {"label": targets, "weight": _weights(sample_weight, len(targets))}
        return self._fit(columns, "regression", roles, callbacks, y)

    def predict(self, X: Features) -> NDArray[np.float64]:
        return self._scores(X)[:, 0]


class Ranker(_Estimator):
    """Scores rows so that, within each query, the more relevant come first.

    Each row's query is in the argument `qid`, or in a DataFrame's column of that name. That column
    is never a feature, and cross-validation carries it along with the rows.
    """

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        qid: ArrayLike | None = None,
        position: ArrayLike | None = None,
        callbacks: Iterable[Callback] = (),
    ) -> "Ranker":
        """If `y` is clicks, `position` says where each row was shown, and its bias is removed."""
        columns, grades = self._columns(X, fits=True), _numbers(self._labels(y), "y")
        roles = {
            "label": grades,
            "weight": _weights(sample_weight, len(grades)),
            "query": self._queries(columns, qid, len(grades)),
            "position": position,
        }
        return self._fit(columns, "", roles, callbacks, y)

    @staticmethod
    def _queries(columns: dict[str, Any], qid: ArrayLike | None, rows: int) -> Any:  # noqa: ANN401
        if qid is not None or "qid" in columns:
            return columns["qid"] if qid is None else qid
        message = "there is no qid, so all the rows are taken to be one query."
        warnings.warn(message, TrainingWarning, stacklevel=3)
        return np.zeros(rows, np.int32)

    def predict(self, X: Features) -> NDArray[np.float64]:
        return self._scores(X)[:, 0]

    def score(self, X: Features, y: ArrayLike, qid: ArrayLike | None = None) -> float:
        """NDCG@10, as a mean over the queries that have a relevant row."""
        columns, grades = self._columns(X), _numbers(self._labels(y), "y")
        columns["qid"] = self._queries(columns, qid, len(grades))
        with _as_value_errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*it has no weights")
            return self.model_.evaluate((columns, grades), "ndcg@10")["ndcg@10"]
