from libc.stdint cimport int64_t

from tenonrt._native.c cimport flag, tn_error, tn_node, tn_op_code
from tenonrt._native.core cimport Scratch
from tenonrt._native.graph cimport GraphHandle

cdef extern from "tenonrt/pattern.h" nogil:
    ctypedef struct tn_pattern_node:
        const tn_op_code *codes
        size_t code_count
        tn_error *(*predicate)(void *user, tn_node *node, flag *accepted) noexcept nogil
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

# A Pattern as it is now, whose predicates are asked about nodes of `graph`. It lives as long as `scratch`.
cdef tn_pattern pattern_of(Scratch scratch, GraphHandle graph, object pattern) except *
