"""Specs, to and from the plain data of `description.py`."""

cimport cython
from libc.stdint cimport int64_t

from tenonrt._native.c cimport *
from tenonrt._native.core cimport *

from tenonrt._native.description import Axis, Description

cdef extern from "tenonrt/spec.h" nogil:
    enum:
        TN_UNKNOWN_RANK, TN_UNBOUNDED
    ctypedef struct tn_axis:
        int64_t size
        const char *name
        bint ranged
        int64_t min
        int64_t max

    tn_error *tn_spec_new(const char *name, tn_dtype dtype, int rank, const tn_axis *axes, tn_spec **out)
    tn_error *tn_spec_new_container(const char *name, tn_type_kind kind, tn_dtype key, tn_spec *element, tn_spec **out)
    void tn_spec_release(tn_spec *spec)
    const char *tn_spec_name(const tn_spec *spec)
    tn_type_kind tn_spec_kind(const tn_spec *spec)
    const char *tn_spec_type(const tn_spec *spec)
    tn_dtype tn_spec_dtype(const tn_spec *spec)
    int tn_spec_rank(const tn_spec *spec)
    const tn_axis *tn_spec_axes(const tn_spec *spec)
    tn_spec *tn_spec_element(const tn_spec *spec)


@cython.final
@cython.internal
cdef class Owner:
    cdef tn_spec *spec

    def __dealloc__(self):
        tn_spec_release(self.spec)


cdef object describe_axis(const tn_axis *axis):
    bounds = (axis.min, None if axis.max == TN_UNBOUNDED else axis.max) if axis.ranged else None
    return Axis(axis.size, decode(axis.name), bounds)


cdef object describe(const tn_spec *spec):
    cdef int rank = tn_spec_rank(spec)
    cdef tn_spec *element = tn_spec_element(spec)
    return Description(
        decode(tn_spec_name(spec)),
        <int>tn_spec_dtype(spec),
        None if rank == TN_UNKNOWN_RANK else tuple([describe_axis(tn_spec_axes(spec) + i) for i in range(rank)]),
        <int>tn_spec_kind(spec),
        describe(element) if element else None,
        decode(tn_spec_type(spec)),
    )


cdef object take_spec(tn_spec *spec):
    try:
        return describe(spec)
    finally:
        tn_spec_release(spec)


cdef tn_axis *make_axes(Scratch scratch, tuple axes) except NULL:
    cdef tn_axis *made = <tn_axis *>scratch.allocate(len(axes), sizeof(tn_axis))
    for i in range(len(axes)):
        size, name, bounds = axes[i]
        made[i].size = to_int64(size)
        made[i].name = scratch.text(name)
        if bounds is not None:
            low, high = bounds
            made[i].ranged = True
            made[i].min = to_int64(low)
            made[i].max = TN_UNBOUNDED if high is None else to_int64(high)
    return made


cdef tn_spec *make_spec(Scratch scratch, object description) except NULL:
    cdef Owner owner = Owner()
    scratch.kept.append(owner)
    cdef const char *name = scratch.text(description.name)
    cdef tn_dtype dtype = <tn_dtype>to_int(description.dtype)
    cdef tuple axes = description.axes
    if description.element is not None:
        element = make_spec(scratch, description.element)
        check(tn_spec_new_container(name, <tn_type_kind>to_int(description.kind), dtype, element, &owner.spec))
    elif axes is None:
        check(tn_spec_new(name, dtype, TN_UNKNOWN_RANK, NULL, &owner.spec))
    else:
        check(tn_spec_new(name, dtype, to_int(len(axes)), make_axes(scratch, axes), &owner.spec))
    return owner.spec


def complete(description):
    """Checks a description, and fills in what follows from it."""
    cdef Scratch scratch = Scratch()
    return describe(make_spec(scratch, description))
