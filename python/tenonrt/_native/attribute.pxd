from libc.stdint cimport int64_t

from tenonrt._native.c cimport tn_graph, tn_spec, tn_string, tn_tensor
from tenonrt._native.core cimport Scratch

cdef extern from "tenonrt/operator.h" nogil:
    ctypedef enum tn_attribute_type:
        TN_ATTRIBUTE_FLOAT, TN_ATTRIBUTE_INT, TN_ATTRIBUTE_STRING, TN_ATTRIBUTE_TENSOR, TN_ATTRIBUTE_GRAPH
        TN_ATTRIBUTE_FLOATS, TN_ATTRIBUTE_INTS, TN_ATTRIBUTE_STRINGS, TN_ATTRIBUTE_TYPE
    ctypedef struct tn_ints:
        const int64_t *items
        size_t count
    ctypedef struct tn_floats:
        const float *items
        size_t count
    ctypedef struct tn_strings:
        const tn_string *items
        size_t count
    ctypedef struct tn_attribute:
        const char *name
        tn_attribute_type type
        float real
        int64_t integer
        tn_string string
        tn_tensor *tensor
        tn_graph *graph
        tn_floats reals
        tn_ints integers
        tn_strings strings
        tn_spec *spec

# As Python values. A subgraph is an instance of `graph_class`.
cdef dict read_attributes(object graph_class, const tn_attribute *attributes, size_t count)

# From what `_attributes.normalize` gives. They borrow from the list and from `scratch`.
cdef tn_attribute *make_attributes(Scratch scratch, list attributes) except NULL
