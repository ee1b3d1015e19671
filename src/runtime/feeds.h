/* Matching feeds and shapes with a graph's inputs, and checking them. */
#ifndef TN_RUNTIME_FEEDS_H
#define TN_RUNTIME_FEEDS_H

#include "graph/graph.h"

typedef struct tn_feeds {
  tn_data *const *items;
  const char *const *names; /* NULL for feeds in the order of the inputs. */
  size_t count;
} tn_feeds;

/* Gives one checked, readable feed per input, borrowed or kept in the arena. */
tn_error *tn_arrange_feeds(const tn_graph *graph, tn_feeds feeds, tn_arena *arena,
                           tn_data *const **out);

/* Gives one checked shape per input, under its name. That of an overridable input may be left out:
 * it is then the shape of its default, and has no name. */
tn_error *tn_arrange_shapes(const tn_graph *graph, const tn_input_shape *shapes, size_t count,
                            tn_arena *arena, tn_input_shape **out);

/* Replaces a tensor that is unaligned by a copy in the arena, and refuses one whose file has
 * changed. */
tn_error *tn_make_readable(tn_arena *arena, tn_data **data);

#endif
