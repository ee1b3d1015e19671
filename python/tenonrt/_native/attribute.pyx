"""The attributes of operators."""

from tenonrt._native.c cimport tn_graph_retain, tn_tensor_retain
from tenonrt._native.core cimport decode, decode_string, to_int, to_int64
from tenonrt._native.graph cimport GraphHandle, adopt_graph
from tenonrt._native.spec cimport make_spec, take_spec
from tenonrt._native.tensor cimport Data, adopt_data

# The modules of Tensor and TensorSpec import this one, so it looks the classes up when it needs them.
import tenonrt

cdef extern from "tenonrt/spec.h" nogil:
    tn_spec *tn_spec_retain(tn_spec *spec)


cdef float *make_floats(Scratch scratch, list numbers) except NULL:
    cdef float *items = <float *>scratch.allocate(len(numbers), sizeof(float))
    for i in range(len(numbers)):
        items[i] = numbers[i]
    return items


cdef int fill(Scratch scratch, tn_attribute *attribute, object value) except -1:
    if attribute.type == TN_ATTRIBUTE_FLOAT:
        attribute.real = value
    elif attribute.type == TN_ATTRIBUTE_INT:
        attribute.integer = to_int64(value)
    elif attribute.type == TN_ATTRIBUTE_STRING:
        attribute.string = scratch.strings([value])[0]
    elif attribute.type == TN_ATTRIBUTE_TENSOR:
        attribute.tensor = (<Data?>value).pointer
    elif attribute.type == TN_ATTRIBUTE_GRAPH:
        attribute.graph = (<GraphHandle?>value).pointer
    elif attribute.type == TN_ATTRIBUTE_FLOATS:
        attribute.reals = tn_floats(make_floats(scratch, value), len(value))
    elif attribute.type == TN_ATTRIBUTE_INTS:
        attribute.integers = tn_ints(scratch.integers(value), len(value))
    elif attribute.type == TN_ATTRIBUTE_STRINGS:
        attribute.strings = tn_strings(scratch.strings(value), len(value))
    elif attribute.type == TN_ATTRIBUTE_TYPE:
        attribute.spec = make_spec(scratch, value)
    return 0


cdef tn_attribute *make_attributes(Scratch scratch, list attributes) except NULL:
    cdef tn_attribute *made = <tn_attribute *>scratch.allocate(len(attributes), sizeof(tn_attribute))
    for i in range(len(attributes)):
        name, kind, value = attributes[i]
        made[i].name = scratch.text(name)
        made[i].type = <tn_attribute_type>to_int(kind)
        fill(scratch, &made[i], value)
    return made


cdef object read(object graph_class, const tn_attribute *attribute):
    if attribute.type == TN_ATTRIBUTE_FLOAT:
        return attribute.real
    if attribute.type == TN_ATTRIBUTE_INT:
        return attribute.integer
    if attribute.type == TN_ATTRIBUTE_STRING:
        return decode_string(attribute.string)
    if attribute.type == TN_ATTRIBUTE_TENSOR:
        return adopt_data(tenonrt.Tensor, tn_tensor_retain(attribute.tensor))
    if attribute.type == TN_ATTRIBUTE_GRAPH:
        return adopt_graph(graph_class, tn_graph_retain(attribute.graph))
    if attribute.type == TN_ATTRIBUTE_FLOATS:
        return [attribute.reals.items[i] for i in range(attribute.reals.count)]
    if attribute.type == TN_ATTRIBUTE_INTS:
        return [attribute.integers.items[i] for i in range(attribute.integers.count)]
    if attribute.type == TN_ATTRIBUTE_STRINGS:
        return [decode_string(attribute.strings.items[i]) for i in range(attribute.strings.count)]
    if attribute.type == TN_ATTRIBUTE_TYPE:
        return tenonrt.TensorSpec._of(take_spec(tn_spec_retain(attribute.spec)))
    return attribute.string.data[:attribute.string.size]


cdef dict read_attributes(object graph_class, const tn_attribute *attributes, size_t count):
    return {decode(attributes[i].name): read(graph_class, &attributes[i]) for i in range(count)}
