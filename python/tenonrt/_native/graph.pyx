"""A graph's handle, its inputs and outputs, and preparing it to run."""

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.spec cimport take_spec

cdef extern from "tenonrt/run.h" nogil:
    const char *tn_graph_name(tn_graph *graph)
    bint tn_graph_is_finalized(tn_graph *graph)
    const char *tn_graph_input_name(tn_graph *graph, size_t index)
    const char *tn_graph_output_name(tn_graph *graph, size_t index)
    tn_error *tn_graph_input_spec(tn_graph *graph, size_t index, tn_spec **out)
    tn_error *tn_graph_output_spec(tn_graph *graph, size_t index, tn_spec **out)
    tn_error *tn_graph_to(tn_graph *graph, tn_device device, bint fallback)
    tn_device tn_graph_device(tn_graph *graph)

    tn_error *tn_precision_parse(const char *name, tn_precision *out)
    tn_error *tn_graph_finalize(tn_graph *graph, const tn_finalize_options *options)
    tn_error *tn_graph_shape_domain(tn_graph *graph, size_t input, tn_spec **out)
    tn_error *tn_graph_validate_shapes(tn_graph *graph, const tn_input_shape *shapes, size_t count)

ctypedef tn_error *(*spec_getter)(tn_graph *graph, size_t index, tn_spec **out) noexcept nogil


cdef class GraphHandle(Handle):
    def __dealloc__(self):
        with nogil:
            tn_graph_release(self.pointer)


cdef GraphHandle adopt_graph(object cls, tn_graph *pointer):
    cdef GraphHandle graph
    try:
        graph = new_handle(cls)
    except BaseException:
        tn_graph_release(pointer)
        raise
    graph.pointer = pointer
    return graph


cdef tn_input_shape *make_shapes(Scratch scratch, list shapes) except NULL:
    cdef tn_input_shape *made = <tn_input_shape *>scratch.allocate(len(shapes), sizeof(tn_input_shape))
    for i in range(len(shapes)):
        name, dims = shapes[i]
        if name is not None:
            made[i].name = scratch.text(name)
        made[i].rank = to_int(len(dims))
        made[i].dims = scratch.integers(dims)
    return made


cdef tn_finalize_options make_finalize_options(object precision, object threads) except *:
    cdef tn_finalize_options options = tn_finalize_options(sizeof(tn_finalize_options), <tn_precision>0, 0)
    check(tn_precision_parse(encode(precision), &options.precision))
    if threads is not None:
        options.threads = to_int(to_count(threads, "threads", 1))
    return options


cdef list list_specs(GraphHandle graph, spec_getter get, size_t count):
    cdef tn_spec *spec
    specs = []
    for i in range(count):
        check(get(graph.pointer, i, &spec))
        specs.append(take_spec(spec))
    return specs


def name(GraphHandle graph not None):
    return decode(tn_graph_name(graph.pointer))


def input_names(GraphHandle graph not None):
    return [decode(tn_graph_input_name(graph.pointer, i)) for i in range(tn_graph_input_count(graph.pointer))]


def output_names(GraphHandle graph not None):
    return [decode(tn_graph_output_name(graph.pointer, i)) for i in range(tn_graph_output_count(graph.pointer))]


def input_specs(GraphHandle graph not None):
    return list_specs(graph, tn_graph_input_spec, tn_graph_input_count(graph.pointer))


def output_specs(GraphHandle graph not None):
    return list_specs(graph, tn_graph_output_spec, tn_graph_output_count(graph.pointer))


def shape_domains(GraphHandle graph not None):
    return list_specs(graph, tn_graph_shape_domain, tn_graph_input_count(graph.pointer))


def validate_shapes(GraphHandle graph not None, list shapes not None):
    cdef Scratch scratch = Scratch()
    check(tn_graph_validate_shapes(graph.pointer, make_shapes(scratch, shapes), len(shapes)))


def is_finalized(GraphHandle graph not None):
    return tn_graph_is_finalized(graph.pointer)


def finalize(GraphHandle graph not None, precision, threads):
    cdef tn_finalize_options options = make_finalize_options(precision, threads)
    with nogil:
        error = tn_graph_finalize(graph.pointer, &options)
    check(error)


def device(GraphHandle graph not None):
    cdef tn_device place = tn_graph_device(graph.pointer)
    return <int>place.kind, place.index


def move(GraphHandle graph not None, device, bint fallback):
    cdef tn_device target = to_device(device)
    with nogil:
        error = tn_graph_to(graph.pointer, target, fallback)
    check(error)
