/* Changing what nodes read, and removing what nothing reads. */
#include "graph/build.h"
#include "graph/primitives.h"
#include "graph/propagate.h"

tn_error *tn_link(tn_use *use, tn_value *value) {
  tn_graph *graph = use->node->graph;
  if (use->value) {
    TN_WRITE(graph, *(use->previous ? &use->previous->next : &use->value->uses), use->next);
    if (use->next) {
      TN_WRITE(graph, use->next->previous, use->previous);
    }
  }
  TN_WRITE(graph, *use, (tn_use){value, use->node, value ? value->uses : NULL});
  if (value) {
    if (value->uses) {
      TN_WRITE(graph, value->uses->previous, use);
    }
    TN_WRITE(graph, value->uses, use);
  }
  return NULL;
}

static tn_error *move_outputs(tn_value *old, tn_value *new, tn_retyping retyping) {
  tn_graph *graph = old->graph;
  for (size_t i = 0; old->returned && i < graph->outputs.count; i++) {
    tn_output *output = &graph->outputs.items[i];
    if (output->value == old) {
      TN_REQUIRE(retyping != TN_KEEP_TYPES || tn_type_meets(old->type, new->type),
                 "the output '%s' would change from %s to %s", output->name,
                 tn_show_type(old->type).text, tn_show_type(new->type).text);
      TN_TRY(tn_reassign_name(graph, output->name, new));
      TN_WRITE(graph, output->value, new);
      TN_WRITE(graph, old->returned, old->returned - 1);
      TN_WRITE(graph, new->returned, new->returned + 1);
    }
  }
  return NULL;
}

static tn_error *replace_uses(tn_worklist *readers, tn_value *old, tn_value *new,
                              tn_retyping retyping) {
  while (old->uses) {
    tn_use *use = old->uses;
    TN_TRY(tn_order_before(new->producer, use->node));
    TN_TRY(tn_link(use, new));
    TN_TRY(tn_worklist_add(readers, use->node));
  }
  TN_TRY(move_outputs(old, new, retyping));
  return tn_infer_downstream(readers, retyping);
}

tn_error *tn_replace_uses(tn_value *old, tn_value *new, tn_retyping retyping) {
  tn_worklist readers = {0};
  tn_error *error = old == new ? NULL : replace_uses(&readers, old, new, retyping);
  tn_worklist_release(&readers);
  return error;
}

static tn_error *retire_value(tn_value *value) {
  TN_REQUIRE(!value->uses, "'%s' is still read by '%s'", value->name, value->uses->node->name);
  TN_REQUIRE(!value->returned, "'%s' is still an output of the graph", value->name);
  TN_TRY(tn_reassign_name(value->graph, value->name, NULL));
  TN_WRITE(value->graph, value->removed, true);
  return NULL;
}

tn_error *tn_remove_node(tn_node *node) {
  tn_graph *graph = node->graph;
  TN_REQUIRE(node->code != TN_OP_INPUT, "'%s' is an input, not an operator", node->name);
  for (size_t port = 0; port < node->output_count; port++) {
    TN_TRY(tn_context(retire_value(&node->outputs[port]), "'%s'", node->name));
  }
  for (size_t port = 0; port < node->input_count; port++) {
    TN_TRY(tn_link(&node->inputs[port], NULL));
  }
  TN_TRY(tn_reassign_name(graph, node->name, NULL));
  TN_WRITE(graph, node->removed, true);
  TN_WRITE(graph, graph->operator_count, graph->operator_count - 1);
  return tn_on_commit(graph, tn_drop_attributes, node);
}

tn_error *tn_remove_constant(tn_value *value) {
  TN_TRY(retire_value(value));
  return tn_on_commit(value->graph, tn_drop_tensor, value);
}
