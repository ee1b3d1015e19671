from typing import Any

from tenonrt._feeds import Feeds
from tenonrt._native.graph import GraphHandle
from tenonrt.graph._bench import BenchOptions

def bench(
    graph: GraphHandle, inputs: Feeds | None, shapes: list[tuple[str | None, list[int]]] | None, options: BenchOptions
) -> tuple[dict[str, Any], list[tuple[str, str, float, float, float]], str]: ...
