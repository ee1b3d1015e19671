"""The size of a dynamic axis, inside a trace."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from tenonrt._dtype import DType
from tenonrt._native import eager
from tenonrt.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tenonrt._tensor import Tensor


def _result(scalar: Tensor) -> Any:
    """A Python number, if it is the same in every run."""
    known = eager.known_integer(scalar)
    if known is None:
        return SymbolicSize(scalar)
    return bool(known) if scalar.dtype is DType.bool else known


def _is_real(number: SymbolicSize | float) -> bool:
    return number._scalar.dtype is DType.float64 if isinstance(number, SymbolicSize) else isinstance(number, float)


def _widen(number: SymbolicSize | float, is_real: bool) -> Tensor | float:
    dtype = DType.float64 if is_real else DType.int64
    if not isinstance(number, SymbolicSize):
        return number
    return number._scalar if number._scalar.dtype is dtype else number._scalar.astype(dtype)


def _method(name: str, *, real: bool = False) -> Callable[[SymbolicSize, Any], Any]:
    """Tensor's method, in Python's own number types."""

    def method(self: SymbolicSize, other: Any) -> Any:
        if getattr(other, "ndim", None) == 0 and not hasattr(other, "__dlpack__"):
            other = other.item()
        if not isinstance(other, SymbolicSize | int | float):
            return NotImplemented
        is_real = real or _is_real(self) or _is_real(other)
        is_real |= name == "__pow__" and isinstance(other, int) and other < 0
        return _result(getattr(_widen(self, is_real), name)(_widen(other, is_real)))

    return method


class SymbolicSize:
    """What `shape` holds for a dynamic axis of a traced tensor, and what arithmetic on that gives.

    It goes wherever an operator takes a number. It has no value until the graph runs, so `int()` of it and a branch on
    it are refused, unless the answer is the same for all sizes.
    """

    __slots__ = ("_scalar",)
    __array_ufunc__ = None

    def __init__(self, scalar: Tensor) -> None:
        self._scalar = scalar

    __add__, __radd__ = _method("__add__"), _method("__radd__")
    __sub__, __rsub__ = _method("__sub__"), _method("__rsub__")
    __mul__, __rmul__ = _method("__mul__"), _method("__rmul__")
    __truediv__, __rtruediv__ = _method("__truediv__", real=True), _method("__rtruediv__", real=True)
    __floordiv__, __rfloordiv__ = _method("__floordiv__"), _method("__rfloordiv__")
    __mod__, __rmod__ = _method("__mod__"), _method("__rmod__")
    __pow__, __rpow__ = _method("__pow__"), _method("__rpow__")
    __lt__, __le__, __gt__, __ge__ = _method("__lt__"), _method("__le__"), _method("__gt__"), _method("__ge__")
    __eq__, __ne__ = _method("__eq__"), _method("__ne__")

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return _result(abs(self._scalar))

    def _refuse(self, *_: object) -> NoReturn:
        raise InvalidArgumentError(
            "a dynamic dim has no value while tracing, so it cannot become a Python number or decide a branch; compute "
            "with it as it is (x.shape[0] * 2, x.shape[0] ** 0.5), or fix the dim in the signature"
        )

    __bool__ = __index__ = __int__ = __float__ = __hash__ = __round__ = __array__ = _refuse

    def __repr__(self) -> str:
        return "<dynamic size>"
