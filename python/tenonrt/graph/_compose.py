"""Making graphs from graphs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tenonrt._native import compose as native
from tenonrt._native.graph import GraphHandle

if TYPE_CHECKING:
    from tenonrt.graph._model_graph import ModelGraph


class Composing(GraphHandle):
    def clone(self) -> ModelGraph:
        """An equal graph that shares this one's weights. Clone before `finalize`, which gives the weights up."""
        return native.clone(self)
