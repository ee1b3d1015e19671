"""A function for each operator, which computes at once, or inside `trace` is recorded.

Inputs go by position or by name, and attributes by keyword, with the meaning that ONNX's opset 27 gives them. A number
or a list becomes a constant: int64 at a port for shapes or indices, and elsewhere of the dtype of the tensors beside
it. A function returns a Tensor, or a tuple if there are several; `num_outputs` asks for optional ones.
"""

from tenonrt._operators import make_functions as _make_functions

globals().update(_make_functions())
