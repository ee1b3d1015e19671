/* Patterns and regular expressions. */
#include "base/regex.h"
#include "support.h"

enum { ARM, JOIN };

static const tn_pattern_node places[] = {
    [ARM] = {0}, [JOIN] = {(const tn_op_code[]){TN_OP_ADD}, 1}};
static const tn_pattern_edge edges[] = {{ARM, JOIN, TN_ANY_PORT, TN_ANY_PORT}};
static const tn_pattern addend = {sizeof addend, places, 2, edges, 1};

static tn_error *find_both_arms(tn_graph *graph) {
  tn_node_list found;
  TN_TRY(tn_graph_find_pattern(graph, &addend, &found));
  tn_node *join = tn_lookup_node(graph, "join");
  tn_node *expected[] = {tn_lookup_node(graph, "left"), join, tn_lookup_node(graph, "right"), join};
  assert_int_equal(found.count, 4);
  assert_memory_equal(found.items, expected, sizeof expected);
  tn_free_result(found.items);
  return NULL;
}

static tn_error *explain_the_stem(tn_graph *graph) {
  char *text;
  TN_TRY(tn_graph_explain_mismatch(graph, &addend, ARM, tn_lookup_node(graph, "stem"), &text));
  assert_non_null(strstr(text, "is no Add"));
  tn_free_result(text);
  return NULL;
}

static tn_error *find_arms_by_name(tn_graph *graph) {
  tn_node_list found;
  TN_TRY(
      tn_graph_find_nodes_by_name(graph, "(?i)(?P<arm>LEF|[^\\W0-9]{4})t", TN_MATCH_WHOLE, &found));
  assert_int_equal(found.count, 2);
  tn_free_result(found.items);
  return NULL;
}

static void a_failed_allocation_is_reported(void **state) {
  fail_each_allocation(new_diamond, find_both_arms);
  fail_each_allocation(new_diamond, explain_the_stem);
  fail_each_allocation(new_diamond, find_arms_by_name);
}

static void an_empty_pattern_is_refused(void **state) {
  tn_graph *graph = new_diamond();
  tn_node_list found;
  assert_refused(tn_graph_find_pattern(graph, NULL, &found), TN_INVALID_ARGUMENT, "empty");
  tn_graph_release(graph);
}

/* Each prefix is a block of its own, so that a sanitizer sees a read past its end. */
static void an_expression_cut_off_anywhere_is_compiled_or_refused(void **state) {
  static const char whole[] =
      "(?P<n>[^[:alpha:]\\x{e9}-\\x{ff}\\d-]{1,2}?|\\Q*\\E\\012\xF0\x9F\x98\x80)(?i-s:\\b.)";
  size_t compiled = 0;
  for (size_t size = 1; size < sizeof whole; size++) {
    tn_arena arena = {0};
    tn_string prefix = {memcpy(tn_allocate(size), whole, size), size};
    const tn_regex *regex;
    tn_error *error = tn_regex_compile(&arena, prefix, &regex);
    if (error) {
      assert_refused(error, TN_INVALID_ARGUMENT, "regular expression");
    } else {
      assert_true(tn_regex_matches(regex, prefix, false,
                                   tn_arena_allocate(&arena, tn_regex_scratch_size(regex))));
      compiled++;
    }
    tn_free((char *)prefix.data);
    tn_arena_release(&arena);
  }
  assert_int_equal(compiled, 2);
}

static void a_byte_that_is_not_utf8_is_one_character(void **state) {
  tn_arena arena = {0};
  const tn_regex *regex;
  assert_ok(tn_regex_compile(&arena, (tn_string){"\\x{FFFD}{4}\\0", 13}, &regex));
  void *scratch = tn_arena_allocate(&arena, tn_regex_scratch_size(regex));
  assert_true(tn_regex_matches(regex, (tn_string){"\xC0\x80\xFF\xE2", 5}, true, scratch));
  assert_false(tn_regex_matches(regex, (tn_string){0}, true, scratch));
  tn_arena_release(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_failed_allocation_is_reported),
      cmocka_unit_test(an_empty_pattern_is_refused),
      cmocka_unit_test(an_expression_cut_off_anywhere_is_compiled_or_refused),
      cmocka_unit_test(a_byte_that_is_not_utf8_is_one_character),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
