/* A node's attributes, as users see them. */
#include "graph/access.h"

struct tn_attributes {
  tn_arena arena;
  TN_VECTOR(tn_attribute) list;
};

static void release_items(void *attributes) {
  const tn_attributes *self = attributes;
  tn_release_attributes(self->list.items, self->list.count);
}

static tn_error *collect(const tn_node *node, tn_attributes *self) {
  TN_TRY(tn_check_node(node->graph, node));
  tn_attribute *items;
  size_t count;
  TN_TRY(tn_complete_attributes(&self->arena, node, &items, &count));
  for (size_t i = 0; i < count; i++) {
    if (items[i].type == TN_ATTRIBUTE_TENSOR) {
      TN_TRY(tn_tensor_copy(items[i].tensor, &items[i].tensor));
      TN_TRY(tn_arena_keep_tensor(&self->arena, items[i].tensor));
    }
  }
  self->list.items = items;
  self->list.count = count;
  tn_retain_attributes(items, count);
  return tn_arena_defer(&self->arena, release_items, self);
}

tn_error *tn_node_attributes(const tn_node *node, tn_attributes **out) {
  tn_attributes *self = TN_NEW(tn_attributes);
  TN_NEED(self);
  tn_error *error = TN_LOCKED(node->graph, collect(node, self));
  if (error) {
    tn_attributes_release(self);
    return error;
  }
  *out = self;
  return NULL;
}

size_t tn_attributes_count(const tn_attributes *attributes) { return attributes->list.count; }
const tn_attribute *tn_attributes_items(const tn_attributes *attributes) {
  return attributes->list.items;
}

void tn_attributes_release(tn_attributes *attributes) {
  if (attributes) {
    tn_arena_release(&attributes->arena);
    tn_free(attributes);
  }
}
