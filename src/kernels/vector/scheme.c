/* What all schemes share: scaling, blocking, and checking their results. */
#include "kernels/scheme.h"

#include "kernels/simd/bfloat16.h"
#include "kernels/simd/math.h"

enum {
  COLUMNS = TN_SCHEME_COLUMNS,
  VECTORS = COLUMNS / TN_LANES,
  FEW_TILES = 3,
  DECODED_DEPTH = 96, /* A multiple of every scheme's. */
};

static size_t first_weights(const tn_scheme *scheme, size_t depth) {
  return TN_PANEL_OFFSETS + tn_depth_blocks(scheme, depth);
}

static void put(const tn_scheme *scheme, tn_panel_row *panel, size_t depth, size_t k,
                const float *row) {
  float *target = panel[first_weights(scheme, depth) + (k >> scheme->narrow)];
  for (size_t j = 0; j < COLUMNS; j += TN_LANES) {
    tn_vf32 x = tn_vload(row + j);
    if (scheme->narrow) {
      tn_vu32 half = tn_vround_bfloat16(x), word = (tn_vu32)tn_vload(target + j);
      x = (tn_vf32)(k % 2 ? (word & 0xFFFF) | half : (word & 0xFFFF0000) | half >> 16);
    }
    tn_vstore(target + j, x);
  }
}

/* The power of two nearest to the root of a normal number. */
static float root_scale(double square) {
  uint64_t bits;
  memcpy(&bits, &square, sizeof bits);
  bits = ((bits >> 52) + 1024) / 2 << 52;
  memcpy(&square, &bits, sizeof bits);
  return (float)square;
}

/* Returns the largest scale, or NaN if a column is beyond scaling. */
static float scale_columns(tn_panel_row *rows, size_t depth, float *scales) {
  double squares[COLUMNS] = {0};
  for (size_t k = 0; k < depth; k++) {
    TN_INDEPENDENT for (size_t j = 0; j < COLUMNS; j++) {
      squares[j] += (double)rows[k][j] * rows[k][j];
    }
  }
  float factors[COLUMNS], largest = 0;
  bool scalable = true;
  for (size_t j = 0; j < COLUMNS; j++) {
    double mean = squares[j] / (double)depth;
    float scale = mean < 0x1p200 ? root_scale(TN_MAX(mean, 0x1p-250)) : 1;
    scalable = scalable && mean < 0x1p200;
    factors[j] = 1 / scale;
    scales[j] = mean == 0 ? 0 : scale;
    largest = TN_MAX(largest, scales[j]);
  }
  for (size_t k = 0; k < depth; k++) {
    TN_INDEPENDENT for (size_t j = 0; j < COLUMNS; j++) { rows[k][j] *= factors[j]; }
  }
  return scalable ? largest : NAN;
}

static void seal(const tn_scheme *scheme, tn_panel_row *panel, size_t depth) {
  static const tn_panel_row zeros;
  size_t padded = tn_round_up(depth, scheme->depth_multiple);
  for (size_t k = depth; k < padded; k++) {
    put(scheme, panel, depth, k, zeros);
  }
  if (scheme->narrow) {
    return;
  }
  tn_panel_row *rows = panel + first_weights(scheme, depth);
  float largest = scale_columns(rows, depth, panel[TN_PANEL_SCALES]);
  panel[TN_PANEL_LEAST_RESULT][0] = largest * scheme->least_result * sqrtf((float)depth);
  for (size_t k = 0; k < padded; k += TN_SCHEME_WORDS) {
    scheme->encode_weights(rows + k, TN_MIN(padded - k, TN_SCHEME_WORDS),
                           panel[TN_PANEL_OFFSETS + k / TN_SCHEME_WORDS]);
  }
}

static size_t row_offset(const tn_product *p, size_t row) {
  return p->row_offsets ? p->row_offsets[row] : row * p->a.row_stride;
}

static bool is_contiguous(const tn_product *p) {
  return p->depth_offsets ? p->depth_run >= p->depth : p->a.column_stride == 1;
}

/* Part of a row of `a`: where it lies, or else gathered in `buffer`. */
static const float *read_row(const tn_product *p, size_t row, size_t first, size_t count,
                             float *buffer) {
  const float *a = (const float *)p->a.data + row_offset(p, row);
  const size_t *offsets = p->depth_offsets ? p->depth_offsets + first : NULL;
  if (is_contiguous(p)) {
    return a + (offsets ? *offsets : first);
  }
  if (!offsets || p->depth_run <= 1) {
    for (size_t k = 0; k < count; k++) {
      buffer[k] = a[offsets ? offsets[k] : (first + k) * p->a.column_stride];
    }
    return buffer;
  }
  for (size_t k = 0, end = p->depth_run - first % p->depth_run; k < count; end += p->depth_run) {
    const float *run = a + offsets[k];
    size_t length = TN_MIN(end, count) - k;
    for (size_t i = 0; i < length; i += TN_LANES) {
      tn_vstore_up_to(buffer + k + i, tn_vload_up_to(run + i, length - i), length - i);
    }
    k += length;
  }
  return buffer;
}

/* Sets the scale of a row, whose blocks are `pitch` apart, and leaves in them what it gathers. */
static void measure_row(const tn_product *p, size_t index, tn_encoded_row *row, size_t pitch) {
  tn_vf32 even = tn_vzero(), odd = even;
  tn_vu32 bits = {0};
  for (size_t k = 0; k < p->depth; k += TN_SCHEME_WORDS) {
    size_t count = TN_MIN(p->depth - k, TN_SCHEME_WORDS);
    const float *x = read_row(p, index, k, count, row[k / TN_SCHEME_WORDS * pitch].words);
    for (size_t i = 0; i < count; i += TN_LANES) {
      tn_vf32 next = tn_vload_up_to(x + i, count - i), sum = tn_vfma(next, next, even);
      even = odd;
      odd = sum;
      bits |= (tn_vu32)next;
    }
  }
  float mean = tn_vsum(even + odd) / (float)p->depth;
  if (mean > 0x1p-100F && mean < 0x1p100F) {
    row->scale = root_scale(mean);
    row->demand = 1;
  } else {
    row->scale = 0;
    row->demand =
        tn_vany(tn_vless(tn_vzero(), __builtin_convertvector(bits << 1, tn_vf32))) ? NAN : 0;
  }
}

static void encode_row(const tn_scheme *scheme, const tn_product *p, size_t index,
                       tn_encoded_row *row, size_t pitch) {
  float buffer[2 * TN_SCHEME_WORDS],
      factor = !scheme->narrow && row->scale != 0 ? 1 / row->scale : 1;
  bool gathered = !scheme->narrow && !is_contiguous(p);
  for (size_t k = 0, most = tn_block_depth(scheme); k < p->depth; k += most) {
    size_t count = TN_MIN(p->depth - k, most);
    tn_encoded_row *block = row + k / most * pitch;
    const float *x = gathered ? block->words : read_row(p, index, k, count, buffer);
    scheme->encode_row(x, count, factor, block);
  }
}

/* All the rows' first blocks come first. A few rows are measured at once, to hide the latency. */
static void encode_rows(const tn_scheme *scheme, const tn_product *p, tn_encoded_row *rows) {
  enum { TOGETHER = 4 };
  size_t pitch = tn_round_up(p->rows, scheme->tile_rows);
  for (size_t first = 0; first < p->rows; first += TOGETHER) {
    size_t end = TN_MIN(first + TOGETHER, p->rows);
    for (size_t i = first; !scheme->narrow && i < end; i++) {
      measure_row(p, i, rows + i, pitch);
    }
    for (size_t i = first; i < end; i++) {
      encode_row(scheme, p, i, rows + i, pitch);
    }
  }
}

/* One panel's product, under way. */
typedef struct task {
  const tn_scheme *scheme;
  const tn_product *product;
  const tn_panel_row *panel;
  const tn_encoded_row *rows;
  size_t failures;
  uint16_t failed[TN_SCHEME_ROWS];
  _Alignas(64) tn_panel_row sums[TN_SCHEME_ROWS];
} task;

/* Where a row's results go: c = clip(start + sums * scale + residual). That covers the commonest
 * epilogues, and any other is a pass of its own. */
typedef struct destination {
  float *c;
  const float *start, *residual; /* The residual may be NULL. */
  size_t c_stride, start_stride, residual_stride;
  bool repeats_start, has_epilogue_left;
  float least, most;
} destination;

static TN_ALWAYS_INLINE destination destination_of(const tn_product *p, size_t row) {
  static const float zero = 0;
  const tn_epilogue *epilogue = &p->epilogue;
  tn_matrix start =
      p->start.data ? tn_matrix_from(p->start, row, 0, sizeof(float)) : (tn_matrix){&zero};
  bool simple = tn_epilogue_is_simple(epilogue);
  bool adds = simple && epilogue->use, clips = simple && epilogue->activation.kind;
  return (destination){
      .c = (float *)p->c + row * p->c_stride,
      .start = start.data,
      .residual = adds ? epilogue->residual + row * epilogue->residual_stride : NULL,
      .c_stride = p->c_stride,
      .start_stride = start.row_stride,
      .residual_stride = epilogue->residual_stride,
      .repeats_start = start.column_stride == 0,
      .has_epilogue_left = !simple,
      .least = clips ? epilogue->activation.alpha : -INFINITY,
      .most = clips ? epilogue->activation.beta : INFINITY,
  };
}

static TN_ALWAYS_INLINE void store_row(const destination *to, size_t row,
                                       const tn_vf32 sums[VECTORS], float scale, size_t columns) {
  const float *start = to->start + row * to->start_stride;
  TN_UNROLL for (size_t j = 0; j < COLUMNS; j += TN_LANES) {
    if (j < columns) {
      tn_vf32 y = to->repeats_start ? tn_vsplat(*start) : tn_vload_up_to(start + j, columns - j);
      y = tn_vfma(sums[j / TN_LANES], tn_vsplat(scale), y);
      if (to->residual) {
        y += tn_vload_up_to(to->residual + row * to->residual_stride + j, columns - j);
      }
      tn_vstore_up_to(to->c + row * to->c_stride + j, tn_vclamp(y, to->least, to->most),
                      columns - j);
    }
  }
}

static TN_ALWAYS_INLINE void finish_rows(const tn_product *p, const destination *to, size_t first,
                                         size_t count) {
  if (to->has_epilogue_left) {
    tn_epilogue epilogue = tn_epilogue_from(p->epilogue, first, 0);
    TN_KERNELS(epilogue).finish(&epilogue, to->c, to->c_stride, count, p->columns);
  }
}

/* Undoes the scaling of a finished tile, stores it, and notes the rows that fail the check. */
static TN_ALWAYS_INLINE void settle(task *t, const tn_scheme_tile *tile, size_t first,
                                    const bool scaled, size_t columns) {
  const destination to = destination_of(t->product, first);
  const float *scales = t->panel[TN_PANEL_SCALES];
  const tn_encoded_row *rows = t->rows + first;
  float least = scaled ? t->panel[TN_PANEL_LEAST_RESULT][0] : 0;
  for (size_t r = 0, count = tile->rows; r < count; r++) {
    tn_vf32 sums[VECTORS], largest = tn_vzero();
    TN_UNROLL for (size_t v = 0; v < VECTORS; v++) {
      sums[v] = tn_vload(tile->sums[r] + v * TN_LANES);
      if (scaled) {
        sums[v] *= tn_vload(scales + v * TN_LANES);
        largest = v ? tn_vmax(largest, tn_vabs(sums[v])) : tn_vabs(sums[v]);
      }
    }
    float needed = scaled ? least * rows[r].demand : 0;
    if (scaled && !tn_vany(tn_vless(tn_vsplat(needed), largest)) && needed != 0) {
      t->failed[t->failures++] = (uint16_t)(first + r);
    }
    store_row(&to, r, sums, scaled ? rows[r].scale : 1, columns);
  }
  finish_rows(t->product, &to, first, tile->rows);
}

static void store_tile(task *t, const tn_scheme_tile *tile, size_t first) {
  bool scaled = !t->scheme->narrow;
  if (t->product->columns < COLUMNS) {
    settle(t, tile, first, scaled, t->product->columns);
  } else if (scaled) {
    settle(t, tile, first, true, COLUMNS);
  } else {
    settle(t, tile, first, false, COLUMNS);
  }
}

static TN_ALWAYS_INLINE void fetch_rows(const float *data, size_t stride, size_t first,
                                        size_t count) {
  for (size_t r = first; r < first + count; r++) {
    tn_fetch_ahead(data + r * stride, 0);
    tn_fetch_ahead(data + r * stride, sizeof(tn_panel_row) - 1);
  }
}

/* Carries tiles down one block of depth. Between them they fetch the weights that follow. */
static void multiply_block(task *t, size_t block, size_t blocks) {
  const tn_scheme *scheme = t->scheme;
  const tn_product *p = t->product;
  size_t padded = tn_round_up(p->depth, scheme->depth_multiple), most = tn_block_depth(scheme);
  tn_scheme_tile tile = {
      .depth = TN_MIN(padded - block * most, most),
      .b = t->panel[TN_PANEL_OFFSETS + blocks + block * TN_SCHEME_WORDS],
      .column_offsets = t->panel[TN_PANEL_OFFSETS + block],
      .adds = block > 0,
      .fetchers = tn_divide_up(p->rows, scheme->tile_rows),
  };
  size_t size = (tile.depth >> scheme->narrow) * sizeof(tn_panel_row), share = size / tile.fetchers;
  tile.ahead = (uintptr_t)tile.b + (blocks > 1 ? TN_SCHEME_WORDS * sizeof(tn_panel_row) : size);
  for (size_t i = 0, first = 0; first < p->rows; i++, first += tile.rows, tile.ahead += share) {
    size_t left = p->rows - first; /* A few tiles are made equal, as they fetch equal shares. */
    tile.rows = tile.fetchers <= FEW_TILES ? tn_divide_up(left, tile.fetchers - i)
                                           : TN_MIN(left, scheme->tile_rows);
    tile.a = t->rows + block * tile.fetchers * scheme->tile_rows + first;
    tile.sums = t->sums + (blocks > 1 ? i * scheme->tile_rows : 0);
    if (block + 1 < blocks) {
      scheme->multiply(&tile);
      continue;
    }
    fetch_rows(p->c, p->c_stride, first, tile.rows);
    if (p->epilogue.use) {
      fetch_rows(p->epilogue.residual, p->epilogue.residual_stride, first, tile.rows);
    }
    scheme->multiply(&tile);
    store_tile(t, &tile, first);
  }
}

/* The weights from `k` on as they were before encoding. */
static void decode(const task *t, size_t k, size_t count, tn_panel_row *weights) {
  count = tn_round_up(count, t->scheme->depth_multiple);
  memcpy(weights, t->panel + first_weights(t->scheme, t->product->depth) + k,
         count * sizeof *weights);
  if (t->scheme->decode_weights) {
    t->scheme->decode_weights(weights, count);
  }
  for (size_t i = 0; i < count; i++) {
    TN_INDEPENDENT for (size_t j = 0; j < COLUMNS; j++) {
      weights[i][j] *= t->panel[TN_PANEL_SCALES][j];
    }
  }
}

static __attribute__((noinline)) void redo_failures(task *t) {
  const tn_product *p = t->product;
  const tn_product_kernels *plain = &TN_KERNELS(product);
  _Alignas(64) tn_panel_row weights[DECODED_DEPTH];
  size_t offsets[TN_SCHEME_ROWS];
  for (size_t i = 0; i < t->failures; i++) {
    offsets[i] = row_offset(p, t->failed[i]);
  }
  tn_product part = {.rows = t->failures, .c_stride = COLUMNS, .row_offsets = offsets};
  part.columns = TN_MIN(plain->panel_columns, COLUMNS);
  for (size_t k = 0; k < p->depth; k += DECODED_DEPTH) {
    part.depth = TN_MIN(p->depth - k, DECODED_DEPTH);
    part.a = tn_matrix_from(p->a, 0, p->depth_offsets ? 0 : k, sizeof(float));
    part.depth_offsets = p->depth_offsets ? p->depth_offsets + k : NULL;
    decode(t, k, part.depth, weights);
    for (size_t j = 0; j < COLUMNS; j += part.columns) {
      part.b = (tn_matrix){weights[0] + j, COLUMNS, 1};
      part.c = t->sums[0] + j;
      part.start = (tn_matrix){k ? part.c : NULL, COLUMNS, 1};
      plain->multiply(&part);
    }
  }
  for (size_t i = 0; i < t->failures; i++) {
    tn_vf32 sums[VECTORS];
    memcpy(sums, t->sums[i], sizeof sums);
    destination to = destination_of(p, t->failed[i]);
    store_row(&to, 0, sums, 1, p->columns);
    finish_rows(p, &to, t->failed[i], 1);
  }
}

static void multiply(const tn_scheme *scheme, const tn_product *p, const tn_encoded_row *rows) {
  task t;
  t.scheme = scheme;
  t.product = p;
  t.panel = p->b.data;
  t.rows = rows;
  t.failures = 0;
  if (scheme->enter) {
    scheme->enter();
  }
  for (size_t block = 0, blocks = tn_depth_blocks(scheme, p->depth); block < blocks; block++) {
    multiply_block(&t, block, blocks);
  }
  if (scheme->leave) {
    scheme->leave();
  }
  if (t.failures > 0) {
    redo_failures(&t);
  }
}

TN_DEFINE_KERNELS(scheme) = {
    .put = put,
    .seal = seal,
    .encode_rows = encode_rows,
    .multiply = multiply,
};
