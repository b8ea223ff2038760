"""Trains a neural network from a text config, and predicts with it."""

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
"""The folder with the program, library and headers. Use it as a plugin's CMAKE_PREFIX_PATH."""

CONFIGS = PREFIX / "share" / "paddle_mini" / "configs"
"""The folder with the example configs and their sample data."""


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Loads a plugin's layers and other types. Call it before other threads use the package."""
    _core.load_plugin(os.fspath(path))
