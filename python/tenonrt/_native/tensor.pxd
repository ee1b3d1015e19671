from tenonrt._native.c cimport tn_data, tn_dtype, tn_tensor
from tenonrt._native.core cimport Handle

cdef class Data(Handle):
    cdef tn_data *pointer

# An instance of `cls`, a subclass of Data, which takes the reference over.
cdef Data adopt_data(object cls, tn_data *pointer)

# Shares a NumPy array if it can, and else copies it. With TN_UNDEFINED the dtype is the array's own, and the result is
# 0 if the buffer protocol does not give that as one of ours.
cdef int wrap_array(object array, tn_dtype dtype, tn_tensor **out) except -1

# NumPy reads any byte but 0 as True, and image libraries hand out 255, where the library needs 1. If a tensor has such
# bytes, this replaces the reference with one to a mended copy.
cdef int mend_booleans(tn_data **data) except -1
