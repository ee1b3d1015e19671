"""Inputs and assertions for the operators that move elements."""

import math

import numpy as np
import pytest
from oracle import run_operator

import tenonrt as crt

# One dtype for each size of element.
ELEMENTS = ["uint8", "float16", "float32", "int64", "object"]
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def numbered(*shape, dtype="float32"):
    """Elements that differ from their neighbours, as far as the dtype allows."""
    limit = {"uint8": 251, "int8": 127, "float16": 2039}.get(dtype, 2**24)
    values = (np.arange(math.prod(shape)) % limit).reshape(shape)
    return np.asarray(values).astype(str).astype(object) if dtype == "object" else np.asarray(values, dtype)


def ints(*values):
    return np.array(values, np.int64)


def assert_refused(words, op_type, inputs, **options):
    """Whether the fault shows when the model is compiled or only when it runs."""
    for dims in ["fixed", "unknown"]:
        with pytest.raises(crt.InvalidArgumentError, match=words):
            run_operator(op_type, inputs, dims=dims, **options)
