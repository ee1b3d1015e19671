/* Reading a file through a mapping, and replacing one whole or not at all. */
#ifndef TN_BASE_FILE_H
#define TN_BASE_FILE_H

#include <sys/stat.h>

#include "base/memory.h"

typedef struct tn_mapping {
  const uint8_t *data;
  size_t size;
  int descriptor;
  struct stat opened;
  char path[];
} tn_mapping;

/* Maps a regular file, read-only, following symbolic links. */
tn_error *tn_mapping_open(const char *path, tn_mapping **out);
void tn_mapping_close(tn_mapping *mapping);

/* Refuses, with TN_FAILED_PRECONDITION, a file that was written since it was opened. One that was
 * renamed over or deleted is still whole. Call it before reading, as a truncated mapping faults. */
tn_error *tn_mapping_check(const tn_mapping *mapping);

/* Takes the pages of a range out of the resident set. They come back if they are read again. */
void tn_mapping_evict(const tn_mapping *mapping, const void *data, size_t size);

/* A file that takes the place of `path` only once it is complete. */
typedef struct tn_writer tn_writer;

tn_error *tn_writer_open(const char *path, tn_writer **out);
tn_error *tn_writer_append(tn_writer *writer, const void *data, size_t size);

/* Appends a range of a mapping, whose pages stay out of the resident set. */
tn_error *tn_writer_copy(tn_writer *writer, const tn_mapping *mapping, const void *data,
                         size_t size);

/* Waits until all that was appended is on the disk. */
tn_error *tn_writer_sync(tn_writer *writer);

/* Ends the writer. Without an `error` the file moves into place; with one, which is returned, it is
 * removed. */
tn_error *tn_writer_close(tn_writer *writer, tn_error *error);

#endif
