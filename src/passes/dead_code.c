/* Removes the operators and constants on which no output depends. Inputs stay. */
#include "graph/access.h"
#include "passes/pass.h"

static tn_error *eliminate(tn_graph *graph, tn_arena *scratch) {
  for (size_t i = 0; i < graph->nodes.count; i++) {
    TN_TRY(tn_remove_unread(graph->nodes.items[i]->outputs, scratch));
  }
  for (size_t i = 0; i < graph->constants.count; i++) {
    TN_TRY(tn_remove_unread(graph->constants.items[i], scratch));
  }
  return NULL;
}

tn_error *tn_eliminate_dead_code(tn_rewriter *rewriter, const tn_transform *transform) {
  return TN_LOCKED(rewriter->graph, eliminate(rewriter->graph, &rewriter->scratch));
}
