/* How products divide their work. */
#include "ops/linear/panels.h"

#include <string.h>

#include "kernels/convert.h"

/* A block of fewer rows spends more on fetching its panel than another thread gains. */
enum { FEWEST_SHARED_ROWS = 16 };

tn_panels tn_panels_of(tn_isa isa, size_t matrices, size_t depth, size_t columns, bool transposed,
                       size_t most_columns) {
  const tn_product_kernels *kernels = tn_product_kernels_for(isa);
  size_t count = tn_divide_up(columns, most_columns ? most_columns : kernels->panel_columns);
  return (tn_panels){
      .kernels = kernels,
      .matrices = matrices,
      .depth = depth,
      .columns = columns,
      .row_stride = transposed ? 1 : columns,
      .column_stride = transposed ? depth : 1,
      .width = count ? tn_round_up(tn_divide_up(columns, count), kernels->lanes) : 0,
      .count = count,
  };
}

/* Packs a panel of 16-bit floats by way of small squares of float32. */
static void widen_panel(const tn_panels *p, tn_dtype dtype, tn_matrix source, size_t columns,
                        float *panel) {
  enum { SIDE = 64 };
  uint16_t aligned[SIDE];
  float wide[SIDE][SIDE];
  bool by_rows = source.column_stride == 1;
  tn_matrix square = {wide, by_rows ? SIDE : 1, by_rows ? 1 : SIDE};
  for (size_t i = 0; i < p->depth; i += SIDE) {
    for (size_t j = 0; j < columns; j += SIDE) {
      size_t height = TN_MIN(p->depth - i, SIDE), width = TN_MIN(columns - j, SIDE);
      size_t lines = by_rows ? height : width, length = by_rows ? width : height;
      for (size_t line = 0; line < lines; line++) {
        size_t row = by_rows ? i + line : i, column = by_rows ? j : j + line;
        memcpy(aligned, tn_matrix_at(source, row, column, sizeof *aligned),
               length * sizeof *aligned);
        tn_convert(TN_FLOAT32, wide[line], dtype, aligned, length);
      }
      p->kernels->pack(square, height, width, panel + i * p->width + j, p->width);
    }
  }
}

static void pack_panels(const tn_panels *p, tn_dtype dtype, const char *source, float *packed,
                        size_t begin, size_t end) {
  size_t size = tn_dtype_size(dtype);
  for (size_t item = begin; item < end; item++) {
    size_t panel = item % p->count, offset = item / p->count * p->depth * p->columns;
    tn_matrix matrix = {source + offset * size, p->row_stride, p->column_stride};
    matrix.data = tn_matrix_at(matrix, 0, panel * p->width, size);
    float *target = packed + item * p->depth * p->width;
    if (dtype == TN_FLOAT32) {
      p->kernels->pack(matrix, p->depth, tn_panel_columns(p, panel), target, p->width);
    } else {
      widen_panel(p, dtype, matrix, tn_panel_columns(p, panel), target);
    }
  }
}

#define DEFINE_PACK(name, dtype)                                                       \
  static void name(const void *panels, const void *source, void *packed, size_t begin, \
                   size_t end) {                                                       \
    pack_panels(panels, dtype, source, packed, begin, end);                            \
  }

DEFINE_PACK(pack_float32, TN_FLOAT32)
DEFINE_PACK(pack_float16, TN_FLOAT16)
DEFINE_PACK(pack_bfloat16, TN_BFLOAT16)

tn_packing tn_panels_packing(const tn_panels *panels) {
  size_t items = tn_size_multiply(panels->matrices, panels->count);
  size_t floats = tn_size_multiply(panels->depth, panels->width);
  return (tn_packing){
      .function = pack_float32,
      .parameters = panels,
      .parameters_size = sizeof *panels,
      .size = tn_size_multiply(tn_size_multiply(items, floats), sizeof(float)),
      .items = items,
      .cost_each = floats,
  };
}

tn_error *tn_pack_weights(tn_pack *context, const tn_panels *panels) {
  tn_packing packing = tn_panels_packing(panels);
  tn_dtype dtype = context->constants[1]->dtype;
  if (dtype != TN_FLOAT32) {
    packing.function = dtype == TN_FLOAT16 ? pack_float16 : pack_bfloat16;
  }
  return tn_pack_input(context, 1, &packing);
}

/* Whether the threads would wait for less than a tenth of the time. */
static bool shares_evenly(size_t items, size_t threads) {
  return tn_round_up(items, threads) - items <= items / 10;
}

tn_row_blocks tn_divide_rows(size_t rows, size_t most, size_t panels, int threads) {
  size_t count = tn_divide_up(rows, most);
  while (!shares_evenly(count * panels, (size_t)TN_MAX(threads, 1)) &&
         rows / (count + 1) >= FEWEST_SHARED_ROWS) {
    count++;
  }
  size_t height = tn_divide_up(rows, count);
  return (tn_row_blocks){rows, height, tn_divide_up(rows, height)};
}
