"""Making graphs from graphs."""

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.graph cimport GraphHandle, adopt_graph

cdef extern from "tenonrt/compose.h" nogil:
    tn_error *tn_graph_clone(tn_graph *graph, tn_graph **out)


def clone(GraphHandle graph not None):
    cdef tn_graph *made
    with nogil:
        error = tn_graph_clone(graph.pointer, &made)
    check(error)
    return adopt_graph(type(graph), made)
