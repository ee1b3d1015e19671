"""The graph of a model, and what its methods take and give."""

from tenonrt.graph._bench import BenchOptions, BenchReport, FeedFill, StepTime
from tenonrt.graph._compile import CompileOptions
from tenonrt.graph._model_graph import ModelGraph
from tenonrt.graph._op_code import OpCode
from tenonrt.graph._optimize import OptimizeReport
from tenonrt.graph._shapes import DimDomain, DimKind, InputShape, ShapeDomain
from tenonrt.graph._value import Value, ValueKind

__all__ = [
    "BenchOptions",
    "BenchReport",
    "CompileOptions",
    "DimDomain",
    "DimKind",
    "FeedFill",
    "InputShape",
    "ModelGraph",
    "OpCode",
    "OptimizeReport",
    "ShapeDomain",
    "StepTime",
    "Value",
    "ValueKind",
]
