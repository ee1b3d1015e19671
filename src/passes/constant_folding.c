/* Replaces an operator that reads only constants by its results, unless the model would grow. */
#include "graph/access.h"
#include "passes/pass.h"
#include "runtime/evaluate.h"

/* Results may be this much larger than the constants that they make unnecessary. */
enum { FREE_GROWTH = 1 << 16 };

static bool reads_only_constants(const tn_node *node) {
  for (size_t port = 0; port < node->input_count; port++) {
    const tn_value *value = node->inputs[port].value;
    if (value && value->kind != TN_VALUE_CONSTANT && value->kind != TN_VALUE_WEIGHT) {
      return false;
    }
  }
  for (size_t i = 0; i < node->attribute_count; i++) {
    if (node->attributes[i].type == TN_ATTRIBUTE_GRAPH) {
      return false;
    }
  }
  return node->code != TN_OP_INPUT && !(node->op->traits & TN_OP_RANDOM);
}

static size_t allowance(const tn_node *node) {
  size_t bytes = FREE_GROWTH;
  for (size_t port = 0; port < node->input_count; port++) {
    const tn_value *value = node->inputs[port].value;
    bytes += value && !value->returned && !value->uses->next ? value->tensor->size : 0;
  }
  return node->input_count ? bytes : SIZE_MAX;
}

/* Without computing them, where their types tell. */
static size_t expected_size(const tn_node *node) {
  size_t bytes = 0;
  for (size_t port = 0; port < node->output_count; port++) {
    const tn_type *type = node->outputs[port].type;
    tn_dim count = tn_type_count(type);
    if (type->element) {
      return SIZE_MAX;
    }
    if (tn_dim_is_fixed(count)) {
      bytes = tn_size_add(bytes,
                          tn_size_multiply((size_t)count.constant, tn_dtype_bits(type->dtype)) / 8);
    }
  }
  return bytes;
}

/* Each constant takes the name of the value that it replaces. */
static tn_error *replace_by(tn_node *node, tn_tensor *const *results) {
  for (size_t port = 0; port < node->output_count; port++) {
    tn_value *old = &node->outputs[port], *constant;
    const char *name = old->name;
    TN_TRY(tn_name_value(old, NULL));
    TN_TRY(tn_add_constant(node->graph, name, results[port], &constant));
    TN_TRY(tn_replace_uses(old, constant, TN_REFINE_TYPES));
  }
  return tn_remove_node(node);
}

static tn_error *fold(tn_node *node, tn_arena *scratch) {
  tn_tensor **inputs = TN_ARENA_ARRAY(scratch, tn_tensor *, node->input_count);
  tn_tensor **results = TN_ARENA_ARRAY(scratch, tn_tensor *, node->output_count);
  TN_NEED(inputs && results);
  for (size_t port = 0; port < node->input_count; port++) {
    inputs[port] = node->inputs[port].value ? node->inputs[port].value->tensor : NULL;
  }
  bool done;
  tn_call call = {node->op,          node->parsed, node->name,        inputs,
                  node->input_count, results,      node->output_count};
  TN_TRY(tn_try_evaluate(&call, NULL, &done));
  size_t bytes = 0;
  for (size_t port = 0; done && port < node->output_count; port++) {
    bytes += results[port]->size;
  }
  tn_error *error =
      done && bytes <= allowance(node) ? TN_LOCKED(node->graph, replace_by(node, results)) : NULL;
  for (size_t port = 0; done && port < node->output_count; port++) {
    tn_tensor_release(results[port]);
  }
  return error;
}

tn_error *tn_fold_constants(tn_graph *graph, tn_arena *scratch) {
  tn_node_list nodes;
  TN_TRY(tn_sorted_nodes(graph, scratch, &nodes));
  for (size_t i = 0; i < nodes.count; i++) {
    tn_node *node = nodes.items[i];
    if (reads_only_constants(node) && expected_size(node) <= allowance(node)) {
      TN_TRY(fold(node, scratch));
    }
  }
  return NULL;
}
