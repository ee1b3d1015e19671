"""Checks of arguments that many calls share."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias, TypeVar

from tenonrt._native.tensor import Data
from tenonrt.errors import InvalidArgumentError

Path: TypeAlias = str | os.PathLike[str] | os.PathLike[bytes]

T = TypeVar("T")


def wrong_type(what: str, expected: str, given: object) -> TypeError:
    return TypeError(f"{what} must be {expected}, not {type(given).__name__}")


def instance(what: str, given: object, cls: type[T]) -> T:
    if not isinstance(given, cls):
        raise wrong_type(what, f"a {cls.__name__}", given)
    return given


def listed(what: str, items: Iterable[T]) -> list[T]:
    """Refuses text, mappings and tensors, which iterate, but not as the caller meant."""
    if isinstance(items, str | bytes | Mapping | Data) or not isinstance(items, Iterable):
        raise wrong_type(what, "a list", items)
    return list(items)


def entries(what: str, mapping: Mapping[str, T] | None) -> list[tuple[str, T]]:
    """The items of a mapping by name; None has none."""
    if mapping is None:
        return []
    if not isinstance(mapping, Mapping):
        raise wrong_type(what, "a mapping by name", mapping)
    return [(instance(f"a key of {what}", name, str), value) for name, value in mapping.items()]


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidArgumentError(f"the path {os.fspath(path)[:80]!r} holds a NUL character")
    return encoded
