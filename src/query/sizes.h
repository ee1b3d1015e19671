/* How large values are and how much work nodes do, for given sizes of the inputs' dims. */
#ifndef TN_QUERY_SIZES_H
#define TN_QUERY_SIZES_H

#include "query/index.h"
#include "tenonrt/cut.h"

/* All of it lives in the query's arena. Each number is at least 0 and stops at INT64_MAX. */
typedef struct tn_sizes {
  const size_t *first; /* By position, and one more: where a node's outputs begin in `bytes`. */
  const int64_t *bytes;
  const int64_t *flops; /* By position. */
} tn_sizes;

/* Follows the rules of tn_dim_sizes, and takes the graph's lock. Linear in the graph. */
tn_error *tn_measure_sizes(tn_query *query, tn_dim_sizes dims, tn_sizes *out);

static inline int64_t tn_output_bytes(const tn_sizes *sizes, tn_position at, size_t port) {
  return sizes->bytes[sizes->first[at] + port];
}

/* Of a value that no node produces. Needs the graph's lock. */
int64_t tn_constant_bytes(const tn_value *value);

/* For amounts, which are never negative. It stops at INT64_MAX. */
static inline int64_t tn_amount_add(int64_t a, int64_t b) {
  return a > INT64_MAX - b ? INT64_MAX : a + b;
}

#endif
