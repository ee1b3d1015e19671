"""Element types, and their counterparts in NumPy."""

from __future__ import annotations

import enum
from typing import Any, TypeAlias

import numpy as np

from tenonrt._arguments import wrong_type
from tenonrt._native import tensor as native
from tenonrt.errors import InvalidArgumentError, UnsupportedError


class DType(enum.Enum):
    """An element type, named as in NumPy or ml_dtypes. Its value is its number in ONNX."""

    float32 = 1
    uint8 = 2
    int8 = 3
    uint16 = 4
    int16 = 5
    int32 = 6
    int64 = 7
    string = 8
    bool = 9
    float16 = 10
    float64 = 11
    uint32 = 12
    uint64 = 13
    complex64 = 14
    complex128 = 15
    bfloat16 = 16
    float8_e4m3fn = 17
    float8_e4m3fnuz = 18
    float8_e5m2 = 19
    float8_e5m2fnuz = 20
    uint4 = 21
    int4 = 22
    float4_e2m1fn = 23
    float8_e8m0fnu = 24
    uint2 = 25
    int2 = 26

    @property
    def bits(self) -> int:
        """The bits of one element."""
        return native.dtype_bits(self.value)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"tenonrt.{self.name}"


DTypeLike: TypeAlias = DType | np.dtype[Any] | type | str


def needs_ml_dtypes(dtype: DType) -> bool:
    return dtype.value >= DType.bfloat16.value


_IN_NUMPY: dict[int, np.dtype[Any]] = {
    dtype.value: np.dtype(object if dtype is DType.string else dtype.name)
    for dtype in DType
    if not needs_ml_dtypes(dtype)
}


def numpy_dtype(number: int) -> np.dtype[Any]:
    """NumPy's counterpart of the DType with that value."""
    if number in _IN_NUMPY:
        return _IN_NUMPY[number]
    dtype = DType(number)
    try:
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, dtype.name)
        return np.dtype(scalar)
    except (ImportError, AttributeError):
        raise UnsupportedError(
            f"NumPy has no {dtype}, and ml_dtypes is missing or too old; run `pip install -U ml_dtypes`, "
            "or convert the tensor with `tenonrt.tensor(t, dtype='float32')`"
        ) from None


def dtype_of_numpy(dtype: np.dtype[Any]) -> DType:
    if dtype.kind in "OSUT":
        return DType.string
    if dtype.name not in DType.__members__:
        raise UnsupportedError(f"a tensor cannot hold NumPy's {dtype}; convert the array with astype()")
    return DType[dtype.name]


def as_dtype(dtype: DTypeLike) -> DType:
    if isinstance(dtype, DType):
        return dtype
    if isinstance(dtype, str):
        if dtype in DType.__members__:
            return DType[dtype]
        raise InvalidArgumentError(f"{dtype!r} is no dtype; the dtypes are {', '.join(DType.__members__)}")
    if not isinstance(dtype, np.dtype | type):
        raise wrong_type("a dtype", "a DType, a NumPy dtype or a name", dtype)
    return dtype_of_numpy(np.dtype(dtype))
