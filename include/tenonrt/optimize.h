/* The optimizer. */
#ifndef TENONRT_OPTIMIZE_H
#define TENONRT_OPTIMIZE_H

#include "tenonrt/graph.h"

typedef struct tn_optimize_options {
  size_t struct_size;
  size_t max_iterations; /* 0 means 10. */
} tn_optimize_options;

/* Made by the library, which may add fields at the end. */
typedef struct tn_optimize_report {
  size_t iterations;
  bool converged;      /* The last iteration changed nothing. */
  size_t nodes_before; /* Operators. */
  size_t nodes_after;
} tn_optimize_report;

/* Folds constants and removes dead code until nothing changes. The graph keeps its input and output
 * names and their order; after a failure it is as it was. `out` may be NULL. */
TN_API tn_error *tn_graph_optimize(tn_graph *graph, const tn_optimize_options *options,
                                   tn_optimize_report **out);
TN_API void tn_optimize_report_release(tn_optimize_report *report);

#endif
