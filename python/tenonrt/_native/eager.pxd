from tenonrt._native.c cimport tn_data

# A Tensor, a list, a dict or None, which takes the reference over.
cdef object adopt_result(tn_data *data)
