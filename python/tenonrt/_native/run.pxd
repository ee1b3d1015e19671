from tenonrt._native.c cimport tn_data
from tenonrt._native.core cimport Scratch
from tenonrt._native.graph cimport GraphHandle

cdef enum:
    INLINE_SLOTS = 16

# References, or NULLs. Most runs have few, which then need no allocation. It must not be moved once opened.
cdef struct Slots:
    tn_data **items
    size_t count
    tn_data *inline_items[INLINE_SLOTS]

# `items` must be NULL before opening, and closing is due even if opening fails.
cdef int open_slots(Slots *slots, size_t count) except -1
cdef void close_slots(Slots *slots) noexcept

# Opens and fills `feeds` from a sequence or a mapping. Gives the Scratch that holds a mapping's `names`, else None.
cdef Scratch read_feeds(GraphHandle graph, object inputs, Slots *feeds, const char *const **names)

# Empties the slots into Tensors, lists, dicts and Nones.
cdef list take_results(Slots *results)
