#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static atomic_long allocations_until_failure = -1;

bool tn_fail_allocation_after(long count) {
  return atomic_exchange(&allocations_until_failure, count) >= 0;
}

static bool is_granted(size_t size) {
  if (atomic_load_explicit(&allocations_until_failure, memory_order_relaxed) >= 0 &&
      atomic_fetch_sub(&allocations_until_failure, 1) == 0) {
    return false;
  }
  return size <= PTRDIFF_MAX;
}

void *tn_allocate(size_t size) { return is_granted(size) ? calloc(1, TN_MAX(size, 1)) : NULL; }

void *tn_reallocate(void *memory, size_t size) {
  return is_granted(size) ? realloc(memory, TN_MAX(size, 1)) : NULL;
}

void *tn_allocate_buffer(size_t size) {
  void *memory;
  if (!is_granted(size) || posix_memalign(&memory, TN_ALIGNMENT, TN_MAX(size, 1)) != 0) {
    return NULL;
  }
#ifdef MADV_HUGEPAGE
  size_t head = -(uintptr_t)memory % HUGE_PAGE;
  if (size >= head + HUGE_PAGE) {
    madvise((char *)memory + head, (size - head) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  }
#endif
  return memory;
}

void tn_free(void *memory) { free(memory); }
