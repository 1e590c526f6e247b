/* The private folder in which files are kept by identity. Several commands may use it at once. */
#pragma once

#include "host/store/store.h"

/* $XDG_CACHE_HOME/xanalyze or its default, which need not exist yet; NULL for a user with no home. */
char *cache_root(void);
/* Of several files with one build id, the first has the plain name, and each other adds its fingerprint. */
char *cache_path(const char *root, const struct wanted_file *wanted);
/* Whether it has several binaries with that build id. */
bool cache_has_twins(const char *root, const struct identity *identity);
/* Where the cached file at `path` came from, to free. */
char *cache_origin(const char *path);

/* Replaces a file in the cache, whole or not at all. */
bool cache_write(const char *path, const void *bytes, size_t size, struct error *err);
/* The same in steps. Write to it and free it with the store_download functions. */
bool cache_begin_file(const char *path, struct store_download **out, struct error *err);
bool cache_publish(struct store_download *download, struct error *err);

/* These take a `root` of NULL, which is an error. The first is for an image that is known to match. */
bool cache_keep(const char *root, const struct wanted_file *wanted, const struct image *image,
                const char *origin, struct error *err);
/* Finish or abort it with the store_download functions. */
bool cache_begin(const char *root, const struct wanted_file *wanted, const char *origin,
                 struct store_download **out, struct error *err);
