/* Convolution as a product of windows and filters. The windows are read from the padded input
 * through tables of offsets, so no matrix of them is ever made. */
#include "ops/window/dense.h"

#include <string.h>

enum {
  MOST_BLOCK_PIXELS = 256,
  MOST_CACHED_WEIGHTS = 128 << 10,
  /* Planes that start a multiple of this many floats apart compete for a few sets of the cache. */
  COLLIDING_PITCH = 256,
  FEW_PLANES = 32,
  CACHE_LINE_FLOATS = 16,
};

typedef struct dense_step {
  const tn_window *window;
  tn_panels filters;
  tn_row_blocks blocks; /* Of output pixels. */
  size_t element_size;
  bool has_bias;
  bool copied; /* Whether the input is read from the workspace. */
  size_t workspace, plane_pitch;
  const size_t *depth_offsets;  /* Of each tap of each channel. */
  const size_t *filter_offsets; /* Of each filter in its group's packed panels. */
} dense_step;

static bool collides(const dense_step *step) {
  return step->plane_pitch % COLLIDING_PITCH == 0 && step->window->input_channels > FEW_PLANES;
}

/* Makes the step read its input from the workspace, where an earlier step is to put it. */
static void redirect_input(tn_bind *context, dense_step *step, size_t pixels) {
  step->plane_pitch = pixels;
  step->plane_pitch += collides(step) ? CACHE_LINE_FLOATS : 0;
  size_t planes = step->window->images * step->window->input_channels;
  step->workspace = tn_bind_workspace(context, planes * step->plane_pitch * step->element_size);
  step->copied = true;
}

typedef struct pad_step {
  size_t plane_size, workspace;
  size_t lines, line_size;
  const size_t *line_offsets;
} pad_step;

static void pad_planes(const void *parameters, const tn_frame *frame, size_t begin, size_t end) {
  const pad_step *step = parameters;
  for (size_t plane = begin; plane < end; plane++) {
    char *target = (char *)frame->workspace + step->workspace + plane * step->plane_size;
    memset(target, 0, step->plane_size);
    for (size_t line = 0; line < step->lines; line++) {
      const char *source =
          (const char *)frame->inputs[0] + (plane * step->lines + line) * step->line_size;
      memcpy(target + step->line_offsets[line], source, step->line_size);
    }
  }
}

static tn_error *bind_padding(tn_bind *context, dense_step *dense) {
  const tn_window *window = dense->window;
  size_t size = dense->element_size;
  size_t planes = tn_size_multiply(window->images, window->input_channels);
  size_t line = window->axes[window->rank - 1].input;
  size_t lines = line ? window->input_pixels / line : 0;
  TN_TRY(tn_check_padded_size(window, tn_size_multiply(planes, size)));
  size_t *line_offsets = TN_ARENA_ARRAY(context->arena, size_t, lines);
  TN_NEED(line_offsets);
  for (size_t i = 0; i < lines; i++) {
    tn_window_offsets(window, TN_GRID_INPUT, size, i * line, 1, &line_offsets[i]);
  }
  redirect_input(context, dense, window->padded_pixels);
  pad_step step = {dense->plane_pitch * size, dense->workspace, lines, line * size, line_offsets};
  tn_work work = {.items = planes, .cost_each = window->padded_pixels};
  return tn_bind_step(context, pad_planes, &step, sizeof step, work);
}

typedef struct sample_step {
  size_t input_pixels, output_pixels, plane_pitch, workspace;
  const size_t *origins;
} sample_step;

static void sample_planes(const void *parameters, const tn_frame *frame, size_t begin, size_t end) {
  const sample_step *step = parameters;
  float *samples = (float *)((char *)frame->workspace + step->workspace);
  for (size_t plane = begin; plane < end; plane++) {
    const float *source = (const float *)frame->inputs[0] + plane * step->input_pixels;
    for (size_t i = 0; i < step->output_pixels; i++) {
      samples[plane * step->plane_pitch + i] = source[step->origins[i]];
    }
  }
}

/* A window of one pixel with a stride would use little of each cache line, once for every panel.
 * So its pixels are copied first, and the convolution gets a window over those. */
static tn_error *bind_sampling(tn_bind *context, dense_step *dense) {
  const tn_window *window = dense->window;
  size_t pixels = window->output_pixels, planes = window->images * window->input_channels;
  size_t *origins = TN_ARENA_ARRAY(context->arena, size_t, pixels);
  tn_window_axis *axis = TN_ARENA_NEW(context->arena, tn_window_axis);
  tn_window *flat = tn_arena_copy(context->arena, window, sizeof *flat);
  TN_NEED(origins && axis && flat);
  tn_window_offsets(window, TN_GRID_ORIGINS, 1, 0, pixels, origins);
  axis->input = axis->output = axis->padded = flat->input_pixels = flat->padded_pixels = pixels;
  axis->kernel = axis->stride = axis->dilation = 1;
  flat->rank = 1;
  flat->axes = axis;
  dense->window = flat;
  redirect_input(context, dense, pixels);
  sample_step step = {window->input_pixels, pixels, dense->plane_pitch, dense->workspace, origins};
  tn_work work = {.items = planes, .cost_each = step.input_pixels};
  return tn_bind_step(context, sample_planes, &step, sizeof step, work);
}

/* One group of one image. */
typedef struct group_operands {
  size_t group;
  const void *x;
  tn_matrix bias; /* A row. */
  void *y;
} group_operands;

static group_operands locate_group(const dense_step *step, const tn_frame *frame, size_t index) {
  const tn_window *window = step->window;
  size_t groups = step->filters.matrices, filters = step->filters.columns;
  size_t size = step->element_size, group = index % groups;
  tn_matrix bias = {step->has_bias ? frame->inputs[2] : NULL, 0, 1};
  tn_matrix x = {step->copied ? (const char *)frame->workspace + step->workspace : frame->inputs[0],
                 window->input_channels / groups * step->plane_pitch};
  return (group_operands){
      .group = group,
      .x = tn_matrix_from(x, index, 0, size).data,
      .bias = tn_matrix_from(bias, 0, group * filters, size),
      .y = (char *)frame->outputs[0] + index * filters * window->output_pixels * size,
  };
}

/* The part of a product that describes a block of windows, whose origins it writes. */
static tn_product block_of_windows(const dense_step *step, const void *x, size_t block,
                                   size_t *origins) {
  size_t pixels = tn_block_rows(&step->blocks, block);
  tn_window_offsets(step->window, TN_GRID_ORIGINS, 1, block * step->blocks.height, pixels, origins);
  return (tn_product){
      .rows = pixels,
      .depth = step->filters.depth,
      .a = {x},
      .row_offsets = origins,
      .depth_offsets = step->depth_offsets,
  };
}

/* A vector holds several filters' sums for one pixel, and a finished block is transposed. */
static void convolve_by_filters(const void *parameters, const tn_frame *frame, size_t begin,
                                size_t end) {
  const dense_step *step = parameters;
  const tn_panels *filters = &step->filters;
  size_t origins[MOST_BLOCK_PIXELS], pixels = step->window->output_pixels;
  for (size_t item = begin; item < end; item++) {
    size_t panel = item % filters->count, block = item / filters->count % step->blocks.count;
    group_operands at = locate_group(step, frame, item / filters->count / step->blocks.count);
    tn_product product = block_of_windows(step, at.x, block, origins);
    product.columns = tn_panel_columns(filters, panel);
    product.b = tn_packed_panel(filters, frame->inputs[1], at.group, panel);
    product.start = tn_matrix_from(at.bias, 0, panel * filters->width, sizeof(float));
    product.c = frame->scratch;
    product.c_stride = filters->width;
    product.streams = true;
    filters->kernels->multiply(&product);
    float *y = (float *)at.y + panel * filters->width * pixels + block * step->blocks.height;
    filters->kernels->unpack_transposed(product.c, filters->width, product.rows, product.columns, y,
                                        pixels);
  }
}

/* For a window of one pixel: a vector holds one filter's sums for several pixels. */
static void convolve_by_pixels(const void *parameters, const tn_frame *frame, size_t begin,
                               size_t end) {
  const dense_step *step = parameters;
  const tn_panels *filters = &step->filters;
  size_t pixels = step->window->output_pixels;
  for (size_t item = begin; item < end; item++) {
    size_t block = item % step->blocks.count, first = block * step->blocks.height;
    group_operands at = locate_group(step, frame, item / step->blocks.count);
    tn_product product = {
        .rows = filters->columns,
        .depth = filters->depth,
        .columns = tn_block_rows(&step->blocks, block),
        .a = {tn_packed_panel(filters, frame->inputs[1], at.group, 0).data, 0, filters->width},
        .b = {(const float *)at.x + first, step->plane_pitch, 1},
        .start = {at.bias.data, 1, 0},
        .c = (float *)at.y + first,
        .c_stride = pixels,
        .row_offsets = step->filter_offsets,
        .scratch = frame->scratch,
    };
    filters->kernels->multiply(&product);
  }
}

static void convolve_float64(const void *parameters, const tn_frame *frame, size_t begin,
                             size_t end) {
  const dense_step *step = parameters;
  size_t origins[MOST_BLOCK_PIXELS], filters = step->filters.columns;
  for (size_t item = begin; item < end; item++) {
    size_t block = item % step->blocks.count, first = block * step->blocks.height;
    group_operands at = locate_group(step, frame, item / step->blocks.count);
    tn_product product = block_of_windows(step, at.x, block, origins);
    tn_matrix weights = {frame->inputs[1], 1, product.depth};
    product.columns = product.c_stride = 1;
    for (size_t filter = 0; filter < filters; filter++) {
      product.b = tn_matrix_from(weights, 0, at.group * filters + filter, sizeof(double));
      product.start = tn_matrix_from(at.bias, 0, filter, sizeof(double));
      product.c = (double *)at.y + filter * step->window->output_pixels + first;
      tn_multiply_plain(TN_FLOAT64, &product);
    }
  }
}

/* Vectors of pixels pay for packing the input and for fetching the weights late; vectors of filters
 * pay for the transposition. Each also wastes what is left of its last vector. */
static bool prefers_pixels(const dense_step *step) {
  enum { PACKING = 12, FETCHING = 40, TRANSPOSING = 22 }; /* Measured, in multiply-adds. */
  const tn_window *window = step->window;
  size_t pixels = window->output_pixels, lanes = step->filters.kernels->lanes;
  size_t depth = step->filters.depth, filters = step->filters.columns;
  if (window->taps > 1 || window->input_pixels != pixels || window->padded_pixels != pixels ||
      depth == 0 || depth * filters > MOST_CACHED_WEIGHTS) {
    return false;
  }
  size_t by_pixels = (filters + PACKING) * depth;
  size_t by_filters = tn_round_up(filters, lanes) * (depth + TRANSPOSING);
  return tn_size_multiply(by_pixels, tn_round_up(pixels, lanes) + FETCHING) <
         tn_size_multiply(by_filters, pixels);
}

static tn_error *bind_by_pixels(tn_bind *context, dense_step *step) {
  const tn_panels *filters = &step->filters;
  size_t *offsets = TN_ARENA_ARRAY(context->arena, size_t, filters->columns);
  TN_NEED(offsets);
  for (size_t i = 0; i < filters->columns; i++) {
    offsets[i] = i / filters->width * filters->depth * filters->width + i % filters->width;
  }
  size_t pixels = step->window->output_pixels, height = filters->kernels->panel_columns;
  step->filter_offsets = offsets;
  step->blocks = (tn_row_blocks){pixels, height, tn_divide_up(pixels, height)};
  tn_work work = {
      .items = step->window->images * filters->matrices * step->blocks.count,
      .cost_each = tn_product_cost(filters->columns, filters->depth, height),
      .scratch = TN_MIN(filters->depth, filters->kernels->depth_block) * height * sizeof(float),
  };
  return tn_bind_step(context, convolve_by_pixels, step, sizeof *step, work);
}

static tn_error *bind_by_filters(tn_bind *context, dense_step *step) {
  const tn_window *window = step->window;
  const tn_panels *filters = &step->filters;
  size_t *offsets = TN_ARENA_ARRAY(context->arena, size_t, filters->depth);
  TN_NEED(offsets);
  tn_window_offsets(window, TN_GRID_TAPS, 1, 0, TN_MIN(window->taps, filters->depth), offsets);
  for (size_t k = window->taps; k < filters->depth; k++) {
    offsets[k] = offsets[k - window->taps] + step->plane_pitch;
  }
  bool plain = step->element_size == sizeof(double);
  size_t panels = window->images * filters->matrices * (plain ? 1 : filters->count);
  size_t columns = plain ? filters->columns : filters->width;
  step->depth_offsets = offsets;
  step->blocks =
      tn_divide_rows(window->output_pixels, MOST_BLOCK_PIXELS, panels, context->target.threads);
  tn_work work = {
      .items = panels * step->blocks.count,
      .cost_each = tn_product_cost(step->blocks.height, filters->depth, columns),
      .scratch = step->blocks.height * filters->width * sizeof(float),
  };
  tn_step_function *convolve = plain ? convolve_float64 : convolve_by_filters;
  return tn_bind_step(context, convolve, step, sizeof *step, work);
}

tn_error *tn_bind_dense_convolution(tn_bind *context, const tn_window *window,
                                    const tn_panels *filters) {
  tn_dtype dtype = context->inputs[0]->dtype;
  dense_step step = {
      .window = window,
      .filters = *filters,
      .element_size = tn_dtype_size(dtype),
      .has_bias = tn_bind_input(context, 2) != NULL,
      .plane_pitch = window->padded_pixels,
  };
  if (dtype == TN_FLOAT32 && filters->depth > 0 && window->taps == 1 &&
      window->padded_pixels == window->input_pixels &&
      window->output_pixels < window->input_pixels) {
    TN_TRY(bind_sampling(context, &step));
  }
  if (dtype == TN_FLOAT32 && prefers_pixels(&step)) {
    return bind_by_pixels(context, &step);
  }
  if (!step.copied && filters->depth > 0 &&
      (step.plane_pitch != window->input_pixels || collides(&step))) {
    TN_TRY(bind_padding(context, &step));
  }
  return bind_by_filters(context, &step);
}
