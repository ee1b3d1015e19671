/* Saving and pickling through the public interface, also when memory runs out. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

static char folder[] = "/tmp/tenonrt-save-XXXXXX", path[64];

/* The diamond, and beside it what opset 13 must expand, over a weight large enough to go outside.
 */
static tn_graph *new_mixed(void) {
  tn_graph *graph = new_diamond();
  tn_tensor *rows = counting_rows(300);
  tn_value *weight, *twin;
  assert_ok(tn_add_constant(graph, "large", rows, &weight));
  assert_ok(tn_add_constant(graph, NULL, rows, &twin));
  tn_tensor_release(rows);
  tn_value *normal = apply("norm", TN_OP_LAYER_NORMALIZATION, weight, twin);
  tn_value *lower = apply("lower", TN_OP_TRILU, apply("act", TN_OP_GELU, normal, NULL), NULL);
  assert_ok(tn_graph_add_output(graph, lower, "z"));
  assert_ok(tn_graph_add_output(graph, lower, "again"));
  return graph;
}

static tn_graph *reopen(void) {
  tn_model *model;
  tn_graph *graph;
  assert_ok(tn_model_open(path, NULL, &model));
  assert_ok(tn_model_compile(model, NULL, &graph));
  tn_model_release(model);
  return graph;
}

static void a_saved_graph_gives_the_same_answer(void **state) {
  tn_graph *graph = new_diamond();
  assert_ok(tn_graph_save(graph, path, NULL));
  tn_graph *saved = reopen();
  assert_runs_as_diamond(saved, 3);
  tn_graph_release(saved);
  tn_graph_release(graph);
}

static void bad_arguments_are_refused(void **state) {
  tn_graph *graph = new_diamond();
  assert_refused(tn_graph_save(graph, NULL, NULL), TN_INVALID_ARGUMENT, "NULL");
  assert_refused(tn_graph_save(graph, "", NULL), TN_INVALID_ARGUMENT, "names no file");
  tn_save_options options = {sizeof options, 12};
  assert_refused(tn_graph_save(graph, path, &options), TN_INVALID_ARGUMENT, "opset 12");
  assert_refused(tn_graph_unpickle(NULL, &graph), TN_INVALID_ARGUMENT, "sequence");
  tn_graph_release(graph);
}

static tn_error *save_expanded(tn_graph *graph) {
  return tn_graph_save(graph, path,
                       &(tn_save_options){sizeof(tn_save_options), 13, TN_EXTERNAL_ALWAYS});
}

static void saving_survives_each_failed_allocation(void **state) {
  fail_each_allocation(new_mixed, save_expanded);
  tn_graph *saved = reopen();
  assert_int_equal(tn_graph_output_count(saved), 3);
  assert_ok(tn_graph_save(saved, path, NULL));
  tn_graph_release(saved);
}

static tn_error *pickle_and_unpickle(tn_graph *graph) {
  tn_data *pickle;
  tn_graph *restored;
  TN_TRY(tn_graph_pickle(graph, &pickle));
  tn_error *error = tn_graph_unpickle(pickle, &restored);
  tn_tensor_release(pickle);
  TN_TRY(error);
  assert_int_equal(restored->operator_count, graph->operator_count);
  assert_ptr_equal(tn_lookup_value(restored, "large")->tensor->data,
                   tn_lookup_value(graph, "large")->tensor->data);
  tn_graph_release(restored);
  return NULL;
}

static void pickling_survives_each_failed_allocation(void **state) {
  fail_each_allocation(new_mixed, pickle_and_unpickle);
}

static void a_pickle_keeps_kinds_and_copies_state(void **state) {
  tn_graph *graph = new_mixed(), *restored;
  tn_value *large = tn_lookup_value(graph, "large");
  tn_lookup_value(graph, "w")->kind = TN_VALUE_WEIGHT;
  large->kind = TN_VALUE_STATE;
  tn_data *pickle;
  assert_ok(tn_graph_pickle(graph, &pickle));
  *(float *)large->tensor->data = 9;
  assert_ok(tn_graph_unpickle(pickle, &restored));
  const tn_value *copy = tn_lookup_value(restored, "large");
  assert_int_equal(tn_lookup_value(restored, "w")->kind, TN_VALUE_WEIGHT);
  assert_true(copy->kind == TN_VALUE_STATE && !copy->tensor->read_only);
  assert_true(*(const float *)copy->tensor->data == -3);
  tn_tensor_release(pickle);
  tn_graph_release(restored);
  tn_graph_release(graph);
}

static int make_folder(void **state) {
  return !mkdtemp(folder) || snprintf(path, sizeof path, "%s/m.onnx", folder) < 0;
}

static void nothing_is_left_behind(void **state) {
  assert_int_equal(unlink(path), 0);
  assert_int_equal(rmdir(folder), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_saved_graph_gives_the_same_answer),
      cmocka_unit_test(bad_arguments_are_refused),
      cmocka_unit_test(saving_survives_each_failed_allocation),
      cmocka_unit_test(pickling_survives_each_failed_allocation),
      cmocka_unit_test(a_pickle_keeps_kinds_and_copies_state),
      cmocka_unit_test(nothing_is_left_behind),
  };
  return cmocka_run_group_tests(tests, make_folder, NULL);
}
