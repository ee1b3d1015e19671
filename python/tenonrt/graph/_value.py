"""Views of the values in a graph."""

import enum

from tenonrt._native import graph as native
from tenonrt._native.description import Description
from tenonrt._spec import Typed


class ValueKind(enum.Enum):
    """Where a value comes from."""

    Input = 0
    Computed = 1
    Constant = 2
    Weight = 3
    """A tensor that a traced module bound."""
    State = 4
    """A tensor that a traced function writes."""


class Value(native.ValueHandle, Typed):
    """A view of a value in a graph, such as `ModelGraph.inputs` gives. Views of one value are equal."""

    __slots__ = ()

    def _describe(self) -> Description:
        return native.value_spec(self)

    @property
    def name(self) -> str:
        """Empty if it has none. An output that returns the value may have another name."""
        return native.value_name(self)

    @property
    def kind(self) -> ValueKind:
        return ValueKind(native.value_kind(self))

    def __repr__(self) -> str:
        return f"<Value {self.name!r}: {self._show_type()}, {self.kind.name}>"
