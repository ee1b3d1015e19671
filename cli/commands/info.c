/* tenonrt info: what a model takes, gives and is made of. */
#include <inttypes.h>
#include <stdio.h>

#include "loading.h"
#include "terminal.h"

typedef tn_error *spec_reader(const tn_model *model, size_t index, tn_spec **out);

static tn_error *print_specs(const char *title, const tn_model *model, size_t count,
                             spec_reader *read) {
  tn_cli_table table = {"<<"};
  for (size_t i = 0; i < count; i++) {
    tn_spec *spec;
    TN_CLI_TRY(read(model, i, &spec));
    tn_cli_own(spec);
    tn_cli_add_cell(&table, "%s", tn_spec_name(spec));
    tn_cli_add_cell(&table, "%s", tn_cli_describe_spec(spec));
  }
  printf("\n%s: %zu\n", title, count);
  tn_cli_print_table(&table);
  return NULL;
}

static tn_error *print_census(tn_graph *graph) {
  tn_census *census;
  TN_CLI_TRY(tn_graph_census(graph, &census));
  tn_cli_table table = {"<>"};
  size_t total = 0;
  for (size_t row = 0; row < tn_census_row_count(census); row++) {
    tn_cli_add_cell(&table, "%s", tn_census_operator(census, row));
    tn_cli_add_cell(&table, "%s", tn_cli_describe_number(tn_census_occurrences(census, row)));
    total += tn_census_occurrences(census, row);
  }
  printf("\nOperators: %s\n", tn_cli_describe_number(total));
  tn_cli_print_table(&table);
  printf("\nParameters: %s (%s)\n", tn_cli_describe_number(tn_census_parameters(census)),
         tn_cli_describe_bytes(tn_census_bytes(census)));
  tn_census_release(census);
  return NULL;
}

static tn_error *print_verdict(tn_graph *graph) {
  tn_error *refusal = tn_graph_check_runnable(graph);
  if (!refusal) {
    puts("Runnable: yes");
    return NULL;
  }
  if (tn_error_code(refusal) != TN_UNIMPLEMENTED) {
    return refusal;
  }
  printf("Runnable: no: %s\n", tn_cli_escape(tn_error_message(refusal)));
  tn_error_release(refusal);
  return NULL;
}

static tn_error *info(const tn_cli_arguments *arguments) {
  const char *path = arguments->operands.items[0];
  tn_model *model;
  TN_CLI_TRY(tn_cli_open(path, &model));
  printf("Model: %s\nOpset: %" PRId64 "\n", tn_cli_escape(path), tn_model_opset(model));
  TN_CLI_TRY(print_specs("Inputs", model, tn_model_input_count(model), tn_model_input_spec));
  TN_CLI_TRY(print_specs("Outputs", model, tn_model_output_count(model), tn_model_output_spec));

  tn_graph *graph;
  TN_CLI_TRY(tn_model_compile(model, NULL, &graph));
  tn_cli_own(graph);
  TN_CLI_TRY(print_census(graph));
  return print_verdict(graph);
}

const tn_cli_command tn_cli_info_command = {
    .name = "info",
    .summary = "Show a model's inputs, outputs, operators and parameters.",
    .operands = "MODEL",
    .least_operands = 1,
    .most_operands = 1,
    .details = "It reads no weights. The last line names the operators that cannot run, if any.",
    .example = "model.onnx",
    .options = (const tn_cli_option *const[]){NULL},
    .run = info,
};
