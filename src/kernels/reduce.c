/* Reductions of the 64-bit types. */
#include "kernels/reduce.h"

#include "kernels/reduce_loops.h"
#include "kernels/scalar.h"

static double add_logarithms(double a, double b) {
  return a == b ? a + M_LN2 : tn_maximum(a, b) + log1p(exp(-fabs(a - b)));
}

static double take_real(tn_fold fold, double total, double x) {
  switch (fold) {
    case TN_FOLD_SUM:
      return total + x;
    case TN_FOLD_SUM_ABS:
      return total + fabs(x);
    case TN_FOLD_SUM_SQUARES:
      return total + x * x;
    case TN_FOLD_PRODUCT:
      return total * x;
    case TN_FOLD_MIN:
      return tn_minimum(total, x);
    case TN_FOLD_MAX:
      return tn_maximum(total, x);
    default:
      return add_logarithms(total, x);
  }
}

/* `sign` is the sign bit, or 0 for unsigned integers. */
static uint64_t take_integer(tn_fold fold, uint64_t sign, uint64_t total, uint64_t x) {
  switch (fold) {
    case TN_FOLD_SUM_ABS:
      return x & sign ? total - x : total + x;
    case TN_FOLD_SUM_SQUARES:
      return total + x * x;
    case TN_FOLD_PRODUCT:
      return total * x;
    case TN_FOLD_MIN:
      return (x ^ sign) < (total ^ sign) ? x : total;
    case TN_FOLD_MAX:
      return (x ^ sign) > (total ^ sign) ? x : total;
    default:
      return total + x;
  }
}

static uint64_t take_signed(tn_fold fold, uint64_t total, uint64_t x) {
  return take_integer(fold, (uint64_t)INT64_MIN, total, x);
}

static uint64_t take_unsigned(tn_fold fold, uint64_t total, uint64_t x) {
  return take_integer(fold, 0, total, x);
}

/* A sum starts from 0, and the others from their first element. */
#define DEFINE_FOLD(name, Element, take)                                              \
  static void name(tn_fold fold, void *results, const void *source, tn_lines lines) { \
    bool sums = fold <= TN_FOLD_SUM_SQUARES;                                          \
    for (size_t line = 0; line < lines.width; line++) {                               \
      const Element *x = (const Element *)source + line * tn_line_spacing(lines);     \
      Element total = sums ? 0 : x[0];                                                \
      for (size_t i = !sums; i < lines.length; i++) {                                 \
        total = take(fold, total, x[i * lines.stride]);                               \
      }                                                                               \
      ((Element *)results)[line] = total;                                             \
    }                                                                                 \
  }

DEFINE_FOLD(fold_real, double, take_real)
DEFINE_FOLD(fold_signed, uint64_t, take_signed)
DEFINE_FOLD(fold_unsigned, uint64_t, take_unsigned)
TN_DEFINE_SEARCH(search_real, double)
TN_DEFINE_SEARCH(search_signed, int64_t)
TN_DEFINE_SEARCH(search_unsigned, uint64_t)
TN_DEFINE_SCAN(scan_real, double, double)
TN_DEFINE_SCAN(scan_integer, uint64_t, uint64_t)

const tn_reduce_kernels *tn_find_reduce_kernels(tn_isa isa, tn_dtype dtype) {
  static const tn_reduce_kernels for_float64 = {fold_real, search_real, scan_real},
                                 for_int64 = {fold_signed, search_signed, scan_integer},
                                 for_uint64 = {fold_unsigned, search_unsigned, scan_integer};
  if (dtype == TN_FLOAT32) {
    return tn_reduce_kernels_for(isa);
  }
  if (dtype == TN_FLOAT64) {
    return &for_float64;
  }
  return dtype == TN_INT64 ? &for_int64 : &for_uint64;
}
