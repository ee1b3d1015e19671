/* Writing files into a folder: all of them or none. */
#ifndef TN_CLI_FOLDER_H
#define TN_CLI_FOLDER_H

#include <stdio.h>

#include "failure.h"

/* Files wait in a hidden folder inside it. Unless they are committed, they go when the program
 * ends, by a failure or a signal, and so do the folders that were made for them. */
typedef struct tn_cli_folder {
  const char *path;
  const char *staging;
  const char **names;
  size_t count;
} tn_cli_folder;

typedef tn_error *tn_cli_writer(FILE *file, const void *content);

/* Makes the folder and its parents if need be. */
tn_error *tn_cli_open_folder(const char *path, tn_cli_folder *out);

/* Any text as the stem of a file's name: no path, no hidden file, no option, not too long. */
const char *tn_cli_file_stem(const char *text);

/* Adds STEM.EXTENSION, or if it has been added, STEM-2.EXTENSION and so on, and gives its path. */
tn_error *tn_cli_add_file(tn_cli_folder *folder, const char *stem, const char *extension,
                          tn_cli_writer *write, const void *content, const char **out_path);

/* Moves the files into the folder, where they replace any of the same names. */
tn_error *tn_cli_commit_folder(tn_cli_folder *folder);

#endif
