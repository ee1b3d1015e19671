/* The public reads of one node or value, and of the edges around it. */
#include <stdlib.h>

#include "graph/access.h"
#include "query/index.h"

tn_graph *tn_node_graph(const tn_node *node) { return node->graph; }
size_t tn_node_id(const tn_node *node) { return node->index; }
const char *tn_node_name(const tn_node *node) { return TN_LOCKED(node->graph, node->name); }
bool tn_node_is_removed(const tn_node *node) { return TN_LOCKED(node->graph, node->removed); }
tn_op_code tn_node_code(const tn_node *node) { return node->code; }
const char *tn_node_op_type(const tn_node *node) { return node->op_type; }
const char *tn_node_domain(const tn_node *node) { return node->domain; }
size_t tn_node_input_count(const tn_node *node) {
  return TN_LOCKED(node->graph, node->input_count);
}
size_t tn_node_output_count(const tn_node *node) { return node->output_count; }

void tn_node_names(tn_node_list nodes, const char **names) {
  if (nodes.count) {
    tn_graph_lock(nodes.items[0]->graph);
    for (size_t i = 0; i < nodes.count; i++) {
      names[i] = nodes.items[i]->name;
    }
    tn_graph_unlock(nodes.items[0]->graph);
  }
}

tn_value *tn_node_input(const tn_node *node, size_t port) {
  return TN_LOCKED(node->graph, tn_node_read(node, port));
}

tn_value *tn_node_output(const tn_node *node, size_t port) {
  return port < node->output_count ? &node->outputs[port] : NULL;
}

bool tn_value_is_removed(const tn_value *value) { return TN_LOCKED(value->graph, value->removed); }
tn_node *tn_value_producer(const tn_value *value) { return value->producer; }
size_t tn_value_port(const tn_value *value) { return value->port; }

static tn_edge edge_of(const tn_use *use) {
  return (tn_edge){use->value->producer, use->node, use->value->port, tn_use_port(use)};
}

/* From `src`, or with NULL from anywhere. `edges` may be NULL, to count them. */
static size_t collect_in_edges(const tn_node *src, const tn_node *dst, tn_edge *edges) {
  size_t count = 0;
  for (const tn_use *use = dst->inputs; use < dst->inputs + dst->input_count; use++) {
    if (use->value && use->value->producer && (!src || use->value->producer == src)) {
      if (edges) {
        edges[count] = edge_of(use);
      }
      count++;
    }
  }
  return count;
}

static tn_error *list_in_edges(const tn_graph *graph, const tn_node *src, const tn_node *dst,
                               tn_edge_list *out) {
  TN_TRY(tn_check_node(graph, dst));
  tn_edge *edges = TN_NEW_ARRAY(tn_edge, dst->input_count);
  TN_NEED(edges);
  *out = (tn_edge_list){edges, collect_in_edges(src, dst, edges)};
  return NULL;
}

size_t tn_node_in_degree(const tn_node *node) {
  return TN_LOCKED(node->graph, collect_in_edges(NULL, node, NULL));
}

tn_error *tn_node_in_edges(const tn_node *node, tn_edge_list *out) {
  return TN_LOCKED(node->graph, list_in_edges(node->graph, NULL, node, out));
}

tn_error *tn_graph_edges_between(tn_graph *graph, const tn_node *src, const tn_node *dst,
                                 tn_edge_list *out) {
  TN_TRY(tn_context(TN_LOCKED(graph, tn_check_node(graph, src)), "edges_between"));
  return tn_context(TN_LOCKED(graph, list_in_edges(graph, src, dst, out)), "edges_between");
}

static size_t count_uses(const tn_value *values, size_t value_count) {
  size_t count = 0;
  for (size_t i = 0; i < value_count; i++) {
    for (const tn_use *use = values[i].uses; use; use = use->next) {
      count++;
    }
  }
  return count;
}

size_t tn_node_out_degree(const tn_node *node) {
  return TN_LOCKED(node->graph, count_uses(node->outputs, node->output_count));
}

static int by_reader(const void *left, const void *right, void *positions) {
  const tn_edge *a = left, *b = right;
  const tn_position *at = positions;
  int order = (at[a->dst->index] > at[b->dst->index]) - (at[a->dst->index] < at[b->dst->index]);
  return order ? order : (a->dst_port > b->dst_port) - (a->dst_port < b->dst_port);
}

static tn_error *sort_edges(const tn_index *index, tn_edge_list list) {
  qsort_r(list.items, list.count, sizeof(tn_edge), by_reader, (void *)index->positions);
  return NULL;
}

/* The reads of neighboring values, by reader. A single read needs no order, and so no index. */
static tn_error *list_uses(const tn_value *values, size_t value_count, tn_edge_list *out) {
  TN_TRY(tn_check_value(values->graph, values));
  tn_edge_list list = {TN_NEW_ARRAY(tn_edge, count_uses(values, value_count))};
  TN_NEED(list.items);
  for (size_t i = 0; i < value_count; i++) {
    for (const tn_use *use = values[i].uses; use; use = use->next) {
      list.items[list.count++] = edge_of(use);
    }
  }
  tn_error *error =
      list.count > 1 ? TN_QUERY(values->graph, "uses", false, sort_edges(query.index, list)) : NULL;
  if (error) {
    tn_free(list.items);
    return error;
  }
  *out = list;
  return NULL;
}

tn_error *tn_node_out_edges(const tn_node *node, tn_edge_list *out) {
  return TN_LOCKED(node->graph, list_uses(node->outputs, node->output_count, out));
}

tn_error *tn_value_uses(const tn_value *value, tn_edge_list *out) {
  TN_TRY(TN_LOCKED(value->graph, list_uses(value, 1, out)));
  out->count = value->producer ? out->count : 0;
  return NULL;
}

tn_error *tn_value_consumers(const tn_value *value, tn_node_list *out) {
  tn_edge_list uses = {0};
  TN_TRY(TN_LOCKED(value->graph, list_uses(value, 1, &uses)));
  tn_node_list list = {TN_NEW_ARRAY(tn_node *, uses.count)};
  for (size_t i = 0; list.items && i < uses.count; i++) {
    if (!i || uses.items[i].dst != uses.items[i - 1].dst) {
      list.items[list.count++] = uses.items[i].dst;
    }
  }
  tn_free(uses.items);
  TN_NEED(list.items);
  *out = list;
  return NULL;
}

static tn_error *copy_tensor(const tn_value *value, tn_tensor **out) {
  TN_TRY(tn_check_value(value->graph, value));
  TN_REQUIRE(!value->producer, "%s has no data of its own; evaluate() computes it",
             tn_show_value(value).text);
  if (!value->tensor) {
    return tn_precondition("%s is a weight, which the graph gave up when it was finalized",
                           tn_show_value(value).text);
  }
  return tn_tensor_copy(value->tensor, out);
}

tn_error *tn_value_tensor(const tn_value *value, tn_tensor **out) {
  return tn_context(TN_LOCKED(value->graph, copy_tensor(value, out)), "tensor");
}
