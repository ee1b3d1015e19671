/* Who may do what to a graph, and when.
 *
 * A public call first enters the graph, which refuses rather than waits if the graph is busy. Apart
 * from that, whoever changes the structure holds the graph's lock while doing so, and so does a
 * public read, which therefore works at any time. Nobody holds the lock across a user's callback.
 */
#ifndef TN_GRAPH_ACCESS_H
#define TN_GRAPH_ACCESS_H

#include "graph/transaction.h"

typedef enum tn_access {
  TN_ACCESS_RUN,       /* Reads at length, beside other runs. Works inside this thread's edit. */
  TN_ACCESS_EDIT,      /* Excludes other threads' runs and edits. Nests. */
  TN_ACCESS_EXCLUSIVE, /* Likewise, but not inside an edit: optimizing, finalizing, consuming. */
} tn_access;

/* Refuses with TN_FAILED_PRECONDITION. A finalized graph admits runs alone. */
tn_error *tn_graph_enter(tn_graph *graph, tn_access access);
void tn_graph_leave(tn_graph *graph, tn_access access);

/* Enters for an edit, locks, and begins a transaction; and the reverse, which undoes the edit if
 * there is an error, and returns that under the name of the call. */
tn_error *tn_edit_begin(tn_graph *graph, const char *call, tn_transaction *out);
tn_error *tn_edit_end(tn_graph *graph, const char *call, tn_transaction transaction,
                      tn_error *error);

/* The whole of a public edit, around the expression that makes it. */
#define TN_EDIT(graph, call, ...)                                                   \
  __extension__({                                                                   \
    tn_transaction tn_transaction_;                                                 \
    tn_error *tn_busy_ = tn_edit_begin(graph, call, &tn_transaction_);              \
    tn_busy_ ? tn_busy_ : tn_edit_end(graph, call, tn_transaction_, (__VA_ARGS__)); \
  })

/* Between these the graph is busy with a user's callback. They nest, and cannot fail. */
void tn_callbacks_begin(tn_graph *graph);
void tn_callbacks_end(tn_graph *graph);

/* It is recursive. */
void tn_graph_lock(const tn_graph *graph);
void tn_graph_unlock(const tn_graph *graph);

/* Evaluates an expression under the graph's lock. */
#define TN_LOCKED(graph, ...)               \
  __extension__({                           \
    tn_graph_lock(graph);                   \
    __auto_type tn_result_ = (__VA_ARGS__); \
    tn_graph_unlock(graph);                 \
    tn_result_;                             \
  })

#endif
