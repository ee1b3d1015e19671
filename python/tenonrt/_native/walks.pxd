from tenonrt._native.c cimport flag, tn_node_list
from tenonrt._native.graph cimport GraphHandle

cdef extern from "tenonrt/walk.h" nogil:
    ctypedef struct tn_limit:
        flag is_set
        size_t most

    ctypedef struct tn_node_lists:
        tn_node_list *items
        size_t count

    ctypedef struct tn_node_numbers:
        tn_node_list nodes
        size_t *numbers

# None is no limit.
cdef tn_limit to_limit(object number, str name) except *

# Frees the lists.
cdef list take_node_lists(GraphHandle graph, tn_node_lists lists)
