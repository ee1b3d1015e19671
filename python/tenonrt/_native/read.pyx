"""Listing and finding what a graph holds."""

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.graph cimport GraphHandle
from tenonrt._native.views cimport *

cdef extern from "tenonrt/node.h" nogil:
    tn_error *tn_graph_nodes(tn_graph *graph, tn_node_list *out)
    tn_error *tn_graph_edges(tn_graph *graph, tn_edge_list *out)
    tn_error *tn_graph_edges_between(tn_graph *graph, const tn_node *src, const tn_node *dst, tn_edge_list *out)
    tn_error *tn_graph_constants(tn_graph *graph, tn_value_list *out)
    tn_error *tn_graph_node(tn_graph *graph, const char *name, tn_node **out)
    tn_error *tn_graph_value(tn_graph *graph, const char *name, tn_value **out)
    tn_error *tn_graph_find_nodes(tn_graph *graph, tn_op_code code, tn_node_list *out)
    tn_error *tn_graph_find_nodes_if(tn_graph *graph, tn_node_predicate predicate, void *user, tn_node_list *out)
    tn_error *tn_graph_summary(tn_graph *graph, char **out)
    size_t tn_graph_metadata_count(tn_graph *graph)
    tn_string tn_graph_metadata_key(tn_graph *graph, size_t index)
    tn_string tn_graph_metadata_value(tn_graph *graph, size_t index)


def nodes(GraphHandle graph not None):
    cdef tn_node_list found
    with nogil:
        error = tn_graph_nodes(graph.pointer, &found)
    check(error)
    return take_nodes(graph, found)


def edges(GraphHandle graph not None):
    cdef tn_edge_list found
    with nogil:
        error = tn_graph_edges(graph.pointer, &found)
    check(error)
    return take_edges(graph, found)


def edges_between(GraphHandle graph not None, src, dst):
    cdef tn_edge_list found
    check(tn_graph_edges_between(graph.pointer, node_of(src), node_of(dst), &found))
    return take_edges(graph, found)


def constants(GraphHandle graph not None):
    cdef tn_value_list found
    check(tn_graph_constants(graph.pointer, &found))
    return take_values(graph, found)


def node(GraphHandle graph not None, name):
    cdef tn_node *found
    check(tn_graph_node(graph.pointer, encode(name), &found))
    return view_node(graph, found)


def value(GraphHandle graph not None, name):
    cdef tn_value *found
    check(tn_graph_value(graph.pointer, encode(name), &found))
    return view_value(graph, found)


def find_by_code(GraphHandle graph not None, int code):
    cdef tn_node_list found
    check(tn_graph_find_nodes(graph.pointer, <tn_op_code>code, &found))
    return take_nodes(graph, found)


def find_by_predicate(GraphHandle graph not None, predicate):
    cdef Callback callback = Callback(graph, predicate)
    cdef tn_node_list found
    check(tn_graph_find_nodes_if(graph.pointer, ask_about_node, <void *>callback, &found))
    return take_nodes(graph, found)


def summary(GraphHandle graph not None):
    cdef char *text
    check(tn_graph_summary(graph.pointer, &text))
    try:
        return decode(text)
    finally:
        tn_free_result(text)


def metadata(GraphHandle graph not None):
    cdef tn_graph *pointer = graph.pointer
    return {decode_string(tn_graph_metadata_key(pointer, i)): decode_string(tn_graph_metadata_value(pointer, i))
            for i in range(tn_graph_metadata_count(pointer))}
