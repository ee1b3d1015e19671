#include "base/vector.h"

#include <string.h>

bool tn_vector_grow(tn_arena *arena, void *items, size_t *capacity, size_t needed,
                    size_t item_size) {
  size_t grown = TN_MAX(needed, TN_MAX(4, tn_size_multiply(*capacity, 2)));
  size_t size = tn_size_multiply(grown, item_size);
  void *old;
  memcpy(&old, items, sizeof old);
  void *memory = arena ? tn_arena_allocate(arena, size) : tn_reallocate(old, size);
  if (!memory) {
    return false;
  }
  if (arena && old) {
    memcpy(memory, old, *capacity * item_size);
  }
  memcpy(items, &memory, sizeof memory);
  *capacity = grown;
  return true;
}
