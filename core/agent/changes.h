/* What has changed in a workspace, by one walk of it. Git's own folder is left out. */
#pragma once
#include <time.h>

#include "base/json.h"

/* Differs whenever a file was made, removed or written. */
uint64_t workspace_fingerprint(const char *workspace);
/* Up to `limit` files written since then, by their paths within it. */
json_object *workspace_written_since(const char *workspace, struct timespec since, size_t limit);
