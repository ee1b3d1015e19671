/* The optimizer's passes. Each runs inside the driver's transaction, and keeps every answer. */
#ifndef TN_PASSES_PASS_H
#define TN_PASSES_PASS_H

#include "graph/build.h"

/* A pass holds the graph's lock only while it writes, and never while it evaluates an operator. */
typedef tn_error *tn_pass(tn_graph *graph, tn_arena *scratch);

tn_pass tn_fold_constants;
tn_pass tn_eliminate_dead_code;

#endif
