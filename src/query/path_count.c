/* Counting paths exactly. Each place hands the number of ways to reach it on to its readers and
 * then forgets it, so that only the numbers on the frontier take memory. */
#include "base/interrupt.h"
#include "query/corridor.h"

/* As tn_path_count, on the heap. */
typedef TN_VECTOR(uint64_t) natural;

static tn_error *add_to(natural *sum, const natural *addend) {
  TN_TRY(TN_RESERVE(NULL, sum, TN_MAX(sum->count, addend->count) + 1));
  bool carry = false;
  size_t i = 0;
  for (; i < addend->count || carry; i++) {
    uint64_t digit = i < sum->count ? sum->items[i] : 0;
    bool wrapped = __builtin_add_overflow(digit, i < addend->count ? addend->items[i] : 0, &digit);
    carry = __builtin_add_overflow(digit, (uint64_t)carry, &sum->items[i]) || wrapped;
  }
  sum->count = TN_MAX(sum->count, i);
  return NULL;
}

typedef struct tally {
  tn_corridor corridor;
  tn_budgets *budgets;
  natural *
      *ways; /* By place, then by budget. NULL before the frontier comes and once it has left. */
} tally;

static size_t budget_count(const tally *self, tn_place place) {
  return self->budgets[place + 1].first_state - self->budgets[place].first_state;
}

static tn_error *reach(tally *self, tn_place place) {
  if (!self->ways[place]) {
    self->ways[place] = TN_NEW_ARRAY(natural, budget_count(self, place));
  }
  TN_NEED(self->ways[place]);
  return NULL;
}

static void forget(tally *self, tn_place place) {
  for (size_t i = 0; self->ways[place] && i < budget_count(self, place); i++) {
    tn_free(self->ways[place][i].items);
  }
  tn_free(self->ways[place]);
  self->ways[place] = NULL;
}

static tn_error *hand_on(tally *self, tn_place from, tn_place to) {
  const tn_budgets *here = &self->budgets[from], *next = &self->budgets[to];
  TN_TRY(reach(self, to));
  for (uint32_t budget = here->least; budget <= here->most; budget++) {
    size_t state = tn_state_after(next, budget);
    const natural *ways = &self->ways[from][budget - here->least];
    if (state != TN_NO_STATE && ways->count) {
      TN_TRY(add_to(&self->ways[to][state - next->first_state], ways));
    }
  }
  return NULL;
}

static tn_error *sweep(tally *self, tn_path_count *out) {
  const tn_corridor *corridor = &self->corridor;
  TN_TRY(reach(self, 0));
  TN_TRY(TN_PUSH(NULL, self->ways[0], 1));
  tn_place end = (tn_place)corridor->count - 1;
  for (tn_place place = 0; place < end; place++) {
    TN_TRY(tn_poll_interrupt());
    TN_FOR_NEIGHBORS (step, corridor->steps, place) {
      TN_TRY(tn_repeats_step(corridor, place, step) ? NULL : hand_on(self, place, step->node));
    }
    forget(self, place);
  }
  /* At the end every budget is capped at 0. */
  natural *total = self->ways[end];
  *out = (tn_path_count){total->items, total->count};
  *total = (natural){0};
  return NULL;
}

static tn_error *count_paths(tn_query *query, tn_path_ends ends, const tn_path_options *options,
                             tn_path_count *out) {
  tally self;
  TN_TRY(tn_find_corridor(query, ends, options, &self.corridor));
  if (!tn_is_on_path(&self.corridor, 0)) {
    *out = (tn_path_count){0};
    return NULL;
  }
  TN_TRY(tn_find_budgets(query, &self.corridor, &self.budgets));
  self.ways = TN_ARENA_ARRAY(&query->arena, natural *, self.corridor.count);
  TN_NEED(self.ways);
  tn_error *error = sweep(&self, out);
  for (tn_place place = 0; place < self.corridor.count; place++) {
    forget(&self, place);
  }
  return error;
}

tn_error *tn_graph_count_paths(tn_graph *graph, const tn_node *src, const tn_node *dst,
                               const tn_path_options *options, tn_path_count *out) {
  return TN_QUERY(graph, "count_paths", tn_filters_edges(options),
                  count_paths(&query, (tn_path_ends){src, dst}, options, out));
}
