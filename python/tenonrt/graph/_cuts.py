"""Where to cut a graph."""

from __future__ import annotations

from dataclasses import dataclass

from tenonrt.graph._views import Node, Value


@dataclass(frozen=True)
class ValueCut:
    """A way to put the operators into two parts, which `split` follows."""

    values: list[Value]
    """What crosses: the values computed before and read after, and the inputs that both parts read."""
    bytes: int
    before: list[Node]
    """The operators of the first part."""
