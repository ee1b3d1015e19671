"""A function that captures itself."""

from libc.stdint cimport uint64_t
from libc.string cimport memset

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *
from tenonrt._native.eager cimport adopt_result
from tenonrt._native.graph cimport adopt_graph, make_finalize_options
from tenonrt._native.spec cimport make_spec
from tenonrt._native.tensor cimport Data
from tenonrt._native.trace cimport call_function, tn_function

cdef extern from "tenonrt/compile.h" nogil:
    enum:
        TN_MAX_RECAPTURES
    ctypedef struct tn_compiled
    ctypedef struct tn_dynamic_axis:
        const char *input
        int axis
        const char *name
    ctypedef struct tn_capture_options:
        size_t struct_size
        bint skip_transforms, skip_bake, specialize, has_precision
        const tn_dynamic_axis *dynamic_axes
        size_t dynamic_axis_count
        tn_device place
        tn_precision precision
        tn_error *(*on_fallback)(void *user, const tn_error *reason) noexcept
    ctypedef struct tn_call_options:
        size_t struct_size
        void *user
        uint64_t variant
    ctypedef struct tn_data_list:
        tn_data **items
        size_t count

    const char *tn_error_message(const tn_error *error)
    tn_error *tn_compile(tn_function function, void *user, tn_destructor *destroy, tn_spec **signature,
                         size_t input_count, const tn_capture_options *options, tn_compiled **out)
    void tn_compiled_release(tn_compiled *compiled)
    void tn_data_list_release(tn_data_list results)
    tn_error *tn_compiled_call(tn_compiled *compiled, tn_data **inputs, size_t input_count,
                               const tn_call_options *options, tn_data_list *out)
    int tn_compiled_state(const tn_compiled *compiled)
    size_t tn_compiled_recaptures(const tn_compiled *compiled)
    tn_error *tn_compiled_reset(tn_compiled *compiled)
    tn_error *tn_compiled_take_graph(tn_compiled *compiled, tn_graph **out)

MAX_RECAPTURES = TN_MAX_RECAPTURES


cdef tn_error *report_fallback(void *call, const tn_error *reason) noexcept with gil:
    try:
        (<object>call).reason = decode(tn_error_message(reason))
    except BaseException as exception:
        return carry(exception)
    return NULL


cdef class Compiled:
    """Holds no Python object, so that the collector sees every cycle; each call brings its own function."""

    cdef tn_compiled *pointer

    def __cinit__(self, list signature not None, list dynamic_axes not None, bint run_transforms, bint bake,
                  bint specialize, place, precision):
        cdef Scratch scratch = Scratch()
        cdef tn_spec **specs = <tn_spec **>scratch.allocate(len(signature), sizeof(tn_spec *))
        for i, description in enumerate(signature):
            specs[i] = make_spec(scratch, description)
        cdef tn_dynamic_axis *axes = <tn_dynamic_axis *>scratch.allocate(len(dynamic_axes), sizeof(tn_dynamic_axis))
        for i, (input, axis, name) in enumerate(dynamic_axes):
            axes[i] = tn_dynamic_axis(scratch.text(input), to_int(axis), scratch.text(name))
        cdef tn_capture_options options
        memset(&options, 0, sizeof(options))
        options.struct_size = sizeof(options)
        options.skip_transforms, options.skip_bake, options.specialize = not run_transforms, not bake, specialize
        options.dynamic_axes, options.dynamic_axis_count = axes, len(dynamic_axes)
        options.place = to_device(place)
        options.has_precision, options.precision = True, make_finalize_options(precision, None).precision
        options.on_fallback = report_fallback
        check(tn_compile(call_function, NULL, NULL, specs, len(signature), &options, &self.pointer))

    def __dealloc__(self):
        tn_compiled_release(self.pointer)

    def call(self, function not None, list tensors not None, uint64_t variant):
        cdef Scratch scratch = Scratch()
        cdef size_t count = len(tensors)
        cdef tn_data **inputs = <tn_data **>scratch.allocate(count, sizeof(tn_data *))
        for i in range(count):
            inputs[i] = (<Data?>tensors[i]).pointer
        cdef tn_call_options options = tn_call_options(sizeof(tn_call_options), <void *>function, variant)
        cdef tn_data_list results
        with nogil:
            error = tn_compiled_call(self.pointer, inputs, count, &options, &results)
        check(error)
        try:
            return [as_python(results.items[i], tensors) for i in range(results.count)]
        finally:
            tn_data_list_release(results)

    def state(self):
        return tn_compiled_state(self.pointer)

    def recaptures(self):
        return tn_compiled_recaptures(self.pointer)

    def reset(self):
        with nogil:
            error = tn_compiled_reset(self.pointer)
        check(error)

    def take_graph(self, cls):
        cdef tn_graph *graph
        with nogil:
            error = tn_compiled_take_graph(self.pointer, &graph)
        check(error)
        return adopt_graph(cls, graph)


cdef object as_python(tn_data *result, list arguments):
    for argument in arguments:
        if (<Data>argument).pointer == result:
            return argument
    return adopt_result(tn_tensor_retain(result))
