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

/* Each word is widened to a pair, and then copied to the pair's other half. */
static void stutter(void *target, const void *source, size_t count) {
  typedef uint32_t words __attribute__((vector_size(sizeof(tn_vf32) / 2)));
  typedef uint64_t pairs __attribute__((vector_size(sizeof(tn_vf32))));
  enum { WORD = sizeof(uint32_t), WORDS = TN_LANES / 2 };
  char *to = target;
  const char *from = source;
  if (count < WORDS) {
    for (size_t i = 0; i < 2 * count; i++) {
      memcpy(to + i * WORD, from + i / 2 * WORD, WORD);
    }
    return;
  }
  for (size_t i = 0; i < count; i += WORDS) {
    size_t at = TN_MIN(i, count - WORDS) * WORD; /* The last vector overlaps the one before it. */
    words narrow;
    memcpy(&narrow, from + at, sizeof narrow);
    pairs wide = __builtin_convertvector(narrow, pairs);
    wide |= wide << 32;
    memcpy(to + 2 * at, &wide, sizeof wide);
  }
}

TN_DEFINE_KERNELS(movement) = {.transpose = transpose, .stutter = stutter};
