/* Small macros and checked arithmetic. */
#ifndef TN_BASE_MACROS_H
#define TN_BASE_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_ALWAYS_INLINE inline __attribute__((always_inline))
#define TN_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define TN_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate an argument twice. */
#define TN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TN_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline size_t tn_divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }
static inline size_t tn_round_up(size_t a, size_t multiple) {
  return tn_divide_up(a, multiple) * multiple;
}

/* These stop at SIZE_MAX, which no allocation grants, so that a chain needs no check of its own. */
static inline size_t tn_size_add(size_t a, size_t b) {
  size_t sum;
  return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}
static inline size_t tn_size_multiply(size_t a, size_t b) {
  size_t product;
  return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

#endif
