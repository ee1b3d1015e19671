#include "graph/access.h"

void tn_graph_lock(const tn_graph *graph) { pthread_mutex_lock((pthread_mutex_t *)&graph->lock); }
void tn_graph_unlock(const tn_graph *graph) {
  pthread_mutex_unlock((pthread_mutex_t *)&graph->lock);
}

static const char *obstacle(const tn_graph *graph, tn_access access) {
  bool is_run = access == TN_ACCESS_RUN;
  if (graph->consumed) {
    return "the graph was consumed by a merge, a split or an extract; pass those a clone() to keep "
           "it";
  }
  if (graph->plan) {
    return is_run ? NULL : "the graph is finalized; do this before finalize()";
  }
  if (graph->is_body && !is_run) {
    return "a subgraph is read-only";
  }
  if (graph->callbacks) {
    return "the graph is busy with a call whose callback may only read it";
  }
  if (graph->edits && !pthread_equal(graph->editor, pthread_self())) {
    return "the graph is busy: another thread is editing it";
  }
  if (graph->runs && !is_run) {
    return "the graph is busy with a run";
  }
  if (graph->edits && access == TN_ACCESS_EXCLUSIVE) {
    return "the graph is inside a transaction or a transform; do this after it";
  }
  return NULL;
}

tn_error *tn_graph_enter(tn_graph *graph, tn_access access) {
  tn_graph_lock(graph);
  const char *refusal = obstacle(graph, access);
  if (!refusal && access == TN_ACCESS_RUN) {
    graph->runs++;
  } else if (!refusal) {
    graph->edits++;
    graph->editor = pthread_self();
  }
  tn_graph_unlock(graph);
  return refusal ? tn_precondition("%s", refusal) : NULL;
}

void tn_graph_leave(tn_graph *graph, tn_access access) {
  tn_graph_lock(graph);
  --*(access == TN_ACCESS_RUN ? &graph->runs : &graph->edits);
  tn_graph_unlock(graph);
}
