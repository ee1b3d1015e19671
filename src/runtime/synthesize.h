/* Made-up inputs. */
#ifndef TN_RUNTIME_SYNTHESIZE_H
#define TN_RUNTIME_SYNTHESIZE_H

#include "runtime/feeds.h"
#include "tenonrt/bench.h"

/* Feeds by name, kept in the arena, with the shapes and the fill that the options ask for. */
tn_error *tn_synthesize_feeds(const tn_graph *graph, const tn_bench_options *options,
                              tn_arena *arena, tn_feeds *out);

#endif
