/* Paired products, for CPUs whose adders work beside their multipliers.
 *
 * Winograd's identity gives two terms for one multiplication and two additions:
 *
 *     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
 *
 * The last two products sum to one offset for each row and one for each column. Of every three
 * terms two are paired and one is plain, which fills both kinds of unit: three terms in the time of
 * two. */
#include "kernels/x86/tile.h"

enum { GROUP = 3, VECTORS = TN_TILE_VECTORS, PITCH = sizeof(tn_encoded_row) / sizeof(float) };

/* The compiler would reorder intrinsics until it runs out of registers. These stay in place. */
static TN_ALWAYS_INLINE tn_vf32 add(tn_vf32 a, tn_vf32 b) {
  tn_vf32 sum;
  __asm__ volatile("vaddps %2, %1, %0" : "=v"(sum) : "v"(a), "v"(b));
  return sum;
}

static TN_ALWAYS_INLINE tn_vf32 multiply_add(tn_vf32 a, tn_vf32 b, tn_vf32 sum) {
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

static TN_ALWAYS_INLINE tn_vf32 splat(const float *x) {
  tn_vf32 copies;
  __asm__ volatile("vbroadcastss %1, %0" : "=v"(copies) : "m"(*x));
  return copies;
}

static TN_ALWAYS_INLINE void load_weights(const float *b, tn_vf32 *weights) {
  TN_UNROLL for (size_t v = 0; v < VECTORS; v++) { weights[v] = tn_vload(b + v * TN_LANES); }
}

/* The plain terms that the rows of the lower half have yet to add. */
typedef struct pending {
  const float *a;
  tn_vf32 weights[VECTORS];
} pending;

/* The units are full only if every pair goes with the plain term of a distant row. The upper half
 * therefore adds its plain terms beside the lower half's pairs, and the lower half in the next
 * group. Each row still sums in the same order. */
static TN_ALWAYS_INLINE void add_group(const int rows, const float *a, const float *b,
                                       pending *plain, tn_tile_sums sums) {
  const int lower = rows / 2;
  tn_vf32 b0[VECTORS], b1[VECTORS];
  load_weights(b, b0);
  load_weights(b + TN_SCHEME_COLUMNS, b1);
  TN_UNROLL for (int r = 0; r < rows; r++) {
    if (r == lower) {
      plain->a = a + 2;
      load_weights(b + (size_t)2 * TN_SCHEME_COLUMNS, plain->weights);
    }
    const ptrdiff_t own = r, other = (r + rows - lower) % rows;
    tn_vf32 a2 = splat(plain->a + other * PITCH);
    tn_vf32 a0 = splat(a + own * PITCH), a1 = splat(a + own * PITCH + 1);
    TN_UNROLL for (int v = 0; v < VECTORS; v++) {
      tn_vf32 left = add(a0, b1[v]), right = add(a1, b0[v]);
      if (rows > 1) {
        sums[other][v] = multiply_add(a2, plain->weights[v], sums[other][v]);
      }
      sums[own][v] = multiply_add(left, right, sums[own][v]);
      if (rows == 1) {
        sums[own][v] = multiply_add(a2, plain->weights[v], sums[own][v]);
      }
    }
  }
}

static TN_ALWAYS_INLINE void multiply_tile(const int rows, const int requests,
                                           const tn_scheme_tile *tile) {
  tn_tile_sums sums;
  TN_UNROLL for (int r = 0; r < rows; r++) {
    TN_UNROLL for (size_t v = 0; v < VECTORS; v++) {
      sums[r][v] = tn_vload(tile->column_offsets + v * TN_LANES) + tile->a[r].offset;
    }
  }
  const float *a = tile->a->words, *end = a + tile->depth, *b = tile->b;
  pending plain = {a};
  size_t step = tn_fetch_step(tile);
  uintptr_t ahead = tile->ahead;
  do {
    tn_fetch_round(requests, ahead);
    add_group(rows, a, b, &plain, sums);
    a += GROUP;
    b += (size_t)GROUP * TN_SCHEME_COLUMNS;
    ahead += step;
  } while (a < end);
  TN_UNROLL for (ptrdiff_t r = rows - rows / 2; r < rows; r++) {
    tn_vf32 a2 = splat(plain.a + r * PITCH);
    TN_UNROLL for (int v = 0; v < VECTORS; v++) {
      sums[r][v] = multiply_add(a2, plain.weights[v], sums[r][v]);
    }
  }
  tn_store_tile(rows, tile, sums);
}

TN_DEFINE_TILES(multiply, multiply_tile)

static TN_ALWAYS_INLINE void encode_vectors(const float *x, size_t count, float factor,
                                            float *words, tn_vf32 products[GROUP]) {
  static const tn_vmask group_starts[GROUP] = {0x9249, 0x4924, 0x2492};
  tn_vf32 next = tn_vzero();
  TN_UNROLL for (size_t i = GROUP; i-- > 0;) {
    size_t k = i * TN_LANES;
    tn_vf32 these = tn_vload_padded(x, k, count) * factor;
    tn_vf32 partners = (tn_vf32)_mm512_alignr_epi32((__m512i)next, (__m512i)these, 1);
    products[i] = _mm512_mask3_fmadd_ps(these, partners, products[i], group_starts[i]);
    tn_vstore(words + k, these);
    next = these;
  }
}

static void encode_row(const float *x, size_t depth, float factor, tn_encoded_row *row) {
  enum { CHUNK = GROUP * TN_LANES };
  tn_vf32 products[GROUP] = {0};
  size_t k = 0;
  for (; k + CHUNK <= depth; k += CHUNK) {
    encode_vectors(x + k, CHUNK, factor, row->words + k, products);
  }
  if (k < depth) {
    encode_vectors(x + k, depth - k, factor, row->words + k, products);
  }
  row->offset = -tn_vsum(products[0] + products[1] + products[2]);
}

static void encode_weights(tn_panel_row *rows, size_t depth, float *column_offsets) {
  for (size_t j = 0; j < TN_SCHEME_COLUMNS; j += TN_LANES) {
    tn_vf32 sum = tn_vzero();
    for (size_t k = 0; k < depth; k += GROUP) {
      sum = tn_vfma(tn_vload(rows[k] + j), tn_vload(rows[k + 1] + j), sum);
    }
    tn_vstore(column_offsets + j, -sum);
  }
}

const tn_scheme tn_paired_scheme = {
    .tile_rows = TN_TILE_ROWS,
    .depth_multiple = GROUP,
    .least_result = 1.0F / 16,
    .cost = {.term = 1.0F / 42, .column = 0.4F, .depth = 0.25F, .row = 50},
    .encode_row = encode_row,
    .encode_weights = encode_weights,
    .multiply = multiply,
};
