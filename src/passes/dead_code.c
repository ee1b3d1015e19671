/* Removes the operators and constants on which no output depends. Inputs stay. */
#include "graph/access.h"
#include "passes/pass.h"

static tn_error *eliminate(tn_graph *graph, tn_arena *scratch) {
  tn_node_list nodes;
  TN_TRY(tn_sorted_nodes(graph, scratch, &nodes));
  for (size_t i = nodes.count; i-- > graph->inputs.count;) {
    if (!tn_node_is_read(nodes.items[i])) {
      TN_TRY(tn_remove_node(nodes.items[i]));
    }
  }
  for (size_t i = 0; i < graph->constants.count; i++) {
    tn_value *value = graph->constants.items[i];
    if (!value->removed && !tn_value_is_read(value)) {
      TN_TRY(tn_remove_constant(value));
    }
  }
  return NULL;
}

tn_error *tn_eliminate_dead_code(tn_graph *graph, tn_arena *scratch) {
  return TN_LOCKED(graph, eliminate(graph, scratch));
}
