"""Tracing a Python function, as a graph or into one."""

from libc.string cimport memset

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.eager cimport adopt_result
from tenonrt._native.graph cimport GraphHandle, adopt_graph
from tenonrt._native.spec cimport make_spec
from tenonrt._native.tensor cimport Data
from tenonrt._native.views cimport take_values, values_of

from tenonrt._tensor import as_result

cdef extern from "tenonrt/trace.h" nogil:
    ctypedef struct tn_trace_options:
        size_t struct_size
        const char *name
        const char **input_names
        size_t input_name_count
        const char **output_names
        size_t output_name_count
        bint skip_transforms, skip_shape_fixation, skip_bake
        tn_device place

    tn_error *tn_trace(tn_function function, void *user, tn_spec **signature, size_t input_count,
                       const tn_trace_options *options, tn_graph **out)
    tn_error *tn_graph_insert(tn_graph *graph, tn_function function, void *user, tn_value_list inputs,
                              tn_value_list *out)
    tn_error *tn_graph_replace(tn_graph *graph, tn_value_list old, tn_function function, void *user,
                               tn_value_list inputs, tn_value_list *out)


cdef int return_all(tn_returns *returns, object results) except -1:
    for result in () if results is None else results if isinstance(results, (list, tuple)) else (results,):
        tensor = as_result(result)
        check(tn_return(returns, (<Data?>tensor).pointer))
    return 0


cdef tn_error *call_function(void *function, tn_data *const *inputs, size_t count,
                             tn_returns *returns) noexcept with gil:
    try:
        return_all(returns, (<object>function)(*[adopt_result(tn_tensor_retain(inputs[i])) for i in range(count)]))
    except BaseException as exception:
        return carry(exception)
    return NULL


def trace(cls, function, list signature not None, name, list input_names not None, list output_names not None,
          bint run_transforms, bint shape_fixation, bint bake, place):
    cdef Scratch scratch = Scratch()
    cdef size_t count = len(signature)
    cdef tn_spec **specs = <tn_spec **>scratch.allocate(count, sizeof(tn_spec *))
    for i in range(count):
        specs[i] = make_spec(scratch, signature[i])
    cdef tn_trace_options options
    memset(&options, 0, sizeof(options))
    options.struct_size = sizeof(options)
    options.name = scratch.text(name)
    options.input_names, options.input_name_count = scratch.texts(input_names), len(input_names)
    options.output_names, options.output_name_count = scratch.texts(output_names), len(output_names)
    options.skip_transforms = not run_transforms
    options.skip_shape_fixation = not shape_fixation
    options.skip_bake = not bake
    options.place = to_device(place)
    cdef tn_graph *graph
    with nogil:
        error = tn_trace(call_function, <void *>function, specs, count, &options, &graph)
    check(error)
    return adopt_graph(cls, graph)


def insert(GraphHandle graph not None, function, list inputs not None):
    cdef Scratch scratch = Scratch()
    cdef tn_value_list values = values_of(scratch, inputs), results
    with nogil:
        error = tn_graph_insert(graph.pointer, call_function, <void *>function, values, &results)
    check(error)
    return take_values(graph, results)


def replace(GraphHandle graph not None, list old_outputs not None, function, list inputs not None):
    cdef Scratch scratch = Scratch()
    cdef tn_value_list old = values_of(scratch, old_outputs), values = values_of(scratch, inputs), results
    with nogil:
        error = tn_graph_replace(graph.pointer, old, call_function, <void *>function, values, &results)
    check(error)
    return take_values(graph, results)
