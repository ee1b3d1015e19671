/* Where to cut a graph.
 *
 * A cut puts every operator into a first or a second part, with nothing flowing backward. What
 * crosses it are the values computed before and read after, and the inputs that both parts read,
 * each once. All calls refuse a node that is stale or of another graph, and change nothing. */
#ifndef TENONRT_CUT_H
#define TENONRT_CUT_H

#include "tenonrt/node.h"

typedef struct tn_dim_size {
  const char *name;
  int64_t size;
} tn_dim_size;

/* Sizes are inferred from the inputs, whose dynamic dims count as listed here, else as 1. A name
 * that no input has, and a negative size, are refused. A value whose dtype or rank cannot be
 * inferred counts 0 bytes, and a dim that depends on data counts 1. */
typedef struct tn_dim_sizes {
  const tn_dim_size *items;
  size_t count;
} tn_dim_sizes;

/* Free the items of both lists with tn_free_result. */
typedef struct tn_value_cut {
  tn_node_list before;  /* The operators of the first part. */
  tn_value_list values; /* What crosses, by producer and then by port. */
  int64_t bytes;
} tn_value_cut;

#endif
