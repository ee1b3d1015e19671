"""Finding nodes by pattern and by name."""

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.views cimport *

cdef extern from "tenonrt/pattern.h" nogil:
    enum: TN_ANY_PORT

    ctypedef enum tn_name_match:
        pass

    tn_error *tn_graph_find_pattern(tn_graph *graph, const tn_pattern *pattern, tn_node_list *out)
    tn_error *tn_graph_explain_mismatch(tn_graph *graph, const tn_pattern *pattern, size_t place, tn_node *node,
                                        char **out)
    tn_error *tn_graph_find_nodes_by_name(tn_graph *graph, const char *regex, tn_name_match match, tn_node_list *out)


cdef int fill_node(Scratch scratch, entry, tn_node_predicate ask, GraphHandle graph, tn_pattern_node *node) except -1:
    cdef tn_op_code *codes
    if isinstance(entry, tuple):
        codes = <tn_op_code *>scratch.allocate(len(entry), sizeof(tn_op_code))
        for i, code in enumerate(entry):
            codes[i] = <tn_op_code>to_int(code)
        node.codes, node.code_count = codes, len(entry)
    elif entry is not None:
        callback = entry if graph is None else Callback(graph, entry)
        scratch.kept.append(callback)
        node.predicate, node.user = ask, <void *>callback
    return 0


cdef int64_t port_of(port) except -2:
    return TN_ANY_PORT if port is None else to_count(port, "a port of a pattern", 0)


cdef size_t place_of(place) except? 0:
    return <size_t>to_count(place, "a place in a pattern", 0)


cdef tn_pattern pattern_of(Scratch scratch, object pattern, tn_node_predicate ask, GraphHandle graph) except *:
    cdef tuple entries = tuple(pattern._entries), links = tuple(pattern._edges)
    cdef tn_pattern_node *nodes = <tn_pattern_node *>scratch.allocate(len(entries), sizeof(tn_pattern_node))
    cdef tn_pattern_edge *edges = <tn_pattern_edge *>scratch.allocate(len(links), sizeof(tn_pattern_edge))
    cdef size_t i
    for i, entry in enumerate(entries):
        fill_node(scratch, entry, ask, graph, &nodes[i])
    for i, (src, dst, src_port, dst_port) in enumerate(links):
        edges[i] = tn_pattern_edge(place_of(src), place_of(dst), port_of(src_port), port_of(dst_port))
    return tn_pattern(sizeof(tn_pattern), nodes, len(entries), edges, len(links))


def find_pattern(GraphHandle graph not None, pattern):
    cdef Scratch scratch = Scratch()
    cdef tn_pattern wanted = pattern_of(scratch, pattern, ask_about_node, graph)
    cdef tn_node_list found
    with nogil:
        error = tn_graph_find_pattern(graph.pointer, &wanted, &found)
    check(error)
    nodes = take_nodes(graph, found)
    return [nodes[start:start + wanted.node_count] for start in range(0, len(nodes), wanted.node_count)]


def explain_mismatch(GraphHandle graph not None, pattern, place, node):
    cdef Scratch scratch = Scratch()
    cdef tn_pattern wanted = pattern_of(scratch, pattern, ask_about_node, graph)
    cdef size_t at = place_of(place)
    cdef tn_node *anchor = node_of(node)
    cdef char *text
    with nogil:
        error = tn_graph_explain_mismatch(graph.pointer, &wanted, at, anchor, &text)
    check(error)
    try:
        return decode(text) if text else None
    finally:
        tn_free_result(text)


def find_by_name(GraphHandle graph not None, regex, int match):
    cdef bytes encoded = encode(regex)
    cdef const char *source = encoded
    cdef tn_node_list found
    with nogil:
        error = tn_graph_find_nodes_by_name(graph.pointer, source, <tn_name_match>match, &found)
    check(error)
    return take_nodes(graph, found)
