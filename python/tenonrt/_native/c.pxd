# The part of the C interface that more than one module uses.

from libc.stdint cimport int64_t, uint32_t

cdef extern from "tenonrt/tenonrt.h" nogil:
    ctypedef bint flag "bool"
    ctypedef struct tn_error
    ctypedef struct tn_graph
    ctypedef struct tn_node
    ctypedef struct tn_spec
    ctypedef struct tn_tensor
    ctypedef struct tn_value
    ctypedef tn_tensor tn_data
    ctypedef void tn_destructor(void *user) noexcept

    ctypedef struct tn_string:
        const char *data
        size_t size

    ctypedef enum tn_dtype:
        TN_UNDEFINED, TN_BOOL, TN_STRING, TN_FLOAT16, TN_FLOAT32, TN_FLOAT64, TN_COMPLEX64, TN_COMPLEX128
        TN_INT8, TN_INT16, TN_INT32, TN_INT64, TN_UINT8, TN_UINT16, TN_UINT32, TN_UINT64

    ctypedef enum tn_type_kind:
        TN_TYPE_TENSOR, TN_TYPE_SEQUENCE

    ctypedef enum tn_device_kind:
        TN_DEVICE_CPU

    ctypedef struct tn_device:
        tn_device_kind kind
        int index

    ctypedef struct tn_input_shape:
        const char *name
        int rank
        const int64_t *dims

    ctypedef enum tn_precision:
        pass

    ctypedef struct tn_finalize_options:
        size_t struct_size
        tn_precision precision
        int threads

    ctypedef enum tn_op_code:
        pass

    ctypedef struct tn_edge:
        tn_node *src
        tn_node *dst
        uint32_t src_port
        uint32_t dst_port

    ctypedef struct tn_node_list:
        tn_node **items
        size_t count

    ctypedef struct tn_value_list:
        tn_value **items
        size_t count

    ctypedef struct tn_edge_list:
        tn_edge *items
        size_t count

    ctypedef tn_error *(*tn_node_predicate "tn_node_predicate *")(void *user, tn_node *node, flag *accepted) noexcept
    ctypedef tn_error *(*tn_edge_predicate "tn_edge_predicate *")(void *user, tn_edge edge, flag *accepted) noexcept

    void tn_free_result(void *items)
    tn_graph *tn_graph_retain(tn_graph *graph)

    tn_data *tn_tensor_retain(tn_data *data)
    void tn_tensor_release(tn_data *data)
    tn_type_kind tn_data_kind(const tn_data *data)

    void tn_graph_release(tn_graph *graph)
    size_t tn_graph_input_count(tn_graph *graph)
    size_t tn_graph_output_count(tn_graph *graph)
