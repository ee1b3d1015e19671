"""Taking the tensors out of nested arguments and results, and putting others in their places.

A form is what remains. Two forms are equal if a function could tell their objects apart only by the tensors.
"""

from __future__ import annotations

import copy
import dataclasses
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from tenonrt._tensor import Tensor, share
from tenonrt.errors import Error

# None for a tensor; else the object's type, what identifies the object, and for a container the forms of its items.
Form: TypeAlias = tuple[type, Any, "tuple[Form, ...] | None"] | None

_PLAIN = frozenset({type(None), bool, int, str, bytes, range})


class _Leaf:
    """An object that is no container. One that can be hashed goes by its value, and any other by its identity."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Leaf):
            return False
        mine, theirs = self.value, other.value
        if isinstance(mine, float | complex | np.generic):  # Tells 0.0 from -0.0, and lets NaN equal itself.
            return repr(mine) == repr(theirs)
        return mine is theirs or (type(mine).__hash__ is not None and (mine == theirs) is True)


def opaque(value: object) -> Form:
    """The form of an object that is not looked into."""
    return type(value), _Leaf(value), None


def _as_tensor(value: object) -> Tensor | None:
    if isinstance(value, np.ndarray) and not (value.flags.c_contiguous and value.flags.aligned):
        value = value.copy()
        value.flags.writeable = False  # A write to the copy would be lost.
    try:
        return share(value)
    except (Error, TypeError, BufferError):
        return None


def take_apart(value: Any, tensors: list[Tensor], arrays: bool) -> Form:
    """Appends the tensors within `value`. Only with `arrays` do NumPy's and DLPack's count as such."""
    kind = type(value)
    if kind in _PLAIN:
        return kind, value, None
    if isinstance(value, Tensor):
        tensors.append(value)
        return None
    names: tuple[Any, ...] | None = None
    if kind is tuple or kind is list or (isinstance(value, tuple) and hasattr(value, "_make")):
        items = value
    elif kind is dict or kind is OrderedDict:
        names, items = tuple(value), value.values()
    elif dataclasses.is_dataclass(kind) and not callable(value):
        names = tuple(field.name for field in dataclasses.fields(value) if hasattr(value, field.name))
        items = [getattr(value, name) for name in names]
    elif arrays and hasattr(kind, "__dlpack__") and (shared := _as_tensor(value)) is not None:
        tensors.append(shared)
        return None
    else:
        return opaque(value)
    return kind, names, tuple([take_apart(item, tensors, arrays) for item in items])


def put_together(form: Form, tensors: Iterator[Tensor], model: Any = None) -> Any:
    """A dataclass starts as a copy of its counterpart in `model`, if given, to keep what it has besides its fields."""
    if form is None:
        return next(tensors)
    kind, identity, forms = form
    if forms is None:
        return identity.value if isinstance(identity, _Leaf) else identity
    if identity is None:
        items = [put_together(item, tensors, model and model[i]) for i, item in enumerate(forms)]
        return getattr(kind, "_make", kind)(items)
    named = zip(identity, forms, strict=True)
    if issubclass(kind, dict):
        return kind((name, put_together(item, tensors, model and model[name])) for name, item in named)
    instance = object.__new__(kind) if model is None else copy.copy(model)
    for name, item in named:
        object.__setattr__(instance, name, put_together(item, tensors, getattr(model, name, None)))
    return instance
