from tenonrt._native.c cimport tn_data, tn_error

cdef extern from "tenonrt/trace.h" nogil:
    ctypedef struct tn_returns
    ctypedef tn_error *(*tn_function "tn_function *")(void *user, tn_data *const *inputs, size_t input_count,
                                                      tn_returns *returns) noexcept
    tn_error *tn_return(tn_returns *returns, tn_data *result)

# A tn_function whose `user` is a Python function of Tensors. It takes the GIL, and carries an exception back.
cdef tn_error *call_function(void *function, tn_data *const *inputs, size_t count,
                             tn_returns *returns) noexcept with gil

# Passes on what a Python function returned: None, a tensor, or a list or a tuple of them.
cdef int return_all(tn_returns *returns, object results) except -1
