/* Giving every dynamic dim a size. */
#include "shapes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "feeds.h"
#include "terminal.h"

/* The first axis is taken for a batch. 32 is a short text, and an image that survives five
 * halvings. */
enum { DEFAULT_LEADING_SIZE = 1, DEFAULT_SIZE = 32 };

const tn_cli_option tn_cli_dim_option = {"dim", "NAME=N",
                                         "The size of a dynamic dim. May be repeated."};
const tn_cli_option tn_cli_shape_option = {"shape", "[INPUT=]AxBxC",
                                           "The whole shape of an input. May be repeated."};

typedef struct named_dim {
  const char *name;
  int64_t size;     /* TN_DYNAMIC until it is chosen. */
  int64_t min, max; /* What all the axes of this name admit. */
} named_dim;

typedef struct chooser {
  named_dim *dims;
  size_t dim_count;
  const char *assumptions;
} chooser;

static named_dim *find_dim(const chooser *state, const char *name) {
  for (size_t i = 0; i < state->dim_count; i++) {
    if (strcmp(state->dims[i].name, name) == 0) {
      return &state->dims[i];
    }
  }
  return NULL;
}

static named_dim unconstrained_dim(const char *name) {
  return (named_dim){name, TN_DYNAMIC, 0, INT64_MAX};
}

static void constrain(named_dim *dim, const tn_axis *axis) {
  if (axis->ranged && axis->min > dim->min) {
    dim->min = axis->min;
  }
  if (axis->ranged && axis->max != TN_UNBOUNDED && axis->max < dim->max) {
    dim->max = axis->max;
  }
}

static void collect_dims(chooser *state, const tn_spec *domain) {
  for (int i = 0; i < tn_spec_rank(domain); i++) {
    const tn_axis *axis = &tn_spec_axes(domain)[i];
    if (axis->size != TN_DYNAMIC || !*axis->name) {
      continue;
    }
    named_dim *dim = find_dim(state, axis->name);
    if (!dim) {
      state->dims = tn_cli_grow(state->dims, state->dim_count, sizeof *state->dims);
      dim = &state->dims[state->dim_count++];
      *dim = unconstrained_dim(axis->name);
    }
    constrain(dim, axis);
  }
}

static tn_error *apply_dim(chooser *state, const char *word) {
  const char *equals = strrchr(word, '=');
  const char *digits = equals ? equals + 1 : "";
  int64_t size;
  if (!tn_cli_scan_size(&digits, &size) || *digits) {
    return tn_cli_misuse("--dim takes NAME=N, such as batch=4, not '%s'", word);
  }
  const char *name = tn_cli_format("%.*s", (int)(equals - word), word);
  named_dim *dim = find_dim(state, name);
  if (!dim) {
    const char *known = state->dim_count ? "" : "none";
    for (size_t i = 0; i < state->dim_count; i++) {
      known = tn_cli_join(known, tn_cli_format("'%s'", state->dims[i].name));
    }
    return tn_cli_misuse("--dim: no input has a dynamic dim '%s'; they have %s", name, known);
  }
  dim->size = size;
  return NULL;
}

static tn_error *parse_shape(const char *text, tn_input_shape *shape) {
  int64_t *dims = tn_cli_allocate(TN_MAX_RANK, sizeof *dims);
  shape->dims = dims;
  for (const char *at = text; *at; shape->rank++) {
    bool separated = shape->rank == 0 || strchr("x,", *at++);
    if (!separated || shape->rank == TN_MAX_RANK || !tn_cli_scan_size(&at, &dims[shape->rank])) {
      return tn_cli_misuse("--shape takes up to %d sizes, such as 1x3x224x224, not '%s'",
                           TN_MAX_RANK, text);
    }
  }
  return NULL;
}

/* The sizes of a whole shape carry over to the other inputs that share its dims' names. */
static tn_error *apply_shape(chooser *state, const tn_spec *domain, const char *text,
                             tn_input_shape *shape) {
  TN_CLI_TRY(parse_shape(text, shape));
  for (int i = 0; i < shape->rank && shape->rank == tn_spec_rank(domain); i++) {
    named_dim *dim = find_dim(state, tn_spec_axes(domain)[i].name);
    if (dim && dim->size != TN_DYNAMIC && dim->size != shape->dims[i]) {
      return tn_cli_misuse("dim '%s' is given as both %" PRId64 " and %" PRId64, dim->name,
                           dim->size, shape->dims[i]);
    }
    if (dim) {
      dim->size = shape->dims[i];
    }
  }
  return NULL;
}

static int64_t size_of_axis(chooser *state, const tn_spec *domain, int index) {
  const tn_axis *axis = &tn_spec_axes(domain)[index];
  if (axis->size != TN_DYNAMIC) {
    return axis->size;
  }
  named_dim nameless;
  named_dim *dim = find_dim(state, axis->name);
  if (!dim) {
    nameless = unconstrained_dim(tn_cli_format("%s[%d]", tn_spec_name(domain), index));
    constrain(dim = &nameless, axis);
  }
  if (dim->size == TN_DYNAMIC) {
    int64_t size = index == 0 ? DEFAULT_LEADING_SIZE : DEFAULT_SIZE;
    dim->size = size < dim->min ? dim->min : size > dim->max ? dim->max : size;
    state->assumptions =
        tn_cli_join(state->assumptions, tn_cli_format("%s=%" PRId64, dim->name, dim->size));
  }
  return dim->size;
}

static tn_error *derive_shape(chooser *state, const tn_spec *domain, tn_input_shape *shape) {
  const char *name = tn_spec_name(domain);
  if (tn_spec_kind(domain) != TN_TYPE_TENSOR) {
    return tn_cli_failure("input '%s' is %s, and only tensors can be synthesized", name,
                          tn_cli_describe_spec(domain));
  }
  if (tn_spec_rank(domain) == TN_UNKNOWN_RANK) {
    return tn_cli_misuse("input '%s' has no declared shape; give --shape %s=AxBxC", name, name);
  }
  shape->rank = tn_spec_rank(domain);
  int64_t *dims = tn_cli_allocate(shape->rank, sizeof *dims);
  shape->dims = dims;
  for (int i = 0; i < shape->rank; i++) {
    dims[i] = size_of_axis(state, domain, i);
  }
  return NULL;
}

tn_error *tn_cli_choose_shapes(const tn_cli_arguments *arguments, tn_graph *graph,
                               tn_cli_shapes *out) {
  size_t count = tn_graph_input_count(graph);
  chooser state = {.assumptions = ""};
  tn_input_shape *shapes = tn_cli_allocate(count, sizeof *shapes);
  tn_spec **domains = tn_cli_allocate(count, sizeof *domains);
  for (size_t i = 0; i < count; i++) {
    TN_CLI_TRY(tn_graph_shape_domain(graph, i, &domains[i]));
    tn_cli_own(domains[i]);
    collect_dims(&state, domains[i]);
    shapes[i].name = tn_graph_input_name(graph, i);
  }
  tn_cli_words dims = tn_cli_values(arguments, &tn_cli_dim_option);
  for (size_t i = 0; i < dims.count; i++) {
    TN_CLI_TRY(apply_dim(&state, dims.items[i]));
  }
  const char **given;
  TN_CLI_TRY(tn_cli_match_inputs(graph, tn_cli_values(arguments, &tn_cli_shape_option), &given));
  for (size_t i = 0; i < count; i++) {
    TN_CLI_TRY(given[i] ? apply_shape(&state, domains[i], given[i], &shapes[i]) : NULL);
  }
  for (size_t i = 0; i < count; i++) {
    TN_CLI_TRY(given[i] ? NULL : derive_shape(&state, domains[i], &shapes[i]));
  }
  *out = (tn_cli_shapes){shapes, *state.assumptions != '\0'};
  if (out->assumed) {
    fprintf(stderr, "Assuming %s; --dim and --shape choose other sizes.\n",
            tn_cli_escape(state.assumptions));
  }
  return NULL;
}
