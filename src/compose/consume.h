/* The last step of a merge, a split or an extract, which cannot fail. The old nodes, values, types
 * and names stay in memory for as long as their graph does, since views may still point at them. */
#ifndef TN_COMPOSE_CONSUME_H
#define TN_COMPOSE_CONSUME_H

#include "graph/graph.h"

void tn_consume_graph(tn_graph *graph);

/* Makes ready for `graph` to take over the contents of a new graph. It changes only the latter. */
tn_error *tn_prepare_takeover(tn_graph *graph, tn_graph *contents, tn_arena **attic);

/* Moves the contents in, and what `graph` held to the attic. `contents` is only good to release. */
void tn_take_over(tn_graph *graph, tn_graph *contents, tn_arena *attic);

#endif
