"""Choices as SciPy's sparse matrix. The peers in PyTorch alone go without SciPy."""

import numpy as np
from scipy.sparse import csr_matrix

from peers.interactions import Interactions


def training_matrix(data: Interactions) -> csr_matrix:
    ones = np.ones(len(data.train), np.float32)
    return csr_matrix((ones, data.train.T), shape=(data.num_users, data.num_items)).sign()
