/* UTF-8, one character at a time. */
#ifndef TN_CLI_UNICODE_H
#define TN_CLI_UNICODE_H

#include "tenonrt/common.h"

enum { TN_CLI_LONGEST_CHARACTER = 4 };

/* Both return the bytes that the character takes, or 0 if it is not valid. */
size_t tn_cli_decode_character(const char *text, size_t size, uint32_t *out);
size_t tn_cli_encode_character(uint32_t character, char out[TN_CLI_LONGEST_CHARACTER]);

/* False for what would command a terminal, break a line or reorder one. */
bool tn_cli_is_printable(uint32_t character);

#endif
