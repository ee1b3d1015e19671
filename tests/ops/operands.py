"""Inputs for the operators that sum products."""

import numpy as np
import pytest

CONSTANT_OR_NOT = pytest.mark.parametrize("constants", [(), (1,)], ids=["computed", "constant"])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def whole(dtype, *shape):
    """Small whole numbers, whose sums are exact."""
    return np.random.default_rng(shape).integers(0, 4, shape).astype(dtype)
