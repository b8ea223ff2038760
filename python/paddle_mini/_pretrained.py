"""Finds pretrained encoders, and makes models of them."""

import importlib
import os
import re

from . import _core
from ._data import FilePath
from ._model import Model

# A repository also holds its weights for other frameworks, which are several times as large.
_FILES = ["*.json", "vocab.txt", "*/vocab.txt", "*.safetensors"]


def folder_of(pretrained: FilePath) -> str:
    """A path that exists, or else Hugging Face's cached copy of the model of that name."""
    name = os.fspath(pretrained)
    is_hub_name = isinstance(pretrained, str) and re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name)
    if os.path.lexists(name) or not is_hub_name:
        return name
    try:
        hub = importlib.import_module("huggingface_hub")
    except ImportError as error:
        raise _core.Error(
            f"{name}: it is not a folder. To fetch a model by name, pip install huggingface_hub."
        ) from error
    try:
        return str(hub.snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:
        raise _core.Error(
            f"{name}: it is not a folder, and Hugging Face gave no model of that name: {error}"
        ) from error


def import_model(
    pretrained: FilePath,
    save_dir: FilePath,
    *,
    query_prefix: str | None = None,
    document_prefix: str | None = None,
    max_length: int | None = None,
    overwrite: bool = False,
) -> Model:
    """Does what `paddle_mini import` does, for a Hugging Face folder or a model's name there."""
    _core.import_model(
        folder_of(pretrained),
        os.fspath(save_dir),
        query_prefix,
        document_prefix,
        max_length,
        overwrite,
    )
    return Model(save_dir)
