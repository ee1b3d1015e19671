/* The floats of 16 bits and fewer, from one description of their formats. */
#include "kernels/small_float.h"

#include <math.h>
#include <string.h>

enum { DOUBLE_MANTISSA = 52, DOUBLE_BIAS = 1023, POWER_BIAS = 127, POWER_NAN = 0xFF };

/* Codes, without the sign. A format whose NaN is the sign bit has no negative zero. */
typedef struct format {
  int mantissa, bias;
  uint32_t sign, largest, infinity, nan;
} format;

static const format formats[TN_DTYPE_COUNT] = {
    [TN_FLOAT16] = {10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7E00},
    [TN_BFLOAT16] = {7, 127, 0x8000, 0x7F7F, 0x7F80, 0x7FC0},
    [TN_FLOAT8_E4M3FN] = {3, 7, 0x80, 0x7E, 0, 0x7F},
    [TN_FLOAT8_E4M3FNUZ] = {3, 8, 0x80, 0x7F, 0, 0x80},
    [TN_FLOAT8_E5M2] = {2, 15, 0x80, 0x7B, 0x7C, 0x7E},
    [TN_FLOAT8_E5M2FNUZ] = {2, 16, 0x80, 0x7F, 0, 0x80},
    [TN_FLOAT4_E2M1FN] = {1, 1, 0x8, 0x7, 0, 0},
};

static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_MANTISSA;
  double power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

/* Rounded down, of a number that is not negative. */
static int exponent_of(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return (int)(bits >> DOUBLE_MANTISSA) - DOUBLE_BIAS;
}

double tn_widen_float(tn_dtype dtype, uint32_t code) {
  if (dtype == TN_FLOAT8_E8M0FNU) {
    return code == POWER_NAN ? NAN : power_of_two((int)code - POWER_BIAS);
  }
  const format *f = &formats[dtype];
  if (code == f->sign && code == f->nan) {
    return NAN;
  }
  uint32_t magnitude = code & (f->sign - 1);
  double x = magnitude == f->infinity ? INFINITY : NAN;
  if (magnitude <= f->largest) {
    /* Subnormals have the spacing of the first binade. */
    uint32_t binade = TN_MAX(magnitude >> f->mantissa, 1U) - 1;
    x = (magnitude - (binade << f->mantissa)) *
        power_of_two((int)binade + 1 - f->bias - f->mantissa);
  }
  return code & f->sign ? -x : x;
}

static uint32_t encode_power(const tn_conversion *conversion, double magnitude) {
  if (isnan(magnitude)) {
    return POWER_NAN;
  }
  if (magnitude < power_of_two(-POWER_BIAS)) {
    return conversion->overflows ? POWER_NAN : 0;
  }
  if (magnitude > power_of_two(POWER_BIAS)) {
    return conversion->overflows ? POWER_NAN : POWER_NAN - 1;
  }
  int exponent = exponent_of(magnitude);
  double fraction = magnitude * power_of_two(-exponent);
  bool up = (conversion->rounding == TN_ROUND_UP && fraction > 1) ||
            (conversion->rounding == TN_ROUND_NEAREST && fraction >= 1.5);
  return (uint32_t)(exponent + POWER_BIAS + up);
}

/* Past `largest` if the number is. */
static uint32_t encode_magnitude(const format *f, double magnitude) {
  int exponent = TN_MAX(exponent_of(magnitude), 1 - f->bias);
  if (exponent > f->bias + 1) {
    return UINT32_MAX;
  }
  /* Doubles from 2^52 on are whole, so the sum rounds to even. */
  double steps = magnitude * power_of_two(f->mantissa - exponent) + 0x1p52 - 0x1p52;
  return ((uint32_t)(exponent + f->bias - 1) << f->mantissa) + (uint32_t)steps;
}

uint32_t tn_narrow_float(const tn_conversion *conversion, double x) {
  if (conversion->to == TN_FLOAT8_E8M0FNU) {
    return encode_power(conversion, fabs(x));
  }
  const format *f = &formats[conversion->to];
  uint32_t sign = signbit(x) ? f->sign : 0;
  if (isnan(x)) {
    return f->nan ? sign | f->nan : sign ^ f->sign;
  }
  uint32_t code = encode_magnitude(f, fabs(x));
  if (code > f->largest) {
    bool overflows = tn_dtype_in(conversion->to, TN_FLOATS) || (conversion->overflows && f->nan);
    uint32_t beyond = f->infinity ? f->infinity : f->nan;
    code = overflows ? beyond : f->largest;
  }
  return code == 0 && f->nan == f->sign ? 0 : sign | code;
}
