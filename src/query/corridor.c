#include "query/corridor.h"

#include <string.h>

#include "query/results.h"

typedef struct survey {
  tn_corridor *corridor;
  tn_path_ends ends;
  tn_path_options options;
  bool *avoided;
  uint32_t *first;
  tn_neighbor *steps;
  uint32_t step_count;
} survey;

static tn_error *mark_avoided(const tn_query *query, survey *self) {
  for (size_t i = 0; i < self->options.avoid.count; i++) {
    tn_position at = 0;
    TN_TRY(tn_locate(query, self->options.avoid.items[i], &at));
    if (at >= self->corridor->start && at - self->corridor->start < self->corridor->count) {
      self->avoided[at - self->corridor->start] = true;
    }
  }
  return NULL;
}

static tn_error *step_out_of(survey *self, tn_place from) {
  tn_corridor *corridor = self->corridor;
  TN_FOR_NEIGHBORS (reader, corridor->index->out, corridor->start + from) {
    tn_neighbor step = {reader->node - corridor->start, reader->src_port, reader->dst_port};
    if (step.node >= corridor->count) {
      break;
    }
    bool is_allowed = !self->avoided[step.node];
    if (is_allowed && self->options.edge_filter) {
      is_allowed = false;
      TN_TRY(self->options.edge_filter(self->options.edge_filter_user,
                                       tn_step_edge(corridor, from, &step), &is_allowed));
    }
    if (is_allowed) {
      self->steps[self->step_count++] = step;
      corridor->depth[step.node] = TN_MIN(corridor->depth[step.node], corridor->depth[from] + 1);
    }
  }
  return NULL;
}

static tn_error *spread_from_start(survey *self) {
  tn_corridor *corridor = self->corridor;
  corridor->depth[0] = self->avoided[0] ? TN_NOWHERE : 0;
  for (tn_place place = 0; place < corridor->count; place++) {
    if (corridor->depth[place] != TN_NOWHERE) {
      tn_node *node = corridor->index->nodes[corridor->start + place];
      bool is_end = node == self->ends.dst;
      if (self->ends.target) {
        TN_TRY(self->ends.target(self->ends.user, node, &is_end));
      }
      if (is_end) {
        corridor->remaining[place] = 0;
      } else if (corridor->depth[place] < corridor->cutoff) {
        TN_TRY(step_out_of(self, place));
      }
    }
    self->first[place + 1] = self->step_count;
  }
  return NULL;
}

static bool leads_to_an_end(const tn_corridor *corridor, tn_place from, const tn_neighbor *step) {
  return corridor->remaining[step->node] < corridor->cutoff - corridor->depth[from];
}

static void gather_from_ends(tn_corridor *corridor) {
  for (tn_place place = (tn_place)corridor->count; place-- > 0;) {
    TN_FOR_NEIGHBORS (step, corridor->steps, place) {
      if (leads_to_an_end(corridor, place, step)) {
        corridor->remaining[place] =
            TN_MIN(corridor->remaining[place], corridor->remaining[step->node] + 1);
      }
    }
  }
}

static void drop_dead_ends(survey *self) {
  uint32_t kept = 0, step = 0;
  for (tn_place place = 0; place < self->corridor->count; place++) {
    for (; step < self->first[place + 1]; step++) {
      if (leads_to_an_end(self->corridor, place, &self->steps[step])) {
        self->steps[kept++] = self->steps[step];
      }
    }
    self->first[place + 1] = kept;
  }
}

static uint32_t *new_distances(tn_arena *arena, size_t count) {
  uint32_t *distances = TN_ARENA_ARRAY(arena, uint32_t, count);
  return distances ? memset(distances, 0xFF, count * sizeof *distances) : NULL;
}

tn_error *tn_find_corridor(tn_query *query, tn_path_ends ends, const tn_path_options *options,
                           tn_corridor *out) {
  const tn_index *index = query->index;
  survey self = {out, ends};
  TN_TRY(tn_read_options(&self.options, sizeof self.options, options));
  tn_position start = 0, last = (tn_position)index->count - 1;
  TN_TRY(tn_locate(query, ends.src, &start));
  TN_TRY(ends.target ? NULL : tn_locate(query, ends.dst, &last));
  size_t count = last > start ? last - start + 1 : 1;
  size_t cutoff = TN_MIN(tn_limit_or(self.options.cutoff, SIZE_MAX), count - 1);
  tn_arena *arena = &query->arena;
  self.avoided = TN_ARENA_ARRAY(arena, bool, count);
  self.first = TN_ARENA_ARRAY(arena, uint32_t, count + 1);
  self.steps =
      TN_ARENA_ARRAY(arena, tn_neighbor, index->out.first[start + count] - index->out.first[start]);
  *out = (tn_corridor){.index = index,
                       .start = start,
                       .count = count,
                       .limit = self.options.limit,
                       .cutoff = (uint32_t)cutoff,
                       .steps = {self.first, self.steps},
                       .depth = new_distances(arena, count),
                       .remaining = new_distances(arena, count)};
  TN_NEED(self.avoided && self.first && self.steps && out->depth && out->remaining);
  TN_TRY(mark_avoided(query, &self));
  TN_TRY(spread_from_start(&self));
  gather_from_ends(out);
  drop_dead_ends(&self);
  return NULL;
}

tn_error *tn_find_budgets(tn_query *query, const tn_corridor *corridor, tn_budgets **out) {
  tn_budgets *budgets = *out = TN_ARENA_ARRAY(&query->arena, tn_budgets, corridor->count + 1);
  uint32_t *most_behind = TN_ARENA_ARRAY(&query->arena, uint32_t, corridor->count);
  uint32_t *most_ahead = TN_ARENA_ARRAY(&query->arena, uint32_t, corridor->count);
  TN_NEED(budgets && most_behind && most_ahead);
  for (tn_place place = (tn_place)corridor->count; place-- > 0;) {
    TN_FOR_NEIGHBORS (step, corridor->steps, place) {
      most_ahead[place] = TN_MAX(most_ahead[place], most_ahead[step->node] + 1);
    }
  }
  for (tn_place place = 0; place < corridor->count; place++) {
    TN_FOR_NEIGHBORS (step, corridor->steps, place) {
      most_behind[step->node] = TN_MAX(most_behind[step->node], most_behind[place] + 1);
    }
    tn_budgets *here = &budgets[place];
    here[1].first_state = here->first_state;
    if (tn_is_on_path(corridor, place)) {
      uint32_t after_longest = corridor->cutoff - TN_MIN(most_behind[place], corridor->cutoff);
      here->most = TN_MIN(corridor->cutoff - corridor->depth[place], most_ahead[place]);
      here->least = TN_MAX(TN_MIN(after_longest, here->most), corridor->remaining[place]);
      here[1].first_state += here->most - here->least + 1;
    }
  }
  return NULL;
}
