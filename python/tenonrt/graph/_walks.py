"""Walks from a node, and orders of all nodes."""

import enum
from collections.abc import Callable, Iterable

from tenonrt._arguments import instance, listed, wrong_type
from tenonrt._native import walks as native
from tenonrt._native.graph import GraphHandle
from tenonrt.graph._views import Edge, Node


class WalkDirection(enum.Enum):
    """To readers, to producers, or either way at every step."""

    Forward = 0
    Backward = 1
    Both = 2


class VisitAction(enum.Enum):
    """What a visitor answers: go on, do not go past this node, or end the walk."""

    Continue = 0
    Prune = 1
    Stop = 2


class TopologicalOrder(enum.Enum):
    """Which of the valid orders `ModelGraph.topological_order` gives."""

    Default = 0
    """That of `nodes()`."""
    BreadthFirst = 1
    """Layer by layer."""
    DepthFirst = 2
    """Each branch as far as it can go."""
    MinMemory = 3
    """A heuristic for a low peak of live bytes, which is never above Default's. A dynamic dim counts as 1."""


class Walking(GraphHandle):
    def walk(
        self,
        start: Node,
        *,
        direction: WalkDirection = WalkDirection.Forward,
        max_depth: int | None = None,
        max_nodes: int | None = None,
        stop_at: Callable[[Node], object] | None = None,
        edge_filter: Callable[[Edge], object] | None = None,
        skip_shape_lane: bool = False,
    ) -> list[Node]:
        """The nodes that `start` reaches, breadth first, beginning with itself.

        A walk that would list more than `max_nodes` is refused. A node that `stop_at` accepts is listed but not passed;
        `start` is not asked. Only the edges that `edge_filter` accepts are followed. The shape lane is Shape, Size, and
        each operator that has in-edges and all of them from the lane.
        """
        way = instance("direction", direction, WalkDirection).value
        return native.Walk(self, way, max_depth, max_nodes, stop_at, edge_filter, skip_shape_lane).nodes(start)

    def ancestors(
        self,
        node: Node,
        *,
        max_depth: int | None = None,
        max_nodes: int | None = None,
        stop_at: Callable[[Node], object] | None = None,
        edge_filter: Callable[[Edge], object] | None = None,
        skip_shape_lane: bool = False,
    ) -> list[Node]:
        """A `walk` backward, without `node`."""
        way = WalkDirection.Backward.value
        return native.Walk(self, way, max_depth, max_nodes, stop_at, edge_filter, skip_shape_lane).relatives(node)

    def descendants(
        self,
        node: Node,
        *,
        max_depth: int | None = None,
        max_nodes: int | None = None,
        stop_at: Callable[[Node], object] | None = None,
        edge_filter: Callable[[Edge], object] | None = None,
        skip_shape_lane: bool = False,
    ) -> list[Node]:
        """A `walk` forward, without `node`."""
        way = WalkDirection.Forward.value
        return native.Walk(self, way, max_depth, max_nodes, stop_at, edge_filter, skip_shape_lane).relatives(node)

    def visit(
        self,
        start: Node,
        visitor: Callable[[Node], VisitAction | None],
        *,
        direction: WalkDirection = WalkDirection.Forward,
        max_depth: int | None = None,
        max_nodes: int | None = None,
        stop_at: Callable[[Node], object] | None = None,
        edge_filter: Callable[[Edge], object] | None = None,
        skip_shape_lane: bool = False,
    ) -> None:
        """Shows `visitor` each node of a `walk`. It answers a VisitAction, or None to go on, and may only read."""
        if not callable(visitor):
            raise wrong_type("visitor", "callable", visitor)

        def ask(node: Node) -> int:
            answer = visitor(node)
            return instance("a visitor's answer", VisitAction.Continue if answer is None else answer, VisitAction).value

        way = instance("direction", direction, WalkDirection).value
        native.Walk(self, way, max_depth, max_nodes, stop_at, edge_filter, skip_shape_lane).visit(start, ask)

    def topological_order(self, order: TopologicalOrder = TopologicalOrder.Default) -> list[Node]:
        """Every node, each after those that it reads."""
        return native.topological_order(self, instance("order", order, TopologicalOrder).value)

    def random_topological_order(self, seed: int) -> list[Node]:
        """One of the valid orders, which the low 64 bits of `seed` fix."""
        return native.random_topological_order(self, seed)

    def is_topological_order(self, order: Iterable[Node]) -> bool:
        """Whether `order` holds every node once, each after those that it reads."""
        return native.is_topological_order(self, listed("order", order))

    def depths(self) -> dict[Node, int]:
        """For each node, the most edges on a path that ends at it."""
        return native.depths(self)

    def layers(self) -> list[list[Node]]:
        """The nodes of depth 0, of depth 1, and so on."""
        return native.layers(self)

    def topological_generations(self) -> list[list[Node]]:
        """`layers`, by networkx's name."""
        return self.layers()
