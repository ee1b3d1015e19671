/* The part of a .npy file that describes its array. */
#ifndef TN_CLI_NPY_HEADER_H
#define TN_CLI_NPY_HEADER_H

#include <stdio.h>

#include "failure.h"

typedef struct tn_cli_npy_header {
  tn_dtype dtype;
  size_t item_size;
  size_t word_size; /* What the byte order applies to: a number, half a complex one, a character. */
  bool swapped;     /* The byte order is not this machine's. */
  bool fortran_order;
  int rank;
  int64_t dims[TN_MAX_RANK];
} tn_cli_npy_header;

/* NumPy's letter for the kind of a dtype, or 0 if it lacks the dtype. */
char tn_cli_npy_kind(tn_dtype dtype);

/* Leaves the file at the array's first byte. */
tn_error *tn_cli_read_npy_header(FILE *file, tn_cli_npy_header *out);

/* For a C-ordered array in this machine's byte order. `width` counts bytes, or for strings,
 * characters. */
void tn_cli_write_npy_header(FILE *file, const tn_tensor *tensor, size_t width);

#endif
