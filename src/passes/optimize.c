/* The optimizer's driver. */
#include "tenonrt/optimize.h"

#include "base/interrupt.h"
#include "graph/access.h"
#include "graph/transaction.h"
#include "passes/pass.h"

/* Dead code goes first, so that it is not folded. */
static tn_pass *const passes[] = {tn_eliminate_dead_code, tn_fold_constants};

static tn_error *iterate(tn_graph *graph, size_t max_iterations, tn_optimize_report *report) {
  tn_error *error = NULL;
  tn_arena scratch = {0};
  report->nodes_before = graph->operator_count;
  while (!error && !report->converged && report->iterations < max_iterations) {
    size_t edits = graph->log.count;
    for (size_t i = 0; !error && i < TN_COUNT_OF(passes); i++) {
      error = tn_poll_interrupt();
      error = error ? error : passes[i](graph, &scratch);
      tn_arena_reset(&scratch);
    }
    report->iterations++;
    report->converged = graph->log.count == edits;
  }
  report->nodes_after = graph->operator_count;
  tn_arena_release(&scratch);
  return error;
}

static tn_error *optimize(tn_graph *graph, const tn_optimize_options *given,
                          tn_optimize_report *report) {
  tn_optimize_options options = {0};
  TN_TRY(tn_read_options(&options, sizeof options, given));
  TN_TRY(tn_graph_enter(graph, TN_ACCESS_EXCLUSIVE));
  tn_transaction transaction = tn_transaction_begin(graph);
  tn_error *error = iterate(graph, options.max_iterations ? options.max_iterations : 10, report);
  error = TN_LOCKED(graph, tn_transaction_end(graph, transaction, error));
  tn_graph_leave(graph, TN_ACCESS_EXCLUSIVE);
  return error;
}

tn_error *tn_graph_optimize(tn_graph *graph, const tn_optimize_options *options,
                            tn_optimize_report **out) {
  tn_optimize_report *report = TN_NEW(tn_optimize_report);
  TN_NEED(report);
  tn_error *error = optimize(graph, options, report);
  if (error || !out) {
    tn_optimize_report_release(report);
  } else {
    *out = report;
  }
  return tn_context(error, "optimize");
}

void tn_optimize_report_release(tn_optimize_report *report) { tn_free(report); }
