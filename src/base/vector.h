/* Growing arrays, on the heap or in an arena. */
#ifndef TN_BASE_VECTOR_H
#define TN_BASE_VECTOR_H

#include "base/arena.h"

/* Starts as {0}. One on the heap ends with tn_free(vector.items). */
#define TN_VECTOR(type) \
  struct {              \
    type *items;        \
    size_t count;       \
    size_t capacity;    \
  }

/* `items` is the address of the vector's pointer. A failure changes nothing. */
bool tn_vector_grow(tn_arena *arena, void *items, size_t *capacity, size_t needed,
                    size_t item_size);

/* Both are expressions that give a tn_error *. A NULL `arena` means the heap. */
#define TN_RESERVE(arena, vector, needed)                                               \
  ((needed) <= (vector)->capacity ||                                                    \
           tn_vector_grow(arena, (void *)&(vector)->items, &(vector)->capacity, needed, \
                          sizeof(__typeof__(*(vector)->items)))                         \
       ? (tn_error *)NULL                                                               \
       : tn_out_of_memory())

#define TN_PUSH(arena, vector, ...)                                      \
  __extension__({                                                        \
    tn_error *tn_full_ = TN_RESERVE(arena, vector, (vector)->count + 1); \
    if (!tn_full_) {                                                     \
      (vector)->items[(vector)->count] = (__VA_ARGS__);                  \
      (vector)->count++;                                                 \
    }                                                                    \
    tn_full_;                                                            \
  })

#endif
