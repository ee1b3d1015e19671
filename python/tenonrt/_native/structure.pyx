"""Dominators, regions, cones and connectivity."""

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.graph cimport GraphHandle
from tenonrt._native.views cimport *
from tenonrt._native.walks cimport *

cdef extern from "tenonrt/structure.h" nogil:
    const size_t TN_NO_DOMINATOR

    tn_error *tn_graph_dominators(tn_graph *graph, tn_node_numbers *out)
    tn_error *tn_graph_post_dominators(tn_graph *graph, tn_node_numbers *out)
    tn_error *tn_graph_split_points(tn_graph *graph, tn_node_list *out)
    tn_error *tn_graph_merge_point(tn_graph *graph, const tn_node *a, const tn_node *b, tn_node **out)
    tn_error *tn_graph_between(tn_graph *graph, const tn_node *src, const tn_node *dst, tn_node_list *out)
    tn_error *tn_graph_region(tn_graph *graph, const tn_node *entry, const tn_node *exit, tn_node_list *out)
    tn_error *tn_graph_producer_cone(tn_graph *graph, tn_node_list nodes, tn_node_list *out)
    tn_error *tn_graph_consumer_cone(tn_graph *graph, tn_node_list nodes, tn_node_list *out)
    tn_error *tn_graph_is_convex(tn_graph *graph, tn_node_list nodes, flag *out)
    tn_error *tn_graph_lowest_common_ancestors(tn_graph *graph, const tn_node *a, const tn_node *b, tn_node_list *out)
    tn_error *tn_graph_weakly_connected_components(tn_graph *graph, tn_node_lists *out)
    tn_error *tn_graph_find_cycle(tn_graph *graph, tn_node_list *out)
    tn_error *tn_graph_would_create_cycle(tn_graph *graph, const tn_node *src, const tn_node *dst, flag *out)

ctypedef tn_error *(*graph_query)(tn_graph *, tn_node_list *) noexcept nogil
ctypedef tn_error *(*pair_query)(tn_graph *, const tn_node *, const tn_node *, tn_node_list *) noexcept nogil
ctypedef tn_error *(*set_query)(tn_graph *, tn_node_list, tn_node_list *) noexcept nogil


cdef list ask_of_graph(graph_query query, GraphHandle graph):
    cdef tn_node_list found
    with nogil:
        error = query(graph.pointer, &found)
    check(error)
    return take_nodes(graph, found)


cdef list ask_of_pair(pair_query query, GraphHandle graph, a, b):
    cdef tn_node *first = node_of(a)
    cdef tn_node *second = node_of(b)
    cdef tn_node_list found
    with nogil:
        error = query(graph.pointer, first, second, &found)
    check(error)
    return take_nodes(graph, found)


cdef list ask_of_set(set_query query, GraphHandle graph, list views):
    cdef Scratch scratch = Scratch()
    cdef tn_node_list nodes = nodes_of(scratch, views), found
    with nogil:
        error = query(graph.pointer, nodes, &found)
    check(error)
    return take_nodes(graph, found)


def dominators(GraphHandle graph not None, bint post):
    cdef tn_node_numbers found
    with nogil:
        error = tn_graph_post_dominators(graph.pointer, &found) if post else tn_graph_dominators(graph.pointer, &found)
    check(error)
    cdef bint was_collecting = pause_collector()
    try:
        views = view_nodes(graph, found.nodes)
        return map_nodes(views, [None if found.numbers[i] == TN_NO_DOMINATOR else views[found.numbers[i]]
                                 for i in range(found.nodes.count)])
    finally:
        resume_collector(was_collecting)
        tn_free_result(found.nodes.items)


def split_points(GraphHandle graph not None):
    return ask_of_graph(tn_graph_split_points, graph)


def merge_point(GraphHandle graph not None, a, b):
    cdef tn_node *first = node_of(a)
    cdef tn_node *second = node_of(b)
    cdef tn_node *found
    with nogil:
        error = tn_graph_merge_point(graph.pointer, first, second, &found)
    check(error)
    return view_node(graph, found)


def between(GraphHandle graph not None, src, dst):
    return ask_of_pair(tn_graph_between, graph, src, dst)


def region(GraphHandle graph not None, entry, exit):
    return ask_of_pair(tn_graph_region, graph, entry, exit)


def lowest_common_ancestors(GraphHandle graph not None, a, b):
    return ask_of_pair(tn_graph_lowest_common_ancestors, graph, a, b)


def producer_cone(GraphHandle graph not None, list nodes not None):
    return ask_of_set(tn_graph_producer_cone, graph, nodes)


def consumer_cone(GraphHandle graph not None, list nodes not None):
    return ask_of_set(tn_graph_consumer_cone, graph, nodes)


def is_convex(GraphHandle graph not None, list nodes not None):
    cdef Scratch scratch = Scratch()
    cdef tn_node_list chosen = nodes_of(scratch, nodes)
    cdef flag answer
    with nogil:
        error = tn_graph_is_convex(graph.pointer, chosen, &answer)
    check(error)
    return answer


def components(GraphHandle graph not None):
    cdef tn_node_lists found
    with nogil:
        error = tn_graph_weakly_connected_components(graph.pointer, &found)
    check(error)
    return take_node_lists(graph, found)


def find_cycle(GraphHandle graph not None):
    return ask_of_graph(tn_graph_find_cycle, graph)


def would_create_cycle(GraphHandle graph not None, src, dst):
    cdef tn_node *first = node_of(src)
    cdef tn_node *second = node_of(dst)
    cdef flag answer
    with nogil:
        error = tn_graph_would_create_cycle(graph.pointer, first, second, &answer)
    check(error)
    return answer
