/* Making graphs from graphs. */
#ifndef TENONRT_COMPOSE_H
#define TENONRT_COMPOSE_H

#include "tenonrt/node.h"

/* An equal graph that shares the weights' storage and has its own copy of any state. The clone of a
 * subgraph is an ordinary graph. Refuses a finalized or consumed graph with TN_FAILED_PRECONDITION.
 */
TN_API tn_error *tn_graph_clone(tn_graph *graph, tn_graph **out);

#endif
