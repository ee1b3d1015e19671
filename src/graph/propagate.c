#include "graph/propagate.h"

#include "graph/transaction.h"
#include "graph/typing.h"

/* A binary heap. A node may be in it several times, and then comes out of it several times in a
 * row. */
typedef struct candidate {
  int64_t priority;
  tn_node *node;
} candidate;

typedef TN_VECTOR(candidate) heap;

static bool precedes(candidate a, candidate b) {
  return a.priority != b.priority ? a.priority < b.priority : a.node->index < b.node->index;
}

static tn_error *push(heap *queue, int64_t priority, tn_node *node) {
  candidate added = {priority, node};
  TN_TRY(TN_PUSH(NULL, queue, added));
  size_t at = queue->count - 1;
  for (; at && precedes(added, queue->items[(at - 1) / 2]); at = (at - 1) / 2) {
    queue->items[at] = queue->items[(at - 1) / 2];
  }
  queue->items[at] = added;
  return NULL;
}

static void drop_first(heap *queue) {
  candidate last = queue->items[--queue->count];
  size_t at = 0;
  for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
    child += child + 1 < queue->count && precedes(queue->items[child + 1], queue->items[child]);
    if (!precedes(queue->items[child], last)) {
      break;
    }
    queue->items[at] = queue->items[child];
  }
  queue->items[at] = last;
}

static tn_node *pop(heap *queue) {
  tn_node *node = queue->items[0].node;
  while (queue->count && queue->items[0].node == node) {
    drop_first(queue);
  }
  return node;
}

tn_error *tn_worklist_add(tn_worklist *list, tn_node *node) { return TN_PUSH(NULL, list, node); }

void tn_worklist_release(tn_worklist *list) {
  tn_free(list->items);
  *list = (tn_worklist){0};
}

static tn_error *retype(heap *queue, tn_value *value, const tn_type *type, tn_retyping retyping) {
  if (tn_type_identical(value->type, type)) {
    return NULL;
  }
  TN_REQUIRE(retyping != TN_KEEP_TYPES || tn_type_meets(value->type, type),
             "output %u of '%s' would change from %s to %s", value->port, value->producer->name,
             tn_show_type(value->type).text, tn_show_type(type).text);
  const tn_type *kept = tn_type_copy(&value->graph->arena, type);
  TN_NEED(kept);
  TN_WRITE(value->graph, value->type, kept);
  for (const tn_use *use = value->uses; use; use = use->next) {
    TN_TRY(push(queue, use->node->level, use->node));
  }
  return NULL;
}

/* By rising level, so that a node is inferred once, after everything that it reads. */
static tn_error *infer_downstream(heap *queue, const tn_worklist *list, tn_retyping retyping) {
  for (size_t i = 0; i < list->count; i++) {
    TN_TRY(push(queue, list->items[i]->level, list->items[i]));
  }
  while (queue->count) {
    tn_node *node = pop(queue);
    const tn_type **types;
    TN_TRY(tn_infer_node(node, &types));
    for (size_t port = 0; port < node->output_count; port++) {
      TN_TRY(retype(queue, &node->outputs[port], types[port], retyping));
    }
  }
  return NULL;
}

tn_error *tn_infer_downstream(tn_worklist *list, tn_retyping retyping) {
  heap queue = {0};
  tn_error *error = infer_downstream(&queue, list, retyping);
  tn_free(queue.items);
  return error;
}

/* Puts `node` below `level`, and queues it under the level that it had. */
static tn_error *lower(heap *queue, tn_node *node, int64_t level, const tn_node *reader) {
  if (!node || node->level < level) {
    return NULL;
  }
  TN_REQUIRE(node != reader, "'%s' would depend on itself, in a cycle", reader->name);
  TN_TRY(push(queue, -node->level, node));
  TN_WRITE(node->graph, node->level, level - 1);
  return NULL;
}

/* Goes back from the producer by falling level, for as long as levels are too high. A cycle would
 * lead it to the reader. */
static tn_error *order_before(heap *queue, tn_node *producer, const tn_node *reader) {
  TN_TRY(lower(queue, producer, reader->level, reader));
  while (queue->count) {
    const tn_node *node = pop(queue);
    for (size_t port = 0; port < node->input_count; port++) {
      const tn_value *value = node->inputs[port].value;
      TN_TRY(lower(queue, value ? value->producer : NULL, node->level, reader));
    }
  }
  return NULL;
}

tn_error *tn_order_before(tn_node *producer, tn_node *reader) {
  heap queue = {0};
  tn_error *error = order_before(&queue, producer, reader);
  tn_free(queue.items);
  return error;
}
