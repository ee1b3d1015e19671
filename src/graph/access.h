/* Who may do what to a graph, and when.
 *
 * A public call first enters the graph, which refuses rather than waits if the graph is busy. Apart
 * from that, whoever changes the structure holds the graph's lock while doing so, and so does a
 * public read, which therefore works at any time. Nobody holds the lock across a user's callback.
 */
#ifndef TN_GRAPH_ACCESS_H
#define TN_GRAPH_ACCESS_H

#include "graph/graph.h"

typedef enum tn_access {
  TN_ACCESS_RUN,       /* Reads at length, beside other runs. Works inside this thread's edit. */
  TN_ACCESS_EDIT,      /* Excludes other threads' runs and edits. Nests. */
  TN_ACCESS_EXCLUSIVE, /* Likewise, but not inside an edit: optimizing, finalizing, consuming. */
} tn_access;

/* Refuses with TN_FAILED_PRECONDITION. A finalized graph admits runs alone. */
tn_error *tn_graph_enter(tn_graph *graph, tn_access access);
void tn_graph_leave(tn_graph *graph, tn_access access);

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
