/* Prints and parses numbers, eight at a time so that packed dtypes start at whole bytes. */
#include "ops/elementwise/number_text.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GROUP = 8, LONGEST_PRINTED = 32, LONGEST_PARSED = 1024, LONGEST_QUOTED = 40 };

typedef union number {
  int64_t integer;
  uint64_t natural;
  double real;
} number;

/* The member of `number` that holds a dtype exactly. */
static tn_dtype carrier_of(tn_dtype dtype) {
  if (tn_dtype_in(dtype, TN_UNSIGNED)) {
    return TN_UINT64;
  }
  return tn_dtype_in(dtype, TN_SIGNED) ? TN_INT64 : TN_FLOAT64;
}

/* Gives the thread's locale, to be restored by leave_c_locale; 0 after failing the run. */
static locale_t enter_c_locale(const tn_frame *frame) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) {
    tn_frame_fail(frame, tn_out_of_memory());
    return plain;
  }
  return uselocale(plain);
}

static void leave_c_locale(locale_t previous) { freelocale(uselocale(previous)); }

static int print_real(char *text, double x, bool is_double) {
  if (!isfinite(x)) {
    return snprintf(text, LONGEST_PRINTED, "%s", isnan(x) ? "NaN" : (x < 0 ? "-INF" : "INF"));
  }
  for (int digits = is_double ? DBL_DIG : FLT_DIG;; digits++) {
    int size = snprintf(text, LONGEST_PRINTED, "%.*g", digits, x);
    if (digits == DBL_DECIMAL_DIG || (is_double ? strtod(text, NULL) : strtof(text, NULL)) == x) {
      return size;
    }
  }
}

static int print_number(char *text, tn_dtype dtype, number x) {
  if (carrier_of(dtype) == TN_FLOAT64) {
    return print_real(text, x.real, dtype == TN_FLOAT64);
  }
  return carrier_of(dtype) == TN_INT64 ? snprintf(text, LONGEST_PRINTED, "%" PRId64, x.integer)
                                       : snprintf(text, LONGEST_PRINTED, "%" PRIu64, x.natural);
}

void tn_print_numbers(const tn_frame *frame, tn_string *target, tn_dtype from, const void *source,
                      size_t count) {
  char *text = tn_frame_allocate(frame, tn_size_multiply(count, LONGEST_PRINTED));
  locale_t previous = text ? enter_c_locale(frame) : (locale_t)0;
  if (!previous) {
    return;
  }
  for (size_t first = 0; first < count; first += GROUP) {
    number numbers[GROUP];
    size_t length = TN_MIN(count - first, (size_t)GROUP);
    tn_convert(carrier_of(from), numbers, from,
               (const char *)source + first / 8 * tn_dtype_bits(from), length);
    for (size_t i = 0; i < length; i++) {
      target[first + i] = (tn_string){text, (size_t)print_number(text, from, numbers[i])};
      text += target[first + i].size;
    }
  }
  leave_c_locale(previous);
}

static bool parse_number(tn_string string, tn_dtype carrier, number *out) {
  char text[LONGEST_PARSED + 1], *end;
  if (string.size == 0 || string.size > LONGEST_PARSED) {
    return false;
  }
  memcpy(text, string.data, string.size);
  text[string.size] = '\0';
  if (carrier != TN_FLOAT64) {
    out->natural =
        carrier == TN_INT64 ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
    if (end == text + string.size) {
      return true;
    }
  }
  double real = strtod(text, &end);
  tn_convert(carrier, out, TN_FLOAT64, &real, 1);
  return end == text + string.size;
}

static tn_error *parse_numbers(tn_conversion conversion, char *target, const tn_string *source,
                               size_t count) {
  conversion.from = carrier_of(conversion.to);
  for (size_t first = 0; first < count; first += GROUP) {
    number numbers[GROUP];
    size_t length = TN_MIN(count - first, (size_t)GROUP);
    for (size_t i = 0; i < length; i++) {
      tn_string string = source[first + i];
      TN_REQUIRE(parse_number(string, conversion.from, &numbers[i]),
                 "the string '%.*s' is not a number",
                 (int)TN_MIN(string.size, (size_t)LONGEST_QUOTED), string.size ? string.data : "");
    }
    tn_convert_with(&conversion, target + first / 8 * tn_dtype_bits(conversion.to), numbers,
                    length);
  }
  return NULL;
}

void tn_parse_numbers(const tn_frame *frame, const tn_conversion *conversion, void *target,
                      const tn_string *source, size_t count) {
  locale_t previous = enter_c_locale(frame);
  if (!previous) {
    return;
  }
  tn_error *error = parse_numbers(*conversion, target, source, count);
  leave_c_locale(previous);
  if (error) {
    tn_frame_fail(frame, error);
  }
}
