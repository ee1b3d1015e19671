#include "query/stages.h"

#include <math.h>

/* The part of a stage's load that is given up for a cheaper seam. */
static const double slack = 0.1;

static double load_between(tn_row row, size_t from, size_t to) {
  return row.seams[to].load - row.seams[from].load;
}

/* The first seam from which one stage of at most `limit` reaches `end`. */
static size_t earliest_start(tn_row row, size_t end, double limit) {
  size_t start = end;
  while (start && load_between(row, start - 1, end) <= limit) {
    start--;
  }
  return start;
}

double tn_least_bottleneck(tn_row row, size_t count) {
  double enough = load_between(row, 0, row.pieces), too_little = enough / (double)count;
  while (enough > too_little * 1.001) {
    double limit = (enough + too_little) / 2;
    size_t start = row.pieces;
    for (size_t stage = 0; stage < count; stage++) {
      start = earliest_start(row, start, limit);
    }
    *(start ? &too_little : &enough) = limit;
  }
  return enough;
}

/* The load of a stage when each piece that is heavier has a stage to itself. */
static double fair_share(tn_row row, size_t count) {
  double share = INFINITY;
  for (;;) {
    double light = 0;
    size_t heavy = 0;
    for (size_t piece = 0; piece < row.pieces; piece++) {
      double load = load_between(row, piece, piece + 1);
      heavy += load > share;
      light += load > share ? 0 : load;
    }
    if (heavy >= count || light / (double)(count - heavy) >= share) {
      return share;
    }
    share = light / (double)(count - heavy);
  }
}

/* Of the seams from `first` to `last`, the cheapest that is about as near to `target` as any. */
static size_t choose_seam(tn_row row, const double *progress, size_t first, size_t last,
                          double target, double tolerance) {
  size_t nearest = first;
  while (nearest < last &&
         fabs(progress[nearest + 1] - target) <= fabs(progress[nearest] - target)) {
    nearest++;
  }
  tolerance += fabs(progress[nearest] - target);
  size_t best = nearest;
  for (size_t seam = first; seam <= last && progress[seam] <= target + tolerance; seam++) {
    double miss = fabs(progress[seam] - target),
           saving = row.seams[best].bytes - row.seams[seam].bytes;
    if (miss <= tolerance &&
        (saving > 0 || (saving == 0 && miss < fabs(progress[best] - target)))) {
      best = seam;
    }
  }
  return best;
}

tn_error *tn_choose_stages(tn_arena *arena, tn_row row, size_t count, size_t *ends) {
  double limit = tn_least_bottleneck(row, count) * (1 + slack), share = fair_share(row, count);
  double *progress =
      TN_ARENA_ARRAY(arena, double, row.pieces + 1); /* No piece counts above a share. */
  size_t *earliest =
      TN_ARENA_ARRAY(arena, size_t, count); /* From where so many stages take the rest. */
  TN_NEED(progress && earliest);
  for (size_t piece = 0; piece < row.pieces; piece++) {
    progress[piece + 1] = progress[piece] + fmin(load_between(row, piece, piece + 1), share);
  }
  earliest[0] = row.pieces;
  for (size_t later = 1; later < count; later++) {
    earliest[later] = earliest_start(row, earliest[later - 1], limit);
  }
  size_t start = 0, last = 0;
  for (size_t later = count; later-- > 0;) {
    while (last < row.pieces - later && load_between(row, start, last + 1) <= limit) {
      last++;
    }
    double due = (progress[row.pieces] - progress[start]) / (double)(later + 1);
    start = choose_seam(row, progress, TN_MAX(start + 1, earliest[later]), last,
                        progress[start] + due, due * slack);
    *ends++ = row.seams[start].place;
  }
  return NULL;
}
