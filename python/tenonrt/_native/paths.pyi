from collections.abc import Callable, Iterable, Iterator
from typing import Self, SupportsFloat, final

from typing_extensions import disjoint_base

from tenonrt._native.core import Handle
from tenonrt._native.graph import GraphHandle
from tenonrt.graph._views import Edge, Node

MAX_PATHS_WITHOUT_LIMIT: int

@final
class PathEdges(Handle):
    def __iter__(self) -> Iterator[Edge]: ...

@disjoint_base
class Search:
    def __new__(
        cls,
        graph: GraphHandle,
        src: Node,
        cutoff: int | None,
        avoid: Iterable[Node] | None,
        edge_filter: Callable[[Edge], object] | None,
        limit: int | None = None,
    ) -> Self: ...
    def node_paths(self, dst: Node) -> list[list[Node]]: ...
    def edge_paths(self, dst: Node) -> list[list[Edge]]: ...
    def paths_to(self, target: Callable[[Node], object]) -> list[list[Node]]: ...
    def count(self, dst: Node) -> int: ...
    def reaches(self, dst: Node) -> bool: ...
    def shortest(
        self, dst: Node, edge_cost: Callable[[Edge], SupportsFloat] | None
    ) -> tuple[list[Node], PathEdges, float]: ...

def critical_path(
    graph: GraphHandle,
    node_cost: Callable[[Node], SupportsFloat] | None,
    edge_cost: Callable[[Edge], SupportsFloat] | None,
) -> tuple[list[Node], PathEdges, float]: ...
