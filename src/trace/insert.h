/* The two halves of tn_graph_replace, for a caller with a transaction of its own open, which it
 * undoes after a failure. Code below this folder can call the public edits instead: they nest. */
#ifndef TN_TRACE_INSERT_H
#define TN_TRACE_INSERT_H

#include "trace/recorder.h"

/* The results are in the arena. The caller must not hold the graph's lock. */
tn_error *tn_insert_function(tn_graph *graph, tn_function *function, void *user,
                             tn_value_list inputs, tn_arena *arena, tn_value_list *results);

/* Puts each result in the place of one of `old`, and removes the operators and constants that this
 * leaves unread. The caller holds the lock. */
tn_error *tn_replace_by_results(tn_graph *graph, tn_value_list old, tn_value_list results,
                                tn_arena *arena);

#endif
