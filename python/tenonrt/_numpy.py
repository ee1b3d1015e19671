"""Tensors to and from NumPy arrays, where the two do not lay their elements out alike."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tenonrt._dtype import DType, dtype_of_numpy, needs_ml_dtypes, numpy_dtype
from tenonrt._native import tensor as native

T = TypeVar("T", bound=native.Data)

_STRING = DType.string.value


def _shifts(bits: int) -> NDArray[np.uint8]:
    return np.arange(0, 8, bits, dtype=np.uint8)


def _pack(array: NDArray[Any], bits: int) -> bytes:
    """NumPy gives a byte to each element of under 8 bits, where a tensor packs them."""
    fields = array.view(np.uint8).ravel() & np.uint8((1 << bits) - 1)
    rows = np.pad(fields, (0, -fields.size % (8 // bits))).reshape(-1, 8 // bits)
    return bytes(np.bitwise_or.reduce(rows << _shifts(bits), axis=1).tobytes())


def _unpack(memory: memoryview, bits: int, count: int) -> NDArray[Any]:
    fields: NDArray[Any] = (np.frombuffer(memory, np.uint8)[:, None] >> _shifts(bits)) & np.uint8((1 << bits) - 1)
    return fields.ravel()[:count]


def from_numpy(cls: type[T], array: NDArray[Any]) -> T:
    """Shares the array's memory where it can."""
    if (plain := native.from_array(cls, array, 0)) is not None:
        return plain
    dtype = dtype_of_numpy(array.dtype)
    if dtype is DType.string:
        return native.from_strings(cls, list(array.shape), array.ravel().tolist())
    if dtype.bits < 8:
        return native.from_packed(cls, dtype.value, list(array.shape), _pack(array, dtype.bits))
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    # The buffer protocol has no format for the types of ml_dtypes.
    wrapped = native.from_array(cls, array.view(f"u{array.itemsize}") if needs_ml_dtypes(dtype) else array, dtype.value)
    if wrapped is None:
        raise BufferError(f"NumPy does not share the memory of this array of {array.dtype}")
    return wrapped


def to_numpy(tensor: native.Data) -> NDArray[Any]:
    """Shares the memory of a CPU tensor, unless its elements are strings or packed."""
    number, shape = native.dtype(tensor), native.shape(tensor)
    dtype = numpy_dtype(number)
    if number == _STRING:
        return np.array(native.strings(tensor), dtype).reshape(shape)
    if (bits := native.dtype_bits(number)) < 8:
        return _unpack(native.memory(tensor), bits, math.prod(shape)).view(dtype).reshape(shape)
    return np.ndarray(shape, dtype, native.memory(tensor))
