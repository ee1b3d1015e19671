"""What follows from a graph's paths: dominators, regions, cones and connectivity."""

from collections.abc import Iterable

from tenonrt._arguments import listed
from tenonrt._native import structure as native
from tenonrt._native.graph import GraphHandle
from tenonrt.graph._views import Node


class Structure(GraphHandle):
    def dominators(self) -> dict[Node, Node | None]:
        """For each node, the nearest other node that every path crosses before it, or None.

        Paths lead from an input node to a node that produces an output. A node on no such path maps to None.
        """
        return native.dominators(self, False)

    def post_dominators(self) -> dict[Node, Node | None]:
        """As `dominators`, but the nearest that every path crosses after it."""
        return native.dominators(self, True)

    def split_points(self) -> list[Node]:
        """The operators that every path from an input to an output crosses."""
        return native.split_points(self)

    def merge_point(self, a: Node, b: Node) -> Node | None:
        """The nearest node that post-dominates both, which may be one of them."""
        return native.merge_point(self, a, b)

    def between(self, src: Node, dst: Node) -> list[Node]:
        """Every node on a path from `src` to `dst`, with both ends."""
        return native.between(self, src, dst)

    def region(self, entry: Node, exit: Node) -> list[Node]:
        """As `between`, but refused unless `entry` dominates `exit` and `exit` post-dominates `entry`."""
        return native.region(self, entry, exit)

    def producer_cone(self, nodes: Iterable[Node]) -> list[Node]:
        """These nodes and all their ancestors."""
        return native.producer_cone(self, listed("nodes", nodes))

    def consumer_cone(self, nodes: Iterable[Node]) -> list[Node]:
        """These nodes and all their descendants."""
        return native.consumer_cone(self, listed("nodes", nodes))

    def is_convex(self, nodes: Iterable[Node]) -> bool:
        """Whether no path leaves these nodes and comes back, so that they can be cut out as one piece."""
        return native.is_convex(self, listed("nodes", nodes))

    def lowest_common_ancestors(self, a: Node, b: Node) -> list[Node]:
        """The common ancestors that lead to no other. A node is its own ancestor."""
        return native.lowest_common_ancestors(self, a, b)

    def weakly_connected_components(self) -> list[list[Node]]:
        """The sets of nodes that edges join, whatever their direction. A shared constant joins nothing."""
        return native.components(self)

    def find_cycle(self) -> list[Node] | None:
        """The nodes of a cycle, or None. Loading and editing refuse a cycle, so this checks the graph's integrity."""
        return native.find_cycle(self) or None

    def would_create_cycle(self, src: Node, dst: Node) -> bool:
        """Whether a new edge from `src` to `dst` would close a cycle."""
        return native.would_create_cycle(self, src, dst)
