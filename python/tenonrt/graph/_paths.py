"""The paths between nodes."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Final, SupportsFloat, TypeAlias, overload

from tenonrt._native import paths as native
from tenonrt._native.graph import GraphHandle
from tenonrt.graph._views import Edge, Node

MAX_PATHS_WITHOUT_LIMIT: Final = native.MAX_PATHS_WITHOUT_LIMIT

EdgeFilter: TypeAlias = Callable[[Edge], object]
EdgeCost: TypeAlias = Callable[[Edge], SupportsFloat]


class WeightedPath:
    """A path and what it costs."""

    def __init__(self, nodes: list[Node], edges: Iterable[Edge], cost: float) -> None:
        self.nodes = nodes
        self._edges = edges
        self.cost = cost

    @cached_property
    def edges(self) -> list[Edge]:
        """`edges[i]` leads from `nodes[i]` to `nodes[i + 1]`. The views are made when first asked for."""
        return list(self._edges)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, WeightedPath):
            return NotImplemented
        return (self.cost, self.nodes, self.edges) == (other.cost, other.nodes, other.edges)

    def __repr__(self) -> str:
        return f"WeightedPath(nodes={self.nodes!r}, edges={self.edges!r}, cost={self.cost!r})"


class Paths(GraphHandle):
    def all_simple_paths(
        self,
        src: Node,
        dst: Node,
        *,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
        limit: int | None = None,
    ) -> Iterator[list[Node]]:
        """The paths from `src` to `dst`, as nodes, so that parallel edges give one. The search is done at the call.

        A path has at most `cutoff` edges, all accepted by `edge_filter`, and no node of `avoid`. A node has one path to
        itself. `limit` asks for the first so many; without it, more than MAX_PATHS_WITHOUT_LIMIT are refused.
        """
        return iter(native.Search(self, src, cutoff, avoid, edge_filter, limit).node_paths(dst))

    def all_simple_edge_paths(
        self,
        src: Node,
        dst: Node,
        *,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
        limit: int | None = None,
    ) -> Iterator[list[Edge]]:
        """As `all_simple_paths`, but as edges, so that parallel ones each give their own."""
        return iter(native.Search(self, src, cutoff, avoid, edge_filter, limit).edge_paths(dst))

    def find_paths_to(
        self,
        start: Node,
        target: Callable[[Node], object],
        *,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
        limit: int | None = None,
    ) -> Iterator[list[Node]]:
        """As `all_simple_paths`, but each ends at the first node that `target` accepts, which may be `start`."""
        return iter(native.Search(self, start, cutoff, avoid, edge_filter, limit).paths_to(target))

    def count_paths(
        self,
        src: Node,
        dst: Node,
        *,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
    ) -> int:
        """How many paths `all_simple_paths` would list, exactly, without listing them."""
        return native.Search(self, src, cutoff, avoid, edge_filter).count(dst)

    def has_path(
        self,
        src: Node,
        dst: Node,
        *,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
    ) -> bool:
        """Whether `all_simple_paths` would list any."""
        return native.Search(self, src, cutoff, avoid, edge_filter).reaches(dst)

    @overload
    def shortest_path(
        self,
        src: Node,
        dst: Node,
        *,
        edge_cost: None = None,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
    ) -> list[Node] | None: ...

    @overload
    def shortest_path(
        self,
        src: Node,
        dst: Node,
        *,
        edge_cost: EdgeCost,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
    ) -> WeightedPath | None: ...

    def shortest_path(
        self,
        src: Node,
        dst: Node,
        *,
        edge_cost: EdgeCost | None = None,
        cutoff: int | None = None,
        avoid: Iterable[Node] | None = None,
        edge_filter: EdgeFilter | None = None,
    ) -> list[Node] | WeightedPath | None:
        """The nodes of a path with the fewest edges, or with `edge_cost` the cheapest path; None if there is none.

        A cost may be negative, but not NaN. The bounds are those of `all_simple_paths`.
        """
        path = WeightedPath(*native.Search(self, src, cutoff, avoid, edge_filter).shortest(dst, edge_cost))
        if not path.nodes:
            return None
        return path.nodes if edge_cost is None else path

    def critical_path(
        self, node_cost: Callable[[Node], SupportsFloat] | None = None, edge_cost: EdgeCost | None = None
    ) -> WeightedPath:
        """The costliest of all paths. A cost that is left out counts 0; if both are, each node counts 1."""
        return WeightedPath(*native.critical_path(self, node_cost, edge_cost))
