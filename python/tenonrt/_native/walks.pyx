"""Walks and topological orders."""

from cpython.number cimport PyNumber_Index
from libc.stdint cimport uint64_t

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.views cimport *

cdef extern from "tenonrt/walk.h" nogil:
    ctypedef enum tn_walk_direction:
        TN_WALK_BACKWARD
    ctypedef enum tn_visit_action:
        pass
    ctypedef enum tn_topological_order:
        pass

    ctypedef struct tn_walk_options:
        size_t struct_size
        tn_walk_direction direction
        flag skip_shape_lane
        tn_limit max_depth
        tn_limit max_nodes
        tn_node_predicate stop_at
        void *stop_at_user
        tn_edge_predicate edge_filter
        void *edge_filter_user

    tn_error *tn_graph_walk(tn_graph *graph, const tn_node *start, const tn_walk_options *options, tn_node_list *out)
    tn_error *tn_graph_ancestors(tn_graph *graph, const tn_node *node, const tn_walk_options *options,
                                 tn_node_list *out)
    tn_error *tn_graph_descendants(tn_graph *graph, const tn_node *node, const tn_walk_options *options,
                                   tn_node_list *out)
    tn_error *tn_graph_visit(tn_graph *graph, const tn_node *start,
                             tn_error *(*visitor)(void *, tn_node *, tn_visit_action *) noexcept, void *user,
                             const tn_walk_options *options)
    tn_error *tn_graph_topological_order(tn_graph *graph, tn_topological_order order, tn_node_list *out)
    tn_error *tn_graph_random_topological_order(tn_graph *graph, uint64_t seed, tn_node_list *out)
    tn_error *tn_graph_is_topological_order(tn_graph *graph, tn_node_list order, flag *out)
    tn_error *tn_graph_depths(tn_graph *graph, tn_node_numbers *out)
    tn_error *tn_graph_layers(tn_graph *graph, tn_node_lists *out)


cdef tn_limit to_limit(object number, str name) except *:
    return tn_limit(False, 0) if number is None else tn_limit(True, to_count(number, name, 0))


cdef list take_node_lists(GraphHandle graph, tn_node_lists lists):
    cdef bint was_collecting = pause_collector()
    try:
        return [view_nodes(graph, lists.items[i]) for i in range(lists.count)]
    finally:
        resume_collector(was_collecting)
        tn_free_result(lists.items)


cdef tn_error *ask_visitor(void *callback, tn_node *node, tn_visit_action *action) noexcept with gil:
    try:
        answer = (<Callback>callback).function(view_node((<Callback>callback).graph, node))
        action[0] = <tn_visit_action>to_int(answer)
    except BaseException as exception:
        return carry(exception)
    return NULL


cdef class Walk:
    """The bounds of a walk over a graph."""

    cdef GraphHandle graph
    cdef Callback stop_at, edge_filter
    cdef tn_walk_options options

    def __cinit__(self, GraphHandle graph not None, int direction, max_depth, max_nodes, stop_at, edge_filter,
                  bint skip_shape_lane):
        self.graph = graph
        self.options.struct_size = sizeof(tn_walk_options)
        self.options.direction = <tn_walk_direction>direction
        self.options.skip_shape_lane = skip_shape_lane
        self.options.max_depth = to_limit(max_depth, "max_depth")
        self.options.max_nodes = to_limit(max_nodes, "max_nodes")
        if stop_at is not None:
            self.stop_at = Callback(graph, stop_at)
            self.options.stop_at = ask_about_node
            self.options.stop_at_user = <void *>self.stop_at
        if edge_filter is not None:
            self.edge_filter = Callback(graph, edge_filter)
            self.options.edge_filter = ask_about_edge
            self.options.edge_filter_user = <void *>self.edge_filter

    def nodes(self, start):
        cdef tn_node *node = node_of(start)
        cdef tn_node_list found
        with nogil:
            error = tn_graph_walk(self.graph.pointer, node, &self.options, &found)
        check(error)
        return take_nodes(self.graph, found)

    def relatives(self, start):
        cdef tn_node *node = node_of(start)
        cdef tn_node_list found
        with nogil:
            if self.options.direction == TN_WALK_BACKWARD:
                error = tn_graph_ancestors(self.graph.pointer, node, &self.options, &found)
            else:
                error = tn_graph_descendants(self.graph.pointer, node, &self.options, &found)
        check(error)
        return take_nodes(self.graph, found)

    def visit(self, start, visitor):
        cdef Callback callback = Callback(self.graph, visitor)
        check(tn_graph_visit(self.graph.pointer, node_of(start), ask_visitor, <void *>callback, &self.options))


def topological_order(GraphHandle graph not None, int order):
    cdef tn_node_list found
    with nogil:
        error = tn_graph_topological_order(graph.pointer, <tn_topological_order>order, &found)
    check(error)
    return take_nodes(graph, found)


def random_topological_order(GraphHandle graph not None, seed):
    cdef uint64_t bits = PyNumber_Index(seed) & 0xFFFF_FFFF_FFFF_FFFF
    cdef tn_node_list found
    with nogil:
        error = tn_graph_random_topological_order(graph.pointer, bits, &found)
    check(error)
    return take_nodes(graph, found)


def is_topological_order(GraphHandle graph not None, list order not None):
    cdef Scratch scratch = Scratch()
    cdef tn_node_list nodes = nodes_of(scratch, order)
    cdef flag answer
    with nogil:
        error = tn_graph_is_topological_order(graph.pointer, nodes, &answer)
    check(error)
    return answer


def depths(GraphHandle graph not None):
    cdef tn_node_numbers found
    with nogil:
        error = tn_graph_depths(graph.pointer, &found)
    check(error)
    try:
        return map_nodes(view_nodes(graph, found.nodes), [found.numbers[i] for i in range(found.nodes.count)])
    finally:
        tn_free_result(found.nodes.items)


def layers(GraphHandle graph not None):
    cdef tn_node_lists found
    with nogil:
        error = tn_graph_layers(graph.pointer, &found)
    check(error)
    return take_node_lists(graph, found)
