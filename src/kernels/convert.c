/* Converts any dtype to any other, a block at a time: integers through 64 bits, floats through
 * doubles. */
#include "kernels/convert.h"

#include <math.h>
#include <string.h>

#include "kernels/small_float.h"

enum { BLOCK = 256 };

#define SIGNED (TN_SIGNED | TN_DTYPE(TN_INT4) | TN_DTYPE(TN_INT2))
#define WHOLE (SIGNED | TN_UNSIGNED | TN_DTYPE(TN_UINT4) | TN_DTYPE(TN_UINT2) | TN_DTYPE(TN_BOOL))

/* Every element passes through a word: its bits, then its value, then its new bits. */
typedef union word {
  uint64_t bits;
  int64_t integer;
  double real;
} word;

static TN_ALWAYS_INLINE void load_bytes(const size_t size, word *words, const uint8_t *source,
                                        size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint64_t bits = 0;
    memcpy(&bits, source + i * size, size);
    words[i].bits = bits;
  }
}

static void load(size_t bits, word *words, const uint8_t *source, size_t count) {
  if (bits == 64) {
    memcpy(words, source, count * sizeof *words);
  } else if (bits == 32) {
    load_bytes(4, words, source, count);
  } else if (bits == 16) {
    load_bytes(2, words, source, count);
  } else {
    for (size_t i = 0; i < count; i++) {
      words[i].bits = (source[i * bits / 8] >> (i * bits % 8)) & ((1U << bits) - 1);
    }
  }
}

static TN_ALWAYS_INLINE void store_bytes(const size_t size, uint8_t *target, const word *words,
                                         size_t count) {
  for (size_t i = 0; i < count; i++) {
    memcpy(target + i * size, &words[i], size);
  }
}

static void store(size_t bits, uint8_t *target, const word *words, size_t count) {
  if (bits == 64) {
    memcpy(target, words, count * sizeof *words);
  } else if (bits == 32) {
    store_bytes(4, target, words, count);
  } else if (bits == 16) {
    store_bytes(2, target, words, count);
  } else if (bits == 8) {
    store_bytes(1, target, words, count);
  } else {
    memset(target, 0, tn_divide_up(count * bits, 8));
    for (size_t i = 0; i < count; i++) {
      target[i * bits / 8] |= (uint8_t)((words[i].bits & ((1U << bits) - 1)) << (i * bits % 8));
    }
  }
}

static void decode(tn_dtype from, word *words, size_t count) {
  if (tn_dtype_in(from, SIGNED)) {
    uint64_t sign = (uint64_t)1 << (tn_dtype_bits(from) - 1);
    for (size_t i = 0; i < count; i++) {
      words[i].bits = (words[i].bits ^ sign) - sign;
    }
  } else if (from == TN_FLOAT32) {
    for (size_t i = 0; i < count; i++) {
      float x;
      memcpy(&x, &words[i], sizeof x);
      words[i].real = x;
    }
  } else if (!tn_dtype_in(from, WHOLE | TN_DTYPE(TN_FLOAT64))) {
    for (size_t i = 0; i < count; i++) {
      words[i].real = tn_widen_float(from, (uint32_t)words[i].bits);
    }
  }
}

static uint64_t truncate_real(tn_dtype to, double x) {
  if (to == TN_BOOL || isnan(x)) {
    return to == TN_BOOL && x != 0;
  }
  if (to == TN_UINT64 && x > 0) {
    return x < 0x1p64 ? (uint64_t)x : UINT64_MAX;
  }
  bool wide = to == TN_INT64 || to == TN_UINT64 || to == TN_UINT32;
  int64_t most = wide ? INT64_MAX : INT32_MAX;
  if (fabs(x) < (double)most + 1) {
    return (uint64_t)(int64_t)x;
  }
  return (uint64_t)(x > 0 ? most : -most - 1);
}

static void encode_reals(const tn_conversion *conversion, word *words, size_t count) {
  tn_dtype to = conversion->to;
  if (tn_dtype_in(to, WHOLE)) {
    for (size_t i = 0; i < count; i++) {
      words[i].bits = truncate_real(to, words[i].real);
    }
  } else if (to == TN_FLOAT32) {
    for (size_t i = 0; i < count; i++) {
      float x = (float)words[i].real;
      memcpy(&words[i], &x, sizeof x);
    }
  } else if (to != TN_FLOAT64) {
    for (size_t i = 0; i < count; i++) {
      words[i].bits = tn_narrow_float(conversion, words[i].real);
    }
  }
}

static void encode_integers(const tn_conversion *conversion, word *words, size_t count) {
  bool is_unsigned = conversion->from == TN_UINT64;
  if (conversion->to == TN_BOOL) {
    for (size_t i = 0; i < count; i++) {
      words[i].bits = words[i].bits != 0;
    }
  } else if (conversion->to == TN_FLOAT32) {
    /* A double on the way would round twice. */
    for (size_t i = 0; i < count; i++) {
      float x = is_unsigned ? (float)words[i].bits : (float)words[i].integer;
      memcpy(&words[i], &x, sizeof x);
    }
  } else if (!tn_dtype_in(conversion->to, WHOLE)) {
    for (size_t i = 0; i < count; i++) {
      words[i].real = is_unsigned ? (double)words[i].bits : (double)words[i].integer;
    }
    encode_reals(conversion, words, count);
  }
}

static tn_convert_kernel *find_shortcut(tn_dtype to, tn_dtype from) {
  const tn_convert_kernels *kernels = tn_convert_kernels_for(tn_active_isa());
  if (to == TN_FLOAT32) {
    return kernels->to_float32[from];
  }
  if (from == TN_FLOAT32) {
    return kernels->from_float32[to];
  }
  if (to == TN_INT64 || to == TN_UINT64) {
    return kernels->to_integer64[from];
  }
  return from == TN_INT64 || from == TN_UINT64 ? kernels->from_integer64[to] : NULL;
}

void tn_convert_with(const tn_conversion *conversion, void *target, const void *source,
                     size_t count) {
  if (count == 0) {
    return;
  }
  size_t from_bits = tn_dtype_bits(conversion->from), to_bits = tn_dtype_bits(conversion->to);
  if (conversion->to == conversion->from) {
    memmove(target, source, tn_divide_up(count * to_bits, 8));
    return;
  }
  tn_convert_kernel *shortcut = find_shortcut(conversion->to, conversion->from);
  if (shortcut) {
    shortcut(target, source, count);
    return;
  }
  for (size_t done = 0; done < count; done += BLOCK) {
    word words[BLOCK];
    size_t length = TN_MIN(count - done, (size_t)BLOCK);
    load(from_bits, words, (const uint8_t *)source + done / 8 * from_bits, length);
    decode(conversion->from, words, length);
    if (tn_dtype_in(conversion->from, WHOLE)) {
      encode_integers(conversion, words, length);
    } else {
      encode_reals(conversion, words, length);
    }
    store(to_bits, (uint8_t *)target + done / 8 * to_bits, words, length);
  }
}

void tn_convert(tn_dtype to, void *target, tn_dtype from, const void *source, size_t count) {
  tn_convert_with(&(tn_conversion){.to = to, .from = from}, target, source, count);
}
