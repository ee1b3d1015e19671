/* Cloning, merging, splitting and extracting through the public interface. */
#include "support.h"

static tn_value *made_by(tn_graph *graph, const char *name) {
  return tn_node_output(tn_lookup_node(graph, name), 0);
}

static tn_error *by_name(void *user, tn_node *node, const char **part) {
  (void)user;
  *part = tn_node_name(node);
  return NULL;
}

static tn_error *clone_and_release(tn_graph *graph) {
  tn_graph *clone = NULL;
  TN_TRY(tn_graph_clone(graph, &clone));
  tn_graph_release(clone);
  return NULL;
}

static tn_error *split_by_name(tn_graph *graph) {
  tn_split *split = NULL;
  TN_TRY(tn_graph_split(graph, by_name, NULL, NULL, &split));
  tn_split_release(split);
  return NULL;
}

static tn_error *split_after_stem(tn_graph *graph) {
  tn_value *stem = made_by(graph, "stem");
  tn_split *split = NULL;
  TN_TRY(tn_graph_split_at(graph, (tn_value_list){&stem, 1}, (tn_node_list){0}, NULL, &split));
  tn_split_release(split);
  return NULL;
}

static tn_error *extract_middle(tn_graph *graph) {
  tn_value *stem = made_by(graph, "stem"), *join = made_by(graph, "join");
  tn_graph *block = NULL;
  TN_TRY(tn_graph_extract(graph, (tn_value_list){&stem, 1}, (tn_value_list){&join, 1}, &block));
  tn_graph_release(block);
  return NULL;
}

static tn_split *pieces;

/* Gives the first part of a new split, and keeps the rest in `pieces`. */
static tn_graph *first_piece(void) {
  tn_graph *graph = new_diamond();
  tn_split_release(pieces);
  assert_ok(tn_graph_split(graph, by_name, NULL, NULL, &pieces));
  tn_graph_release(graph);
  return tn_graph_retain(tn_split_assembly(pieces)->parts[0].graph);
}

static tn_error *merge_pieces(tn_graph *first) {
  (void)first;
  tn_graph *merged = NULL;
  tn_rename_list renames;
  TN_TRY(tn_graph_merge(tn_split_assembly(pieces), NULL, &merged, &renames));
  tn_free_result(renames.items);
  tn_graph_release(merged);
  return NULL;
}

static tn_error *merge_pieces_in_place(tn_graph *first) {
  (void)first;
  tn_rename_list renames;
  TN_TRY(tn_graph_merge_in_place(tn_split_assembly(pieces), NULL, &renames));
  tn_free_result(renames.items);
  return NULL;
}

static int release_pieces(void **state) {
  (void)state;
  tn_split_release(pieces);
  pieces = NULL;
  return 0;
}

static void a_failed_allocation_leaves_the_sources_as_they_were(void **state) {
  (void)state;
  fail_each_allocation(new_diamond, clone_and_release);
  fail_each_allocation(new_diamond, split_by_name);
  fail_each_allocation(new_diamond, split_after_stem);
  fail_each_allocation(new_diamond, extract_middle);
  fail_each_allocation(first_piece, merge_pieces);
  fail_each_allocation(first_piece, merge_pieces_in_place);
}

static void a_clone_shares_the_weights_and_outlives_its_source(void **state) {
  (void)state;
  tn_graph *graph = new_diamond(), *clone;
  assert_ok(tn_graph_clone(graph, &clone));
  assert_ptr_equal(tn_lookup_value(clone, "w")->tensor, tn_lookup_value(graph, "w")->tensor);
  tn_graph_release(graph);
  assert_runs_as_diamond(clone, 3);
  tn_graph_release(clone);
}

static void the_parts_of_a_split_merge_in_place_and_old_pointers_stay_readable(void **state) {
  (void)state;
  tn_graph *graph = first_piece();
  const tn_assembly *assembly = tn_split_assembly(pieces);
  assert_int_equal(assembly->part_count, 5);
  assert_int_equal(assembly->connection_count, 5);
  tn_value *old[] = {made_by(graph, "stem"), made_by(assembly->parts[4].graph, "head")};
  tn_rename_list renames;
  assert_ok(tn_graph_merge_in_place(assembly, NULL, &renames));
  assert_int_equal(renames.count, 5);
  assert_string_equal(renames.items[4].to, "head/head");
  tn_free_result(renames.items);
  for (size_t i = 0; i < TN_COUNT_OF(old); i++) {
    assert_true(tn_value_is_removed(old[i]) && tn_node_is_removed(tn_value_producer(old[i])));
    assert_string_equal(tn_node_name(tn_value_producer(old[i])), i ? "head" : "stem");
    assert_string_equal(tn_show_type(old[i]->type).text, "float32[n, 4]");
  }
  assert_refused(tn_graph_add_output(graph, old[0], "z"), TN_INVALID_ARGUMENT, "no longer");
  assert_runs_as_diamond(graph, 2);
  tn_graph_release(graph);
}

static void consuming_a_graph_lets_go_of_the_weights_that_are_left_out(void **state) {
  (void)state;
  tn_graph *graph = new_diamond(), *block;
  tn_tensor *weight = tn_tensor_retain(tn_lookup_value(graph, "w")->tensor);
  tn_value *x = tn_graph_input(graph, 0), *left = made_by(graph, "left");
  assert_ok(tn_graph_extract(graph, (tn_value_list){&x, 1}, (tn_value_list){&left, 1}, &block));
  assert_int_equal(weight->references, 1);
  tn_tensor_release(weight);
  tn_graph_release(block);
  tn_graph_release(graph);
}

static void a_connection_between_devices_can_be_refused(void **state) {
  (void)state;
  static const tn_backend elsewhere = {{TN_DEVICE_VULKAN, 1}};
  tn_graph *graph = first_piece(), *merged;
  tn_lookup_node(graph, "stem")->backend = &elsewhere;
  tn_merge_options options = {sizeof options, .cross_device = TN_CROSS_DEVICE_REFUSE};
  assert_refused(tn_graph_merge(tn_split_assembly(pieces), &options, &merged, NULL),
                 TN_INVALID_ARGUMENT, "vulkan:1");
  assert_ok(tn_graph_merge(tn_split_assembly(pieces), NULL, &merged, NULL));
  assert_ptr_equal(tn_lookup_node(merged, "stem/stem")->backend, &elsewhere);
  tn_graph_release(merged);
  tn_graph_release(graph);
}

static void state_is_copied_by_a_clone_and_never_shared_by_parts(void **state) {
  (void)state;
  tn_graph *graph = new_diamond(), *clone;
  tn_value *buffer = tn_lookup_value(graph, "w");
  buffer->kind = TN_VALUE_STATE;
  apply("second_reader", TN_OP_NEG, buffer, NULL);
  assert_ok(tn_graph_clone(graph, &clone));
  assert_int_equal(tn_value_get_kind(tn_lookup_value(clone, "w")), TN_VALUE_STATE);
  assert_ptr_not_equal(tn_lookup_value(clone, "w")->tensor->data, buffer->tensor->data);
  tn_split *split;
  tn_split_options options = {sizeof options, .share_weights = true};
  assert_refused(tn_graph_split(graph, by_name, NULL, &options, &split), TN_INVALID_ARGUMENT,
                 "state buffer 'w'");
  tn_graph_release(clone);
  tn_graph_release(graph);
}

static void missing_arguments_and_unknown_modes_are_refused(void **state) {
  (void)state;
  tn_graph *graph = new_diamond(), *made;
  tn_split *split;
  tn_assembly assembly = {(tn_part[]){{"one", graph}, {"two", NULL}}, 2};
  tn_merge_options options = {sizeof options, (tn_io_names)7};
  assert_refused(tn_graph_merge(NULL, NULL, &made, NULL), TN_INVALID_ARGUMENT, "one part");
  assert_refused(tn_graph_merge(&assembly, NULL, &made, NULL), TN_INVALID_ARGUMENT, "'two'");
  assert_refused(tn_graph_merge(&assembly, &options, &made, NULL), TN_INVALID_ARGUMENT, "io_names");
  assert_refused(tn_graph_split(graph, NULL, NULL, NULL, &split), TN_INVALID_ARGUMENT, "NULL");
  assert_runs_as_diamond(graph, 1);
  tn_graph_release(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_failed_allocation_leaves_the_sources_as_they_were),
      cmocka_unit_test(a_clone_shares_the_weights_and_outlives_its_source),
      cmocka_unit_test(the_parts_of_a_split_merge_in_place_and_old_pointers_stay_readable),
      cmocka_unit_test(consuming_a_graph_lets_go_of_the_weights_that_are_left_out),
      cmocka_unit_test(a_connection_between_devices_can_be_refused),
      cmocka_unit_test(state_is_copied_by_a_clone_and_never_shared_by_parts),
      cmocka_unit_test(missing_arguments_and_unknown_modes_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, release_pieces);
}
