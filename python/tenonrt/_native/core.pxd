cimport cython
from libc.stdint cimport int64_t

from tenonrt._native.c cimport tn_device, tn_error, tn_string

# Releases an error and raises it.
cdef int raise_error(tn_error *error) except -1

cdef inline int check(tn_error *error) except -1:
    return raise_error(error) if error else 0

# An error for a callback to return, which `check` raises as `exception` itself.
cdef tn_error *carry(object exception) noexcept

# A tn_destructor, for any thread, that drops a reference to a Python object.
cdef void release_object(void *owner) noexcept nogil

# Text is UTF-8, and what is not valid as such survives the way there and back.
cdef bytes encode(object text)
cdef str decode(const char *text)
cdef str decode_string(tn_string text)

# Refuses an integer that the C type cannot hold.
cdef int64_t to_int64(object number) except? -1
cdef int to_int(object number) except? -1
cdef int64_t to_count(object number, str name, int64_t least) except -1

cdef tn_device to_device(object device) except *

cdef class Handle:
    pass

# An instance of `cls`, a subclass of Handle, whose pointer the caller must set at once.
cdef object new_handle(object cls)

@cython.final
cdef class Scratch:
    cdef list kept
    cdef void *allocate(self, size_t count, size_t size) except NULL
    cdef const char *text(self, object text) except NULL
    cdef const char **texts(self, list texts) except NULL
    cdef tn_string *strings(self, list texts) except NULL
    cdef int64_t *integers(self, list numbers) except NULL
