/* The process's one thread pool. */
#ifndef TN_BASE_POOL_H
#define TN_BASE_POOL_H

#include "base/error.h"

/* Does the items from `begin` up to `end`. `thread` is below the team's size. */
typedef void tn_task(void *user, int thread, size_t begin, size_t end);

/* The threads of one call. The workers are claimed at the first task worth sharing, and spin
 * between tasks until tn_team_end. If another team has them, this one goes on alone. */
typedef struct tn_team {
  int size;
  bool has_workers;
} tn_team;

/* `cap` limits the process's thread count; 0 does not. */
tn_team tn_team_begin(int cap);
void tn_team_end(tn_team *team);

/* Returns when all the items are done. `cost_each` is about the number of elements that an item
 * streams, or of its multiply-adds divided by 16. Cheap tasks run on the caller alone.
 * Workers take on the caller's floating-point mode. */
void tn_team_run(tn_team *team, tn_task *task, void *user, size_t items, size_t cost_each);

#endif
