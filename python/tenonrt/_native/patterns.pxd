from libc.stdint cimport int64_t

from tenonrt._native.c cimport tn_node_predicate, tn_op_code
from tenonrt._native.core cimport Scratch
from tenonrt._native.graph cimport GraphHandle

cdef extern from "tenonrt/pattern.h" nogil:
    ctypedef struct tn_pattern_node:
        const tn_op_code *codes
        size_t code_count
        tn_node_predicate predicate
        void *user

    ctypedef struct tn_pattern_edge:
        size_t src
        size_t dst
        int64_t src_port
        int64_t dst_port

    ctypedef struct tn_pattern:
        size_t struct_size
        const tn_pattern_node *nodes
        size_t node_count
        const tn_pattern_edge *edges
        size_t edge_count

# A Pattern as it is now, which lives as long as `scratch`. `ask` is handed each predicate: as a Callback on `graph`, or
# bare if that is None.
cdef tn_pattern pattern_of(Scratch scratch, object pattern, tn_node_predicate ask, GraphHandle graph) except *
