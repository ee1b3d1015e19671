from tenonrt._native.c cimport tn_graph
from tenonrt._native.core cimport Handle
from tenonrt._native.graph cimport GraphHandle

cdef extern from "tenonrt/optimize.h" nogil:
    ctypedef struct tn_transform

cdef class TransformHandle(Handle):
    cdef tn_transform *pointer
    cdef object callbacks

# The Python graph for one that a callback is given: the one being optimized, or a subgraph of it.
cdef GraphHandle handle_of(tn_graph *pointer)
