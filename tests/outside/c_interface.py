"""Calls the C interface, as a host in another language would."""

import ctypes as c

import numpy as np


class Input(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("rows", c.c_int),
        ("text", c.POINTER(c.c_char_p)),
        ("values", c.POINTER(c.c_float)),
        ("width", c.c_int),
        ("row_starts", c.c_void_p),
        ("indices", c.c_void_p),
    )


def scores(prefix, model, columns):
    """The scores, and the count of surprises. A column is a list of text, or 32-bit floats."""
    library = c.CDLL(str(next(prefix.glob("lib*/libpaddle_mini.so.*"))))
    library.pm_open.restype, library.pm_last_error.restype = c.c_void_p, c.c_char_p
    library.pm_surprises.restype = c.c_int64
    predictor = c.c_void_p(library.pm_open(model.encode(), None))
    inputs = (Input * len(columns))()
    for given, (name, cells) in zip(inputs, columns.items(), strict=True):
        given.name, given.rows = name.encode(), len(cells)
        if isinstance(cells, np.ndarray):
            given.values = cells.ctypes.data_as(c.POINTER(c.c_float))
        else:
            given.text = (c.c_char_p * len(cells))(*(cell.encode() or None for cell in cells))
    found = np.zeros((inputs[0].rows, library.pm_width(predictor)), np.float32)
    count = library.pm_scores(
        predictor, inputs, len(inputs), c.c_void_p(found.ctypes.data), found.size
    )
    assert count == found.size, library.pm_last_error()
    surprises = library.pm_surprises(predictor)
    library.pm_close(predictor)
    return found, surprises
