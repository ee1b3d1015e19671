from tenonrt._native.c cimport tn_spec
from tenonrt._native.core cimport Scratch

# The Description of a spec, which it releases.
cdef object take_spec(tn_spec *spec)

# The spec of a Description, which lives as long as `scratch`.
cdef tn_spec *make_spec(Scratch scratch, object description) except NULL
