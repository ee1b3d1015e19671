/* Products of bfloat16 in AVX-512, where one instruction adds two terms to each float32 sum. */
#include "kernels/simd/bfloat16.h"

#include "kernels/x86/tile.h"

enum {
  VECTORS = TN_TILE_VECTORS,
  ROUND_WORDS = TN_ROUND_LINES / VECTORS,
  ROUND_DEPTH = 2 * ROUND_WORDS
};

static TN_ALWAYS_INLINE void add_word(const int rows, const tn_encoded_row *a, size_t k,
                                      const float *b, tn_tile_sums sums) {
  tn_vf32 w[VECTORS];
  TN_UNROLL for (size_t v = 0; v < VECTORS; v++) { w[v] = tn_vload(b + v * TN_LANES); }
  TN_UNROLL for (int r = 0; r < rows; r++) {
    tn_vf32 pair = tn_vsplat(a[r].words[k]);
    TN_UNROLL for (int v = 0; v < VECTORS; v++) {
      /* As an intrinsic, it is moved about until the sums leave their registers. */
      __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sums[r][v]) : "v"(pair), "v"(w[v]));
    }
  }
}

static TN_ALWAYS_INLINE void multiply_tile(const int rows, const int requests,
                                           const tn_scheme_tile *tile) {
  tn_tile_sums sums;
  TN_UNROLL for (int r = 0; r < rows; r++) {
    TN_UNROLL for (int v = 0; v < VECTORS; v++) { sums[r][v] = tn_vzero(); }
  }
  const tn_encoded_row *a = tile->a;
  const float *b = tile->b;
  size_t step = tn_fetch_step(tile), words = tile->depth / 2;
  uintptr_t ahead = tile->ahead;
  for (size_t k = 0; k < words; k += ROUND_WORDS, ahead += step) {
    tn_fetch_round(requests, ahead);
    TN_UNROLL for (size_t i = 0; i < ROUND_WORDS; i++, b += TN_SCHEME_COLUMNS) {
      add_word(rows, a, k + i, b, sums);
    }
  }
  tn_store_tile(rows, tile, sums);
}

TN_DEFINE_TILES(multiply, multiply_tile)

static void encode_row(const float *x, size_t depth, float factor, tn_encoded_row *row) {
  tn_narrow_row(x, depth, tn_round_up(depth, ROUND_DEPTH), row->words);
}

const tn_scheme tn_bfloat16_scheme = {
    .tile_rows = TN_TILE_ROWS,
    .depth_multiple = ROUND_DEPTH,
    .narrow = true,
    .cost = {.term = 1.0F / 62, .column = 0.3F, .depth = 0.1F, .row = 25},
    .encode_row = encode_row,
    .multiply = multiply,
};
