from typing import Any

from tenonrt._native.graph import GraphHandle

def optimize(graph: GraphHandle, max_num_iterations: int) -> dict[str, Any]: ...
