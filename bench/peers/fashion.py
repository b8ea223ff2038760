"""Reads Fashion-MNIST."""

import gzip
from pathlib import Path

import numpy as np


def read_fashion(path: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows of pixels in [0, 1] from a file of images, and the labels from the file beside it."""
    file = Path(path)
    labels_file = file.with_name(file.name.replace("images-idx3", "labels-idx1"))
    images, labels = gzip.decompress(file.read_bytes()), gzip.decompress(labels_file.read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784).astype(np.float32) / 255
    return pixels, np.frombuffer(labels, np.uint8, offset=8).astype(np.int64)
