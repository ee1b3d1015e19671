/* Memory that is released all at once, so that the code which takes it may return from any line. */
#ifndef TN_BASE_ARENA_H
#define TN_BASE_ARENA_H

#include "base/memory.h"

/* Starts as {0}. */
typedef struct tn_arena {
  struct tn_arena_block *block;
  struct tn_arena_cleanup *cleanups;
  size_t used;
} tn_arena;

/* All give NULL when memory runs out, and only then. Memory is zeroed and aligned to 16. */
void *tn_arena_allocate(tn_arena *arena, size_t size);
void *tn_arena_copy(tn_arena *arena, const void *data, size_t size);
char *tn_arena_string(tn_arena *arena, const char *text);
char *tn_arena_substring(tn_arena *arena, const char *data, size_t size); /* Adds the NUL. */
TN_PRINTF(2, 3) char *tn_arena_printf(tn_arena *arena, const char *format, ...);

#define TN_ARENA_NEW(arena, type) ((type *)tn_arena_allocate(arena, sizeof(type)))
#define TN_ARENA_ARRAY(arena, type, count) \
  ((type *)tn_arena_allocate(arena, tn_size_multiply(sizeof(type), count)))

/* Calls `destroy(resource)` when the arena is reset or released, newest first, or now on failure.
 */
tn_error *tn_arena_defer(tn_arena *arena, tn_destructor *destroy, void *resource);

/* Forgets everything, but keeps the largest block for the next use. */
void tn_arena_reset(tn_arena *arena);
void tn_arena_release(tn_arena *arena);

#endif
