"""Saving and pickling a graph."""

from libc.stdint cimport int64_t

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.graph cimport GraphHandle, adopt_graph
from tenonrt._native.tensor cimport Data, adopt_data

cdef extern from "tenonrt/save.h" nogil:
    ctypedef enum tn_external_data:
        TN_EXTERNAL_IF_NEEDED, TN_EXTERNAL_ALWAYS, TN_EXTERNAL_NEVER
    ctypedef struct tn_save_options:
        size_t struct_size
        int64_t opset
        tn_external_data external_data

    tn_error *tn_graph_save(tn_graph *graph, const char *path, const tn_save_options *options)
    tn_error *tn_graph_pickle(tn_graph *graph, tn_data **out)
    tn_error *tn_graph_unpickle(const tn_data *pickle, tn_graph **out)


def save(GraphHandle graph not None, const char *path, opset, external_data):
    cdef tn_save_options options = tn_save_options(sizeof(tn_save_options), 0, TN_EXTERNAL_IF_NEEDED)
    if opset is not None:
        options.opset = to_count(opset, "opset", 13)
    if external_data is not None:
        options.external_data = TN_EXTERNAL_ALWAYS if external_data else TN_EXTERNAL_NEVER
    with nogil:
        error = tn_graph_save(graph.pointer, path, &options)
    check(error)


def pickle(GraphHandle graph not None):
    cdef tn_data *made
    with nogil:
        error = tn_graph_pickle(graph.pointer, &made)
    check(error)
    return adopt_data(Data, made)


def unpickle(cls, Data pickle not None):
    cdef tn_graph *made
    with nogil:
        error = tn_graph_unpickle(pickle.pointer, &made)
    check(error)
    return adopt_graph(cls, made)
