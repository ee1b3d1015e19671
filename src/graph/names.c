/* Keeping the names of nodes and values unique. */
#include <stdio.h>
#include <string.h>

#include "graph/build.h"
#include "graph/primitives.h"

tn_error *tn_claim_name(tn_graph *graph, tn_table *table, const char *what, const char *name,
                        void *owner, const char **out) {
  tn_entry *entry = tn_table_enter_name(table, &graph->arena, name);
  TN_NEED(entry);
  TN_REQUIRE(!entry->value, "the name '%s' is taken by another %s", name, what);
  TN_WRITE(graph, entry->value, owner);
  *out = entry->key;
  return NULL;
}

tn_error *tn_reassign_name(tn_graph *graph, const char *claimed, void *owner) {
  if (*claimed) {
    tn_entry *entry = (tn_entry *)(claimed - offsetof(tn_entry, key));
    TN_WRITE(graph, entry->value, owner);
  }
  return NULL;
}

/* Suffixes start from the number of nodes or values, so that a million equal wishes take a million
 * tries. */
static tn_error *free_name(tn_graph *graph, const tn_table *table, const char *wanted,
                           bool needs_suffix, const char **out) {
  size_t size = strlen(wanted) + 24;
  char *name = tn_arena_allocate(&graph->arena, size);
  TN_NEED(name);
  size_t suffix = table == &graph->node_names ? graph->nodes.count : graph->value_count;
  (void)snprintf(name, size, "%s", wanted);
  for (; needs_suffix || tn_table_find_name(table, name); needs_suffix = false) {
    (void)snprintf(name, size, "%s_%zu", wanted, suffix++);
  }
  *out = name;
  return NULL;
}

tn_error *tn_free_node_name(tn_graph *graph, const char *wanted, const char **out) {
  return free_name(graph, &graph->node_names, wanted, false, out);
}

tn_error *tn_invent_node_name(tn_graph *graph, const char *op_type, const char **out) {
  return free_name(graph, &graph->node_names, op_type, true, out);
}

tn_error *tn_free_value_name(tn_graph *graph, const char *wanted, const char **out) {
  return free_name(graph, &graph->value_names, wanted, false, out);
}

tn_error *tn_name_value(tn_value *value, const char *name) {
  tn_graph *graph = value->graph;
  const char *claimed = "";
  TN_TRY(tn_reassign_name(graph, value->name, NULL));
  if (name && *name) {
    TN_TRY(tn_claim_name(graph, &graph->value_names, "value", name, value, &claimed));
  }
  TN_WRITE(graph, value->name, claimed);
  return NULL;
}

tn_error *tn_name_node(tn_node *node, const char *name) {
  tn_graph *graph = node->graph;
  const char *claimed = NULL;
  TN_REQUIRE(name && *name, "a name cannot be empty");
  TN_TRY(tn_reassign_name(graph, node->name, NULL));
  TN_TRY(tn_claim_name(graph, &graph->node_names, "node", name, node, &claimed));
  TN_WRITE(graph, node->name, claimed);
  return node->code == TN_OP_INPUT ? tn_name_value(&node->outputs[0], name) : NULL;
}

tn_error *tn_name_output(tn_graph *graph, size_t index, const char *name) {
  tn_output *output = &graph->outputs.items[index];
  const char *claimed = NULL;
  TN_REQUIRE(name && *name, "a name cannot be empty");
  TN_TRY(tn_reassign_name(graph, output->name, NULL));
  TN_TRY(tn_claim_name(graph, &graph->output_names, "output", name, output->value, &claimed));
  TN_WRITE(graph, output->name, claimed);
  return NULL;
}
