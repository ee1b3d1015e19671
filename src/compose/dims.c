/* The named dims of a merge. A name belongs to a part, or to the parts of one split. A connection
 * makes one dim of the two that it joins, or holds a dim to a fixed size. */
#include <inttypes.h>

#include "compose/merger.h"

/* Dims that are one form a tree, whose root speaks for them. */
typedef struct named_dim {
  struct named_dim *parent;
  const tn_member *member; /* The first to use the name. */
  const char *name, *merged_name;
  size_t serial;
  bool is_exposed; /* An input of the merged graph has it. */
  bool is_ranged;
  int64_t min, max;
  int64_t size; /* Or TN_DYNAMIC. */
} named_dim;

typedef TN_VECTOR(named_dim *) dim_list;

static named_dim *root_of(named_dim *dim) {
  while (dim->parent != dim) {
    dim = dim->parent = dim->parent->parent;
  }
  return dim;
}

/* NULL unless the axis is one name. */
static named_dim *dim_at(const tn_port *port, int axis) {
  const char *name = tn_dim_symbol(port->value->type->dims[axis]);
  named_dim *dim = name ? tn_table_find_name(&port->member->family->dims, name) : NULL;
  return dim ? root_of(dim) : NULL;
}

static tn_error *narrow(named_dim *dim, int64_t min, int64_t max) {
  dim->is_ranged = true;
  dim->min = TN_MAX(dim->min, min);
  dim->max = (int64_t)TN_MIN((uint64_t)dim->max, (uint64_t)max); /* Unbounded is the largest. */
  TN_REQUIRE((uint64_t)dim->min <= (uint64_t)dim->max,
             "no size is in all the ranges of the dim '%s'", dim->name);
  return NULL;
}

static tn_error *fix(named_dim *dim, int64_t size) {
  TN_REQUIRE(dim->size == TN_DYNAMIC || dim->size == size,
             "the dim '%s' would be both %" PRId64 " and %" PRId64, dim->name, dim->size, size);
  TN_REQUIRE(size >= dim->min && (uint64_t)size <= (uint64_t)dim->max,
             "the dim '%s' would be %" PRId64 ", which is outside its range", dim->name, size);
  dim->size = size;
  return NULL;
}

static tn_error *declare(tn_merger *self, const tn_port *input, const char *name, dim_list *all) {
  tn_member *member = input->member;
  tn_entry *entry = tn_table_enter_name(&member->family->dims, &self->arena, name);
  TN_NEED(entry);
  named_dim *dim = entry->value;
  if (!dim) {
    dim = entry->value = TN_ARENA_NEW(&self->arena, named_dim);
    TN_NEED(dim);
    *dim = (named_dim){
        dim, member, name, .serial = all->count, .max = TN_UNBOUNDED, .size = TN_DYNAMIC};
    TN_TRY(TN_PUSH(&self->arena, all, dim));
  }
  dim->is_exposed |= !input->is_hidden;
  const tn_range *range = tn_lookup_range(member->graph, name);
  return range ? narrow(dim, range->min, range->max) : NULL;
}

/* The name that survives is one that callers see, and of those the one furthest upstream. */
static tn_error *unite(named_dim *a, named_dim *b) {
  bool a_leads = a->is_exposed != b->is_exposed ? a->is_exposed : a->serial < b->serial;
  named_dim *root = a_leads ? a : b, *other = a_leads ? b : a;
  other->parent = root;
  TN_TRY(other->is_ranged ? narrow(root, other->min, other->max) : NULL);
  int64_t size = other->size == TN_DYNAMIC ? root->size : other->size;
  return size == TN_DYNAMIC ? NULL : fix(root, size);
}

static tn_error *tie_ends(const tn_port *input) {
  const tn_type *given = input->feed->value->type;
  bool is_within_split = input->member->family == input->feed->member->family;
  if (is_within_split || given->rank != input->value->type->rank) {
    return NULL;
  }
  for (int axis = 0; axis < given->rank; axis++) {
    named_dim *from = dim_at(input->feed, axis), *to = dim_at(input, axis);
    if (to && from) {
      TN_TRY(unite(from, to));
    } else if (to && tn_dim_is_fixed(given->dims[axis])) {
      TN_TRY(fix(to, given->dims[axis].constant));
    }
  }
  return NULL;
}

static tn_error *declare_dims(tn_merger *self, const tn_port *input, dim_list *all) {
  const tn_type *type = input->value->type;
  for (int axis = 0; axis < type->rank; axis++) {
    const char *name = tn_dim_symbol(type->dims[axis]);
    TN_TRY(name ? declare(self, input, name, all) : NULL);
  }
  return NULL;
}

static tn_error *choose_names(tn_merger *self, const dim_list *all) {
  static char contested;
  tn_table users = {0}; /* By name: the one root that uses it. */
  for (size_t i = 0; i < all->count; i++) {
    tn_entry *entry = tn_table_enter_name(&users, &self->arena, all->items[i]->name);
    TN_NEED(entry);
    void *root = root_of(all->items[i]);
    entry->value = !entry->value || entry->value == root ? root : &contested;
  }
  for (size_t i = 0; i < all->count; i++) {
    named_dim *dim = all->items[i];
    tn_entry *entry = tn_table_enter_name(&users, &self->arena, dim->name);
    TN_NEED(entry);
    while (dim->parent == dim && entry->value && entry->value != dim) {
      const char *longer = tn_arena_printf(&self->arena, "%s/%s", dim->member->name, entry->key);
      entry = longer ? tn_table_enter_name(&users, &self->arena, longer) : NULL;
      TN_NEED(entry);
    }
    entry->value = entry->value ? entry->value : dim;
    dim->merged_name = entry->key;
  }
  return NULL;
}

static tn_error *blame_connection(tn_error *error, const tn_port *input) {
  return input->feed ? tn_context(error, "connecting '%s.%s' to '%s.%s'", input->feed->member->name,
                                  input->feed->name, input->member->name, input->name)
                     : tn_context(error, "the input '%s.%s'", input->member->name, input->name);
}

tn_error *tn_tie_dims(tn_merger *self) {
  dim_list all = {0};
  for (size_t i = 0; i < self->count; i++) {
    const tn_side *inputs = &self->members[self->order[i]].sides[TN_NAME_INPUT];
    for (const tn_port *input = inputs->ports; input < inputs->ports + inputs->count; input++) {
      TN_TRY(blame_connection(declare_dims(self, input, &all), input));
    }
  }
  for (size_t i = 0; i < self->count; i++) {
    const tn_side *inputs = &self->members[i].sides[TN_NAME_INPUT];
    for (const tn_port *input = inputs->ports; input < inputs->ports + inputs->count; input++) {
      TN_TRY(input->feed ? blame_connection(tie_ends(input), input) : NULL);
    }
  }
  return choose_names(self, &all);
}

tn_error *tn_merged_input_spec(tn_merger *self, const tn_port *input, tn_spec **out) {
  const tn_type *type = input->value->type;
  tn_axis axes[TN_MAX_RANK];
  for (int axis = 0; axis < type->rank; axis++) {
    const named_dim *dim = dim_at(input, axis);
    axes[axis] =
        (tn_axis){tn_dim_is_fixed(type->dims[axis]) ? type->dims[axis].constant : TN_DYNAMIC};
    if (dim && dim->is_ranged) {
      axes[axis] = (tn_axis){TN_DYNAMIC, NULL, true, dim->min, dim->max};
    }
    axes[axis].name = dim ? dim->merged_name : NULL;
  }
  TN_TRY(type->rank > 0 ? tn_spec_new(input->merged_name, type->dtype, type->rank, axes, out)
                        : tn_spec_from_type(input->merged_name, type, out));
  return tn_arena_keep_spec(&self->arena, *out);
}

/* The sizes that an input must have: its fixed ones, and those to which its dims are held. */
static tn_shape needed_shape(const tn_port *input) {
  tn_shape shape = tn_shape_of(input->value->type);
  for (int axis = 0; axis < shape.rank; axis++) {
    const named_dim *dim = dim_at(input, axis);
    if (!tn_dim_is_fixed(shape.dims[axis])) {
      shape.dims[axis] = dim && dim->size != TN_DYNAMIC ? tn_dim_of(dim->size) : tn_dim_unknown();
    }
  }
  return shape;
}

static bool proves(const tn_type *known, const tn_type *needed) {
  if ((needed->dtype && !known->dtype) || (tn_has_rank(needed) && !tn_has_rank(known))) {
    return false;
  }
  for (int axis = 0; axis < needed->rank; axis++) {
    if (tn_dim_is_fixed(needed->dims[axis]) && !tn_dim_is_fixed(known->dims[axis])) {
      return false;
    }
  }
  return true;
}

static tn_error *require(tn_value *value, const tn_type *needed) {
  const tn_type *earlier = value->required ? value->required : &tn_unknown_type;
  TN_REQUIRE(tn_type_overlaps(value->type, needed), "%s is given where %s is needed",
             tn_show_type(value->type).text, tn_show_type(needed).text);
  TN_REQUIRE(tn_type_overlaps(earlier, needed), "the value is needed both as %s and as %s",
             tn_show_type(earlier).text, tn_show_type(needed).text);
  if (needed->kind != TN_TYPE_TENSOR || proves(value->type, needed)) {
    return NULL;
  }
  tn_shape shape = tn_shape_of(tn_has_rank(needed) ? needed : earlier);
  for (int axis = 0; axis < earlier->rank; axis++) {
    shape.dims[axis] = tn_dim_is_fixed(shape.dims[axis]) ? shape.dims[axis] : earlier->dims[axis];
  }
  value->required = tn_type_tensor(
      &value->graph->arena, needed->dtype ? needed->dtype : earlier->dtype, shape.rank, shape.dims);
  TN_NEED(value->required);
  return NULL;
}

tn_error *tn_require_input_type(const tn_port *input, tn_value *value) {
  tn_shape shape = needed_shape(input);
  tn_type needed = *input->value->type;
  needed.dims = shape.dims;
  TN_TRY(blame_connection(require(value, &needed), input));
  const tn_type *earlier = input->value->required;
  return earlier ? blame_connection(require(value, earlier), input) : NULL;
}
