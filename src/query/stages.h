/* Dividing a row of pieces into stages of about equal load. */
#ifndef TN_QUERY_STAGES_H
#define TN_QUERY_STAGES_H

#include "base/arena.h"

/* A place where a stage may begin or end. */
typedef struct tn_seam {
  size_t place;
  double load;  /* Of all that lies before it. */
  double bytes; /* That cross it. */
} tn_seam;

/* The pieces lie between the seams, so there is one seam more. */
typedef struct tn_row {
  const tn_seam *seams;
  size_t pieces;
} tn_row;

/* How light the heaviest of `count` stages can be, to a thousandth. */
double tn_least_bottleneck(tn_row row, size_t count);

/* The place at which each stage ends. There must be at least `count` pieces. */
tn_error *tn_choose_stages(tn_arena *arena, tn_row row, size_t count, size_t *ends);

#endif
