from tenonrt._native.c cimport tn_finalize_options, tn_graph, tn_input_shape
from tenonrt._native.core cimport Handle, Scratch

cdef class GraphHandle(Handle):
    cdef tn_graph *pointer
    # Node views by id, kept since making them is most of a query's time. They hold `twin`, a second handle of the same
    # graph that keeps none, so that no cycle delays the release of the weights.
    cdef list node_views
    cdef GraphHandle twin
    cdef bint is_twin

# An instance of `cls`, a subclass of GraphHandle, which takes the reference over.
cdef GraphHandle adopt_graph(object cls, tn_graph *pointer)

# From pairs of a name, or None, and a list of dims.
cdef tn_input_shape *make_shapes(Scratch scratch, list shapes) except NULL

cdef tn_finalize_options make_finalize_options(object precision, object threads) except *
