/* Moving elements of four bytes through vector registers, which keep every bit. */
#include "kernels/movement.h"

#include "kernels/simd/simd.h"

/* Below this many rows or columns, most of a square would be padding. */
enum { NARROWEST = 4 };

static TN_ALWAYS_INLINE void transpose_square(float *target, ptrdiff_t target_stride,
                                              const float *source, ptrdiff_t source_stride) {
  tn_vf32 square[TN_LANES];
  TN_UNROLL for (int i = 0; i < TN_LANES; i++) { square[i] = tn_vload(source + i * source_stride); }
  tn_vtranspose(square);
  TN_UNROLL for (int i = 0; i < TN_LANES; i++) { tn_vstore(target + i * target_stride, square[i]); }
}

static void transpose_edge(float *target, ptrdiff_t target_stride, const float *source,
                           ptrdiff_t source_stride, int rows, int columns) {
  tn_vf32 square[TN_LANES];
  TN_UNROLL for (int i = 0; i < TN_LANES; i++) {
    square[i] = i < columns ? tn_vload_first(source + i * source_stride, (size_t)rows) : tn_vzero();
  }
  tn_vtranspose(square);
  TN_UNROLL for (int i = 0; i < TN_LANES; i++) {
    if (i < rows) {
      tn_vstore_first(target + i * target_stride, square[i], (size_t)columns);
    }
  }
}

static void transpose(void *target, const void *source, const tn_plane *plane) {
  ptrdiff_t rows = (ptrdiff_t)plane->rows, columns = (ptrdiff_t)plane->columns;
  if (rows < NARROWEST || columns < NARROWEST) {
    tn_move_plane(target, source, plane);
    return;
  }
  ptrdiff_t target_stride = plane->target_row / (ptrdiff_t)sizeof(float);
  ptrdiff_t source_stride = plane->source_column / (ptrdiff_t)sizeof(float);
  for (ptrdiff_t row = 0; row < rows; row += TN_LANES) {
    for (ptrdiff_t column = 0; column < columns; column += TN_LANES) {
      float *to = (float *)target + row * target_stride + column;
      const float *from = (const float *)source + column * source_stride + row;
      if (row + TN_LANES <= rows && column + TN_LANES <= columns) {
        transpose_square(to, target_stride, from, source_stride);
      } else {
        transpose_edge(to, target_stride, from, source_stride, (int)TN_MIN(rows - row, TN_LANES),
                       (int)TN_MIN(columns - column, TN_LANES));
      }
    }
  }
}

static TN_ALWAYS_INLINE tn_vf32 stutter_half(tn_vf32 vector, int first) {
  tn_vf32 doubled = vector;
  TN_UNROLL for (int i = 0; i < TN_LANES; i++) { doubled[i] = vector[first + i / 2]; }
  return doubled;
}

static void stutter(void *target, const void *source, size_t count) {
  float *to = target;
  const float *from = source;
  for (; count >= TN_LANES; count -= TN_LANES, from += TN_LANES, to += 2 * (size_t)TN_LANES) {
    tn_vf32 vector = tn_vload(from);
    tn_vstore(to, stutter_half(vector, 0));
    tn_vstore(to + TN_LANES, stutter_half(vector, TN_LANES / 2));
  }
  tn_vf32 rest = tn_vload_first(from, count);
  tn_vstore_first(to, stutter_half(rest, 0), TN_MIN(2 * count, TN_LANES));
  if (2 * count > TN_LANES) {
    tn_vstore_first(to + TN_LANES, stutter_half(rest, TN_LANES / 2), 2 * count - TN_LANES);
  }
}

TN_DEFINE_KERNELS(movement) = {.transpose = transpose, .stutter = stutter};
