#include "graph/transaction.h"

#include <string.h>

typedef enum undo_kind { WRITE, ON_UNDO, ON_COMMIT } undo_kind;

typedef struct tn_undo {
  undo_kind kind;
  uint32_t size;
  void *address;
  union {
    char old[8];
    tn_destructor *destroy;
  };
} undo;

tn_transaction tn_transaction_begin(tn_graph *graph) {
  graph->open_transactions++;
  return (tn_transaction){graph->log.count};
}

static void commit(tn_graph *graph) {
  if (--graph->open_transactions) {
    return;
  }
  for (size_t i = 0; i < graph->log.count; i++) {
    const undo *entry = &graph->log.items[i];
    if (entry->kind == ON_COMMIT) {
      entry->destroy(entry->address);
    }
  }
  graph->log.count = 0;
  if (graph->log.capacity > 1024) {
    tn_free(graph->log.items);
    memset(&graph->log, 0, sizeof graph->log);
  }
}

void tn_transaction_undo(tn_graph *graph, tn_transaction transaction) {
  while (graph->log.count > transaction.mark) {
    const undo *entry = &graph->log.items[--graph->log.count];
    if (entry->kind == WRITE) {
      memcpy(entry->address, entry->old, entry->size);
      graph->version++;
    } else if (entry->kind == ON_UNDO) {
      entry->destroy(entry->address);
    }
  }
  commit(graph);
}

tn_error *tn_transaction_end(tn_graph *graph, tn_transaction transaction, tn_error *error) {
  if (error) {
    tn_transaction_undo(graph, transaction);
  } else {
    commit(graph);
  }
  return error;
}

tn_error *tn_log_write(tn_graph *graph, void *address, size_t size) {
  graph->version++;
  for (size_t done = 0; graph->open_transactions && done < size;) {
    undo entry = {WRITE, (uint32_t)TN_MIN(size - done, sizeof entry.old), (char *)address + done};
    memcpy(entry.old, entry.address, entry.size);
    TN_TRY(TN_PUSH(NULL, &graph->log, entry));
    done += entry.size;
  }
  return NULL;
}

tn_error *tn_on_undo(tn_graph *graph, tn_destructor *destroy, void *resource) {
  tn_error *error =
      graph->open_transactions
          ? TN_PUSH(NULL, &graph->log, (undo){ON_UNDO, 0, resource, .destroy = destroy})
          : NULL;
  if (error) {
    destroy(resource);
  }
  return error;
}

tn_error *tn_on_commit(tn_graph *graph, tn_destructor *destroy, void *resource) {
  if (graph->open_transactions) {
    return TN_PUSH(NULL, &graph->log, (undo){ON_COMMIT, 0, resource, .destroy = destroy});
  }
  destroy(resource);
  return NULL;
}
