/* Products that are faster than plain float32, since both operands are first put in another form.
 *
 * A scheme is that form, with the tile that multiplies it. The kernels declared here drive any of
 * them: weights are encoded once, in panels, and a block of rows once for all the panels.
 *
 * A scheme that stands in for float32 sees rows and columns scaled by powers of two to about unit
 * size, and its error is a fraction of that size. So results are checked: if a row's are all too
 * small for that error, or an operand is not finite, the plain tile computes them again. Nothing
 * about a row depends on the rows beside it. */
#ifndef TN_KERNELS_SCHEME_H
#define TN_KERNELS_SCHEME_H

#include "kernels/product.h"

enum {
  TN_SCHEME_COLUMNS = 32, /* Of a panel. */
  TN_SCHEME_WORDS = 384, /* A block of depth takes this many words of 32 bits in a row or column. */
  TN_SCHEME_ROWS = 256,  /* The most in one call. */
};

/* One block of depth of a row. */
typedef struct tn_encoded_row {
  float offset; /* The scheme's own. */
  float scale;
  float demand; /* Multiplies the least result: 1, or 0 for a row of zeros, or NaN to fail it. */
  _Alignas(64) float words[TN_SCHEME_WORDS];
} tn_encoded_row;

typedef float tn_panel_row[TN_SCHEME_COLUMNS];

/* Up to `tile_rows` rows by one panel, over one block of depth. */
typedef struct tn_scheme_tile {
  size_t rows, depth;
  const tn_encoded_row *a; /* Readable, like `sums`, up to a whole tile. */
  const float *b, *column_offsets;
  tn_panel_row *sums;
  bool adds;       /* To `sums`. */
  uintptr_t ahead; /* What to fetch meanwhile, in step with reading `b`, */
  size_t fetchers; /* as one of this many tiles. */
} tn_scheme_tile;

typedef struct tn_scheme {
  size_t tile_rows;
  size_t depth_multiple; /* Depth is padded to it with zeros. */

  /* Rounds to bfloat16, unscaled and unchecked. A word of the panel then holds two of a column. */
  bool narrow;

  /* The size of results below which the error is too large, for one term of unit size. */
  float least_result;

  /* Cycles for a row: of each multiply-add, of storing each result, of encoding each element, and
   * of the rest. */
  struct {
    float term, column, depth, row;
  } cost;

  /* Pads and encodes up to a block of `x * factor`. `x` may be the row's words. */
  void (*encode_row)(const float *x, size_t depth, float factor, tn_encoded_row *row);

  /* Unless narrow: these work in place on a padded part of a block, and either may be NULL. */
  void (*encode_weights)(tn_panel_row *rows, size_t depth, float *column_offsets);
  void (*decode_weights)(tn_panel_row *rows, size_t depth);

  void (*multiply)(const tn_scheme_tile *tile);

  /* Optional. Called on a thread before and after a series of tiles. */
  void (*enter)(void), (*leave)(void);
} tn_scheme;

/* NULL where plain float32 is the best that the target has. */
const tn_scheme *tn_scheme_for(tn_isa isa, bool narrow);

#ifdef __x86_64__
extern const tn_scheme tn_paired_scheme, tn_bfloat16_scheme, tn_amx_split_scheme,
    tn_amx_narrow_scheme;
#endif

static inline size_t tn_block_depth(const tn_scheme *scheme) {
  return (size_t)TN_SCHEME_WORDS << scheme->narrow;
}

static inline size_t tn_depth_blocks(const tn_scheme *scheme, size_t depth) {
  return tn_divide_up(depth, tn_block_depth(scheme));
}

/* In bytes. */
size_t tn_encoded_panel_size(const tn_scheme *scheme, size_t depth);
size_t tn_encoded_rows_size(const tn_scheme *scheme, size_t rows, size_t depth);

/* A panel starts with these rows. The offsets of each block follow, and then the weights. */
enum { TN_PANEL_SCALES, TN_PANEL_LEAST_RESULT, TN_PANEL_OFFSETS };

typedef struct tn_scheme_kernels {
  /* A panel is made by putting each of its rows, in any order, and sealing it. */
  void (*put)(const tn_scheme *scheme, tn_panel_row *panel, size_t depth, size_t k,
              const float *row);
  void (*seal)(const tn_scheme *scheme, tn_panel_row *panel, size_t depth);

  void (*encode_rows)(const tn_scheme *scheme, const tn_product *product, tn_encoded_row *rows);

  /* The data of the product's `b` is a panel, which the next one follows. */
  void (*multiply)(const tn_scheme *scheme, const tn_product *product, const tn_encoded_row *rows);
} tn_scheme_kernels;

TN_DECLARE_KERNELS(scheme)

#endif
