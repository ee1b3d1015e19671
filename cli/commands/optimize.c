/* tenonrt optimize: a model in, a smaller and faster one out. */
#include <stdio.h>
#include <string.h>

#include "loading.h"
#include "terminal.h"

static const tn_cli_option output_option = {"output", "FILE",
                                            "Where the optimized model goes. Required.", 'o'};
static const tn_cli_option opset_option = {"opset", "N",
                                           "From 13 to 27. By default the model's own."};
static const tn_cli_option no_fusion_option = {"no-fusion", NULL, "Only clean up."};
static const tn_cli_option limit_option = {"max-rewrites", "N",
                                           "Stop after N rewrites, and name the last."};

static void release_census(void *census) { tn_census_release(census); }
static void release_report(void *report) { tn_optimize_report_release(report); }

static tn_error *take_census(tn_graph *graph, tn_census **out) {
  TN_CLI_TRY(tn_graph_census(graph, out));
  tn_cli_defer(release_census, *out);
  return NULL;
}

/* With a NULL name, of all operators. */
static size_t occurrences(const tn_census *census, const char *name) {
  size_t count = 0;
  for (size_t row = 0; row < tn_census_row_count(census); row++) {
    count += !name || !strcmp(tn_census_operator(census, row), name)
                 ? tn_census_occurrences(census, row)
                 : 0;
  }
  return count;
}

enum { BEFORE, AFTER, SAVED, STAGES };

static void add_counts(tn_cli_table *table, tn_census *const censuses[STAGES], const char *name) {
  tn_cli_add_cell(table, "%s", name ? name : "all");
  for (int stage = 0; stage < STAGES; stage++) {
    tn_cli_add_cell(table, "%s", tn_cli_describe_number(occurrences(censuses[stage], name)));
  }
}

static void print_operators(tn_census *const censuses[STAGES]) {
  static const char *const titles[] = {"operator", "before", "after", "saved"};
  tn_cli_table table = {"<>>>"};
  for (size_t i = 0; i < TN_CLI_COUNT_OF(titles); i++) {
    tn_cli_add_cell(&table, "%s", titles[i]);
  }
  for (int stage = 0; stage < STAGES; stage++) {
    for (size_t row = 0; row < tn_census_row_count(censuses[stage]); row++) {
      const char *name = tn_census_operator(censuses[stage], row);
      int first = 0;
      while (!occurrences(censuses[first], name)) {
        first++;
      }
      if (first == stage) {
        add_counts(&table, censuses, name);
      }
    }
  }
  add_counts(&table, censuses, NULL);
  tn_cli_print_table(&table);
}

static void print_report(const tn_optimize_report *report) {
  tn_cli_table table = {"<>>"};
  tn_cli_add_cell(&table, "transform");
  tn_cli_add_cell(&table, "iterations with a change");
  tn_cli_add_cell(&table, "rewrites");
  for (size_t i = 0; i < report->transform_count; i++) {
    const tn_transform_report *row = report->transforms[i];
    tn_cli_add_cell(&table, "%s", tn_transform_name(row->transform));
    tn_cli_add_cell(&table, "%zu", row->applications);
    tn_cli_add_cell(&table, "%s", tn_cli_describe_number(row->rewrites));
  }
  puts("");
  tn_cli_print_table(&table);
  printf("\n%s after %zu iteration%s.\n", report->converged ? "Converged" : "Stopped",
         report->iterations, report->iterations == 1 ? "" : "s");
  if (!report->converged && *report->last_rewrite) {
    printf("The last rewrite was %s.\n", tn_cli_escape(report->last_rewrite));
  }
}

static tn_error *open_graph(const char *path, tn_model **model, tn_graph **graph,
                            tn_census **census) {
  TN_CLI_TRY(tn_cli_open(path, model));
  TN_CLI_TRY(tn_model_compile(*model, NULL, graph));
  tn_cli_own(*graph);
  return take_census(*graph, census);
}

static tn_error *optimize(const tn_cli_arguments *arguments) {
  const char *target = tn_cli_value(arguments, &output_option);
  if (!target) {
    return tn_cli_misuse("say where the result goes, with -o FILE");
  }
  tn_save_options saving = {sizeof saving};
  int64_t limit = -1;
  TN_CLI_TRY(tn_cli_integer(arguments, &opset_option, 13, 27, &saving.opset));
  TN_CLI_TRY(tn_cli_integer(arguments, &limit_option, 0, INT64_MAX, &limit));
  tn_optimize_options options = {sizeof options,
                                 .skip_fusion = tn_cli_value(arguments, &no_fusion_option),
                                 .limits_rewrites = limit >= 0, .max_rewrites = (size_t)limit};
  tn_model *model;
  tn_graph *graph;
  tn_census *censuses[STAGES];
  tn_optimize_report *report;
  TN_CLI_TRY(open_graph(arguments->operands.items[0], &model, &graph, &censuses[BEFORE]));
  TN_CLI_TRY(tn_graph_optimize(graph, &options, &report));
  tn_cli_defer(release_report, report);
  TN_CLI_TRY(take_census(graph, &censuses[AFTER]));
  TN_CLI_TRY(tn_graph_save(graph, target, &saving));
  TN_CLI_TRY(open_graph(target, &model, &graph, &censuses[SAVED]));
  print_operators(censuses);
  print_report(report);
  printf("Wrote %s at opset %d.\n", tn_cli_escape(target), (int)tn_model_opset(model));
  return NULL;
}

const tn_cli_command tn_cli_optimize_command = {
    .name = "optimize",
    .summary = "Clean a model up, fuse its operators, and save it as standard ONNX.",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .details =
        "A fused operator that the opset lacks is saved as its parts; opset 24 has them all.",
    .example = "model.onnx -o optimized.onnx --opset 24",
    .options = (const tn_cli_option *const[]){&output_option, &opset_option, &no_fusion_option,
                                              &limit_option, NULL},
    .run = optimize,
};
