"""Trains, and checks gradients."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _core, _data
from ._data import FilePath, LabelledData
from ._pretrained import folder_of

Setting: TypeAlias = FilePath | int | float | bool | list[str] | tuple[str, ...]


class TrainingWarning(UserWarning):
    """Training finished, but the model looks wrong: for example, it does not beat a baseline."""


@dataclass
class TrainState:
    """The progress of a run. A pass is an epoch. Passes and batches count from 1."""

    pass_number: int
    num_passes: int
    batch: int
    num_batches: int
    learning_rate: float
    cost: float
    """The mean loss of this pass so far."""
    report: dict[str, Any]
    """The pass's line of metrics.jsonl. It is empty until the pass ends."""
    stop: bool = False
    """Set this to end the run. Its model is saved as usual."""


class Callback:
    """Override any of these. An exception ends the run at a checkpoint, and is raised again."""

    def on_train_begin(self, state: TrainState) -> None: ...
    def on_pass_begin(self, state: TrainState) -> None: ...
    def on_batch_end(self, state: TrainState) -> None: ...
    def on_pass_end(self, state: TrainState) -> None: ...
    def on_train_end(self, state: TrainState) -> None: ...


@dataclass(frozen=True)
class GradientCheck:
    """The result for one parameter or dense input."""

    name: str
    values_checked: int
    worst_error: float
    """As a fraction of its largest gradient."""
    problem: str
    """Empty if it passed."""


def _hooks(callbacks: list[Callback]) -> dict[str, Callable[..., bool]]:
    """Only those that are overridden, so that the run takes the GIL for no others."""

    def hook(methods: list[Callable[[TrainState], None]]) -> Callable[..., bool]:
        def call(*fields: Any) -> bool:  # noqa: ANN401
            state = TrainState(*fields[:-1], report=json.loads(fields[-1]))  # type: ignore[misc]
            for method in methods:
                method(state)
            return bool(state.stop)

        return call

    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise TypeError(f"{callback!r} is not an instance of paddle_mini.Callback")
    hooks = {}
    for name, unchanged in vars(Callback).items():
        if not name.startswith("on_"):
            continue
        methods = [getattr(callback, name) for callback in callbacks]
        if methods := [m for m in methods if getattr(m, "__func__", m) is not unchanged]:
            hooks[name] = hook(methods)
    return hooks


def _config(config: FilePath, has_own_data: bool, settings: dict[str, Setting]) -> _core.Config:
    made = _core.Config.read(os.fspath(config), isinstance(config, str) and "{" in config)
    if has_own_data:
        made.set("valid_data", "")
        made.set("test_data", "")
    for field, value in settings.items():
        if field == "pretrained" and isinstance(value, str | os.PathLike):
            made.set(field, folder_of(value))
        elif isinstance(value, list | tuple):
            made.set(field, ",".join(value))
        else:
            made.set(field, str(value).lower() if isinstance(value, bool) else str(value))
    return made


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr)


def train(
    config: FilePath,
    train_data: LabelledData | None = None,
    *,
    valid_data: LabelledData | None = None,
    test_data: LabelledData | None = None,
    callbacks: Iterable[Callback] = (),
    overwrite: bool = False,
    resume: bool = False,
    verbose: bool = True,
    **settings: Setting,
) -> dict[str, Any]:
    """Does what `paddle_mini train` does, and returns the report of the pass that was kept.

    `config` is a file, or a config's text. Data is a file, a pair (inputs, labels), or columns by
    name; with `train_data`, the config's other data files are ignored. `settings` override fields
    as --set does: `save_dir="run"`, `num_passes=5` (epochs), `**{"hidden.size": 32}`. `pretrained`
    is a folder, or the name of a model on Hugging Face.
    """
    made = _config(config, train_data is not None, settings)
    given = {"train_data": train_data, "valid_data": valid_data, "test_data": test_data}
    arrays: dict[str, list[_data.Column]] = {}
    for field, data in given.items():
        if isinstance(data, str | os.PathLike):
            made.set(field, os.fspath(data))
        elif data is not None:
            if field != "train_data" and not arrays:
                raise _core.Error(f"{field} is in memory, so train_data has to be. Or use files.")
            if not made.format():
                made.set("format", "libsvm")
            name = f"<{field}>"
            arrays[name] = _data.training_columns(data, as_table=made.reads_tables())
            made.set(field, name)
    write = _write if verbose else len
    kept, concerns = _core.train(made, arrays, _hooks(list(callbacks)), write, overwrite, resume)
    for concern in concerns:
        warnings.warn(concern, TrainingWarning, stacklevel=2)
    report: dict[str, Any] = json.loads(kept)
    return report


def check_gradients(config: FilePath, **settings: Setting) -> list[GradientCheck]:
    """Does what `paddle_mini checkgrad --config` does. The arguments are as for `train`."""
    checks = _core.check_gradients(_config(config, False, settings), _write)
    return [GradientCheck(*check) for check in checks]
