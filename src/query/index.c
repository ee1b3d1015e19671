#include "query/index.h"

#include <string.h>

#include "graph/access.h"

void tn_index_release(tn_index *index) {
  if (index && tn_unreference(&index->references)) {
    tn_arena_release(&index->arena);
    tn_free(index);
  }
}

static tn_error *list_in_edges(tn_index *index, size_t port_count) {
  uint32_t *first = TN_ARENA_ARRAY(&index->arena, uint32_t, index->count + 1), count = 0;
  tn_neighbor *items = TN_ARENA_ARRAY(&index->arena, tn_neighbor, port_count);
  uint8_t *flags = TN_ARENA_ARRAY(&index->arena, uint8_t, index->count);
  TN_NEED(first && items && flags);
  for (size_t at = 0; at < index->count; at++) {
    const tn_node *node = index->nodes[at];
    bool all_from_lane = true;
    for (uint32_t port = 0; port < node->input_count; port++) {
      const tn_value *value = node->inputs[port].value;
      if (value && value->producer) {
        items[count] = (tn_neighbor){index->positions[value->producer->index], value->port, port};
        all_from_lane &= (flags[items[count++].node] & TN_NODE_SHAPE_LANE) != 0;
      }
    }
    first[at + 1] = count;
    bool is_lane =
        (node->op->traits & TN_OP_READS_ONLY_SHAPES) || (all_from_lane && count > first[at]);
    flags[at] = is_lane ? TN_NODE_SHAPE_LANE : 0;
    for (size_t port = 0; port < node->output_count; port++) {
      flags[at] |= node->outputs[port].returned ? TN_NODE_RETURNS : 0;
    }
  }
  index->in = (tn_adjacency){first, items};
  index->flags = flags;
  return NULL;
}

/* A counting sort of the in-edges by source. Each start is kept one place on while it is a cursor.
 */
static tn_error *list_out_edges(tn_index *index) {
  size_t count = index->in.first[index->count];
  uint32_t *first = TN_ARENA_ARRAY(&index->arena, uint32_t, index->count + 2);
  tn_neighbor *items = TN_ARENA_ARRAY(&index->arena, tn_neighbor, count);
  TN_NEED(first && items);
  for (size_t i = 0; i < count; i++) {
    first[index->in.items[i].node + 2]++;
  }
  for (size_t at = 2; at < index->count + 2; at++) {
    first[at] += first[at - 1];
  }
  for (tn_position at = 0; at < index->count; at++) {
    TN_FOR_NEIGHBORS (source, index->in, at) {
      items[first[source->node + 1]++] = (tn_neighbor){at, source->src_port, source->dst_port};
    }
  }
  index->out = (tn_adjacency){first, items};
  return NULL;
}

static tn_error *fill(tn_index *index, const tn_graph *graph, tn_arena *scratch) {
  tn_node_list nodes;
  TN_TRY(tn_sorted_nodes(graph, scratch, &nodes));
  tn_position *positions = TN_ARENA_ARRAY(&index->arena, tn_position, graph->nodes.count);
  index->nodes = tn_arena_copy(&index->arena, nodes.items, nodes.count * sizeof(tn_node *));
  TN_NEED(positions && index->nodes);
  memset(positions, 0xFF, graph->nodes.count * sizeof *positions);
  size_t port_count = 0;
  for (tn_position at = 0; at < nodes.count; at++) {
    positions[nodes.items[at]->index] = at;
    port_count += nodes.items[at]->input_count;
  }
  if (port_count >= UINT32_MAX) {
    return tn_exhausted("the graph has too many edges to be queried");
  }
  index->count = nodes.count;
  index->input_count = graph->inputs.count;
  index->positions = positions;
  index->node_slots = graph->nodes.count;
  TN_TRY(list_in_edges(index, port_count));
  return list_out_edges(index);
}

static tn_error *acquire(tn_graph *graph, const tn_index **out) {
  if (!graph->index || graph->index->version != graph->version) {
    tn_index_release(graph->index);
    graph->index = NULL;
    tn_index *index = TN_NEW(tn_index);
    TN_NEED(index);
    *index = (tn_index){1, graph->version};
    tn_arena scratch = {0};
    tn_error *error = fill(index, graph, &scratch);
    tn_arena_release(&scratch);
    if (error) {
      tn_index_release(index);
      return error;
    }
    graph->index = index;
  }
  tn_reference(&graph->index->references);
  *out = graph->index;
  return NULL;
}

tn_error *tn_query_begin(tn_query *query, tn_graph *graph, const char *call, bool has_callbacks) {
  *query = (tn_query){graph, call, .has_callbacks = has_callbacks};
  if (has_callbacks) {
    tn_callbacks_begin(graph);
  }
  tn_error *error = TN_LOCKED(graph, acquire(graph, &query->index));
  return error ? tn_query_end(query, error) : NULL;
}

tn_error *tn_query_end(tn_query *query, tn_error *error) {
  if (query->has_callbacks) {
    tn_callbacks_end(query->graph);
  }
  tn_index_release((tn_index *)query->index);
  tn_arena_release(&query->arena);
  return tn_context(error, "%s", query->call);
}

tn_error *tn_check_unedited(const tn_query *query) {
  return query->index->version == query->graph->version
             ? NULL
             : tn_precondition("another thread is editing the graph");
}

tn_error *tn_locate(const tn_query *query, const tn_node *node, tn_position *out) {
  const tn_index *index = query->index;
  tn_position at =
      node && node->index < index->node_slots ? index->positions[node->index] : TN_NOWHERE;
  if (at == TN_NOWHERE || index->nodes[at] != node) {
    TN_TRY(TN_LOCKED(query->graph, tn_check_node(query->graph, node)));
    return tn_precondition("another thread is editing the graph");
  }
  *out = at;
  return NULL;
}

tn_error *tn_locate_all(tn_query *query, tn_node_list nodes, bool **out) {
  bool *marked = TN_ARENA_ARRAY(&query->arena, bool, query->index->count);
  TN_NEED(marked);
  for (size_t i = 0; i < nodes.count; i++) {
    tn_position at = 0;
    TN_TRY(tn_locate(query, nodes.items[i], &at));
    marked[at] = true;
  }
  *out = marked;
  return NULL;
}

tn_error *tn_list_positions(const tn_query *query, const tn_position *positions, size_t count,
                            tn_node_list *out) {
  tn_node **items = TN_NEW_ARRAY(tn_node *, count);
  TN_NEED(items);
  for (size_t i = 0; i < count; i++) {
    items[i] = query->index->nodes[positions[i]];
  }
  *out = (tn_node_list){items, count};
  return NULL;
}

tn_error *tn_list_marked(const tn_query *query, const bool *marked, tn_node_list *out) {
  size_t count = 0;
  for (size_t at = 0; at < query->index->count; at++) {
    count += marked[at];
  }
  tn_node_list list = {TN_NEW_ARRAY(tn_node *, count)};
  TN_NEED(list.items);
  for (size_t at = 0; list.count < count; at++) {
    if (marked[at]) {
      list.items[list.count++] = query->index->nodes[at];
    }
  }
  *out = list;
  return NULL;
}

void tn_free_result(void *items) { tn_free(items); }
