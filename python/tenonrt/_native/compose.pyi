from tenonrt._native.graph import GraphHandle
from tenonrt.graph._model_graph import ModelGraph

def clone(graph: GraphHandle) -> ModelGraph: ...
