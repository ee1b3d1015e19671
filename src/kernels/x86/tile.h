/* The frame of the schemes' tiles in AVX-512 registers: eight rows by two vectors. */
#ifndef TN_KERNELS_X86_TILE_H
#define TN_KERNELS_X86_TILE_H

#include "kernels/scheme.h"
#include "kernels/simd/simd.h"

enum { TN_TILE_ROWS = 8, TN_TILE_VECTORS = TN_SCHEME_COLUMNS / TN_LANES, TN_CACHE_LINE = 64 };

typedef tn_vf32 tn_tile_sums[TN_TILE_ROWS][TN_TILE_VECTORS];

/* A round of a tile's loop reads this many lines of weights. If as many tiles share the fetching,
 * one request in a round is enough; otherwise a tile is `eager`, and makes three. */
enum { TN_ROUND_LINES = 6 };

static TN_ALWAYS_INLINE void tn_fetch_round(const bool eager, uintptr_t ahead, size_t step) {
  tn_fetch(ahead);
  if (eager) {
    tn_fetch(ahead + step / 3);
    tn_fetch(ahead + step / 3 * 2);
  }
}

static TN_ALWAYS_INLINE size_t tn_fetch_step(const tn_scheme_tile *tile) {
  return tn_divide_up((size_t)TN_ROUND_LINES * TN_CACHE_LINE, tile->fetchers);
}

static TN_ALWAYS_INLINE void tn_store_tile(const int rows, const tn_scheme_tile *tile,
                                           tn_tile_sums sums) {
  tn_panel_row *target = tile->sums;
  const tn_vmask adds = tile->adds ? 0xFFFF : 0;
  TN_UNROLL for (int r = 0; r < rows; r++) {
    TN_UNROLL for (size_t v = 0; v < TN_TILE_VECTORS; v++) {
      float *at = target[r] + v * TN_LANES;
      tn_vstore(at, _mm512_mask_add_ps(sums[r][v], adds, sums[r][v], tn_vload(at)));
    }
  }
}

#define TN_TILE_CASE(rows, function) \
  case rows:                         \
    function(rows, true, tile);      \
    break

/* Defines `name`, which calls `function(rows, eager, tile)` with constants. */
#define TN_DEFINE_TILES(name, function)                                   \
  static void name(const tn_scheme_tile *tile) {                          \
    if (tile->rows == TN_TILE_ROWS && tile->fetchers >= TN_ROUND_LINES) { \
      function(TN_TILE_ROWS, false, tile);                                \
      return;                                                             \
    }                                                                     \
    switch (tile->rows) {                                                 \
      TN_TILE_CASE(1, function);                                          \
      TN_TILE_CASE(2, function);                                          \
      TN_TILE_CASE(3, function);                                          \
      TN_TILE_CASE(4, function);                                          \
      TN_TILE_CASE(5, function);                                          \
      TN_TILE_CASE(6, function);                                          \
      TN_TILE_CASE(7, function);                                          \
      default:                                                            \
        function(TN_TILE_ROWS, true, tile);                               \
    }                                                                     \
  }

#endif
