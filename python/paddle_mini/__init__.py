"""Trains a graph of layers from a text config, and predicts with it."""

import os
from pathlib import Path

from . import _core
from ._core import Error, Index
from ._data import Data
from ._model import DataWarning, Evaluation, Hits, Model
from ._pretrained import import_model
from ._training import Callback, GradientCheck, TrainingWarning, TrainState, check_gradients, train

__all__ = [
    "CONFIGS",
    "PREFIX",
    "Callback",
    "Data",
    "DataWarning",
    "Error",
    "Evaluation",
    "GradientCheck",
    "Hits",
    "Index",
    "Model",
    "TrainState",
    "TrainingWarning",
    "check_gradients",
    "import_model",
    "load_plugin",
    "train",
]
__version__: str = _core.VERSION

PREFIX = Path(__file__).parent
"""Holds the program, the library and its headers: a plugin's CMAKE_PREFIX_PATH."""

CONFIGS = PREFIX / "share" / "paddle_mini" / "configs"
"""Holds the shipped configs and their samples."""


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Adds a shared library's layers and other types. Call it before other threads use any."""
    _core.load_plugin(os.fspath(path))
