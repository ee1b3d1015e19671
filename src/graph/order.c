/* The default order of nodes. */
#include "graph/graph.h"

typedef struct visit {
  tn_node *node;
  uint32_t port;
} visit;

/* Lists `root` after whatever it reads that is not listed yet. `stack` has room for every node. */
static void list_after_producers(tn_node *root, bool *seen, visit *stack, tn_node_list *list) {
  size_t depth = 0;
  seen[root->index] = true;
  stack[depth++] = (visit){root, 0};
  while (depth) {
    visit *top = &stack[depth - 1];
    if (top->port == top->node->input_count) {
      list->items[list->count++] = top->node;
      depth--;
      continue;
    }
    const tn_value *value = top->node->inputs[top->port++].value;
    if (value && value->producer && !seen[value->producer->index]) {
      seen[value->producer->index] = true;
      stack[depth++] = (visit){value->producer, 0};
    }
  }
}

tn_error *tn_sorted_nodes(const tn_graph *graph, tn_arena *arena, tn_node_list *out) {
  size_t count = graph->inputs.count + graph->operator_count;
  tn_node_list list = {TN_ARENA_ARRAY(arena, tn_node *, count)};
  bool *seen = TN_ARENA_ARRAY(arena, bool, graph->nodes.count);
  visit *stack = TN_ARENA_ARRAY(arena, visit, count);
  TN_NEED(list.items && seen && stack);
  for (size_t i = 0; i < graph->inputs.count; i++) {
    list_after_producers(graph->inputs.items[i]->producer, seen, stack, &list);
  }
  for (size_t i = 0; i < graph->nodes.count; i++) {
    if (!seen[i] && !graph->nodes.items[i]->removed) {
      list_after_producers(graph->nodes.items[i], seen, stack, &list);
    }
  }
  *out = list;
  return NULL;
}

static void mark_needed(const tn_value *value, bool *needed) {
  if (value && value->kind == TN_VALUE_COMPUTED) {
    needed[value->producer->index] = true;
  }
}

tn_error *tn_needed_nodes(const tn_graph *graph, tn_value *const *values, size_t count,
                          tn_arena *arena, tn_node_list *out) {
  tn_node_list nodes;
  TN_TRY(tn_sorted_nodes(graph, arena, &nodes));
  bool *needed = TN_ARENA_ARRAY(arena, bool, graph->nodes.count);
  TN_NEED(needed);
  for (size_t i = 0; i < (values ? count : graph->outputs.count); i++) {
    mark_needed(values ? values[i] : graph->outputs.items[i].value, needed);
  }
  size_t first = nodes.count;
  for (size_t i = nodes.count; i-- > 0;) {
    tn_node *node = nodes.items[i];
    if (needed[node->index]) {
      nodes.items[--first] = node;
      for (size_t port = 0; port < node->input_count; port++) {
        mark_needed(node->inputs[port].value, needed);
      }
    }
  }
  *out = (tn_node_list){nodes.items + first, nodes.count - first};
  return NULL;
}
