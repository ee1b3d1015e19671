/* Cloning a graph. It is a read, so it works inside a transaction or a callback. */
#include "graph/access.h"
#include "graph/copy.h"
#include "tenonrt/compose.h"

static tn_error *clone_graph(const tn_graph *graph, tn_graph **out) {
  if (graph->consumed) {
    return tn_precondition("the graph was consumed by a merge, a split or an extract");
  }
  if (graph->plan) {
    return tn_precondition("the graph is finalized; do this before finalize()");
  }
  return tn_copy_graph(graph, out);
}

tn_error *tn_graph_clone(tn_graph *graph, tn_graph **out) {
  return tn_context(TN_LOCKED(graph, clone_graph(graph, out)), "clone");
}
