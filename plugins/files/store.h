#pragma once
#include "files.h"

/* Give the file new content and keep the rest of it: links, owner, mode and attributes. A failure
 * leaves the old content. `before.bytes` is NULL for a new file, whose folders are made. */
int store(rein_call *call, const char *path, struct span before, struct span after);
