/* Naming parts and what crosses between them, and putting parts in order. */
#include "compose/parts.h"

#include <string.h>

#include "graph/build.h"
#include "graph/copy.h"

tn_error *tn_check_part_name(const char *name) {
  TN_REQUIRE(name && *name, "the name of a part cannot be empty");
  TN_REQUIRE(!strpbrk(name, "/."), "the part name '%s' must hold no '/' and no '.'", name);
  return NULL;
}

/* A binary heap with room for every part. */
typedef struct heap {
  size_t *items;
  size_t count;
} heap;

static void push(heap *ready, size_t part) {
  size_t at = ready->count++;
  for (; at && part < ready->items[(at - 1) / 2]; at = (at - 1) / 2) {
    ready->items[at] = ready->items[(at - 1) / 2];
  }
  ready->items[at] = part;
}

static size_t pop(heap *ready) {
  size_t *items = ready->items, least = items[0], last = items[--ready->count], at = 0;
  for (size_t child = 1; child < ready->count; at = child, child = 2 * at + 1) {
    child += child + 1 < ready->count && items[child + 1] < items[child];
    if (last <= items[child]) {
      break;
    }
    items[at] = items[child];
  }
  items[at] = last;
  return least;
}

/* Each part that still waits is fed by another that does, so going back must end in a loop. */
static tn_error *refuse_loop(const tn_part *parts, size_t count, const tn_flows *flows,
                             const size_t *waiting, size_t *feeder) {
  size_t part = 0;
  for (size_t i = 0; i < flows->count; i++) {
    if (waiting[flows->items[i].from]) {
      part = flows->items[i].to;
      feeder[part] = flows->items[i].from;
    }
  }
  for (size_t step = 0; step < count; step++) {
    part = feeder[part];
  }
  TN_REQUIRE(feeder[part] != part, "the part '%s' would feed itself", parts[part].name);
  return tn_invalid(
      "the parts '%s' and '%s' would feed each other in a loop; values must flow one "
      "way between parts",
      parts[feeder[part]].name, parts[part].name);
}

tn_error *tn_order_parts(tn_arena *arena, const tn_part *parts, size_t count, const tn_flows *flows,
                         size_t **out) {
  size_t *order = TN_ARENA_ARRAY(arena, size_t, count);
  size_t *waiting = TN_ARENA_ARRAY(arena, size_t, count);
  /* The flows from each part, as a list of indices plus one. */
  size_t *first = TN_ARENA_ARRAY(arena, size_t, count);
  size_t *next = TN_ARENA_ARRAY(arena, size_t, flows->count);
  heap ready = {TN_ARENA_ARRAY(arena, size_t, count)};
  TN_NEED(order && waiting && first && next && ready.items);
  for (size_t i = 0; i < flows->count; i++) {
    waiting[flows->items[i].to]++;
    next[i] = first[flows->items[i].from];
    first[flows->items[i].from] = i + 1;
  }
  for (size_t part = 0; part < count; part++) {
    if (!waiting[part]) {
      push(&ready, part);
    }
  }
  size_t done = 0;
  for (; ready.count; done++) {
    order[done] = pop(&ready);
    for (size_t link = first[order[done]]; link; link = next[link - 1]) {
      if (!--waiting[flows->items[link - 1].to]) {
        push(&ready, flows->items[link - 1].to);
      }
    }
  }
  *out = order;
  return done == count ? NULL : refuse_loop(parts, count, flows, waiting, first);
}

tn_error *tn_check_cut_values(const tn_graph *graph, tn_value_list values) {
  TN_REQUIRE(values.items || !values.count, "a list of values is needed, not NULL");
  for (size_t i = 0; i < values.count; i++) {
    const tn_value *value = values.items[i];
    TN_TRY(tn_check_value(graph, value));
    TN_REQUIRE(value->producer,
               "%s is %s, which goes with its readers; name only inputs and computed values",
               tn_show_value(value).text, value->kind == TN_VALUE_STATE ? "state" : "a constant");
  }
  return NULL;
}

static bool is_free_for(const tn_cut_names *names, const tn_value *value, const char *name) {
  const tn_value *holders[] = {tn_lookup_value(value->graph, name),
                               tn_lookup_output(value->graph, name),
                               tn_table_find_name(&names->invented, name)};
  for (size_t i = 0; i < TN_COUNT_OF(holders); i++) {
    if (holders[i] && holders[i] != value) {
      return false;
    }
  }
  return true;
}

tn_error *tn_name_cut_value(tn_cut_names *names, const tn_value *value, const char **out) {
  const char *wanted = tn_port_name(names->arena, value), *name = wanted;
  for (size_t suffix = 1; name && !is_free_for(names, value, name); suffix++) {
    name = tn_arena_printf(names->arena, "%s_%zu", wanted, suffix);
  }
  TN_NEED(name);
  if (name != value->name) {
    tn_entry *entry = tn_table_enter_name(&names->invented, names->arena, name);
    TN_NEED(entry);
    entry->value = (void *)value;
  }
  *out = name;
  return NULL;
}

tn_error *tn_start_part(const tn_graph *source, tn_arena *owner, tn_graph **out) {
  TN_TRY(tn_graph_new(source->about.name, out));
  TN_TRY(tn_arena_keep_graph(owner, *out));
  (*out)->backend = source->backend;
  return tn_copy_about(*out, source);
}
