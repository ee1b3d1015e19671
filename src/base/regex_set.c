/* Parsing what matches one character. A set is the tail of the ranges, from an index on. */
#include <stdlib.h>
#include <string.h>

#include "base/regex_program.h"

enum { KELVIN_SIGN = 0x212A, LONG_S = 0x17F, LAST_ASCII = 0x7F };

/* Each range is two characters of `bounds`. */
typedef struct named_class {
  const char *name;
  tn_string bounds;
} named_class;

#define CLASS(name, bounds)                  \
  {                                          \
    (name), { (bounds), sizeof(bounds) - 1 } \
  }

static const named_class posix_classes[] = {
    CLASS("alnum:]", "09AZaz"),
    CLASS("alpha:]", "AZaz"),
    CLASS("ascii:]", "\0\177"),
    CLASS("blank:]", "\t\t  "),
    CLASS("cntrl:]", "\0\37\177\177"),
    CLASS("digit:]", "09"),
    CLASS("graph:]", "!~"),
    CLASS("lower:]", "az"),
    CLASS("print:]", " ~"),
    CLASS("punct:]", "!/:@[`{~"),
    CLASS("space:]", "\t\r  "),
    CLASS("upper:]", "AZ"),
    CLASS("word:]", "09AZ__az"),
    CLASS("xdigit:]", "09AFaf"),
};

/* Each is followed by its negation. */
static const named_class perl_classes[] = {
    CLASS("\\d", "09"),       {"\\D"}, CLASS("\\s", "\t\n\f\r  "), {"\\S"},
    CLASS("\\w", "09AZ__az"), {"\\W"},
};

bool tn_regex_accept(tn_regex_parser *parser, const char *text) {
  size_t size = strlen(text);
  bool is_next = (size_t)(parser->end - parser->at) >= size && !memcmp(parser->at, text, size);
  parser->at += is_next ? size : 0;
  return is_next;
}

static tn_error *add_range(tn_regex_parser *self, tn_rune low, tn_rune high) {
  return low <= high ? TN_PUSH(self->arena, &self->regex->ranges, (tn_rune_range){low, high})
                     : NULL;
}

/* With the other cases of its letters, if case is ignored. */
static tn_error *add_folded(tn_regex_parser *self, tn_rune low, tn_rune high) {
  TN_TRY(add_range(self, low, high));
  if (!self->flags.ignores_case) {
    return NULL;
  }
  if (high > LAST_ASCII) {
    return tn_unsupported(
        "(?i) knows only the cases of ASCII; list both cases of others inside (?-i:...)");
  }
  for (tn_rune upper = 'A'; upper <= 'Z'; upper++) {
    tn_rune lower = upper - 'A' + 'a', third = upper == 'K'   ? KELVIN_SIGN
                                               : upper == 'S' ? LONG_S
                                                              : lower;
    if ((low <= upper && upper <= high) || (low <= lower && lower <= high)) {
      TN_TRY(add_range(self, upper, upper));
      TN_TRY(add_range(self, lower, lower));
      TN_TRY(add_range(self, third, third));
    }
  }
  return NULL;
}

static int compare_ranges(const void *a, const void *b) {
  return ((const tn_rune_range *)a)->low - ((const tn_rune_range *)b)->low;
}

/* Sorts a set and joins what touches, and then perhaps takes its complement. */
static tn_error *finish_set(tn_regex_parser *self, size_t first, bool negated) {
  tn_rune_range *items = self->regex->ranges.items;
  size_t end = self->regex->ranges.count, count = first;
  if (end > first) {
    qsort(items + first, end - first, sizeof *items, compare_ranges);
  }
  tn_rune uncovered = 0;
  for (size_t i = first; i < end; i++) {
    tn_rune_range range = items[i];
    if (negated && range.low > uncovered) {
      items[count++] = (tn_rune_range){uncovered, range.low - 1};
    } else if (!negated && count > first && range.low <= uncovered) {
      items[count - 1].high = TN_MAX(range.high, uncovered - 1);
    } else if (!negated) {
      items[count++] = range;
    }
    uncovered = TN_MAX(uncovered, range.high + 1);
  }
  self->regex->ranges.count = count;
  return negated ? add_range(self, uncovered, TN_LAST_RUNE) : NULL;
}

static tn_error *add_class(tn_regex_parser *self, tn_string bounds, bool negated) {
  size_t first = self->regex->ranges.count;
  for (size_t i = 0; i < bounds.size; i += 2) {
    TN_TRY(add_folded(self, (unsigned char)bounds.data[i], (unsigned char)bounds.data[i + 1]));
  }
  return finish_set(self, first, negated);
}

static tn_error *accept_perl_class(tn_regex_parser *self, bool *found) {
  for (size_t i = 0; i < TN_COUNT_OF(perl_classes); i++) {
    if (tn_regex_accept(self, perl_classes[i].name)) {
      *found = true;
      return add_class(self, perl_classes[i - i % 2].bounds, i % 2);
    }
  }
  return NULL;
}

static tn_error *accept_posix_class(tn_regex_parser *self, bool *found) {
  const char *start = self->at;
  if (!tn_regex_accept(self, "[:")) {
    return NULL;
  }
  bool negated = tn_regex_accept(self, "^");
  for (size_t i = 0; i < TN_COUNT_OF(posix_classes); i++) {
    if (tn_regex_accept(self, posix_classes[i].name)) {
      *found = true;
      return add_class(self, posix_classes[i].bounds, negated);
    }
  }
  for (; self->at < self->end; self->at++) {
    TN_REQUIRE(!tn_regex_accept(self, ":]"), "there is no POSIX class of this name");
  }
  self->at = start;
  return NULL;
}

/* Reads at most `most` digits onto `number`, and stops once that is no character. */
static int read_digits(tn_regex_parser *self, int base, int most, tn_rune *number) {
  static const char digits[] = "0123456789abcdef";
  int count = 0;
  for (; count < most && self->at < self->end && *number <= TN_LAST_RUNE; count++, self->at++) {
    int c = *self->at >= 'A' && *self->at <= 'F' ? *self->at - 'A' + 'a' : *self->at;
    const char *digit = memchr(digits, c, (size_t)base);
    if (!digit) {
      break;
    }
    *number = *number * base + (tn_rune)(digit - digits);
  }
  return count;
}

static tn_error *parse_hexadecimal(tn_regex_parser *self, tn_rune *out) {
  *out = 0;
  bool is_valid = tn_regex_accept(self, "{")
                      ? read_digits(self, 16, INT32_MAX, out) && tn_regex_accept(self, "}")
                      : read_digits(self, 16, 2, out) == 2;
  TN_REQUIRE(is_valid && *out <= TN_LAST_RUNE,
             "\\x needs two hexadecimal digits, or up to 10FFFF in braces");
  return NULL;
}

static tn_error *read_literal(tn_regex_parser *self, tn_rune *out) {
  *out = tn_read_rune(&self->at, self->end);
  TN_REQUIRE(*out != TN_NO_RUNE, "it ends inside an escape or a class");
  TN_REQUIRE(*out != TN_BAD_RUNE, "it is not UTF-8");
  return NULL;
}

/* A literal, or an escape that stands for one. */
static tn_error *parse_rune(tn_regex_parser *self, tn_rune *out) {
  static const char letters[] = "aftnrv", controls[] = "\a\f\t\n\r\v";
  bool is_escape = tn_regex_accept(self, "\\");
  TN_TRY(read_literal(self, out));
  tn_rune c = *out;
  if (!is_escape || (c <= LAST_ASCII && (c == '_' || !tn_is_word_rune(c)))) {
    return NULL;
  }
  if (c >= '0' && c <= '9') {
    *out = c - '0';
    TN_REQUIRE(c <= '7' && (read_digits(self, 8, 2, out) || c == '0'),
               "RE2's syntax has no backreferences");
    return NULL;
  }
  if (c == 'x') {
    return parse_hexadecimal(self, out);
  }
  if (c == 'p' || c == 'P' || c == 'C') {
    return tn_unsupported("\\%c (%s) is not supported; list the characters in a class", (char)c,
                          c == 'C' ? "a single byte" : "a Unicode property");
  }
  const char *letter = c <= LAST_ASCII ? strchr(letters, c) : NULL;
  TN_REQUIRE(letter, "RE2's syntax has no such escape");
  *out = (unsigned char)controls[letter - letters];
  return NULL;
}

static tn_error *parse_member(tn_regex_parser *self) {
  bool is_named = false;
  TN_TRY(accept_posix_class(self, &is_named));
  TN_TRY(is_named ? NULL : accept_perl_class(self, &is_named));
  if (is_named) {
    return NULL;
  }
  tn_rune low;
  TN_TRY(parse_rune(self, &low));
  tn_rune high = low;
  if (self->end - self->at >= 2 && self->at[1] != ']' && tn_regex_accept(self, "-")) {
    TN_TRY(parse_rune(self, &high));
    TN_REQUIRE(low <= high, "a range of characters runs backward");
  }
  return add_folded(self, low, high);
}

tn_error *tn_regex_parse_set(tn_regex_parser *parser) {
  size_t first = parser->regex->ranges.count;
  if (tn_regex_accept(parser, ".")) {
    TN_TRY(parser->flags.dot_takes_newline ? NULL : add_range(parser, '\n', '\n'));
    return finish_set(parser, first, true);
  }
  if (tn_regex_accept(parser, "[")) {
    bool negated = tn_regex_accept(parser, "^");
    do {
      TN_TRY(parse_member(parser));
    } while (!tn_regex_accept(parser, "]"));
    return finish_set(parser, first, negated);
  }
  bool is_named = false;
  TN_TRY(accept_perl_class(parser, &is_named));
  if (!is_named) {
    tn_rune rune;
    TN_TRY(parse_rune(parser, &rune));
    TN_TRY(add_folded(parser, rune, rune));
  }
  return finish_set(parser, first, false);
}

tn_error *tn_regex_parse_literal(tn_regex_parser *parser) {
  size_t first = parser->regex->ranges.count;
  tn_rune rune;
  TN_TRY(read_literal(parser, &rune));
  TN_TRY(add_folded(parser, rune, rune));
  return finish_set(parser, first, false);
}
