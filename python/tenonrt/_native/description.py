"""A tn_spec as plain data, which compares, hashes and pickles by itself."""

from __future__ import annotations

from typing import NamedTuple


class Axis(NamedTuple):
    size: int
    name: str
    bounds: tuple[int, int | None] | None


class Description(NamedTuple):
    name: str
    dtype: int
    axes: tuple[Axis, ...] | None
    kind: int = 0
    element: Description | None = None
    type: str = ""
