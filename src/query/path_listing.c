/* Listing the paths between nodes, and asking whether there is one. */
#include "base/interrupt.h"
#include "query/corridor.h"
#include "query/results.h"
#include "tenonrt/structure.h"

/* A depth-first search that stands at one path after another. */
typedef struct search {
  tn_corridor corridor;
  bool by_edges;
  const tn_neighbor **taken;
  size_t length;
} search;

static tn_place place_after(const search *self, size_t edges) {
  return edges ? self->taken[edges - 1]->node : 0;
}

/* Takes the first step from `step` on that the cutoff allows, if there is one. */
static bool take_step(search *self, const tn_neighbor *step) {
  const tn_corridor *corridor = &self->corridor;
  tn_place from = place_after(self, self->length);
  for (; step < corridor->steps.items + corridor->steps.first[from + 1]; step++) {
    if (self->length + corridor->remaining[step->node] < corridor->cutoff &&
        (self->by_edges || !tn_repeats_step(corridor, from, step))) {
      self->taken[self->length++] = step;
      return true;
    }
  }
  return false;
}

static bool finish_path(search *self) {
  const tn_adjacency *steps = &self->corridor.steps;
  while (take_step(self, steps->items + steps->first[place_after(self, self->length)])) {
  }
  return true;
}

static bool first_path(search *self) {
  self->length = 0;
  return tn_is_on_path(&self->corridor, 0) && finish_path(self);
}

static bool next_path(search *self) {
  while (self->length) {
    self->length--;
    if (take_step(self, self->taken[self->length] + 1)) {
      return finish_path(self);
    }
  }
  return false;
}

typedef struct extent {
  size_t paths, edges;
} extent;

/* Goes through the paths without keeping them, so that too many cost no memory. */
static tn_error *measure_paths(tn_query *query, tn_path_ends ends, const tn_path_options *options,
                               search *self, extent *out) {
  TN_TRY(tn_find_corridor(query, ends, options, &self->corridor));
  self->taken = TN_ARENA_ARRAY(&query->arena, const tn_neighbor *, self->corridor.cutoff);
  TN_NEED(self->taken);
  size_t most = tn_limit_or(self->corridor.limit, TN_MAX_PATHS_WITHOUT_LIMIT);
  bool is_left = first_path(self);
  for (; is_left && out->paths < most; is_left = next_path(self)) {
    TN_TRY(tn_poll_interrupt());
    out->paths++;
    out->edges = tn_size_add(out->edges, self->length);
  }
  TN_REQUIRE(!is_left || self->corridor.limit.is_set,
             "there are more than %zu paths; pass a limit, narrow the search with cutoff or avoid, "
             "or use count_paths",
             most);
  first_path(self);
  return NULL;
}

static tn_error *free_if_interrupted(void *result) {
  tn_error *error = tn_poll_interrupt();
  if (error) {
    tn_free(result);
  }
  return error;
}

static tn_error *list_by_nodes(tn_query *query, tn_path_ends ends, const tn_path_options *options,
                               tn_node_lists *out) {
  search self = {.by_edges = false};
  extent size = {0};
  TN_TRY(measure_paths(query, ends, options, &self, &size));
  tn_node_list *paths =
      tn_allocate(tn_size_add(tn_size_multiply(size.paths, sizeof *paths + sizeof(tn_node *)),
                              tn_size_multiply(size.edges, sizeof(tn_node *))));
  TN_NEED(paths);
  tn_node **room = (tn_node **)(paths + size.paths);
  for (size_t i = 0; i < size.paths; i++, next_path(&self)) {
    TN_TRY(free_if_interrupted(paths));
    paths[i] = (tn_node_list){room, self.length + 1};
    for (size_t edges = 0; edges <= self.length; edges++) {
      *room++ = query->index->nodes[self.corridor.start + place_after(&self, edges)];
    }
  }
  *out = (tn_node_lists){paths, size.paths};
  return NULL;
}

static tn_error *list_by_edges(tn_query *query, tn_path_ends ends, const tn_path_options *options,
                               tn_edge_lists *out) {
  search self = {.by_edges = true};
  extent size = {0};
  TN_TRY(measure_paths(query, ends, options, &self, &size));
  tn_edge_list *paths = tn_allocate(tn_size_add(tn_size_multiply(size.paths, sizeof *paths),
                                                tn_size_multiply(size.edges, sizeof(tn_edge))));
  TN_NEED(paths);
  tn_edge *room = (tn_edge *)(paths + size.paths);
  for (size_t i = 0; i < size.paths; i++, next_path(&self)) {
    TN_TRY(free_if_interrupted(paths));
    paths[i] = (tn_edge_list){room, self.length};
    for (size_t edge = 0; edge < self.length; edge++) {
      *room++ = tn_step_edge(&self.corridor, place_after(&self, edge), self.taken[edge]);
    }
  }
  *out = (tn_edge_lists){paths, size.paths};
  return NULL;
}

tn_error *tn_graph_all_simple_paths(tn_graph *graph, const tn_node *src, const tn_node *dst,
                                    const tn_path_options *options, tn_node_lists *out) {
  return TN_QUERY(graph, "all_simple_paths", tn_filters_edges(options),
                  list_by_nodes(&query, (tn_path_ends){src, dst}, options, out));
}

tn_error *tn_graph_all_simple_edge_paths(tn_graph *graph, const tn_node *src, const tn_node *dst,
                                         const tn_path_options *options, tn_edge_lists *out) {
  return TN_QUERY(graph, "all_simple_edge_paths", tn_filters_edges(options),
                  list_by_edges(&query, (tn_path_ends){src, dst}, options, out));
}

tn_error *tn_graph_find_paths_to(tn_graph *graph, const tn_node *start, tn_node_predicate *target,
                                 void *user, const tn_path_options *options, tn_node_lists *out) {
  TN_REQUIRE(target, "find_paths_to: the target is NULL");
  return TN_QUERY(graph, "find_paths_to", true,
                  list_by_nodes(&query, (tn_path_ends){start, NULL, target, user}, options, out));
}

static tn_error *has_path(tn_query *query, tn_path_ends ends, const tn_path_options *options,
                          bool *out) {
  tn_corridor corridor;
  TN_TRY(tn_find_corridor(query, ends, options, &corridor));
  *out = tn_is_on_path(&corridor, 0);
  return NULL;
}

tn_error *tn_graph_has_path(tn_graph *graph, const tn_node *src, const tn_node *dst,
                            const tn_path_options *options, bool *out) {
  return TN_QUERY(graph, "has_path", tn_filters_edges(options),
                  has_path(&query, (tn_path_ends){src, dst}, options, out));
}

tn_error *tn_graph_would_create_cycle(tn_graph *graph, const tn_node *src, const tn_node *dst,
                                      bool *out) {
  return TN_QUERY(graph, "would_create_cycle", false,
                  has_path(&query, (tn_path_ends){.src = dst, .dst = src}, NULL, out));
}
