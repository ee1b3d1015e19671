/* Backtracking. Each place of the pattern is reached by an edge from one that is filled already. */
#include "query/matcher.h"

#include "base/interrupt.h"
#include "graph/access.h"

enum { FEW_INPUTS = 16, TRIES_BETWEEN_POLLS = 1 << 16 };
#define NO_PORT UINT32_MAX

typedef struct step {
  size_t place;
  const tn_pattern_edge *via; /* NULL for the anchor, and for a part that no edge joins to it. */
  size_t tried;               /* Candidates so far. */
  const tn_use *use;          /* The last of them, among readers. */
  size_t port;                /* The next output whose readers are candidates. */
} step;

/* In the order of the tests, so that a later one came further. */
typedef enum obstacle {
  NO_CANDIDATE,
  TAKEN,
  WRONG_CODE,
  MISSING_EDGE,
  REJECTED,
  NO_OBSTACLE
} obstacle;

typedef struct failure {
  size_t depth;
  obstacle obstacle;
  const tn_node *node; /* The candidate or, if there was none, the node where the edge begins. */
  const tn_pattern_edge *edge;
} failure;

struct tn_matcher {
  tn_pattern pattern;
  step *steps;
  size_t *depths;  /* By place: the index of its step. */
  tn_node **nodes; /* By place. */
  tn_node *anchor;
  size_t depth, tries;
  failure furthest;
};

static tn_error *check_pattern(const tn_pattern *pattern, size_t anchor) {
  size_t count = pattern->node_count;
  TN_REQUIRE(count, "the pattern is empty; add a node");
  TN_REQUIRE(anchor < count, "the pattern has %zu nodes, so none at the place %zu", count, anchor);
  for (size_t i = 0; i < pattern->edge_count; i++) {
    const tn_pattern_edge *edge = &pattern->edges[i];
    TN_REQUIRE(edge->src < count && edge->dst < count,
               "the pattern has %zu nodes, but an edge from %zu to %zu", count, edge->src,
               edge->dst);
    TN_REQUIRE(edge->src_port >= TN_ANY_PORT && edge->dst_port >= TN_ANY_PORT,
               "the pattern's edge from %zu to %zu has a negative port", edge->src, edge->dst);
  }
  return NULL;
}

/* Goes to a producer where it can, since a node has fewer of those than it may have readers. */
static step choose_step(const tn_matcher *self) {
  step chosen = {0};
  while (self->depths[chosen.place] != SIZE_MAX) {
    chosen.place++;
  }
  for (size_t i = 0; i < self->pattern.edge_count; i++) {
    const tn_pattern_edge *edge = &self->pattern.edges[i];
    bool has_src = self->depths[edge->src] != SIZE_MAX,
         has_dst = self->depths[edge->dst] != SIZE_MAX;
    if (has_dst && !has_src) {
      return (step){edge->src, edge};
    }
    if (has_src && !has_dst && !chosen.via) {
      chosen = (step){edge->dst, edge};
    }
  }
  return chosen;
}

tn_error *tn_matcher_new(tn_arena *arena, const tn_pattern *pattern, size_t anchor,
                         tn_matcher **out) {
  tn_matcher *self = TN_ARENA_NEW(arena, tn_matcher);
  TN_NEED(self);
  TN_TRY(tn_read_options(&self->pattern, sizeof self->pattern, pattern));
  TN_TRY(check_pattern(&self->pattern, anchor));
  size_t count = self->pattern.node_count;
  self->steps = TN_ARENA_ARRAY(arena, step, count);
  self->depths = TN_ARENA_ARRAY(arena, size_t, count);
  self->nodes = TN_ARENA_ARRAY(arena, tn_node *, count);
  TN_NEED(self->steps && self->depths && self->nodes);
  for (size_t place = 0; place < count; place++) {
    self->depths[place] = SIZE_MAX;
  }
  for (size_t depth = 0; depth < count; depth++) {
    self->steps[depth] = depth ? choose_step(self) : (step){anchor};
    self->depths[self->steps[depth].place] = depth;
  }
  *out = self;
  return NULL;
}

static bool port_fits(int64_t wanted, uint32_t port) {
  return wanted == TN_ANY_PORT || wanted == port;
}

static bool use_fits(const tn_use *use, const tn_pattern_edge *edge) {
  return use->value && use->value->producer && port_fits(edge->src_port, use->value->port) &&
         port_fits(edge->dst_port, tn_use_port(use));
}

/* The lowest port at which `dst` reads `src` as the edge asks. */
static uint32_t joining_port(const tn_node *src, const tn_node *dst, const tn_pattern_edge *edge) {
  if (dst->input_count <= FEW_INPUTS) {
    for (uint32_t port = 0; port < dst->input_count; port++) {
      if (use_fits(&dst->inputs[port], edge) && dst->inputs[port].value->producer == src) {
        return port;
      }
    }
    return NO_PORT;
  }
  uint32_t lowest = NO_PORT;
  for (size_t port = 0; port < src->output_count; port++) {
    for (const tn_use *use = src->outputs[port].uses; use; use = use->next) {
      if (use->node == dst && use_fits(use, edge)) {
        lowest = TN_MIN(lowest, tn_use_port(use));
      }
    }
  }
  return lowest;
}

/* The next read by or of the node at the other end of the step's edge. */
static const tn_use *next_use(const tn_matcher *self, step *at) {
  if (at->place == at->via->src) {
    const tn_node *reader = self->nodes[at->via->dst];
    return at->tried < reader->input_count ? &reader->inputs[at->tried++] : NULL;
  }
  const tn_node *producer = self->nodes[at->via->src];
  at->use = at->use ? at->use->next : NULL;
  while (!at->use && at->port < producer->output_count) {
    at->use = producer->outputs[at->port++].uses;
  }
  return at->use;
}

/* Each candidate comes once, however many edges lead to it. NULL after the last. */
static tn_node *next_candidate(const tn_matcher *self, step *at) {
  if (at == self->steps) {
    return at->tried++ ? NULL : self->anchor;
  }
  if (!at->via) {
    const tn_graph *graph = self->anchor->graph;
    while (at->tried < graph->nodes.count && graph->nodes.items[at->tried]->removed) {
      at->tried++;
    }
    return at->tried < graph->nodes.count ? graph->nodes.items[at->tried++] : NULL;
  }
  for (const tn_use *use = next_use(self, at); use; use = next_use(self, at)) {
    if (use_fits(use, at->via) &&
        joining_port(use->value->producer, use->node, at->via) == tn_use_port(use)) {
      return at->place == at->via->src ? use->value->producer : use->node;
    }
  }
  return NULL;
}

static bool has_code(const tn_pattern_node *wanted, tn_op_code code) {
  bool found = !wanted->codes;
  for (size_t i = 0; !found && i < wanted->code_count; i++) {
    found = wanted->codes[i] == code;
  }
  return found && code != TN_OP_INPUT;
}

/* Tests the node that the current step has just placed, but for its predicate. */
static failure find_obstacle(const tn_matcher *self, const tn_node *node) {
  const step *at = &self->steps[self->depth];
  for (size_t depth = 0; depth < self->depth; depth++) {
    if (self->nodes[self->steps[depth].place] == node) {
      return (failure){self->depth, TAKEN, node};
    }
  }
  if (!has_code(&self->pattern.nodes[at->place], node->code)) {
    return (failure){self->depth, WRONG_CODE, node};
  }
  for (size_t i = 0; i < self->pattern.edge_count; i++) {
    const tn_pattern_edge *edge = &self->pattern.edges[i];
    if (edge != at->via &&
        TN_MAX(self->depths[edge->src], self->depths[edge->dst]) == self->depth &&
        joining_port(self->nodes[edge->src], self->nodes[edge->dst], edge) == NO_PORT) {
      return (failure){self->depth, MISSING_EDGE, node, edge};
    }
  }
  return (failure){self->depth, NO_OBSTACLE, node};
}

static tn_error *ask_unlocked(tn_node_predicate *predicate, void *user, tn_node *node,
                              bool *accepted) {
  const tn_graph *graph = node->graph;
  uint64_t version = graph->version;
  tn_graph_unlock(graph);
  tn_error *error = predicate ? predicate(user, node, accepted) : tn_poll_interrupt();
  tn_graph_lock(graph);
  return error || graph->version == version
             ? error
             : tn_precondition("the graph was edited during the search");
}

static void note(tn_matcher *self, failure failed) {
  if (failed.depth > self->furthest.depth ||
      (failed.depth == self->furthest.depth && failed.obstacle > self->furthest.obstacle)) {
    self->furthest = failed;
  }
}

static tn_error *try_candidate(tn_matcher *self, tn_node *node, bool *fits) {
  size_t place = self->steps[self->depth].place;
  const tn_pattern_node *wanted = &self->pattern.nodes[place];
  if (++self->tries % TRIES_BETWEEN_POLLS == 0) {
    TN_TRY(ask_unlocked(NULL, NULL, node, fits));
  }
  self->nodes[place] = node;
  failure failed = find_obstacle(self, node);
  *fits = failed.obstacle == NO_OBSTACLE;
  if (*fits && wanted->predicate) {
    TN_TRY(ask_unlocked(wanted->predicate, wanted->user, node, fits));
    failed.obstacle = REJECTED;
  }
  if (!*fits) {
    note(self, failed);
  }
  return NULL;
}

void tn_matcher_start(tn_matcher *matcher, tn_node *node) {
  matcher->anchor = node;
  matcher->depth = matcher->steps[0].tried = 0;
  matcher->furthest = (failure){0};
}

static void descend(tn_matcher *self) {
  step *at = &self->steps[++self->depth];
  *at = (step){at->place, at->via};
  const tn_node *from =
      at->via ? self->nodes[at->place == at->via->src ? at->via->dst : at->via->src] : NULL;
  note(self, (failure){self->depth, NO_CANDIDATE, from, at->via});
}

tn_error *tn_matcher_next(tn_matcher *matcher, tn_node *const **out) {
  *out = NULL;
  for (;;) {
    tn_node *node = next_candidate(matcher, &matcher->steps[matcher->depth]);
    bool fits = false;
    if (node) {
      TN_TRY(try_candidate(matcher, node, &fits));
    } else if (matcher->depth) {
      matcher->depth--;
    } else {
      return NULL;
    }
    if (fits && matcher->depth + 1 == matcher->pattern.node_count) {
      *out = matcher->nodes;
      return NULL;
    }
    if (fits) {
      descend(matcher);
    }
  }
}

static void describe_edge(tn_text *text, const tn_pattern_edge *edge) {
  tn_text_append(text, "lacks the pattern's edge from %zu", edge->src);
  if (edge->src_port != TN_ANY_PORT) {
    tn_text_append(text, " (output %lld)", (long long)edge->src_port);
  }
  tn_text_append(text, " to %zu", edge->dst);
  if (edge->dst_port != TN_ANY_PORT) {
    tn_text_append(text, " (input %lld)", (long long)edge->dst_port);
  }
}

static void describe_codes(tn_text *text, const tn_pattern_node *wanted) {
  tn_text_append(text, "is %s",
                 wanted->codes && !wanted->code_count ? "of none of its codes"
                 : wanted->codes                      ? "no "
                                                      : "no operator");
  for (size_t i = 0; wanted->codes && i < wanted->code_count; i++) {
    const char *name = tn_op_code_name(wanted->codes[i]);
    tn_text_append(text, "%s%s", i ? " or " : "", name ? name : "?");
  }
}

void tn_matcher_explain(const tn_matcher *matcher, tn_text *text) {
  const failure *failed = &matcher->furthest;
  size_t place = matcher->steps[failed->depth].place;
  tn_text_append(text, "nothing fits the place %zu of the pattern: %s '%s' ", place,
                 tn_show_operator(failed->node).text, failed->node->name);
  if (failed->edge) {
    describe_edge(text, failed->edge);
  } else if (failed->obstacle == WRONG_CODE) {
    describe_codes(text, &matcher->pattern.nodes[place]);
  } else {
    tn_text_append(
        text, "%s",
        failed->obstacle == TAKEN ? "has another place already" : "is rejected by the predicate");
  }
}
