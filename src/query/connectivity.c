/* Components and cycles. */
#include "query/results.h"
#include "tenonrt/structure.h"

/* Union-find in which a link always points to a lower position, with path halving. */
static tn_position first_of_component(tn_position *links, tn_position at) {
  while (links[at] != at) {
    links[at] = links[links[at]];
    at = links[at];
  }
  return at;
}

static tn_error *list_components(tn_query *query, tn_node_lists *out) {
  const tn_index *index = query->index;
  tn_position *links = TN_ARENA_ARRAY(&query->arena, tn_position, index->count);
  uint32_t *components = TN_ARENA_ARRAY(&query->arena, uint32_t, index->count), count = 0;
  TN_NEED(links && components);
  for (tn_position at = 0; at < index->count; at++) {
    links[at] = at;
    TN_FOR_NEIGHBORS (source, index->in, at) {
      tn_position a = first_of_component(links, at), b = first_of_component(links, source->node);
      links[TN_MAX(a, b)] = TN_MIN(a, b);
    }
  }
  for (tn_position at = 0; at < index->count; at++) {
    components[at] = links[at] == at ? count++ : components[links[at]];
  }
  return tn_list_groups(index, components, count, out);
}

tn_error *tn_graph_weakly_connected_components(tn_graph *graph, tn_node_lists *out) {
  return TN_QUERY(graph, "weakly_connected_components", false, list_components(&query, out));
}

/* A depth-first search that does not rely on the order of the index. */
static tn_error *find_cycle(tn_query *query, tn_node_list *out) {
  const tn_index *index = query->index;
  uint32_t *next_edge =
      tn_arena_copy(&query->arena, index->out.first, index->count * sizeof(uint32_t));
  tn_position *stack = TN_ARENA_ARRAY(&query->arena, tn_position, index->count);
  uint32_t *height = TN_ARENA_ARRAY(&query->arena, uint32_t, index->count); /* 0 off the stack. */
  TN_NEED(next_edge && stack && height);
  for (tn_position root = 0; root < index->count; root++) {
    uint32_t depth = 0;
    stack[depth++] = root;
    while (depth) {
      tn_position at = stack[depth - 1];
      if (next_edge[at] == index->out.first[at + 1]) {
        height[at] = 0;
        depth--;
        continue;
      }
      height[at] = depth;
      tn_position reader = index->out.items[next_edge[at]++].node;
      if (height[reader]) {
        uint32_t first = height[reader] - 1;
        return tn_list_positions(query, stack + first, depth - first, out);
      }
      stack[depth++] = reader;
    }
  }
  return tn_list_positions(query, stack, 0, out);
}

tn_error *tn_graph_find_cycle(tn_graph *graph, tn_node_list *out) {
  return TN_QUERY(graph, "find_cycle", false, find_cycle(&query, out));
}
