/* Moving elements of any size, in scalar code. */
#include "kernels/movement.h"

enum { SHORT_ROW = 8, PATTERN_BYTES = 64 };

static TN_ALWAYS_INLINE void move_units(char *target, const char *source, tn_plane plane,
                                        size_t unit) {
  for (ptrdiff_t row = 0; row < (ptrdiff_t)plane.rows; row++) {
    char *to = target + row * plane.target_row;
    const char *from = source + row * plane.source_row;
    for (ptrdiff_t column = 0; column < (ptrdiff_t)plane.columns; column++) {
      memcpy(to + column * plane.target_column, from + column * plane.source_column, unit);
    }
  }
}

static TN_ALWAYS_INLINE void fill_row(char *target, const char *source, size_t size, size_t unit) {
  char pattern[PATTERN_BYTES];
  for (size_t at = 0; at < sizeof pattern; at += unit) {
    memcpy(pattern + at, source, unit);
  }
  for (size_t at = 0; at + sizeof pattern < size; at += sizeof pattern) {
    memcpy(target + at, pattern, sizeof pattern);
  }
  memcpy(target + size - sizeof pattern, pattern, sizeof pattern);
}

static tn_plane swap_axes(const tn_plane *plane) {
  return (tn_plane){.unit = plane->unit,
                    .rows = plane->columns,
                    .columns = plane->rows,
                    .source_row = plane->source_column,
                    .source_column = plane->source_row,
                    .target_row = plane->target_column,
                    .target_column = plane->target_row};
}

void tn_move_plane(void *target, const void *source, const tn_plane *plane) {
  size_t row_size = plane->columns * plane->unit;
  bool writes_rows = plane->target_column == (ptrdiff_t)plane->unit;
  bool copies = writes_rows && plane->source_column == plane->target_column;
  bool fills = writes_rows && plane->source_column == 0 && row_size >= PATTERN_BYTES;
  if (!copies && !fills) {
    tn_plane loops = plane->columns < TN_MIN(SHORT_ROW, plane->rows) ? swap_axes(plane) : *plane;
    TN_WITH_UNIT(plane->unit, unit, move_units(target, source, loops, unit))
    return;
  }
  for (ptrdiff_t row = 0; row < (ptrdiff_t)plane->rows; row++) {
    char *to = (char *)target + row * plane->target_row;
    const char *from = (const char *)source + row * plane->source_row;
    if (copies) {
      memcpy(to, from, row_size);
    } else {
      TN_WITH_UNIT(plane->unit, unit, fill_row(to, from, row_size, unit))
    }
  }
}

static TN_ALWAYS_INLINE void gather(char *target, const char *source, const ptrdiff_t *offsets,
                                    size_t count, size_t size) {
  for (size_t i = 0; i < count; i++) {
    memcpy(target + i * size, source + offsets[i], size);
  }
}

void tn_gather_runs(void *target, const void *source, const ptrdiff_t *offsets, size_t count,
                    size_t size) {
  TN_WITH_UNIT(size, run, gather(target, source, offsets, count, run))
}
