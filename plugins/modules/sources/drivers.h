/* What the sources have in common. */
#pragma once
#include "api/source.h"

#define FETCH_SIZE_LIMIT (5LL << 30) /* of one file */
enum { FETCH_FILE_LIMIT = 100000 };  /* in one folder or prefix */

extern const struct source_driver s3_source, local_source, git_source;

/* Where the user's cache keeps a shared folder. */
char *cache_path(const char *identity);
/* Put the source, without any password, before the error. Gives NULL. */
char *not_shared(const struct fetch *fetch, struct error *err);
