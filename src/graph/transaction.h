/* Transactions over an undo log.
 *
 * Nodes, values and the entries of name tables never move, so an edit is a series of small writes,
 * and undoing it is writing the old bytes back, which cannot fail. Outside a transaction nothing is
 * logged, and these calls cannot fail either. Transactions nest. */
#ifndef TN_GRAPH_TRANSACTION_H
#define TN_GRAPH_TRANSACTION_H

#include "graph/graph.h"

typedef struct tn_transaction {
  size_t mark;
} tn_transaction;

tn_transaction tn_transaction_begin(tn_graph *graph);

/* Undoes the transaction if there is an error, which it returns. */
tn_error *tn_transaction_end(tn_graph *graph, tn_transaction transaction, tn_error *error);
void tn_transaction_undo(tn_graph *graph, tn_transaction transaction);

tn_error *tn_log_write(tn_graph *graph, void *address, size_t size);

/* Assigns to a field of the graph, a node or a value, or returns from the calling function with an
 * error. */
#define TN_WRITE(graph, field, ...)                                           \
  do {                                                                        \
    TN_TRY(tn_log_write(graph, (void *)&(field), sizeof(__typeof__(field)))); \
    (field) = (__VA_ARGS__);                                                  \
  } while (0)

/* Appends to one of the graph's vectors, likewise. Its pointer is logged too, so that an undo goes
 * back to the array in which it mends earlier writes. */
#define TN_APPEND(graph, vector, ...)                                     \
  do {                                                                    \
    if ((vector)->count == (vector)->capacity) {                          \
      TN_WRITE(graph, (vector)->items, (vector)->items);                  \
      TN_WRITE(graph, (vector)->capacity, (vector)->capacity);            \
      TN_TRY(TN_RESERVE(&(graph)->arena, vector, (vector)->count + 1));   \
    }                                                                     \
    TN_TRY(tn_log_write(graph, (void *)&(vector)->items[(vector)->count], \
                        sizeof(__typeof__(*(vector)->items))));           \
    (vector)->items[(vector)->count] = (__VA_ARGS__);                     \
    TN_WRITE(graph, (vector)->count, (vector)->count + 1);                \
  } while (0)

/* Takes an item out of one of the graph's vectors, likewise. */
#define TN_ERASE(graph, vector, index)                                       \
  do {                                                                       \
    for (size_t tn_at_ = (index); tn_at_ + 1 < (vector)->count; tn_at_++) {  \
      TN_WRITE(graph, (vector)->items[tn_at_], (vector)->items[tn_at_ + 1]); \
    }                                                                        \
    TN_WRITE(graph, (vector)->count, (vector)->count - 1);                   \
  } while (0)

/* For what an edit has taken hold of: `destroy(resource)` is called if it is undone, or now if this
 * fails. */
tn_error *tn_on_undo(tn_graph *graph, tn_destructor *destroy, void *resource);

/* For what an edit lets go of: it is called once the edit can no longer be undone. */
tn_error *tn_on_commit(tn_graph *graph, tn_destructor *destroy, void *resource);

#endif
