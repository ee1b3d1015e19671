/* Choosing a layout for constant weights, packing them, and multiplying with them. */
#include "ops/linear/weights.h"

#include <string.h>

#include "kernels/convert.h"

enum { SIDE = 64 }; /* Of the squares in which weights are read. No panel is wider. */

tn_weights tn_weights_for(tn_target target, tn_weights_shape shape) {
  return (tn_weights){
      .panels =
          tn_panels_of(target.isa, shape.matrices, shape.depth, shape.columns, shape.transposed, 0),
      .taps = TN_MAX(shape.taps, 1),
  };
}

/* The columns of one panel in the model. */
typedef struct panel_source {
  const tn_weights *weights;
  tn_dtype dtype;
  tn_matrix matrix;
  size_t columns;
} panel_source;

/* Writes up to SIDE of the source's rows as float32, `pitch` floats apart. */
static void read_rows(const panel_source *source, size_t first, size_t rows, float *target,
                      size_t pitch) {
  const tn_product_kernels *kernels = source->weights->panels.kernels;
  tn_matrix square = tn_matrix_from(source->matrix, first, 0, tn_dtype_size(source->dtype));
  float wide[SIDE][SIDE];
  if (source->dtype != TN_FLOAT32) {
    bool by_rows = square.column_stride == 1;
    for (size_t line = 0; line < (by_rows ? rows : source->columns); line++) {
      uint16_t aligned[SIDE];
      size_t length = by_rows ? source->columns : rows;
      memcpy(aligned, tn_matrix_at(square, by_rows ? line : 0, by_rows ? 0 : line, sizeof *aligned),
             length * sizeof *aligned);
      tn_convert(TN_FLOAT32, wide[line], source->dtype, aligned, length);
    }
    square = (tn_matrix){wide, by_rows ? SIDE : 1, by_rows ? 1 : SIDE};
  }
  kernels->pack(square, rows, source->columns, target, pitch);
}

static void pack_panel(const panel_source *source, float *panel) {
  size_t depth = source->weights->panels.depth, width = source->weights->panels.width;
  size_t taps = source->weights->taps;
  for (size_t first = 0; first < depth; first += SIDE) {
    size_t rows = TN_MIN(depth - first, SIDE);
    float square[SIDE * SIDE];
    read_rows(source, first, rows, taps == 1 ? panel + first * width : square, width);
    for (size_t k = first; taps > 1 && k < first + rows; k++) {
      memcpy(panel + (k % taps * (depth / taps) + k / taps) * width, square + (k - first) * width,
             width * sizeof(float));
    }
  }
}

static void pack_panels(const tn_weights *weights, tn_dtype dtype, const char *data, float *packed,
                        size_t begin, size_t end) {
  const tn_panels *p = &weights->panels;
  size_t size = tn_dtype_size(dtype);
  for (size_t item = begin; item < end; item++) {
    size_t panel = item % p->count, offset = item / p->count * p->depth * p->columns;
    tn_matrix matrix = {data + offset * size, p->row_stride, p->column_stride};
    panel_source source = {weights, dtype, tn_matrix_from(matrix, 0, panel * p->width, size),
                           tn_panel_columns(p, panel)};
    pack_panel(&source, packed + item * p->depth * p->width);
  }
}

#define DEFINE_PACK(name, dtype)                                                        \
  static void name(const void *weights, const void *source, void *packed, size_t begin, \
                   size_t end) {                                                        \
    pack_panels(weights, dtype, source, packed, begin, end);                            \
  }

DEFINE_PACK(pack_float32, TN_FLOAT32)
DEFINE_PACK(pack_float16, TN_FLOAT16)
DEFINE_PACK(pack_bfloat16, TN_BFLOAT16)

tn_packing tn_weights_packing(const tn_weights *weights, tn_dtype dtype) {
  tn_packing packing = tn_panels_packing(&weights->panels);
  packing.function = dtype == TN_FLOAT32   ? pack_float32
                     : dtype == TN_FLOAT16 ? pack_float16
                                           : pack_bfloat16;
  packing.parameters = weights;
  packing.parameters_size = sizeof *weights;
  return packing;
}

size_t tn_weights_scratch(const tn_weights *weights, size_t rows) { return 0; }

tn_division tn_divide_product(const tn_weights *weights, size_t products, size_t rows,
                              int threads) {
  const tn_panels *panels = &weights->panels;
  tn_row_blocks blocks =
      tn_divide_rows(rows, TN_MOST_BLOCK_ROWS, products * panels->count, threads);
  tn_work work = {
      .items = products * blocks.count * panels->count,
      .cost_each = tn_product_cost(blocks.height, panels->depth, panels->width),
      .scratch = tn_weights_scratch(weights, blocks.height),
  };
  return (tn_division){blocks, panels->count, panels->count, work};
}

void tn_multiply_weights(const tn_weights *weights, const void *packed, size_t matrix,
                         const tn_product *product, tn_panel_range range, void *scratch) {
  const tn_panels *panels = &weights->panels;
  tn_product part = *product;
  part.depth = panels->depth;
  part.scratch = NULL;
  part.streams = true;
  for (size_t panel = range.begin; panel < range.end; panel++) {
    size_t column = panel * panels->width;
    part.columns = tn_panel_columns(panels, panel);
    part.b = tn_packed_panel(panels, packed, matrix, panel);
    part.start = tn_matrix_from(product->start, 0, column, sizeof(float));
    part.c = (float *)product->c + column;
    part.epilogue = tn_epilogue_from(product->epilogue, 0, column);
    panels->kernels->multiply(&part);
  }
}
