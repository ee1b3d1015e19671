/* The rules that every header of the C interface follows.
 *
 * - A call that can fail returns a `tn_error *`, NULL on success. After a failure its arguments are
 *   as they were, and nothing has been written to its `out` parameters that needs releasing.
 * - Handles are opaque and counted. One that arrives through an `out` parameter is yours to
 * release; one that a function returns is borrowed from its argument. Releasing NULL does nothing.
 * - An option struct begins with `struct_size` and gains fields only at its end. Zero is the
 * default of every field unless the field says otherwise, and a NULL struct asks for all the
 * defaults.
 * - Enum values are only appended.
 * - A callback comes with a `void *`, and with a destructor for it if it outlives the call. An
 * error that it returns comes back to you unchanged.
 * - Text is UTF-8. */
#ifndef TENONRT_COMMON_H
#define TENONRT_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TN_API extern "C" __attribute__((visibility("default")))
#else
#define TN_API __attribute__((visibility("default")))
#endif

/* Bytes that need not end in a NUL, and may contain one. */
typedef struct tn_string {
  const char *data;
  size_t size;
} tn_string;

typedef void tn_destructor(void *user);

#endif
