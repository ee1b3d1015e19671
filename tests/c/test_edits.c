/* Edits and transactions. */
#include "support.h"

static tn_node *node(tn_graph *graph, const char *name) { return tn_lookup_node(graph, name); }
static tn_value *result_of(tn_graph *graph, const char *name) { return node(graph, name)->outputs; }

static tn_error *edit_nodes(tn_graph *graph, const tn_tensor *row) {
  tn_node *leak;
  tn_value *stem = result_of(graph, "stem");
  TN_TRY(tn_graph_add_node(graph, TN_OP_LEAKY_RELU, &stem, 1, NULL, &leak));
  TN_TRY(tn_graph_replace_all_uses_with(graph, stem, tn_node_output(leak, 0)));
  TN_TRY(tn_graph_set_attribute(graph, leak,
                                &(tn_attribute){"alpha", TN_ATTRIBUTE_FLOAT, .real = 2}, false));
  TN_TRY(tn_graph_set_input(graph, node(graph, "left"), 0, result_of(graph, "right"), false));
  TN_TRY(tn_graph_set_constant_input(graph, node(graph, "join"), 1, row, true));
  TN_TRY(tn_graph_bypass_node(graph, node(graph, "head"), 0, 0));
  return tn_graph_rename_node(graph, leak, "leak");
}

static tn_error *edit_interface(tn_graph *graph) {
  TN_TRY(tn_graph_add_output(graph, result_of(graph, "stem"), NULL));
  TN_TRY(tn_graph_rename_output(graph, "stem_0", "tap"));
  TN_TRY(tn_graph_remove_output(graph, "y"));
  TN_TRY(tn_graph_remove_node(graph, node(graph, "join")));
  TN_TRY(tn_graph_rename_input(graph, "x", "source"));
  return tn_graph_set_metadata(graph, (tn_string){"key", 3}, &(tn_string){"value", 5});
}

static tn_error *edit_everything(tn_graph *graph, bool keep) {
  tn_tensor *row;
  TN_TRY(tn_tensor_new(TN_FLOAT32, 1, (int64_t[]){4}, NULL, &row));
  tn_error *error = tn_graph_begin_transaction(graph);
  if (!error) {
    error = edit_nodes(graph, row);
    error = error ? error : edit_interface(graph);
    assert_ok(tn_graph_end_transaction(graph, keep && !error));
  }
  tn_tensor_release(row);
  return error;
}

static tn_error *edit_and_keep(tn_graph *graph) { return edit_everything(graph, true); }

static void a_failed_allocation_undoes_the_transaction(void **state) {
  fail_each_allocation(new_diamond, edit_and_keep);
}

static void an_undone_transaction_leaves_no_trace(void **state) {
  tn_graph *graph = new_diamond();
  char *before = fingerprint(graph);
  assert_ok(edit_everything(graph, false));
  char *after = fingerprint(graph);
  assert_string_equal(before, after);
  assert_runs_as_diamond(graph, 3);
  assert_refused(tn_graph_end_transaction(graph, true), TN_FAILED_PRECONDITION, "none open");
  tn_free(before);
  tn_free(after);
  tn_graph_release(graph);
}

static void a_graph_may_be_released_inside_a_transaction(void **state) {
  tn_graph *graph = new_diamond();
  tn_tensor *w = counting_rows(4);
  assert_ok(tn_graph_begin_transaction(graph));
  assert_ok(tn_graph_set_constant_input(graph, node(graph, "right"), 1, w, false));
  assert_null(tn_lookup_value(graph, "w"));
  tn_graph_release(graph);
  tn_tensor_release(w);
}

static void a_removed_node_is_refused_but_can_be_read(void **state) {
  tn_graph *graph = new_diamond();
  tn_node *left = node(graph, "left");
  assert_ok(tn_graph_bypass_node(graph, left, 0, 0));
  assert_true(tn_node_is_removed(left));
  assert_string_equal(tn_node_name(left), "left");
  assert_refused(tn_graph_remove_node(graph, left), TN_INVALID_ARGUMENT, "'left' is no longer");
  tn_graph_release(graph);
}

static tn_graph *new_chain(size_t length) {
  tn_graph *graph;
  assert_ok(tn_graph_new("chain", &graph));
  tn_value *value = add_rows(graph, "x");
  for (size_t i = 0; i < length; i++) {
    value = apply(NULL, TN_OP_NEG, value, NULL);
  }
  assert_ok(tn_graph_add_output(graph, value, "y"));
  return graph;
}

static size_t log_entries_of_an_insertion(size_t length) {
  tn_graph *graph = new_chain(length);
  tn_value *middle = graph->nodes.items[length / 2]->outputs;
  assert_ok(tn_graph_begin_transaction(graph));
  assert_ok(tn_graph_replace_all_uses_with(graph, middle, apply("new", TN_OP_ABS, middle, NULL)));
  size_t entries = graph->log.count;
  assert_ok(tn_graph_end_transaction(graph, true));
  tn_free(fingerprint(graph));
  tn_graph_release(graph);
  return entries;
}

static void an_insertion_writes_as_much_in_a_long_chain_as_in_a_short_one(void **state) {
  assert_int_equal(log_entries_of_an_insertion(10), log_entries_of_an_insertion(50000));
}

/* Random rewiring is refused exactly when the new producer is a descendant of the reader. */
static void levels_find_every_cycle_and_no_other(void **state) {
  enum { COUNT = 40 };
  tn_graph *graph;
  assert_ok(tn_graph_new("random", &graph));
  tn_value *x = add_rows(graph, "x"), *values[COUNT];
  for (size_t i = 0; i < COUNT; i++) {
    values[i] = apply(NULL, TN_OP_ADD, x, x);
  }
  size_t refusals = 0;
  for (uint64_t round = 0, bits = 1; round < 3000; round++) {
    bits = bits * 6364136223846793005U + 1442695040888963407U;
    tn_value *reader = values[(bits >> 40) % COUNT], *source = values[(bits >> 20) % COUNT];
    bool follows[COUNT + 1] = {0};
    follows[reader->index] = true;
    for (size_t i = 0; i < (size_t)COUNT * COUNT; i++) {
      const tn_use *reads = values[i % COUNT]->producer->inputs;
      follows[i % COUNT + 1] |= follows[reads[0].value->index] || follows[reads[1].value->index];
    }
    tn_error *error =
        tn_graph_set_input(graph, reader->producer, bits >> 63, round % 3 ? source : x, false);
    assert_int_equal(error != NULL, round % 3 && follows[source->index]);
    refusals += error != NULL;
    tn_error_release(error);
    tn_free(fingerprint(graph));
  }
  assert_in_range(refusals, 100, 1900);
  tn_graph_release(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_failed_allocation_undoes_the_transaction),
      cmocka_unit_test(an_undone_transaction_leaves_no_trace),
      cmocka_unit_test(a_graph_may_be_released_inside_a_transaction),
      cmocka_unit_test(a_removed_node_is_refused_but_can_be_read),
      cmocka_unit_test(an_insertion_writes_as_much_in_a_long_chain_as_in_a_short_one),
      cmocka_unit_test(levels_find_every_cycle_and_no_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
