/* Finding the files that hold a model's external data. */
#include <string.h>

#include "onnx/read.h"

typedef struct placement {
  tn_string location;
  size_t offset, length;
} placement;

static void release_storage(void *storage) { tn_storage_release(storage); }

tn_error *tn_arena_keep_storage(tn_arena *arena, tn_storage *storage) {
  return tn_arena_defer(arena, release_storage, storage);
}

tn_error *tn_model_map_file(tn_model *model, const char *path, tn_storage **out) {
  TN_TRY(tn_storage_map(path, out));
  TN_TRY(tn_arena_keep_storage(&model->arena, *out));
  return TN_PUSH(&model->arena, &model->files, *out);
}

static tn_error *read_size(const char *what, tn_string text, size_t *out) {
  bool digits = text.size > 0;
  *out = 0;
  for (size_t i = 0; digits && i < text.size; i++) {
    digits = text.data[i] >= '0' && text.data[i] <= '9';
    *out = tn_size_add(tn_size_multiply(*out, 10), (size_t)(text.data[i] - '0'));
  }
  TN_REQUIRE(digits, "the %s of its external data, '%.*s', is not a number of bytes", what,
             (int)TN_MIN(text.size, 40), text.data);
  return NULL;
}

static tn_error *read_placement(tn_reader *reader, tn_string tensor, placement *out) {
  tn_string *entries;
  size_t count;
  TN_TRY(tn_wire_list(&reader->scratch, tensor, TN_TENSOR_EXTERNAL, &entries, &count));
  for (size_t i = 0; i < count; i++) {
    tn_wire_field key, value;
    TN_TRY(tn_wire_find(entries[i], TN_ENTRY_KEY, TN_WIRE_BYTES, &key));
    TN_TRY(tn_wire_find(entries[i], TN_ENTRY_VALUE, TN_WIRE_BYTES, &value));
    if (tn_string_is(key.content, "location")) {
      out->location = value.content;
    } else if (tn_string_is(key.content, "offset")) {
      TN_TRY(read_size("offset", value.content, &out->offset));
    } else if (tn_string_is(key.content, "length")) {
      TN_TRY(read_size("length", value.content, &out->length));
    }
  }
  TN_REQUIRE(out->location.size, "its external data has no location");
  return tn_context(tn_wire_check_name(out->location), "the location of its external data");
}

/* Only the text is judged. Links are followed, since a Hugging Face cache is made of them; for the
 * same reason no `..` is allowed at all, as `link/..` may be anywhere. */
static tn_error *check_location(const char *location) {
  bool absolute = strchr("/\\", location[0]) || (location[1] == ':' && location[2] == '\\');
  TN_REQUIRE(!absolute,
             "the external data location '%s' is absolute; it must be relative to the model's "
             "folder",
             location);
  for (const char *part = location; *part; part += strspn(part, "/\\")) {
    size_t length = strcspn(part, "/\\");
    TN_REQUIRE(!tn_string_is((tn_string){part, length}, ".."),
               "the external data location '%s' climbs out with '..'; it must stay inside the "
               "model's folder",
               location);
    part += length;
  }
  return NULL;
}

static tn_error *open_data_file(tn_reader *reader, tn_entry *entry) {
  TN_TRY(check_location(entry->key));
  TN_REQUIRE(reader->data_folder,
             "its data is in the file '%s'; pass data_folder to say where that is", entry->key);
  const char *path = tn_arena_printf(&reader->scratch, "%s/%s", reader->data_folder, entry->key);
  TN_NEED(path);
  tn_storage *file;
  TN_TRY(tn_context(tn_model_map_file(reader->model, path, &file), "its external data"));
  TN_REQUIRE(!tn_is_lfs_pointer((tn_string){file->data, file->size}),
             "its external data '%s' is a Git LFS pointer; fetch the file with `git lfs pull`",
             path);
  entry->value = file;
  return NULL;
}

tn_error *tn_read_external(tn_reader *reader, tn_string tensor, size_t size, tn_storage **file,
                           size_t *offset) {
  placement place = {0};
  TN_TRY(read_placement(reader, tensor, &place));
  tn_entry *entry = tn_table_enter(&reader->data_files, &reader->scratch, place.location.data,
                                   place.location.size);
  TN_NEED(entry);
  if (!entry->value) {
    TN_TRY(open_data_file(reader, entry));
  }
  *file = entry->value;
  *offset = place.offset;
  TN_REQUIRE(!place.length || place.length == size,
             "it takes %zu bytes, but its external data in '%s' is said to have %zu", size,
             entry->key, place.length);
  TN_REQUIRE(
      tn_size_add(place.offset, size) <= (*file)->size,
      "its external data '%s' is truncated: it has %zu bytes, and %zu are needed from %zu on",
      entry->key, (*file)->size, size, place.offset);
  return NULL;
}
