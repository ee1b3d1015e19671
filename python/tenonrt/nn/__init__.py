"""Layers with PyTorch's arguments, parameter names and layouts, so that its checkpoints load. They are for inference.

A module computes with eager operators, so `trace` and `compile` take it as they take any function.
"""

from tenonrt.nn._activations import ELU as ELU
from tenonrt.nn._activations import GELU as GELU
from tenonrt.nn._activations import SELU as SELU
from tenonrt.nn._activations import Hardsigmoid as Hardsigmoid
from tenonrt.nn._activations import Hardswish as Hardswish
from tenonrt.nn._activations import Hardtanh as Hardtanh
from tenonrt.nn._activations import LeakyReLU as LeakyReLU
from tenonrt.nn._activations import LogSoftmax as LogSoftmax
from tenonrt.nn._activations import Mish as Mish
from tenonrt.nn._activations import PReLU as PReLU
from tenonrt.nn._activations import ReLU as ReLU
from tenonrt.nn._activations import ReLU6 as ReLU6
from tenonrt.nn._activations import Sigmoid as Sigmoid
from tenonrt.nn._activations import SiLU as SiLU
from tenonrt.nn._activations import Softmax as Softmax
from tenonrt.nn._activations import Softplus as Softplus
from tenonrt.nn._activations import Tanh as Tanh
from tenonrt.nn._attention import MultiheadAttention as MultiheadAttention
from tenonrt.nn._containers import ModuleDict as ModuleDict
from tenonrt.nn._containers import ModuleList as ModuleList
from tenonrt.nn._containers import Sequential as Sequential
from tenonrt.nn._layers import Dropout as Dropout
from tenonrt.nn._layers import Dropout2d as Dropout2d
from tenonrt.nn._layers import Embedding as Embedding
from tenonrt.nn._layers import Flatten as Flatten
from tenonrt.nn._layers import Identity as Identity
from tenonrt.nn._layers import Linear as Linear
from tenonrt.nn._module import IncompatibleKeys as IncompatibleKeys
from tenonrt.nn._module import Module as Module
from tenonrt.nn._module import Parameter as Parameter
from tenonrt.nn._normalization import BatchNorm1d as BatchNorm1d
from tenonrt.nn._normalization import BatchNorm2d as BatchNorm2d
from tenonrt.nn._normalization import GroupNorm as GroupNorm
from tenonrt.nn._normalization import LayerNorm as LayerNorm
from tenonrt.nn._normalization import RMSNorm as RMSNorm
from tenonrt.nn._windows import AdaptiveAvgPool1d as AdaptiveAvgPool1d
from tenonrt.nn._windows import AdaptiveAvgPool2d as AdaptiveAvgPool2d
from tenonrt.nn._windows import AvgPool1d as AvgPool1d
from tenonrt.nn._windows import AvgPool2d as AvgPool2d
from tenonrt.nn._windows import Conv1d as Conv1d
from tenonrt.nn._windows import Conv2d as Conv2d
from tenonrt.nn._windows import Conv3d as Conv3d
from tenonrt.nn._windows import MaxPool1d as MaxPool1d
from tenonrt.nn._windows import MaxPool2d as MaxPool2d
