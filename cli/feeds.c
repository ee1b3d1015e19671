/* Matching words with a graph's inputs, and reading the files that they name. */
#include "feeds.h"

#include <string.h>
#include <unistd.h>

#include "npy.h"
#include "terminal.h"

/* The input whose name and a '=' begin the word, or SIZE_MAX. Names may hold a '=' themselves. */
static size_t find_named_input(tn_graph *graph, const char *word, const char **out_text) {
  size_t found = SIZE_MAX;
  *out_text = word;
  for (size_t i = 0; i < tn_graph_input_count(graph); i++) {
    const char *name = tn_graph_input_name(graph, i);
    size_t length = strlen(name);
    if (strncmp(word, name, length) == 0 && word[length] == '=' && word + length >= *out_text) {
      found = i;
      *out_text = word + length + 1;
    }
  }
  return found;
}

static const char *describe_inputs(tn_graph *graph) {
  enum { MOST_LISTED = 12 };
  size_t count = tn_graph_input_count(graph);
  const char *list = "";
  for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
    list = tn_cli_join(list, tn_cli_format("'%s'", tn_graph_input_name(graph, i)));
  }
  if (count > MOST_LISTED) {
    list = tn_cli_format("%s and %zu more", list, count - MOST_LISTED);
  }
  return tn_cli_format("the model takes %s", count ? list : "no input");
}

tn_error *tn_cli_match_inputs(tn_graph *graph, tn_cli_words words, const char ***out) {
  size_t count = tn_graph_input_count(graph);
  const char **texts = *out = tn_cli_allocate(count, sizeof *texts);
  const char **nameless = tn_cli_allocate(words.count, sizeof *nameless);
  size_t nameless_count = 0;
  for (size_t i = 0; i < words.count; i++) {
    const char *text;
    size_t input = find_named_input(graph, words.items[i], &text);
    if (input != SIZE_MAX && texts[input]) {
      return tn_cli_misuse("input '%s' is given twice", tn_graph_input_name(graph, input));
    }
    if (input != SIZE_MAX) {
      texts[input] = text;
    } else if (strchr(text, '=') && access(text, F_OK) != 0) {
      return tn_cli_misuse("'%s' names no input; %s", text, describe_inputs(graph));
    } else {
      nameless[nameless_count++] = text;
    }
  }
  size_t used = 0;
  for (size_t input = 0; input < count && used < nameless_count; input++) {
    if (!texts[input]) {
      texts[input] = nameless[used++];
    }
  }
  if (used < nameless_count) {
    return tn_cli_misuse("'%s' is an input too many; %s", nameless[used], describe_inputs(graph));
  }
  return NULL;
}

static tn_error *read_feed(const tn_spec *spec, const char *path, tn_data **out) {
  const char *name = tn_spec_name(spec);
  bool optional = tn_spec_kind(spec) == TN_TYPE_OPTIONAL;
  if (!path) {
    return optional ? NULL
                    : tn_cli_misuse("input '%s', %s, is missing; give it as %s=FILE.npy", name,
                                    tn_cli_describe_spec(spec), name);
  }
  TN_CLI_TRY(tn_cli_read_npy(path, out));
  tn_dtype wanted = tn_spec_dtype(optional ? tn_spec_element(spec) : spec);
  tn_dtype given = tn_tensor_dtype(*out);
  if (wanted != TN_UNDEFINED && given != wanted && given == tn_cli_npy_dtype(wanted)) {
    TN_CLI_TRY(tn_tensor_cast(*out, wanted, out));
    tn_cli_own(*out);
  }
  return NULL;
}

tn_error *tn_cli_read_feeds(tn_graph *graph, tn_cli_words words, tn_data ***out) {
  const char **paths;
  TN_CLI_TRY(tn_cli_match_inputs(graph, words, &paths));
  tn_data **feeds = *out = tn_cli_allocate(tn_graph_input_count(graph), sizeof *feeds);
  for (size_t i = 0; i < tn_graph_input_count(graph); i++) {
    tn_spec *spec;
    TN_CLI_TRY(tn_graph_input_spec(graph, i, &spec));
    tn_cli_own(spec);
    TN_CLI_TRY(read_feed(spec, paths[i], &feeds[i]));
  }
  return NULL;
}
