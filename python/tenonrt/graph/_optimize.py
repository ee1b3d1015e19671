"""Optimizing a graph."""

from dataclasses import dataclass

from tenonrt._native import optimize as native
from tenonrt._native.graph import GraphHandle


@dataclass(frozen=True, kw_only=True)
class OptimizeReport:
    """What `ModelGraph.optimize` did. The counts are of operators."""

    iterations: int
    converged: bool
    """Whether the last iteration changed nothing."""
    nodes_before: int
    nodes_after: int


class Optimizing(GraphHandle):
    def optimize(self, *, max_num_iterations: int = 10) -> OptimizeReport:
        """Folds constants and removes dead code until nothing changes. Inputs and outputs keep names and order."""
        return OptimizeReport(**native.optimize(self, max_num_iterations))
