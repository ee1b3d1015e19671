/* UTF-8, whatever the locale. */
#include "unicode.h"

static size_t encoded_size(uint32_t character) {
  if (character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF)) {
    return 0;
  }
  return 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
}

size_t tn_cli_decode_character(const char *text, size_t size, uint32_t *out) {
  const unsigned char *bytes = (const unsigned char *)text;
  if (size && bytes[0] < 0x80) {
    *out = bytes[0];
    return 1;
  }
  if (!size || bytes[0] < 0xC0 || bytes[0] >= 0xF8) {
    return 0;
  }
  size_t length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
  uint32_t character = bytes[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if (i == size || (bytes[i] & 0xC0) != 0x80) {
      return 0;
    }
    character = character << 6 | (bytes[i] & 0x3FU);
  }
  *out = character;
  return encoded_size(character) == length ? length : 0;
}

size_t tn_cli_encode_character(uint32_t character, char out[TN_CLI_LONGEST_CHARACTER]) {
  static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
  size_t length = encoded_size(character);
  for (size_t i = length; i > 1; i--, character >>= 6) {
    out[i - 1] = (char)(0x80 | (character & 0x3F));
  }
  out[0] = (char)(lead[length] | character);
  return length;
}

bool tn_cli_is_printable(uint32_t character) {
  bool control = character < 0x20 || (character >= 0x7F && character < 0xA0);
  bool separator_or_override = character >= 0x2028 && character <= 0x202E;
  bool isolate = character >= 0x2066 && character <= 0x2069;
  return !control && !separator_or_override && !isolate;
}
