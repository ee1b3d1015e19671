"""The attributes of operators."""

from tenonrt._native.core cimport to_int, to_int64
from tenonrt._native.graph cimport GraphHandle
from tenonrt._native.spec cimport make_spec
from tenonrt._native.tensor cimport Data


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
