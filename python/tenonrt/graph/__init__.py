"""The graph of a model, and what its methods take and give."""

from tenonrt.graph._bench import BenchOptions as BenchOptions
from tenonrt.graph._bench import BenchReport as BenchReport
from tenonrt.graph._bench import FeedFill as FeedFill
from tenonrt.graph._bench import StepTime as StepTime
from tenonrt.graph._compile import CompileOptions as CompileOptions
from tenonrt.graph._cuts import ValueCut as ValueCut
from tenonrt.graph._model_graph import ModelGraph as ModelGraph
from tenonrt.graph._op_code import OpCode as OpCode
from tenonrt.graph._optimize import OptimizeReport as OptimizeReport
from tenonrt.graph._paths import MAX_PATHS_WITHOUT_LIMIT as MAX_PATHS_WITHOUT_LIMIT
from tenonrt.graph._paths import WeightedPath as WeightedPath
from tenonrt.graph._shapes import DimDomain as DimDomain
from tenonrt.graph._shapes import DimKind as DimKind
from tenonrt.graph._shapes import InputShape as InputShape
from tenonrt.graph._shapes import ShapeDomain as ShapeDomain
from tenonrt.graph._views import Edge as Edge
from tenonrt.graph._views import Node as Node
from tenonrt.graph._views import NodeKind as NodeKind
from tenonrt.graph._views import Value as Value
from tenonrt.graph._views import ValueKind as ValueKind
from tenonrt.graph._walks import TopologicalOrder as TopologicalOrder
from tenonrt.graph._walks import VisitAction as VisitAction
from tenonrt.graph._walks import WalkDirection as WalkDirection
