/* Which operators can run where. */
#ifndef TN_RUNTIME_SUPPORT_H
#define TN_RUNTIME_SUPPORT_H

#include "graph/graph.h"

/* Names, in one TN_UNIMPLEMENTED error, every operator that `values` (NULL for the outputs) need
 * and that cannot run on its device, in subgraphs too. */
tn_error *tn_check_support(const tn_graph *graph, tn_value *const *values, size_t count);

/* tn_graph_to, for a device that has been found. */
tn_error *tn_graph_move(tn_graph *graph, const tn_backend *backend, bool fallback);

#endif
