"""Finding nodes by the shape that they form, or by their names."""

from __future__ import annotations

import enum
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Self, TypeAlias

from tenonrt._arguments import instance, listed, wrong_type
from tenonrt._native import patterns as native
from tenonrt._native.graph import GraphHandle
from tenonrt.graph._op_code import OpCode
from tenonrt.graph._views import Node, Value

Entry: TypeAlias = OpCode | Iterable[OpCode] | Callable[[Node], object] | None


class NameMatch(enum.Enum):
    """How much of a name a regular expression must match."""

    Whole = 0
    Anywhere = 1


class Pattern:
    """Operators and the edges between them. `Pattern([a, b])` is a chain, each reading an output of the one before.

    An entry is an OpCode, a set of them, a predicate over a Node, or None for any operator.
    """

    def __init__(self, chain: Iterable[Entry] = ()) -> None:
        self._entries: list[tuple[int, ...] | Callable[[Node], object] | None] = []
        self._edges: list[tuple[int, int, int | None, int | None]] = []
        for src, dst in itertools.pairwise([self.add_node(entry) for entry in listed("a pattern's chain", chain)]):
            self.add_edge(src, dst)

    def add_node(self, entry: Entry) -> int:
        """Returns its place, in the pattern and in each Match."""
        if entry is None or callable(entry):
            self._entries.append(entry)
        elif isinstance(entry, OpCode):
            self._entries.append((entry.value,))
        elif isinstance(entry, Iterable) and not isinstance(entry, str | bytes):
            self._entries.append(tuple(sorted(instance("a code", code, OpCode).value for code in entry)))
        else:
            raise wrong_type("an entry of a pattern", "an OpCode, a set of them, a predicate or None", entry)
        return len(self._entries) - 1

    def add_edge(self, src: int, dst: int, src_port: int | None = None, dst_port: int | None = None) -> None:
        """The operator at the place `dst` must read an output of that at `src`; None stands for any port."""
        made, read = (None if port is None else operator.index(port) for port in (src_port, dst_port))
        self._edges.append((operator.index(src), operator.index(dst), made, read))

    def __repr__(self) -> str:
        return f"<Pattern of {len(self._entries)} nodes and {len(self._edges)} edges>"


class Match(tuple[Node, ...]):
    """The operators of one occurrence, in the order of the pattern."""

    def __repr__(self) -> str:
        return f"Match({list(self)})"


class RewriteMatch(Match):
    """An occurrence that a rule is asked to replace."""

    inputs: list[Value]
    """Each value that it reads from outside once, constants too, in the order of the pattern and then by port."""
    outputs: list[Value]
    """Those of the pattern's last nodes."""

    def __new__(cls, nodes: Iterable[Node], inputs: list[Value], outputs: list[Value]) -> Self:
        match = super().__new__(cls, nodes)
        match.inputs, match.outputs = inputs, outputs
        return match


class Matching(GraphHandle):
    def find_pattern(self, pattern: Pattern) -> list[Match]:
        """Each assignment of different operators once, overlapping ones too. A predicate may only read the graph."""
        return [Match(nodes) for nodes in native.find_pattern(self, instance("pattern", pattern, Pattern))]

    def explain_mismatch(self, pattern: Pattern, node: Node, place: int = 0) -> str | None:
        """Why no occurrence has `node` at this place of the pattern; None if one has."""
        return native.explain_mismatch(self, instance("pattern", pattern, Pattern), place, node)

    def find_nodes_by_name(self, regex: str, match: NameMatch = NameMatch.Whole) -> list[Node]:
        """The nodes whose names match a regular expression in RE2's syntax."""
        return native.find_by_name(self, instance("regex", regex, str), instance("match", match, NameMatch).value)
