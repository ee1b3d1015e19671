"""Python values as the attributes of operators."""

import enum
import numbers
from collections.abc import Mapping

import numpy as np

from tenonrt._arguments import entries, wrong_type
from tenonrt._dtype import DType, as_dtype
from tenonrt._native.graph import GraphHandle
from tenonrt._spec import TensorSpec
from tenonrt._tensor import share


class AttributeType(enum.IntEnum):
    """Numbered as in ONNX."""

    FLOAT = 1
    INT = 2
    STRING = 3
    TENSOR = 4
    GRAPH = 5
    FLOATS = 6
    INTS = 7
    STRINGS = 8
    TYPE = 13


DTYPE_ATTRIBUTES = frozenset({"to", "dtype"})

_SCALARS: list[tuple[tuple[type, ...], AttributeType, AttributeType]] = [
    ((numbers.Integral,), AttributeType.INT, AttributeType.INTS),
    ((numbers.Real,), AttributeType.FLOAT, AttributeType.FLOATS),
    ((str, bytes), AttributeType.STRING, AttributeType.STRINGS),
]


def _classify(name: str, value: object) -> tuple[AttributeType, object]:
    if isinstance(value, DType | np.dtype | type):
        return AttributeType.INT, as_dtype(value).value
    if isinstance(value, np.bool_):
        return AttributeType.INT, int(value)
    for cls, single, several in _SCALARS:
        if isinstance(value, cls):
            return single, value
        if isinstance(value, list | tuple | range) and all(isinstance(item, cls) for item in value):
            return several, list(value)
    if isinstance(value, GraphHandle):
        return AttributeType.GRAPH, value
    if isinstance(value, TensorSpec):
        return AttributeType.TYPE, value._description
    if (tensor := share(value)) is not None:
        return AttributeType.TENSOR, tensor
    raise wrong_type(f"the attribute {name!r}", "a number, a string, a list of either, a dtype or a tensor", value)


def normalize(attributes: Mapping[str, object] | None) -> list[tuple[str, int, object]]:
    """The name, type and value of each attribute."""
    return [(name, *_classify(name, value)) for name, value in entries("attributes", attributes)]
