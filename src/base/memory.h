/* All of the library's allocation. A failure gives NULL; a size of 0 does not. */
#ifndef TN_BASE_MEMORY_H
#define TN_BASE_MEMORY_H

#include <stdatomic.h>

#include "base/error.h"

enum { TN_ALIGNMENT = 64 };

void *tn_allocate(size_t size); /* Zeroed. */
void *tn_allocate_buffer(
    size_t size); /* Not zeroed; aligned to TN_ALIGNMENT; huge pages if large. */
/* A block that begins with `head` bytes, and holds a buffer of `size` behind them. Not zeroed. For
 * small sizes, it is much faster than tn_allocate_buffer. */
void *tn_allocate_headed_buffer(size_t head, size_t size, void **buffer);
void *tn_reallocate(void *memory, size_t size); /* Not for buffers. A failure keeps `memory`. */
void tn_free(void *memory);

#define TN_NEW(type) ((type *)tn_allocate(sizeof(type)))
#define TN_NEW_ARRAY(type, count) ((type *)tn_allocate(tn_size_multiply(sizeof(type), count)))

/* For tests: lets `count` allocations succeed and fails the next one; negative turns this off.
 * Returns whether the failure that was asked for before is still to come. */
bool tn_fail_allocation_after(long count);

typedef atomic_size_t tn_references;

static inline void tn_reference(tn_references *count) {
  atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* Whether that was the last one. */
static inline bool tn_unreference(tn_references *count) {
  return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif
