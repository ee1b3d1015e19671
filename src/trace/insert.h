/* tn_graph_insert, for a caller with a transaction of its own open, which it undoes after a
 * failure. */
#ifndef TN_TRACE_INSERT_H
#define TN_TRACE_INSERT_H

#include "trace/recorder.h"

/* The results are in the arena. The caller must not hold the graph's lock. */
tn_error *tn_insert_function(tn_graph *graph, tn_function *function, void *user,
                             tn_value_list inputs, tn_arena *arena, tn_value_list *results);

#endif
