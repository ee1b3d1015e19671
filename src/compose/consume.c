/* Emptying a graph, and filling it with another's contents. */
#include "compose/consume.h"

#include "graph/access.h"
#include "graph/primitives.h"

#define SWAP(a, b)             \
  do {                         \
    __typeof__(a) first = (a); \
    (a) = (b);                 \
    (b) = first;               \
  } while (0)

static void retire(tn_value *value) {
  tn_drop_tensor(value);
  value->removed = true;
  value->uses = NULL;
  value->returned = 0;
}

static void empty(tn_graph *graph) {
  for (size_t i = 0; i < graph->nodes.count; i++) {
    tn_node *node = graph->nodes.items[i];
    tn_drop_attributes(node);
    node->removed = true;
    for (size_t port = 0; port < node->input_count; port++) {
      node->inputs[port] = (tn_use){.node = node};
    }
    for (size_t port = 0; port < node->output_count; port++) {
      retire(&node->outputs[port]);
    }
  }
  for (size_t i = 0; i < graph->constants.count; i++) {
    retire(graph->constants.items[i]);
  }
  graph->nodes.count = graph->constants.count = graph->inputs.count = graph->outputs.count = 0;
  graph->operator_count = 0;
  graph->node_names = graph->value_names = graph->output_names = (tn_table){0};
  graph->about = (tn_about){graph->about.name};
  graph->version++;
}

void tn_consume_graph(tn_graph *graph) {
  tn_graph_lock(graph);
  empty(graph);
  graph->consumed = true;
  tn_graph_unlock(graph);
}

static void release_arena(void *arena) { tn_arena_release(arena); }
static void release_symbols(void *symbols) { tn_symbols_release(symbols); }

tn_error *tn_prepare_takeover(tn_graph *graph, tn_graph *contents, tn_arena **attic) {
  *attic = TN_ARENA_NEW(&contents->arena, tn_arena);
  TN_NEED(*attic);
  TN_TRY(tn_arena_defer(&contents->arena, release_symbols, tn_symbols_retain(graph->symbols)));
  return tn_arena_defer(&contents->arena, release_arena, *attic);
}

static void claim_contents(tn_graph *graph) {
  for (size_t i = 0; i < graph->nodes.count; i++) {
    tn_node *node = graph->nodes.items[i];
    node->graph = graph;
    for (size_t port = 0; port < node->output_count; port++) {
      node->outputs[port].graph = graph;
    }
  }
  for (size_t i = 0; i < graph->constants.count; i++) {
    graph->constants.items[i]->graph = graph;
  }
}

void tn_take_over(tn_graph *graph, tn_graph *contents, tn_arena *attic) {
  tn_graph_lock(graph);
  empty(graph);
  SWAP(*attic, graph->arena);
  SWAP(graph->arena, contents->arena);
  SWAP(graph->symbols, contents->symbols);
  SWAP(graph->about, contents->about);
  SWAP(graph->nodes, contents->nodes);
  SWAP(graph->constants, contents->constants);
  SWAP(graph->inputs, contents->inputs);
  SWAP(graph->outputs, contents->outputs);
  SWAP(graph->value_count, contents->value_count);
  SWAP(graph->operator_count, contents->operator_count);
  SWAP(graph->node_names, contents->node_names);
  SWAP(graph->value_names, contents->value_names);
  SWAP(graph->output_names, contents->output_names);
  claim_contents(graph);
  tn_graph_unlock(graph);
}
