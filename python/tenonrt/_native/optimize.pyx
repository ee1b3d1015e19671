"""The optimizer."""

from libc.string cimport memset

from tenonrt._native.c cimport *
from tenonrt._native.core cimport check, to_count
from tenonrt._native.graph cimport GraphHandle

cdef extern from "tenonrt/optimize.h" nogil:
    ctypedef struct tn_optimize_options:
        size_t struct_size, max_iterations
    ctypedef struct tn_optimize_report:
        size_t iterations
        bint converged
        size_t nodes_before, nodes_after

    tn_error *tn_graph_optimize(tn_graph *graph, const tn_optimize_options *options, tn_optimize_report **out)
    void tn_optimize_report_release(tn_optimize_report *report)


def optimize(GraphHandle graph not None, max_num_iterations):
    cdef tn_optimize_options options
    memset(&options, 0, sizeof(options))
    options.struct_size = sizeof(options)
    options.max_iterations = to_count(max_num_iterations, "max_num_iterations", 1)
    cdef tn_optimize_report *report
    with nogil:
        error = tn_graph_optimize(graph.pointer, &options, &report)
    check(error)
    try:
        return report[0]
    finally:
        tn_optimize_report_release(report)
