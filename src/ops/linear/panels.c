/* How products divide their work. */
#include "ops/linear/panels.h"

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

static void pack_panels(const void *parameters, const void *source, void *packed, size_t begin,
                        size_t end) {
  const tn_panels *p = parameters;
  for (size_t item = begin; item < end; item++) {
    p->kernels->pack(tn_panel_source(p, source, item, sizeof(float)), p->depth,
                     tn_panel_columns(p, item % p->count),
                     (float *)packed + item * p->depth * p->width, p->width);
  }
}

tn_packing tn_panels_packing(const tn_panels *panels) {
  size_t items = tn_size_multiply(panels->matrices, panels->count);
  size_t floats = tn_size_multiply(panels->depth, panels->width);
  return (tn_packing){
      .function = pack_panels,
      .parameters = panels,
      .parameters_size = sizeof *panels,
      .size = tn_size_multiply(tn_size_multiply(items, floats), sizeof(float)),
      .items = items,
      .cost_each = floats,
  };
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
