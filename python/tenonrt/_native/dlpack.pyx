"""The capsules of Python's DLPack protocol."""

from cpython.object cimport PyObject
from libc.stdint cimport uint32_t, uint64_t

from tenonrt._native.c cimport *
from tenonrt._native.core cimport check
from tenonrt._native.tensor cimport Data, adopt_data

cdef extern from "Python.h":
    object PyCapsule_New(void *pointer, const char *name, void (*destructor)(PyObject *) noexcept)
    bint PyCapsule_IsValid(PyObject *capsule, const char *name)
    void *PyCapsule_GetPointer(PyObject *capsule, const char *name)
    int PyCapsule_SetName(object capsule, const char *name) except -1

cdef extern from "tenonrt/dlpack.h" nogil:
    enum:
        TN_DLPACK_MAJOR, TN_DLPACK_MINOR, TN_DLPACK_COPIED
    ctypedef struct tn_dlpack_array:
        pass
    ctypedef struct tn_dlpack:
        uint32_t major
        void (*deleter)(tn_dlpack *self) noexcept
        uint64_t flags
        tn_dlpack_array array
    ctypedef struct tn_dlpack_legacy:
        tn_dlpack_array array
        void (*deleter)(tn_dlpack_legacy *self) noexcept

    tn_error *tn_tensor_from_dlpack(tn_dlpack *source, tn_tensor **out)
    tn_error *tn_tensor_from_dlpack_legacy(tn_dlpack_legacy *source, tn_tensor **out)
    tn_error *tn_tensor_to_dlpack(tn_tensor *tensor, tn_dlpack **out)
    tn_error *tn_tensor_to_dlpack_legacy(tn_tensor *tensor, tn_dlpack_legacy **out)
    tn_error *tn_tensor_write_to_dlpack(const tn_tensor *tensor, const tn_dlpack_array *target, uint64_t flags)

VERSION = (TN_DLPACK_MAJOR, TN_DLPACK_MINOR)

cdef const char *CURRENT = "dltensor_versioned"
cdef const char *LEGACY = "dltensor"


cdef struct Contents:
    # At most one is set, and neither once a consumer has taken the tensor and renamed the capsule.
    tn_dlpack *current
    tn_dlpack_legacy *legacy


cdef Contents look_inside(PyObject *capsule) noexcept:
    cdef Contents contents = Contents(NULL, NULL)
    if PyCapsule_IsValid(capsule, CURRENT):
        contents.current = <tn_dlpack *>PyCapsule_GetPointer(capsule, CURRENT)
    if PyCapsule_IsValid(capsule, LEGACY):
        contents.legacy = <tn_dlpack_legacy *>PyCapsule_GetPointer(capsule, LEGACY)
    return contents


cdef Contents open_capsule(object capsule) except *:
    cdef Contents contents = look_inside(<PyObject *>capsule)
    if not contents.current and not contents.legacy:
        raise TypeError(f"__dlpack__ must return a DLPack capsule that has not been used, not {capsule!r}")
    return contents


cdef void delete_contents(Contents contents) noexcept:
    if contents.current:
        contents.current.deleter(contents.current)
    if contents.legacy:
        contents.legacy.deleter(contents.legacy)


cdef void destroy_capsule(PyObject *capsule) noexcept:
    delete_contents(look_inside(capsule))


def to_capsule(Data tensor not None, bint versioned, bint copied):
    cdef Contents contents = Contents(NULL, NULL)
    try:
        if not versioned:
            check(tn_tensor_to_dlpack_legacy(tensor.pointer, &contents.legacy))
            return PyCapsule_New(contents.legacy, LEGACY, destroy_capsule)
        check(tn_tensor_to_dlpack(tensor.pointer, &contents.current))
        contents.current.flags |= TN_DLPACK_COPIED if copied else 0
        return PyCapsule_New(contents.current, CURRENT, destroy_capsule)
    except BaseException:
        delete_contents(contents)
        raise


def from_capsule(cls, capsule):
    cdef Contents contents = open_capsule(capsule)
    cdef tn_tensor *tensor
    if contents.current:
        PyCapsule_SetName(capsule, "used_dltensor_versioned")
        with nogil:
            error = tn_tensor_from_dlpack(contents.current, &tensor)
    else:
        PyCapsule_SetName(capsule, "used_dltensor")
        with nogil:
            error = tn_tensor_from_dlpack_legacy(contents.legacy, &tensor)
    check(error)
    return adopt_data(cls, tensor)


def write_to_capsule(Data tensor not None, capsule):
    cdef Contents contents = open_capsule(capsule)
    if contents.current and contents.current.major != TN_DLPACK_MAJOR:
        raise BufferError(f"DLPack {contents.current.major} is not supported")
    with nogil:
        if contents.current:
            error = tn_tensor_write_to_dlpack(tensor.pointer, &contents.current.array, contents.current.flags)
        else:
            error = tn_tensor_write_to_dlpack(tensor.pointer, &contents.legacy.array, 0)
    check(error)
